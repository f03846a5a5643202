import { AppWindow } from "lucide-react";

import { Notice, Visible } from "../../controls";
import type { CardProps, Kind } from "../kind";
import { Body } from "./Body";
import { t } from "./strings";

function Title({ card }: CardProps) {
  const { title, url } = JSON.parse(card.face ?? "{}") as { title?: string; url?: string };
  return url ? <Visible text={title || url} /> : null;
}

export const browser: Kind = {
  name: "browser",
  icon: AppWindow,
  hue: "blue",
  size: { width: 800, height: 560 },
  words: t,
  Body,
  Head: ({ card }) => (
    <span className="browser-title small muted">
      <Title card={card} />
    </span>
  ),
  Summary: Title,
  Settings: () => <Notice tone="warn">{t.ownSandbox}</Notice>,
};
