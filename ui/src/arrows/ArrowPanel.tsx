import { ArrowRight, Trash2 } from "lucide-react";
import { type FormEvent, useState } from "react";

import { useAnswer } from "../client/hooks";
import { duration } from "../client/kernel";
import type { ArrowView, CardView, Wish } from "../client/wire";
import { attempt, Button, Checkbox, Choice, IconButton, Panel, Section, Visible } from "../controls";
import { clock } from "../i18n";
import { selectArrow, useCards, useShownArrows, useView } from "../shell/view";
import { ArrowOrigin } from "../team";
import { changeArrow, removeArrow } from "./actions";
import { Flows } from "./Flows";
import { Gives, Outcome, preview, wishFor } from "./preview";
import { served } from "./served";
import { t } from "./strings";

/** The selected arrow: what it gives, how to narrow it, and what has flowed. */
export function ArrowPanel() {
  const id = useView((view) => view.arrow);
  const isPast = useView((view) => view.past !== null);
  const arrow = useShownArrows().find((arrow) => arrow.id === id);
  const cards = useCards();
  const [from, to] = [arrow?.from, arrow?.to].map((name) => cards.find((card) => card.name === name));
  if (!arrow) return null;
  const title = (
    <>
      <span className="truncate">{arrow.from}</span>
      <ArrowRight className="muted" />
      <span className="truncate">{arrow.to}</span>
    </>
  );
  const remove = (
    <IconButton
      small
      icon={Trash2}
      label={t.remove}
      keys="delete"
      onClick={() => attempt(removeArrow(arrow))}
    />
  );
  return (
    <Panel
      key={arrow.id}
      label={t.arrow(arrow.from, arrow.to)}
      title={title}
      actions={!isPast && remove}
      className="inspector floating"
      autoFocus
      onClose={() => selectArrow(null)}
    >
      <div className="gives">
        <Gives arrow={arrow} />
      </div>
      <ArrowOrigin arrow={arrow} />
      {!isPast && from && to && (
        <Narrowing key={JSON.stringify(arrow.terms)} arrow={arrow} from={from} to={to} />
      )}
      <Flows arrow={arrow} />
    </Panel>
  );
}

const SPANS = { minutes: 15 * 60, hour: 3600, day: 24 * 3600 };
type Span = keyof typeof SPANS | "same" | "always";

function Narrowing({ arrow, from, to }: { arrow: ArrowView; from: CardView; to: CardView }) {
  const { terms, gift } = arrow;
  const [changes, setChanges] = useState<Partial<Wish>>({});
  const usualSpan = terms.until ? "same" : "always";
  const [span, setSpan] = useState<Span>(usualSpan);
  const change = (more: Partial<Wish>) => setChanges({ ...changes, ...more });
  const wished = { ...terms, ...changes };
  const isChanged = span !== usualSpan || JSON.stringify(wished) !== JSON.stringify(terms);
  const { value: shown, error } = useAnswer(async () => {
    const lasts = span === "same" ? {} : { lasts: span === "always" ? null : duration(SPANS[span]) };
    const wish = () => ({ ...wishFor(terms), ...changes, ...lasts });
    return isChanged ? { wish, changes, span, preview: await preview(from, to, wish()) } : undefined;
  }, [from, to, terms, changes, span, isChanged]);
  const isShown = !error && shown?.changes === changes && shown.span === span;

  const { tools, hasCalls, canBeReadOnly } = served(arrow, from, to);
  const toggle = (tool: string) => {
    const given = tools.filter((other) => (wished.tools?.includes(other) ?? true) !== (other === tool));
    change({ tools: given.length === tools.length ? null : given });
  };
  const spans = (["always", "minutes", "hour", "day"] as const).map((key): [Span, string] => [
    key,
    t.spans[key],
  ]);
  if (terms.until) spans.unshift(["same", clock(terms.until)]);
  const excused = Object.keys(terms.excused);

  function apply(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    if (!isShown) return;
    // This form is replaced when the arrow changes, and the keyboard stays in the panel.
    event.currentTarget.closest("section")?.focus();
    void attempt(changeArrow(arrow, shown.wish()));
  }

  return (
    <form className="stack" onSubmit={apply}>
      {canBeReadOnly && (
        <Checkbox
          label={t.readOnly}
          checked={wished.read_only}
          onChange={(event) => change({ read_only: event.target.checked, git_write: false })}
        />
      )}
      {gift === "folder" && !wished.read_only && (
        <Checkbox
          label={t.gitWrite}
          checked={wished.git_write}
          onChange={(event) => change({ git_write: event.target.checked })}
        />
      )}
      {(hasCalls || gift === "key") && (
        <Checkbox
          label={t.ask}
          checked={wished.ask ?? false}
          onChange={(event) => change({ ask: event.target.checked })}
        />
      )}
      {terms.ask && excused.length > 0 && (
        <div>
          <Button small onClick={() => attempt(changeArrow(arrow, wishFor(terms)))}>
            {t.askAgain}
          </Button>
        </div>
      )}
      {tools.length > 1 && (!wished.read_only || wished.tools) && (
        <Section title={t.tools}>
          <div className="arrow-tools mono">
            {tools.map((tool) => (
              <Checkbox
                key={tool}
                label={<Visible text={tool} />}
                checked={wished.tools?.includes(tool) ?? true}
                onChange={() => toggle(tool)}
              />
            ))}
          </div>
        </Section>
      )}
      <Section title={t.lasts}>
        <Choice label={t.lasts} value={span} options={spans} onChange={setSpan} />
      </Section>
      {isChanged && (
        <div className="arrow-change stack">
          <div role="status">
            <Outcome value={shown && { ...shown.preview, existing: undefined }} error={error} />
          </div>
          <Button type="submit" variant="primary" disabled={!isShown}>
            {t.apply}
          </Button>
        </div>
      )}
    </form>
  );
}
