// Tells the card what the user does.

import { caretOf, changeOf, isTextBox, isTickBox, markFor, setComposing } from "./controls";
import { idOf, report, tell } from "./nodes";

const POINTER = "down up move over out enter leave"
  .split(" ")
  .flatMap((name) => [`pointer${name}`, `mouse${name}`]);
const TYPES = [
  ...POINTER,
  ..."pointercancel gotpointercapture lostpointercapture click dblclick auxclick contextmenu wheel".split(
    " ",
  ),
  ..."keydown keypress keyup compositionstart compositionupdate compositionend change".split(" "),
  ..."transitionend transitioncancel animationstart animationend animationcancel".split(" "),
];
/** Nothing of the screen, the clipboard or a dragged file. */
const FIELDS =
  `bubbles cancelable altKey ctrlKey metaKey shiftKey detail button buttons clientX clientY pageX pageY x y
  offsetX offsetY movementX movementY pointerId pointerType isPrimary pressure width height deltaX deltaY deltaMode key code
  keyCode charCode which location repeat isComposing data inputType propertyName animationName elapsedTime`.split(
    /\s+/,
  );

/** Set while an operation is applied. What that causes is not the user's doing. */
export const state = { isApplying: false };
let isEscapePressed = false;

/** True once for each press of Escape. */
export function mayEscape(): boolean {
  const was = isEscapePressed;
  isEscapePressed = false;
  return was;
}

function fieldsOf(event: Event): Record<string, unknown> {
  const fields = FIELDS.filter((name) => name in event).map((name) => [name, Reflect.get(event, name)]);
  return { ...Object.fromEntries(fields), relatedTarget: idOf((event as MouseEvent).relatedTarget) };
}

/** Only the latest move of each kind is told, at most once a drawing. */
const moves = new Map<string, () => void>();

function flushMoves() {
  for (const send of moves.values()) send();
  moves.clear();
}

function canScroll(element: Element | null): boolean {
  if (!element) return false;
  const overflows = element.scrollHeight > element.clientHeight || element.scrollWidth > element.clientWidth;
  const allowed = element === document.documentElement ? /auto|scroll|visible/ : /auto|scroll/;
  return (overflows && allowed.test(getComputedStyle(element).overflow)) || canScroll(element.parentElement);
}

/** What a click or a key means is for the card's document to work out, so the frame's must not do it too. */
function preventByRule(event: Event, target: Element) {
  if (event instanceof WheelEvent) {
    const { ctrlKey, metaKey, shiftKey, deltaX, deltaY, deltaMode, clientX, clientY } = event;
    if (!ctrlKey && !metaKey && document.hasFocus()) return;
    if (!ctrlKey && !metaKey && canScroll(target)) return;
    event.preventDefault();
    report({ wheel: { ctrlKey, metaKey, shiftKey, deltaX, deltaY, deltaMode, clientX, clientY } });
  } else if (event instanceof KeyboardEvent) {
    if (event.key === "Escape" && event.type === "keydown") isEscapePressed = true;
  } else if (event.type === "click" || event.type === "auxclick") {
    const active = target.closest("a, button, input, label, select, summary, textarea");
    if (active?.matches("label, summary") || target.closest("a")) event.preventDefault();
    if (active instanceof HTMLLabelElement) active.control?.focus({ preventScroll: true });
  }
}

function onEvent(event: Event) {
  const { type, target } = event;
  if (!(target instanceof Element) || state.isApplying) return;
  preventByRule(event, target);
  if (type === "pointerdown") report({ pressed: true });
  if (type === "compositionstart") setComposing(target);
  if (type === "compositionend") setComposing();
  if (type === "change" && (isTickBox(target) || target instanceof HTMLSelectElement)) return;
  const [id, fields] = [idOf(target), fieldsOf(event)];
  if (!id) return;
  if (type.endsWith("move")) {
    if (!moves.size) requestAnimationFrame(flushMoves);
    return void moves.set(type, () => tell("event", id, type, fields));
  }
  flushMoves();
  if (type === "keydown" && isTextBox(target)) tell("caret", id, caretOf(target));
  if (type === "click" && isTickBox(target)) tell("event", id, type, fields, markFor(target));
  else tell("event", id, type, fields);
}

function onInput(event: Event) {
  const control = event.target;
  const isControl =
    control instanceof HTMLInputElement ||
    control instanceof HTMLTextAreaElement ||
    control instanceof HTMLSelectElement;
  if (isControl && !isTickBox(control))
    tell("edit", idOf(control), changeOf(control), markFor(control), fieldsOf(event));
}

function onFocus(event: FocusEvent) {
  if (state.isApplying || (event.type === "focusout" && event.relatedTarget)) return;
  tell("focus", event.type === "focusin" ? idOf(event.target) : 0, markFor(document));
}

export function listen() {
  const options = { capture: true, passive: false };
  for (const type of TYPES) addEventListener(type, onEvent, options);
  for (const type of ["cancel", "dragstart"])
    addEventListener(type, (event) => event.preventDefault(), options);
  // A file or a link that is dropped on a frame would be opened in it.
  for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault(), options);
  addEventListener("input", onInput, options);
  addEventListener("focusin", onFocus, options);
  addEventListener("focusout", onFocus, options);
  addEventListener(
    "scroll",
    ({ target }) => {
      const element = target instanceof Element ? target : document.documentElement;
      tell("scroll", idOf(element), element.scrollLeft, element.scrollTop);
    },
    options,
  );
  document.addEventListener("selectionchange", () => {
    const box = document.activeElement;
    if (isTextBox(box)) tell("caret", idOf(box), caretOf(box));
  });
  const tellSize = () => tell("size", innerWidth, innerHeight, devicePixelRatio);
  addEventListener("resize", tellSize);
  tellSize();
}
