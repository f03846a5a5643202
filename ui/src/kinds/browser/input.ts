// Passes the user's pointer and keyboard on to the page.

import { isComposing } from "../../controls";
import type { Send } from "./link";

const BUTTONS = ["left", "middle", "right"];
const LINE = 32;
const RESIZE_MS = 150;

const modifiers = (event: MouseEvent | KeyboardEvent) =>
  +event.altKey + 2 * +event.ctrlKey + 4 * +event.metaKey + 8 * +event.shiftKey;

/** `keys` is an unseen field. It has the keyboard, since only a field gets an input method's text. */
export function forward(
  canvas: HTMLCanvasElement,
  keys: HTMLTextAreaElement,
  send: Send,
  signal: AbortSignal,
) {
  // The card may be zoomed, and another viewer may have given the page another size.
  function point({ clientX, clientY }: MouseEvent) {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    const scale = Math.max(canvas.width / width, canvas.height / height);
    return { x: (clientX - left) * scale, y: (clientY - top) * scale };
  }
  function mouse(what: string, event: MouseEvent) {
    const { buttons, detail: count } = event;
    const button = what === "mouseMoved" && !buttons ? "none" : BUTTONS[event.button];
    if (button)
      send({ type: "mouse", what, ...point(event), button, buttons, count, modifiers: modifiers(event) });
  }
  const onCanvas = <K extends keyof HTMLElementEventMap>(
    type: K,
    hear: (event: HTMLElementEventMap[K]) => void,
  ) => canvas.addEventListener(type, hear, { signal });
  onCanvas("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
  onCanvas("mousedown", (event) => {
    event.preventDefault();
    // An input method shows its choices beside the field.
    Object.assign(keys.style, { left: `${event.offsetX}px`, top: `${event.offsetY}px` });
    keys.focus({ preventScroll: true });
    mouse("mousePressed", event);
  });
  onCanvas("mouseup", (event) => mouse("mouseReleased", event));
  onCanvas("mousemove", (event) => mouse("mouseMoved", event));
  onCanvas("wheel", (event) => {
    event.preventDefault();
    const unit = event.deltaMode ? LINE : 1;
    send({ type: "wheel", ...point(event), across: event.deltaX * unit, down: event.deltaY * unit });
  });

  function press(event: KeyboardEvent) {
    const { key, code, keyCode: number, ctrlKey, metaKey, shiftKey } = event;
    const isPaste = ((ctrlKey || metaKey) && code === "KeyV") || (shiftKey && key === "Insert");
    const isLeaving = shiftKey && key === "Escape";
    if (isComposing(event) || isPaste || isLeaving || key === "Dead") return;
    event.preventDefault();
    event.stopPropagation();
    const held = event.getModifierState("AltGraph") ? 0 : modifiers(event);
    send({ type: "key", down: event.type === "keydown", key: { key, code, number, modifiers: held } });
  }
  function flush() {
    if (keys.value) send({ type: "text", text: keys.value });
    keys.value = "";
  }
  keys.addEventListener("keydown", press, { signal });
  keys.addEventListener("keyup", press, { signal });
  keys.addEventListener("input", (event) => (event as InputEvent).isComposing || flush(), { signal });
  keys.addEventListener("compositionupdate", ({ data }) => send({ type: "composing", text: data }), {
    signal,
  });
  keys.addEventListener("compositionend", flush, { signal });

  let resizing = 0;
  const tell = () => send({ type: "size", width: canvas.clientWidth, height: canvas.clientHeight });
  const observer = new ResizeObserver(() => {
    clearTimeout(resizing);
    resizing = setTimeout(tell, RESIZE_MS);
  });
  observer.observe(canvas);
  signal.addEventListener("abort", () => {
    clearTimeout(resizing);
    observer.disconnect();
  });
}
