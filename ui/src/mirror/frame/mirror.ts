// The only script in a card's frame. It applies what the card draws, a slice of time at a time.

import type { Op } from "../messages";
import { apply, checkDepth } from "./apply";
import { audit } from "./cost";
import { listen, state } from "./events";
import { characters, connect, Halted, nodes, pixels, report } from "./nodes";

const SLICE_MS = 8;
/** How often a drawing is timed while only CSS animates. */
const ANIMATION_MS = 500;
/** What one costly box weighs, in nodes, and one millisecond of work. */
const [BOX_WEIGHT, TIME_WEIGHT] = [200, 20];
const WORK_HALF_LIFE_MS = 3000;

const messages: string[] = [];
let ops: Iterator<Op> | undefined;
let [isWorking, isDrawing, isHalted] = [false, false, false];
let [costlyBoxes, workMs, workedAt] = [0, 0, 0];
let sampler: ReturnType<typeof setTimeout> | undefined;

/** Unlike a timer, this is not slowed down in a page that is hidden. */
const turns = new MessageChannel();
const waiting: (() => void)[] = [];
turns.port1.onmessage = () => waiting.shift()?.();

function soon(task: () => void) {
  waiting.push(task);
  turns.port2.postMessage(null);
}

function halt(error: unknown) {
  if (isHalted) return;
  isHalted = true;
  // The card may have taken the root away.
  document.firstElementChild?.remove();
  report({ halt: error instanceof Halted ? error.reason : "malformed" });
}

/** Only time that is surely this frame's counts. Its wait for a drawing may be another's doing. */
function addWork(began: number) {
  const now = performance.now();
  [workMs, workedAt] = [workMs * 0.5 ** ((began - workedAt) / WORK_HALF_LIFE_MS) + now - began, now];
}

const weight = () =>
  nodes.size + characters.total / 100 + pixels.total / 1000 + BOX_WEIGHT * costlyBoxes + TIME_WEIGHT * workMs;

/** Checks the budgets just before the next drawing, and tells the page's watchdog when that is over. */
function watchDrawing() {
  if (isDrawing || isHalted) return;
  isDrawing = true;
  clearTimeout(sampler);
  report({ drawing: true, weight: weight() });
  requestAnimationFrame(() => {
    const began = performance.now();
    isDrawing = false;
    try {
      checkDepth();
      costlyBoxes = audit();
      // Layout is due anyway, and here it can be timed.
      document.documentElement.getBoundingClientRect();
      addWork(began);
    } catch (error) {
      return halt(error);
    }
    report({ drawing: true, weight: weight() });
    soon(() => {
      report({ drawing: false, weight: weight() });
      if (isDrawing) report({ drawing: true, weight: weight() });
      else if (document.getAnimations().some((it) => it.playState === "running"))
        sampler = setTimeout(watchDrawing, ANIMATION_MS);
    });
  });
}

function next(): Op | undefined {
  for (;;) {
    const step = ops?.next();
    if (step && !step.done) return step.value;
    if (ops) report({ applied: true });
    const text = messages.shift();
    ops = text === undefined ? undefined : (JSON.parse(text) as { ops: Op[] }).ops.values();
    if (!ops) return undefined;
  }
}

/** Returns what to wait for before the next slice, or nothing if all is done. */
function slice(): Promise<unknown> | undefined {
  const began = performance.now();
  for (let op; (op = next()) !== undefined;) {
    if (op[0] !== "ask") watchDrawing();
    try {
      const loading = apply(op);
      if (loading instanceof Promise && op[0] === "canvas") return loading;
    } catch (error) {
      // The browser has refused a name or a pointer, say. It would have told the card the same.
      if (!(error instanceof DOMException)) throw error;
    }
    if (performance.now() - began > SLICE_MS) return new Promise<void>(soon);
  }
  return undefined;
}

function work() {
  if (isHalted) return;
  const began = performance.now();
  try {
    state.isApplying = true;
    const pause = slice();
    isWorking = pause !== undefined;
    pause?.then(work, halt);
  } catch (error) {
    halt(error);
  } finally {
    state.isApplying = false;
    addWork(began);
  }
}

// No content policy covers WebRTC.
for (const name of Object.getOwnPropertyNames(window))
  if (/^(webkit)?RTC/.test(name)) Reflect.deleteProperty(window, name);

addEventListener("message", function start({ source, ports: [port] }) {
  if (source !== parent || !port) return;
  removeEventListener("message", start);
  connect(port).onmessage = ({ data }: MessageEvent<string>) => {
    messages.push(data);
    if (!isWorking) work();
  };
  // A drawing can also turn costly with no change, by `:hover` say.
  for (const type of ["pointerover", "focusin", "resize"]) addEventListener(type, watchDrawing, true);
  listen();
});
