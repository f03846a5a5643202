import type { Card, Context, Events, Face, PortRequest, ToolCall, ToolResult } from "./card.js";

/** Draws again when the theme, language, size, settings, permissions or peers change. */
export function useCardContext(card: Card): Context;

/** These are `on`, `tool`, `input`, `answer` and `show`, for as long as the component is drawn. */
export function useEvent<E extends keyof Events>(
  card: Card,
  event: E,
  listener: (data: Events[E]) => unknown,
): void;
export function useTool<Args>(
  card: Card,
  name: string,
  handler: (args: Args, call: ToolCall) => string | ToolResult | Promise<string | ToolResult>,
): void;
export function useInput<Data>(
  card: Card,
  port: string,
  handler: (data: Data, message: Events["ports.message"]) => unknown,
): void;
export function useAnswer<Data>(
  card: Card,
  port: string,
  handler: (data: Data, request: PortRequest) => unknown,
): void;
export function useFace(card: Card, face: Face): void;

export interface Stored<Value> {
  /** The value now. Handlers use this, since two calls can come between two renders. */
  get(): Value;
  /** A hook: the value, and a new render when it changes. */
  use(): Value;
  /** Changes it at once, and resolves when it is stored. */
  set(value: Value): Promise<void>;
}

/** Loads one key of the card's storage. Await it before the first render. */
export function stored<Value>(card: Card, key: string, fallback: Value): Promise<Stored<Value>>;
