import { History, X } from "lucide-react";
import type { ReactNode } from "react";

import { useAnswer } from "../client/hooks";
import type { LogRecord } from "../client/wire";
import { Badge, Button, IconButton, Reason, Visible } from "../controls";
import { size } from "../i18n";
import { Arguments, LongText } from "../inbox/Arguments";
import { isJson } from "../inbox/json";
import { openAudit } from "../shell/view";
import { findRecord } from "./pages";
import { party } from "./Rows";
import { t } from "./strings";

interface DetailsProps {
  seq: number;
  onChoose(seq: number | null): void;
  onMoment(seq: number): void;
}

export function Details({ seq, onChoose, onMoment }: DetailsProps) {
  const { value: record, error } = useAnswer(
    () => findRecord({ after: seq - 1, before: seq + 1, content: true }),
    [seq],
  );
  const shown = record?.seq ?? seq;
  return (
    <div className="record-details stack" role="group" aria-label={t.record(shown)}>
      <div className="row">
        <h3>{t.record(shown)}</h3>
        {record && (
          <Badge tone={record.verdict === "deny" ? "bad" : "good"}>
            {record.verdict === "deny" ? t.refused : t.allowed}
          </Badge>
        )}
        <span className="grow" />
        <IconButton small icon={History} label={t.showThen} onClick={() => onMoment(shown)} />
        <IconButton small icon={X} label={t.closeRecord} onClick={() => onChoose(null)} />
      </div>
      {error && <Reason text={error.message} />}
      {record && <Content key={record.seq} record={record} />}
      {record && <Facts record={record} onChoose={onChoose} />}
      {record?.change && <Arguments key={-record.seq} json={JSON.stringify(record.change)} />}
    </div>
  );
}

function Content({ record: { content, kept, size: bytes } }: { record: LogRecord }) {
  if (!content) return bytes > 0 && <p className="muted small">{t.pruned}</p>;
  return (
    <>
      {content.startsWith("{") && isJson(content) ? (
        <Arguments json={content} />
      ) : (
        <div className="arguments">
          <LongText text={content} />
        </div>
      )}
      {kept?.sha256 && <p className="muted small">{t.partlyKept(size(kept.len), size(bytes))}</p>}
    </>
  );
}

function Facts({ record, onChoose }: { record: LogRecord; onChoose(seq: number): void }) {
  const { time, from, to, about, op, tool, reason, arrow, follows, traffic, sha256, hash } = record;
  const text = (words?: string | null) => words && <Visible text={words} />;
  const link = (words: string, run: () => void) => (
    <Button small onClick={run}>
      {words}
    </Button>
  );
  const facts: [string, ReactNode][] = [
    [t.flow, text(`${party(from)} → ${party(to)}`)],
    [t.about, text(about)],
    [t.op, text(op)],
    [t.tool, text(tool)],
    [t.reason, text(reason)],
    [t.time, time],
    [
      t.size,
      traffic ? t.traffic(size(traffic.sent), size(traffic.received)) : record.size > 0 && size(record.size),
    ],
    [t.follows, follows && link(t.record(follows), () => onChoose(follows))],
    [t.arrow, arrow && link(t.onlyArrow, () => openAudit({ arrow }))],
    ["SHA-256", record.size > 0 && <code>{sha256}</code>],
    [t.hash, <code key="hash">{hash}</code>],
  ];
  return (
    <dl className="record-facts small">
      {facts.map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt className="muted">{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
