// The view onto the canvas, and which cards are worth drawing in it.

import type { ReactFlowInstance, Viewport, XYPosition } from "@xyflow/react";
import { create } from "zustand";

import type { CardView, Place } from "../client/wire";
import { currentCards, expand, openWorkspace, selectCards, useView } from "../shell/view";
import { bounds, centre, holds, overlap } from "./layout";
import { placeOf, placesOf } from "./places";

export const ZOOM = { least: 0.05, most: 2.5 };
/** Below this zoom, cards are tiles. */
const READABLE = 0.4;
/** What the toolbar and the edges take from the stage. */
const INSET = { side: 40, top: 56, bottom: 88 };
const SETTLE_MS = 160;

interface Sight {
  tiles: boolean;
  /** The cards whose bodies are drawn. */
  shown: Set<number>;
  isMoving: boolean;
}

export const useSight = create<Sight>(() => ({ tiles: false, shown: new Set(), isMoving: false }));

type Flow = Pick<ReactFlowInstance, "getViewport" | "setViewport" | "screenToFlowPosition">;

let mounted: { flow: Flow; stage: HTMLElement } | undefined;
/** Until the user acts on the canvas, the view stays fitted as cards come. */
let isFitted = true;
let wanted: { id: number; arrive: (card: CardView) => void } | undefined;
let settling = 0;
let lastLook = 0;

export function mount(flow: Flow, stage: HTMLElement) {
  mounted = { flow, stage };
  isFitted = !wanted;
  return () => (mounted = undefined);
}

export const stopFollowing = () => void (isFitted = false);
export const toCanvas = (point: XYPosition) => mounted?.flow.screenToFlowPosition(point) ?? point;
const viewport = (): Viewport => mounted?.flow.getViewport() ?? { x: 0, y: 0, zoom: 1 };
const stageSize = () => ({
  width: mounted?.stage.clientWidth ?? 0,
  height: mounted?.stage.clientHeight ?? 0,
});

/** The part of the canvas that is on the screen. */
export function inView(): Place {
  const [{ x, y, zoom }, { width, height }] = [viewport(), stageSize()];
  return { x: -x / zoom, y: -y / zoom, width: width / zoom, height: height / zoom };
}

function go({ x, y, zoom }: Viewport, glide: boolean) {
  const duration = glide && !matchMedia("(prefers-reduced-motion: reduce)").matches ? 220 : 0;
  void mounted?.flow.setViewport(
    { x: Math.round(x), y: Math.round(y), zoom },
    { duration, interpolate: "linear" },
  );
}

function frame(box: Place, most: number, glide: boolean) {
  const stage = stageSize();
  const [width, height] = [stage.width - 2 * INSET.side, stage.height - INSET.top - INSET.bottom];
  const zoom = Math.max(ZOOM.least, Math.min(most, width / box.width, height / box.height));
  const middle = centre(box);
  go({ x: stage.width / 2 - middle.x * zoom, y: INSET.top + height / 2 - middle.y * zoom, zoom }, glide);
}

/** Without a list of cards, this shows all, and the ghosts of the past too. */
export function fit(cards?: CardView[], glide = true) {
  const ghosts = useView.getState().past?.cards.flatMap(({ place }) => place ?? []) ?? [];
  const places = cards ? placesOf(cards) : [...placesOf(currentCards()), ...ghosts];
  if (places.length > 0) frame(bounds(places), 1, glide);
}

export function centreOn({ x, y }: XYPosition) {
  const [{ zoom }, { width, height }] = [viewport(), stageSize()];
  go({ x: width / 2 - x * zoom, y: height / 2 - y * zoom, zoom }, false);
}

export function panBy(right: number, down: number) {
  const { x, y, zoom } = viewport();
  go({ x: x - right, y: y - down, zoom }, false);
}

