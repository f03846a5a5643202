// The form of a registry's entry: its ways to run, and what the chosen one asks for.

import { type ComponentProps, useState } from "react";

import { runConfirmed } from "../../client/confirmed";
import { useAnswer } from "../../client/hooks";
import { run, type Watch } from "../../client/kernel";
import { Choice, Failure, Field, Notice, Said, Visible } from "../../controls";
import { t } from "./strings";

interface Question {
  key: string;
  description: string;
  format: "string" | "number" | "boolean" | "filepath";
  required: boolean;
  secret: string | null;
  repeated: boolean;
  default: string | null;
  placeholder: string | null;
  choices: string[];
}

/** What `quiver add mcp --form` says. The ways that can run come first. */
interface Form {
  version: string;
  description: string;
  ways: (Record<"id" | "kind" | "identifier" | "version", string> & {
    obstacle: string | null;
    notes: string[];
    fields: Question[];
  })[];
}

const isNeeded = (question: Question) => question.required && question.default === null;

export function Entry({ id, watch }: { id: string; watch: Watch }) {
  const words = ["add", "mcp", "form", "--form", `--registry=${id}`];
  const { value: form, error } = useAnswer(() => run<Form>(words), [id]); // eslint-disable-line react-hooks/exhaustive-deps -- the words are the id's
  const [picked, pick] = useState<string>();
  const listed = form?.ways.find((way) => way.id === picked) ?? form?.ways[0];
  // A bundle has further questions inside it.
  const bundle = listed?.kind === "mcpb" && !listed.obstacle ? listed.id : undefined;
  const opened = useAnswer(
    async () => (bundle ? runConfirmed<Form>([...words, `--way=${bundle}`], { watch }) : null),
    [id, bundle], // eslint-disable-line react-hooks/exhaustive-deps -- as above
  );
  const way = opened.value?.ways.find((way) => way.id === listed?.id) ?? listed;
  if (!form) return error ? <Failure text={error.message} /> : <p className="muted">…</p>;
  const [needed, optional] = [true, false].map((side) =>
    (way?.fields ?? []).filter((question) => (isNeeded(question) || question.secret !== null) === side),
  );
  const inputs = (questions: Question[] = []) =>
    questions.map((question) => <Input key={`${way?.id} ${question.key}`} question={question} />);
  return (
    <>
      <div className="mcp-entry">
        <code>
          <Visible text={`${id} ${form.version}`} />
        </code>
        <p className="muted small">
          <Visible text={form.description} />
        </p>
      </div>
      {way && form.ways.length > 1 && (
        <Choice label={t.way} value={way.id} options={form.ways.map(({ id }) => [id, id])} onChange={pick} />
      )}
      {!way || way.obstacle ? (
        <Notice tone="bad">
          {t.cannotRun} {way?.obstacle && <Said text={way.obstacle} />}
        </Notice>
      ) : (
        <>
          <input type="hidden" name="way" value={way.id} />
          <Notice>
            <code>
              <Visible text={`${way.identifier} ${way.version}`} />
            </code>
            <p>{way.kind === "remote" ? t.aboutRemote : t.aboutInstall}</p>
          </Notice>
          {inputs(needed)}
          {optional && optional.length > 0 && (
            <details className="mcp-output" open={optional.length <= 3}>
              <summary className="mcp-label muted">{t.optional(optional.length)}</summary>
              <div className="stack">{inputs(optional)}</div>
            </details>
          )}
          {way.notes.map((note) => (
            <p key={note} className="muted small">
              <Said text={note} />
            </p>
          ))}
        </>
      )}
      <input type="hidden" name="registry" value={id} />
      <Failure text={opened.error?.message} />
    </>
  );
}

function Input({ question }: { question: Question }) {
  const { key, description, format, secret, repeated } = question;
  const choices = format === "boolean" ? ["true", "false"] : question.choices;
  const more = secret ? t.keptSecret : repeated ? t.oneALine : format === "filepath" ? t.pathHint : "";
  const props = { name: `${secret ? "secret" : "set"}:${key}`, required: isNeeded(question) };
  const placeholder = question.default ?? question.placeholder ?? undefined;
  const text: ComponentProps<"input"> = secret ? { type: "password" } : { placeholder, className: "mono" };
  return (
    <Field label={key} hint={(description || more) && <Visible text={`${description}\n${more}`.trim()} />}>
      {secret || !(repeated || choices.length > 0) ? (
        <input {...props} {...text} />
      ) : repeated ? (
        <textarea {...props} className="mono" rows={2} placeholder={placeholder} />
      ) : (
        <select {...props}>
          <option value="">{question.default ?? ""}</option>
          {choices.map((choice) => (
            <option key={choice}>{choice}</option>
          ))}
        </select>
      )}
    </Field>
  );
}
