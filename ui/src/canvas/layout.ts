// Where cards go. These functions are pure.

import { Graph, layout } from "@dagrejs/dagre";
import type { Dimensions, XYPosition } from "@xyflow/react";

import type { Place } from "../client/wire";

export const GRID = 20;
export const SMALLEST = { width: 200, height: 100 };
export const LARGEST = { width: 4000, height: 4000 };
const GAP = 40;
/** Between two cards that an arrow joins: room for its label. */
const ARROW_GAP = 160;
/** A tidied row may always be this wide. Beyond that, the rows are given the shape of the stage. */
const ROW = 1400;
const SCREEN_SHAPE = 1.5;

const snap = (value: number) => Math.round(value / GRID) * GRID;

export const centre = ({ x, y, width, height }: Place): XYPosition => ({
  x: x + width / 2,
  y: y + height / 2,
});

export function bounds(places: Place[]): Place {
  const [x, y] = [Math.min(...places.map((p) => p.x)), Math.min(...places.map((p) => p.y))];
  const width = Math.max(...places.map((p) => p.x + p.width)) - x;
  return { x, y, width, height: Math.max(...places.map((p) => p.y + p.height)) - y };
}

export const overlap = (a: Place, b: Place, gap = 0) =>
  a.x < b.x + b.width + gap &&
  b.x < a.x + a.width + gap &&
  a.y < b.y + b.height + gap &&
  b.y < a.y + a.height + gap;

export const holds = (outer: Place, { x, y, width, height }: Place) =>
  x >= outer.x && y >= outer.y && x + width <= outer.x + outer.width && y + height <= outer.y + outer.height;

/** The free place that is nearest to a point. It is there or beside another card, with room for an arrow. */
export function freePlace({ width, height }: Dimensions, near: XYPosition, taken: Place[]): Place {
  const spots = taken.flatMap((other) => [
    { x: other.x + other.width + ARROW_GAP, y: other.y },
    { x: other.x, y: other.y + other.height + 2 * GAP },
    { x: other.x - width - ARROW_GAP, y: other.y },
    { x: other.x, y: other.y - height - 2 * GAP },
  ]);
  const wished = { x: snap(near.x - width / 2), y: snap(near.y - height / 2), width, height };
  // Screens are wide, so a step sideways counts for less.
  const distance = ({ x, y }: XYPosition) => Math.hypot(x - wished.x, 1.6 * (y - wished.y));
  const places = [wished, ...spots.map((spot) => ({ ...spot, width, height }))];
  places.sort((a, b) => distance(a) - distance(b));
  return places.find((place) => !taken.some((other) => overlap(place, other, GAP))) ?? wished;
}

type Link = readonly [number, number];
type Layout = Map<number, Place>;

/** The sets of cards that arrows join. */
function groups(ids: number[], links: Link[]): number[][] {
  const groupOf = new Map(ids.map((id) => [id, [id]]));
  for (const [a, b] of links) {
    const [ours, theirs] = [groupOf.get(a), groupOf.get(b)];
    if (!ours || !theirs || ours === theirs) continue;
    ours.push(...theirs);
    theirs.forEach((id) => groupOf.set(id, ours));
  }
  return [...new Set(groupOf.values())];
}

function layered(sizes: Map<number, Dimensions>, ids: number[], links: Link[]): Layout {
  const graph = new Graph().setGraph({ rankdir: "LR", nodesep: GAP, ranksep: ARROW_GAP });
  ids.forEach((id) =>
    graph.setNode(String(id), { width: sizes.get(id)?.width, height: sizes.get(id)?.height }),
  );
  links
    .filter(([a, b]) => ids.includes(a) && ids.includes(b))
    .forEach(([a, b]) => graph.setEdge(`${a}`, `${b}`, {}));
  layout(graph);
  // The cards of one column have the same centre. They are lined up on the left instead.
  const centred = ids.map((id) => ({ id, ...(graph.node(String(id)) as Place) }));
  const widest = (column: number) =>
    Math.max(...centred.filter(({ x }) => x === column).map(({ width }) => width));
  return new Map(
    centred.map(({ id, x, y, width, height }) => {
      return [id, { x: x - widest(x) / 2, y: y - height / 2, width, height }];
    }),
  );
}

/** Arrows run left to right, and the groups that they make fill rows, in about the shape of a screen. */
export function tidy(
  sizes: Map<number, Dimensions>,
  links: Link[],
  corner: XYPosition = { x: 0, y: 0 },
): Layout {
  const blocks = groups([...sizes.keys()], links)
    .map((ids) => layered(sizes, ids, links))
    .map((places) => ({ places, box: bounds([...places.values()]) }))
    .sort((a, b) => b.box.height - a.box.height);
  const boxes = blocks.map(({ box }) => box);
  const area = boxes.reduce((sum, { width, height }) => sum + (width + GAP) * (height + GAP), 0);
  const extent = (rows: Place[]) => Math.max(ROW, bounds(rows).width, SCREEN_SHAPE * bounds(rows).height);
  const best = [1, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.8, 2, 2.5]
    .map((stretch) => inRows(boxes, Math.max(ROW, stretch * Math.sqrt(area))))
    .reduce((best, rows) => (extent(rows) < extent(best) ? rows : best));
  const tidied: Layout = new Map();
  for (const [at, { places, box }] of blocks.entries()) {
    const { x: left, y: top } = best[at] ?? box;
    for (const [id, place] of places) {
      const [x, y] = [corner.x + left + place.x - box.x, corner.y + top + place.y - box.y];
      tidied.set(id, { ...place, x: snap(x), y: snap(y) });
    }
  }
  return tidied;
}

/** Each box goes into the first row that has room. They come tallest first. */
function inRows(boxes: Dimensions[], rowWidth: number): Place[] {
  const ends: XYPosition[] = [];
  let bottom = 0;
  return boxes.map(({ width, height }) => {
    const end = ends.find(({ x }) => x + width <= rowWidth) ?? { x: 0, y: bottom };
    if (end.x === 0) ends.push(end);
    const place = { ...end, width, height };
    end.x += width + 1.5 * GAP;
    bottom = Math.max(bottom, end.y + height + 1.5 * GAP);
    return place;
  });
}
