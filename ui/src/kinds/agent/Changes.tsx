import { GitBranch, GitCompare, GitMerge, RefreshCw } from "lucide-react";
import { type ReactNode, useState } from "react";

import { useAnswer } from "../../client/hooks";
import { run } from "../../client/kernel";
import type { Diff } from "../../client/wire";
import { attempt, Button, Empty, IconButton, Notice, Said, Section, Visible } from "../../controls";
import type { CardProps } from "../kind";
import { Commits, Files } from "./Files";
import { offerMerge } from "./merge";
import { t } from "./strings";

/** What `quiver diff` shows. It is read again when the agent's status changes. */
export function Changes({ card: { workspace, name, activity } }: CardProps) {
  const [asked, setAsked] = useState(0);
  const status = activity?.status;
  const { value: diff, error } = useAnswer(() => {
    void [asked, status];
    return run<Diff>(["diff", name], { workspace });
  }, [workspace, name, asked, status]);
  const [isMerging, setMerging] = useState(false);

  async function merge() {
    setMerging(true);
    await attempt(offerMerge({ workspace, name }));
    setMerging(false);
    setAsked((asked) => asked + 1);
  }

  const button = (
    <Button
      small
      variant="primary"
      icon={GitMerge}
      aria-disabled={isMerging}
      onClick={() => isMerging || merge()}
    >
      {isMerging ? t.reading : t.merge.open}
    </Button>
  );
  if (!diff && !error) return <p className="empty">{t.reading}</p>;
  return (
    <>
      <div className="row small muted">
        {diff && <GitBranch />}
        <span className="grow truncate">
          {diff && (
            <Visible text={`${diff.branch ?? "HEAD"} · ${diff.worktree ? t.inClone : t.inSharedFolder}`} />
          )}
        </span>
        <IconButton small icon={RefreshCw} label={t.readAgain} onClick={() => setAsked(asked + 1)} />
      </div>
      {error ? (
        <Notice tone="warn">
          <Said text={error.message} />
        </Notice>
      ) : (
        diff && <Listing diff={diff} merge={button} />
      )}
    </>
  );
}

function Listing({
  diff: { commits, committed, uncommitted, truncated },
  merge,
}: {
  diff: Diff;
  merge: ReactNode;
}) {
  if (commits.length + uncommitted.length === 0) return <Empty icon={GitCompare} title={t.noChanges} />;
  return (
    <>
      {commits.length > 0 && (
        <Section title={t.notMerged} action={merge}>
          <Commits commits={commits} />
          <Files files={committed} />
        </Section>
      )}
      {uncommitted.length > 0 && (
        <Section title={t.notCommitted}>
          <Files files={uncommitted} />
        </Section>
      )}
      {truncated && <Notice tone="warn">{t.truncated}</Notice>}
    </>
  );
}
