// Updating a card, a skill or a server, and going back. What is applied is what was shown, by its hash.

import { useEffect, useState } from "react";

import { runConfirmed, Warnings } from "../client/confirmed";
import { Progress, useTask } from "../client/Task";
import { Failure, FormDialog, Notice, Section, toast, Visible } from "../controls";
import type { Permission } from "../kinds/community/manifest";
import { OwnWord } from "../kinds/community/OwnWord";
import { PermissionRow } from "../kinds/community/Permissions";
import { Chips } from "../kinds/parts/Chips";
import type { Updating } from "./open";
import { t } from "./strings";
import { type Listed, useStanding } from "./Verified";

type Tool = { name: string; description: string };
type FileChange = { path: string; change: "added" | "removed" | "changed"; diff: string };
type CardChanges = Record<"granted" | "optional", Permission[]> &
  Record<"revoked" | "hosts_added" | "hosts_removed" | "tools_removed", string[]> &
  Record<"tools_added" | "tools_changed", Tool[]>;

/** What `quiver update --preview` says. */
interface Report {
  current: boolean;
  from?: string;
  to?: string;
  tree_hash: string;
  badge?: Listed | null;
  warnings?: { message: string }[];
  changes?: CardChanges | FileChange[];
}

export function UpdateDialog({ card, how, onClose }: Updating & { onClose(): void }) {
  const { workspace, name } = card;
  const [{ report, error }, setPreview] = useState<{ report?: Report | null; error?: Error }>({});
  const { watch, news } = useTask();
  const { badge } = useStanding(card);
  const update = (option: string) =>
    runConfirmed<Report>(["update", name, option, ...(how ? [how] : [])], { workspace, watch });
  useEffect(() => {
    update("--preview").then(
      (report) => (report ? setPreview({ report }) : onClose()),
      (error: Error) => setPreview({ error }),
    );
    // eslint-disable-next-line react-hooks/exhaustive-deps -- once: a later answer must not replace the one that is being read
  }, []);

  // The same version puts back files that were changed.
  const isNeedless = Boolean(error) || (report?.current && card.state === "ready");
  async function apply() {
    if (isNeedless) return;
    if (!report || !(await update(`--hash=${report.tree_hash}`))) return false;
    toast(how === "--rollback" ? t.wentBack(name) : t.updated(name));
  }
  const action = isNeedless ? t.close : how === "--rollback" ? t.goBack : t.update;
  const { current, from, to, changes } = report ?? {};
  return (
    <FormDialog title={t.versionOf(name)} action={action} submit={apply} onClose={onClose}>
      {!report && !error && <p className="muted">{t.fetching}</p>}
      {current && <Notice tone="good">{t.upToDate}</Notice>}
      {report && !current && (
        <>
          {to && (
            <strong>
              <Visible text={`${from} → ${to}`} />
            </strong>
          )}
          {report.badge && <Notice tone="good">{t.badgeMeans(report.badge.catalog)}</Notice>}
          {badge && !report.badge && <Notice tone="warn">{t.losesBadge}</Notice>}
          <Warnings warnings={report.warnings?.map(({ message }) => message) ?? []} />
          {Array.isArray(changes) ? <Files changes={changes} /> : changes && <Rights changes={changes} />}
          <p className="muted small">{changes ? t.stays : `${t.stays} ${t.toolsHeld}`}</p>
        </>
      )}
      <Progress news={news} />
      <Failure text={error?.message} />
    </FormDialog>
  );
}

function Rights({ changes }: { changes: CardChanges }) {
  const permissions = (key: "granted" | "optional") =>
    changes[key].map((permission) => (
      <PermissionRow
        key={permission.id}
        permission={{ ...permission, hosts: permission.hosts?.length ? permission.hosts : undefined }}
      />
    ));
  const tools = (list: Tool[]) =>
    list.map(({ name, description }) => (
      <div key={name} className="stack tight small">
        <code>{name}</code>
        <OwnWord isBlock>
          <Visible text={description} />
        </OwnWord>
      </div>
    ));
  const sections = (
    [
      ["granted", permissions("granted")],
      ["hosts_added", <Chips key="" items={changes.hosts_added} />],
      ["optional", permissions("optional")],
      ["revoked", <Chips key="" items={changes.revoked} />],
      ["hosts_removed", <Chips key="" items={changes.hosts_removed} />],
      ["tools_added", tools(changes.tools_added)],
      ["tools_changed", tools(changes.tools_changed)],
      ["tools_removed", <Chips key="" items={changes.tools_removed} />],
    ] as const
  ).filter(([key]) => changes[key].length > 0);
  if (sections.length === 0) return <p>{t.sameRights}</p>;
  return sections.map(([key, content]) => (
    <div key={key} role="group" aria-label={t.changes[key]}>
      <Section title={t.changes[key]}>{content}</Section>
    </div>
  ));
}

function Files({ changes }: { changes: FileChange[] }) {
  return changes.map(({ path, change, diff }) => (
    <div key={path} className="stack tight">
      <p className="small">
        <span className="muted">{t.files[change]}</span> <Visible text={path} />
      </p>
      {diff && (
        <pre className="code-block" tabIndex={0}>
          <Visible text={diff} />
        </pre>
      )}
    </div>
  ));
}
