// Values, the caret and the focus, which both the user and the card change.
//
// Each change by the user gets a mark, which the card's answer carries. An answer with an older mark is dropped: it
// would undo what was typed since.

import type { Caret, Edit, Mark, Value } from "../messages";

type TextBox = HTMLInputElement | HTMLTextAreaElement;

const VIEW = Math.random().toString(36).slice(2);
let count = 0;
/** The marks that the card has yet to answer. The focus's is kept under the document. */
const awaited = new WeakMap<Node, Mark>();
/** What each text box held before the user's next edit. */
const known = new WeakMap<Element, string>();
/** An input method loses its place if the text changes under it, so a value waits here until it is done. */
let composing: { box: Element; value?: [Value, Mark] } | undefined;

export function markFor(node: Node): Mark {
  const mark = `${VIEW}.${++count}`;
  awaited.set(node, mark);
  return mark;
}

function isCurrent(node: Node, mark: Mark): boolean {
  if (awaited.get(node) === mark) awaited.delete(node);
  return !awaited.has(node);
}

export const isTextBox = (node: unknown): node is TextBox =>
  (node instanceof HTMLInputElement || node instanceof HTMLTextAreaElement) && node.selectionStart !== null;

export const isTickBox = (node: unknown): node is HTMLInputElement =>
  node instanceof HTMLInputElement && (node.type === "checkbox" || node.type === "radio");

export const caretOf = (box: TextBox): Caret => [
  box.selectionStart ?? 0,
  box.selectionEnd ?? 0,
  box.selectionDirection ?? "none",
];

/** What the user has just done to a control. */
export function changeOf(control: TextBox | HTMLSelectElement): Edit | Value {
  if (control instanceof HTMLSelectElement) return [...control.selectedOptions].map((option) => option.index);
  const [before, now, caret] = [
    known.get(control) ?? control.defaultValue,
    control.value,
    control.selectionEnd,
  ];
  if (caret === null) return now;
  known.set(control, now);
  let [head, tail] = [0, 0];
  while (tail < Math.min(before.length, now.length - caret) && before.at(-1 - tail) === now.at(-1 - tail))
    tail++;
  while (head < Math.min(before.length, now.length) - tail && before[head] === now[head]) head++;
  return { tail, removed: before.length - tail - head, added: now.slice(head, now.length - tail) };
}

export function setComposing(box?: Element) {
  const ended = composing;
  composing = box && { box };
  // Browsers differ on whether the last `input` comes before this or after.
  if (ended?.value) setTimeout(setValue, 0, ended.box, ...ended.value, true);
  lastAtEnd = count;
}

let lastAtEnd = 0;

export function setValue(control: Element, value: Value, mark: Mark, isLate = false) {
  if (!isCurrent(control, mark) || (isLate && count !== lastAtEnd)) return;
  if (composing?.box === control) composing.value = [value, mark];
  else if (control instanceof HTMLSelectElement && Array.isArray(value)) {
    if (control.multiple)
      for (const option of control.options) option.selected = value.includes(option.index);
    else control.selectedIndex = value[0] ?? -1;
  } else if (isTickBox(control)) control.checked = value === true;
  else if (control instanceof HTMLInputElement || control instanceof HTMLTextAreaElement) {
    if (control.value !== value && !/^(button|submit|reset|hidden)$/.test(control.type)) {
      const tail = control.value.length - (control.selectionEnd ?? 0);
      control.value = String(value);
      const caret = Math.max(0, control.value.length - tail);
      if (isTextBox(control) && hasKeyboard(control)) control.setSelectionRange(caret, caret);
    }
    known.set(control, control.value);
  }
}

/** In WebKit, setting a selection takes the focus too. */
const hasKeyboard = (control: Element) => document.hasFocus() && document.activeElement === control;

let waitingCaret: [Element, Caret] | undefined;

export function setCaret(box: Element, caret: Caret, mark: Mark) {
  if (!isTextBox(box) || !isCurrent(box, mark) || composing?.box === box) return;
  if (hasKeyboard(box)) box.setSelectionRange(...caret);
  else waitingCaret = [box, caret];
}

/** A card moves the focus only within itself: it never takes the keyboard from another. */
export function focus(node: Node | undefined, isRevealed: boolean, mark: Mark) {
  if (!isCurrent(document, mark) || !document.hasFocus()) return;
  if (!(node instanceof HTMLElement || node instanceof SVGElement))
    return (document.activeElement as HTMLElement | null)?.blur();
  node.focus({ preventScroll: true });
  if (waitingCaret?.[0] === node && isTextBox(node)) node.setSelectionRange(...waitingCaret[1]);
  waitingCaret = undefined;
  if (isRevealed) reveal(node, "nearest");
}

/** How far to scroll a box that shows `from` to `to`, for it to show `start` to `end`. */
function shift(start: number, end: number, from: number, to: number, block: string): number {
  if (block === "start") return start - from;
  if (block === "end") return end - to;
  if (block === "center") return (start + end - from - to) / 2;
  return start < from ? start - from : Math.max(0, Math.min(end - to, start - from));
}

/** `scrollIntoView` would scroll the page around the frame as well. */
export function reveal(element: Element, block: string) {
  for (let box = element.parentElement; box; box = box.parentElement) {
    const it = element.getBoundingClientRect();
    const { left, top } = box === document.documentElement ? new DOMRect() : box.getBoundingClientRect();
    const [x, y] = [left + box.clientLeft, top + box.clientTop];
    box.scrollBy(
      shift(it.left, it.right, x, x + box.clientWidth, "nearest"),
      shift(it.top, it.bottom, y, y + box.clientHeight, block),
    );
  }
}
