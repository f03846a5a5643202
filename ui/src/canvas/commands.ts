// All that the keyboard and the palette can do on the canvas.

import type { XYPosition } from "@xyflow/react";
import {
  Map as MapIcon,
  Plus,
  Store,
  Redo2,
  Scan,
  SquareDashed,
  Undo2,
  WandSparkles,
  ZoomIn,
  ZoomOut,
} from "lucide-react";

import { chooseArrow, removeArrow } from "../arrows/actions";
import type { CardView, Place } from "../client/wire";
import { openCatalog } from "../catalog/open";
import { t as catalog } from "../catalog/strings";
import { attempt } from "../controls";
import { cardActions, enter, removeCards } from "../frame/actions";
import { allKinds, kindOf } from "../kinds";
import { addCard } from "../kinds/AddCard";
import { usePreferences } from "../preferences";
import { type Command, openPalette, useCommands } from "../shell/commands";
import { currentArrows, currentCards, expand, selectCards, useCards, useView } from "../shell/view";
import { fit, panBy, reveal, stopFollowing, zoomTo } from "./camera";
import { redo, undo } from "./history";
import { centre, GRID } from "./layout";
import { move, placeOf, tidyUp } from "./places";
import { t } from "./strings";

const WAYS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] } as const;

const selectedCards = () => currentCards().filter(({ id }) => useView.getState().selected.includes(id));

function zoom(change: (zoom: number) => number) {
  stopFollowing();
  zoomTo(change);
}

export const zoomIn = () => zoom((now) => now * 1.25);
export const zoomOut = () => zoom((now) => now / 1.25);
export const zoomToFull = () => zoom(() => 1);

/** Tidies the selected cards, or all. */
export function tidy() {
  const cards = selectedCards().length > 1 ? selectedCards() : currentCards();
  tidyUp(cards);
  fit(cards);
}

const kindCommands = (at?: XYPosition): Command[] =>
  allKinds().map((kind) => ({ title: kind.words.label, icon: kind.icon, run: () => addCard(kind, at) }));

export const addCommands = (at?: XYPosition): Command[] => [
  ...kindCommands(at),
  { title: catalog.fromCatalog, icon: Store, run: () => openCatalog(at) },
];

function reshape(change: (place: Place) => Partial<Place>) {
  stopFollowing();
  const places = selectedCards().flatMap((card) => {
    const place = placeOf(card);
    return place ? [[card.id, { ...place, ...change(place) }] as const] : [];
  });
  move(new Map(places));
}

/** The nearest card in a direction, where a step aside counts double. */
function neighbour(
  from: CardView | undefined,
  [right, down]: readonly [number, number],
): CardView | undefined {
  const start = from && placeOf(from);
  if (!start) return currentCards()[0];
  const distances = currentCards().flatMap((card) => {
    const place = placeOf(card) ?? start;
    const [x, y] = [centre(place).x - centre(start).x, centre(place).y - centre(start).y];
    const ahead = x * right + y * down;
    return ahead > 0 ? [{ card, distance: ahead + 2 * Math.abs(x * down + y * right) }] : [];
  });
  return distances.sort((a, b) => a.distance - b.distance)[0]?.card;
}

function step(way: readonly [number, number]) {
  const next = neighbour(selectedCards()[0], way);
  if (next) reveal(next);
}

function nudge([right, down]: readonly [number, number]) {
  stopFollowing();
  if (selectedCards().length === 0) panBy(6 * GRID * right, 6 * GRID * down);
  else reshape(({ x, y }) => ({ x: x + GRID * right, y: y + GRID * down }));
}

function removeSelected() {
  const arrow = currentArrows().find(({ id }) => id === useView.getState().arrow);
  void attempt(arrow ? removeArrow(arrow) : removeCards(selectedCards()));
}

function escape() {
  const { expanded, details } = useView.getState();
  if (expanded !== null) expand(null);
  else if (details) useView.setState({ details: false });
  else selectCards([]);
}

function shortcuts(): Command[] {
  const all: [string, () => unknown][] = [
    ["escape", escape],
    ["delete", removeSelected],
    ["backspace", removeSelected],
    ["mod+y", redo],
    ["enter", () => selectedCards().slice(0, 1).forEach(enter)],
  ];
  for (const [key, way] of Object.entries(WAYS)) {
    const grow = ({ width, height }: Place) => ({
      width: width + GRID * way[0],
      height: height + GRID * way[1],
    });
    all.push(
      [key, () => step(way)],
      [`shift+${key}`, () => nudge(way)],
      [`mod+shift+${key}`, () => reshape(grow)],
    );
  }
  return all.map(([keys, run]) => ({ title: keys, keys, run, hidden: true }));
}

function canvasCommands(): Command[] {
  const toggleMinimap = () => usePreferences.setState(({ minimap }) => ({ minimap: !minimap }));
  const selectAll = () => selectCards(currentCards().map(({ id }) => id));
  return [
    { title: t.fit, icon: Scan, keys: "f", run: () => fit() },
    { title: t.tidy, icon: WandSparkles, keys: "t", run: tidy },
    { title: t.undo, icon: Undo2, keys: "mod+z", run: undo },
    { title: t.redo, icon: Redo2, keys: "mod+shift+z", run: redo },
    { title: t.selectAll, icon: SquareDashed, keys: "mod+a", run: selectAll },
    chooseArrow(),
    { title: t.zoomIn, icon: ZoomIn, keys: "=", run: zoomIn },
    { title: t.zoomOut, icon: ZoomOut, keys: "-", run: zoomOut },
    { title: t.zoomToFull, icon: Scan, keys: "0", run: zoomToFull },
    { title: t.toggleMinimap, icon: MapIcon, keys: "m", run: toggleMinimap },
  ].map((command) => ({ ...command, group: t.canvas }));
}

export function useCanvasCommands() {
  const cards = useCards();
  const only = useView(({ selected }) => cards.find(({ id }) => selected.length === 1 && id === selected[0]));
  useCommands(() => shortcuts(), [], 0);
  useCommands(
    () => (only ? cardActions(only).flat() : []).map((action) => ({ ...action, group: only?.name })),
    [only],
    1,
  );
  useCommands(
    () => [
      {
        title: t.addCard,
        icon: Plus,
        keys: "n",
        group: t.addCard,
        run: () => openPalette(t.addCard, addCommands()),
      },
      ...kindCommands().map((command) => ({ ...command, title: t.add(command.title), group: t.addCard })),
    ],
    [],
    2,
  );
  useCommands(() => canvasCommands(), [], 3);
  useCommands(
    () =>
      cards.map((card) => {
        const { icon, words } = kindOf(card.kind);
        return { title: card.name, hint: words.label, icon, group: t.goTo, run: () => reveal(card) };
      }),
    [cards],
    4,
  );
}
