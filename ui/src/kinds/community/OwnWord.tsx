// A card's own words on Quiver's frame. Each is set in the same marked way, which Quiver uses for nothing else.

import { Bell, Hourglass, Quote } from "lucide-react";
import { createElement, type ReactNode } from "react";

import { type Tone, Visible } from "../../controls";
import type { CardProps } from "../kind";
import { faceOf, type Fields, text, tone } from "./face";
import { iconOf } from "./icons";
import { local, manifestOf } from "./manifest";
import { t } from "./strings";

export function OwnWord({
  tone = "plain",
  isBlock,
  children,
}: {
  tone?: Tone;
  isBlock?: boolean;
  children: ReactNode;
}) {
  return (
    <div className={`community-word tone-${tone} ${isBlock ? "block" : ""}`} data-tip={t.ownWords}>
      <Quote className="community-mark" role="img" aria-hidden={false} aria-label={t.ownWords} />
      {children}
    </div>
  );
}

export function Head({ card }: CardProps) {
  const { title, status, badge, attention } = faceOf(card);
  const isCalling = attention.level === "info" || attention.level === "needs-input";
  if (card.state !== "ready" || !(title || status.text || status.isBusy || badge.text || isCalling))
    return null;
  return (
    <OwnWord tone={status.tone}>
      {title && (
        <span className="community-title truncate">
          <Visible text={title} />
        </span>
      )}
      {status.isBusy && <Hourglass role="img" aria-hidden={false} aria-label={t.busy} />}
      {status.text && (
        <span className="truncate">
          <Visible text={status.text} />
        </span>
      )}
      {isCalling && (
        <Bell
          className="tone-warn"
          role="img"
          aria-hidden={false}
          aria-label={attention.message || t.attention}
          data-tip={attention.message || t.attention}
        />
      )}
      {badge.text && (
        <span className={`community-count tone-${badge.tone}`}>
          <Visible text={badge.text} />
        </span>
      )}
    </OwnWord>
  );
}

export function Summary({ card }: CardProps) {
  const { overview, status, title } = faceOf(card);
  const icon = iconOf(overview.icon);
  const words = overview.primary || status.text || title || local(manifestOf(card)?.displayName);
  return (
    <>
      <OwnWord tone={overview.primary ? overview.tone : status.tone}>
        {icon && createElement(icon)}
        <span className="truncate">
          <Visible text={words} />
        </span>
        {overview.progress !== undefined && <span>{Math.round(100 * overview.progress)}%</span>}
      </OwnWord>
      {overview.secondary && (
        <p className="community-secondary truncate">
          <q>
            <Visible text={overview.secondary} />
          </q>
        </p>
      )}
    </>
  );
}

export function ToastWord({ message }: { message: Fields }) {
  return (
    <OwnWord isBlock tone={tone(message.tone)}>
      <Visible text={text(message.message, 280).replace(/\s+/g, " ")} />
    </OwnWord>
  );
}

/** For the inbox. */
export function attention({ card }: CardProps): ReactNode {
  const { level, message } = faceOf(card).attention;
  if (card.state !== "ready" || level !== "needs-input") return null;
  return (
    <OwnWord isBlock>
      <Visible text={message || t.attention} />
    </OwnWord>
  );
}
