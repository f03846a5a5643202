import { translated } from "../phrases";

/** Characters that draw nothing, or change how their neighbours are drawn. Line breaks and tabs are not. */
const INVISIBLE = /((?![\n\t])[\p{Cc}\p{Cs}\p{Default_Ignorable_Code_Point}\p{Zl}\p{Zp}\ufff9-\ufffb])/u;
/** Past this many, the marks are plain text, so that a hostile string cannot make a million elements. */
const MARKS = 500;

const code = (character: string) =>
  `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;

/** Someone else's text, with each invisible character shown as its code. Line breaks are kept. */
export function Visible({ text }: { text: string }) {
  const parts = text.split(INVISIBLE);
  const rest = parts.splice(2 * MARKS).map((part, at) => (at % 2 ? `‹${code(part)}›` : part));
  return (
    <bdi className="visible">
      {parts.map((part, at) =>
        at % 2 ? (
          <mark key={at} className="invisible">
            {code(part)}
          </mark>
        ) : (
          part
        ),
      )}
      {rest.join("")}
    </bdi>
  );
}

/** A sentence of the kernel's or a command's: as `Visible`, translated if it can be, with backticks set as code. */
export function Said({ text }: { text: string }) {
  return text
    .split("\n")
    .map(translated)
    .join("\n")
    .split(/`([^`\n]+)`/)
    .map((part, at) =>
      at % 2 ? (
        <code key={at} className="inline-code">
          <Visible text={part} />
        </code>
      ) : (
        <Visible key={at} text={part} />
      ),
    );
}
