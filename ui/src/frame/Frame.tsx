import "./frame.css";

import { Ellipsis, Maximize2, Minimize2, RotateCw, ShieldAlert, ShieldCheck, ShieldOff } from "lucide-react";
import { type KeyboardEvent, memo } from "react";

import { nodeOf } from "../canvas/camera";
import { Verified } from "../catalog/Verified";
import type { CardView } from "../client/wire";
import { Button, IconButton, isComposing, Notice, Said } from "../controls";
import { kindOf } from "../kinds";
import { KindIcon } from "../kinds/KindIcon";
import { Boundary } from "../shell/Boundary";
import { expand, openDetails } from "../shell/view";
import { TeamMarks } from "../team";
import { openCardMenu, restart } from "./actions";
import { StatusBadge } from "./status";
import { t } from "./strings";

interface FrameProps {
  card: CardView;
  expanded: boolean;
  hasBody: boolean;
}

/** What every card has, whatever its kind. */
export const Frame = memo(function Frame({ card, expanded, hasBody }: FrameProps) {
  const { Body, Head } = kindOf(card.kind);

  function leave(event: KeyboardEvent) {
    if (event.key !== "Escape" || isComposing(event.nativeEvent) || event.defaultPrevented) return;
    if ((event.target as Element).closest("dialog")) return;
    event.preventDefault();
    if (expanded) expand(null);
    else nodeOf(card.id)?.focus({ preventScroll: true });
  }

  return (
    <div className="frame" data-kind={card.kind}>
      <div
        className="frame-head row"
        onDoubleClick={(event) =>
          !(event.target as Element).closest("button") && expand(expanded ? null : card)
        }
        onContextMenu={(event) => {
          event.preventDefault();
          openCardMenu({ x: event.clientX, y: event.clientY }, card);
        }}
      >
        <KindIcon kind={card.kind} />
        <h2 className="truncate">{card.name}</h2>
        <TeamMarks card={card} />
        <Verified card={card} />
        <StatusBadge card={card} />
        <Boundary>{Head && <Head card={card} />}</Boundary>
        <span className="grow" />
        <div className="frame-buttons nodrag nokey">
          <Shield card={card} />
          <IconButton
            small
            icon={expanded ? Minimize2 : Maximize2}
            label={expanded ? t.collapse : t.expand}
            keys="e"
            onClick={() => expand(expanded ? null : card)}
          />
          <IconButton
            small
            icon={Ellipsis}
            label={t.menu}
            aria-haspopup="menu"
            onClick={(event) => openCardMenu(event.currentTarget, card)}
          />
        </div>
      </div>
      <div className="frame-content nodrag nokey" onKeyDown={leave}>
        <Notices card={card} />
        <div className="frame-body" tabIndex={0}>
          <Boundary>{hasBody && <Body card={card} expanded={expanded} />}</Boundary>
        </div>
      </div>
    </div>
  );
});

/** The confinement in force. A card that runs nothing has none to show. */
function Shield({ card }: { card: CardView }) {
  if (!card.unconfined && !card.confinement) return null;
  const [tone, Icon, words] = card.unconfined
    ? (["warn", ShieldOff, t.unconfined] as const)
    : card.confinement?.gaps.length
      ? (["warn", ShieldAlert, t.confinedWithGaps] as const)
      : (["good", ShieldCheck, t.confined] as const);
  return (
    <button
      className={`shield tone-${tone}`}
      data-tip={t.details}
      data-keys="d"
      onClick={() => openDetails(card)}
    >
      <Icon />
      <span>{words}</span>
    </button>
  );
}

function Notices({ card }: { card: CardView }) {
  const { problem, state } = card;
  const again = (card.command.length > 0 || kindOf(card.kind).canRestart) && (
    <Button small icon={RotateCw} onClick={() => restart(card)}>
      {t.restart}
    </Button>
  );
  if (problem && (state !== "ready" || card.restarts === 0)) {
    return (
      <Notice tone={state === "failed" ? "bad" : "warn"} action={again}>
        <Said text={[problem.reason, problem.hint].filter(Boolean).join("\n")} />
      </Notice>
    );
  }
  return (
    card.restart_owed && (
      <Notice tone="accent" action={again}>
        {t.restartOwed}
      </Notice>
    )
  );
}
