// Makes happy-dom's window, and the engine's global object into its likeness.

import "../web/timers";
import "../web/url";
import "../web/files";

import * as hidden from "happy-dom/lib/PropertySymbol.js";
import Window from "happy-dom/lib/window/Window.js";

import { define, host } from "../host";
import { report } from "../web/console";

/** happy-dom keeps its state under symbols. */
export const inside = <T = unknown>(value: object) => value as Record<symbol, T>;

/** A form or a select is a proxy, and happy-dom's own methods see what is behind it. */
export const outer = <T extends Node>(node: T) => inside<T | undefined>(node)[hidden.proxy] ?? node;

const inner = new Window({ url: host.entry, width: host.width, height: host.height });

const CLASSES =
  /^(HTML|SVG|DOM(?!Exception)|XML(?!Http))\w+$|Event$|^(Node\w*|Element|Attr|Text|Comment|CharacterData|Document\w*|ShadowRoot|NamedNodeMap|TreeWalker|Range|Selection|EventTarget|Mutation\w+|Abort\w+|FormData|Headers|Image|DataTransfer|ValidityState|Window)$/;

for (const name of Object.getOwnPropertyNames(inner)) {
  if (CLASSES.test(name)) Reflect.set(globalThis, name, Reflect.get(inner, name));
  else if (name.startsWith("on"))
    Object.defineProperty(globalThis, name, {
      configurable: true,
      get: () => Reflect.get(inner, name),
      set: (handler) => Reflect.set(inner, name, handler),
    });
}

const { document, location, history, screen, customElements, CSS } = inner;
const { addEventListener, removeEventListener, dispatchEvent, getSelection } = inner;

/** The language that the user has chosen, once the protocol has said it. */
export const user = { locale: "en-US" };

define(globalThis, {
  ...{ document, location, history, screen, customElements, CSS },
  ...{ addEventListener, removeEventListener, dispatchEvent, getSelection },
  ...{ window: globalThis, self: globalThis, frameElement: null, origin: "null", isSecureContext: true },
  ...{ innerWidth: host.width, innerHeight: host.height, devicePixelRatio: 1 },
  ...{ open: () => null, alert() {}, confirm: () => false, prompt: () => null, focus() {}, blur() {} },
  navigator: {
    userAgent: "Mozilla/5.0 (X11; Linux) Quiver",
    platform: "Linux",
    vendor: "",
    onLine: true,
    maxTouchPoints: 0,
    hardwareConcurrency: 1,
    get language() {
      return user.locale;
    },
    get languages() {
      return [user.locale];
    },
  },
});
define(document, { defaultView: globalThis });

// A card stays on its one page.
define(inner, {
  [hidden.dispatchError]: (error: unknown) => report(error),
  open(address: string) {
    const [page, hash] = address.split("#");
    if (hash !== undefined && page === location.href.split("#")[0]) location.hash = hash;
    return null;
  },
});
const frame = inner.happyDOM.settings.navigation;
frame.disableMainFrameNavigation = frame.disableChildFrameNavigation = frame.disableFallbackToSetURL = true;
frame.disableChildPageNavigation = true;

// Its animations draw nothing. Without them, libraries animate by setting styles.
for (const name of ["animate", "getAnimations"]) Reflect.deleteProperty(Element.prototype, name);

type Watcher = (node: Node, attribute: string | null) => void;
const watchers: Watcher[] = [];
const reportMutation = inside<(record: MutationRecord) => void>(Node.prototype)[hidden.reportMutation];

/** Calls back at once for each change to any node: to one of its attributes, or else to its text or children. */
export const onChange = (watcher: Watcher) => void watchers.push(watcher);

inside(Node.prototype)[hidden.reportMutation] = function (this: Node, record: MutationRecord) {
  reportMutation?.call(this, record);
  for (const watcher of watchers) watcher(outer(this), record.attributeName);
};

/** Runs `then` after each call of a method, or of a setter. */
export function follow<T extends object>(
  prototype: T,
  name: string,
  then: (self: T, ...values: never[]) => void,
) {
  let owner: object = prototype;
  while (!Object.hasOwn(owner, name)) owner = Object.getPrototypeOf(owner);
  const descriptor = Object.getOwnPropertyDescriptor(owner, name) ?? {};
  const part = descriptor.set ? "set" : "value";
  const first = descriptor[part] as (...values: never[]) => unknown;
  function both(this: T, ...values: never[]) {
    const result = first.apply(this, values);
    then(this, ...values);
    return result;
  }
  Object.defineProperty(prototype, name, { ...descriptor, [part]: both });
}

/** happy-dom's answer, for when no view can give the real one. */
export function guessMedia(query: string): boolean {
  Object.assign(inner, { innerWidth, innerHeight });
  return inner.matchMedia(query).matches;
}
