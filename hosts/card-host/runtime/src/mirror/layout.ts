// Sizes, places, scrolling and computed styles, which only a view knows.

import { type Id, METRICS, type Op, type Rect } from "../../../../../ui/src/mirror/messages";
import { byProperty, dashed } from "../dom/style";
import { inside } from "../dom/window";
import { define } from "../host";
import { describers, nodeOf, queue } from "./tree";
import { ask } from "./views";

type Box = [Rect, offsetParent: Id, metrics: number[]];

/** Without a view, the outermost elements fill the card, and all others have no size. */
function guess(element: Element): Box {
  const { documentElement, body } = document;
  const fills = element === documentElement || element === body || element.parentNode === body;
  const [width, height] = fills ? [innerWidth, innerHeight] : [0, 0];
  const metrics = METRICS.map((name) =>
    name.endsWith("Width") ? width : name.endsWith("Height") ? height : 0,
  );
  return [[0, 0, width, height], 0, metrics];
}

const boxOf = (element: Element) => ask<Box>(element, "box") ?? guess(element);

const SCROLLED = Symbol();

/** Keeps where an element is scrolled to, for the views to come. */
export function scrolled(element: Element, left: number, top: number) {
  inside(element)[SCROLLED] = [left, top];
}

describers.push((element, id): Op[] => {
  const place = inside<[number, number] | undefined>(element)[SCROLLED];
  return place ? [["scroll", id, ...place, false]] : [];
});

type Place = [options?: ScrollToOptions] | [left: number, top: number];

const optionsOf = ([first, top]: Place): ScrollToOptions =>
  typeof first === "number" ? { left: first, top } : (first ?? {});

function scrollTo(this: Element, ...place: Place) {
  const { left = null, top = null, behavior } = optionsOf(place);
  queue(this, (id) => ["scroll", id, left, top, behavior === "smooth"]);
}

function scrollBy(this: Element, ...place: Place) {
  const { left = 0, top = 0, behavior } = optionsOf(place);
  this.scrollTo({ left: this.scrollLeft + left, top: this.scrollTop + top, behavior });
}

const SETTERS: Record<string, (this: Element, value: number) => void> = {
  scrollLeft(left) {
    this.scrollTo({ left });
  },
  scrollTop(top) {
    this.scrollTo({ top });
  },
};

for (const [index, name] of METRICS.entries()) {
  function get(this: Element) {
    return boxOf(this)[2][index];
  }
  Reflect.deleteProperty(HTMLElement.prototype, name);
  const { prototype } = name.startsWith("offset") ? HTMLElement : Element;
  Object.defineProperty(prototype, name, { configurable: true, get, set: SETTERS[name] });
}

define(Element.prototype, {
  scroll: scrollTo,
  scrollTo,
  scrollBy,
  getBoundingClientRect() {
    return new DOMRect(...boxOf(this)[0]);
  },
  getClientRects() {
    const rect = this.getBoundingClientRect();
    return rect.width || rect.height ? [rect] : [];
  },
  scrollIntoView(options: boolean | ScrollIntoViewOptions = true) {
    const block = typeof options === "object" ? options.block : options ? "start" : "end";
    queue(this, (id) => ["reveal", id, block ?? "start"]);
  },
});

define(HTMLElement.prototype, {
  get offsetParent() {
    return nodeOf(boxOf(this)[1]) ?? null;
  },
});

type Shape = Record<"x" | "y" | "width" | "height", number>;

define(SVGGraphicsElement.prototype, {
  getBBox() {
    const box = ask<Shape>(this, "shape", "getBBox");
    return new DOMRect(box?.x, box?.y, box?.width, box?.height);
  },
  getTotalLength() {
    return ask(this, "shape", "getTotalLength") ?? 0;
  },
  getComputedTextLength() {
    return ask(this, "shape", "getComputedTextLength") ?? 0;
  },
  getPointAtLength(length: number) {
    const point = ask<Shape>(this, "shape", "getPointAtLength", length);
    return new DOMPoint(point?.x, point?.y);
  },
});
for (const name of ["getTotalLength", "getPointAtLength"])
  Reflect.deleteProperty(SVGGeometryElement.prototype, name);
Reflect.deleteProperty(Object.getPrototypeOf(SVGTextPathElement.prototype), "getComputedTextLength");

/** What libraries nearly always read together, and what each is when no view can say. */
const USUAL: Record<string, string> = {
  ...{ display: "block", position: "static", visibility: "visible", direction: "ltr", opacity: "1" },
  ...{ overflow: "visible", "overflow-x": "visible", "overflow-y": "visible", "box-sizing": "content-box" },
  ...{
    width: "auto",
    height: "auto",
    "font-size": "16px",
    "container-type": "normal",
    "will-change": "auto",
  },
  ...Object.fromEntries(
    "transform translate scale rotate perspective filter backdrop-filter contain animation-name max-width max-height"
      .split(" ")
      .map((name) => [name, "none"]),
  ),
  ...Object.fromEntries(
    ["top", "right", "bottom", "left"]
      .flatMap((side) => [`padding-${side}`, `margin-${side}`, `border-${side}-width`])
      .map((name) => [name, "0px"]),
  ),
};
const USUAL_NAMES = Object.keys(USUAL);

function getComputedStyle(element: HTMLElement, pseudo?: string | null) {
  function getPropertyValue(given: string): string {
    const name = dashed(given);
    const names = name in USUAL ? USUAL_NAMES : [name];
    const value = ask<string[]>(element, "style", names, pseudo ?? "")?.[names.indexOf(name)];
    if (value !== undefined) return value;
    // A custom property is inherited.
    let owner: HTMLElement | null = element;
    while (name.startsWith("--") && owner && !owner.style.getPropertyValue(name)) owner = owner.parentElement;
    return owner?.style.getPropertyValue(name) || (USUAL[name] ?? "");
  }
  const style = { getPropertyValue, setProperty() {}, item: () => "", length: 0 };
  return new Proxy(style, byProperty);
}

const root = () => document.documentElement;

define(document, {
  elementFromPoint: (x: number, y: number) => nodeOf(ask<Id>(root(), "point", x, y) ?? 0) ?? null,
});
define(globalThis, {
  getComputedStyle,
  scroll: (...place: Place) => scrollTo.apply(root(), place),
  scrollTo: (...place: Place) => scrollTo.apply(root(), place),
  scrollBy: (...place: Place) => scrollBy.apply(root(), place),
});
for (const [name, metric] of Object.entries({ X: "scrollLeft", Y: "scrollTop" } as const))
  for (const alias of [`scroll${name}`, `page${name}Offset`])
    Object.defineProperty(globalThis, alias, { configurable: true, get: () => root()[metric] });
