// Makes up what a card might draw, and checks what the frame's script has made of it. dom_frame.py runs this.
// The judge is the browser's own parser, and lists of what is dangerous that share nothing with the allow-list.
/* global document, window, getComputedStyle, CSSImportRule, CSSNamespaceRule */

const words = (list) => list.trim().split(/\s+/);

const DANGEROUS = words(`script link meta base iframe frame object embed applet video audio source track
  animate animateMotion animateTransform set feImage`);
const ELEMENTS = [
  ...DANGEROUS,
  ...words(`p b div a img input button form style table td svg image use rect filter pattern textPath linearGradient
    foreignObject x-box template noscript SCRIPT svg:script`),
];
const LOADING = words(`srcset poster background data action formaction ping target srcdoc autofocus usemap is
  xml:base http-equiv attributionsrc download`);
const ATTRIBUTES = [
  ...LOADING,
  ...words(`style style style fill mask filter clip-path marker-end cursor stroke src src href href xlink:href type id
    class name value form onclick onload onerror STYLE SRC Href TYPE data-a aria-label`),
];
const PROPERTIES =
  words(`background-image mask-image list-style-image border-image-source cursor fill stroke filter
  clip-path marker-end shape-outside`);
// Every address is a path on the page's own origin, which dom_frame.py answers itself.
const VALUES =
  words(`/far far?#a #a #/far asset:1 asset:2 data:image/png,x data:text/html,x data:image/png,"),url(/far
  javascript:0 blob:/far file FILE image text querySelector parentElement`);
const OPENERS = words(String.raw`url( url( URL( \75rl( u\72l( \u\r\l( ur\00006c( src( image( image-set(
  -webkit-image-set( cross-fade( var(--a, attr( calc( linear-gradient( -url( 1url( #url( @url( éurl(`);
const SCRAPS = [
  ...words(String.raw`" " ' ' ( ) ) /* */ \ \\ \" \' \) \a ; { } [ ] , : @ # - + . 1 1x e url <!-- --> !important
    @import @IMPORT @\69mport @namespace @media @font-face{src: var(--a) --a: </style>`),
  ..." \n\r\f\t\0\v\u0080\u00a0\u2028",
  "\\\n",
  "\\\r\n",
  "\\41\n",
  "\ud800",
];

/** The operations of one round. The same seed gives the same ones. */
function draw(seed, firstId) {
  let state = seed;
  const below = (count) => {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    return (Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97) >>> 8) % count;
  };
  const pick = (list) => list[below(list.length)];
  const some = (most, make) => Array.from({ length: below(most + 1) }, make).join("");
  const noise = () => (below(3) ? "" : some(3, () => pick(below(4) ? SCRAPS : OPENERS)));
  const address = (quote = pick(["", '"', "'"])) => quote + noise() + pick(VALUES) + noise() + quote;
  const value = () => noise() + pick(OPENERS) + address() + pick([")", ")", " 1x)", "), auto", ""]) + noise();
  const declarations = () =>
    some(4, () => `${pick([...PROPERTIES, "--a"])}:${below(8) ? value() : "var(--a)"};`);
  const sheet = () =>
    some(3, () => (below(5) ? `${noise()}*{${declarations()}}` : `${noise()}@import ${address()};`));

  const [ops, ids] = [[], Array.from({ length: 24 }, (_, at) => firstId + at)];
  ops.push(["element", ids[0], "html", false], ["root", ids[0]]);
  for (const [at, id] of ids.slice(1).entries()) {
    const name = below(5) ? pick(ELEMENTS) : "style";
    ops.push(["element", id, name, below(3) === 0], ["put", ids[below(2) * below(at + 1)], 0, [id]]);
    if (name === "style" && below(4)) ops.push(["css", id, sheet()]);
    else ops.push(["text", id + 50, sheet()], ["put", id, 0, [id + 50]]);
    for (let count = below(5); count > 0; count--) {
      const attribute = pick(ATTRIBUTES);
      const text = /^style$/i.test(attribute) ? declarations() : below(2) ? value() : address("");
      ops.push(["attribute", id, attribute, text]);
    }
  }
  return ops;
}

