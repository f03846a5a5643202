import { Shield, ShieldAlert, ShieldCheck } from "lucide-react";
import { useEffect } from "react";
import { create } from "zustand";

import { ask } from "../client/kernel";
import { useLive } from "../client/live";
import type { Verified } from "../client/wire";
import { attempt, Button, Notice, Said } from "../controls";
import { t } from "./strings";

/** A longer log is checked only when the user asks, since that reads all of it. */
const CHECKED_UNASKED = 100_000;

const useChain = create<{ isChecking: boolean; found?: Verified }>(() => ({ isChecking: false }));

async function check() {
  if (useChain.getState().isChecking) return;
  useChain.setState({ isChecking: true });
  useChain.setState({ found: await attempt(ask("Verify", "Verified")), isChecking: false });
}

export function ChainStatus() {
  const { isChecking, found } = useChain();
  useEffect(() => {
    const { link, status } = useLive.getState();
    if (link === "live" && (status?.records ?? 0) <= CHECKED_UNASKED) void check();
  }, []);
  const known = isChecking ? undefined : found;
  const words = known && (known.ok ? t.sound(known.records) : t.broken(known.first_bad ?? 0));
  return (
    <Button
      small
      variant="ghost"
      icon={known ? (known.ok ? ShieldCheck : ShieldAlert) : Shield}
      className={`chain ${known ? (known.ok ? "tone-good" : "tone-bad") : "tone-plain"}`}
      data-tip={known && t.checkAgain}
      onClick={check}
    >
      {words ?? (isChecking ? t.checking : t.check)}
    </Button>
  );
}

export function ChainProblem() {
  const found = useChain((chain) => chain.found);
  if (found?.pruned && !found.problem) {
    return (
      <div className="banner" role="status">
        <Notice>{t.prunedUpTo(found.pruned.head.seq)}</Notice>
      </div>
    );
  }
  if (!found?.problem) return null;
  return (
    <div className="banner" role="alert">
      <Notice tone="bad">
        {t.record(found.first_bad ?? 0)}: <Said text={found.problem} />. {t.keepCopy}
      </Notice>
    </div>
  );
}
