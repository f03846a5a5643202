import { Ban, ListFilter, Search, X } from "lucide-react";
import { useId, useMemo, useState } from "react";

import { useSettled } from "../client/hooks";
import type { Query } from "../client/wire";
import { Button, Checkbox, Field, IconButton } from "../controls";
import { type AuditFilter, openAudit, useArrows, useCards, useView } from "../shell/view";
import { t } from "./strings";

const OPS = ["call", "reply", "tunnel", "approval", "arrow", "card", "tools", "exec", "attach"] as const;
/** A search starts once typing has paused for this long. */
const TYPING_MS = 150;
const NONE = { text: "", card: "", op: "", tool: "", since: "", until: "", denied: false, everywhere: false };

export type Typed = typeof NONE;

function moment(local: string): string | null {
  const time = new Date(local).getTime();
  return time >= 0 && time < Date.UTC(10_000, 0) ? new Date(time).toISOString() : null;
}

/** What the user has typed, and the query that it makes together with what the view was opened for. */
export function useFilters({ card, arrow }: AuditFilter) {
  const [typed, setTyped] = useState(NONE);
  const settled = useSettled(typed, TYPING_MS);
  const workspace = useView((view) => view.workspace);
  const query = useMemo<Partial<Query>>(
    () => ({
      workspace: settled.everywhere ? null : workspace,
      card: card ?? (settled.card.trim() || null),
      arrow: arrow ?? null,
      op: settled.op || null,
      tool: settled.tool.trim() || null,
      text: settled.text || null,
      since: moment(settled.since),
      until: moment(settled.until),
      denied: settled.denied,
    }),
    [settled, workspace, card, arrow],
  );
  return { typed, setTyped, query };
}

interface FiltersProps {
  opened: AuditFilter;
  typed: Typed;
  setTyped(typed: Typed): void;
}

export function Filters({ opened, typed, setTyped }: FiltersProps) {
  const [cards, arrows, names] = [useCards(), useArrows(), useId()];
  const [isWide, setWide] = useState(false);
  const field = (key: "text" | "card" | "op" | "tool" | "since" | "until") => ({
    value: typed[key],
    onChange: ({ target }: { target: { value: string } }) => setTyped({ ...typed, [key]: target.value }),
  });
  const arrow = arrows.find((arrow) => arrow.id === opened.arrow);
  const chip =
    opened.card ?? (arrow ? `${arrow.from} → ${arrow.to}` : opened.arrow && `${t.arrow} ${opened.arrow}`);
  const hidden = [typed.tool, typed.since, typed.until, typed.everywhere].filter(Boolean).length;
  function clear() {
    setTyped(NONE);
    openAudit({});
  }
  return (
    <div className="audit-filters" role="search" aria-label={t.filters}>
      <div className="row">
        <div className="audit-search">
          <Search />
          <input
            className="input"
            aria-label={t.search}
            placeholder={t.search}
            maxLength={256}
            {...field("text")}
          />
        </div>
        {chip && (
          <Button
            small
            className="audit-chip"
            aria-label={`${chip}: ${t.dropFilter}`}
            onClick={() => openAudit({})}
          >
            {chip}
            <X />
          </Button>
        )}
        {!opened.card && (
          <input
            className="input"
            list={names}
            aria-label={t.card}
            placeholder={t.anyCard}
            {...field("card")}
          />
        )}
        <datalist id={names}>
          {cards.map(({ name }) => (
            <option key={name} value={name} />
          ))}
        </datalist>
        <select className="input" aria-label={t.op} {...field("op")}>
          <option value="">{t.anyOp}</option>
          {OPS.map((op) => (
            <option key={op} value={op}>
              {t.ops[op]}
            </option>
          ))}
        </select>
        <Button
          small
          variant="ghost"
          icon={Ban}
          aria-pressed={typed.denied}
          onClick={() => setTyped({ ...typed, denied: !typed.denied })}
        >
          {t.refusals}
        </Button>
        <Button
          small
          variant="ghost"
          icon={ListFilter}
          aria-pressed={isWide}
          onClick={() => setWide(!isWide)}
        >
          {t.more}
          {hidden > 0 && ` · ${hidden}`}
        </Button>
        {(chip || Object.values(typed).some(Boolean)) && (
          <IconButton small icon={X} label={t.clear} onClick={clear} />
        )}
      </div>
      {isWide && (
        <div className="row">
          <Field label={t.tool}>
            <input {...field("tool")} />
          </Field>
          <Field label={t.since}>
            <input type="datetime-local" {...field("since")} />
          </Field>
          <Field label={t.until}>
            <input type="datetime-local" {...field("until")} />
          </Field>
          <Checkbox
            label={t.everywhere}
            checked={typed.everywhere}
            onChange={({ target }) => setTyped({ ...typed, everywhere: target.checked })}
          />
        </div>
      )}
    </div>
  );
}
