// Where a catalog is synced from.

import { Trash2 } from "lucide-react";
import { type FormEvent, useState } from "react";

import { useAnswer } from "../client/hooks";
import { run } from "../client/kernel";
import { Button, Failure, Field, IconButton, Visible } from "../controls";
import { typed } from "../kinds/words";
import { t } from "./strings";

export type CatalogName = "mcp" | "skills" | "cards";

/** A row of `quiver catalog status`. */
export interface State {
  catalog: CatalogName;
  entries: number;
  source: string | null;
  synced: string | null;
  interrupted: boolean;
}

export function Sources({ state: { catalog, source }, onChange }: { state: State; onChange(): void }) {
  const [error, setError] = useState<Error>();
  const { value: lists = [] } = useAnswer(
    () => (void source, run<{ name: string; address: string }[]>(["catalog", "sources"])),
    [source],
  );
  function change(verb: string, ...words: string[]) {
    setError(undefined);
    run(["catalog", verb, "--", ...words]).then(onChange, setError);
  }
  function submit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const [name, address] = [typed(form, "name"), typed(form, "address")];
    if (catalog === "cards") change("add", name, ...(address ? [address] : []));
    else change("source", catalog, address);
  }
  return (
    <form key={source} className="catalog-sources stack tight" aria-label={t.sources} onSubmit={submit}>
      {catalog === "cards" &&
        lists.map(({ name, address }) => (
          <div key={name} className="row">
            <strong>{name}</strong>
            <code className="grow muted truncate">
              <Visible text={address} />
            </code>
            <IconButton small icon={Trash2} label={t.distrust(name)} onClick={() => change("rm", name)} />
          </div>
        ))}
      {catalog === "cards" ? (
        <div className="row">
          <Field label={t.name}>
            <input name="name" required />
          </Field>
          <Field label={t.address}>
            <input name="address" className="mono" placeholder="https://example.org/verified.json" />
          </Field>
          <Button type="submit">{t.trust}</Button>
        </div>
      ) : (
        <div className="row">
          <Field label={t.address}>
            <input name="address" className="mono" required defaultValue={source ?? ""} />
          </Field>
          <Button type="submit">{t.save}</Button>
          <Button onClick={() => change("source", catalog, "default")}>{t.usual}</Button>
          <Button onClick={() => change("source", catalog, "off")}>{t.off}</Button>
        </div>
      )}
      <p className="muted small">{catalog === "cards" ? t.aboutLists : t.aboutSource}</p>
      <Failure text={error?.message} />
    </form>
  );
}
