// Timers. The host runs one at a time, so that promises settle and messages arrive between any two.

import { define, host } from "../host";
import { report } from "./console";

interface Timer {
  id: number;
  at: number;
  every?: number;
  run(): void;
}

/** The latest first. */
const waiting: Timer[] = [];
const byId = new Map<number, Timer>();
let lastId = 0;

/** The index of the first timer that is due by this time. */
function place(at: number): number {
  let [low, high] = [0, waiting.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((waiting[middle]?.at ?? 0) > at) low = middle + 1;
    else high = middle;
  }
  return low;
}

function insert(timer: Timer) {
  waiting.splice(place(timer.at), 0, timer);
  byId.set(timer.id, timer);
}

export function after(delay: number, run: () => void, every?: number): number {
  insert({ id: ++lastId, at: host.now() + delay, every, run });
  return lastId;
}

function cancel(id: number) {
  const timer = byId.get(id);
  if (timer) waiting.splice(waiting.indexOf(timer, place(timer.at)), 1);
  byId.delete(id);
}

export const nextTimer = () => waiting.at(-1)?.at ?? Infinity;

export function runTimer() {
  const timer = nextTimer() <= host.now() ? waiting.pop() : undefined;
  if (!timer) return;
  if (timer.every) insert({ ...timer, at: Math.max(timer.at + timer.every, host.now()) });
  else byId.delete(timer.id);
  timer.run();
}

let frameMs = 250;
let painters = new Map<number, FrameRequestCallback>();
let painting = painters;
let [frame, lastFrame] = [0, -Infinity];

const planFrame = () => after(Math.max(0, lastFrame + frameMs - host.now()), paint);

/** With nobody looking, animation frames come seldom. One that is planned takes the new pace too. */
export function setWatched(isWatched: boolean) {
  frameMs = isWatched ? 1000 / 60 : 250;
  if (!frame) return;
  cancel(frame);
  frame = planFrame();
}

function paint() {
  [painting, painters, frame, lastFrame] = [painters, new Map(), 0, host.now()];
  for (const painter of painting.values()) {
    try {
      painter(lastFrame);
    } catch (error) {
      report(error);
    }
  }
  painting.clear();
}

type Handler = (...values: unknown[]) => void;
const delayOf = (value: unknown) => Math.max(0, Number(value) | 0);

define(globalThis, {
  setTimeout: (run: Handler, delay?: number, ...values: unknown[]) =>
    after(delayOf(delay), () => run(...values)),
  setInterval: (run: Handler, delay?: number, ...values: unknown[]) =>
    after(delayOf(delay), () => run(...values), Math.max(4, delayOf(delay))),
  setImmediate: (run: Handler, ...values: unknown[]) => after(0, () => run(...values)),
  requestIdleCallback: (run: IdleRequestCallback) =>
    after(1, () => run({ didTimeout: false, timeRemaining: () => 10 })),
  clearTimeout: cancel,
  clearInterval: cancel,
  clearImmediate: cancel,
  cancelIdleCallback: cancel,
  requestAnimationFrame(painter: FrameRequestCallback) {
    frame ||= planFrame();
    painters.set(++lastId, painter);
    return lastId;
  },
  cancelAnimationFrame: (id: number) => void (painters.delete(id) || painting.delete(id)),
  performance: {
    now: host.now,
    timeOrigin: Date.now() - host.now(),
    ...Object.fromEntries(["mark", "measure", "clearMarks", "clearMeasures"].map((name) => [name, () => {}])),
    ...Object.fromEntries(
      ["getEntries", "getEntriesByName", "getEntriesByType"].map((name) => [name, () => []]),
    ),
  },
});
