// What this page is looking at. None of it is stored in the kernel.

import { useMemo } from "react";
import { create } from "zustand";

import { useLive } from "../client/live";
import type { ArrowView, CardView } from "../client/wire";

/** What an arrow needs of a card at its end, which may have been removed since. */
export type End = Pick<CardView, "id" | "name" | "kind" | "place" | "path" | "hosts">;

/** An earlier moment, whose arrows the canvas shows in place of the live ones. They cannot be edited. */
export interface Past {
  /** The cards of that time. Only those that are gone have a place here. */
  cards: End[];
  arrows: ArrowView[];
  /** Says which moment it is. */
  label: string;
}

/** What the audit view was opened for. */
export interface AuditFilter {
  card?: string;
  arrow?: number;
}

interface View {
  workspace: string;
  /** Card ids. Either cards or one arrow are selected. */
  selected: number[];
  arrow: number | null;
  /** Whether the selected card's details and settings are open. */
  details: boolean;
  expanded: number | null;
  inbox: boolean;
  audit: AuditFilter | null;
  past: Past | null;
}

const workspaceInAddress = () =>
  new URLSearchParams(`name=${location.hash.slice(1)}`).get("name") || "default";
const NOTHING_CHOSEN = { selected: [], arrow: null, details: false, expanded: null, past: null };

export const useView = create<View>(() => ({
  ...NOTHING_CHOSEN,
  workspace: workspaceInAddress(),
  inbox: false,
  audit: null,
}));

export function openWorkspace(workspace: string) {
  if (workspace === useView.getState().workspace) return;
  useView.setState({ ...NOTHING_CHOSEN, workspace });
  history.replaceState(null, "", `#${workspace}`);
}

addEventListener("hashchange", () => openWorkspace(workspaceInAddress()));
useLive.subscribe(({ status }, before) => {
  const { workspace } = useView.getState();
  const wasThere = before.status?.workspaces.includes(workspace) ?? true;
  if (status && wasThere && !status.workspaces.includes(workspace)) openWorkspace("default");
});

export const selectCards = (selected: number[]) =>
  useView.setState(({ details }) => ({ selected, arrow: null, details: details && selected.length === 1 }));
export const selectArrow = (arrow: number | null) =>
  useView.setState({ selected: [], arrow, details: false });
export const openDetails = (card: CardView) =>
  useView.setState({ selected: [card.id], arrow: null, details: true });
export const expand = (card: CardView | null) => useView.setState({ expanded: card?.id ?? null });
export const openInbox = (inbox: boolean) => useView.setState({ inbox });
export const openAudit = (audit: AuditFilter | null) =>
  useView.setState(audit ? { audit } : { audit, past: null });
export const showPast = (past: Past | null) => useView.setState({ past, arrow: null });

const inWorkspace = <Item extends { workspace: string }>(items: Item[], workspace: string) =>
  items.filter((item) => item.workspace === workspace);

function useInWorkspace<Item extends { workspace: string }>(items: Item[]): Item[] {
  const workspace = useView((view) => view.workspace);
  return useMemo(() => inWorkspace(items, workspace), [items, workspace]);
}

/** The cards and the live arrows of the open workspace. */
export const useCards = () => useInWorkspace(useLive((live) => live.cards));
export const useArrows = () => useInWorkspace(useLive((live) => live.arrows));
export const currentCards = () => inWorkspace(useLive.getState().cards, useView.getState().workspace);
export const currentArrows = () => inWorkspace(useLive.getState().arrows, useView.getState().workspace);
export const useCard = (id: number | null | undefined) =>
  useLive((live) => live.cards.find((card) => card.id === id));

/** The arrows to draw: the live ones, or those of the past. */
export function useShownArrows(): ArrowView[] {
  const live = useLive((state) => state.arrows);
  return useInWorkspace(useView((view) => view.past)?.arrows ?? live);
}

/** The cards that those arrows join. A name may have passed to another card since. */
export function useEnds(): End[] {
  const [cards, past] = [useCards(), useView((view) => view.past)];
  return useMemo(
    () => past?.cards.map((old) => cards.find(({ id }) => id === old.id) ?? old) ?? cards,
    [cards, past],
  );
}
