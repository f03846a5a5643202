// Canvas 2D. Calls are recorded and played in the views; those since the last clearing are kept for views to come.

import type { Call, Op, Paint } from "../../../../../ui/src/mirror/messages";
import { inside, onChange } from "../dom/window";
import { define, host, lacks } from "../host";
import { fromBase64, toBase64 } from "../web/bytes";
import { addressFor } from "./assets";
import { describers, idOf, queue } from "./tree";
import { ask } from "./views";

/** A canvas that is never cleared keeps only this many calls for a later view. */
const KEPT_CALLS = 50_000;
const CALLS_IN_OP = 500;

const PATH = "moveTo lineTo arc arcTo ellipse rect roundRect bezierCurveTo quadraticCurveTo closePath".split(
  " ",
);
const DRAWING = "beginPath fill stroke fillRect strokeRect fillText strokeText drawImage putImageData".split(
  " ",
);
const STATE = {
  ...{
    fillStyle: "#000000",
    strokeStyle: "#000000",
    globalAlpha: 1,
    globalCompositeOperation: "source-over",
  },
  ...{ lineWidth: 1, lineCap: "butt", lineJoin: "miter", miterLimit: 10, lineDashOffset: 0, filter: "none" },
  ...{ font: "10px sans-serif", textAlign: "start", textBaseline: "alphabetic", direction: "ltr" },
  ...{ shadowBlur: 0, shadowColor: "rgba(0, 0, 0, 0)", shadowOffsetX: 0, shadowOffsetY: 0 },
  ...{ imageSmoothingEnabled: true, imageSmoothingQuality: "low", letterSpacing: "0px", wordSpacing: "0px" },
};

type Matrix = [a: number, b: number, c: number, d: number, e: number, f: number];
const IDENTITY: Matrix = [1, 0, 0, 1, 0, 0];

/** What `save` saves. */
interface Level {
  values: Record<string, unknown>;
  matrix: Matrix;
  dash: number[];
  isClipped: boolean;
}

const freshLevel = (): Level => ({ values: {}, matrix: IDENTITY, dash: [], isClipped: false });

class Painted {
  constructor(readonly paint: Paint) {}
}

class CanvasGradient extends Painted {
  addColorStop(offset: number, color: string) {
    if ("gradient" in this.paint) this.paint.gradient[1].push([offset, color]);
  }
}

class Path2D extends Painted {
  constructor(from: Path2D | string = "") {
    super(typeof from === "string" ? { path: [from, []] } : structuredClone(from.paint));
  }

  static {
    for (const name of [...PATH, "addPath"])
      define(this.prototype, {
        [name](...values: unknown[]) {
          if ("path" in this.paint) this.paint.path[1].push([name, ...values.map(plain)]);
        },
      });
  }
}

class ImageData {
  readonly data: Uint8ClampedArray;
  readonly width: number;
  readonly height: number;

  constructor(first: Uint8ClampedArray | number, second: number) {
    this.data = typeof first === "number" ? new Uint8ClampedArray(4 * first * second) : first;
    this.width = typeof first === "number" ? first : second;
    this.height = this.data.length / 4 / this.width;
  }
}

/** An argument as JSON can carry it. A number that is not finite becomes text, which a context ignores likewise. */
function plain(value: unknown): unknown {
  if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
  if (typeof value !== "object") return value;
  if (value instanceof Painted) return "path" in value.paint ? structuredClone(value.paint) : value.paint;
  if (value instanceof HTMLImageElement) return { image: addressFor(value.src, host.entry) };
  if (value instanceof ImageData) return { pixels: [value.width, toBase64(value.data)] };
  if (value instanceof HTMLCanvasElement)
    return { picture: [value.width, value.height, [...contextOf(value).kept]] };
  return Array.isArray(value) ? value.map(plain) : value;
}

class CanvasRenderingContext2D {
  kept: Call[] = [];
  #unsent: Call[] = [];
  #level = freshLevel();
  #saved: Level[] = [];

  constructor(readonly canvas: HTMLCanvasElement) {}

  static {
    for (const name of [...PATH, ...DRAWING])
      define(this.prototype, {
        [name](...values: unknown[]) {
          this.#record(name, ...values);
        },
      });
    for (const [name, usual] of Object.entries(STATE))
      Object.defineProperty(this.prototype, name, {
        get(this: CanvasRenderingContext2D) {
          return this.#level.values[name] ?? usual;
        },
        set(this: CanvasRenderingContext2D, value: unknown) {
          if (value !== undefined) this.#record("=", name, (this.#level.values[name] = value));
        },
      });
  }

  #record(name: string, ...values: unknown[]) {
    while (values.length && values.at(-1) === undefined) values.pop();
    const call: Call = [name, ...values.map(plain)];
    if (this.kept.push(call) > KEPT_CALLS) this.#keepOnlyState();
    if (!idOf(this.canvas)) return;
    if (!this.#unsent.length || this.#unsent.length >= CALLS_IN_OP) {
      const calls = (this.#unsent = []);
      queue(this.canvas, (id) => ["canvas", id, calls.splice(0)]);
    }
    this.#unsent.push(call);
  }

