import "./browser.css";

import { ArrowLeft, ArrowRight, RotateCw, X } from "lucide-react";
import { useEffect, useRef, useState } from "react";

import { useDraft } from "../../client/hooks";
import { useIsLive } from "../../client/live";
import { Button, IconButton, Keys, Notice, Said, Visible } from "../../controls";
import type { CardProps } from "../kind";
import { typed } from "../words";
import { forward } from "./input";
import { type Send, type Shown, watch } from "./link";
import { t } from "./strings";

export function Body({ card }: CardProps) {
  const { id, workspace, name, pid } = card;
  const [canvas, keys] = [useRef<HTMLCanvasElement>(null), useRef<HTMLTextAreaElement>(null)];
  const sender = useRef<Send>(undefined);
  const [shown, setShown] = useState<Shown>();
  const [ended, setEnded] = useState<{ failure?: Error }>();
  const [tries, setTries] = useState(0);
  const [draft, setDraft] = useDraft(`address.${id}`);
  const isRunning = useIsLive() && card.state === "ready";

  useEffect(() => {
    if (!canvas.current || !keys.current || !isRunning) return;
    void [pid, tries];
    setEnded(undefined);
    const stop = new AbortController();
    const link = watch({ workspace, name }, canvas.current, setShown, (failure) => setEnded({ failure }));
    forward(canvas.current, keys.current, (sender.current = link.send), stop.signal);
    return () => {
      stop.abort();
      link.close();
    };
  }, [canvas, keys, isRunning, workspace, name, pid, tries]);

  const send: Send = (input) => sender.current?.(input);
  const step = (step: string) => () => send({ type: "step", step });
  const url = !shown || shown.url === "about:blank" ? "" : shown.url;
  function go() {
    send({ type: "go", url: draft ?? url });
    setDraft(null);
    keys.current?.focus({ preventScroll: true });
  }
  const action = (label: string, onClick: () => void) => (
    <Button small onClick={onClick}>
      {label}
    </Button>
  );

  return (
    <div className="browser">
      <form
        className={`browser-bar ${shown?.loading ? "loading" : ""}`}
        onSubmit={(event) => {
          event.preventDefault();
          go();
        }}
      >
        <IconButton small icon={ArrowLeft} label={t.back} disabled={!shown?.back} onClick={step("back")} />
        <IconButton
          small
          icon={ArrowRight}
          label={t.forward}
          disabled={!shown?.forward}
          onClick={step("forward")}
        />
        <IconButton small icon={RotateCw} label={t.reload} disabled={!url} onClick={step("reload")} />
        <input
          className="input"
          aria-label={t.address}
          placeholder="localhost:3000"
          spellCheck={false}
          value={draft ?? url}
          onChange={(event) => setDraft(event.target.value)}
          onFocus={(event) => event.target.select()}
          onKeyDown={(event) => event.key === "Escape" && setDraft(null)}
        />
        {shown?.popup && action(t.closePopup, step("close"))}
      </form>
      <div className="browser-page">
        <canvas ref={canvas} role="img" aria-label={shown?.title || t.page} />
        <textarea ref={keys} aria-label={t.keyboard} autoCapitalize="off" spellCheck={false} />
        {!url && !shown?.popup && !shown?.loading && <p className="browser-blank muted">{t.blank}</p>}
        <div className="browser-hint row small" aria-hidden>
          <Keys keys="shift+escape" /> {t.toLeave}
        </div>
        <div className="browser-notices stack tight">
          {shown?.dialog && <PageDialog key={shown.dialog.message} dialog={shown.dialog} send={send} />}
          {shown?.gone && url && (
            <Notice tone="warn" action={action(t.again, step("reload"))}>
              {t.gone}
            </Notice>
          )}
          {shown?.notice && (
            <Notice
              action={<IconButton small icon={X} label={t.dismiss} onClick={() => send({ type: "seen" })} />}
            >
              <Said text={shown.notice} />
            </Notice>
          )}
          {ended && isRunning && (
            <Notice tone="warn" action={action(t.again, () => setTries(tries + 1))}>
              <Said text={ended.failure?.message ?? t.closed} />
            </Notice>
          )}
        </div>
      </div>
    </div>
  );
}

/** It stays inside the card, and says whose words these are. */
function PageDialog({ dialog, send }: { dialog: NonNullable<Shown["dialog"]>; send: Send }) {
  return (
    <form
      className="browser-dialog stack tight"
      aria-label={t.says}
      onSubmit={(event) => {
        event.preventDefault();
        send({ type: "answer", accept: true, text: typed(new FormData(event.currentTarget), "text") });
      }}
    >
      <strong>{t.says}</strong>
      <p>
        <Visible text={dialog.kind === "beforeunload" ? t.leave : dialog.message} />
      </p>
      {dialog.kind === "prompt" && (
        <input className="input" name="text" aria-label={t.answer} defaultValue={dialog.text} />
      )}
      <div className="row">
        <span className="grow" />
        {dialog.kind !== "alert" && (
          <Button small onClick={() => send({ type: "answer", accept: false, text: "" })}>
            {t.cancel}
          </Button>
        )}
        <Button small type="submit" variant="primary">
          {t.ok}
        </Button>
      </div>
    </form>
  );
}
