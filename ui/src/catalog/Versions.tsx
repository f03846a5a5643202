import { RefreshCw, Undo2 } from "lucide-react";

import { Button, Facts, Notice, Section, Visible } from "../controls";
import type { CardProps } from "../kinds/kind";
import { openUpdate } from "./open";
import { t } from "./strings";
import { useStanding } from "./Verified";

/** For the details of any card that has a package. */
export function Versions({ card }: CardProps) {
  const { badge, offer } = useStanding(card);
  if (!card.package) return null;
  const { name, version, origin, hash } = card.package;
  const review = (
    <Button small onClick={() => openUpdate({ card, how: "--verified" })}>
      {t.review}
    </Button>
  );
  return (
    <Section title={t.version}>
      <Facts
        rows={[
          [t.package, `${name} ${version}`],
          [t.source, card.kind === "mcp" && origin],
          [t.hash, card.kind === "mcp" && <code className="catalog-hash">{hash}</code>],
        ]}
      />
      {badge && (
        <Notice tone="good">
          <p>{t.badgeMeans(badge.catalog)}</p>
          <code>
            <Visible text={badge.catalog_address} />
          </code>
        </Notice>
      )}
      {offer && (
        <Notice tone="accent" action={review}>
          <Visible text={t.offer(offer.catalog, offer.version)} />
        </Notice>
      )}
      <div className="catalog-buttons">
        <Button small icon={RefreshCw} onClick={() => openUpdate({ card })}>
          {t.checkUpdate}
        </Button>
        {card.previous_version !== null && (
          <Button small icon={Undo2} onClick={() => openUpdate({ card, how: "--rollback" })}>
            <Visible text={t.goBackTo(card.previous_version)} />
          </Button>
        )}
      </div>
    </Section>
  );
}
