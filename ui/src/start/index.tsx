import { RefreshCw, SquareTerminal, X } from "lucide-react";
import { type ReactNode, useState } from "react";

import { useAnswer } from "../client/hooks";
import { command, failureOf } from "../client/kernel";
import { Button, CopyButton, IconButton, Notice, Reason, Said, Visible } from "../controls";
import { add, addCard, freeName } from "../kinds/AddCard";
import { agent } from "../kinds/agent";
import { terminal } from "../kinds/terminal";
import { typed } from "../kinds/words";
import { useCards } from "../shell/view";
import { Fields, Looking, useInstalled } from "./AgentForm";
import type { Cli } from "./clis";
import { t } from "./strings";

/** CLIs that are suggested when there is none. */
const SUGGESTED = 5;

interface Check {
  name: string;
  level: "ok" | "note" | "fail";
  detail: string;
  fix: string | null;
}

async function failedChecks(): Promise<Check[]> {
  const ran = await command(["doctor"]);
  if (!ran.stdout) throw failureOf(ran);
  return (JSON.parse(ran.stdout) as { checks: Check[] }).checks.filter((check) => check.level === "fail");
}

/** Always drawn, over the canvas of the open workspace. It shows while there are no cards. */
export function FirstStart() {
  // A login runs in cards of its own, and an agent's folder and site are added before the agent.
  const isEmpty = useCards().every((card) => "login_flow" in card.settings);
  const [isStarting, setStarting] = useState(false);
  const [isDismissed, setDismissed] = useState(false);
  if (isDismissed || !(isEmpty || isStarting)) return null;
  return (
    <div className="start">
      <section className="start-sheet floating panel" aria-label={t.title}>
        <IconButton
          small
          className="start-close"
          icon={X}
          label={t.skip}
          onClick={() => setDismissed(true)}
        />
        <Steps isStarting={isStarting} setStarting={setStarting} />
      </section>
    </div>
  );
}

function Step({
  title,
  about,
  actions,
  children,
}: {
  title: string;
  about: string;
  actions?: ReactNode;
  children: ReactNode;
}) {
  return (
    <>
      <div className="start-body stack">
        <div className="stack tight">
          <h2>{title}</h2>
          <p className="muted">{about}</p>
        </div>
        {children}
      </div>
      {actions && <div className="dialog-foot">{actions}</div>}
    </>
  );
}

function Steps({ isStarting, setStarting }: { isStarting: boolean; setStarting(isStarting: boolean): void }) {
  const installed = useInstalled();
  const [examinations, setExaminations] = useState(0);
  const doctor = useAnswer(() => Promise.resolve(examinations).then(failedChecks), [examinations]);
  const [failure, setFailure] = useState<string>();
  const again = (run: () => void) => (
    <Button icon={RefreshCw} onClick={run}>
      {t.lookAgain}
    </Button>
  );

  async function start(form: FormData) {
    form.set("name", freeName(typed(form, "cli").replace(/-(cli|code)$/, "")));
    setStarting(true);
    setFailure(undefined);
    await add(agent, form).catch((error: Error) => setFailure(error.message));
    setStarting(false);
  }

  if (doctor.value?.length) {
    return (
      <Step
        title={t.unconfined}
        about={t.unconfinedAbout}
        actions={again(() => setExaminations(examinations + 1))}
      >
        {doctor.value.map(({ name, detail, fix }) => (
          <Notice key={name} tone="bad">
            <p>
              <strong>{name}</strong>: <Said text={detail} />
            </p>
            <p>
              <strong>{t.fix}</strong>: <Said text={fix ?? ""} />
            </p>
          </Notice>
        ))}
      </Step>
    );
  }
  if (!installed.found || !(doctor.value || doctor.error)) {
    return (
      <Step title={t.title} about={t.about}>
        <Looking error={installed.error} />
      </Step>
    );
  }
  if (!installed.found.clis.some((cli) => cli.installed)) {
    const actions = (
      <>
        <Button icon={SquareTerminal} onClick={() => addCard(terminal)}>
          {t.addTerminal}
        </Button>
        {again(installed.lookAgain)}
      </>
    );
    return (
      <Step title={t.noCli} about={t.noCliAbout} actions={actions}>
        <Suggestions clis={installed.found.clis} />
      </Step>
    );
  }
  const submit = (
    <Button type="submit" variant="primary" aria-disabled={isStarting}>
      {isStarting ? t.starting : t.start}
    </Button>
  );
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        if (!isStarting) void start(new FormData(event.currentTarget));
      }}
    >
      <Step title={t.title} about={t.about} actions={submit}>
        <Fields isFirst installed={installed} />
        {failure && (
          <div role="alert" ref={(element) => element?.scrollIntoView({ block: "center" })}>
            <Reason text={failure} />
          </div>
        )}
      </Step>
    </form>
  );
}

function Suggestions({ clis }: { clis: Cli[] }) {
  const installable = clis.filter((cli) => cli.install).slice(0, SUGGESTED);
  return (
    <>
      {installable.map(({ id, name, install }) => (
        <div key={id} className="stack tight">
          <span className="start-label">
            <Visible text={name} />
          </span>
          <div className="row code-block">
            <code className="grow">
              <Visible text={install ?? ""} />
            </code>
            <CopyButton text={install ?? ""} />
          </div>
        </div>
      ))}
      <p className="muted small">
        <Said text={t.allClis} />
      </p>
    </>
  );
}
