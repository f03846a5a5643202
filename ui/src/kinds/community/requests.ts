// What a card asks of the page. Each message is a stranger's, so grants, sizes and rates are checked again here.

import { createElement } from "react";
import { create } from "zustand";

import { nodeOf, reveal } from "../../canvas/camera";
import { resize } from "../../canvas/places";
import { useLive } from "../../client/live";
import type { CardView } from "../../client/wire";
import { toast } from "../../controls";
import { currentArrows, currentCards, openDetails, useView } from "../../shell/view";
import { type Fields, fields, items, text, within } from "./face";
import { manifestOf, type Permission } from "./manifest";
import { ToastWord } from "./OwnWord";
import { t } from "./strings";

export type Send = (message: object) => void;

export type Asked =
  | { type: "confirm"; title: string; message: string; yes: string; no: string; isDanger: boolean }
  | { type: "openLink"; url: URL }
  | { type: "permissions"; permissions: Permission[] };

export interface Question {
  card: CardView;
  asked: Asked;
  /** Until then it waits on the card's frame. */
  isOpen: boolean;
  answer(value: boolean): void;
}

/** A card has one at most, and one at most is open. */
export const useQuestions = create<Question[]>(() => []);

/** The least time between two of a kind, in ms. A little under the protocol's, since delivery is uneven. */
const GAPS = { toast: 1500, copy: 750, focus: 4000, resize: 350, openSettings: 4000 };
/** For this long after a menu item is chosen, the user counts as working in the card. */
const AFTER_MENU_MS = 10_000;
/** For this long after a no, the card's questions wait on its frame. */
const AFTER_NO_MS = 30_000;

/** When each card last did a thing. It outlasts the card's body. */
const times = new Map<string, number>();
const mark = (card: CardView, thing: string) => times.set(`${card.id} ${thing}`, performance.now());
const since = (card: CardView, thing: string) =>
  performance.now() - (times.get(`${card.id} ${thing}`) ?? -Infinity);

function isDue(card: CardView, thing: keyof typeof GAPS): boolean {
  const due = since(card, thing) >= GAPS[thing];
  if (due) mark(card, thing);
  return due;
}

/** Only a card that the user is working in may take the keyboard or move the view. */
function isInUse(card: CardView): boolean {
  const frame =
    useView.getState().expanded === card.id ? document.querySelector(".expanded") : nodeOf(card.id);
  const isFocused = frame?.querySelector(".frame-body")?.contains(document.activeElement) ?? false;
  return !document.querySelector("dialog[open]") && (isFocused || since(card, "menu") < AFTER_MENU_MS);
}

export function openQuestion(card: CardView) {
  useQuestions.setState((all) => all.map((one) => ({ ...one, isOpen: one.card.id === card.id })), true);
}

function question(card: CardView, message: Fields): Asked | undefined {
  if (message.type === "confirm") {
    const [yes, no] = [text(message.confirmLabel, 40), text(message.cancelLabel, 40)];
    const words = { title: text(message.title, 120), message: text(message.message, 1000), yes, no };
    return { type: "confirm", ...words, isDanger: message.tone === "danger" };
  }
  if (message.type === "openLink") {
    const given = text(message.url, 2049);
    const url = given.length <= 2048 && URL.canParse(given) ? new URL(given) : undefined;
    return url?.protocol === "https:" && !url.username && !url.password
      ? { type: "openLink", url }
      : undefined;
  }
  const ids = items(message.ids, 13);
  const permissions = (manifestOf(card)?.permissions ?? []).filter(
    ({ id, optional }) => optional && ids.includes(id) && !card.grants.includes(id),
  );
  return permissions.length > 0 ? { type: "permissions", permissions } : undefined;
}

function ask(card: CardView, message: Fields, send: Send) {
  const reply = (value: boolean) => send({ type: "answer", id: message.id, value });
  const [asked, others] = [question(card, message), useQuestions.getState()];
  if (!asked || others.some((one) => one.card.id === card.id)) return reply(false);
  function answer(value: boolean) {
    if (!useQuestions.getState().some((one) => one.asked === asked)) return;
    useQuestions.setState((all) => all.filter((one) => one.asked !== asked), true);
    if (!value) mark(card, "no");
    reply(value);
  }
  const isOpen = isInUse(card) && since(card, "no") > AFTER_NO_MS && !others.some((one) => one.isOpen);
  useQuestions.setState([...others, { card, asked, isOpen, answer }], true);
}

function copy(card: CardView, value: unknown) {
  if (typeof value !== "string" || value.length > 2 << 20 || !card.grants.includes("clipboard.write")) return;
  const write = () => navigator.clipboard.writeText(value).then(() => toast(t.copied(card.name)));
  // What the user copied elsewhere is not replaced unseen. A browser may also insist on a click of the page's own.
  const offer = () => toast(t.wantsCopy(card.name), { by: card.name, action: { title: t.copy, run: write } });
  if (isInUse(card)) write().catch(offer);
  else offer();
}

function focus(card: CardView, id: unknown) {
  const other = currentCards().find((one) => String(one.id) === String(id));
  const isJoined = currentArrows().some(({ from, to }) =>
    [card, other].every((end) => end?.name === from || end?.name === to),
  );
  if (other && (isJoined || other.maker === card.name) && isInUse(card)) reveal(other, () => undefined);
}

/** Carries out a message from the card's host. */
export function obey(id: number, given: unknown, send: Send) {
  const [card, message] = [useLive.getState().cards.find((one) => one.id === id), fields(given)];
  const [{ type }, sizes] = [message, card && manifestOf(card)?.card];
  if (!card || !sizes) return;
  if (type === "confirm" || type === "openLink" || type === "permissions") ask(card, message, send);
  if (type === "copy" && isDue(card, type)) copy(card, message.text);
  if (type === "focus" && isDue(card, type)) focus(card, message.cardId);
  if (type === "openSettings" && isDue(card, type)) {
    if (isInUse(card)) openDetails(card);
    else
      toast(t.wantsSettings(card.name), {
        by: card.name,
        action: { title: t.show, run: () => openDetails(card) },
      });
  }
  if (type === "toast" && isDue(card, type)) {
    const quote = createElement(ToastWord, { message });
    toast(t.says(card.name), { by: card.name, quote, ms: within(message.durationMs, 1000, 15_000) });
  }
  if (type === "resize" && isDue(card, type)) {
    const [width, height] = (["w", "h"] as const).map((axis) =>
      within(message[axis], sizes.minSize[axis], sizes.maxSize[axis]),
    );
    if (width && height) resize(card, { width, height });
  }
}

/** The cards whose bodies are drawn, and the menu item that waits for one. */
const links = new Map<number, Send>();
let chosen: { card: number; id: string } | undefined;

/** Call this when a card's body can send. It returns what to call when that ends. */
export function attach(card: number, send: Send): () => void {
  links.set(card, send);
  if (chosen?.card === card) send({ type: "menu", id: chosen.id });
  if (chosen?.card === card) chosen = undefined;
  return () => {
    useQuestions
      .getState()
      .find((one) => one.card.id === card)
      ?.answer(false);
    if (links.get(card) === send) links.delete(card);
  };
}

/** A card that is out of sight is brought into view first, since what it does next may need the user. */
export function chooseMenuItem(card: CardView, id: string) {
  mark(card, "menu");
  times.delete(`${card.id} no`);
  const send = links.get(card.id);
  if (send) return send({ type: "menu", id });
  chosen = { card: card.id, id };
  reveal(card);
}
