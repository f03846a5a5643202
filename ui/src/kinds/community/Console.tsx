import { useEffect, useState } from "react";

import { useIsLive } from "../../client/live";
import { type Job, start } from "../../client/socket";
import { Visible } from "../../controls";
import type { CardProps } from "../kind";
import { fields, items, text } from "./face";
import { t } from "./strings";

const KEPT = 200;
/** A card that logs without end is read, and recorded in the log, no faster than this. */
const PAUSE_MS = 300;

const line = (given: unknown) => {
  const { seq, level, text: said } = fields(given);
  return { seq: Number(seq), level: text(level, 8), text: text(said, 2000) };
};

/** It is read only while it is open. */
export function Console({ card }: CardProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details
      className="community-console small"
      onToggle={({ currentTarget }) => setOpen(currentTarget.open)}
    >
      <summary className="muted">{t.console}</summary>
      {isOpen && <Lines key={card.host_pids[0]} card={card} />}
    </details>
  );
}

function Lines({ card: { workspace, name } }: CardProps) {
  const [lines, setLines] = useState<ReturnType<typeof line>[]>([]);
  const isLive = useIsLive();
  useEffect(() => {
    if (!isLive) return;
    let [job, timer]: [Job | undefined, number] = [undefined, 0];
    function read(after: number) {
      const request = { Call: { card: { workspace, name }, tool: "user.console" } };
      job = start(
        { Ask: { request, payload: JSON.stringify({ after }) } },
        {
          event(event) {
            if (!("Response" in event) || !event.Response.payload.startsWith("[")) return;
            const fresh = items(JSON.parse(event.Response.payload), 10_000).slice(-KEPT).map(line);
            setLines((old) => [...(after > 0 ? old : []), ...fresh].slice(-KEPT));
            timer = setTimeout(read, PAUSE_MS, fresh.at(-1)?.seq ?? after);
          },
        },
      );
    }
    read(0);
    return () => {
      job?.cancel();
      clearTimeout(timer);
    };
  }, [workspace, name, isLive]);
  return (
    <div className="code-block" role="log" aria-label={t.console} tabIndex={0}>
      <div>
        {lines.length === 0 && <p className="muted">{t.noLines}</p>}
        {lines.map(({ seq, level, text }, at) => (
          <p key={`${seq} ${at}`} data-level={level}>
            <Visible text={text} />
          </p>
        ))}
      </div>
    </div>
  );
}
