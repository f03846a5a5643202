// The console, and where errors that nobody caught go.

import { define, host, type Level } from "../host";

const LINE = 2000;

function show(value: unknown): string {
  try {
    if (value instanceof Error) return `${value.name}: ${value.message}\n${value.stack ?? ""}`.trimEnd();
    if (typeof value !== "object" || value === null) return String(value);
    return "nodeName" in value ? `<${String(value.nodeName).toLowerCase()}>` : JSON.stringify(value);
  } catch {
    return Object.prototype.toString.call(value);
  }
}

function format([first, ...rest]: unknown[]): string {
  const fill = (mark: string) => {
    if (!rest.length) return mark;
    const value = rest.shift();
    return mark === "%c" ? "" : show(value);
  };
  const head = typeof first === "string" ? first.replace(/%[sdifoOc]/g, fill) : show(first);
  return [head, ...rest.map(show)].join(" ");
}

const writer =
  (level: Level) =>
  (...values: unknown[]) =>
    host.tell(level, format(values).slice(0, LINE).toWellFormed());
const [info, error] = [writer("info"), writer("error")];
const quiet = "clear count countReset group groupCollapsed groupEnd time timeEnd timeLog timeStamp".split(
  " ",
);

let isReporting = false;
let isStarting = true;

/** From here on, an error is no longer a failure to start. */
export const started = () => void (isStarting = false);

/** Tells the card's listeners, and then its console. */
export function report(reason: unknown, promise?: Promise<unknown>) {
  // QuickJS throws `null` when it has no room left for an error.
  if (reason === null || (reason instanceof Error && reason.message === "out of memory"))
    host.tell("memory", "");
  if (isReporting) return error(reason);
  isReporting = true;
  try {
    const message = reason instanceof Error ? `${reason.name}: ${reason.message}` : show(reason);
    const event = promise
      ? Object.assign(new Event("unhandledrejection", { cancelable: true }), { reason, promise })
      : new ErrorEvent("error", { cancelable: true, error: reason, message });
    if (!dispatchEvent(event)) return;
    error("Uncaught", reason);
    if (isStarting) host.tell("trouble", message.slice(0, 300).toWellFormed());
  } finally {
    isReporting = false;
  }
}

define(globalThis, {
  console: {
    ...Object.fromEntries(quiet.map((name) => [name, () => {}])),
    ...{
      log: info,
      info,
      dir: info,
      table: info,
      trace: info,
      debug: writer("debug"),
      warn: writer("warn"),
      error,
    },
    assert: (holds: unknown, ...values: unknown[]) => void (holds || error("Assertion failed:", ...values)),
  },
  reportError: (reason: unknown) => report(reason),
});
