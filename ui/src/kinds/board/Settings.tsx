import { Keys, Section } from "../../controls";
import type { CardProps } from "../kind";
import { Holders } from "../parts/Holders";
import { t } from "./strings";

export function Settings({ card }: CardProps) {
  const keys = [
    [t.walk, "↑+↓"],
    [t.move, "alt+↑↓←→"],
    [t.edit, "enter"],
    [t.remove, "delete"],
  ] as const;
  return (
    <>
      <Holders card={card} />
      <Section title={t.keys}>
        {keys.map(([words, keys]) => (
          <p key={keys} className="row small">
            <span className="grow">{words}</span>
            <Keys keys={keys} />
          </p>
        ))}
      </Section>
    </>
  );
}
