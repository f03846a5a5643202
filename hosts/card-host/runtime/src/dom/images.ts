// Images load from the package, and know their size without a view.

import * as hidden from "happy-dom/lib/PropertySymbol.js";

import { define } from "../host";
import { decode, fromBase64 } from "../web/bytes";
import { read } from "../web/files";
import { after } from "../web/timers";
import { inside, onChange } from "./window";

type Size = [width: number, height: number];

function jpegSize(data: DataView): Size {
  let at = 2;
  while (![0xc0, 0xc1, 0xc2].includes(data.getUint8(at + 1))) at += 2 + data.getUint16(at + 2);
  return [data.getUint16(at + 7), data.getUint16(at + 5)];
}

function webpSize(data: DataView, kind: string): Size {
  const bits = (at: number, shift: number, count: number) =>
    (data.getUint32(at, true) >>> shift) % 2 ** count;
  if (kind === "X") return [bits(24, 0, 24) + 1, bits(26, 8, 24) + 1];
  return kind === "L" ? [bits(21, 0, 14) + 1, bits(21, 14, 14) + 1] : [bits(26, 0, 14), bits(26, 16, 14)];
}

function svgSize(text: string): Size {
  const tag = /<svg\b[^>]*>/.exec(text)?.[0] ?? "";
  const attribute = (name: string) => new RegExp(`\\s${name}=["']([^"'%]*)["']`).exec(tag)?.[1] ?? "";
  const box = attribute("viewBox").split(/[\s,]+/);
  return [
    parseFloat(attribute("width")) || Number(box[2]) || 300,
    parseFloat(attribute("height")) || Number(box[3]) || 150,
  ];
}

/** Nothing if there is no such image. */
function measure(address: string): Size | undefined {
  try {
    const file = read(address);
    if (!file?.type.startsWith("image/")) return undefined;
    const bytes = fromBase64(file.base64);
    const [data, head] = [new DataView(bytes.buffer), String.fromCharCode(...bytes.subarray(0, 16))];
    if (head.startsWith("\x89PNG")) return [data.getUint32(16), data.getUint32(20)];
    if (head.startsWith("GIF")) return [data.getUint16(6, true), data.getUint16(8, true)];
    if (head.startsWith("\xff\xd8")) return jpegSize(data);
    if (head.includes("WEBP")) return webpSize(data, head.charAt(15));
    return file.type === "image/svg+xml" ? svgSize(decode(bytes)) : [0, 0];
  } catch {
    return undefined;
  }
}

inside(HTMLImageElement.prototype)[hidden.onSetAttribute] = inside(HTMLElement.prototype)[
  hidden.onSetAttribute
];

onChange((image, attribute) => {
  if (attribute !== "src" || !(image instanceof HTMLImageElement)) return;
  const [address, state] = [image.src, inside(image)];
  state[hidden.complete] = false;
  after(0, () => {
    if (image.src !== address) return;
    const size = measure(address);
    [state[hidden.naturalWidth], state[hidden.naturalHeight]] = size ?? [0, 0];
    state[hidden.complete] = true;
    image.dispatchEvent(new Event(size ? "load" : "error"));
  });
});

define(HTMLImageElement.prototype, {
  async decode() {
    await new Promise<void>((resolve) => after(0, resolve));
    if (!measure(this.src)) throw new DOMException("The image cannot be decoded.", "EncodingError");
  },
});
