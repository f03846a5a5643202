// Loads the entry page, and the scripts and links that it has or later adds.

import * as hidden from "happy-dom/lib/PropertySymbol.js";

import { define, host } from "../host";
import { report } from "../web/console";
import { connect } from "../web/ports";
import { after } from "../web/timers";
import { inside } from "./window";

/** While the page is being parsed, its scripts wait here. */
let parsed: HTMLScriptElement[] | undefined = [];
let inlineModules = 0;
const seen = new WeakSet<Element>();

const isModule = (script: HTMLScriptElement) => script.type === "module";

function run(script: HTMLScriptElement) {
  const isClassic = /^((text|application)\/(x-)?(java|ecma)script)?$/.test(script.type);
  if (!isModule(script) && (!isClassic || script.hasAttribute("nomodule"))) return;
  const address = script.getAttribute("src") ? script.src : "";
  const source = address ? host.text(address) : script.textContent;
  if (source === undefined) {
    script.dispatchEvent(new Event("error"));
    throw new Error(`the script ${script.getAttribute("src")} is not in the package`);
  }
  const loaded = () => void (address && script.dispatchEvent(new Event("load")));
  if (isModule(script)) {
    // The runtime's bytecode has no file name, without which it cannot call `import()`.
    const text = address ? `import ${JSON.stringify(address)};` : source.toWellFormed();
    host.module(`${host.entry}?${++inlineModules}`, text).then(loaded, report);
    return;
  }
  inside(document)[hidden.currentScript] = script;
  try {
    host.script(address || host.entry, source.toWellFormed());
  } finally {
    inside(document)[hidden.currentScript] = null;
  }
  loaded();
}

/** Puts `load` in the place of happy-dom's own loading. It is called once, when the element is in the document. */
function takeOver<T extends HTMLElement>(prototype: T, load: (element: T) => void) {
  const plain = inside<() => void>(HTMLElement.prototype);
  inside(prototype)[hidden.onSetAttribute] = plain[hidden.onSetAttribute];
  inside(prototype)[hidden.connectedToDocument] = function (this: T) {
    plain[hidden.connectedToDocument]?.call(this);
    if (seen.has(this) || this.ownerDocument !== document) return;
    seen.add(this);
    load(this);
  };
}

takeOver(HTMLScriptElement.prototype, (script) => {
  // As in a browser, one that came by `innerHTML` does not run.
  if (inside(script)[hidden.disableEvaluation]) return;
  if (parsed) parsed.push(script);
  else after(0, () => run(script));
});

// A lazy chunk waits for its style sheet's event.
takeOver(HTMLLinkElement.prototype, (link) =>
  after(0, () => {
    const isMissing = link.rel === "stylesheet" && host.text(link.href) === undefined;
    link.dispatchEvent(new Event(isMissing ? "error" : "load"));
  }),
);

function reach(readyState: DocumentReadyState) {
  define(document, { readyState });
  document.dispatchEvent(new Event("readystatechange"));
}

/** Each step has a turn of its own. A module that awaits the host is not waited for. */
export function loadPage() {
  const html = host.text(host.entry);
  if (html === undefined)
    throw new Error(`the entry page ${location.pathname.slice(1)} is not in the package`);
  reach("loading");
  document.write(html);
  const scripts = parsed ?? [];
  parsed = undefined;
  const isDeferred = (script: HTMLScriptElement) => isModule(script) || script.defer;
  for (const script of scripts) if (!isDeferred(script)) after(0, () => run(script));
  after(0, () => reach("interactive"));
  for (const script of scripts) if (isDeferred(script)) after(0, () => run(script));
  after(0, () => document.dispatchEvent(new Event("DOMContentLoaded", { bubbles: true })));
  after(0, () => {
    reach("complete");
    dispatchEvent(new Event("load"));
  });
  after(0, connect);
}
