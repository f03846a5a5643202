import "@xyflow/react/dist/base.css";
import "./canvas.css";

import { type OnNodesChange, ReactFlow, SelectionMode, useReactFlow, ViewportPortal } from "@xyflow/react";
import {
  type MouseEvent as ReactMouseEvent,
  useEffect,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from "react";

import { ArrowLayer } from "../arrows/ArrowLayer";
import { ArrowPanel } from "../arrows/ArrowPanel";
import { DraftArrow, DraftWords } from "../arrows/Draft";
import { useLightUpReach } from "../arrows/reach";
import type { CardView, Place } from "../client/wire";
import { openMenu } from "../controls";
import { CardNode, type CardNodeType } from "../frame/CardNode";
import { Details } from "../frame/Details";
import { Expanded } from "../frame/Expanded";
import { kindOf } from "../kinds";
import { usePreferences } from "../preferences";
import { selectArrow, selectCards, useCards, useView } from "../shell/view";
import {
  followCards,
  inView,
  mount,
  onViewMoved,
  showGhosts,
  stopFollowing,
  toCanvas,
  useSight,
  ZOOM,
} from "./camera";
import { addCommands, useCanvasCommands } from "./commands";
import { Ghosts } from "./Ghosts";
import { centre, GRID } from "./layout";
import { Minimap } from "./Minimap";
import { drag, endGesture, placeNewCards, useUnsaved } from "./places";
import { t } from "./strings";
import { PastLabel, Toolbar, ViewControls } from "./Toolbar";
import { onWheel } from "./wheel";

const NODE_TYPES = { card: CardNode };
const SNAP: [number, number] = [GRID / 2, GRID / 2];
const MULTI_SELECT = ["Shift", "Control", "Meta"];
const QUIET = { hideAttribution: true };

const onNodesChange: OnNodesChange<CardNodeType> = (changes) => {
  const moves = new Map<number, Partial<Place>>();
  const selected = new Set(useView.getState().selected);
  let isSelectionChanged = false;
  for (const change of changes) {
    const id = Number("id" in change && change.id);
    if (change.type === "position" && change.position)
      moves.set(id, { ...moves.get(id), ...change.position });
    if (change.type === "dimensions" && change.resizing)
      moves.set(id, { ...moves.get(id), ...change.dimensions });
    if (change.type === "select") {
      selected[change.selected ? "add" : "delete"](id);
      isSelectionChanged = true;
    }
  }
  if (moves.size > 0) drag(moves);
  if (isSelectionChanged) selectCards([...selected]);
};

function openAddMenu(event: ReactMouseEvent | MouseEvent) {
  event.preventDefault();
  const at = { x: event.clientX, y: event.clientY };
  openMenu(at, t.addCard, addCommands(toCanvas(at)));
}

const deselect = () => selectArrow(null);

/** A node stays the same object while its card, place and selection do, so that a drag redraws only what moves. */
function useNodes(cards: CardView[]): CardNodeType[] {
  const unsaved = useUnsaved();
  const selected = useView((view) => view.selected);
  const [known] = useState(() => new WeakMap<CardView, { place: Place; node: CardNodeType }>());
  return useMemo(
    () =>
      cards.flatMap((card) => {
        const [place, isSelected, old] = [
          unsaved.get(card.id) ?? card.place,
          selected.includes(card.id),
          known.get(card),
        ];
        if (!place) return [];
        if (old?.place === place && old.node.selected === isSelected) return old.node;
        const { x, y, ...size } = place;
        const node: CardNodeType = {
          ...size,
          id: String(card.id),
          type: "card",
          position: { x, y },
          measured: size,
          selected: isSelected,
          data: old?.node.data ?? { card },
          ariaLabel: card.name,
          domAttributes: { "aria-roledescription": kindOf(card.kind).words.label },
        };
        known.set(card, { place, node });
        return node;
      }),
    [cards, unsaved, selected, known],
  );
}

export function Canvas() {
  const flow = useReactFlow();
  const element = useRef<HTMLDivElement>(null);
  const [isReady, setReady] = useState(false);
  const cards = useCards();
  const nodes = useNodes(cards);
  const hasMinimap = usePreferences((preferences) => preferences.minimap);
  const isCovered = useView((view) => cards.some((card) => card.id === view.expanded));
  const ghosts = useView(
    (view) => view.past?.cards.flatMap(({ id, place }) => (place ? id : [])).join() ?? "",
  );
  useCanvasCommands();
  useLightUpReach();

  useLayoutEffect(() => {
    const stage = element.current;
    if (!stage || !isReady) return;
    const unmount = mount(flow, stage);
    const resized = new ResizeObserver(followCards);
    resized.observe(stage);
    stage.addEventListener("wheel", onWheel, { capture: true, passive: false });
    const unsubscribe = useSight.subscribe(({ isMoving }) => stage.classList.toggle("moving", isMoving));
    return () => {
      unmount();
      unsubscribe();
      resized.disconnect();
      stage.removeEventListener("wheel", onWheel, { capture: true });
    };
  }, [flow, isReady]);

  useEffect(() => {
    if (!isReady) return;
    placeNewCards(centre(inView()));
    followCards();
  }, [cards, ghosts, isReady]);

  useEffect(() => {
    if (ghosts) showGhosts();
  }, [ghosts]);

  return (
    <>
      <div inert={isCovered} onPointerDownCapture={stopFollowing} onWheelCapture={stopFollowing}>
        <Toolbar />
        <div ref={element} className="canvas">
          <ReactFlow
            aria-label={t.canvas}
            nodes={nodes}
            nodeTypes={NODE_TYPES}
            onInit={() => setReady(true)}
            onNodesChange={onNodesChange}
            onNodeDragStop={endGesture}
            onSelectionDragStop={endGesture}
            onMove={onViewMoved}
            onPaneClick={deselect}
            onPaneContextMenu={openAddMenu}
            minZoom={ZOOM.least}
            maxZoom={ZOOM.most}
            snapToGrid
            snapGrid={SNAP}
            selectionMode={SelectionMode.Partial}
            multiSelectionKeyCode={MULTI_SELECT}
            deleteKeyCode={null}
            panActivationKeyCode={null}
            zoomActivationKeyCode={null}
            zoomOnScroll={false}
            zoomOnDoubleClick={false}
            preventScrolling={false}
            nodesConnectable={false}
            disableKeyboardA11y
            proOptions={QUIET}
          >
            <ViewportPortal>
              <Ghosts />
              <ArrowLayer />
              <DraftArrow />
            </ViewportPortal>
          </ReactFlow>
        </div>
        {hasMinimap && isReady && <Minimap cards={cards} />}
        <ViewControls />
        <PastLabel />
        <DraftWords />
      </div>
      <Expanded />
      <ArrowPanel />
      <Details />
    </>
  );
}
