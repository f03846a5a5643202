import { Plus, X } from "lucide-react";
import { useState } from "react";

import { Button, Field, IconButton, Notice } from "../../controls";
import { usePreset } from "../preset";
import { joinWords } from "../words";
import { isAddress } from "./command";
import { t } from "./strings";

export function Fields() {
  const preset = usePreset();
  const [line, setLine] = useState(joinWords(preset.command ?? []));
  return (
    <>
      <Field label={t.command} hint={t.commandHint}>
        <input
          name="command"
          className="mono"
          required
          placeholder="uvx mcp-server-time"
          value={line}
          onChange={(event) => setLine(event.target.value)}
        />
      </Field>
      {isAddress(line) ? <Address /> : <Program variables={preset.variables ?? []} />}
    </>
  );
}

function Address() {
  return (
    <>
      <Notice>{t.aboutRemote}</Notice>
      <Secrets title={t.headers} example="Authorization: Bearer" hint={t.headersHint} />
    </>
  );
}

function Program({ variables }: { variables: string[] }) {
  return (
    <>
      <Field label={t.variables} hint={t.variablesHint}>
        <textarea name="variables" className="mono" rows={1} defaultValue={variables.join("\n")} />
      </Field>
      <Secrets title={t.secrets} example="API_KEY" hint={t.secretsHint} />
      <Field label={t.reads} hint={t.readsHint}>
        <textarea name="reads" className="mono" rows={1} />
      </Field>
    </>
  );
}

function Secrets({ title, example, hint }: { title: string; example: string; hint: string }) {
  const [rows, setRows] = useState<number[]>([]);
  const plain = { className: "input mono", required: true, autoComplete: "off", spellCheck: false };
  return (
    <div className="field" role="group" aria-label={title}>
      <div className="row">
        <span className="mcp-label grow">{title}</span>
        <Button small icon={Plus} onClick={() => setRows([...rows, (rows.at(-1) ?? 0) + 1])}>
          {t.addSecret}
        </Button>
      </div>
      {rows.map((row) => (
        <div key={row} className="row">
          <input {...plain} name="secret-name" aria-label={t.secretName} placeholder={example} autoFocus />
          <input
            {...plain}
            name="secret-value"
            aria-label={t.secretValue}
            placeholder={t.secretValue}
            type="password"
          />
          <IconButton
            small
            icon={X}
            label={t.removeSecret}
            onClick={() => setRows(rows.filter((other) => other !== row))}
          />
        </div>
      ))}
      <p className="muted small">{hint}</p>
    </div>
  );
}
