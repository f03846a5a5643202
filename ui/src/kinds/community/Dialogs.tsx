// A card's question, as a modal dialog of the page's. It dims the whole window, which no card can do.

import { type FormEvent, useEffect, useState } from "react";

import { Button, Dialog, Failure, Visible } from "../../controls";
import { OwnWord } from "./OwnWord";
import { grant, PermissionRow, Targets } from "./Permissions";
import { type Question, useQuestions } from "./requests";
import { t } from "./strings";

/** A click that was meant for the card cannot land on yes. */
const UNARMED_MS = 600;

export function CardQuestions() {
  const question = useQuestions((all) => all.find(({ isOpen }) => isOpen));
  return question && <Ask key={question.card.id} {...question} />;
}

function Ask({ card, asked, answer }: Question) {
  const [isArmed, setArmed] = useState(false);
  const [failure, setFailure] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(setArmed, UNARMED_MS, true);
    return () => clearTimeout(timer);
  }, []);

  async function agree(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    setArmed(false);
    try {
      if (asked.type === "openLink") open(asked.url.href, "_blank", "noopener,noreferrer");
      const isDone =
        asked.type !== "permissions" ||
        (await grant(card, asked.permissions, new FormData(event.currentTarget)));
      if (isDone) return answer(true);
    } catch (error) {
      setFailure((error as Error).message);
    }
    setArmed(true);
  }

  const own = asked.type === "confirm" ? asked : undefined;
  const label = (words: string | undefined, usual: string) =>
    words ? (
      <q className="truncate">
        <Visible text={words} />
      </q>
    ) : (
      usual
    );
  return (
    <Dialog
      title={t.questions[asked.type](card.name)}
      className="community-question"
      onClose={() => answer(false)}
    >
      <form onSubmit={agree}>
        <div className="dialog-body stack">
          {own && (
            <>
              <OwnWord isBlock>
                <div>
                  <strong>
                    <Visible text={own.title} />
                  </strong>
                  <p>
                    <Visible text={own.message} />
                  </p>
                </div>
              </OwnWord>
              <p className="muted small">{t.confirmMeans}</p>
            </>
          )}
          {asked.type === "openLink" && (
            <>
              <strong>{asked.url.host}</strong>
              <pre className="code-block">{asked.url.href}</pre>
              <p className="muted small">{t.linkMeans}</p>
            </>
          )}
          {asked.type === "permissions" && (
            <>
              {asked.permissions.map((permission) => (
                <PermissionRow key={permission.id} permission={permission} />
              ))}
              <Targets permissions={asked.permissions} card={card} />
            </>
          )}
          <Failure text={failure} />
        </div>
        <div className="dialog-foot">
          <Button data-autofocus onClick={() => answer(false)}>
            {label(own?.no, t.no)}
          </Button>
          <Button type="submit" variant={own?.isDanger ? "danger" : "primary"} disabled={!isArmed}>
            {label(own?.yes, t.yes[asked.type])}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
