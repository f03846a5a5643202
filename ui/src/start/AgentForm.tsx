// The form that adds an agent, in the add dialog and at first start.

import "./start.css";

import { useState } from "react";

import { Warnings } from "../client/confirmed";
import { useAnswer } from "../client/hooks";
import { readFolder, run } from "../client/kernel";
import { Checkbox, confirm, Notice, Reason, Visible } from "../controls";
import { usePreset } from "../kinds/preset";
import { typed } from "../kinds/words";
import { t as team } from "../team/strings";
import { Access } from "./Access";
import { type Cli, type FoundToolchain, ranked } from "./clis";
import { FolderPicker } from "./FolderPicker";
import { t } from "./strings";

/** No CLI's id can be this. */
const EXTERNAL = "@external";

/** The CLIs that Quiver knows, the user's toolchains, and a way to look again. */
export function useInstalled() {
  const [looks, setLooks] = useState(0);
  const { value, error } = useAnswer(async () => {
    void looks;
    const [clis, toolchains] = await Promise.all([
      run<Cli[]>(["clis"]),
      run<FoundToolchain[]>(["toolchains"]),
    ]);
    return { clis: ranked(clis), toolchains };
  }, [looks]);
  return { found: value, error, lookAgain: () => setLooks(looks + 1) };
}

type Installed = ReturnType<typeof useInstalled>;

export function Looking({ error }: { error?: Error }) {
  return error ? <Reason text={error.message} /> : <p className="muted">{t.looking}</p>;
}

export function AgentFields() {
  return <Fields installed={useInstalled()} />;
}

/** At first start, a folder is needed and an external client is not offered. */
export function Fields({
  installed: { found, error, lookAgain },
  isFirst,
}: {
  installed: Installed;
  isFirst?: boolean;
}) {
  const [picked, pick] = useState<string>();
  // A helper that was asked for has that CLI, and the folders that the request names.
  const { cli: asked, canvasMode } = usePreset();
  if (!found) return <Looking error={error} />;
  const clis = found.clis.filter((cli) => cli.installed && (!asked || cli.id === asked));
  if (asked && clis.length === 0) return <Looking error={new Error(t.notInstalled(asked))} />;
  const id = picked ?? clis[0]?.id ?? EXTERNAL;
  const cli = clis.find((cli) => cli.id === id);
  const options = [...clis, ...(isFirst || asked ? [] : [{ id: EXTERNAL, name: t.external, version: null }])];
  return (
    <>
      <fieldset className="start-clis">
        <legend className="start-label">{t.cli}</legend>
        {options.map((option) => (
          <label key={option.id}>
            <input
              type="radio"
              name="cli"
              value={option.id}
              checked={option.id === id}
              onChange={() => pick(option.id)}
            />
            <Visible text={option.name} />
            <span className="muted small">{option.version}</span>
          </label>
        ))}
      </fieldset>
      {cli ? (
        <>
          {!asked && <FolderPicker required={Boolean(isFirst)} />}
          {canvasMode && (
            <Checkbox name="canvas-mode" label={team.canvasMode} hint={team.means} defaultChecked />
          )}
          <Access key={cli.id} cli={cli} toolchains={found.toolchains} onLogin={lookAgain} />
        </>
      ) : (
        <Notice>{t.aboutExternal}</Notice>
      )}
    </>
  );
}

/** `--yes` accepts the model's hosts. All else that it would accept has been answered in the form by then. */
export async function agentCommand(form: FormData): Promise<{ words: string[]; input?: string }> {
  const [cli, path, key, url] = [
    typed(form, "cli"),
    typed(form, "folder"),
    typed(form, "key"),
    typed(form, "url"),
  ];
  if (!cli) throw new Error(t.looking);
  if (cli === EXTERNAL) return { words: ["--external"] };
  const words = [`--cli=${cli}`, "--yes", ...(form.has("canvas-mode") ? ["--canvas-mode"] : [])];
  if (path) {
    const folder = await readFolder(path);
    const body = <Warnings warnings={folder.warnings} />;
    if (
      folder.warnings.length > 0 &&
      !(await confirm({ title: t.giveFolder, action: t.giveAnyway, danger: true, body }))
    ) {
      throw new Error(t.otherFolder);
    }
    words.push(`--in=${folder.path}`, ...(form.has("worktree") ? ["--worktree"] : []));
  }
  if (key) words.push(`--secret=${typed(form, "variable")}`);
  if (url) words.push(`--env=${typed(form, "url-variable")}=${url}`);

  const accepted = form.getAll("toolchain").map(String);
  const declined = form
    .getAll("offered")
    .map(String)
    .filter((name) => !accepted.includes(name));
  if (declined.length > 0) await run(["toolchains", "decline", ...declined]);
  if (accepted.length > 0) await run(["toolchains", "accept", ...accepted]);
  return { words, input: key };
}
