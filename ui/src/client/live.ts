// The kernel's state, as it is now, in every workspace.

import { create } from "zustand";

import { connect, start } from "./socket";
import type { Approval, ArrowView, CardView, Pulse, Status } from "./wire";

export type Link = "connecting" | "live" | "kernel-gone" | "server-gone" | "no-token";

interface Live {
  link: Link;
  /** Why the running kernel cannot be used. */
  reason: string | null;
  /** Null until the kernel first answers. While it is away, this and the lists keep what was last seen. */
  status: Omit<Status, "cards" | "arrows"> | null;
  /** An item stays the same object until it changes, and so does a list. */
  cards: CardView[];
  arrows: ArrowView[];
  approvals: Approval[];
}

export const useLive = create<Live>(() => ({
  link: "connecting",
  reason: null,
  status: null,
  cards: [],
  arrows: [],
  approvals: [],
}));

export const useIsLive = () => useLive((live) => live.link === "live");

const pulseListeners = new Set<(pulse: Pulse) => void>();

/** Hears of traffic and refusals, a few times a second at most. Returns a function that stops it. */
export function onPulse(listener: (pulse: Pulse) => void): () => void {
  pulseListeners.add(listener);
  return () => void pulseListeners.delete(listener);
}

const same = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

function keepUnchanged<Item extends { id: number }>(old: Item[], fresh: Item[]): Item[] {
  const known = new Map(old.map((item) => [item.id, item]));
  const merged = fresh.map((item) => {
    const before = known.get(item.id);
    return before && same(before, item) ? before : item;
  });
  return merged.length === old.length && merged.every((item, at) => item === old[at]) ? old : merged;
}

/** A temporary card serves one command and goes with it, too soon to be worth a place on the canvas. */
function showStatus({ cards: allCards, arrows: allArrows, ...status }: Status) {
  const cards = allCards.filter((card) => !card.temporary);
  const names = new Set(cards.map(({ workspace, name }) => `${workspace} ${name}`));
  const arrows = allArrows.filter(({ workspace, from, to }) =>
    [from, to].every((end) => names.has(`${workspace} ${end}`)),
  );
  useLive.setState((old) => ({
    link: "live",
    reason: null,
    status: same(old.status, status) ? old.status : status,
    cards: keepUnchanged(old.cards, cards),
    arrows: keepUnchanged(old.arrows, arrows),
  }));
}

export function goLive() {
  const watch = () =>
    start("Live", {
      event(event) {
        if ("Status" in event) showStatus(event.Status);
        if ("Approvals" in event) useLive.setState({ approvals: event.Approvals });
        if ("KernelGone" in event) useLive.setState({ link: "kernel-gone", reason: event.KernelGone });
        if ("Pulses" in event) event.Pulses.forEach((pulse) => pulseListeners.forEach((hear) => hear(pulse)));
      },
      end: () => useLive.setState({ link: "server-gone" }),
    });
  if (!connect(watch, () => useLive.setState({ link: "server-gone" })))
    useLive.setState({ link: "no-token" });
}
