// Where each card is. The kernel stores it; what the user has just done shows before the kernel has heard.

import type { Dimensions, XYPosition } from "@xyflow/react";
import { create } from "zustand";

import { ref, tell } from "../client/kernel";
import { useLive } from "../client/live";
import type { ArrowView, CardRef, CardView, Place } from "../client/wire";
import { kindOf } from "../kinds";
import { currentArrows, currentCards, type End } from "../shell/view";
import { remember } from "./history";
import { bounds, centre, freePlace, LARGEST, SMALLEST, tidy } from "./layout";

type Places = Map<number, Place>;

/** Places that the kernel does not have yet. */
export const useUnsaved = create<Places>(() => new Map());
/** Where the cards were when the current drag began. */
const beforeGesture: Places = new Map();
const wishes = new Map<string, XYPosition>();

export const placeOf = (card: End): Place | null => useUnsaved.getState().get(card.id) ?? card.place;
export const placesOf = (cards: End[]): Place[] => cards.flatMap((card) => placeOf(card) ?? []);

const same = (a: Place | null, b: Place) =>
  a?.x === b.x && a.y === b.y && a.width === b.width && a.height === b.height;
const clamp = (value: number, least: number, most: number) =>
  Math.round(Math.min(most, Math.max(least, value)));

function show(places: Places) {
  const unsaved = new Map(useUnsaved.getState());
  for (const [id, { x, y, width, height }] of places) {
    unsaved.set(id, {
      x: clamp(x, -1e7, 1e7),
      y: clamp(y, -1e7, 1e7),
      width: clamp(width, SMALLEST.width, LARGEST.width),
      height: clamp(height, SMALLEST.height, LARGEST.height),
    });
  }
  useUnsaved.setState(unsaved, true);
}

function save() {
  const unsaved = useUnsaved.getState();
  const places = useLive.getState().cards.flatMap((card): [CardRef, Place][] => {
    const place = unsaved.get(card.id);
    return place && !beforeGesture.has(card.id) ? [[ref(card), place]] : [];
  });
  // What cannot be saved now is tried again when the cards or the link next change.
  if (places.length > 0) tell({ Place: places }).catch(() => undefined);
}

useLive.subscribe(({ cards, link }, before) => {
  if (link !== "live" || (cards === before.cards && before.link === "live")) return;
  const stored = new Map(cards.map((card) => [card.id, card.place]));
  const all = useUnsaved.getState();
  const left = [...all].filter(([id, place]) => stored.has(id) && !same(stored.get(id) ?? null, place));
  if (left.length < all.size) useUnsaved.setState(new Map(left), true);
  save();
});

function put(places: Places) {
  show(places);
  save();
}

/** Part of a drag, which `endGesture` makes one step. */
export function drag(changes: Map<number, Partial<Place>>) {
  const places: Places = new Map();
  for (const card of currentCards()) {
    const [place, change] = [placeOf(card), changes.get(card.id)];
    if (!place || !change) continue;
    if (!beforeGesture.has(card.id)) beforeGesture.set(card.id, place);
    places.set(card.id, { ...place, ...change });
  }
  if (places.size > 0) show(places);
}

export function endGesture() {
  const [before, after]: [Places, Places] = [new Map(beforeGesture), new Map()];
  beforeGesture.clear();
  for (const card of currentCards()) {
    const place = placeOf(card);
    if (place && before.has(card.id) && !same(before.get(card.id) ?? null, place)) after.set(card.id, place);
  }
  if (after.size > 0) remember({ undo: () => put(before), redo: () => put(after) });
  save();
}

export function move(places: Places) {
  drag(places);
  endGesture();
}

/** For a change that is not the user's, and so no step to undo. */
export function resize(card: CardView, size: Dimensions) {
  const place = placeOf(card);
  if (place && !beforeGesture.has(card.id)) put(new Map([[card.id, { ...place, ...size }]]));
}

function links(cards: CardView[], arrows: ArrowView[]) {
  const ids = new Map(cards.map((card) => [card.name, card.id]));
  return arrows.flatMap(({ from, to }) => {
    const [a, b] = [ids.get(from), ids.get(to)];
    return a !== undefined && b !== undefined ? [[a, b] as const] : [];
  });
}

const firstSize = (card: CardView) => kindOf(card.kind).sizeFor?.(card) ?? kindOf(card.kind).size;

function tidied(cards: CardView[], corner?: XYPosition) {
  const sizes = new Map(cards.map((card) => [card.id, placeOf(card) ?? firstSize(card)]));
  return tidy(sizes, links(cards, currentArrows()), corner);
}

export function tidyUp(cards: CardView[]) {
  if (cards.length > 0) move(tidied(cards, bounds(placesOf(cards))));
}

/** The card of this name, which is about to be added, should be here. */
export function wishPlace(name: string, at?: XYPosition) {
  if (at) wishes.set(name, at);
  else wishes.delete(name);
}

/** Places the cards that no client has placed: beside their maker or what they are joined to, or else in view. */
export function placeNewCards(inView: XYPosition) {
  const cards = currentCards();
  const fresh = cards.filter((card) => !placeOf(card));
  const taken = placesOf(cards);
  if (fresh.length === 0) return;
  const makerOf = (card: CardView) => cards.filter(({ name }) => name === card.maker);
  const isSpawned = fresh.some((card) => placesOf(makerOf(card)).length > 0);
  if (fresh.length > 1 && fresh.length >= taken.length && !isSpawned) {
    const old = taken.length > 0 ? bounds(taken) : undefined;
    return put(tidied(fresh, old && { x: old.x, y: old.y + old.height + 80 }));
  }
  const joined = links(cards, currentArrows());
  for (const card of fresh) {
    const partners = joined.filter((link) => link.includes(card.id)).flat();
    const [partner] = placesOf([...makerOf(card), ...cards.filter(({ id }) => partners.includes(id))]);
    const near = wishes.get(card.name) ?? (partner ? centre(partner) : inView);
    const place = freePlace(firstSize(card), near, taken);
    wishes.delete(card.name);
    taken.push(place);
    show(new Map([[card.id, place]]));
  }
  save();
}
