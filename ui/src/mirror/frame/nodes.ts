// The frame's nodes and files, and the budgets on them.

import { BUDGET, type Halt, type Id, type Input, type Report } from "../messages";

/** Thrown when the card is to be drawn no more. */
export class Halted extends Error {
  constructor(readonly reason: Halt) {
    super(reason);
  }
}

let port: MessagePort | undefined;

export const connect = (given: MessagePort) => (port = given);
export const report = (message: Report) => port?.postMessage(message);
export const tell = (...input: Input) => report({ input });

export const nodes = new Map<Id, Node>();
const ids = new WeakMap<object, Id>();

export const idOf = (node: object | null | undefined) => (node && ids.get(node)) ?? 0;

export function add(id: Id, node: Node) {
  if (nodes.has(id) || !Number.isSafeInteger(id) || id < 1) throw new Halted("malformed");
  if (nodes.size >= BUDGET.nodes) throw new Halted("nodes");
  nodes.set(id, node);
  ids.set(node, id);
}

/** Counts what each node holds of one thing. */
class Tally {
  readonly #held = new Map<Node, Map<string, number>>();
  total = 0;

  constructor(
    readonly most: number,
    readonly reason: Halt,
  ) {}

  hold(node: Node, part: string, amount: number) {
    const parts = this.#held.get(node) ?? new Map<string, number>();
    this.total += amount - (parts.get(part) ?? 0);
    if (amount) parts.set(part, amount);
    else parts.delete(part);
    this.#held.set(node, parts);
    if (!(this.total <= this.most)) throw new Halted(this.reason);
  }

  release(node: Node) {
    for (const amount of this.#held.get(node)?.values() ?? []) this.total -= amount;
    this.#held.delete(node);
  }
}

export const characters = new Tally(BUDGET.characters, "size");
export const pixels = new Tally(BUDGET.canvasPixels, "canvas");

export function drop(id: Id) {
  const node = nodes.get(id);
  if (!node) return;
  nodes.delete(id);
  characters.release(node);
  pixels.release(node);
  (node as ChildNode).remove();
}

const assets = new Map<string, string>();
let assetBytes = 0;

export const fromBase64 = (text: string) => {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
};

export function addAsset(number: number, type: string, base64: string) {
  if (assets.has(`asset:${number}`) || !/^(image|font)\/[\w.+-]+$/.test(type)) return;
  // However small, each costs the browser something.
  assetBytes += Math.max(4096, 0.75 * base64.length);
  if (assetBytes > BUDGET.assetBytes) throw new Halted("size");
  assets.set(`asset:${number}`, URL.createObjectURL(new Blob([fromBase64(base64)], { type })));
}

/** Only a file that the frame has been sent, or an image or font that is in the address itself. */
export const addressFor = (given: string) =>
  /^data:(image\/|font\/|application\/(x-)?font)/.test(given) ? given : assets.get(given);
