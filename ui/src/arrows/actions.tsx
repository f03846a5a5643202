// Drawing, changing and removing arrows.

import { Spline } from "lucide-react";

import { remember } from "../canvas/history";
import { ask, ref, tell } from "../client/kernel";
import type { ArrowView, CardView, Wish } from "../client/wire";
import { attempt, confirm, toast } from "../controls";
import { stillExists } from "../frame/actions";
import { kindOf } from "../kinds";
import { type Command, openPalette } from "../shell/commands";
import { currentArrows, currentCards, selectArrow, useView } from "../shell/view";
import { OutcomeOf, type Preview, preview, PreviewWords, USUAL, wishFor } from "./preview";
import { t } from "./strings";

/** The card that gains, and the one that gives. */
function endsOf(arrow: ArrowView): [CardView, CardView] {
  const [from, to] = [arrow.from, arrow.to].map((name) => currentCards().find((card) => card.name === name));
  if (!from || !to) throw new Error(t.cardIsGone);
  return [from, to];
}

const agree = (title: string, action: string, shown: Preview) =>
  confirm({ title, action, danger: shown.warnings.length > 0, body: <PreviewWords preview={shown} /> });

/** While the canvas shows the past, an edit would change arrows that the user does not see. */
function checkPresent() {
  if (useView.getState().past) throw new Error(t.inPast);
}

async function put(from: CardView, to: CardView, wish: Wish): Promise<ArrowView> {
  checkPresent();
  if (![from, to].every(stillExists)) throw new Error(t.cardIsGone);
  return (await ask({ Connect: { from: ref(from), to: to.name, wish, preview: false } }, "Connected")).arrow;
}

/** Undo and redo come here for whatever would give something, so the user always sees it first. */
async function restore([from, to]: [CardView, CardView], arrow: ArrowView): Promise<boolean> {
  if (![from, to].every(stillExists)) throw new Error(t.cardIsGone);
  const shown = await preview(from, to, wishFor(arrow.terms));
  if (!(await agree(t.restoreQuestion, t.restore, shown))) return false;
  await put(from, to, wishFor(arrow.terms));
  return true;
}

/** Taking a folder away ends the card's processes, so that asks first. */
const agreeToRestart = (arrow: ArrowView, action: string) =>
  confirm({ title: t.restartQuestion(arrow.from), body: <p>{t.aboutRestart}</p>, action, danger: true });

async function take([from, to]: [CardView, CardView]): Promise<boolean> {
  checkPresent();
  const arrow = currentArrows().find((arrow) => arrow.from === from.name && arrow.to === to.name);
  if (!arrow || ![from, to].every(stillExists)) return true;
  if (arrow.gift === "folder" && !(await agreeToRestart(arrow, t.remove))) return false;
  await tell({ Disconnect: { from: ref(from), to: to.name } });
  return true;
}

/** Draws a plain arrow. It asks first if there is a warning, or if the arrow lends more than it shows. */
export async function connect(a: CardView, b: CardView) {
  const shown = await preview(a, b, USUAL);
  if (shown.existing) return selectArrow(shown.existing.id);
  const needsConsent = shown.warnings.length > 0 || shown.lends.length > 0;
  if (needsConsent && !(await agree(t.connectQuestion(a.name, b.name), t.connect, shown))) return;
  const arrow = await put(a, b, USUAL);
  const ends = endsOf(arrow);
  remember({ undo: () => take(ends), redo: () => restore(ends, arrow) });
  toast(t.connected(arrow.from, arrow.to), { action: { title: t.narrow, run: () => selectArrow(arrow.id) } });
}

/** The user has the preview of this wish in front of them. */
export async function changeArrow(old: ArrowView, wish: Wish) {
  const ends = endsOf(old);
  const losesRights = (wish.read_only && !old.terms.read_only) || (!wish.git_write && old.terms.git_write);
  if (old.gift === "folder" && losesRights && !(await agreeToRestart(old, t.apply))) return;
  const arrow = await put(...ends, wish);
  remember({ undo: () => restore(ends, old), redo: () => restore(ends, arrow) });
}

export async function removeArrow(arrow: ArrowView): Promise<boolean> {
  const ends = endsOf(arrow);
  if (!(await take(ends))) return false;
  remember({ undo: () => restore(ends, arrow), redo: () => take(ends) });
  toast(t.disconnected(arrow.from, arrow.to));
  return true;
}

/** The keyboard's way to draw an arrow. */
export function chooseTarget(from: CardView, targets = currentCards().filter(({ id }) => id !== from.id)) {
  openPalette(
    t.connectPrompt(from.name),
    targets.map((to) => ({
      title: to.name,
      hint: kindOf(to.kind).words.label,
      icon: kindOf(to.kind).icon,
      detail: <OutcomeOf key={to.id} from={from} to={to} />,
      run: () => attempt(connect(from, to)),
    })),
  );
}

/** The keyboard's way to select one. */
export function chooseArrow(): Command {
  const row = ({ id, from, to }: ArrowView) => ({
    title: `${from} → ${to}`,
    icon: Spline,
    run: () => selectArrow(id),
  });
  return {
    title: t.chooseArrow,
    icon: Spline,
    keys: "a",
    run: () => openPalette(t.chooseArrow, currentArrows().map(row)),
  };
}
