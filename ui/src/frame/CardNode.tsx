import { type Node, type NodeProps, NodeResizer } from "@xyflow/react";
import { ArrowRight } from "lucide-react";
import { memo, useEffect, useRef } from "react";

import { startDraft, useDraftArrow } from "../arrows/Draft";
import { useReach } from "../arrows/reach";
import { followCards, nodeOf, reveal, useSight } from "../canvas/camera";
import { LARGEST, SMALLEST } from "../canvas/layout";
import { endGesture } from "../canvas/places";
import { onPulse } from "../client/live";
import type { CardView } from "../client/wire";
import { kindOf } from "../kinds";
import { KindIcon } from "../kinds/KindIcon";
import { Boundary } from "../shell/Boundary";
import { useView } from "../shell/view";
import { openCardMenu } from "./actions";
import { Frame } from "./Frame";
import { useStatus } from "./status";
import { t } from "./strings";

export type CardNodeType = Node<{ card: CardView }, "card">;

const endResize = () => {
  endGesture();
  followCards();
};

/** A card on the canvas: its frame or its tile, and the handles that resize and connect it. */
export const CardNode = memo(function CardNode({ data: { card }, selected }: NodeProps<CardNodeType>) {
  const isTile = useSight((sight) => sight.tiles);
  const isShown = useSight((sight) => sight.shown.has(card.id));
  const isExpanded = useView((view) => view.expanded !== null);
  const isReached = useReach((reach) => reach.cards.has(card.name));
  const aim = useDraftArrow((draft) => (draft?.target?.id === card.id ? draft.tone : undefined));
  const isYetToCome = useView(({ past }) => past !== null && !past.cards.some(({ id }) => id === card.id));
  const flash = useRefusalFlash(card);
  const [least, most] = kindOf(card.kind).sizeLimits?.(card) ?? [SMALLEST, LARGEST];
  useSelectionOnFocus(card);
  return (
    <>
      <div
        ref={flash}
        className="card"
        inert={isYetToCome}
        data-reached={isReached || undefined}
        data-aim={aim}
        data-canvas-mode={card.canvas_mode || undefined}
        data-paused={card.paused || undefined}
      >
        {isTile ? (
          <Tile card={card} />
        ) : (
          <Frame card={card} expanded={false} hasBody={isShown && !isExpanded} />
        )}
      </div>
      <NodeResizer
        isVisible={selected}
        minWidth={least.width}
        minHeight={least.height}
        maxWidth={most.width}
        maxHeight={most.height}
        onResizeEnd={endResize}
      />
      <div
        className="port nodrag nokey"
        data-tip={t.dragToConnect}
        data-keys="c"
        onPointerDown={(event) => startDraft(card, event)}
      >
        <ArrowRight />
      </div>
    </>
  );
});

/** Tab moves from card to card, and the view follows. */
function useSelectionOnFocus(card: CardView) {
  useEffect(() => {
    const node = nodeOf(card.id);
    const follow = (event: KeyboardEvent) => {
      if (event.key === "Tab" && !useView.getState().selected.includes(card.id))
        reveal(card, () => undefined);
    };
    node?.addEventListener("keyup", follow);
    return () => node?.removeEventListener("keyup", follow);
  }, [card]);
}

function useRefusalFlash({ workspace, name }: CardView) {
  const element = useRef<HTMLDivElement>(null);
  useEffect(
    () =>
      onPulse((pulse) => {
        if (!pulse.denied || pulse.from !== name || pulse.workspace !== workspace) return;
        if (element.current?.getAnimations().length) return;
        element.current?.animate({ outlineColor: ["var(--bad)", "var(--bad)", "transparent"] }, 1200);
      }),
    [workspace, name],
  );
  return element;
}

const Tile = memo(function Tile({ card }: { card: CardView }) {
  const { Summary, words } = kindOf(card.kind);
  const status = useStatus(card);
  return (
    <div
      className={`tile ${status && status.tone !== "plain" ? `tone-${status.tone}` : ""}`}
      data-kind={card.kind}
      onDoubleClick={() => reveal(card)}
      onContextMenu={(event) => {
        event.preventDefault();
        openCardMenu({ x: event.clientX, y: event.clientY }, card);
      }}
    >
      <div className="tile-name">
        <KindIcon kind={card.kind} />
        <span className="truncate">{card.name}</span>
      </div>
      <div className="tile-summary">
        <Boundary>{status?.words ?? (Summary ? <Summary card={card} /> : words.label)}</Boundary>
      </div>
    </div>
  );
});
