import type { Card } from "./api.js";
import type { ErrorCode } from "./values.js";

export type * from "./api.js";
export type * from "./protocol.js";
export type * from "./values.js";

/** A refusal or failure of the host's. Its message is fit to show. */
export class CardError extends Error {
  constructor(code: ErrorCode, message: string, data?: unknown);
  readonly code: ErrorCode;
  readonly data: unknown;
}

/** Greets the host and applies its theme. Every call gives the same card. */
export function connect(): Promise<Card>;

/** Makes an element. Children that are strings stay text, and properties such as `onclick` are assigned. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties?: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string | false | undefined)[]
): HTMLElementTagNameMap[Tag];
