import { KeyRound } from "lucide-react";
import { useState } from "react";

import { useAnswer } from "../../client/hooks";
import { ask } from "../../client/kernel";
import { attempt, confirm, CopyButton, IconButton, Reason } from "../../controls";
import type { CardProps } from "../kind";
import { t } from "./strings";

/** How a client that the user runs acts as this agent. The token is copied, and never drawn. */
export function Endpoint({ card: { workspace, name, host_pids } }: CardProps) {
  const [renewals, setRenewals] = useState(0);
  const host = host_pids[0];
  const { value: endpoint, error } = useAnswer(() => {
    void [renewals, host];
    return ask({ Endpoint: { card: { workspace, name }, renew: false } }, "Endpoint");
  }, [workspace, name, renewals, host]);

  async function renew() {
    if (!(await confirm({ title: t.renew, body: <p>{t.aboutRenewal}</p>, action: t.renew, danger: true })))
      return;
    await attempt(ask({ Endpoint: { card: { workspace, name }, renew: true } }, "Endpoint"));
    setRenewals(renewals + 1);
  }

  const stdio = `quiver mcp ${name}${workspace === "default" ? "" : ` --workspace ${workspace}`}`;
  return (
    <div className="padded stack tight small">
      <p className="muted">{t.aboutEndpoint}</p>
      <Row label={t.command} text={stdio} />
      {endpoint && (
        <>
          <Row label={t.ownTools} text={endpoint.url} />
          <Row label={t.serverTools} text={endpoint.third_party_url} />
          <div className="agent-address row">
            <span className="muted">{t.token}</span>
            <code className="grow">••••••••••••</code>
            <IconButton small icon={KeyRound} label={t.renew} onClick={renew} />
            <CopyButton text={endpoint.token} label={t.copy(t.token)} />
          </div>
        </>
      )}
      {error && <Reason text={error.message} />}
    </div>
  );
}

function Row({ label, text }: { label: string; text: string }) {
  return (
    <div className="agent-address row">
      <span className="muted">{label}</span>
      <code className="grow truncate">{text}</code>
      <CopyButton text={text} label={t.copy(label)} />
    </div>
  );
}