  #keepOnlyState() {
    this.kept = [...this.#saved, this.#level].flatMap(({ values, matrix, dash }, depth): Call[] => [
      ...(depth ? [["save"] as Call] : []),
      ...Object.entries(values).map(([name, value]): Call => ["=", name, plain(value)]),
      ["setTransform", ...matrix],
      ["setLineDash", dash],
    ]);
  }

  /** All that a new view needs. */
  describe(id: number): Op[] {
    this.#unsent.length = 0;
    const starts = Array.from(
      { length: Math.ceil(this.kept.length / CALLS_IN_OP) },
      (_, at) => at * CALLS_IN_OP,
    );
    return starts.map((start) => ["canvas", id, this.kept.slice(start, start + CALLS_IN_OP)]);
  }

  reset() {
    this.#record("reset");
    [this.kept, this.#level, this.#saved] = [[], freshLevel(), []];
  }
  clearRect(x: number, y: number, width: number, height: number) {
    this.#record("clearRect", x, y, width, height);
    const [a, b, c, d, e, f] = this.#level.matrix;
    const [left, top] = [a * x + e, d * y + f];
    const covers =
      left <= 0 &&
      top <= 0 &&
      left + a * width >= this.canvas.width &&
      top + d * height >= this.canvas.height;
    if (covers && !b && !c && !this.#level.isClipped) this.#keepOnlyState();
  }
  clip(...values: unknown[]) {
    this.#level.isClipped = true;
    this.#record("clip", ...values);
  }
  save() {
    this.#saved.push({ ...this.#level, values: { ...this.#level.values } });
    this.#record("save");
  }
  restore() {
    this.#level = this.#saved.pop() ?? this.#level;
    this.#record("restore");
  }
  setLineDash(dash: Iterable<number>) {
    this.#record("setLineDash", (this.#level.dash = [...dash]));
  }
  getLineDash() {
    return [...this.#level.dash];
  }
  setTransform(...given: Matrix | [DOMMatrix2DInit?]) {
    const { a = 1, b = 0, c = 0, d = 1, e = 0, f = 0 } = given.length === 6 ? {} : (given[0] ?? {});
    const matrix: Matrix = given.length === 6 ? given : [a, b, c, d, e, f];
    if (matrix.every(Number.isFinite)) this.#record("setTransform", ...(this.#level.matrix = matrix));
  }
  getTransform() {
    return new DOMMatrix(this.#level.matrix);
  }
  transform(...[g, h, i, j, k, l]: Matrix) {
    const [a, b, c, d, e, f] = this.#level.matrix;
    this.setTransform(
      a * g + c * h,
      b * g + d * h,
      a * i + c * j,
      b * i + d * j,
      a * k + c * l + e,
      b * k + d * l + f,
    );
  }
  resetTransform() {
    this.setTransform();
  }
  translate(x: number, y: number) {
    this.transform(1, 0, 0, 1, x, y);
  }
  scale(x: number, y: number) {
    this.transform(x, 0, 0, y, 0, 0);
  }
  rotate(angle: number) {
    this.transform(Math.cos(angle), Math.sin(angle), -Math.sin(angle), Math.cos(angle), 0, 0);
  }
  createLinearGradient = gradient("createLinearGradient");
  createRadialGradient = gradient("createRadialGradient");
  createConicGradient = gradient("createConicGradient");
  createPattern(source: unknown, repeat: string | null) {
    return new Painted({ pattern: [plain(source) as Paint, repeat ?? "repeat"] });
  }
  createImageData(first: ImageData | number, height = 0) {
    return typeof first === "number"
      ? new ImageData(first, height)
      : new ImageData(first.width, first.height);
  }
  getImageData(x: number, y: number, width: number, height: number) {
    const pixels = ask<string>(this.canvas, "canvas", "getImageData", x, y, width, height);
    return pixels
      ? new ImageData(new Uint8ClampedArray(fromBase64(pixels).buffer), width)
      : new ImageData(width, height);
  }
  isPointInPath(...values: unknown[]) {
    return ask(this.canvas, "canvas", "isPointInPath", ...values.map(plain)) ?? false;
  }
  isPointInStroke(...values: unknown[]) {
    return ask(this.canvas, "canvas", "isPointInStroke", ...values.map(plain)) ?? false;
  }
  measureText(text: string) {
    return measure(String(this.#level.values.font ?? STATE.font), String(text));
  }
}

const gradient =
  (name: string) =>
  (...values: number[]) =>
    new CanvasGradient({ gradient: [[name, ...values], []] });

/** Without a view, a guess from the size of the font. */
function measure(font: string, text: string): object {
  const size = parseFloat(/[\d.]+px/.exec(font)?.[0] ?? "10");
  const width = 0.55 * size * text.length;
  return (
    ask<object>(document.documentElement, "text", font, text) ?? {
      ...{ width, actualBoundingBoxLeft: 0, actualBoundingBoxRight: width },
      ...{ actualBoundingBoxAscent: 0.75 * size, actualBoundingBoxDescent: 0.25 * size },
      ...{ fontBoundingBoxAscent: 0.9 * size, fontBoundingBoxDescent: 0.25 * size },
    }
  );
}

const CONTEXT = Symbol();
const existing = (node: Node) => inside<CanvasRenderingContext2D | undefined>(node)[CONTEXT];
const contextOf = (canvas: HTMLCanvasElement) =>
  (inside<CanvasRenderingContext2D>(canvas)[CONTEXT] ??= new CanvasRenderingContext2D(canvas));

define(HTMLCanvasElement.prototype, {
  getContext(kind: string) {
    if (kind === "2d") return contextOf(this);
    lacks(kind === "webgpu" ? "WebGPU" : "WebGL");
    return null;
  },
  toDataURL(...values: unknown[]) {
    return ask(this, "canvas", "toDataURL", ...values) ?? "data:,";
  },
});
define(globalThis, { CanvasRenderingContext2D, CanvasGradient, CanvasPattern: Painted, Path2D, ImageData });

onChange(
  (node, attribute) => void ((attribute === "width" || attribute === "height") && existing(node)?.reset()),
);
describers.push((node, id) => existing(node)?.describe(id) ?? []);
