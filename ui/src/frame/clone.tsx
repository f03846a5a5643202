// Removing an agent that has a private clone. The command first looks for work that would be lost.

import { Warnings } from "../client/confirmed";
import { command, failureOf, run } from "../client/kernel";
import type { CardView } from "../client/wire";
import { choose, confirm, Said, toast } from "../controls";
import { t } from "./strings";

/** Returns false if the user would rather keep the agent. */
export async function removeWithClone({ workspace, name }: CardView): Promise<boolean> {
  const remove = async (...more: string[]) => {
    const { said } = await run<{ said: string[] }>(["rm", name, ...more], { workspace });
    if (said.length > 0) toast(said.join("\n"), { lasting: true });
  };
  const ran = await command(["rm", name], { workspace });
  if (ran.ok) return true;
  if (!ran.stderr.includes("--discard")) throw failureOf(ran);

  const lines = (pattern: RegExp) => ran.stderr.match(pattern) ?? [];
  const [work, warnings] = [lines(/(?<=^ {2}).+/gm), lines(/(?<=^warning: ).+/gm)];
  const body = (
    <>
      {work.length > 0 && (
        <ul className="code-block plain-list">
          {work.map((line) => (
            <li key={line}>
              <Said text={line} />
            </li>
          ))}
        </ul>
      )}
      {warnings.length > 0 ? <Warnings warnings={warnings} /> : <p className="muted">{t.aboutKeeping}</p>}
    </>
  );
  if (warnings.length > 0) {
    if (!(await confirm({ title: t.discardQuestion(name), body, action: t.discard, danger: true })))
      return false;
    await remove("--discard");
    return true;
  }
  const answer = await choose({ title: t.hasWork(name), body, action: t.keepWork, other: t.discard });
  if (answer !== "cancel") await remove(answer === "action" ? "--yes" : "--discard");
  return answer !== "cancel";
}
