// Addresses. The host parses them.

import { define, host } from "../host";
import { decode } from "./bytes";

type Pair = [string, string];

const quote = (text: string) =>
  encodeURIComponent(text.toWellFormed())
    .replace(/[!'()~]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`)
    .replaceAll("%20", "+");

const unquote = (text: string) =>
  text
    .replaceAll("+", " ")
    .replace(/(%[\da-f]{2})+/gi, (run) =>
      decode(Uint8Array.from(unescape(run), (byte) => byte.charCodeAt(0))),
    );

function pairsOf(query: string): Pair[] {
  const parts = query.replace(/^\?/, "").split("&").filter(Boolean);
  return parts.map((part) => {
    const [name = "", ...value] = part.split("=");
    return [unquote(name), unquote(value.join("="))];
  });
}

/** Where a query is kept: in itself, or in its address. */
const stores = new WeakMap<object, { pairs: Pair[] }>();

class URLSearchParams {
  constructor(init: string | Iterable<Pair> | Record<string, string> = "") {
    const given =
      typeof init !== "object"
        ? pairsOf(String(init))
        : Symbol.iterator in init
          ? [...init]
          : Object.entries(init);
    stores.set(this, { pairs: given.map(([name, value]) => [String(name), String(value)]) });
  }

  get #pairs() {
    return stores.get(this)?.pairs ?? [];
  }
  set #pairs(pairs) {
    Object.assign(stores.get(this) ?? {}, { pairs });
  }
  get size() {
    return this.#pairs.length;
  }
  get(name: string) {
    return this.getAll(name)[0] ?? null;
  }
  getAll(name: string) {
    return this.#pairs.filter((pair) => pair[0] === name).map((pair) => pair[1]);
  }
  has(name: string, value?: string) {
    return this.getAll(name).some((found) => found === (value ?? found));
  }
  append(name: string, value: string) {
    this.#pairs = [...this.#pairs, [String(name), String(value)]];
  }
  delete(name: string, value?: string) {
    this.#pairs = this.#pairs.filter((pair) => pair[0] !== name || pair[1] !== (value ?? pair[1]));
  }
  set(name: string, value: string) {
    const [at, others] = [[...this.keys()].indexOf(name), this.#pairs.filter((pair) => pair[0] !== name)];
    this.#pairs = others.toSpliced(at < 0 ? others.length : at, 0, [String(name), String(value)]);
  }
  sort() {
    this.#pairs = this.#pairs.toSorted(([a], [b]) => Number(a > b) - Number(a < b));
  }
  forEach(visit: (value: string, name: string, all: this) => void) {
    for (const [name, value] of this) visit(value, name, this);
  }
  keys() {
    return this.#pairs.map((pair) => pair[0]).values();
  }
  values() {
    return this.#pairs.map((pair) => pair[1]).values();
  }
  entries() {
    return this.#pairs.map((pair): Pair => [...pair]).values();
  }
  [Symbol.iterator]() {
    return this.entries();
  }
  toString() {
    return this.#pairs.map((pair) => pair.map(quote).join("=")).join("&");
  }
}

function parse(address: unknown, base?: unknown, part = "", value = "") {
  const text = (given: unknown) => String(given).toWellFormed();
  return host.url(text(address), base === undefined ? undefined : text(base), part, text(value));
}

class URL {
  declare href: string;
  declare search: string;
  #parts: Record<string, string>;

  constructor(address: unknown, base?: unknown) {
    const parts = parse(address, base);
    if (!parts) throw new TypeError(`Invalid URL: ${String(address)}`);
    this.#parts = parts;
  }

  static {
    for (const part of "href origin protocol username password host hostname port pathname search hash".split(
      " ",
    ))
      Object.defineProperty(this.prototype, part, {
        configurable: true,
        get(this: URL) {
          return this.#parts[part];
        },
        set(this: URL, value: string) {
          this.#parts = parse(this.href, undefined, part, value) ?? this.#parts;
        },
      });
  }

  static canParse = (address: unknown, base?: unknown) => parse(address, base) !== undefined;
  static parse = (address: unknown, base?: unknown) =>
    URL.canParse(address, base) ? new URL(address, base) : null;

  get searchParams() {
    const query = new URLSearchParams();
    const get = () => pairsOf(this.search);
    const set = (pairs: Pair[]) => void (this.search = String(new URLSearchParams(pairs)));
    stores.set(query, Object.defineProperty({ pairs: [] }, "pairs", { get, set }));
    return query;
  }
  toString() {
    return this.href;
  }
  toJSON() {
    return this.href;
  }
}

define(globalThis, { URL, URLSearchParams });
