// Message ports, and the one that leads to the host.

import "../dom/window";

import { define, host } from "../host";
import { clone } from "./clone";
import { started } from "./console";
import { after } from "./timers";

function message(data: unknown, source: unknown = null, ports: unknown[] = []) {
  const event = new MessageEvent("message");
  define(event, { data, source, ports });
  return event;
}

class MessagePort extends EventTarget {
  #send?: (data: unknown) => void;
  #handler: ((event: Event) => void) | null = null;
  /** What came before the port was started. */
  #early?: unknown[] = [];

  constructor(send: (data: unknown) => void) {
    super();
    this.#send = send;
    this.addEventListener("message", (event) => this.#handler?.(event));
  }

  static deliver(port: MessagePort, data: unknown) {
    if (port.#early) port.#early.push(data);
    else if (port.#send) port.dispatchEvent(message(data));
  }

  get onmessage() {
    return this.#handler;
  }
  set onmessage(handler) {
    this.#handler = handler;
    this.start();
  }
  postMessage(data: unknown) {
    this.#send?.(data);
  }
  start() {
    for (const data of this.#early ?? []) after(0, () => MessagePort.deliver(this, data));
    this.#early = undefined;
  }
  close() {
    this.#send = undefined;
  }
}

function post(port: MessagePort, data: unknown) {
  const copy = clone(data);
  after(0, () => MessagePort.deliver(port, copy));
}

class MessageChannel {
  readonly port1: MessagePort = new MessagePort((data) => post(this.port2, data));
  readonly port2: MessagePort = new MessagePort((data) => post(this.port1, data));
}

/** What JSON cannot hold is sent as nothing at all, which the protocol refuses as it does any malformed message. */
function asJson(data: unknown): string {
  try {
    return JSON.stringify(data) ?? "null";
  } catch {
    return "null";
  }
}

const toHost = new MessagePort((data) => host.tell("post", asJson(data)));
const parent = { postMessage() {} };

export const fromHost = (json: string) => MessagePort.deliver(toHost, JSON.parse(json));

/** Hands the card its port. Errors in the second that follows still count as a failure to start. */
export function connect() {
  after(1000, started);
  dispatchEvent(message({ ns: "nscard", type: "connect", protocol: 1 }, parent, [toHost]));
  after(0, () => host.tell("loaded", ""));
}

define(globalThis, {
  MessagePort,
  MessageChannel,
  parent,
  top: parent,
  postMessage(data: unknown) {
    const copy = clone(data);
    after(0, () => dispatchEvent(message(copy, globalThis)));
  },
});
