// Pausing a card with all that it spawned, or a whole workspace.

import { Pause, Play } from "lucide-react";

import { tell } from "../client/kernel";
import type { CardView } from "../client/wire";
import { attempt, IconButton, type MenuItem } from "../controls";
import { kindOf } from "../kinds";
import { useCommands } from "../shell/commands";
import { t as shell } from "../shell/strings";
import { currentCards, useCards, useView } from "../shell/view";
import { t } from "./strings";

const acts = (card: CardView) => card.command.length > 0 || card.unconfined || kindOf(card.kind).canRestart;

const pause = (paused: boolean, card?: CardView) =>
  attempt(
    tell({
      Pause: { workspace: card?.workspace ?? useView.getState().workspace, card: card?.name ?? null, paused },
    }),
  );

export function pauseItems(card: CardView): MenuItem[] {
  if (!acts(card)) return [];
  const hasTeam = currentCards().some(({ maker }) => maker === card.name);
  const item = card.paused
    ? { title: hasTeam ? t.resumeTeam : t.resume, icon: Play }
    : { title: hasTeam ? t.pauseTeam : t.pause, icon: Pause };
  return [{ ...item, run: () => pause(!card.paused, card) }];
}

/** It pauses for as long as anything runs. */
export function PauseButton() {
  const cards = useCards().filter(acts);
  const isPaused = cards.length > 0 && cards.every((card) => card.paused);
  useCommands(
    () => [
      { title: t.pauseAll, group: shell.app, icon: Pause, run: () => pause(true) },
      { title: t.resumeAll, group: shell.app, icon: Play, run: () => pause(false) },
    ],
    [],
    8,
  );
  return (
    <IconButton
      icon={isPaused ? Play : Pause}
      label={isPaused ? t.resumeAll : t.pauseAll}
      className={isPaused ? "team-resume" : ""}
      disabled={cards.length === 0}
      onClick={() => pause(!isPaused)}
    />
  );
}
