// Style sheets, as text that is cut into rules only when a card asks for them.

import { define, host } from "../host";
import { split } from "./style";
import { onChange, outer } from "./window";

let changed: (owner: Node) => void = () => {};
/** Calls back when the rules of a style element change, or the list of adopted sheets does. */
export const onSheetChange = (listener: typeof changed) => void (changed = listener);

const ruleOf = (cssText: string) => ({ cssText, selectorText: cssText.split("{", 1)[0]?.trim() });

class CSSStyleSheet {
  #text = "";
  #rules?: ReturnType<typeof ruleOf>[];
  /** A sheet that a script made gets an element too, outside the document, to be mirrored as. */
  readonly ownerNode: Element;

  constructor(owner?: unknown) {
    this.ownerNode = owner instanceof Element ? owner : document.createElement("style");
    sheets.set(this.ownerNode, this);
  }

  get cssRules() {
    return (this.#rules ??= split(this.#text, ";}").map(ruleOf));
  }
  insertRule(rule: string, index = 0) {
    if (index > this.cssRules.length) throw new DOMException("There is no such place.", "IndexSizeError");
    this.cssRules.splice(index, 0, ruleOf(rule));
    changed(this.ownerNode);
    return index;
  }
  deleteRule(index: number) {
    this.cssRules.splice(index, 1);
    changed(this.ownerNode);
  }
  replaceSync(text: string) {
    [this.#text, this.#rules] = [text, undefined];
    changed(this.ownerNode);
  }
  async replace(text: string) {
    this.replaceSync(text);
    return this;
  }
  toString() {
    return this.#rules?.map((rule) => rule.cssText).join("\n") ?? this.#text;
  }
}

const sheets = new WeakMap<Node, CSSStyleSheet>();

export const isSheet = (node: Node) =>
  node instanceof HTMLLinkElement
    ? node.relList.contains("stylesheet")
    : node.nodeName.toLowerCase() === "style";

export function sheetOf(owner: Element): CSSStyleSheet {
  let sheet = sheets.get(owner);
  if (!sheet) {
    sheet = new CSSStyleSheet(owner);
    sheet.replaceSync((owner instanceof HTMLLinkElement ? host.text(owner.href) : owner.textContent) ?? "");
  }
  return sheet;
}

onChange((node, attribute) => {
  const owner = node.nodeType === 3 && node.parentNode ? node.parentNode : node;
  if ((attribute === null || attribute === "href") && sheets.delete(owner)) changed(owner);
});

for (const { prototype } of [HTMLStyleElement, HTMLLinkElement])
  define(prototype as Element, {
    get sheet() {
      return this.isConnected && isSheet(this) ? sheetOf(outer(this)) : null;
    },
  });

const adopted: CSSStyleSheet[] = [];
const adopting = new Proxy(adopted, {
  set: (list, key, value) => (changed(document.documentElement), Reflect.set(list, key, value)),
});
const fonts: CSSStyleSheet[] = [];

/** The elements that stand for sheets which have none in the document. */
export const looseSheets = () => [...fonts, ...adopted].map((sheet) => sheet.ownerNode);

class FontFace {
  readonly status = "loaded";
  readonly loaded = Promise.resolve(this);

  constructor(
    readonly family: string,
    readonly source: string,
    readonly descriptors: FontFaceDescriptors = {},
  ) {}

  load() {
    return this.loaded;
  }
}

define(document, {
  get styleSheets() {
    return [...document.querySelectorAll("style, link")].filter(isSheet).map(sheetOf);
  },
  get adoptedStyleSheets() {
    return adopting;
  },
  set adoptedStyleSheets(list) {
    adopting.splice(0, Infinity, ...list);
  },
  fonts: Object.assign(new EventTarget(), {
    status: "loaded",
    ready: Promise.resolve(),
    check: () => true,
    load: async () => [],
    add({ family, source, descriptors: { weight = "normal", style = "normal" } }: FontFace) {
      const sheet = new CSSStyleSheet();
      const name = JSON.stringify(family);
      sheet.replaceSync(
        `@font-face{font-family:${name};src:${source};font-weight:${weight};font-style:${style}}`,
      );
      fonts.push(sheet);
      changed(document.documentElement);
    },
  }),
});
define(globalThis, { CSSStyleSheet, FontFace });
