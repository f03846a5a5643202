// Canvas mode: its switch, and who made a card or an arrow.

import "./team.css";

import { Network } from "lucide-react";

import { run } from "../client/kernel";
import type { ArrowView, CardView } from "../client/wire";
import { attempt, Button, Checkbox, Facts, type MenuItem, Notice, Section } from "../controls";
import type { CardProps } from "../kinds/kind";
import { selectArrow, useCards, useShownArrows } from "../shell/view";
import { t } from "./strings";

/** The command checks first that the agent's adapter has the mode. */
const toggle = ({ workspace, name, canvas_mode }: CardView) =>
  attempt(run(["set", name, `--canvas-mode=${canvas_mode ? "off" : "on"}`], { workspace }));

export const modeItem = (card: CardView): MenuItem => ({
  title: card.canvas_mode ? t.turnOff : t.turnOn,
  icon: Network,
  run: () => toggle(card),
});

export function ModeSwitch({ card }: CardProps) {
  return (
    <Checkbox
      label={t.canvasMode}
      hint={card.settings.cli ? `${t.means} ${t.losesTools}` : t.means}
      checked={card.canvas_mode}
      onChange={() => toggle(card)}
    />
  );
}

/** For the frame's head. The glow alone would be only a colour. */
export function TeamMarks({ card }: CardProps) {
  return (
    <>
      {card.canvas_mode && (
        <Network
          className="team-mode"
          role="img"
          aria-hidden={false}
          aria-label={t.canvasMode}
          data-tip={t.canvasMode}
        />
      )}
      {card.maker && (
        <span className="team-maker muted small truncate" data-tip={`${t.spawnedBy} ${card.maker}`}>
          {t.by(card.maker)}
        </span>
      )}
    </>
  );
}

export function Team({ card }: CardProps) {
  const spawned = useCards().filter(({ maker }) => maker === card.name);
  if (!card.maker && spawned.length === 0) return null;
  return (
    <Section title={t.team}>
      <Facts
        rows={[
          [t.spawnedBy, card.maker],
          [t.spawned, spawned.map(({ name }) => name).join(", ")],
        ]}
      />
    </Section>
  );
}

export function ArrowOrigin({ arrow }: { arrow: ArrowView }) {
  const source = useShownArrows().find(({ id }) => id === arrow.source);
  if (!arrow.maker && !source) return null;
  const show = source && (
    <Button small onClick={() => selectArrow(source.id)}>
      {t.showSource}
    </Button>
  );
  return (
    <Notice action={show}>
      {arrow.maker && t.drawnBy(arrow.maker)} {source && t.derived(source.from, source.to)}
    </Notice>
  );
}
