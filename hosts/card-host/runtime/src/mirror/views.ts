// Who is looking, and questions to the one who looked or acted last.

import type { Question } from "../../../../../ui/src/mirror/messages";
import { host } from "../host";
import { setWatched } from "../web/timers";
import { flush, hasChanges, idOf, snapshot, stop } from "./tree";

/** The least time between two sendings that no input and no question has called for. */
const PACE_MS = 12;

type Size = [width: number, height: number, pixelRatio: number];

/** The one that leads is last. */
const views = new Map<number, Size>();
const answers = new Map<string, unknown>();
const leadListeners: (() => void)[] = [];
let lead = 0;
let flushedAt = -Infinity;

export const isLead = (view: number) => view === lead;
export const isWatched = () => lead !== 0;
export const onLead = (listener: () => void) => void leadListeners.push(listener);

/** Layout is that of this view from now on. */
export function follow(view: number, size = views.get(view)) {
  if (!size || (view === lead && size === views.get(view))) return;
  const isOther = view !== lead;
  views.delete(view);
  views.set((lead = view), size);
  [globalThis.innerWidth, globalThis.innerHeight, globalThis.devicePixelRatio] = size;
  answers.clear();
  if (isOther) for (const listener of leadListeners) listener();
  dispatchEvent(new Event("resize"));
}

export function resize(view: number, size: Size) {
  const isNew = !views.has(view);
  if (isNew) {
    setWatched(true);
    snapshot(view);
  }
  if (isNew || view === lead) follow(view, size);
  else views.set(view, size);
}

export function leave(view: number) {
  views.delete(view);
  if (views.size) return follow([...views.keys()].at(-1) ?? 0);
  lead = 0;
  setWatched(false);
  stop();
}

/** Waits for the view's answer. There is none if no view is there, if it is slow, or if it lacks the node. */
export function ask<T>(node: Node, ...question: Question): T | undefined {
  if (!lead) return undefined;
  if (hasChanges()) answers.clear();
  flush();
  if (!idOf(node)) return undefined;
  const op = JSON.stringify([["ask", idOf(node), question]]);
  if (!answers.has(op)) answers.set(op, JSON.parse(host.ask(lead, op) ?? "null") ?? undefined);
  return answers.get(op) as T | undefined;
}

/** Ends a turn. Returns the time at which it wants to be called again. */
export function rest(isUrgent: boolean): number {
  answers.clear();
  if (!hasChanges() || (!isUrgent && host.congested())) return Infinity;
  if (!isUrgent && host.now() < flushedAt + PACE_MS) return flushedAt + PACE_MS;
  flush();
  flushedAt = host.now();
  return Infinity;
}
