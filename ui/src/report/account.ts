// What `quiver report --json` prints. cli/src/report/account.rs makes it.

import type { Verified } from "../client/wire";

export const PARTS = [
  "grants",
  "prompts",
  "commands",
  "files",
  "calls",
  "connections",
  "approvals",
  "refusals",
  "transcripts",
  "gaps",
  "other",
] as const;
export type Part = (typeof PARTS)[number];

export interface Row {
  seq: number;
  time: string;
  source: "logged" | "observed" | "reported";
  what: string;
  text: string;
  detail: string;
  alarm: boolean;
}

export interface Account extends Record<Part, Row[]> {
  card: string;
  kind: string;
  cli: string | null;
  removed: string | null;
  since: string | null;
  until: string | null;
  made: string;
  chain: Verified;
  hosts: { host: string; connections: number; sent: number; received: number; uncounted: number }[];
  unknown: { id: string; text: string }[];
}
