import "./skill.css";

import { BookOpen } from "lucide-react";

import { Section, Visible } from "../../controls";
import type { CardProps, Kind } from "../kind";
import { Holders } from "../parts/Holders";
import { Sheet } from "../parts/Sheet";
import { typed } from "../words";
import { AddSkill } from "./AddSkill";
import { t } from "./strings";

function Source({ card }: CardProps) {
  const { origin = "", folder, commit } = card.package ?? {};
  const place = [origin.replace(/^https:\/\//, ""), folder].filter(Boolean).join("/");
  return (
    <code className="skill-code small muted">
      <Visible text={commit ? `${place}@${commit.slice(0, 12)}` : place} />
    </code>
  );
}

function Body({ card }: CardProps) {
  return (
    <Sheet>
      <Source card={card} />
      <p>
        <Visible text={card.package?.about ?? ""} />
      </p>
      <Holders card={card} title={t.agents} hint={t.nobody} />
    </Sheet>
  );
}

function Settings({ card }: CardProps) {
  return (
    <>
      <Section title={t.source}>
        <Source card={card} />
      </Section>
      <Section title={t.hash}>
        <code className="skill-code small">{card.package?.hash}</code>
      </Section>
      <Holders card={card} title={t.agents} hint={t.nobody} />
    </>
  );
}

export const skill: Kind = {
  name: "skill",
  icon: BookOpen,
  hue: "pink",
  size: { width: 320, height: 240 },
  words: t,
  Body,
  Summary: ({ card }) => <Visible text={card.package?.name ?? ""} />,
  Settings,
  add: {
    Dialog: AddSkill,
    command: (form) => ({ words: [`--hash=${typed(form, "hash")}`, "--", typed(form, "source")] }),
  },
};
