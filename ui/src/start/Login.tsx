import "@xterm/xterm/css/xterm.css";

import { Terminal } from "@xterm/xterm";
import { ExternalLink } from "lucide-react";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { createPortal } from "react-dom";

import { run } from "../client/kernel";
import { start } from "../client/socket";
import { Button, Dialog, Reason } from "../controls";
import type { Cli } from "./clis";
import { t } from "./strings";

const SIZE = { rows: 16, columns: 80 };
/** How much of the latest output is searched for the address to open. */
const SEARCHED = 16 << 10;

/** The last whole web address in what a terminal was sent. */
function lastAddress(output: string): URL | undefined {
  const text = output.match(/https?:\/\/[!#-;=?-~]+(?=[^!-~])/g)?.at(-1);
  return text && URL.canParse(text) ? new URL(text) : undefined;
}

/** Runs `quiver login`, whose flow is the CLI's own. */
export function Login({ cli, onClose }: { cli: Cli; onClose(): void }) {
  const [host, setHost] = useState<HTMLElement | null>(null);
  const [address, setAddress] = useState<URL>();
  const [failure, setFailure] = useState<string>();
  const job = useRef<ReturnType<typeof start>>(null);
  const done = useEffectEvent(onClose);
  useEffect(() => {
    if (!host) return;
    const theme = { background: "#131317", foreground: "#e4e4ea" };
    const fontFamily = getComputedStyle(host).getPropertyValue("--mono");
    const terminal = new Terminal({ rows: SIZE.rows, cols: SIZE.columns, fontSize: 12, fontFamily, theme });
    let output = "";
    terminal.open(host);
    terminal.focus();
    terminal.attachCustomKeyEventHandler(
      ({ key, code, ctrlKey }) => key !== "Escape" && key !== "Tab" && !(ctrlKey && code === "KeyV"),
    );
    terminal.onData((keys) => job.current?.bytes(new TextEncoder().encode(keys)));
    job.current = start(
      { Login: { cli: cli.id, size: SIZE } },
      {
        bytes(bytes) {
          terminal.write(bytes);
          output = (output + new TextDecoder().decode(bytes)).slice(-SEARCHED);
          setAddress((known) => lastAddress(output) ?? known);
        },
        end: (failure) => (failure ? setFailure(failure.message) : done()),
      },
    );
    return () => {
      job.current?.cancel();
      terminal.dispose();
    };
  }, [host, cli.id]);
  const copy = () =>
    run(["login", cli.id, "--copy"]).then(onClose, (error: Error) => setFailure(error.message));
  return createPortal(
    <Dialog title={t.logInTo(cli.name)} className="start-login" onClose={onClose}>
      <div className="dialog-body stack">
        <p className="muted">{t.loginHint}</p>
        <div ref={setHost} className="start-terminal" />
        {failure && <Reason text={failure} />}
      </div>
      <div className="dialog-foot">
        <Button data-tip={t.copyLoginHint} onClick={copy}>
          {t.copyLogin}
        </Button>
        {address && (
          <Button
            variant="primary"
            icon={ExternalLink}
            onClick={() => window.open(address, "_blank", "noopener")}
          >
            {t.open(address.host)}
          </Button>
        )}
      </div>
    </Dialog>,
    document.body,
  );
}
