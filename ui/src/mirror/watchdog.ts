// Finds the card that holds up drawing. Frames share a process, so when one stalls, all do.
//
// It runs only while a frame on screen owes a drawing.

import type { Halt } from "./messages";

const TICK_MS = 500;
/** A longer gap between two ticks counts as this much. The machine may have been asleep. */
const LONGEST_TICK_MS = 2500;
/** A drawing that comes sooner wipes out the debt of the slow ones before it. */
const SLOW_MS = 1000;
const STALL_MS = 6000;
/** A first drawing that has been under way for this long was under way when the page was ended. */
const ABANDONED_MS = 15_000;

const all = new Set<Watched>();
let timer: ReturnType<typeof setTimeout> | undefined;

const keyOf = (card: number) => `quiver.mirror.${card}`;

/** Whether the card stalled an earlier page, and has not been drawn since. */
export function suspensionOf(card: number): Halt | undefined {
  const since = localStorage.getItem(keyOf(card));
  return since !== null && Date.now() - Number(since) > ABANDONED_MS ? "stall" : undefined;
}

export const forgetSuspension = (card: number) => localStorage.removeItem(keyOf(card));

addEventListener("pagehide", () => all.forEach((watched) => watched.close()));

function schedule() {
  const since = performance.now();
  timer ??= setTimeout(() => {
    timer = undefined;
    const owing = [...all].filter((watched) => watched.isOwing());
    for (const watched of owing) watched.waited += Math.min(LONGEST_TICK_MS, performance.now() - since);
    if (owing.some((watched) => watched.debt + watched.waited > STALL_MS)) {
      owing.reduce((worst, watched) => (watched.weight > worst.weight ? watched : worst)).suspend();
      // The drawing that is under way cannot be called off, so the others get time.
      for (const watched of all) [watched.debt, watched.waited] = [-2 * STALL_MS, 0];
    }
    if (owing.length) schedule();
  }, TICK_MS);
}

export class Watched {
  /** For the drawing that it owes now, and for the slow ones just before. */
  waited = 0;
  debt = 0;
  /** How hard it is to draw, as its frame last said. */
  weight = 0;
  #isApplying = false;
  #isDrawing = false;
  #isOnScreen = false;
  #first: "to come" | "under way" | "over" = "to come";
  readonly #sight = new IntersectionObserver((entries) => {
    this.#isOnScreen = entries.at(-1)?.isIntersecting ?? false;
    schedule();
  });

  constructor(
    readonly card: number,
    frame: Element,
    readonly onStall: () => void,
  ) {
    all.add(this);
    this.#sight.observe(frame);
  }

  /** A browser draws nothing that is out of sight. */
  isOwing = () => (this.#isApplying || this.#isDrawing) && this.#isOnScreen && !document.hidden;

  sent() {
    if (this.#first === "to come" && !document.hidden) {
      localStorage.setItem(keyOf(this.card), String(Date.now()));
      this.#first = "under way";
    }
    this.#isApplying = true;
    schedule();
  }

  applied(hasMore: boolean) {
    this.#isApplying = hasMore;
    if (!this.#isDrawing) this.waited = 0;
  }

  drawing(isDrawing: boolean, weight: number) {
    [this.#isDrawing, this.weight] = [isDrawing, weight];
    if (isDrawing) return schedule();
    [this.debt, this.waited] = [this.waited < SLOW_MS ? 0 : this.debt + this.waited, 0];
    if (!this.#isApplying) this.#finishFirst();
  }

  suspend() {
    this.onStall();
    localStorage.setItem(keyOf(this.card), "0");
  }

  close() {
    this.#finishFirst();
    this.#sight.disconnect();
    all.delete(this);
  }

  #finishFirst() {
    if (this.#first === "under way") forgetSuspension(this.card);
    this.#first = "over";
  }
}
