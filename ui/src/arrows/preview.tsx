// What an arrow would give, in the kernel's own account.

import { Warnings } from "../client/confirmed";
import { useAnswer } from "../client/hooks";
import { ask, duration, folderWarnings, ref } from "../client/kernel";
import type { ArrowView, CardView, Connected, Reached, Terms, Wish } from "../client/wire";
import { Notice, Reason, Visible } from "../controls";
import { outsideWarnings } from "../kinds/site/socket";
import { currentArrows, currentCards, useArrows, useCards, useEnds, useView } from "../shell/view";
import { gives, lastStepGives } from "./gives";
import { t } from "./strings";

export const USUAL: Wish = { read_only: false, tools: null, ask: null, lasts: null, git_write: false };

/** The wish that gives these terms again. One that has run out is refused by the kernel. */
export function wishFor({ read_only, tools, ask, until, git_write, scope }: Terms): Wish {
  const lasts =
    until === null ? null : duration(Math.max(0, Math.floor((Date.parse(until) - Date.now()) / 1000)));
  return { read_only, tools, ask, lasts, git_write, scope };
}

export interface Preview extends Connected {
  warnings: string[];
  /** The arrow that this one would replace. */
  existing?: ArrowView;
}

export async function preview(from: CardView, to: CardView, wish: Wish): Promise<Preview> {
  const connected = await ask(
    { Connect: { from: ref(from), to: to.name, wish, preview: true } },
    "Connected",
  );
  const giver = currentCards().find(({ name }) => name === connected.arrow.to);
  const path = giver?.path;
  const warnings = [
    ...(path ? await folderWarnings(path) : await outsideWarnings(giver)),
    ...(wish.git_write ? [t.gitWarning] : []),
  ];
  return { ...connected, warnings, existing: currentArrows().find(({ id }) => id === connected.arrow.id) };
}

/** `among` are the cards of its workspace, which need not be the open one. */
export function Gives({ arrow, among }: { arrow: ArrowView; among?: CardView[] }) {
  const ends = useEnds();
  return (
    <p>
      <strong>{arrow.from}</strong> {t.gets}
      <Visible text={gives(arrow, among ?? ends)} />
      {t.fullStop}
    </p>
  );
}

export function StepGives({ reached, workspace }: { reached: Reached; workspace?: string }) {
  const translated = lastStepGives(reached, useArrows(), useCards());
  const isOpen = useView((view) => !workspace || view.workspace === workspace);
  return <Visible text={isOpen ? translated : reached.gives} />;
}

const LENDS = 6;

export function PreviewWords({ preview: { arrow, lends, warnings } }: { preview: Preview }) {
  return (
    <div className="stack tight gives">
      <Gives arrow={arrow} />
      {lends.length > 0 && (
        <Notice tone="warn">
          {t.lends(arrow.from, arrow.to)}
          <ul>
            {lends.slice(0, LENDS).map((reached) => (
              <li key={`${reached.card} ${reached.gives}`}>
                <strong>{reached.card}</strong>: <StepGives reached={reached} />
              </li>
            ))}
            {lends.length > LENDS && (
              <li>{[...new Set(lends.slice(LENDS).map(({ card }) => card))].join(", ")}</li>
            )}
          </ul>
        </Notice>
      )}
      <Warnings warnings={warnings} />
    </div>
  );
}

/** What drawing a plain arrow would do: give something, nothing new, or fail. */
export function Outcome({ value, error }: { value?: Preview; error?: Error }) {
  if (error) return <Reason text={error.message} />;
  if (!value) return <p className="muted">…</p>;
  return value.existing ? <p className="muted">{t.alreadyConnected}</p> : <PreviewWords preview={value} />;
}

export function OutcomeOf({ from, to }: { from: CardView; to: CardView }) {
  return <Outcome {...useAnswer(() => preview(from, to, USUAL), [from, to])} />;
}
