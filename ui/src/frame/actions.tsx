// What the user can do to any card.

import { FileText, Maximize2, RotateCw, ScrollText, SlidersHorizontal, Spline, Trash2 } from "lucide-react";

import { chooseTarget } from "../arrows/actions";
import { nodeOf } from "../canvas/camera";
import { ref, tell } from "../client/kernel";
import { useLive } from "../client/live";
import type { CardView } from "../client/wire";
import { attempt, confirm, type MenuItem, openMenu } from "../controls";
import { kindOf } from "../kinds";
import { openReport } from "../report";
import { t as report } from "../report/strings";
import { expand, openAudit, openDetails, selectCards, useView } from "../shell/view";
import { pauseItems } from "../team/pause";
import { removeWithClone } from "./clone";
import { t } from "./strings";

export const restart = (card: CardView) => attempt(tell({ Restart: ref(card) }));

/** A name may have passed to another card since. */
export const stillExists = (card: CardView) => useLive.getState().cards.some(({ id }) => id === card.id);

/** Asks first. Returns false if the answer is no. */
export async function removeCards(cards: CardView[]): Promise<boolean> {
  const names = cards.filter(stillExists).map(({ name }) => name);
  if (names.length === 0) return true;
  const body = (
    <>
      {names.length > 1 && <p>{names.join(", ")}</p>}
      <p className="muted">{t.aboutRemoval}</p>
    </>
  );
  if (!(await confirm({ title: t.removeQuestion(names), body, action: t.remove, danger: true })))
    return false;
  for (const card of cards.filter(stillExists)) {
    if (card.guarded === null) await tell({ Remove: ref(card) });
    else if (!(await removeWithClone(card))) return false;
  }
  return true;
}

const FOCUSABLE = ["[data-autofocus], .xterm textarea", "textarea, input, button, [tabindex='0']"];

export function focusBody(frame: HTMLElement | null) {
  const body = frame?.querySelector<HTMLElement>(".frame-body");
  const first = FOCUSABLE.map((selector) => body?.querySelector<HTMLElement>(selector)).find(Boolean);
  (first ?? body ?? frame)?.focus({ preventScroll: true });
}

/** Moves the keyboard into a card. */
export const enter = (card: CardView) => focusBody(nodeOf(card.id));

export function cardActions(card: CardView): MenuItem[][] {
  const toggleExpanded = () => expand(useView.getState().expanded === card.id ? null : card);
  const canRestart =
    card.command.length > 0 || (card.unconfined && card.kind === "agent") || kindOf(card.kind).canRestart;
  return [
    [
      { title: t.connect, icon: Spline, keys: "c", run: () => chooseTarget(card) },
      { title: t.expand, icon: Maximize2, keys: "e", run: toggleExpanded },
      { title: t.details, icon: SlidersHorizontal, keys: "d", run: () => openDetails(card) },
      { title: t.showInLog, icon: ScrollText, run: () => openAudit({ card: card.name }) },
      { title: report.open, icon: FileText, run: () => openReport(card.name) },
    ],
    [
      ...pauseItems(card),
      ...(canRestart ? [{ title: t.restart, icon: RotateCw, run: () => restart(card) }] : []),
      {
        title: t.remove,
        icon: Trash2,
        keys: "delete",
        danger: true,
        run: () => attempt(removeCards([card])),
      },
    ],
  ];
}

export function openCardMenu(at: Parameters<typeof openMenu>[0], card: CardView) {
  selectCards([card.id]);
  openMenu(at, card.name, ...cardActions(card), kindOf(card.kind).menu?.(card) ?? []);
}
