// What a site with a token has beyond a plain one.

import { KeyRound } from "lucide-react";
import type { FormEvent } from "react";

import { ref, tell } from "../../client/kernel";
import type { CardView, Credential } from "../../client/wire";
import { attempt, Button, Checkbox, Field, Section, toast } from "../../controls";
import { Chips } from "../parts/Chips";
import { typed } from "../words";
import { t } from "./strings";

export function HasToken({ read_only, scope }: Credential) {
  const limits = [...(read_only ? [t.readOnly] : []), ...(scope.methods ?? []), ...(scope.paths ?? [])];
  return (
    <>
      <p className="site-upload site-token row small muted">
        <KeyRound />
        {limits.length > 0 ? t.narrowedToken : t.hasToken}
      </p>
      {limits.length > 0 && <Chips items={limits} />}
    </>
  );
}

export function NewToken({ card }: { card: CardView }) {
  async function replace(form: HTMLFormElement) {
    await tell({ Secret: { card: ref(card), name: "site-token" } }, typed(new FormData(form), "token"));
    form.reset();
    toast(t.replaced);
  }
  function submit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    void attempt(replace(event.currentTarget));
  }
  return (
    <Section title={t.token}>
      {card.credential && <HasToken {...card.credential} />}
      <form className="stack tight" onSubmit={submit}>
        <Field label={t.newToken}>
          <input name="token" type="password" required pattern=".*\S.*" />
        </Field>
        <div>
          <Button small type="submit">
            {t.replace}
          </Button>
        </div>
      </form>
    </Section>
  );
}

export function TokenFields() {
  return (
    <>
      <Field label={t.token}>
        <input name="token" type="password" required />
      </Field>
      <Field label={t.user} hint={t.userHint}>
        <input name="user" />
      </Field>
      <Field label={t.paths} hint={t.pathsHint}>
        <input name="paths" className="mono" placeholder="/owner/repository" />
      </Field>
      <Field label={t.methods}>
        <input name="methods" className="mono" placeholder="GET POST" />
      </Field>
      <Field label={t.variables}>
        <input name="variables" className="mono" placeholder="API_TOKEN" />
      </Field>
      <Checkbox name="read-only" label={t.readOnly} hint={t.readOnlyHint} />
    </>
  );
}

/** The words of `quiver add site` for these fields. The token goes on standard input alone. */
export function tokenWords(form: FormData): string[] {
  if (!form.has("token")) return [];
  const each = (field: string, option: string) =>
    (typed(form, field).match(/\S+/g) ?? []).map((word) => `--${option}=${word}`);
  const user = typed(form, "user");
  return [
    "--token",
    ...(user ? [`--user=${user}`] : []),
    ...(form.has("read-only") ? ["--read-only"] : []),
    ...each("paths", "path"),
    ...each("methods", "method"),
    ...each("variables", "variable"),
  ];
}
