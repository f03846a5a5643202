// `quiver merge`: the preview, the question, and then just what was shown.

import { Warnings } from "../../client/confirmed";
import { run } from "../../client/kernel";
import type { CardRef, Merge, Preview } from "../../client/wire";
import { confirm, Notice, Said, toast, Visible } from "../../controls";
import { Commits, Files } from "./Files";
import { t } from "./strings";

/** Work that cannot land on the user's branch is offered as a branch of its own. */
export async function offerMerge({ workspace, name }: CardRef) {
  const merge = (...words: string[]) => run<Merge>(["merge", name, ...words], { workspace });
  const { preview } = await merge("--dry-run", "--patch");
  if (!preview) {
    // A real run also notes that the work is merged. With no yes, it can do nothing else.
    await merge();
    return void toast(t.merge.nothing);
  }
  const branch = preview.obstacle === null ? preview.branch : null;
  const isAgreed = await confirm({
    title: t.merge.question(name),
    body: <Shown preview={preview} />,
    action: branch === null ? t.merge.keep : t.merge.into(branch),
    danger: preview.notes.some((note) => note.includes("unconfined")),
  });
  if (!isAgreed) return;
  const same = [`--expect=${preview.tip}`, "--yes"];
  if (branch === null) {
    const { kept } = await merge(...same, "--branch");
    return void toast(kept ? t.merge.kept(kept) : t.merge.nothing, { lasting: true });
  }
  // The question may have been open for long, and `--expect` covers only the agent's side.
  const now = (await merge("--dry-run")).preview;
  if (now?.branch !== branch || now.head !== preview.head || now.tip !== preview.tip)
    throw new Error(t.merge.moved);
  await merge(...same);
  toast(t.merge.done(name, branch));
}

function Shown({ preview }: { preview: Preview }) {
  const { commits, files, conflicts, obstacle, notes, truncated, fast_forward, author } = preview;
  return (
    <div className="agent-merge stack">
      {obstacle === null ? (
        <p className="muted">
          <Visible text={fast_forward ? t.merge.fastForward : t.merge.withCommit(author ?? "")} />{" "}
          {t.merge.caution}
        </p>
      ) : (
        <Notice tone="bad">
          {conflicts.length > 0 ? (
            <Visible text={t.merge.conflicts(conflicts.join(", "))} />
          ) : (
            <Said text={obstacle} />
          )}
          <p>{t.merge.aboutKeeping}</p>
        </Notice>
      )}
      <Warnings warnings={notes} />
      <div className="stack tight">
        <Commits commits={commits} />
        <Files files={files} />
      </div>
      {truncated && <Notice tone="warn">{t.truncated}</Notice>}
    </div>
  );
}
