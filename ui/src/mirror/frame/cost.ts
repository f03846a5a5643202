// The budget on CSS that is costly to draw. Each such box gets a surface of its own, and a few hundred of those can
// stop all drawing for seconds.

import { BUDGET } from "../messages";
import { Halted } from "./nodes";

/** Each with what it is when it costs nothing. */
const EFFECTS = Object.entries({
  filter: "none",
  "backdrop-filter": "none",
  "-webkit-backdrop-filter": "none",
  "will-change": "auto",
  "mix-blend-mode": "normal",
});
const COSTLY = ["position", ...EFFECTS.map(([name]) => name)];
const INLINE = [
  '[style*="position" i]',
  '[style*="filter" i]',
  '[style*="will-change" i]',
  '[style*="blend" i]',
  "[filter]",
];
const PSEUDO = /::?(before|after)\b/g;

/** Of the elements that may be costly, each with the pseudo-elements to look at. */
let suspects: Map<string, string[]> | undefined;
let sheets = 0;
let isPlain = false;

export const noteStyle = () => void (suspects = undefined);

/** A nested rule's selector by itself. One that would grow long stands for every element. */
function whole(selector: string, outer: string): string {
  const parts = selector.split("&", 100);
  const isLong = parts.length === 100 || (parts.length - 1) * outer.length > 10_000;
  return isLong ? "*, ::before, ::after" : parts.join(`:is(${outer})`);
}

function collect(rules: CSSRuleList, outer: string, found: Map<string, string[]>) {
  for (const rule of rules) {
    const own = rule instanceof CSSStyleRule ? whole(rule.selectorText, outer) : outer;
    const { style, cssRules } = rule as Partial<CSSStyleRule>;
    const values = COSTLY.map((name) => style?.getPropertyValue(name) ?? "");
    if (values.some((value) => !/^(|static|relative|absolute|sticky|none|auto|normal)$/.test(value))) {
      const selector = own.replace(/(^|[\s>+~,(])(?=::?(before|after)\b)/g, "$1*").replace(PSEUDO, "");
      // A keyframe has no selector, and can be any element's.
      if (!(rule instanceof CSSKeyframeRule))
        found.set(selector, selector === own ? (found.get(selector) ?? [""]) : ["", "::before", "::after"]);
    }
    if (cssRules) collect(cssRules, own.length > 2000 ? "*" : own, found);
  }
}

function matching(selector: string): Iterable<Element> {
  try {
    return document.querySelectorAll(selector);
  } catch {
    return [];
  }
}

/** Goes without effects from now on. */
function makePlain() {
  isPlain = true;
  const sheet = new CSSStyleSheet();
  const rules = EFFECTS.map(([name, plain]) => `${name}:${plain}!important`).join(";");
  sheet.replaceSync(`@layer{*,::before,::after{${rules};transition:none!important}}`);
  document.adoptedStyleSheets = [sheet];
}

/** Call it before each drawing. Returns how many boxes are costly. */
export function audit(): number {
  if (!suspects || sheets !== document.styleSheets.length) {
    [suspects, sheets] = [new Map([[INLINE.join(), [""]]]), document.styleSheets.length];
    for (const sheet of document.styleSheets) collect(sheet.cssRules, "*", suspects);
  }
  const seen = new Map<Element, number>();
  let [fixed, effects] = [0, 0];
  for (const [selector, pseudos] of suspects)
    for (const element of matching(selector)) {
      for (const pseudo of pseudos.slice(seen.get(element) ?? 0)) {
        const style = getComputedStyle(element, pseudo);
        if (style.display === "none" || (pseudo && style.content === "none")) continue;
        if (style.position === "fixed" && ++fixed > BUDGET.fixedBoxes) throw new Halted("css");
        if (EFFECTS.some(([name, plain]) => (style.getPropertyValue(name) || plain) !== plain)) effects++;
      }
      seen.set(element, Math.max(pseudos.length, seen.get(element) ?? 0));
    }
  if (effects <= BUDGET.effects) return fixed + effects;
  // The card's own important rules can outweigh ours.
  if (isPlain) throw new Halted("css");
  makePlain();
  return audit();
}
