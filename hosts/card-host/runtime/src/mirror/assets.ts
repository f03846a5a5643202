// A frame can load nothing, so the package's images and fonts are sent to it, each once.

import type { Op } from "../../../../../ui/src/mirror/messages";
import { host } from "../host";
import { typeOf } from "../web/files";

/** As Base64. More would not fit in a message. */
const LARGEST = 12 << 20;
const IMPORT_DEPTH = 4;

/** By address. Each one's number is its place here. */
const assets = new Map<string, number>();
let sent = 0;

/** How the frame is to name what an address leads to. It refuses whatever this leaves as it was. */
export function addressFor(given: string, base: string): string {
  const address = /^(#|data:)/.test(given) ? undefined : URL.parse(given, base)?.href.replace(/[?#].*/, "");
  if (!address?.startsWith(location.origin) || !/^(image|font)\//.test(typeOf(address))) return given;
  if (!assets.has(address)) assets.set(address, assets.size);
  return `asset:${assets.get(address)}`;
}

const IMPORT = /@import\s*(?:url\(\s*)?["']?([^"')\s;]+)["']?\s*\)?([^;]*);/g;
const ADDRESS = /url\(\s*(?:"([^"]*)"|'([^']*)'|([^"')\s]*))\s*\)/gi;

export function cssFor(text: string, base: string, depth = 0): string {
  if (!/url\(|@import/i.test(text)) return text;
  const inline = (_: string, given: string, condition: string) => {
    const address = URL.parse(given, base)?.href ?? "";
    const inner = depth < IMPORT_DEPTH ? cssFor(host.text(address) ?? "", address, depth + 1) : "";
    const layer = /^\s*layer(?:\((.*?)\))?/.exec(condition);
    if (layer) return `@layer ${layer[1] ?? ""}{${inner}}`;
    return condition.trim() ? `@media ${condition}{${inner}}` : inner;
  };
  return text.replace(IMPORT, inline).replace(ADDRESS, (whole, a?: string, b?: string, c?: string) => {
    const address = addressFor(a ?? b ?? c ?? "", base);
    return address.startsWith("asset:") ? `url(${address})` : whole;
  });
}

/** The files that the views do not have yet, or all of them for a new view. */
export function assetOps(all: boolean): Op[] {
  const wanted = [...assets].slice(all ? 0 : sent);
  sent = assets.size;
  return wanted.flatMap(([address, number]): Op[] => {
    const base64 = host.base64(address);
    return base64 && base64.length <= LARGEST ? [["asset", number, typeOf(address), base64]] : [];
  });
}
