// What the host process gives the runtime (src/engine/natives.rs). A card shares this realm, so the host trusts none
// of it.

export interface Host {
  /** The address of the card's entry page. */
  entry: string;
  zone: string;
  width: number;
  height: number;
  /** Milliseconds since the start. */
  now(): number;
  /** A file of the package, by its address. */
  text(address: string): string | undefined;
  base64(address: string): string | undefined;
  script(address: string, source: string): void;
  module(address: string, source: string): Promise<unknown>;
  /** The default export of one of the runtime's own further bundles. */
  chunk(name: string): unknown;
  /** The parts of an address, after setting one of them if `part` is not empty. */
  url(
    address: string,
    base: string | undefined,
    part: string,
    value: string,
  ): Record<string, string> | undefined;
  /** These three take and give bytes as Base64. */
  random(length: number): string;
  digest(algorithm: string, bytes: string): string | undefined;
  decode(bytes: string): string;
  tell(what: "post" | "loaded" | "trouble" | "lacks" | "memory" | Level, text: string): void;
  /** Sends a list of operations to one view, or with 0 to all that have had some. */
  draw(view: number, ops: string): void;
  /** Sends a question, and waits for the answer. */
  ask(view: number, ops: string): string | undefined;
  /** Whether every view has yet to take what was drawn. */
  congested(): boolean;
}

export type Level = "debug" | "info" | "warn" | "error";

export const host = Reflect.get(globalThis, "host") as Host;
Reflect.deleteProperty(globalThis, "host");

/** Adds members, accessors included, that a card may replace in turn. */
export function define<T extends object>(target: T, members: object & ThisType<T>) {
  Object.defineProperties(target, Object.getOwnPropertyDescriptors(members));
}

const told = new Set<string>();

/** Says on the card's frame that it wanted something that is not there. */
export function lacks(what: string) {
  if (!told.has(what)) host.tell("lacks", what);
  told.add(what);
}
