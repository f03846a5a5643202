import { useState } from "react";

import { run } from "../../client/kernel";
import { Field, FormDialog, Notice, Section, Visible } from "../../controls";
import { NameField } from "../AddCard";
import type { AddProps } from "../kind";
import { Chips } from "../parts/Chips";
import { usePreset } from "../preset";
import { typed } from "../words";
import { t } from "./strings";

/** What `quiver check --json` says of a skill. */
interface Report {
  kind: string;
  source: string;
  tree_hash: string;
  text: string;
  files: { path: string }[];
  warnings: { message: string }[];
}

function Review({ report }: { report: Report }) {
  return (
    <>
      <input type="hidden" name="hash" value={report.tree_hash} />
      <code className="skill-code small muted">
        <Visible text={report.source} />
      </code>
      {report.warnings.map(({ message }, at) => (
        <Notice key={at} tone="warn">
          <Visible text={message} />
        </Notice>
      ))}
      <pre className="skill-text mono small" tabIndex={0} role="region" aria-label="SKILL.md">
        <Visible text={report.text} />
      </pre>
      <Section title={t.files}>
        <Chips items={report.files.map(({ path }) => path)} />
      </Section>
      <p className="small muted">{t.trust}</p>
    </>
  );
}

/** The first press shows the skill. The second adds it, if its files still have the hash that was shown. */
export function AddSkill({ submit, onClose }: AddProps) {
  const [source, setSource] = useState(usePreset().source ?? "");
  const [checked, setChecked] = useState<{ source: string; report: Report }>();
  const report = checked?.source === source ? checked.report : undefined;
  async function go(form: FormData) {
    if (report)
      return submit(form).catch((error: Error) => {
        setChecked(undefined);
        throw error;
      });
    const found = await run<Report>(["check", "--", typed(form, "source")]);
    if (found.kind !== "skill") throw new Error(t.notSkill);
    setChecked({ source, report: found });
    return false;
  }
  return (
    <FormDialog title={t.label} action={report ? t.add : t.review} submit={go} onClose={onClose}>
      <p className="muted">{t.about}</p>
      <NameField stem="skill" />
      <Field label={t.source} hint={t.sourceHint}>
        <input
          name="source"
          className="mono"
          required
          value={source}
          onChange={(event) => setSource(event.target.value)}
        />
      </Field>
      {report && <Review report={report} />}
    </FormDialog>
  );
}
