import "./community.css";

import { Puzzle } from "lucide-react";

import type { CardView } from "../../client/wire";
import { Facts, type MenuItem, Section } from "../../controls";
import type { CardProps, Kind } from "../kind";
import { About, Offers } from "./About";
import { AddForm, addWords } from "./AddForm";
import { Body } from "./Body";
import { Console } from "./Console";
import { attention, Head, Summary } from "./OwnWord";
import { faceOf } from "./face";
import { iconOf } from "./icons";
import { dimensions, manifestOf } from "./manifest";
import { Permissions } from "./Permissions";
import { chooseMenuItem } from "./requests";
import { SettingsForm } from "./SettingsForm";
import { t } from "./strings";

function Settings({ card }: CardProps) {
  const [manifest, source] = [manifestOf(card), card.package];
  if (!manifest || !source) return null;
  return (
    <>
      <SettingsForm card={card} manifest={manifest} />
      <Permissions card={card} manifest={manifest} />
      <Offers manifest={manifest} />
      <Section title={t.package}>
        <About manifest={manifest} />
        <Facts
          rows={[
            [t.origin, source.origin],
            [t.commit, source.commit?.slice(0, 12)],
            [
              t.hash,
              <code key="" className="community-hash">
                {source.hash}
              </code>,
            ],
          ]}
        />
      </Section>
      <Console card={card} />
    </>
  );
}

const menu = (card: CardView): MenuItem[] =>
  (card.state === "ready" ? faceOf(card).menu : []).map(({ id, label, icon, isDanger, isDisabled }) => ({
    title: label,
    icon: iconOf(icon) ?? Puzzle,
    danger: isDanger,
    disabled: isDisabled,
    quoted: t.ownItem,
    run: () => chooseMenuItem(card, id),
  }));

export const community: Kind = {
  name: "card",
  icon: Puzzle,
  hue: "pink",
  size: { width: 420, height: 320 },
  sizeFor(card) {
    const sizes = manifestOf(card)?.card;
    return sizes && dimensions(sizes.defaultSize);
  },
  sizeLimits(card) {
    const sizes = manifestOf(card)?.card;
    return sizes && [dimensions(sizes.minSize), dimensions(sizes.maxSize)];
  },
  words: t,
  Body,
  Head,
  Summary,
  Settings,
  menu,
  attention,
  canRestart: true,
  add: { Dialog: AddForm, command: addWords },
};
