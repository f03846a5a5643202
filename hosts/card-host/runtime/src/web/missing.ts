// What a browser has and a card does not. Reaching for one of these says so on the card's frame.

import { define, lacks } from "../host";

function refuse(what: string): never {
  lacks(what);
  throw new DOMException(`Quiver's cards have no ${what}.`, "NotSupportedError");
}

/** Merely looking, as libraries do to choose a way, is not yet a need. */
const refusing = (what: string) =>
  function () {
    refuse(what);
  };

const assembly = "WebAssembly";

define(globalThis, {
  Worker: refusing("workers"),
  SharedWorker: refusing("workers"),
  AudioContext: refusing("audio"),
  Audio: refusing("audio"),
  WebAssembly: {
    ...Object.fromEntries(
      ["Module", "Instance", "Memory", "Table", "Global"].map((name) => [name, refusing(assembly)]),
    ),
    ...Object.fromEntries(
      ["compile", "compileStreaming", "instantiate", "instantiateStreaming"].map((name) => [
        name,
        async () => refuse(assembly),
      ]),
    ),
    validate: () => false,
  },
});
