import "./audit.css";

import { ArrowUpToLine, Download, FileText, ScrollText } from "lucide-react";
import { useCallback, useEffect, useState } from "react";

import { wholeQuery } from "../client/kernel";
import { start } from "../client/socket";
import type { Query } from "../client/wire";
import { Badge, Button, Empty, openMenu, Panel, Reason, toast } from "../controls";
import { openReport, ReportDialog } from "../report";
import { t as report } from "../report/strings";
import { t as shell } from "../shell/strings";
import { type AuditFilter, openAudit, useView } from "../shell/view";
import { ChainProblem, ChainStatus } from "./Chain";
import { Details } from "./Details";
import { Filters, useFilters } from "./Filters";
import { usePages } from "./pages";
import { Rows } from "./Rows";
import { t } from "./strings";
import { Timeline } from "./Timeline";

/** Always drawn, below the canvas. It shows its panel while `audit` is set in the view. */
export function Audit() {
  const opened = useView((view) => view.audit);
  return (
    <>
      {opened && <Log opened={opened} />}
      <ReportDialog />
    </>
  );
}

/** The browser saves the records as the server reads them, so the page never holds them. */
function download(query: Partial<Query>, csv: boolean) {
  start(
    { Export: { query: wholeQuery({ ...query, content: true }), csv } },
    {
      event(event) {
        if ("Link" in event)
          Object.assign(document.createElement("a"), { href: event.Link, download: "" }).click();
      },
      end: (failure) => toast(failure?.message ?? t.exported, { failure: Boolean(failure) }),
    },
  );
}

function Log({ opened }: { opened: AuditFilter }) {
  const { typed, setTyped, query } = useFilters(opened);
  const [pages, held] = usePages(query);
  const [chosen, setChosen] = useState<number | null>(null);
  const [moment, setMoment] = useState<number | null>(null);
  // The canvas has a way back to the present too.
  useEffect(() => useView.subscribe(({ past }, before) => before.past && !past && setMoment(null)), []);

  const travel = useCallback(
    (seq: number | null) => {
      const { records, hasOlder, hasNewer, isLoading } = pages.store.getState();
      const isTooNew = hasNewer && (seq ?? Infinity) > (records[0]?.seq ?? 0);
      const isTooOld = hasOlder && (seq ?? Infinity) < (records.at(-1)?.seq ?? 0);
      if (isTooNew || isTooOld || isLoading) pages.open(seq ?? undefined);
      setChosen((chosen) => (chosen === seq ? chosen : null));
      setMoment(seq);
    },
    [pages],
  );

  const formats = [
    { title: "JSON Lines", run: () => download(query, false) },
    { title: "CSV", run: () => download(query, true) },
  ];
  const title = (
    <>
      {shell.audit}
      {!held.hasNewer && !held.error && !held.isLoading && <Badge tone="good">{t.live}</Badge>}
    </>
  );
  const actions = (
    <>
      {held.hasNewer && (
        <Button small variant="ghost" icon={ArrowUpToLine} onClick={() => travel(null)}>
          {t.newest}
        </Button>
      )}
      <ChainStatus />
      <Button small icon={FileText} onClick={() => openReport(opened.card ?? typed.card.trim())}>
        {report.open}
      </Button>
      <Button
        small
        icon={Download}
        aria-haspopup="menu"
        data-tip={t.exportTip}
        onClick={(event) => openMenu(event.currentTarget, t.export, formats)}
      >
        {t.export}
      </Button>
    </>
  );
  return (
    <Panel
      autoFocus
      label={shell.audit}
      title={title}
      actions={actions}
      className="dock-bottom audit"
      onClose={() => openAudit(null)}
    >
      <ChainProblem />
      <div className="audit-split">
        <div className="audit-list" aria-busy={held.isLoading}>
          <Filters opened={opened} typed={typed} setTyped={setTyped} />
          {held.error && (
            <div className="banner" role="alert">
              <Reason text={held.error.message} />
            </div>
          )}
          {held.records.length > 0 ? (
            <Rows pages={pages} held={held} chosen={chosen} onChoose={setChosen} moment={moment} />
          ) : (
            !held.error && <Empty icon={ScrollText} title={held.isLoading ? t.searching : t.noMatch} />
          )}
        </div>
        {chosen !== null && <Details seq={chosen} onChoose={setChosen} onMoment={travel} />}
      </div>
      <Timeline newest={held.records[0]?.seq ?? 0} moment={moment} onMoment={travel} />
    </Panel>
  );
}
