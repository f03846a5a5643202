// Stands in for the modules of Node that happy-dom imports (see build.mjs).

import Unused from "./unused";

export const { URL, URLSearchParams, TextEncoder, TextDecoder, performance, crypto: webcrypto } = globalThis;
export {
  Unused as Blob,
  Unused as PerformanceEntry,
  Unused as PerformanceObserver,
  Unused as ReadableStream,
};

export const isIP = () => 0;
export const domainToASCII = String;

export class Buffer extends Uint8Array {
  static alloc = (length: number) => new Uint8Array(length);
}

/** happy-dom runs one script of its own, which copies the language's globals to its window. */
export class Script {
  constructor(readonly source: string) {}

  runInContext(window: object) {
    new Function(this.source).call(window);
  }
}

export default { Script, isContext: () => false, createContext() {} };
