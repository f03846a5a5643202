// A community card's manifest, as Quiver has checked it and filled in its defaults.

import type { CardView } from "../../client/wire";
import { usePreferences } from "../../preferences";

export type Text = string | { en: string; ru?: string; zh?: string };
export type Scalar = string | number | boolean;
export interface Size {
  w: number;
  h: number;
}

export interface Permission {
  id: string;
  optional: boolean;
  hosts?: string[];
  reason?: Text;
}

export interface Setting {
  key: string;
  type: "string" | "text" | "number" | "boolean" | "select" | "secret" | "color";
  label: Text;
  description?: Text;
  placeholder?: Text;
  required: boolean;
  scope: "instance" | "package";
  maxLength?: number;
  min?: number;
  max?: number;
  options?: { value: string; label: Text }[];
}

export interface Port {
  id: string;
  label: Text;
  type: string;
}

export interface Manifest {
  name: string;
  displayName: Text;
  version: string;
  description?: Text;
  author?: { name: string };
  card: Record<"defaultSize" | "minSize" | "maxSize", Size>;
  permissions: Permission[];
  settings: Setting[];
  ports: { inputs: Port[]; outputs: Port[] };
  tools: { name: string; description: string }[];
}

const parsed = new WeakMap<CardView, Manifest>();

export function manifestOf(card: CardView): Manifest | undefined {
  if (card.package && !parsed.has(card)) parsed.set(card, JSON.parse(card.package.about) as Manifest);
  return parsed.get(card);
}

export const local = (text: Text = "") =>
  typeof text === "string" ? text : (text[usePreferences.getState().language] ?? text.en);

export const dimensions = ({ w, h }: Size) => ({ width: w, height: h });

/** The highest first. hosts/card-host/src/manifest/permission.rs decides them. */
const RISKS = {
  high: ["agents.output", "agents.prompt", "terminals.write", "network.local", "fs.read", "fs.write"],
  medium: ["cards.connected", "network"],
  low: ["agents.read", "clipboard.write", "canvas.spawn", "background", "usage.read"],
};
export type Risk = keyof typeof RISKS;

export const riskOf = (id: string): Risk =>
  RISKS.low.includes(id) ? "low" : RISKS.medium.includes(id) ? "medium" : "high";

export const byRisk = (permissions: Permission[]) =>
  Object.keys(RISKS).flatMap((risk) => permissions.filter(({ id }) => riskOf(id) === risk));
