import { useLive } from "../client/live";
import type { CardView } from "../client/wire";
import type { Tone } from "../controls";
import { t as team } from "../team/strings";
import { t } from "./strings";

const ACTIVITY_TONES = {
  working: "accent",
  "needs-input": "warn",
  finished: "good",
  idle: "plain",
  exited: "plain",
} as const;

/** What is worth saying of a card's state. One that is simply ready has nothing. */
export function useStatus(card: CardView): { tone: Tone; words: string } | null {
  const isAsking = useLive(({ approvals }) =>
    approvals.some(
      ({ kind, workspace, from }) => kind === "call" && workspace === card.workspace && from === card.name,
    ),
  );
  const isStopped = useLive(({ link }) => link === "kernel-gone" && card.command.length > 0);
  const tones = { starting: "plain", restarting: "warn", failed: "bad" } as const;
  if (isStopped) return { tone: "plain", words: t.stopped };
  if (card.paused) return { tone: "warn", words: team.paused };
  if (card.state !== "ready") return { tone: tones[card.state], words: t.states[card.state] };
  if (isAsking) return { tone: "warn", words: t.awaitsApproval };
  if (card.problem && card.restarts === 0) return { tone: "warn", words: t.hasProblem };
  return (
    card.activity && { tone: ACTIVITY_TONES[card.activity.status], words: t.activities[card.activity.status] }
  );
}

export function StatusBadge({ card }: { card: CardView }) {
  const status = useStatus(card);
  if (!status) return null;
  return (
    <span className={`badge tone-${status.tone}`}>
      <span className="dot" />
      {status.words}
    </span>
  );
}

export function StatusDot({ card }: { card: CardView }) {
  const status = useStatus(card);
  return (
    status && (
      <span
        className={`dot tone-${status.tone}`}
        role="img"
        aria-label={status.words}
        data-tip={status.words}
      />
    )
  );
}
