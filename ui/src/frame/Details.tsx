import { RefreshCw } from "lucide-react";
import { useState } from "react";

import { StepGives } from "../arrows/preview";
import { useReach } from "../arrows/reach";
import { makeRoom, nodeOf, reveal } from "../canvas/camera";
import { Versions } from "../catalog/Versions";
import { Warnings } from "../client/confirmed";
import { useAnswer } from "../client/hooks";
import { ask } from "../client/kernel";
import type { CardView, Confinement } from "../client/wire";
import { Facts, IconButton, Notice, Panel, Said, Section, Visible } from "../controls";
import { size } from "../i18n";
import { kindOf } from "../kinds";
import { KindIcon } from "../kinds/KindIcon";
import { Boundary } from "../shell/Boundary";
import { currentCards, useCard, useView } from "../shell/view";
import { Team } from "../team";
import { t } from "./strings";

/** The panel's width, with its margins. */
const WIDTH = 380;

// Only as it opens: a card that is selected later may be under the pointer.
useView.subscribe(({ details, selected }, before) => {
  const card = details && !before.details && currentCards().find(({ id }) => id === selected[0]);
  if (card) makeRoom(card, WIDTH);
});

/** The selected card's confinement, reach and settings. */
export function Details() {
  const card = useCard(useView((view) => (view.details ? view.selected[0] : undefined)));
  if (!card) return null;
  const { Settings } = kindOf(card.kind);
  const stderr = card.problem?.stderr || card.stderr;
  const close = () => {
    useView.setState({ details: false });
    nodeOf(card.id)?.focus({ preventScroll: true });
  };
  const title = (
    <>
      <KindIcon kind={card.kind} />
      <span className="truncate">{card.name}</span>
    </>
  );
  return (
    <Panel
      key={card.id}
      label={t.details}
      title={title}
      className="inspector floating"
      autoFocus
      onClose={close}
    >
      {card.unconfined && card.kind === "agent" && (
        <Section title={t.confinement}>
          <Notice tone="warn">{t.aboutUnconfined}</Notice>
        </Section>
      )}
      {card.confinement && <InForce card={card} confinement={card.confinement} />}
      <Reaches />
      <Team card={card} />
      <Versions card={card} />
      <Boundary>{Settings && <Settings card={card} />}</Boundary>
      {card.command.length > 0 && (
        <Section title={t.program}>
          <pre className="code-block">
            <Visible text={card.command.join(" ")} />
          </pre>
          <Facts
            rows={[
              [t.secrets, card.secrets.join(", ")],
              [t.restarts, card.restarts || ""],
            ]}
          />
        </Section>
      )}
      {(stderr || card.remarks.length > 0) && (
        <Section title={t.lastWords}>
          <pre className="code-block">
            <Visible text={[...card.remarks, stderr].join("\n").trim()} />
          </pre>
        </Section>
      )}
    </Panel>
  );
}

function InForce({
  card: { id, workspace, pid },
  confinement,
}: {
  card: CardView;
  confinement: Confinement;
}) {
  const [asked, setAsked] = useState(0);
  const { value: measured } = useAnswer(async () => {
    void [pid, asked];
    return (await ask({ Status: { workspace, measure: true } }, "Status")).cards.find(
      (card) => card.id === id,
    );
  }, [id, workspace, pid, asked]);
  const { limits } = confinement;
  const usage = measured?.usage;
  const refresh = <IconButton small icon={RefreshCw} label={t.measure} onClick={() => setAsked(asked + 1)} />;
  return (
    <Section title={t.confinement} action={refresh}>
      <Facts
        rows={[
          [t.layers, confinement.layers.join(", ")],
          [t.memory, t.outOf(usage ? size(usage.memory_bytes) : "…", size(limits.memory_bytes))],
          [t.processes, t.outOf(String(usage?.processes ?? "…"), String(limits.processes))],
          [t.ports, measured?.ports.join(", ")],
          [t.readOnlyGit, confinement.read_only_git.join("\n")],
          [t.masked, confinement.masked.join("\n")],
        ]}
      />
      <Warnings warnings={confinement.gaps} />
    </Section>
  );
}

function Reaches() {
  const reach = useReach((state) => state.reach);
  if (!reach) return null;
  const show = (name: string) =>
    currentCards()
      .filter((card) => card.name === name)
      .forEach((card) => reveal(card));
  return (
    <Section title={t.reaches}>
      {reach.reaches.length === 0 && <p className="small">{t.reachesNothing}</p>}
      {reach.reaches.map((reached) => {
        const { card, kind, gives, path } = reached;
        return (
          <button key={`${card} ${gives}`} className="reached" onClick={() => show(card)}>
            <KindIcon kind={kind} />
            <span className="grow small">
              <strong>{card}</strong> {path.length > 2 && t.through(path.slice(1, -1).join(" → "))}
              <span className="muted">
                <StepGives reached={reached} />
              </span>
            </span>
          </button>
        );
      })}
      {reach.given.length > 0 && (
        <details className="small">
          <summary className="muted">{t.withoutArrow}</summary>
          <ul>
            {reach.given.map((given) => (
              <li key={given}>
                <Said text={given} />
              </li>
            ))}
          </ul>
        </details>
      )}
      {!reach.unconfined && <Warnings warnings={reach.warnings} />}
    </Section>
  );
}
