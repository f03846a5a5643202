// The line of an arrow. These functions are pure.

import type { XYPosition } from "@xyflow/react";

import { bounds, centre, overlap } from "../canvas/layout";
import type { Place } from "../client/wire";

export interface Route {
  path: string;
  start: XYPosition;
  end: XYPosition;
  /** The direction at the end, in degrees. */
  heading: number;
  /** The point at a part of the way, from 0 to 1. */
  at(part: number): XYPosition;
}

const CLEARANCE = 5;
const LABEL_ROOM = 40;
/** Parts of the way, from the middle outwards. */
const PARTS = Array.from({ length: 23 }, (_, n) => 0.5 + ((-1) ** n * Math.ceil(n / 2)) / 25);
const bezier = (t: number, a: number, b: number, c: number, d: number) =>
  (1 - t) ** 3 * a + 3 * (1 - t) * t * ((1 - t) * b + t * c) + t ** 3 * d;
const flip = ({ x, y, width, height }: Place): Place => ({ x: y, y: x, width: height, height: width });
const gap = (a: Place, b: Place) => Math.max(b.x - a.x - a.width, a.x - b.x - b.width);

/** Where on a side the line meets it: as near to level with the other card as the side's middle half allows. */
function level(place: Place, other: Place): number {
  const [own, theirs] = [centre(place).y, centre(other).y];
  const pull = (theirs - own) * (place.height / (place.height + other.height));
  return own + (place.height / 3) * Math.tanh((3 * pull) / (place.height || 1));
}

/** A curve between the sides that face each other. `shift` moves it aside, for two arrows between one pair. */
export function route(from: Place, to: Place, shift = 0): Route {
  const isLevel = gap(from, to) >= Math.min(gap(flip(from), flip(to)), 80);
  const [a, b] = isLevel ? [from, to] : [flip(from), flip(to)];
  const way = centre(b).x >= centre(a).x ? 1 : -1;
  const [x1, y1] = [centre(a).x + (way * a.width) / 2, level(a, b) + shift];
  const [x2, y2] = [centre(b).x - way * (b.width / 2 + (b.width ? CLEARANCE : 0)), level(b, a) + shift];
  const bend = way * Math.max(24, Math.abs(x2 - x1) / 2);
  const point = (x: number, y: number) => (isLevel ? { x, y } : { x: y, y: x });
  const [start, end] = [point(x1, y1), point(x2, y2)];
  const curve = [point(x1 + bend, y1), point(x2 - bend, y2), end].map(({ x, y }) => `${x} ${y}`);
  const at = (part: number) =>
    point(bezier(part, x1, x1 + bend, x2 - bend, x2), bezier(part, y1, y1, y2, y2));
  return {
    path: `M${start.x} ${start.y}C${curve.join(" ")}`,
    start,
    end,
    heading: (isLevel ? 0 : 90) + (way > 0 ? 0 : 180),
    at,
  };
}

/** If the line passes behind another card: how far along it, from 0 to 1, a label is in the open. */
export function openPart(line: Route, from: Place, to: Place, all: Place[]): number | undefined {
  const box = bounds([from, to]);
  const near = all.filter((place) => place !== from && place !== to && overlap(box, place));
  const isWithin = (gap: number, part: number) =>
    near.some((place) => overlap(place, { ...line.at(part), width: 0, height: 0 }, gap));
  if (!PARTS.some((part) => isWithin(0, part))) return undefined;
  return PARTS.find((part) => !isWithin(LABEL_ROOM, part)) ?? PARTS.find((part) => !isWithin(0, part)) ?? 0.5;
}
