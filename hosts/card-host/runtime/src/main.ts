// The runtime, as the host drives it. Each call is one turn: the host runs the promises that it leaves.

import "./dom/window";
import "./dom/sheets";
import "./dom/images";
import "./intl";
import "./mirror/canvas";
import "./web/missing";

import type { Input } from "../../../../ui/src/mirror/messages";
import { loadPage } from "./dom/page";
import { user } from "./dom/window";
import { host } from "./host";
import { hear } from "./mirror/input";
import { leave, rest } from "./mirror/views";
import { report } from "./web/console";
import { fromHost } from "./web/ports";
import { after, nextTimer, runTimer } from "./web/timers";

after(0, loadPage);

const unhandled = new Map<Promise<unknown>, unknown>();

function reportUnhandled() {
  for (const [promise, reason] of unhandled) {
    unhandled.delete(promise);
    report(reason, promise);
  }
}

/** The user is waiting for what this turn draws. */
let isUrgent = false;

export default {
  timer: runTimer,
  report,
  rejected(promise: Promise<unknown>, reason: unknown, isHandled: boolean) {
    if (isHandled) unhandled.delete(promise);
    else if (unhandled.set(promise, reason).size === 1) after(0, reportUnhandled);
  },
  /** A message of the protocol. */
  message(json: string) {
    user.locale =
      /"language":"\w+","locale":"([\w-]+)"/.exec(json.length < 65536 ? json : "")?.[1] ?? user.locale;
    fromHost(json);
  },
  input(view: number, json: string) {
    const input = JSON.parse(json) as Input;
    isUrgent =
      input[0] === "event" ? !/move|over|out|enter|leave|wheel/.test(input[2]) : /edit|focus/.test(input[0]);
    hear(view, input);
  },
  leave,
  /** Ends a turn, and returns the milliseconds until the next one is due. */
  rest() {
    const due = rest(isUrgent);
    isUrgent = false;
    return Math.min(due, nextTimer()) - host.now();
  },
};
