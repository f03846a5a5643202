import "./mcp.css";

import { LogIn, Plug } from "lucide-react";

import { isRemote } from "../../catalog/Login";
import { openLogin } from "../../catalog/open";
import { t as catalog } from "../../catalog/strings";
import { useLive } from "../../client/live";
import type { CardView } from "../../client/wire";
import { Button, Notice, Section, Visible } from "../../controls";
import { ToolChanges } from "../../diff/ToolChanges";
import { openInbox } from "../../shell/view";
import type { BodyProps, CardProps, Kind } from "../kind";
import { Holders, useHolders } from "../parts/Holders";
import { Sheet } from "../parts/Sheet";
import { joinWords } from "../words";
import { AddServer } from "./AddServer";
import { command } from "./command";
import { install } from "./install";
import { lastLines } from "./Starting";
import { t } from "./strings";
import { Tools } from "./Tools";

const useQuestion = ({ workspace, name }: CardView) =>
  useLive(({ approvals }) =>
    approvals.find((it) => it.kind === "tools" && it.workspace === workspace && it.from === name),
  );

function Body({ card, expanded }: BodyProps) {
  const isDown = card.state !== "ready";
  const lastWords = card.problem?.stderr || card.stderr;
  return (
    <Sheet>
      <Changes card={card} />
      {isDown && <Output title={t.stderr} text={expanded ? lastWords : lastLines(lastWords)} isOpen />}
      {isDown && isRemote(card) && (
        <Button small icon={LogIn} onClick={() => openLogin(card)}>
          {catalog.logIn}
        </Button>
      )}
      <div className="mcp-source">
        {card.package && (
          <p className="mcp-entry">
            <strong>
              <Visible text={card.package.name} />
            </strong>{" "}
            <span className="muted">
              <Visible text={`${card.package.version} · ${card.package.origin}`} />
            </span>
          </p>
        )}
        {!card.package && card.server && (
          <p data-tip={t.unchecked}>
            <strong>
              <Visible text={card.server.name} />
            </strong>{" "}
            <span className="muted">
              <Visible text={card.server.version} />
            </span>
          </p>
        )}
        <code className={`muted ${expanded ? "" : "truncate"}`}>
          <Visible text={joinWords(expanded ? card.command : card.command.map(shorten))} />
        </code>
      </div>
      <Agents card={card} />
      {!(isDown && card.tools.length === 0) && <Tools card={card} expanded={expanded} />}
      <Output title={t.remarks} text={card.remarks.join("\n")} isOpen={expanded} />
      {!isDown && <Output title={t.stderr} text={card.stderr} isOpen={expanded} />}
    </Sheet>
  );
}

/** A path's end tells more than its start, which is all that would fit. */
const shorten = (word: string) => word.replace(/^\/.*\/(?=.)/, "…/");

function Agents({ card }: CardProps) {
  return <Holders card={card} title={t.agents(useHolders(card).length)} hint={t.drawArrow} />;
}

function Changes({ card }: CardProps) {
  const question = useQuestion(card);
  if (!question) return null;
  // A question is answered only in the inbox, which no card can imitate.
  return (
    <div key={question.id} className="stack tight">
      <Notice tone="warn">{t.changed}</Notice>
      <ToolChanges changes={question.changes} />
      <Button small onClick={() => openInbox(true)}>
        {t.answer}
      </Button>
    </div>
  );
}

function Output({ title, text, isOpen }: { title: string; text: string; isOpen: boolean }) {
  if (!text.trim()) return null;
  return (
    <details className="mcp-output" open={isOpen}>
      <summary className="mcp-label muted">{title}</summary>
      <pre className="code-block">
        <Visible text={text.trimEnd()} />
      </pre>
    </details>
  );
}

function Summary({ card }: CardProps) {
  return useQuestion(card) ? <span className="mcp-asks">{t.changedShort}</span> : t.tools(card.tools.length);
}

function Settings({ card }: CardProps) {
  return (
    <>
      {card.server && (
        <Section title={t.label}>
          <Visible text={`${card.server.name} ${card.server.version}`} />
          <p className="small muted">{t.unchecked}</p>
        </Section>
      )}
      <Agents card={card} />
    </>
  );
}

export const mcp: Kind = {
  name: "mcp",
  icon: Plug,
  hue: "orange",
  size: { width: 360, height: 320 },
  words: t,
  Body,
  Summary,
  Settings,
  menu: (card) => (isRemote(card) ? [{ title: catalog.logIn, icon: LogIn, run: () => openLogin(card) }] : []),
  add: { Dialog: AddServer, command, run: install },
};
