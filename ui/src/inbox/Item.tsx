import {
  ArrowRight,
  FileDiff,
  Globe,
  type LucideIcon,
  MessageCircleQuestion,
  PackagePlus,
  ShieldQuestion,
  Spline,
  TriangleAlert,
} from "lucide-react";
import { useId, useLayoutEffect, useRef, useState } from "react";

import { reveal } from "../canvas/camera";
import { duration, tell } from "../client/kernel";
import type { Answer, Approval, CardView } from "../client/wire";
import { Button, Said, Visible } from "../controls";
import { ToolChanges } from "../diff/ToolChanges";
import { clock } from "../i18n";
import { kindOf } from "../kinds";
import { useView } from "../shell/view";
import { Answers, type Option } from "./Answers";
import { Arguments, LongText } from "./Arguments";
import { ArrowRequest, CardRequest } from "./Requests";
import { t } from "./strings";
import { headline, type Thing } from "./waiting";

/** Changed tools that are drawn at a time. */
const TOOLS = 20;
const ICONS: Partial<Record<Approval["kind"], LucideIcon>> = {
  site: Globe,
  tools: FileDiff,
  arrow: Spline,
  card: PackagePlus,
  notice: TriangleAlert,
};

function options({ id, kind }: Approval): Option[] {
  const say = (answer: Answer) => () => tell({ Answer: { id, answer } });
  const yes = (title: string): Option => ({ title, variant: "primary", run: say("Once") });
  const deny = { title: t.deny, run: say("Deny") };
  const hour = { title: t.hour, run: say({ For: duration(3600) }) };
  if (kind === "notice") return [{ title: t.dismiss, run: say("Once") }];
  if (kind === "call") {
    return [deny, yes(t.once), { ...hour, tip: t.hourTip }, { title: t.always, run: say("Always") }];
  }
  if (kind === "site") {
    return [deny, yes(t.allow), { title: t.mute, tip: t.muteTip, run: () => tell({ Mute: id }) }, hour];
  }
  return [deny, yes(kind === "tools" ? t.accept : t.allow)];
}

function Question({ approval }: { approval: Approval }) {
  const { kind, tool, summary, changes } = approval;
  const [shown, setShown] = useState(TOOLS);
  if (approval.wanted) return <CardRequest approval={approval} wanted={approval.wanted} />;
  if (kind === "arrow" && approval.arrow) return <ArrowRequest approval={approval} arrow={approval.arrow} />;
  const explained: Partial<Record<Approval["kind"], string>> = { site: t.siteMeans, tools: t.toolsMeans };
  return (
    <>
      {kind === "call" ? (
        <code className="inbox-tool">
          <Visible text={tool ?? ""} />
        </code>
      ) : (
        <p className="muted small">{explained[kind] ?? <Said text={summary} />}</p>
      )}
      {approval.arguments !== null && <Arguments json={approval.arguments} />}
      <ToolChanges changes={changes.slice(0, shown)} />
      {changes.length > shown && (
        <Button onClick={() => setShown(shown + TOOLS)}>{t.moreTools(changes.length - shown)}</Button>
      )}
      <Answers options={options(approval)} />
    </>
  );
}

function NeedsInput({ agent }: { agent: CardView }) {
  const question = agent.activity?.question;
  return (
    <>
      {question && (
        <div className="arguments">
          <LongText text={question} />
        </div>
      )}
      {kindOf(agent.kind).attention?.({ card: agent })}
      <Button icon={ArrowRight} onClick={() => reveal(agent)}>
        {t.goTo}
      </Button>
    </>
  );
}

export function Item({ thing }: { thing: Thing }) {
  const [element, heading] = [useRef<HTMLElement>(null), useId()];
  const open = useView((view) => view.workspace);
  useLayoutEffect(() => {
    const item = element.current;
    // The focus goes to the panel and never to another question's button, where a second key would answer it.
    return () => {
      if (item?.contains(document.activeElement))
        item.closest<HTMLElement>(".panel")?.focus({ preventScroll: true });
    };
  }, [element]);
  const isAgent = "agent" in thing;
  const { workspace } = isAgent ? thing.agent : thing.approval;
  const Icon = isAgent ? MessageCircleQuestion : (ICONS[thing.approval.kind] ?? ShieldQuestion);
  return (
    <article ref={element} className="inbox-item stack" tabIndex={-1} aria-labelledby={heading}>
      <div className="inbox-item-head">
        <Icon />
        <div className="grow">
          <h3 id={heading}>{headline(thing)}</h3>
          {workspace !== open && <p className="muted small">{t.inWorkspace(workspace)}</p>}
        </div>
        {!isAgent && <time className="muted small">{clock(thing.approval.time)}</time>}
      </div>
      {isAgent ? <NeedsInput agent={thing.agent} /> : <Question approval={thing.approval} />}
    </article>
  );
}
