// Keys, pastes and drops that need more than xterm.js does with them.

import type { Terminal } from "@xterm/xterm";

import { run } from "../../client/kernel";
import type { CardRef } from "../../client/wire";
import { attempt, isComposing } from "../../controls";
import { size } from "../../i18n";
import { t } from "./strings";

/** What agent CLIs, zsh and fish take for a line break that does not submit. */
const SOFT_RETURN = "\x1b\r";
const FILE_BYTES = 16 << 20;

/** Returns false for a key that the program is not to get. With `plainPaste`, Ctrl+V pastes too. */
export function filterKey(terminal: Terminal, event: KeyboardEvent, plainPaste: boolean): boolean {
  const { key, code, shiftKey, ctrlKey, altKey, metaKey, type } = event;
  if (isComposing(event) || altKey || metaKey) return true;
  if (key === "Escape" && shiftKey) return false;
  if (key === "Enter" && shiftKey && !ctrlKey) {
    event.preventDefault();
    if (type === "keydown") terminal.input(SOFT_RETURN);
    return false;
  }
  if (ctrlKey && code === "KeyC" && (shiftKey || terminal.hasSelection())) {
    event.preventDefault();
    if (type === "keydown" && terminal.hasSelection()) {
      void attempt(navigator.clipboard.writeText(terminal.getSelection()));
      terminal.clearSelection();
    }
    return false;
  }
  return !(ctrlKey && code === "KeyV" && (shiftKey || plainPaste));
}

/** Control characters are left out, so that pasted text cannot end the paste and go on as keys. */
export const pasteText = (terminal: Terminal, text: string) =>
  terminal.paste(text.replace(/(?![\t\n\r])\p{Cc}/gu, ""));

async function put({ workspace, name }: CardRef, file: File): Promise<string> {
  if (file.size > FILE_BYTES) throw new Error(t.tooLarge(file.name, size(FILE_BYTES)));
  return (await run<{ path: string }>(["put", name, "-", `--name=${file.name}`], { workspace, input: file }))
    .path;
}

/** Files are copied into the card's private home, and their paths typed. */
export async function receive(terminal: Terminal, card: CardRef, data: DataTransfer) {
  const files = [...data.files];
  terminal.focus();
  if (files.length === 0) return pasteText(terminal, data.getData("text/plain"));
  for (const file of files) {
    const path = await attempt(put(card, file));
    if (path) pasteText(terminal, `${path} `);
  }
}

/** The text that these keys make of an earlier one. Keys that are not text are left out. */
export function asText(earlier: string, keys: string): string {
  // eslint-disable-next-line no-control-regex -- these are escape sequences
  const plain = keys.replace(/\x1b(\[[0-?]*[ -/]*[@-~]|O.)?/g, "").replace(/\r/g, "\n");
  const text = [...earlier];
  for (const key of plain) {
    if (key === "\x7f") text.pop();
    else if (key === "\n" || key >= " ") text.push(key);
  }
  return text.join("");
}
