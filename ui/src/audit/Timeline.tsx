import { SkipBack, SkipForward } from "lucide-react";
import { useEffect, useRef, useState } from "react";

import { withGhosts } from "../canvas/Ghosts";
import { ask } from "../client/kernel";
import { useLive } from "../client/live";
import type { Past } from "../client/wire";
import { attempt, Button, IconButton, toast } from "../controls";
import { clock } from "../i18n";
import { showPast, useView } from "../shell/view";
import { findRecord } from "./pages";
import { t } from "./strings";

const draw = (past: Past) =>
  showPast({
    cards: withGhosts(past),
    arrows: past.arrows,
    label: t.moment(past.seq, clock(past.time, true)),
  });

interface TimelineProps {
  /** The newest record that the list has seen. */
  newest: number;
  moment: number | null;
  onMoment(seq: number | null): void;
}

export function Timeline({ newest, moment, onMoment }: TimelineProps) {
  const workspace = useView((view) => view.workspace);
  const [looked, setLooked] = useState(0);
  const head = Math.max(
    useLive((live) => live.status?.records ?? 1),
    newest,
    looked,
    moment ?? 0,
  );
  const label = useView((view) => view.past?.label);

  // While the slider is dragged, one question is open at a time, and the moments between are passed over.
  const isShown = useRef(false);
  const queue = useRef<Promise<unknown>>(Promise.resolve());
  useEffect(() => {
    if (moment === null) return showPast(null);
    let isWanted = true;
    isShown.current = true;
    queue.current = queue.current.then(async () => {
      if (!isWanted) return;
      const past = await attempt(ask({ Past: { workspace, seq: moment } }, "Past"));
      if (!isShown.current) return;
      if (past) draw(past);
      else if (isWanted) onMoment(null);
    });
    return () => void (isWanted = isShown.current = false);
  }, [moment, workspace, onMoment]);

  const look = () =>
    findRecord({ last: 1 }).then(
      (record) => setLooked(record?.seq ?? 0),
      () => {},
    );
  async function step(bounds: object, otherwise: () => void) {
    const change = await attempt(findRecord({ workspace, op: "arrow", ...bounds }));
    if (change) onMoment(change.seq);
    else otherwise();
  }
  return (
    <div className={`timeline ${moment === null ? "" : "in-past"}`}>
      <div className="row">
        <IconButton
          small
          icon={SkipBack}
          label={t.earlier}
          onClick={() => step({ last: 1, before: moment }, () => toast(t.noEarlier))}
        />
        <IconButton
          small
          icon={SkipForward}
          label={t.later}
          onClick={() => moment === null || step({ first: 1, after: moment }, () => onMoment(null))}
        />
        <input
          className="grow"
          type="range"
          min={1}
          max={head + 1}
          value={moment ?? head + 1}
          aria-label={t.slider}
          aria-valuetext={label ?? t.now}
          onFocus={look}
          onPointerEnter={look}
          onChange={({ target }) => onMoment(target.valueAsNumber > head ? null : target.valueAsNumber)}
        />
        <span className="timeline-label small truncate">{label ?? t.slideBack}</span>
        <Button
          small
          variant={moment === null ? "default" : "primary"}
          aria-disabled={moment === null}
          onClick={() => onMoment(null)}
        >
          {t.now}
        </Button>
      </div>
    </div>
  );
}
