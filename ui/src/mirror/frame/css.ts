// Takes out of CSS whatever could name an address. Functions and at-rules that are not listed are made invalid.

import type { Addresses } from "./allowed";

const FUNCTIONS = new Set(
  `var env calc calc-size min max clamp round mod rem abs sign sin cos tan asin acos atan atan2 pow sqrt hypot log exp
  rgb rgba hsl hsla hwb lab lch oklab oklch color color-mix light-dark contrast-color
  linear-gradient radial-gradient conic-gradient repeating-linear-gradient repeating-radial-gradient
  repeating-conic-gradient -webkit-linear-gradient -webkit-radial-gradient
  matrix matrix3d perspective rotate rotate3d rotatex rotatey rotatez scale scale3d scalex scaley scalez skew skewx skewy
  translate translate3d translatex translatey translatez
  blur brightness contrast drop-shadow grayscale hue-rotate invert opacity saturate sepia
  circle ellipse inset path polygon rect shape xywh ray cubic-bezier linear steps scroll view anchor anchor-size
  minmax repeat fit-content attr counter counters format tech local selector style scroll-state
  not and or is where has dir lang nth-child nth-last-child nth-of-type nth-last-of-type host -webkit-any`.split(
    /\s+/,
  ),
);

const AT_RULES = new Set(
  `media supports container layer scope starting-style keyframes -webkit-keyframes font-face property counter-style
  position-try`.split(/\s+/),
);

const ESCAPE = String.raw`\\(?:[\da-f]{1,6}[ \t\n]?|[^\n]|$)`;
const NAME = String.raw`(?:[\w\u0080-\uffff-]|${ESCAPE})+`;
const STRING = String.raw`"(?:[^"\\\n]+|${ESCAPE}|\\\n)*"?|'(?:[^'\\\n]+|${ESCAPE}|\\\n)*'?`;
/** Cuts the text as a browser does, so that nothing hides in what only seems a comment or a string. */
const TOKEN = new RegExp(String.raw`\/\*[^]*?(?:\*\/|$)|${STRING}|(@?)(${NAME})(\(?)`, "gi");
/** The two runs of spaces never meet, or a failure would try every way to share the spaces between them. */
const ADDRESS = /[ \t\n]*(?:(?:"([^"\n]*)"|'([^'\n]*)'|([^"'() \t\n]+))[ \t\n]*)?\)/y;

/** What `url(` is to become, given all that it holds. */
function cleanAddress(given: string, addresses: Addresses): string {
  const address = /^#[\w:.\u0080-\uffff-]+$/.test(given) ? given : addresses(given);
  const quoted = address?.replace(/["\\\n]/g, encodeURIComponent);
  return quoted === undefined ? "refused()" : `url("${quoted}")`;
}

export function cleanCss(given: string, addresses: Addresses): string {
  if (!/[(@]/.test(given)) return given;
  const text = given.replace(/\r\n?|\f/g, "\n").replaceAll("\0", "\ufffd");
  let [clean, done] = ["", 0];
  TOKEN.lastIndex = 0;
  for (let token; (token = TOKEN.exec(text));) {
    const [, at, spelled, opens] = token;
    const name = spelled?.toLowerCase() ?? "";
    if (at ? AT_RULES.has(name) : !opens || FUNCTIONS.has(name)) continue;
    ADDRESS.lastIndex = TOKEN.lastIndex;
    const inside = !at && name === "url" ? ADDRESS.exec(text) : null;
    if (inside) TOKEN.lastIndex = ADDRESS.lastIndex;
    clean += text.slice(done, token.index);
    clean += inside
      ? cleanAddress(inside[1] ?? inside[2] ?? inside[3] ?? "", addresses)
      : `${at}refused${opens}`;
    done = TOKEN.lastIndex;
  }
  return clean + text.slice(done);
}
