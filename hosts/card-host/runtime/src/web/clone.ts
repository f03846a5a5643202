// `structuredClone`, for the types that a card can have.

import { define } from "../host";
import { bytesOf } from "./bytes";

function copy(value: unknown, seen: Map<object, unknown>): unknown {
  if (
    typeof value === "function" ||
    typeof value === "symbol" ||
    value instanceof Node ||
    value instanceof Promise
  )
    throw new DOMException(`A ${typeof value} of this kind cannot be cloned.`, "DataCloneError");
  if (typeof value !== "object" || value === null) return value;
  if (seen.has(value)) return seen.get(value);
  const keep = <T>(made: T) => (seen.set(value, made), made);
  if (value instanceof Date) return keep(new Date(value));
  if (value instanceof RegExp) return keep(new RegExp(value));
  if (value instanceof Blob) return value;
  if (value instanceof ArrayBuffer) return keep(value.slice(0));
  if (ArrayBuffer.isView(value))
    return keep(Reflect.construct(value.constructor, [bytesOf(value).slice().buffer]));
  if (value instanceof Error) return keep(Object.assign(new Error(value.message), { name: value.name }));
  if (value instanceof Map) {
    const map = keep(new Map());
    for (const [key, item] of value) map.set(copy(key, seen), copy(item, seen));
    return map;
  }
  if (value instanceof Set) {
    const set = keep(new Set());
    for (const item of value) set.add(copy(item, seen));
    return set;
  }
  const made = keep(Array.isArray(value) ? new Array<unknown>(value.length) : {});
  // Defined, not assigned, since a key may be `__proto__`.
  for (const [key, item] of Object.entries(value))
    Object.defineProperty(made, key, {
      value: copy(item, seen),
      writable: true,
      enumerable: true,
      configurable: true,
    });
  return made;
}

export const clone = (value: unknown) => copy(value, new Map());

define(globalThis, { structuredClone: clone });
