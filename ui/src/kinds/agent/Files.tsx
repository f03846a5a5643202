// Commits, and the files that they change.

import { ChevronRight, GitCommitHorizontal } from "lucide-react";
import { useState } from "react";

import type { Commit, FileChange } from "../../client/wire";
import { Badge, Visible } from "../../controls";
import { t } from "./strings";

/** Lines of one file's patch that are drawn. */
const LINES = 2000;
/** With no more files than this, each starts open. */
const FEW = 3;

export function Commits({ commits }: { commits: Commit[] }) {
  return commits.map(({ id, subject }) => (
    <div key={id} className="row">
      <GitCommitHorizontal className="muted" />
      <span className="grow truncate">
        <Visible text={subject} />
      </span>
      <code className="muted">{id.slice(0, 7)}</code>
    </div>
  ));
}

export function Files({ files }: { files: FileChange[] }) {
  return files.map((file) => <File key={file.path} file={file} startsOpen={files.length <= FEW} />);
}

function File({ file, startsOpen }: { file: FileChange; startsOpen: boolean }) {
  const [isOpen, setOpen] = useState(startsOpen);
  const mode = (t.modes as Record<string, string | undefined>)[file.mode];
  return (
    <div className="agent-file">
      <button className="row" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <ChevronRight className="muted" />
        <code className="grow">
          <Visible text={file.renamed_from === null ? file.path : `${file.renamed_from} → ${file.path}`} />
        </code>
        {mode && <Badge tone="warn">{mode}</Badge>}
        {file.status !== "modified" && <Badge>{t.statuses[file.status]}</Badge>}
        <code className="agent-added">+{file.added}</code>
        <code className="agent-removed">−{file.removed}</code>
      </button>
      {isOpen && <Patch text={file.binary ? "" : (file.patch ?? "")} />}
    </div>
  );
}

function Patch({ text }: { text: string }) {
  const start = text.search(/^@@/m);
  if (start < 0) return <p className="padded muted small">{t.noPatch}</p>;
  const lines = text.slice(start).replace(/\n$/, "").split("\n");
  return (
    <pre className="agent-patch">
      {lines.slice(0, LINES).map((line, at) => (
        <span key={at} data-sign={line[0]}>
          <Visible text={line} />
        </span>
      ))}
      {lines.length > LINES && <span data-sign="@">{t.truncated}</span>}
    </pre>
  );
}
