// What may be in the frame. Anything that is not listed here is left out.

import { cleanCss } from "./css";

const words = (list: string) => new Set(list.trim().split(/\s+/));

const HTML = words(`
  html head body style a abbr address article aside b bdi bdo blockquote br button canvas caption center cite code col
  colgroup data datalist dd del details dfn dialog div dl dt em fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6
  header hgroup hr i img input ins kbd label legend li main mark menu meter nav ol optgroup option output p picture pre
  progress q rp rt ruby s samp search section select small span strong sub summary sup table tbody td textarea tfoot th
  thead time tr u ul var wbr`);

// Not `animate` or `set`, which can write any attribute, and not `feImage`.
const SVG = words(`
  svg style a circle clipPath defs desc ellipse foreignObject g image line linearGradient marker mask path pattern polygon
  polyline radialGradient rect stop switch symbol text textPath title tspan use filter feBlend feColorMatrix
  feComponentTransfer feComposite feDropShadow feFlood feFuncA feFuncB feFuncG feFuncR feGaussianBlur feMerge feMergeNode
  feOffset`);

/** Their values are never addresses or CSS. */
const PLAIN = words(`
  id class lang dir title role tabindex hidden inert translate spellcheck inputmode enterkeyhint alt abbr checked cols
  colspan datetime disabled for headers height high label list low max maxlength media min minlength multiple name
  open optimum pattern placeholder readonly required reversed rows rowspan scope selected size span start step value width
  wrap align valign
  viewBox preserveAspectRatio d points pathLength x y x1 y1 x2 y2 cx cy r rx ry fx fy fr dx dy rotate offset textLength
  lengthAdjust startOffset gradientUnits gradientTransform spreadMethod patternUnits patternContentUnits patternTransform
  clipPathUnits maskUnits maskContentUnits markerUnits markerWidth markerHeight refX refY orient filterUnits
  primitiveUnits in in2 result stdDeviation mode operator values tableValues slope intercept k1 k2 k3 k4 transform`);

/** Their values are CSS. */
const STYLED = words(`
  style fill fill-opacity fill-rule stroke stroke-width stroke-opacity stroke-linecap stroke-linejoin stroke-dasharray
  stroke-dashoffset stroke-miterlimit opacity color display visibility overflow clip-path clip-rule mask filter marker-start
  marker-mid marker-end stop-color stop-opacity flood-color flood-opacity font-family font-size font-style font-weight
  letter-spacing text-anchor text-decoration dominant-baseline alignment-baseline baseline-shift paint-order pointer-events
  shape-rendering text-rendering vector-effect transform-origin color-interpolation-filters`);

/** Not `file` or `image`. */
const INPUT_TYPES = words(`
  button checkbox color date datetime-local email hidden month number password radio range reset search submit tel text time
  url week`);

/** The address that the frame may use for one that a card gave, if any. */
export type Addresses = (given: string) => string | undefined;

/** The element to make for one that a card asks for. One that is not allowed becomes a template, which shows nothing. */
export function elementFor(name: string, isSvg: boolean): Element {
  if (isSvg && SVG.has(name)) return document.createElementNS("http://www.w3.org/2000/svg", name);
  // The frame defines no custom element, so one is a plain box.
  const isAllowed = !isSvg && (HTML.has(name) || /^[a-z][a-z\d]*-[a-z\d-]+$/.test(name));
  const element = document.createElement(isAllowed ? name : "template");
  // The browser is not to offer what the user has typed or saved elsewhere.
  if (/^(input|textarea|select|form)$/.test(name)) element.setAttribute("autocomplete", "off");
  // A control is part of no form. It could submit one, and its name would hide the form's own methods from this script.
  if (/^(input|textarea|select|button|fieldset|output)$/.test(name)) element.setAttribute("form", "");
  return element;
}

/** The value to set, or nothing if the attribute is to be left out. */
export function valueFor(
  element: Element,
  name: string,
  value: string,
  addresses: Addresses,
): string | undefined {
  const { localName } = element;
  // These would hide a member of the document or of a form.
  if (name === "name" && (localName === "img" || localName === "form")) return undefined;
  if (name === "id" && localName === "img" && value in HTMLElement.prototype) return undefined;
  if (PLAIN.has(name) || /^(aria|data)-[\w.-]+$/.test(name)) return value;
  if (STYLED.has(name)) return cleanCss(value, addresses);
  if (name === "type")
    return localName !== "input" || INPUT_TYPES.has(value.toLowerCase()) ? value : "hidden";
  if (name === "src") return localName === "img" ? addresses(value) : undefined;
  if (name !== "href") return undefined;
  // A link keeps its look and its place in the order of Tab. The card hears the click, and knows where it leads.
  if (localName === "a") return "#";
  if (localName === "image") return addresses(value);
  return element instanceof SVGElement && /^#[^\s/]*$/.test(value) ? value : undefined;
}
