import "./report.css";

import { Download } from "lucide-react";
import { useId, useState } from "react";
import { create } from "zustand";

import { useAnswer } from "../client/hooks";
import { command, failureOf, run } from "../client/kernel";
import { attempt, Button, Dialog, Failure, Field } from "../controls";
import { useCards, useView } from "../shell/view";
import type { Account } from "./account";
import { Parts } from "./Parts";
import { t } from "./strings";

interface Wanted {
  card: string;
  since: string;
  until: string;
}

/** How long the browser has to take the saved page. */
const SAVING_MS = 600_000;

const useOpened = create<{ card: string | null }>(() => ({ card: null }));

/** With an empty name, the user is asked for one. The card may have been removed. */
export const openReport = (card: string) => useOpened.setState({ card });

/** Always drawn. It shows its dialog after `openReport`. */
export function ReportDialog() {
  const card = useOpened((opened) => opened.card);
  return card !== null && <Report card={card} />;
}

function words({ card, since, until }: Wanted, ...options: string[]) {
  const span = [since && `--since=${since}`, until && `--until=${until}`].filter(Boolean);
  return ["report", ...options, ...span, "--", card];
}

/** Saves the span that is shown, however long ago that was asked for. */
async function save({ card, since, until, made }: Account, workspace: string) {
  const ran = await command(words({ card, since: since ?? "", until: until ?? made }, "--html"), {
    workspace,
  });
  if (!ran.ok) throw failureOf(ran);
  const href = URL.createObjectURL(new Blob([ran.stdout], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: `quiver-report-${card}.html` }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
}

function Report({ card }: { card: string }) {
  const [typed, setTyped] = useState<Wanted>({ card, since: "", until: "" });
  const [wanted, setWanted] = useState(typed);
  const [workspace, cards, names] = [useView((view) => view.workspace), useCards(), useId()];
  const { value, error } = useAnswer(
    async () => (wanted.card ? run<Account>(words(wanted), { workspace }) : undefined),
    [wanted, workspace],
  );
  const account = error ? undefined : value;
  const field = (key: keyof Wanted) => ({
    value: typed[key],
    onChange: ({ target }: { target: { value: string } }) => setTyped({ ...typed, [key]: target.value }),
  });
  return (
    <Dialog title={t.title} className="report" onClose={() => useOpened.setState({ card: null })}>
      <div className="dialog-body stack">
        <form
          className="report-form"
          onSubmit={(event) => {
            event.preventDefault();
            setWanted({ card: typed.card.trim(), since: typed.since.trim(), until: typed.until.trim() });
          }}
        >
          <Field label={t.card}>
            <input required list={names} data-autofocus={!card || undefined} {...field("card")} />
          </Field>
          <Field label={t.since}>
            <input
              placeholder="yesterday 14:00"
              data-autofocus={Boolean(card) || undefined}
              {...field("since")}
            />
          </Field>
          <Field label={t.until}>
            <input placeholder="now" {...field("until")} />
          </Field>
          <Button type="submit">{t.show}</Button>
          <datalist id={names}>
            {cards.map(({ name }) => (
              <option key={name} value={name} />
            ))}
          </datalist>
        </form>
        <Failure text={error?.message} />
        {account ? (
          <Parts account={account} />
        ) : (
          !error && <p className="muted">{wanted.card ? t.reading : t.choose}</p>
        )}
      </div>
      <div className="dialog-foot">
        <Button
          variant="primary"
          icon={Download}
          disabled={!account}
          onClick={() => account && attempt(save(account, workspace))}
        >
          {t.save}
        </Button>
      </div>
    </Dialog>
  );
}
