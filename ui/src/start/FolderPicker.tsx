import { CornerLeftUp, Folder as FolderIcon } from "lucide-react";
import { type KeyboardEvent, useRef, useState } from "react";

import { Warnings } from "../client/confirmed";
import { useAnswer } from "../client/hooks";
import { readFolder } from "../client/kernel";
import { Checkbox, Field, Visible } from "../controls";
import { t } from "./strings";

/** The folder at this path, or else those beside it that start as it does. */
async function look(typed: string) {
  try {
    return { typed, isWhole: typed !== "", start: "", folder: await readFolder(typed || "~") };
  } catch {
    const cut = typed.lastIndexOf("/") + 1;
    const folder = await readFolder(typed.slice(0, cut) || "~");
    return { typed, isWhole: false, start: typed.slice(cut).toLowerCase(), folder };
  }
}

function steer(event: KeyboardEvent<HTMLElement>) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  const stops = [
    ...event.currentTarget.querySelectorAll<HTMLElement>("input[name=folder], .start-folders button"),
  ];
  const at = stops.findIndex((stop) => stop === document.activeElement);
  if (at >= 0) event.preventDefault();
  if (at >= 0) stops[at + step]?.focus();
}

/** The fields `folder` and, unless `noClone`, `worktree`. */
export function FolderPicker({ required, noClone }: { required: boolean; noClone?: boolean }) {
  const [typed, setTyped] = useState("");
  const input = useRef<HTMLInputElement>(null);
  const { value: found, error } = useAnswer(() => look(typed.trim()), [typed]);
  const folder = error ? undefined : found?.folder;
  const chosen = found?.isWhole ? folder : undefined;
  const names = folder?.inside.filter((name) => name.toLowerCase().startsWith(found?.start ?? "")) ?? [];
  const above = folder?.path.replace(/\/$/, "") ?? "";
  const row = (Icon: typeof FolderIcon, label: string, path: string, at: number) => (
    <button
      key={path}
      type="button"
      className="menu-item"
      tabIndex={at === 0 ? 0 : -1}
      onClick={() => {
        setTyped(path);
        input.current?.focus();
      }}
    >
      <Icon />
      <span className="truncate">
        <Visible text={label} />
      </span>
    </button>
  );
  return (
    <div className="stack tight" onKeyDown={steer}>
      <Field label={t.folder}>
        <input
          ref={input}
          name="folder"
          required={required}
          placeholder={t.folderHint}
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
        />
      </Field>
      <div className="start-folders" role="group" aria-label={t.folders}>
        {above && row(CornerLeftUp, t.up, above.slice(0, above.lastIndexOf("/")) || "/", 0)}
        {names.map((name, at) => row(FolderIcon, name, `${above}/${name}`, at + Number(above !== "")))}
        {folder?.is_cut && <p className="muted small">{t.moreFolders}</p>}
        {(error || (found?.typed && !chosen && names.length === 0)) && (
          <p className="muted small">{t.noFolder}</p>
        )}
      </div>
      <Warnings warnings={chosen?.warnings ?? []} />
      {chosen?.is_git && !noClone && <Checkbox name="worktree" label={t.worktree} hint={t.worktreeHint} />}
    </div>
  );
}
