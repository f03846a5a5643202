// Text as bytes, and randomness.

import { define, host } from "../host";

type Bytes = Uint8Array<ArrayBuffer>;
/** QuickJS has these, and TypeScript does not know them yet. */
const Coded = Uint8Array as unknown as { fromBase64(text: string): Bytes; prototype: { toBase64(): string } };

export const fromBase64 = (text: string) => Coded.fromBase64(text);
export const toBase64 = (bytes: ArrayBufferView) => Coded.prototype.toBase64.call(bytesOf(bytes));
export const encode = (text: string) => fromBase64(btoa(unescape(encodeURIComponent(text.toWellFormed()))));
export const decode = (bytes: Uint8Array) => host.decode(toBase64(bytes));

export const bytesOf = (source: ArrayBufferView | ArrayBuffer) =>
  ArrayBuffer.isView(source)
    ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength)
    : new Uint8Array(source);

export function joined(parts: Uint8Array[]): Bytes {
  const all = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  parts.reduce((at, part) => (all.set(part, at), at + part.length), 0);
  return all;
}

/** How many bytes at the end begin a character and do not finish it. */
function unfinished(bytes: Uint8Array): number {
  for (let count = 1; count <= 3; count++) {
    const byte = bytes.at(-count) ?? 0;
    if (byte >> 6 !== 2) return Math.clz32(~(byte << 24)) > count ? count : 0;
  }
  return 0;
}

class TextEncoder {
  readonly encoding = "utf-8";

  encode(text = "") {
    return encode(String(text));
  }
}

class TextDecoder {
  readonly encoding = "utf-8";
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  #held = new Uint8Array();
  #hasBegun = false;

  constructor(label = "utf-8", options?: TextDecoderOptions) {
    if (!/^utf-?8$/i.test(label)) throw new RangeError(`A card can decode only UTF-8, not ${label}.`);
    this.fatal = options?.fatal ?? false;
    this.ignoreBOM = options?.ignoreBOM ?? false;
  }

  decode(source: BufferSource = new Uint8Array(), options?: TextDecodeOptions) {
    const all = joined([this.#held, bytesOf(source)]);
    const whole = all.subarray(0, all.length - (options?.stream ? unfinished(all) : 0));
    this.#held = all.slice(whole.length);
    const text = decode(whole);
    if (this.fatal && toBase64(encode(text)) !== toBase64(whole))
      throw new TypeError("The data is not UTF-8.");
    const keepsMark = this.ignoreBOM || this.#hasBegun;
    this.#hasBegun = !!options?.stream && (this.#hasBegun || text !== "");
    return keepsMark ? text : text.replace(/^\ufeff/, "");
  }
}

const crypto = {
  getRandomValues<T extends ArrayBufferView>(array: T): T {
    if (array.byteLength > 65536)
      throw new DOMException("At most 65536 bytes at a time.", "QuotaExceededError");
    bytesOf(array).set(fromBase64(host.random(array.byteLength)));
    return array;
  },
  randomUUID() {
    const digits = [...fromBase64(host.random(32))];
    return "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, (mark) => {
      const digit = (digits.pop() ?? 0) & 15;
      return (mark === "x" ? digit : 8 | (digit & 3)).toString(16);
    });
  },
  subtle: {
    async digest(algorithm: AlgorithmIdentifier, data: BufferSource) {
      const name = typeof algorithm === "string" ? algorithm : algorithm.name;
      const digest = host.digest(name.toUpperCase(), toBase64(bytesOf(data)));
      if (digest === undefined) throw new DOMException(`A card has no ${name}.`, "NotSupportedError");
      return fromBase64(digest).buffer;
    },
  },
};

define(globalThis, { TextEncoder, TextDecoder, crypto });
