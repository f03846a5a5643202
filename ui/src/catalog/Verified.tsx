// What the trusted catalogs say of the cards on the canvas.

import { ArrowUpCircle, BadgeCheck } from "lucide-react";
import { useEffect } from "react";
import { create } from "zustand";

import { run } from "../client/kernel";
import { useLive } from "../client/live";
import type { CardView } from "../client/wire";
import { IconButton } from "../controls";
import type { CardProps } from "../kinds/kind";
import { openDetails } from "../shell/view";
import { openUpdate } from "./open";
import { t } from "./strings";

export interface Listed {
  catalog: string;
  catalog_address: string;
  version: string;
  commit: string;
  treeHash: string;
}

interface Standing {
  id: number;
  badge: Listed | null;
  offer: Listed | null;
}

const useStandings = create<Standing[]>(() => []);
let lastAsked = 0;

const pins = (cards: CardView[]) =>
  cards
    .filter(({ kind }) => kind === "card")
    .map((card) => [card.id, card.package?.commit, card.package?.hash])
    .join();

/** If there is no answer, no card has a badge. */
export function refreshStandings() {
  const asked = ++lastAsked;
  const answer = pins(useLive.getState().cards)
    ? run<Standing[]>(["catalog", "badges"])
    : Promise.resolve([]);
  void answer.catch(() => []).then((all) => asked === lastAsked && useStandings.setState(all, true));
}

/** The kernel knows nothing of catalogs, so a sync in a terminal shows when the user comes back from there. */
export function useStandingsKept() {
  const installed = useLive((live) => (live.link === "live" ? pins(live.cards) : ""));
  useEffect(() => {
    if (!installed) return;
    refreshStandings();
    addEventListener("focus", refreshStandings);
    return () => removeEventListener("focus", refreshStandings);
  }, [installed]);
}

/** An answer about the card's last version gives this one nothing. */
export function useStanding({ id, package: installed }: CardView) {
  const { badge, offer } = useStandings((all) => all.find((standing) => standing.id === id)) ?? {};
  const isThis = (listed: Listed) =>
    listed.commit === installed?.commit && listed.treeHash === installed.hash;
  return { badge: badge && isThis(badge) ? badge : null, offer: offer && !isThis(offer) ? offer : null };
}

/** For the frame's head, where a card can write only inside its marked outline. */
export function Verified({ card }: CardProps) {
  const { badge, offer } = useStanding(card);
  return (
    <>
      {badge && (
        <button
          className="badge tone-good catalog-badge nodrag nokey"
          data-tip={t.badgeMeans(badge.catalog)}
          onClick={() => openDetails(card)}
        >
          <BadgeCheck />
          <span className="truncate">{t.verifiedBy(badge.catalog)}</span>
        </button>
      )}
      {offer && (
        <IconButton
          small
          icon={ArrowUpCircle}
          className="catalog-offer nodrag nokey"
          label={t.offer(offer.catalog, offer.version)}
          onClick={() => openUpdate({ card, how: "--verified" })}
        />
      )}
    </>
  );
}
