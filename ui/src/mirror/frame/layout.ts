// Answers the card's questions about layout, and watches what it observes.

import { METRICS, type Question, type Rect, type Watch } from "../messages";
import { read } from "./canvas";
import { Halted, idOf, nodes, tell } from "./nodes";

const WATCHES = 5000;
const SHAPE_METHODS = ["getBBox", "getTotalLength", "getPointAtLength", "getComputedTextLength"];

const rectOf = (rect: DOMRectReadOnly | null): Rect =>
  rect ? [rect.x, rect.y, rect.width, rect.height] : [0, 0, 0, 0];

/** The numbers among an object's properties, which the browser's own objects do not show to JSON. */
function numbersOf(value: object): object {
  const numbers: Record<string, number> = {};
  for (const name in value) {
    const member: unknown = Reflect.get(value, name);
    if (typeof member === "number") numbers[name] = member;
  }
  return numbers;
}

let ruler: CanvasRenderingContext2D | null;

function answerFor(element: HTMLElement, question: Question): unknown {
  switch (question[0]) {
    case "box":
      return [
        rectOf(element.getBoundingClientRect()),
        idOf(element.offsetParent),
        METRICS.map((name) => element[name] ?? 0),
      ];
    case "style": {
      const style = getComputedStyle(element, question[2]);
      return question[1].map((name) => style.getPropertyValue(name));
    }
    case "media":
      return matchMedia(question[1]).matches;
    case "point":
      return idOf(document.elementFromPoint(question[1], question[2]));
    case "text":
      ruler ??= document.createElement("canvas").getContext("2d");
      return ruler && numbersOf(Object.assign(ruler, { font: question[1] }).measureText(question[2]));
    case "shape": {
      const [, method, ...values] = question;
      const result: unknown = SHAPE_METHODS.includes(method)
        ? Reflect.apply(Reflect.get(element, method), element, values)
        : null;
      return result instanceof Object ? numbersOf(result) : result;
    }
    case "canvas": {
      const [, ...call] = question;
      return element instanceof HTMLCanvasElement ? read(element, call) : null;
    }
  }
}

/** The card is waiting, so there is always an answer. */
export function answer(node: Node | undefined, question: Question): unknown {
  try {
    return (node instanceof Element ? answerFor(node as HTMLElement, question) : null) ?? null;
  } catch {
    return null;
  }
}

/** What ends each watch, by its node and key. */
const watches = new Map<Node, Map<number, () => void>>();
let count = 0;

function start(element: Element, what: Watch, saw: (seen: unknown) => void): () => void {
  if (what[0] === "media") {
    const list = matchMedia(what[1]);
    (list.onchange = () => saw(list.matches))();
    return () => (list.onchange = null);
  }
  const resized = ({ contentRect, borderBoxSize: [box] }: ResizeObserverEntry) =>
    saw([rectOf(contentRect), box?.inlineSize, box?.blockSize]);
  const crossed = (it: IntersectionObserverEntry) =>
    saw([
      it.isIntersecting,
      it.intersectionRatio,
      ...[it.boundingClientRect, it.intersectionRect, it.rootBounds].map(rectOf),
    ]);
  const root = what[0] === "intersect" && nodes.get(what[1]);
  const observer =
    what[0] === "resize"
      ? new ResizeObserver((entries) => entries.forEach(resized))
      : new IntersectionObserver((entries) => entries.forEach(crossed), {
          root: root instanceof Element ? root : document,
          rootMargin: what[2],
          threshold: what[3],
        });
  observer.observe(element);
  return () => observer.disconnect();
}

function end(node: Node, key: number) {
  watches.get(node)?.get(key)?.();
  if (watches.get(node)?.delete(key)) count--;
}

export function watch(element: Element, key: number, what: Watch | null) {
  end(element, key);
  if (!what) return;
  const stop = start(element, what, (seen) => tell("saw", idOf(element), key, seen));
  watches.set(element, (watches.get(element) ?? new Map<number, () => void>()).set(key, stop));
  if (++count > WATCHES) throw new Halted("nodes");
}

export function unwatch(node: Node | undefined) {
  if (!node) return;
  for (const key of watches.get(node)?.keys() ?? []) end(node, key);
  watches.delete(node);
}
