// Plays a card's calls on a 2D context.

import { BUDGET, type Call, type Paint } from "../messages";
import { cleanCss } from "./css";
import { addressFor, fromBase64, Halted } from "./nodes";

const METHODS = new Set(
  `moveTo lineTo arc arcTo ellipse rect roundRect bezierCurveTo quadraticCurveTo closePath addPath beginPath fill stroke clip
  clearRect fillRect strokeRect fillText strokeText drawImage putImageData save restore setTransform setLineDash
  createLinearGradient createRadialGradient createConicGradient isPointInPath isPointInStroke`.split(/\s+/),
);
const PROPERTIES = new Set(
  `fillStyle strokeStyle globalAlpha globalCompositeOperation lineWidth lineCap lineJoin miterLimit lineDashOffset filter font
  textAlign textBaseline direction shadowBlur shadowColor shadowOffsetX shadowOffsetY imageSmoothingEnabled
  imageSmoothingQuality letterSpacing wordSpacing`.split(/\s+/),
);
const KEPT_IMAGES = 256;
/** Of one reading. */
const READ_PIXELS = 2 << 20;

const images = new Map<string, HTMLImageElement>();
/** Of the canvases that one operation makes to copy from. */
let sparePixels = 0;

function revive(context: CanvasRenderingContext2D, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  const paint = value as Paint;
  if ("image" in paint) return images.get(paint.image);
  if ("pixels" in paint)
    return new ImageData(new Uint8ClampedArray(fromBase64(paint.pixels[1]).buffer), paint.pixels[0]);
  if ("pattern" in paint)
    return context.createPattern(revive(context, paint.pattern[0]) as CanvasImageSource, paint.pattern[1]);
  if ("gradient" in paint) {
    const gradient = call(context, context, paint.gradient[0]) as CanvasGradient;
    for (const stop of paint.gradient[1]) gradient.addColorStop(...stop);
    return gradient;
  }
  if ("path" in paint) {
    const path = new Path2D(paint.path[0]);
    for (const step of paint.path[1]) call(context, path, step);
    return path;
  }
  if (!("picture" in paint)) return value;
  const canvas = Object.assign(document.createElement("canvas"), {
    width: paint.picture[0],
    height: paint.picture[1],
  });
  if ((sparePixels += canvas.width * canvas.height) > BUDGET.canvasPixels) throw new Halted("canvas");
  play(canvas, paint.picture[2]);
  return canvas;
}

function call(context: CanvasRenderingContext2D, target: object, [name, ...given]: Call): unknown {
  const values = given.map((value) => revive(context, value));
  if (METHODS.has(name)) return Reflect.apply(Reflect.get(target, name), target, values);
  const [property, value] = values;
  if (name !== "=" || !PROPERTIES.has(property as string)) return undefined;
  return Reflect.set(
    target,
    property as string,
    property === "filter" ? cleanCss(String(value), () => undefined) : value,
  );
}

function play(canvas: HTMLCanvasElement, calls: Call[]) {
  const context = canvas.getContext("2d");
  if (!context) return;
  for (const step of calls) {
    try {
      if (step[0] === "reset") canvas.width += 0;
      else call(context, context, step);
    } catch (error) {
      // In a browser the card would have been thrown this, and the calls after it may well be sound.
      if (error instanceof Halted) throw error;
    }
  }
}

function wanted(value: unknown, found: Set<string>): Set<string> {
  if (typeof value !== "object" || value === null) return found;
  if ("image" in value && typeof value.image === "string") return found.add(value.image);
  for (const inner of Object.values(value)) wanted(inner, found);
  return found;
}

export function draw(canvas: HTMLCanvasElement, calls: Call[]): Promise<void> | undefined {
  sparePixels = 0;
  if (images.size > KEPT_IMAGES) images.clear();
  const loading = [...wanted(calls, new Set())].flatMap((given) => {
    const src = addressFor(given);
    if (!src || images.has(given)) return [];
    const image = Object.assign(new Image(), { src });
    images.set(given, image);
    return [new Promise((resolve) => (image.onload = image.onerror = resolve))];
  });
  return loading.length ? Promise.all(loading).then(() => play(canvas, calls)) : void play(canvas, calls);
}

export function read(canvas: HTMLCanvasElement, step: Call): unknown {
  const context = canvas.getContext("2d");
  const [name, ...values] = step;
  if (name === "toDataURL")
    return canvas.width * canvas.height > READ_PIXELS ? null : canvas.toDataURL(...(values as []));
  if (name !== "getImageData")
    return context && name.startsWith("isPoint") ? call(context, context, step) : null;
  const [x = 0, y = 0, width = 0, height = 0] = values.map(Number);
  if (!context || !(Math.abs(width * height) <= READ_PIXELS)) return null;
  return btoa(
    Array.from(context.getImageData(x, y, width, height).data, (byte) => String.fromCharCode(byte)).join(""),
  );
}
