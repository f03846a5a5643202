// What waits for the user, and how they hear of it.

import { useEffect, useMemo } from "react";

import { useLive } from "../client/live";
import type { Approval, CardView } from "../client/wire";
import { toast } from "../controls";
import { kindOf } from "../kinds";
import { openInbox, useView } from "../shell/view";
import { notify } from "./notify";
import { t } from "./strings";

/** An `agent` may also be another card that wants the user. */
export type Thing = { key: string } & ({ approval: Approval } | { agent: CardView });

/** What holds an agent up comes before the refused hosts. */
function things(approvals: Approval[], cards: CardView[]): Thing[] {
  const questions = approvals.map((approval) => ({ key: `question-${approval.id}`, approval }));
  const agents = cards.filter((card) => card.activity?.status === "needs-input");
  const callers = cards.filter((card) => kindOf(card.kind).attention?.({ card }));
  return [
    ...questions.filter(({ approval }) => approval.kind !== "site"),
    ...agents.map((agent) => ({ key: `agent-${agent.id}-${agent.activity?.question}`, agent })),
    ...questions.filter(({ approval }) => approval.kind === "site"),
    ...callers.map((agent) => ({ key: `card-${agent.id}`, agent })),
  ];
}

const NOTHING: Thing[] = [];

/** Questions end with their kernel, so none is listed while it is away. */
export function useThings(): Thing[] {
  const approvals = useLive((live) => live.approvals);
  const cards = useLive((live) => live.cards);
  const isLive = useLive((live) => live.link === "live");
  return useMemo(() => (isLive ? things(approvals, cards) : NOTHING), [isLive, approvals, cards]);
}

/** Holds only names, which Quiver has checked. A desktop may read markup in a notification. */
export function headline(thing: Thing): string {
  if ("agent" in thing) return (thing.agent.activity ? t.needsInput : t.wantsAttention)(thing.agent.name);
  const { kind, from, to, arrow } = thing.approval;
  if (kind === "call") return t.wantsTool(from, to ?? "");
  if (kind === "site") return t.wasRefused(from, to ?? "");
  if (kind === "arrow" && arrow) return t.wantsArrow(from, arrow.from, arrow.to);
  if (kind === "card") return t.wantsCard(from, to ?? "");
  if (kind === "notice") return t.noticeOf(from);
  return kind === "tools" ? t.changedTools(from) : t.asks(from);
}

/** For each thing that the user has been told of, what takes that back. */
const told = new Map<string, () => void>();

function tell(thing: Thing): () => void {
  const [title, open] = [headline(thing), () => openInbox(true)];
  if (!document.hasFocus()) return notify({ key: thing.key, title, body: t.answerInInbox, onClick: open });
  if (useView.getState().inbox) return () => {};
  const dismiss = toast(title, { action: { title: t.review, run: open } });
  const stop = useView.subscribe(({ inbox }, before) => inbox && !before.inbox && dismiss());
  return () => {
    stop();
    dismiss();
  };
}

export function useAnnouncements(waiting: Thing[]) {
  useEffect(() => {
    const keys = new Set(waiting.map((thing) => thing.key));
    for (const [key, withdraw] of told) {
      if (!keys.has(key) && told.delete(key)) withdraw();
    }
    for (const thing of waiting) {
      if (!told.has(thing.key)) told.set(thing.key, tell(thing));
    }
    document.title = waiting.length > 0 ? `(${waiting.length}) Quiver` : "Quiver";
  }, [waiting]);
}
