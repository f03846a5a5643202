// `quiver import`. The first press shows the plan, and the second carries out the plan that is shown.

import { useState } from "react";

import { Warnings } from "../client/confirmed";
import { command, failureOf } from "../client/kernel";
import { Progress, useTask } from "../client/Task";
import { Badge, Checkbox, Field, FormDialog, toast, Visible } from "../controls";
import { typed } from "../kinds/words";
import { useView } from "../shell/view";
import { t } from "./strings";

const TONES = { planned: "accent", added: "good", skipped: "plain", failed: "bad" } as const;

interface Plan {
  servers: {
    name: string;
    file: string;
    outcome: keyof typeof TONES;
    details: string[];
    questions: string[];
  }[];
  faults: string[];
  digest: string;
  /** The words that it is the plan of. */
  words: string[];
}

export function ImportDialog({ onClose }: { onClose(): void }) {
  const [plan, setPlan] = useState<Plan>();
  const { watch, news } = useTask();
  const planned = plan?.servers.filter(({ outcome }) => outcome === "planned") ?? [];
  const questions = [...new Set(planned.flatMap((server) => server.questions))];

  async function go(options: string[], words: string[], input?: string) {
    const { workspace } = useView.getState();
    const ran = await command(["import", ...options, ...words], { workspace, input, watch });
    if (!ran.stdout.trim()) throw failureOf(ran);
    setPlan({ ...(JSON.parse(ran.stdout) as Plan), words });
    return ran;
  }

  async function submit(form: FormData) {
    const [file, chosen] = [typed(form, "file"), form.getAll("server").map(String)];
    if (planned.length > 0 && chosen.length === 0) throw new Error(t.chooseOne);
    if (!plan || planned.length === 0 || chosen.length < planned.length) {
      const only = chosen.map((name) => `--only=${name}`);
      await go(["--dry-run"], [...only, ...(file ? ["--", file] : [])]);
      return false;
    }
    const same = ["--yes", `--expect=${plan.digest}`];
    const { ok, stderr } = await go(same, plan.words, form.getAll("answer").join("\n"));
    const notes = stderr.match(/(?<=^note: ).*/gm);
    if (notes) toast(notes.join("\n"), { lasting: true });
    return ok;
  }

  return (
    <FormDialog
      title={t.import}
      action={planned.length > 0 ? t.addThem : t.look}
      submit={submit}
      onClose={onClose}
    >
      <Field label={t.file} hint={t.fileHint}>
        <input name="file" className="mono" data-autofocus onChange={() => setPlan(undefined)} />
      </Field>
      {plan?.servers.map(({ name, file, outcome, details }) => (
        <div key={`${file} ${name} ${outcome}`} className="stack tight" role="group" aria-label={name}>
          {outcome === "planned" ? (
            <Checkbox label={<strong>{name}</strong>} name="server" value={name} defaultChecked />
          ) : (
            <div className="row">
              <strong>{name}</strong>
              <Badge tone={TONES[outcome]}>{t.outcomes[outcome]}</Badge>
            </div>
          )}
          <p className="catalog-details muted small">
            <Visible text={[file, ...details].join("\n")} />
          </p>
        </div>
      ))}
      {questions.map((question) => (
        <Field key={question} label={question}>
          <input name="answer" type="password" required />
        </Field>
      ))}
      <Warnings warnings={plan?.faults ?? []} />
      <Progress news={news} />
    </FormDialog>
  );
}
