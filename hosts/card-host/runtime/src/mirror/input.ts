// Turns what the user did in a view into the card's events.
//
// The view cannot wait to hear whether a listener prevents the default, so it goes ahead, and is put right from here.

import type { Id, Input, Mark } from "../../../../../ui/src/mirror/messages";
import { define } from "../host";
import { apply, copyCaret, echo, echoGroup, sendFocus, topModal } from "./controls";
import { scrolled } from "./layout";
import { saw } from "./observers";
import { nodeOf, queue } from "./tree";
import { follow, isLead, resize } from "./views";

type Fields = Record<string, unknown>;

const MODIFIERS: Record<string, string> = {
  Alt: "altKey",
  Control: "ctrlKey",
  Meta: "metaKey",
  Shift: "shiftKey",
};

/** The key or button that is down now was prevented, so what it did in the view does not count. */
let isRefused = false;
/** Nor does the click that the last key may yet cause. */
let isKeyRefused = false;

function classOf(type: string): new (type: string, init: EventInit) => Event {
  if (/pointer|^(click|auxclick|contextmenu)$/.test(type)) return PointerEvent;
  if (/mouse|click/.test(type)) return MouseEvent;
  if (type.startsWith("key")) return KeyboardEvent;
  return type === "wheel" ? WheelEvent : type === "input" ? InputEvent : Event;
}

/** Returns false if a listener prevented the default. */
function dispatch(target: EventTarget, type: string, fields: Fields): boolean {
  const { bubbles = true, cancelable = false, relatedTarget, ...rest } = fields;
  const event = new (classOf(type))(type, { bubbles: !!bubbles, cancelable: !!cancelable, composed: true });
  define(event, {
    ...rest,
    isTrusted: true,
    view: globalThis,
    relatedTarget: nodeOf(relatedTarget as Id) ?? null,
    getModifierState: (name: string) => !!fields[MODIFIERS[name] ?? ""],
  });
  return target.dispatchEvent(event);
}

function submitFrom(box: Element) {
  if (!(box instanceof HTMLInputElement) || /^(button|submit|reset)$/.test(box.type)) return;
  const button = [...(box.form?.elements ?? [])].find(
    (control) => (control as HTMLButtonElement).type === "submit",
  );
  if (button) (button as HTMLElement).click();
  else box.form?.requestSubmit();
}

function onKey(target: HTMLElement, fields: Fields) {
  const isAllowed = dispatch(target, "keydown", fields);
  // A key that an input method has taken cannot be prevented.
  const isComposing = fields.isComposing || fields.keyCode === 229;
  isRefused = isKeyRefused = !isAllowed && !isComposing;
  if (!isAllowed || isComposing || fields.key !== "Escape") return;
  const modal = topModal();
  if (!modal) queue(document.documentElement, () => ["escape"]);
  else if (dispatch(modal, "cancel", { bubbles: false, cancelable: true })) modal.close();
}

function onEvent(view: number, target: HTMLElement, type: string, fields: Fields, mark?: Mark) {
  if (mark !== undefined) echoGroup(target, mark);
  if (type === "keydown" || type === "pointerdown") {
    follow(view);
    isRefused = isKeyRefused = false;
  }
  if (type === "keydown") return onKey(target, fields);
  if (type === "keypress" && isRefused) return;
  if (type === "click" && fields.detail === 0 && isKeyRefused) return void (isKeyRefused = false);
  if (type === "keyup" || type === "pointerup" || type === "pointercancel") isRefused = false;
  const isAllowed = dispatch(target, type, fields);
  if (!isAllowed && /^(pointerdown|mousedown|keypress)$/.test(type)) isRefused = true;
  if (isAllowed && type === "keypress" && fields.key === "Enter") submitFrom(target);
}

export function hear(view: number, input: Input) {
  if (input[0] === "size") return resize(view, [input[1], input[2], input[3]]);
  const target = nodeOf(input[1]);
  if (input[0] === "focus") {
    sendFocus(false, input[2]);
    if (!isRefused && target) target.focus({ preventScroll: true });
    else if (!isRefused) (document.activeElement as HTMLElement | null)?.blur();
  }
  if (!target) return;
  switch (input[0]) {
    case "event":
      return onEvent(view, target, input[2], input[3], input[4]);
    case "edit": {
      const [, , change, mark, fields] = input;
      echo(target, mark);
      const isText = typeof change === "object" && !Array.isArray(change);
      if (
        isText &&
        (isRefused || !dispatch(target, "beforeinput", { ...fields, cancelable: !fields.isComposing }))
      )
        return;
      apply(target, change);
      dispatch(target, "input", fields);
      // In the same turn, so that no view is sent a value that the card has yet to hear of.
      if (Array.isArray(change)) dispatch(target, "change", {});
      return;
    }
    case "caret":
      return copyCaret(target, input[2]);
    case "scroll": {
      scrolled(target, input[2], input[3]);
      const isPage = target === document.documentElement;
      return void (isLead(view) && dispatch(isPage ? document : target, "scroll", { bubbles: isPage }));
    }
    case "saw":
      if (isLead(view)) saw(target, input[2], input[3]);
  }
}
