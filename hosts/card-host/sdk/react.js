// Optional hooks for cards in React. react.d.ts describes them.

import { useEffect, useRef, useSyncExternalStore } from "react";

/** @import * as Hooks from "./react.js" */

/** @type {typeof Hooks.useCardContext} */
export const useCardContext = (card) => useSyncExternalStore(card.watch, () => card.context);

/**
 * Registers once, and calls the newest handler.
 * @param {(name: any, handler: any) => () => void} register @param {string} name @param {Function} handler
 */
function useHandler(register, name, handler) {
  const newest = useRef(handler);
  useEffect(() => void (newest.current = handler));
  useEffect(
    () => register(name, (/** @type {unknown[]} */ ...args) => newest.current(...args)),
    [register, name],
  );
}

/** @type {typeof Hooks.useEvent} */
export const useEvent = (card, event, listener) => useHandler(card.on, event, listener);
/** @type {typeof Hooks.useTool} */
export const useTool = (card, name, handler) => useHandler(card.tool, name, handler);
/** @type {typeof Hooks.useInput} */
export const useInput = (card, port, handler) => useHandler(card.input, port, handler);
/** @type {typeof Hooks.useAnswer} */
export const useAnswer = (card, port, handler) => useHandler(card.answer, port, handler);
/** @type {typeof Hooks.useFace} */
export const useFace = (card, face) => useEffect(() => card.show(face));

/** @type {typeof Hooks.stored} */
export async function stored(card, key, fallback) {
  let value = await card.load(key, fallback);
  /** @type {Set<() => void>} */
  const listeners = new Set();
  const subscribe = (/** @type {() => void} */ listener) => {
    listeners.add(listener);
    return () => void listeners.delete(listener);
  };
  return {
    get: () => value,
    use: () => useSyncExternalStore(subscribe, () => value),
    set(next) {
      value = /** @type {typeof value} */ (next);
      listeners.forEach((listener) => listener());
      return card.save(key, next);
    },
  };
}
