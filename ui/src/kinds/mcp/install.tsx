// `quiver add mcp`, which may stop to propose paths, or to ask about the hosts of a login.

import { runConfirmed, Warnings } from "../../client/confirmed";
import { CommandFailure, type RunOptions } from "../../client/kernel";
import type { CardView } from "../../client/wire";
import { Checkbox, confirm, Visible } from "../../controls";
import { currentCards } from "../../shell/view";
import { t } from "./strings";

interface Proposal {
  path: string;
  is_folder: boolean;
  warnings: string[];
}

/** The paths that the user gives, or null to stop. One that has a warning starts unticked. */
async function choosePaths(name: string, proposed: Proposal[]): Promise<string[] | null> {
  const given = new Set(proposed.filter(({ warnings }) => warnings.length === 0).map(({ path }) => path));
  const body = (
    <>
      <p className="muted">{t.aboutPaths}</p>
      {proposed.map(({ path, is_folder, warnings }) => (
        <div key={path} className="stack tight mcp-entry">
          <Checkbox
            label={<Visible text={path} />}
            hint={is_folder ? t.givesFolder : t.givesFile}
            defaultChecked={given.has(path)}
            onChange={(event) => (event.target.checked ? given.add(path) : given.delete(path))}
          />
          <Warnings warnings={warnings} />
        </div>
      ))}
    </>
  );
  return (await confirm({ title: t.givePaths(name), action: t.install, body })) ? [...given] : null;
}

export async function install(words: string[], options: RunOptions): Promise<CardView | null> {
  const [head, name] = [words.slice(0, 3), words[2] ?? ""];
  const add = (more: string[]) => runConfirmed<CardView>([...head, ...more, ...words.slice(3)], options);
  try {
    return await add(["--propose"]);
  } catch (error) {
    if (!(error instanceof CommandFailure)) throw error;
    const { stdout, stderr } = error.ran;
    if (stdout.startsWith('{"proposed"')) {
      const given = await choosePaths(name, (JSON.parse(stdout) as { proposed: Proposal[] }).proposed);
      return given && add(given.map((path) => `--give=${path}`));
    }
    // The card is there by now, so it is the login alone that goes on after the warning.
    if (!/add --yes\nThe card stays/.test(stderr)) throw error;
    const isIn = await runConfirmed<object>(["login", name], { ...options, input: undefined });
    const card = isIn && currentCards().find((card) => card.name === name);
    if (!card) throw new Error(t.noLogin, { cause: error });
    return card;
  }
}
