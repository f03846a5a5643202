import { panBy, zoomTo } from "./camera";

const LINE = 32;

function scrolls(element: Element | null): boolean {
  if (!element || element.matches(".frame-content")) return false;
  const overflows = element.scrollHeight > element.clientHeight || element.scrollWidth > element.clientWidth;
  if (
    element.matches(".xterm, .browser-page") ||
    (overflows && /auto|scroll/.test(getComputedStyle(element).overflow))
  )
    return true;
  return scrolls(element.parentElement);
}

/** The wheel pans, and with Ctrl (or a pinch) zooms. In a selected card, what can scroll gets it. */
export function onWheel(this: HTMLElement, event: WheelEvent) {
  const target = event.target as Element;
  const isZoom = event.ctrlKey || event.metaKey;
  if (!isZoom && target.closest(".selected .frame-content, .frame-content:focus-within") && scrolls(target))
    return;
  event.preventDefault();
  event.stopPropagation();
  const [x, y] = event.deltaMode ? [event.deltaX * LINE, event.deltaY * LINE] : [event.deltaX, event.deltaY];
  if (isZoom) {
    const { left, top } = this.getBoundingClientRect();
    const step = Math.max(-20, Math.min(20, y));
    zoomTo((zoom) => zoom * Math.exp(-step / 100), { x: event.clientX - left, y: event.clientY - top });
  } else if (event.shiftKey) {
    panBy(x || y, 0);
  } else {
    panBy(x, y);
  }
}
