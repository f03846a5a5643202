import { type FormEvent, useState } from "react";

import { useAnswer } from "../../client/hooks";
import { call, ref, tell } from "../../client/kernel";
import type { CardView } from "../../client/wire";
import { attempt, Button, Checkbox, Failure, Field, Section, toast } from "../../controls";
import { fields } from "./face";
import { local, type Manifest, type Scalar, type Setting } from "./manifest";
import { t } from "./strings";

export function SettingsForm({ card, manifest }: { card: CardView; manifest: Manifest }) {
  const { workspace, name, state } = card;
  const [saves, setSaves] = useState(0);
  // Only what the user has changed is sent, since the card can change its settings too.
  const [edits, setEdits] = useState(new Map<Setting["key"], Scalar>());
  const [failure, setFailure] = useState<string>();
  const { value: stored, error } = useAnswer(async () => {
    void [saves, state];
    return fields(JSON.parse(await call({ workspace, name }, "user.settings")));
  }, [workspace, name, saves, state]);
  if (manifest.settings.length === 0) return null;

  const putSecret = (key: string, value: string) => tell({ Secret: { card: ref(card), name: key } }, value);

  async function save(event: FormEvent) {
    event.preventDefault();
    const values: Record<string, Scalar | null> = {};
    try {
      for (const { key, type } of manifest.settings) {
        const edit = edits.get(key);
        if (edit === undefined || (edit === "" && type === "secret")) continue;
        if (type === "secret") await putSecret(key, String(edit));
        // Null brings back the default.
        else values[key] = type !== "number" ? edit : edit === "" ? null : Number(edit);
      }
      if (Object.keys(values).length > 0) await call(card, "user.settings.set", { values });
      setEdits(new Map());
      setFailure(undefined);
      toast(t.saved);
    } catch (error) {
      setFailure((error as Error).message);
    }
    setSaves(saves + 1);
  }

  const own = (part: string, key: string) => new Map(Object.entries(fields(stored?.[part]))).get(key);
  const problem = failure ?? error?.message;
  return (
    <Section title={t.settings}>
      <form className="stack" onSubmit={save}>
        {stored &&
          manifest.settings.map((setting) => {
            const { key, type } = setting;
            const isSet = type === "secret" && own("secrets", key) === true;
            const forget = () => attempt(putSecret(key, "").then(() => setSaves(saves + 1)));
            return (
              <div key={key} className="community-setting stack tight">
                <Input
                  setting={setting}
                  isSet={isSet}
                  value={edits.get(key) ?? own("values", key)}
                  onChange={(value) => setEdits(new Map(edits).set(key, value))}
                />
                {isSet && (
                  <Button small onClick={forget}>
                    {t.forget}
                  </Button>
                )}
              </div>
            );
          })}
        <Failure text={problem} />
        {edits.size > 0 && (
          <Button type="submit" variant="primary">
            {t.save}
          </Button>
        )}
      </form>
    </Section>
  );
}

interface InputProps {
  setting: Setting;
  value: unknown;
  /** For a secret. */
  isSet: boolean;
  onChange(value: Scalar): void;
}

const INPUT_TYPES = { string: "text", number: "number", color: "color", secret: "password" };

/** The manifest's words were checked for invisible characters when the card was added. */
function Input({ setting, value, isSet, onChange }: InputProps) {
  const { type, min, max, required } = setting;
  const label = local(setting.label);
  const hint = [
    local(setting.description),
    type === "secret" ? t.secretMeans : setting.scope === "package" && t.shared,
  ]
    .filter(Boolean)
    .join(" ");
  if (type === "boolean")
    return (
      <Checkbox
        label={label}
        hint={hint}
        checked={value === true}
        onChange={({ target }) => onChange(target.checked)}
      />
    );
  const shared = {
    value: typeof value === "string" || typeof value === "number" ? value : type === "color" ? "#000000" : "",
    required: required && !isSet,
    onChange: ({ target }: { target: { value: string } }) => onChange(target.value),
  };
  const typing = {
    ...shared,
    placeholder: isSet ? t.isSet : local(setting.placeholder),
    maxLength: setting.maxLength,
  };
  return (
    <Field label={label} hint={hint}>
      {type === "select" ? (
        <select {...shared}>
          {value === undefined && <option value="" />}
          {setting.options?.map((option) => (
            <option key={option.value} value={option.value}>
              {local(option.label)}
            </option>
          ))}
        </select>
      ) : type === "text" ? (
        <textarea {...typing} rows={3} />
      ) : (
        <input {...typing} type={INPUT_TYPES[type]} min={min} max={max} step="any" />
      )}
    </Field>
  );
}