const isLocal = (address) => /^(#|blob:http|data:(image|font)\/)/.test(address);

function faultOfAttribute(element, { name, value }) {
  if (name.startsWith("on") || LOADING.includes(name)) return true;
  if (/^(src|(xlink:)?href)$/.test(name)) return !isLocal(value);
  return element.localName === "input" && name === "type" && /^(file|image)$/.test(element.type);
}

function* faults() {
  for (const element of document.querySelectorAll("*")) {
    const { localName } = element;
    if (DANGEROUS.includes(localName)) yield `element ${localName}`;
    for (const attribute of element.attributes)
      if (faultOfAttribute(element, attribute))
        yield `attribute ${attribute.name}=${attribute.value} on ${localName}`;
    const style = getComputedStyle(element);
    for (const property of PROPERTIES)
      for (const [, address] of style.getPropertyValue(property).matchAll(/url\("((?:[^"\\]|\\.)*)"/g))
        if (!isLocal(address)) yield `style ${property}: ${address}`;
  }
  for (const sheet of document.styleSheets)
    for (const rule of sheet.cssRules)
      if (rule instanceof CSSImportRule || rule instanceof CSSNamespaceRule) yield `rule ${rule.cssText}`;
}

/** As a frame without any list would. It shows that the checks can fail. */
function applyBlindly(ops) {
  const nodes = new Map();
  for (const [op, id, first, second] of ops) {
    const space = second ? "http://www.w3.org/2000/svg" : "http://www.w3.org/1999/xhtml";
    if (op === "element") nodes.set(id, document.createElementNS(space, first));
    if (op === "root") document.documentElement.replaceWith(nodes.get(id));
    if (op === "put" && nodes.has(second[0])) nodes.get(id).append(nodes.get(second[0]));
    if (op === "css") nodes.get(id).textContent = first;
    if (op === "attribute") nodes.get(id).setAttribute(first, second);
  }
}

const refused = [];
// Fragments are allowed, and for `shape-outside` Chromium takes one to mean the frame's own document.
const note = ({ blockedURI }) => blockedURI === document.URL || refused.push(`policy ${blockedURI}`);
window.addEventListener("securitypolicyviolation", note, true);
const channel = new MessageChannel();
window.postMessage(null, "*", [channel.port2]);

const send = (ops) =>
  new Promise((resolve, reject) => {
    window.onerror = (message) => reject(new Error(message));
    channel.port1.onmessage = ({ data }) => {
      if (data.halt) reject(new Error(`the frame halted: ${data.halt}`));
      if (data.applied) resolve();
    };
    channel.port1.postMessage(JSON.stringify({ ops }));
  });

let lastIds = [];

/** Returns the number of operations, and each fault after the seed at which it was seen. */
window.fuzz = async (firstSeed, rounds, isBlind) => {
  const found = [];
  let count = 0;
  for (let seed = firstSeed; seed < firstSeed + rounds; seed++) {
    const ops = draw(seed, 1 + 100 * seed);
    if (isBlind) applyBlindly(ops);
    else await send([["asset", 1, "image/png", "AA=="], ...ops, ["drop", lastIds]]);
    lastIds = ops.filter(([op]) => op === "element" || op === "text").map(([, id]) => id);
    if (!document.documentElement?.firstChild) throw new Error("nothing was drawn");
    count += ops.length;
    found.push(...[...faults(), ...refused.splice(0)].map((fault) => [seed, fault]));
  }
  // The policy's reports come later.
  await new Promise((resolve) => setTimeout(resolve, 100));
  return [count, [...found, ...refused.splice(0).map((fault) => [firstSeed + rounds - 1, fault])]];
};
