import "./mirror.css";

import { X } from "lucide-react";
import { type Ref, useEffect, useEffectEvent, useImperativeHandle, useRef, useState } from "react";

import { useDraft } from "../client/hooks";
import { useIsLive } from "../client/live";
import type { CardView } from "../client/wire";
import { Button, IconButton, Notice, Said } from "../controls";
import { Link } from "./link";
import type { Halt } from "./messages";
import { t } from "./strings";
import { forgetSuspension, suspensionOf } from "./watchdog";

export interface MirrorHandle {
  /** Sends `{"app": message}` to the card's host. It is dropped unless the view is open. */
  sendApp(message: unknown): void;
}

interface Props {
  card: CardView;
  ref?: Ref<MirrorHandle>;
  /** A message of the card's host. It is a stranger's. */
  onApp?(message: unknown): void;
  /** The view has been opened, as it is again after each start of the card. */
  onOpen?(): void;
  /** The user has pressed the pointer in the card, which the page cannot see for itself. */
  onPress?(): void;
}

/** How long to wait before opening a view again that closed while its card ran on. */
const RETRY_MS = 1000;

/** What a community card draws. It fills its parent. */
export function Mirror({ card, ref, onApp, onOpen, onPress }: Props) {
  const { id, workspace, name, restarts } = card;
  const host = useRef<HTMLDivElement>(null);
  const link = useRef<Link>(undefined);
  const isRunning = useIsLive() && card.state === "ready";
  const [tries, setTries] = useState(0);
  const [halt, setHalt] = useState<Halt | undefined>(() => suspensionOf(id));
  const [failure, setFailure] = useState<string>();
  const app = useEffectEvent((message: unknown) => onApp?.(message));
  const open = useEffectEvent(() => onOpen?.());
  const press = useEffectEvent(() => onPress?.());
  useImperativeHandle(ref, () => ({ sendApp: (message) => link.current?.send({ app: message }) }), []);

  useEffect(() => {
    if (!host.current || !isRunning || halt) return;
    void [restarts, tries];
    let retry: ReturnType<typeof setTimeout> | undefined;
    const made = (link.current = new Link(
      host.current,
      { id, workspace, name },
      {
        app: (message) => app(message),
        press: () => press(),
        halt: setHalt,
        open() {
          setFailure(undefined);
          open();
        },
        end(error) {
          setFailure(error?.message);
          retry = setTimeout(() => setTries(tries + 1), RETRY_MS);
        },
      },
    ));
    return () => {
      clearTimeout(retry);
      made.close();
      link.current = undefined;
    };
  }, [isRunning, halt, id, workspace, name, restarts, tries]);

  function resume() {
    forgetSuspension(id);
    setHalt(undefined);
  }

  const again = (
    <Button small onClick={resume}>
      {t.drawAgain}
    </Button>
  );
  return (
    <div className="mirror">
      <div ref={host} className="mirror-host" />
      <div className="mirror-notices">
        {halt && (
          <Notice tone="warn" action={again}>
            {t.suspended(name, t.reasons[halt])}
          </Notice>
        )}
        {failure && isRunning && !halt && (
          <Notice tone="warn">
            <Said text={failure} />
          </Notice>
        )}
        <Restarted card={card} />
      </div>
    </div>
  );
}

/** A card is back within moments of a failure, too soon for anyone to read why it went. */
function Restarted({ card: { id, state, problem, restarts } }: { card: CardView }) {
  const [seen, setSeen] = useDraft(`mirror.restarts.${id}`);
  if (state !== "ready" || !problem || restarts === 0 || seen === String(restarts)) return null;
  const dismiss = <IconButton small icon={X} label={t.dismiss} onClick={() => setSeen(String(restarts))} />;
  return (
    <Notice tone="warn" action={dismiss}>
      {t.restarted} <Said text={problem.reason} />
    </Notice>
  );
}
