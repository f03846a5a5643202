import "./site.css";

import { Globe, Upload } from "lucide-react";
import { useState } from "react";

import { useAnswer } from "../../client/hooks";
import { run } from "../../client/kernel";
import { Checkbox, Choice, Field, Notice, Said, Section } from "../../controls";
import type { BodyProps, CardProps, Kind } from "../kind";
import { Chips } from "../parts/Chips";
import { Holders } from "../parts/Holders";
import { Sheet } from "../parts/Sheet";
import { typed } from "../words";
import { Connections } from "./Connections";
import { hostInWords } from "./hosts";
import { Socket, socketWords } from "./socket";
import { t } from "./strings";
import { HasToken, NewToken, TokenFields, tokenWords } from "./Token";

/** One row of `quiver sites --json`. */
interface ReadySite {
  name: string;
  hosts: string[];
  notes: string[];
  error: string | null;
}

function CanUpload() {
  return (
    <p className="site-upload row small muted">
      <Upload />
      {t.upload}
    </p>
  );
}

function Hosts({ card }: CardProps) {
  return (
    <div className="stack tight">
      <Chips items={card.hosts.map(hostInWords)} />
      {card.credential ? (
        <HasToken {...card.credential} />
      ) : card.hosts.some((host) => hostInWords(host) !== host) ? (
        <Notice tone="warn">{t.aboutAnyPublic}</Notice>
      ) : (
        <CanUpload />
      )}
    </div>
  );
}

function Body({ card, expanded }: BodyProps) {
  return (
    <Sheet>
      {card.settings.socket ? <Socket card={card} /> : <Hosts card={card} />}
      <Holders card={card} />
      <Connections card={card} most={expanded ? undefined : 5} />
    </Sheet>
  );
}

function Settings({ card }: CardProps) {
  if (card.settings.socket) return <Holders card={card} />;
  return (
    <>
      <Section title={t.hosts}>
        <Chips items={card.hosts.map(hostInWords)} />
        {!card.credential && <p className="small muted">{t.ports}</p>}
      </Section>
      {card.credential && <NewToken card={card} />}
      <Holders card={card} />
    </>
  );
}

function Fields() {
  const [chosen, choose] = useState("");
  const [hasToken, setHasToken] = useState(false);
  const { value: sites, error } = useAnswer(() => run<ReadySite[]>(["sites"]), []);
  const site = sites?.find(({ name }) => name === chosen);
  const options = [["", t.own] as const, ...(sites ?? []).map(({ name }) => [name, name] as const)];
  const failure = error?.message ?? site?.error;
  return (
    <>
      <Section title={t.ready}>
        <Choice label={t.ready} value={chosen} options={options} onChange={choose} />
        <input type="hidden" name="ready" value={chosen} />
        {!sites && !error && <p className="small muted">{t.looking}</p>}
        {site && <Chips items={site.hosts} />}
        {[...(site?.notes ?? []), ...(failure ? [failure] : [])].map((said) => (
          <Notice key={said} tone={failure ? "bad" : "plain"}>
            <Said text={said} />
          </Notice>
        ))}
      </Section>
      <Field label={site ? t.moreHosts : t.hosts} hint={`${t.hostsHint} ${socketWords.hint}`}>
        <textarea
          name="hosts"
          className="mono"
          rows={3}
          required={!site}
          placeholder={"example.org\n*.example.org\nlocalhost:5432"}
        />
      </Field>
      {!site && (
        <Checkbox
          label={t.withToken}
          hint={t.withTokenHint}
          checked={hasToken}
          onChange={(event) => setHasToken(event.target.checked)}
        />
      )}
      {hasToken && !site ? <TokenFields /> : <CanUpload />}
    </>
  );
}

function command(form: FormData) {
  const socket = typed(form, "hosts");
  if (/^~?\/.*$/.test(socket) && !typed(form, "ready")) return { words: [`--socket=${socket}`] };
  const [ready, hosts] = [typed(form, "ready"), typed(form, "hosts").match(/\S+/g) ?? []];
  return {
    words: [...(ready ? [`--ready=${ready}`] : []), ...tokenWords(form), "--", ...hosts],
    input: typed(form, "token"),
  };
}

export const site: Kind = {
  name: "site",
  icon: Globe,
  hue: "teal",
  size: { width: 320, height: 300 },
  words: t,
  Body,
  Summary: ({ card: { hosts, settings } }) =>
    settings.socket?.split("/").at(-1) ??
    hostInWords(hosts.find((host) => hostInWords(host) !== host) ?? hosts[0] ?? "") +
      (hosts.length > 1 ? ` +${hosts.length - 1}` : ""),
  Settings,
  add: { Fields, command },
};
