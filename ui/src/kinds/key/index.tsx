import { KeyRound } from "lucide-react";

import { Field } from "../../controls";
import type { CardProps, Kind } from "../kind";
import { Chips } from "../parts/Chips";
import { Holders } from "../parts/Holders";
import { Sheet } from "../parts/Sheet";
import { typed } from "../words";
import { t } from "./strings";

function Body({ card }: CardProps) {
  return (
    <Sheet>
      <div className="stack tight">
        <Chips items={[card.settings.fingerprint ?? ""]} />
        <p className="small muted">{t.logged}</p>
      </div>
      <Holders card={card} />
    </Sheet>
  );
}

function Fields() {
  return (
    <Field label={t.file} hint={t.fileHint}>
      <input name="file" className="mono" required placeholder="~/.ssh/id_ed25519.pub" />
    </Field>
  );
}

export const key: Kind = {
  name: "key",
  icon: KeyRound,
  hue: "amber",
  size: { width: 320, height: 240 },
  words: t,
  Body,
  Summary: ({ card }) => card.settings.public_key?.split(" ")[0],
  add: { Fields, command: (form) => ({ words: ["--", typed(form, "file")] }) },
};
