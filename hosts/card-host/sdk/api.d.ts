// What `connect` gives a card.

import type { Events, Methods } from "./protocol.js";
import type * as V from "./values.js";

/** Takes a listener or a handler away again. */
export type Stop = () => void;

export interface ToolCall {
  agent: { id: string; name: string };
  /** Aborted when the agent gives up, its arrow goes, or the time runs out. */
  signal: AbortSignal;
  deadline: number;
  /** Tells the agent how far the work is. Messages that come too fast are dropped. */
  progress(message: string): void;
}

export interface PortRequest {
  /** The id of the card that asks. */
  from: string;
  /** Aborted when the time runs out. */
  signal: AbortSignal;
}

/** What the app draws for the card, outside its page. */
export interface Face {
  title?: string | null;
  status?: V.Status;
  badge?: V.Badge;
  overview?: V.Overview;
  attention?: V.Attention;
  menu?: (V.MenuItem & { run(): unknown })[];
}

export interface Card {
  /** Kept up to date. It is a new object after each change. */
  readonly context: V.Context;
  /** Hears of each change of `context`: theme, language, size, settings, permissions, peers. */
  watch(listener: () => void): Stop;

  /** Calls any method. It fails with a `CardError`. Calls beyond the host's limit wait their turn. */
  call<M extends keyof Methods>(
    method: M,
    ...params: Parameters<Methods[M]>
  ): Promise<ReturnType<Methods[M]>>;
  on<E extends keyof Events>(event: E, listener: (data: Events[E]) => unknown): Stop;

  /**
   * Serves a tool of the manifest. The host has checked the arguments against its schema. What the handler throws
   * is the agent's error. A call that comes before its handler waits for it, so load your state first.
   */
  tool<Args>(
    name: string,
    handler: (args: Args, call: ToolCall) => string | V.ToolResult | Promise<string | V.ToolResult>,
  ): Stop;
  /** Receives what comes to a `stream` input. The last 100 messages wait for a handler. */
  input<Data>(port: string, handler: (data: Data, message: Events["ports.message"]) => unknown): Stop;
  /** Answers what comes to a `request` input. */
  answer<Data>(port: string, handler: (data: Data, request: PortRequest) => unknown): Stop;
  /** Sends along every arrow that leaves the card, and returns how many cards took it. */
  emit(port: string, data: unknown): Promise<number>;

  /** The stored value, or `fallback` if there is none. */
  load<Value>(key: string, fallback: Value, scope?: V.Scope): Promise<Value>;
  save(key: string, value: unknown, scope?: V.Scope): Promise<void>;

  /** Call it as often as you like: only changes are sent, the newest first, within the host's rates. */
  show(face: Face): void;
  /** Whether the card has a permission. It asks the user for an optional one that it lacks. */
  need(permission: V.Permission): Promise<boolean>;
  /** As `net.fetch`, with a signal. */
  fetch(request: V.FetchRequest, signal?: AbortSignal): Promise<V.FetchResponse>;
  /** The one for the user's language. */
  pick<Words>(all: { en: Words; ru?: Words; zh?: Words }): Words;
}
