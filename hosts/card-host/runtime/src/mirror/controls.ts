// What is neither an attribute nor a child: values, the caret, the focus, captured pointers and modal dialogs.

import type { Caret, Edit, Mark, Op, Value } from "../../../../../ui/src/mirror/messages";
import { follow, inside, onChange } from "../dom/window";
import { define, lacks } from "../host";
import { describers, idOf, queue } from "./tree";

type TextBox = HTMLInputElement | HTMLTextAreaElement;

const [MARK, IS_QUEUED, IS_MODAL] = [Symbol(), Symbol(), Symbol()];
const markOf = (control: Element) => inside<Mark | undefined>(control)[MARK] ?? "";
let focusMark: Mark = "";
let focusChanges = 0;
/** Set while the caret is moved to where the view has it. */
let isCopying = false;

const isTickBox = (node: Node): node is HTMLInputElement =>
  node instanceof HTMLInputElement && (node.type === "checkbox" || node.type === "radio");

function valueOf(control: Element): Value | undefined {
  if (control instanceof HTMLSelectElement)
    return [...control.options].flatMap((option, index) => (option.selected ? [index] : []));
  if (isTickBox(control)) return control.checked;
  return control instanceof HTMLInputElement || control instanceof HTMLTextAreaElement
    ? control.value
    : undefined;
}

/** The views get the value at the next flush, whether or not it has changed. */
export function echo(control: Element | null, mark?: Mark) {
  if (!control) return;
  const state = inside(control);
  if (mark !== undefined) state[MARK] = mark;
  state[IS_QUEUED] = true;
  queue(control, (id) => {
    const value = state[IS_QUEUED] ? valueOf(control) : undefined;
    state[IS_QUEUED] = false;
    return value === undefined ? undefined : ["value", id, value, markOf(control)];
  });
}

/** Ticking one radio button clears the others. */
export function echoGroup(control: Element, mark?: Mark) {
  echo(control, mark);
  if (!(control instanceof HTMLInputElement) || control.type !== "radio") return;
  for (const other of document.querySelectorAll<HTMLInputElement>("input[type=radio]"))
    if (other.name === control.name) echo(other);
}

/** Through the prototype, since React watches the element's own property to tell its changes from the user's. */
const write = (control: Element, value: string) =>
  Reflect.set(Object.getPrototypeOf(control), "value", value, control);

/** An edit counts from the end, so it still lands well if the card has changed the text in the meantime. */
export function apply(control: Element, change: Edit | Value) {
  if (Array.isArray(change)) {
    const { options, multiple } = control as HTMLSelectElement;
    if (multiple) [...options].forEach((option, index) => (option.selected = change.includes(index)));
    else (control as HTMLSelectElement).selectedIndex = change[0] ?? -1;
  } else if (typeof change === "object") {
    const { value } = control as TextBox;
    const end = Math.max(0, value.length - change.tail);
    const head = value.slice(0, Math.max(0, end - change.removed)) + change.added;
    write(control, head + value.slice(end));
    copyCaret(control, [head.length, head.length, "none"]);
  } else write(control, String(change));
}

export function copyCaret(control: Element, caret: Caret) {
  if (typeof (control as TextBox).selectionStart !== "number") return;
  isCopying = true;
  try {
    (control as TextBox).setSelectionRange(...caret);
  } finally {
    isCopying = false;
  }
}

function sendCaret(box: TextBox) {
  if (isCopying) return;
  const caret: Caret = [
    box.selectionStart ?? 0,
    box.selectionEnd ?? box.value.length,
    box.selectionDirection ?? "none",
  ];
  echo(box);
  queue(box, (id) => ["caret", id, caret, markOf(box)]);
}

/** The views are told only where the focus ends up. */
export function sendFocus(reveal = false, mark = focusMark) {
  const turn = ++focusChanges;
  focusMark = mark;
  queue(document.documentElement, () => {
    const { activeElement, body } = document;
    return turn === focusChanges
      ? ["focus", activeElement === body ? 0 : idOf(activeElement), reveal, mark]
      : undefined;
  });
}

for (const prototype of [HTMLInputElement.prototype, HTMLTextAreaElement.prototype] as TextBox[]) {
  follow(prototype, "value", (box) => echo(box));
  for (const name of ["select", "setSelectionRange", "setRangeText", "selectionStart", "selectionEnd"])
    follow(prototype, name, sendCaret);
}
follow(HTMLInputElement.prototype, "checked", (box) => echoGroup(box));
follow(
  HTMLInputElement.prototype,
  "dispatchEvent",
  (box, event: Event) => event.type === "click" && echoGroup(box),
);
for (const name of ["value", "selectedIndex"])
  follow(HTMLSelectElement.prototype, name, (select) => echo(select));
follow(HTMLOptionElement.prototype, "selected", (option) => echo(option.closest("select")));
follow(HTMLFormElement.prototype, "reset", (form) => [...form.elements].forEach((control) => echo(control)));

for (const { prototype } of [HTMLElement, SVGElement]) {
  follow(prototype, "focus", (_, options?: FocusOptions) => sendFocus(!options?.preventScroll));
  follow(prototype, "blur", () => sendFocus());
}

onChange((node, attribute) => {
  const { localName, parentElement } = node as Element;
  if (attribute === "contenteditable") lacks("rich-text editing");
  else if (
    attribute === null ? /^(select|textarea)$/.test(localName) : /^(value|checked|type)$/.test(attribute)
  )
    echo(node as Element);
  else if (localName === "optgroup") echo(parentElement);
});

follow(Element.prototype, "setPointerCapture", (it, pointer: number) =>
  queue(it, (id) => ["capture", id, pointer, true]),
);
follow(Element.prototype, "releasePointerCapture", (it, pointer: number) =>
  queue(it, (id) => ["capture", id, pointer, false]),
);
follow(Element.prototype, "attachShadow", () => lacks("shadow DOM"));

function setModal(dialog: HTMLDialogElement, isModal: boolean) {
  inside(dialog)[IS_MODAL] = isModal;
  queue(dialog, (id) => ["modal", id, isModal]);
}

follow(HTMLDialogElement.prototype, "showModal", (dialog) => setModal(dialog, true));
follow(HTMLDialogElement.prototype, "close", (dialog) => setModal(dialog, false));
define(HTMLInputElement.prototype, { showPicker() {} });

export const topModal = () => [...document.querySelectorAll("dialog")].findLast((it) => inside(it)[IS_MODAL]);

describers.push((element, id): Op[] => {
  const { localName } = element;
  if (localName === "dialog") return inside(element)[IS_MODAL] ? [["modal", id, true]] : [];
  if (/^(iframe|object|embed)$/.test(localName)) lacks("embedded pages");
  if (/^(video|audio)$/.test(localName)) lacks(localName);
  const value = /^(input|select|textarea)$/.test(localName) ? valueOf(element) : undefined;
  if (value === undefined) return [];
  if (element.getAttribute("type") === "file") lacks("file pickers");
  return [["value", id, value, markOf(element)]];
});
