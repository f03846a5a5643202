// `element.style`. Values are kept as text for the view to judge: happy-dom's own drops those that it does not know.

import "./window";

import { define } from "../host";

const names = new Map<string, string>();

/** `backgroundColor` as `background-color`. */
export function dashed(key: string): string {
  if (key.startsWith("--")) return key;
  let name = names.get(key);
  if (name === undefined) {
    name =
      key === "cssFloat"
        ? "float"
        : key
            .replace(/^webkit/, "Webkit")
            .replace(/[A-Z]/g, "-$&")
            .toLowerCase();
    names.set(key, name);
  }
  return name;
}

/** Cuts CSS after each of `ends` that is outside all brackets, strings and comments. */
export function split(text: string, ends: string): string[] {
  const parts = [];
  let [depth, start] = [0, 0];
  for (const { 0: token, index } of text.matchAll(
    /\/\*[^]*?\*\/|"(?:\\[^]|[^"\\])*"|'(?:\\[^]|[^'\\])*'|\\[^]|[(){};]/g,
  )) {
    if (token === "(" || token === "{") depth++;
    else if (token === ")" || token === "}") depth = Math.max(0, depth - 1);
    if (depth === 0 && ends.includes(token)) parts.push(text.slice(start, (start = index + 1)));
  }
  return [...parts, text.slice(start)].map((part) => part.trim()).filter(Boolean);
}

const IMPORTANT = /\s*!important$/;

class CSSStyleDeclaration {
  #element: Element;
  #values = new Map<string, string>();
  /** The attribute that `#values` were read from. */
  #text = "";

  constructor(element: Element) {
    this.#element = element;
  }

  get #current() {
    if (this.cssText === this.#text) return this.#values;
    this.#text = this.cssText;
    this.#values.clear();
    for (const part of split(this.#text, ";")) {
      const [, name, value] = /^([^:\s]+)\s*:\s*([^]*?)\s*;?$/.exec(part) ?? [];
      if (name && value) this.#values.set(name.startsWith("--") ? name : name.toLowerCase(), value);
    }
    return this.#values;
  }

  get cssText() {
    return this.#element.getAttribute("style") ?? "";
  }
  set cssText(text) {
    this.#element.setAttribute("style", text);
  }
  get length() {
    return this.#current.size;
  }
  item(index: number) {
    return [...this][index] ?? "";
  }
  [Symbol.iterator]() {
    return this.#current.keys();
  }
  getPropertyValue(name: string) {
    return this.#current.get(name)?.replace(IMPORTANT, "") ?? "";
  }
  getPropertyPriority(name: string) {
    return IMPORTANT.test(this.#current.get(name) ?? "") ? "important" : "";
  }
  setProperty(name: string, given: unknown, priority = "") {
    const [values, text] = [this.#current, String(given ?? "").trim()];
    const value = text && priority ? `${text} !important` : text;
    // A value is one value: it cannot bring further properties with it.
    if ((values.get(name) ?? "") === value || (value.includes(";") && split(value, ";").length > 1)) return;
    values.delete(name);
    if (value) values.set(name, value);
    let all = "";
    for (const [key, item] of values) all += `${key}: ${item}; `;
    this.cssText = this.#text = all.trimEnd();
  }
  removeProperty(name: string) {
    const value = this.getPropertyValue(name);
    this.setProperty(name, "");
    return value;
  }
}

/** Makes each property of CSS a property of the object. */
export const byProperty: ProxyHandler<
  Pick<CSSStyleDeclaration, "getPropertyValue" | "setProperty" | "item">
> = {
  get(style, key) {
    if (typeof key === "string" && !(key in style))
      return /^\d/.test(key) ? style.item(Number(key)) : style.getPropertyValue(dashed(key));
    const member: unknown = Reflect.get(style, key);
    return typeof member === "function" && key !== "constructor" ? member.bind(style) : member;
  },
  set(style, key, value) {
    if (typeof key !== "string" || key in style) return Reflect.set(style, key, value);
    style.setProperty(dashed(key), value);
    return true;
  },
  has: (style, key) => typeof key === "string" || key in style,
};

const STYLE = Symbol();

for (const { prototype } of [HTMLElement, SVGElement])
  define(prototype as Element & { [STYLE]?: object }, {
    get style(): unknown {
      return (this[STYLE] ??= new Proxy(new CSSStyleDeclaration(this), byProperty));
    },
    set style(text) {
      this.setAttribute("style", String(text ?? ""));
    },
  });

define(globalThis, { CSSStyleDeclaration });