/** Pans a card out from under a panel at the right edge, as far as there is room on its left. */
export function makeRoom(card: CardView, panelWidth: number) {
  const [place, { x, y, zoom }] = [placeOf(card), viewport()];
  if (!place) return;
  const left = x + place.x * zoom;
  const by = Math.min(left + place.width * zoom + panelWidth - stageSize().width, left - INSET.side / 2);
  if (by <= 0) return;
  stopFollowing();
  go({ x: x - by, y, zoom }, true);
}

/** If all of today's cards are in view, the ghosts of the past are brought in too. */
export function showGhosts() {
  if (placesOf(currentCards()).every((place) => holds(inView(), place))) fit(undefined, !isFitted);
}

/** Zooms about a point of the stage, or its middle. */
export function zoomTo(change: (zoom: number) => number, about?: XYPosition) {
  const old = viewport();
  const { x, y } = about ?? centre({ x: 0, y: 0, ...stageSize() });
  const zoom = Math.min(ZOOM.most, Math.max(ZOOM.least, change(old.zoom)));
  go({ x: x - ((x - old.x) * zoom) / old.zoom, y: y - ((y - old.y) * zoom) / old.zoom, zoom }, !about);
}

export const nodeOf = (id: number) =>
  document.querySelector<HTMLElement>(`.react-flow__node[data-id="${id}"]`);

const focusNode = ({ id }: CardView) => nodeOf(id)?.focus({ preventScroll: true });

/** Selects a card and brings it into view, large enough to read. It may be one that the page is yet to hear of. */
export function reveal(card: CardView, arrive = focusNode) {
  wanted = { id: card.id, arrive };
  if (card.workspace !== useView.getState().workspace) return openWorkspace(card.workspace);
  expand(null);
  followCards();
}

/** Call this when the cards, their places or the stage's size have changed. */
export function followCards() {
  const card = currentCards().find(({ id }) => id === wanted?.id);
  const place = card && placeOf(card);
  if (card && place && mounted) {
    const { zoom } = viewport();
    if (zoom < READABLE) frame(place, 1, true);
    else if (!holds(inView(), place)) showBeside(place, zoom);
    selectCards([card.id]);
    const arrive = wanted?.arrive;
    requestAnimationFrame(() => arrive?.(card));
    wanted = undefined;
    stopFollowing();
  } else if (isFitted) {
    fit(undefined, false);
  }
  look();
}

/** Shows all cards if they stay easy to read, and otherwise just this place. */
function showBeside(place: Place, zoom: number) {
  const [all, { width, height }] = [bounds(placesOf(currentCards())), stageSize()];
  frame(Math.min(width / all.width, height / all.height) > 0.7 ? all : place, zoom, true);
}

/** While the view moves, bodies are only added. They are taken away when it rests. */
function look() {
  const [view, { zoom }, old] = [inView(), viewport(), useSight.getState()];
  const tiles = zoom < READABLE;
  const focused = document.activeElement?.closest(".frame-body")?.closest<HTMLElement>(".react-flow__node");
  const isShown = (card: CardView) => {
    const place = placeOf(card);
    const isKept = old.shown.has(card.id) && (old.isMoving || focused?.dataset.id === String(card.id));
    return isKept || (place !== null && overlap(view, place, 100));
  };
  const shown = new Set(
    tiles
      ? []
      : currentCards()
          .filter(isShown)
          .map(({ id }) => id),
  );
  const isSame = shown.size === old.shown.size && [...shown].every((id) => old.shown.has(id));
  if (!isSame || tiles !== old.tiles) useSight.setState({ tiles, shown });
  if (!old.isMoving || tiles !== old.tiles) mounted?.stage.style.setProperty("--unit", (1 / zoom).toFixed(2));
  lastLook = performance.now();
}

export function onViewMoved() {
  if (!useSight.getState().isMoving) useSight.setState({ isMoving: true });
  if (performance.now() - lastLook > SETTLE_MS) look();
  clearTimeout(settling);
  settling = setTimeout(() => {
    useSight.setState({ isMoving: false });
    look();
  }, SETTLE_MS);
}
