import { Notice } from "./Layout";
import { Said } from "./Visible";

/** Why something failed, in the words of the kernel or of a command. */
export function Reason({ text }: { text: string }) {
  return (
    <Notice tone="bad">
      <Said text={text} />
    </Notice>
  );
}

/** As `Reason`, if there is one, and a screen reader says it at once. */
export function Failure({ text }: { text?: string }) {
  if (text === undefined) return null;
  return (
    <div role="alert">
      <Reason text={text} />
    </div>
  );
}
