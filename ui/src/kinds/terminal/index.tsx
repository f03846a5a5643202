import { SquareTerminal } from "lucide-react";

import { Field } from "../../controls";
import type { Kind } from "../kind";
import { typed } from "../words";
import { t } from "./strings";
import { TerminalView } from "./TerminalView";

function FolderField() {
  return (
    <Field label={t.folder} hint={t.aboutFolder}>
      <input name="folder" className="mono" placeholder="~/code/project" />
    </Field>
  );
}

const folderWords = (form: FormData) => (typed(form, "folder") ? [`--in=${typed(form, "folder")}`] : []);

export const terminal: Kind = {
  name: "terminal",
  icon: SquareTerminal,
  hue: "green",
  size: { width: 660, height: 400 },
  hasTerminal: true,
  words: t,
  Body: ({ card }) => <TerminalView card={card} />,
  add: { Fields: FolderField, command: (form) => ({ words: folderWords(form) }) },
};
