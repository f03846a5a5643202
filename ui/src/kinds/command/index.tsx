import { Play } from "lucide-react";

import type { CardView } from "../../client/wire";
import { Field, Notice, Section } from "../../controls";
import type { CardProps, Kind } from "../kind";
import { Chips } from "../parts/Chips";
import { Holders } from "../parts/Holders";
import { Sheet } from "../parts/Sheet";
import { typed } from "../words";
import { t } from "./strings";

const RUN = "run.";

const commands = ({ settings }: CardView) =>
  Object.entries(settings).flatMap(([key, line]) =>
    key.startsWith(RUN) ? [[key.slice(RUN.length), line]] : [],
  );

function Body({ card }: CardProps) {
  const inside = `${card.settings.folder}/`;
  const watched = Object.keys(JSON.parse(card.settings.watched ?? "{}") as object);
  return (
    <Sheet>
      <Notice tone="warn">{t.unconfined}</Notice>
      <Chips items={commands(card).map((parts) => parts.join(": "))} />
      {watched.length > 0 && (
        <Section title={t.watched}>
          <Chips
            items={watched.map((path) => (path.startsWith(inside) ? path.slice(inside.length) : path))}
          />
        </Section>
      )}
      <Holders card={card} />
      <Section title={t.folder}>
        <Chips items={[card.settings.folder ?? ""]} />
      </Section>
    </Sheet>
  );
}

function Fields() {
  return (
    <>
      <Field label={t.label} hint={t.commandsHint}>
        <textarea name="run" className="mono" rows={3} required placeholder="up=docker compose up -d" />
      </Field>
      <Field label={t.folder}>
        <input name="in" className="mono" required placeholder="~/projects/app" />
      </Field>
      <Field label={t.watched} hint={t.watchedHint}>
        <textarea name="watch" className="mono" rows={2} placeholder="compose.yaml" />
      </Field>
      <Notice tone="warn">{t.unconfined}</Notice>
    </>
  );
}

function words(form: FormData) {
  const lines = (name: string) => typed(form, name).match(/\S(.*\S)?/g) ?? [];
  return { words: ["run", "in", "watch"].flatMap((name) => lines(name).map((line) => `--${name}=${line}`)) };
}

export const command: Kind = {
  name: "command",
  icon: Play,
  hue: "orange",
  size: { width: 360, height: 380 },
  words: t,
  Body,
  Summary: ({ card }) =>
    commands(card)
      .map(([name]) => name)
      .join(", "),
  add: { Fields, command: words },
};
