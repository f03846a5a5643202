// What a card says of itself. Its host has no more authority than the card, so all of it is checked here.

import type { CardView } from "../../client/wire";
import type { Tone } from "../../controls";

export type Fields = Record<string, unknown>;

export const fields = (value: unknown): Fields =>
  typeof value === "object" && value ? (value as Fields) : {};
export const items = (value: unknown, most: number): unknown[] =>
  Array.isArray(value) ? value.slice(0, most) : [];
/** A limit is in characters, each of which may be two UTF-16 units. */
export const text = (value: unknown, most: number) =>
  typeof value === "string" ? [...value.slice(0, 2 * most)].slice(0, most).join("") : "";
export const within = (value: unknown, least: number, most: number) =>
  typeof value === "number" ? Math.min(most, Math.max(least, value)) : undefined;

const TONES = new Map<unknown, Tone>([
  ["accent", "accent"],
  ["success", "good"],
  ["warning", "warn"],
  ["danger", "bad"],
]);
export const tone = (value: unknown) => TONES.get(value) ?? "plain";

function read(json: string | null) {
  let face: Fields = {};
  try {
    face = fields(JSON.parse(json ?? "{}"));
  } catch {
    // Then it says nothing.
  }
  const [status, badge, overview, attention] = [
    fields(face.status),
    fields(face.badge),
    fields(face.overview),
    fields(face.attention),
  ];
  const count = within(badge.count, 0, 1e6);
  return {
    title: text(face.title, 120),
    status: { text: text(status.text, 80), tone: tone(status.tone), isBusy: status.busy === true },
    badge: { text: text(badge.text, 12) || (count ? String(Math.round(count)) : ""), tone: tone(badge.tone) },
    overview: {
      primary: text(overview.primary, 160),
      secondary: text(overview.secondary, 160),
      progress: within(overview.progress, 0, 1),
      icon: text(overview.icon, 40),
      tone: tone(overview.tone),
    },
    attention: { level: text(attention.level, 20), message: text(attention.message, 160) },
    menu: items(face.menu, 12)
      .map(fields)
      .map((item) => ({
        id: text(item.id, 64),
        label: text(item.label, 60),
        icon: text(item.icon, 40),
        isDanger: item.tone === "danger",
        isDisabled: item.disabled === true,
      })),
    lacks: items(face.lacks, 8).map((name) => text(name, 40)),
    trouble: text(face.trouble, 600),
  };
}

const faces = new WeakMap<CardView, ReturnType<typeof read>>();

export function faceOf(card: CardView) {
  const face = faces.get(card) ?? read(card.face);
  faces.set(card, face);
  return face;
}
