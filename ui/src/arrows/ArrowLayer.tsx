import "./arrows.css";

import { Clock, Eye, GitBranch, Hand, type LucideIcon, Wrench } from "lucide-react";
import { memo, type ReactNode, useEffect, useRef } from "react";

import { useSight } from "../canvas/camera";
import { placeOf, placesOf, useUnsaved } from "../canvas/places";
import { onPulse } from "../client/live";
import type { ArrowView, Place, Terms } from "../client/wire";
import { clock } from "../i18n";
import { selectArrow, useEnds, useShownArrows, useView } from "../shell/view";
import { openPart, route } from "./geometry";
import { Line } from "./Line";
import { useReach } from "./reach";
import { t } from "./strings";

export function ArrowLayer() {
  const arrows = useShownArrows();
  const cards = new Map(useEnds().map((card) => [card.name, card]));
  const pairs = new Set(arrows.map(({ from, to }) => `${from} ${to}`));
  const isPast = useView((view) => view.past !== null);
  const isFar = useSight((sight) => sight.tiles);
  useUnsaved();
  const all = placesOf([...cards.values()]);
  // An arrow that passes behind a card would seem to end there, so it is traced across it.
  // Each has its own path: one for all would be dotted anew for every tile of a pan.
  const traces: ReactNode[] = [];
  const drawn = arrows.map((arrow) => {
    const [from, to] = [arrow.from, arrow.to].map((name) => cards.get(name));
    const [start, end] = [from && placeOf(from), to && placeOf(to)];
    if (!start || !end) return null;
    const shift = pairs.has(`${arrow.to} ${arrow.from}`) ? (arrow.from < arrow.to ? 16 : -16) : 0;
    const line = route(start, end, shift);
    const open = openPart(line, start, end, all);
    if (open !== undefined) traces.push(<path key={arrow.id} d={line.path} />);
    return <Arrow key={arrow.id} arrow={arrow} start={start} end={end} shift={shift} labelAt={open ?? 0.5} />;
  });
  return (
    <>
      <div className={`arrows ${isPast ? "past" : ""} ${isFar ? "far" : ""}`}>{drawn}</div>
      {traces.length > 0 && (
        <svg className="arrow-traces" aria-hidden>
          {traces}
        </svg>
      )}
    </>
  );
}

function narrowing({ read_only, tools, ask, until, git_write }: Terms): [LucideIcon, string][] {
  const all: [unknown, LucideIcon, string][] = [
    [read_only, Eye, t.tags.readOnly],
    [tools, Wrench, t.tags.tools(tools?.length ?? 0)],
    [ask, Hand, t.tags.asks],
    [git_write, GitBranch, t.tags.git],
    [until, Clock, until ? clock(until) : ""],
  ];
  return all.filter(([isSet]) => isSet).map(([, icon, words]) => [icon, words]);
}

interface ArrowProps {
  arrow: ArrowView;
  start: Place;
  end: Place;
  shift: number;
  labelAt: number;
}

const Arrow = memo(function Arrow({ arrow, start, end, shift, labelAt }: ArrowProps) {
  const isSelected = useView((view) => view.arrow === arrow.id);
  const isLit = useReach(({ steps }) => steps.has(`${arrow.from} ${arrow.to}`));
  const element = usePulses(arrow);
  const line = route(start, end, shift);
  const label = line.at(labelAt);
  const tags = narrowing(arrow.terms);
  return (
    <div
      ref={element}
      className={`arrow nopan ${isSelected ? "chosen" : isLit ? "lit" : ""}`}
      onClick={() => selectArrow(arrow.id)}
    >
      <svg aria-hidden>
        <path className="arrow-target" d={line.path} />
        <Line route={line} />
        <path className="arrow-pulse" d={line.path} pathLength={100} />
      </svg>
      <button
        className={`arrow-label ${tags.length > 0 ? "" : "plain"}`}
        style={{ left: label.x, top: label.y }}
        aria-label={[t.arrow(arrow.from, arrow.to), ...tags.map(([, words]) => words)].join(" ")}
        aria-pressed={isSelected}
      >
        {tags.map(([Icon, words]) => (
          <span key={words}>
            <Icon />
            {words}{" "}
          </span>
        ))}
      </button>
    </div>
  );
});

/** Each animation ends by itself, so a still canvas draws nothing. */
function usePulses({ id, workspace, from, to }: ArrowView) {
  const element = useRef<HTMLDivElement>(null);
  useEffect(
    () =>
      onPulse((pulse) => {
        const isBetween = pulse.workspace === workspace && pulse.from === from && pulse.to === to;
        const arrow = element.current;
        const spark = arrow?.querySelector(".arrow-pulse");
        if (!arrow || !spark || !(pulse.arrow === id || (pulse.arrow === null && isBetween))) return;
        if (pulse.denied) {
          arrow.getAnimations().forEach((old) => old.cancel());
          arrow.animate(
            { color: ["var(--bad)", "var(--bad)", getComputedStyle(arrow).color] },
            { id: "refusal", duration: 1400 },
          );
        } else if (spark.getAnimations().length === 0) {
          const isStill = matchMedia("(prefers-reduced-motion: reduce)").matches;
          const strokeDashoffset = isStill ? [-40, -40] : pulse.from === to ? [-100, 20] : [20, -100];
          spark.animate({ strokeDashoffset }, { id: "traffic", duration: 600, easing: "ease-in-out" });
        }
      }),
    [id, workspace, from, to],
  );
  return element;
}
