// What an agent in canvas mode asks for: an arrow, or a card that only the user can add.

import { Gives, StepGives } from "../arrows/preview";
import { t as arrows } from "../arrows/strings";
import { Warnings } from "../client/confirmed";
import { useAnswer } from "../client/hooks";
import { folderWarnings, ref, run, tell } from "../client/kernel";
import { useLive } from "../client/live";
import type { Approval, ArrowView, Wanted } from "../client/wire";
import { Facts, Failure, Section, Visible } from "../controls";
import { kindOf } from "../kinds";
import { addCard } from "../kinds/AddCard";
import { KindIcon } from "../kinds/KindIcon";
import { presetOf } from "../kinds/preset";
import { joinWords } from "../kinds/words";
import { openWorkspace } from "../shell/view";
import { Answers, type Option } from "./Answers";
import { LongText } from "./Arguments";
import { t } from "./strings";

const deny = (id: string): Option => ({ title: t.deny, run: () => tell({ Answer: { id, answer: "Deny" } }) });

/** It cannot be allowed before its warnings are known. */
export function ArrowRequest({ approval: { id, opens }, arrow }: { approval: Approval; arrow: ArrowView }) {
  const cards = useLive((live) => live.cards).filter(({ workspace }) => workspace === arrow.workspace);
  const [from, to] = [arrow.from, arrow.to].map((end) => cards.find(({ name }) => name === end));
  const [path, gitWrite] = [to?.path, arrow.terms.git_write];
  const { value: warnings, error } = useAnswer(
    async () => [...(path ? await folderWarnings(path) : []), ...(gitWrite ? [arrows.gitWarning] : [])],
    [path, gitWrite],
  );
  const restarts = arrow.gift === "folder" && from && from.command.length > 0;
  const allow = () => tell({ Answer: { id, answer: "Once" } });
  const yes: Option[] = [{ title: t.allow, variant: warnings?.length ? "danger" : "primary", run: allow }];
  if (restarts)
    yes.push({ title: t.allowAndRestart, run: () => allow().then(() => tell({ Restart: ref(from) })) });
  return (
    <>
      <Gives arrow={arrow} among={cards} />
      {opens.length > 0 && (
        <Section title={t.opens}>
          <ul className="plain-list stack tight small" aria-label={t.opens}>
            {opens.map((reached, at) => (
              <li key={at} className="inbox-reached">
                <KindIcon kind={reached.kind} />
                <span className="grow">
                  <strong>{reached.path.join(" → ")}</strong>
                  <span className="muted">
                    <StepGives reached={reached} workspace={arrow.workspace} />
                  </span>
                </span>
              </li>
            ))}
          </ul>
        </Section>
      )}
      <Warnings warnings={warnings ?? []} />
      <Failure text={error?.message} />
      {restarts && <p className="muted small">{t.folderAtStart(arrow.from)}</p>}
      <Answers options={[deny(id), ...(warnings ? yes : [])]} />
    </>
  );
}

/** Nothing is approved here. The usual form opens, and adding the card answers the request. */
export function CardRequest({ approval, wanted }: { approval: Approval; wanted: Wanted }) {
  const { id, workspace, from } = approval;
  const { value: words, error } = useAnswer(() => run<string[]>(["approve", "--preview", id]), [id]);
  const { reason, source, cli } = wanted.options;
  const shared = wanted.share?.join(", ") || (!wanted.share && wanted.kind === "agent" && t.sameAs(from));
  async function review() {
    openWorkspace(workspace);
    addCard(kindOf(wanted.kind), undefined, presetOf(words ?? [], { id, from }));
  }
  const yes: Option[] = words ? [{ title: t.reviewAndAdd, variant: "primary", run: review }] : [];
  return (
    <>
      <Facts
        rows={[
          [kindOf(wanted.kind).words.label, wanted.name],
          [t.source, source ?? cli],
          [t.wouldGet, shared || t.nothingShared],
        ]}
      />
      {words && (
        <pre className="code-block">
          <Visible text={joinWords(["quiver", ...words])} />
        </pre>
      )}
      {reason && (
        <dl className="arguments">
          <div>
            <dt>{t.ownWords(from)}</dt>
            <dd>
              <LongText text={reason} />
            </dd>
          </div>
        </dl>
      )}
      <Failure text={error?.message} />
      <Answers options={[deny(id), ...yes]} />
    </>
  );
}
