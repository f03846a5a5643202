// Observers of size and of intersection, and media queries. The view does the watching.

import type { Op, Rect, Watch } from "../../../../../ui/src/mirror/messages";
import { guessMedia, inside } from "../dom/window";
import { define, host } from "../host";
import { after } from "../web/timers";
import { describers, idOf, queue } from "./tree";
import { ask, isWatched, onLead } from "./views";

interface Watcher {
  watch(): Watch;
  saw(seen: never): void;
}

/** Kept on the node, so that they go when it does. */
const WATCHERS = Symbol();
const watchersOf = (node: Node) => inside<Map<number, Watcher> | undefined>(node)[WATCHERS];
let lastKey = 0;

/** Returns what ends it. */
function start(node: Node, watcher: Watcher): () => void {
  const key = ++lastKey;
  inside(node)[WATCHERS] = (watchersOf(node) ?? new Map<number, Watcher>()).set(key, watcher);
  queue(node, (id) => ["watch", id, key, watcher.watch()]);
  return () => {
    watchersOf(node)?.delete(key);
    queue(node, (id) => ["watch", id, key, null]);
  };
}

export function saw(node: Node, key: number, seen: unknown) {
  watchersOf(node)
    ?.get(key)
    ?.saw(seen as never);
}

describers.push((node, id) =>
  [...(watchersOf(node) ?? [])].map(([key, it]): Op => ["watch", id, key, it.watch()]),
);

function lookAgain(kind?: Watch[0]) {
  for (const node of document.querySelectorAll("*"))
    for (const [key, it] of watchersOf(node) ?? [])
      if (!kind || it.watch()[0] === kind) queue(node, (id) => ["watch", id, key, it.watch()]);
}

const SETTLING_MS = 1000;

// What the new lead saw was passed over, so it is made to look again. Sizes are told once more when things have
// settled: Chart.js drops one that comes in an animation's last frame, and until then it may have had none.
onLead(() => {
  lookAgain();
  after(SETTLING_MS, () => lookAgain("resize"));
});

class Observer {
  readonly #stops = new Map<Element, () => void>();

  constructor(readonly callback: (entries: object[], observer: Observer) => void) {}

  protected add(target: Element, watcher: Watcher) {
    if (!this.#stops.has(target)) this.#stops.set(target, start(target, watcher));
  }
  protected tell(target: Element, entry: object) {
    if (this.#stops.has(target)) this.callback([{ target, ...entry }], this);
  }
  unobserve(target: Element) {
    this.#stops.get(target)?.();
    this.#stops.delete(target);
  }
  disconnect() {
    for (const target of this.#stops.keys()) this.unobserve(target);
  }
  takeRecords() {
    return [];
  }
}

const sizeOf = (inlineSize: number, blockSize: number) => [{ inlineSize, blockSize }];

class ResizeObserver extends Observer {
  observe(target: Element) {
    const saw = ([content, width, height]: [Rect, number, number]) =>
      this.tell(target, {
        contentRect: new DOMRect(...content),
        contentBoxSize: sizeOf(content[2], content[3]),
        borderBoxSize: sizeOf(width, height),
      });
    this.add(target, { watch: () => ["resize"], saw });
    after(0, () => {
      const { width, height } = isWatched() ? new DOMRect() : target.getBoundingClientRect();
      if (width) saw([[0, 0, width, height], width, height]);
    });
  }
}

class IntersectionObserver extends Observer {
  readonly root: Element | Document | null;
  readonly rootMargin: string;
  readonly thresholds: number[];

  constructor(callback: Observer["callback"], options: IntersectionObserverInit = {}) {
    super(callback);
    this.root = options.root ?? null;
    this.rootMargin = options.rootMargin ?? "0px";
    this.thresholds = [options.threshold ?? 0].flat();
  }

  observe(target: Element) {
    this.add(target, {
      watch: () => ["intersect", idOf(this.root), this.rootMargin, this.thresholds],
      saw: ([isIntersecting, intersectionRatio, ...rects]: [boolean, number, ...Rect[]]) => {
        const [boundingClientRect, intersectionRect, rootBounds] = rects.map((rect) => new DOMRect(...rect));
        const where = { boundingClientRect, intersectionRect, rootBounds };
        this.tell(target, { isIntersecting, intersectionRatio, ...where, time: host.now() });
      },
    });
  }
}

class MediaQueryList extends EventTarget {
  matches: boolean;
  onchange: EventListener | null = null;

  constructor(readonly media: string) {
    super();
    const root = document.documentElement;
    this.matches = ask<boolean>(root, "media", media) ?? guessMedia(media);
    start(root, {
      watch: () => ["media", media],
      saw: (matches: boolean) => {
        if (matches === this.matches) return;
        this.matches = matches;
        this.dispatchEvent(Object.assign(new Event("change"), { matches, media }));
      },
    });
  }

  addListener(listener: EventListener) {
    this.addEventListener("change", listener);
  }
  removeListener(listener: EventListener) {
    this.removeEventListener("change", listener);
  }
}

const lists = new Map<string, MediaQueryList>();

function matchMedia(media: string) {
  if (!lists.has(media)) lists.set(media, new MediaQueryList(media));
  return lists.get(media);
}

define(globalThis, { ResizeObserver, IntersectionObserver, MediaQueryList, matchMedia });
