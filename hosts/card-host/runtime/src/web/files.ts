// Blobs, and `fetch`, which reads the card's own package and nothing else.

import { define, host } from "../host";
import { bytesOf, decode, encode, fromBase64, joined, toBase64 } from "./bytes";

const TYPES: Record<string, string> = {
  ...Object.fromEntries(["png", "jpeg", "gif", "webp", "avif", "bmp"].map((name) => [name, `image/${name}`])),
  ...Object.fromEntries(["woff", "woff2", "ttf", "otf"].map((name) => [name, `font/${name}`])),
  ...{ jpg: "image/jpeg", svg: "image/svg+xml", ico: "image/x-icon", json: "application/json" },
  ...{ html: "text/html", css: "text/css", js: "text/javascript", mjs: "text/javascript", txt: "text/plain" },
};

export const typeOf = (address: string) =>
  TYPES[/\.(\w+)([?#].*)?$/.exec(address)?.[1]?.toLowerCase() ?? ""] ?? "application/octet-stream";

/** A file of the package, or the content of a `data:` address. */
export function read(address: string): { type: string; base64: string } | undefined {
  const [head, type = "", isBase64] = /^data:([^;,]*)[^,]*?(;base64)?,/.exec(address) ?? [];
  if (!head) {
    const base64 = host.base64(address);
    return base64 === undefined ? undefined : { type: typeOf(address), base64 };
  }
  const content = unescape(address.slice(head.length));
  return { type, base64: isBase64 ? content : btoa(content) };
}

type Part = string | Blob | ArrayBuffer | ArrayBufferView;
const contents = new WeakMap<object, Uint8Array>();

function contentOf(part: Part): Uint8Array {
  if (part instanceof ArrayBuffer || ArrayBuffer.isView(part)) return bytesOf(part);
  return (typeof part === "object" && contents.get(part)) || encode(String(part));
}

class Body {
  constructor(parts: Part[]) {
    contents.set(this, joined(parts.map(contentOf)));
  }
  async bytes() {
    return contents.get(this)?.slice() ?? new Uint8Array();
  }
  async arrayBuffer() {
    return (await this.bytes()).buffer;
  }
  async text() {
    return decode(await this.bytes());
  }
}

class Blob extends Body {
  readonly type: string;

  constructor(parts: Part[] = [], options?: BlobPropertyBag) {
    super(parts);
    this.type = options?.type ?? "";
  }
  get size(): number {
    return contentOf(this).length;
  }
  slice(start?: number, end?: number, type?: string): Blob {
    return new Blob([contentOf(this).subarray(start, end)], { type });
  }
}

class File extends Blob {
  readonly lastModified = Date.now();

  constructor(
    parts: Part[],
    readonly name: string,
    options?: BlobPropertyBag,
  ) {
    super(parts, options);
  }
}

class Response extends Body {
  readonly status: number;
  readonly statusText: string;
  readonly ok: boolean;
  readonly headers: Headers;
  url = "";

  constructor(body?: Part | null, init?: ResponseInit) {
    super([body ?? ""]);
    this.status = init?.status ?? 200;
    this.statusText = init?.statusText ?? "";
    this.ok = this.status >= 200 && this.status < 300;
    this.headers = new Headers(init?.headers);
  }
  async json(): Promise<unknown> {
    return JSON.parse(await this.text());
  }
  async blob() {
    return new Blob([await this.bytes()], { type: this.headers.get("content-type") ?? "" });
  }
}

async function fetch(given: string | URL) {
  const { href, origin, protocol } = new URL(given, document.baseURI);
  if (origin !== location.origin && protocol !== "data:")
    throw new TypeError(
      "A card can fetch only its own files. For the network, use the protocol's net.fetch.",
    );
  const file = read(href);
  const response = file
    ? new Response(fromBase64(file.base64), { statusText: "OK", headers: { "content-type": file.type } })
    : new Response(null, { status: 404, statusText: "Not Found" });
  return Object.assign(response, { url: href });
}

define(globalThis, { Blob, File, Response, fetch });
define(URL, {
  // The address holds the content, so there is nothing to free.
  createObjectURL: (blob: Blob) => `data:${blob.type};base64,${toBase64(contentOf(blob))}`,
  revokeObjectURL() {},
});
