import { Store } from "lucide-react";

import { openCatalog } from "../../catalog/open";
import { ref, tell } from "../../client/kernel";
import { attempt, Button, Checkbox, Section } from "../../controls";
import { ModeSwitch } from "../../team";
import type { CardProps } from "../kind";
import { t } from "./strings";

export function Settings({ card }: CardProps) {
  const skip = (isOn: boolean) =>
    attempt(tell({ Set: { card: ref(card), key: "skip_approvals", value: isOn ? "on" : null } }));
  return (
    <Section title={t.settings}>
      {card.settings.cli && (
        <Checkbox
          {...t.skipApprovals}
          checked={card.settings.skip_approvals === "on"}
          onChange={(event) => skip(event.target.checked)}
        />
      )}
      <ModeSwitch card={card} />
      <div>
        <Button small icon={Store} onClick={() => openCatalog()}>
          {t.findTools}
        </Button>
      </div>
    </Section>
  );
}
