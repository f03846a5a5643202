// Carries out one operation.

import { BUDGET, type Id, type Op } from "../messages";
import { elementFor, valueFor } from "./allowed";
import { draw } from "./canvas";
import { focus, reveal, setCaret, setValue } from "./controls";
import { noteStyle } from "./cost";
import { cleanCss } from "./css";
import { mayEscape } from "./events";
import { answer, unwatch, watch } from "./layout";
import { add, addAsset, addressFor, characters, drop, Halted, nodes, pixels, report } from "./nodes";

let isRebuilt = false;

function setAttribute(element: Element, given: string, wanted: string | null) {
  const name = given === "xlink:href" ? "href" : given;
  const value = valueFor(element, name, String(wanted ?? ""), addressFor);
  if (value === undefined && name !== "src" && name !== "href") return;
  if (wanted === null || value === undefined) {
    characters.hold(element, name, 0);
    return element.removeAttribute(name);
  }
  characters.hold(element, name, 16 + name.length + value.length);
  element.setAttribute(name, value);
  if (element instanceof HTMLCanvasElement) pixels.hold(element, "", element.width * element.height);
}

const isStyle = (node: Node) => node instanceof HTMLStyleElement || node instanceof SVGStyleElement;

function put(parent: Node, before: Id, ids: Id[]) {
  // The text of a style element comes only through `cleanCss`.
  if (isStyle(parent)) return;
  let next = nodes.get(before) ?? null;
  // From the end, and only what is out of place: moving a node costs it its focus, scrolling and animations.
  for (const id of ids.toReversed()) {
    const child = nodes.get(id);
    if (!child) continue;
    if (child.parentNode !== parent || child.nextSibling !== next) parent.insertBefore(child, next);
    next = child;
  }
}

/** Call it before the browser lays out what `apply` has built. */
export function checkDepth() {
  if (!isRebuilt) return;
  isRebuilt = false;
  let [element, depth]: [Element | null, number] = [document.documentElement, 0];
  while (element) {
    if (element.firstElementChild) [element, depth] = [element.firstElementChild, depth + 1];
    else {
      while (element && !element.nextElementSibling) [element, depth] = [element.parentElement, depth - 1];
      element = element?.nextElementSibling ?? null;
    }
    if (depth > BUDGET.depth) throw new Halted("depth");
  }
}

function applyTo(element: HTMLElement, op: Op): unknown {
  switch (op[0]) {
    case "attribute":
      return setAttribute(element, op[2], op[3]);
    case "css":
      if (!isStyle(element)) return;
      characters.hold(element, "", op[2].length);
      element.textContent = cleanCss(op[2], addressFor);
      return noteStyle();
    case "root":
      isRebuilt = true;
      if (element instanceof HTMLHtmlElement) document.documentElement.replaceWith(element);
      return;
    case "put":
      isRebuilt = true;
      return put(element, op[2], op[3]);
    case "value":
      characters.hold(element, "", String(op[2]).length);
      return setValue(element, op[2], op[3]);
    case "caret":
      return setCaret(element, op[2], op[3]);
    case "scroll":
      return element.scrollTo({
        left: op[2] ?? undefined,
        top: op[3] ?? undefined,
        behavior: op[4] ? "smooth" : "auto",
      });
    case "reveal":
      return reveal(element, op[2]);
    case "capture":
      return op[3] ? element.setPointerCapture(op[2]) : element.releasePointerCapture(op[2]);
    case "modal":
      if (!(element instanceof HTMLDialogElement)) return;
      element.open = !op[2];
      if (!op[2]) return element.close();
      // Opening a dialog takes the focus, which a card may do only while it has the keyboard.
      return document.hasFocus() ? element.showModal() : void (element.open = true);
    case "canvas":
      return element instanceof HTMLCanvasElement ? draw(element, op[2]) : undefined;
    case "watch":
      return watch(element, op[2], op[3]);
  }
}

/** A promise that a canvas returns is to be waited for. An operation on a node that is not here does nothing. */
export function apply(op: Op): unknown {
  if (/^(ask|scroll|reveal|focus|modal)$/.test(op[0])) checkDepth();
  switch (op[0]) {
    case "element":
      return add(op[1], elementFor(String(op[2]), op[3]));
    case "text": {
      if (!nodes.has(op[1])) add(op[1], new Text());
      const [node, data] = [nodes.get(op[1]), String(op[2])];
      if (!(node instanceof Text)) return;
      characters.hold(node, "", data.length);
      return void (node.data = data);
    }
    case "asset":
      return addAsset(op[1], op[2], op[3]);
    case "take":
      return op[1].forEach((id) => (nodes.get(id) as ChildNode | undefined)?.remove());
    case "drop":
      return op[1].forEach((id) => (unwatch(nodes.get(id)), drop(id)));
    case "focus":
      return focus(nodes.get(op[1]), op[2], op[3]);
    case "ask":
      return report({ answer: answer(nodes.get(op[1]), op[2]) });
    case "escape":
      return mayEscape() ? report({ escape: true }) : undefined;
    case "halt":
      throw new Halted(op[1] === "nodes" ? "nodes" : "malformed");
  }
  const node = nodes.get(op[1]);
  if (node instanceof Element) return applyTo(node as HTMLElement, op);
}
