// The card SDK: one ES module with no dependencies. api.d.ts describes what it offers.

/** @import { Card, Face, Stop } from "./api.js" */
/** @import { Events } from "./protocol.js" */
/** @import { Context, ErrorCode } from "./values.js" */
/** @typedef {(data: any, more?: any) => any} Handler */

const NS = "nscard";
const PATIENCE_MS = 10_000;
/** How many messages wait for a handler. */
const KEPT = 100;

export class CardError extends Error {
  /** @param {ErrorCode} code @param {string} message @param {unknown} [data] */
  constructor(code, message, data) {
    super(message);
    this.name = "CardError";
    this.code = code;
    this.data = data;
  }
}

// The host offers its port once, so this listens from the moment that the module is loaded.
/** @type {Promise<MessagePort>} */
const offered = new Promise((resolve) => {
  window.addEventListener("message", function hear({ source, data, ports }) {
    if (source !== window.parent || data?.ns !== NS || data.type !== "connect" || !ports[0]) return;
    window.removeEventListener("message", hear);
    resolve(ports[0]);
  });
});

/** @type {Promise<Card> | undefined} */
let connected;

export const connect = () => (connected ??= greet());

async function greet() {
  /** @type {MessagePort} */
  const port = await new Promise((resolve, reject) => {
    const alone = () =>
      reject(new CardError("UNAVAILABLE", "No host answered. Run the card with `quiver dev`."));
    const timer = setTimeout(alone, PATIENCE_MS);
    void offered.then(resolve).then(() => clearTimeout(timer));
  });
  const events = new Mailbox((event) => ["ports.message", "fs.changed"].includes(event));
  /** @type {[string, unknown][] | null} */
  let early = [];
  const channel = new Channel(port, (event, data) =>
    early ? early.push([event, data]) : events.post(event, data),
  );
  const card = makeCard(
    channel,
    events,
    await channel.call("host.ready", { sdkVersion: "1.0.0", protocol: 1 }),
  );
  for (const [event, data] of early) events.post(event, data);
  early = null;
  return card;
}

/** Requests and their answers, with no more under way than the host allows. */
class Channel {
  limit = 64;
  #last = 0;
  /** @type {Map<number, { resolve: Handler, reject: Handler }>} */
  #sent = new Map();
  /** @type {(() => void)[]} */
  #queue = [];
  #port;

  /** @param {MessagePort} port @param {(event: string, data: unknown) => void} onEvent */
  constructor(port, onEvent) {
    this.#port = port;
    port.onmessage = ({ data: message }) => {
      if (message?.ns !== NS) return;
      if (message.kind === "evt") return onEvent(message.event, message.data);
      const waiting = this.#sent.get(message.id);
      this.#sent.delete(message.id);
      if (message.ok) waiting?.resolve(message.result);
      else waiting?.reject(new CardError(message.error.code, message.error.message, message.error.data));
      this.#pump();
    };
  }

  /** @param {string} method @param {unknown} [given] @returns {Promise<any>} */
  call(method, given = {}) {
    return new Promise((resolve, reject) => {
      // The host takes plain JSON alone, and the caller may change its object while the call waits.
      const params = JSON.parse(JSON.stringify(given));
      const send = () => {
        this.#sent.set(++this.#last, { resolve, reject });
        this.#port.postMessage({ ns: NS, v: 1, kind: "req", id: this.#last, method, params });
      };
      if (method === "host.pong") return send();
      this.#queue.push(send);
      this.#pump();
    });
  }

  /** One place is left free, so that a busy card can still answer a ping. */
  #pump() {
    while (this.#queue.length > 0 && this.#sent.size < this.limit - 1) this.#queue.shift()?.();
  }
}

/** Hands each message to the listeners of its name. One that throws stops no other. */
class Mailbox {
  /** @type {Map<string, Set<Handler>>} */
  #listeners = new Map();
  /** @type {Map<string, unknown[]>} */
  #kept = new Map();
  #keeps;

  /** @param {(name: string) => boolean} keeps Whether such messages wait for a listener. */
  constructor(keeps = () => true) {
    this.#keeps = keeps;
  }

  /** @param {string} name @param {unknown} [data] */
  post(name, data) {
    const listeners = [...(this.#listeners.get(name) ?? [])];
    if (listeners.length === 0 && this.#keeps(name))
      this.#kept.set(name, [...(this.#kept.get(name) ?? []), data].slice(-KEPT));
    for (const listener of listeners) (async () => listener(data))().catch(console.error);
  }

  /** @param {string} name @param {Handler} listener @returns {Stop} */
  on(name, listener) {
    const kept = this.#kept.get(name) ?? [];
    this.#kept.delete(name);
    this.#listeners.set(name, (this.#listeners.get(name) ?? new Set()).add(listener));
    for (const data of kept) this.post(name, data);
    return () => void this.#listeners.get(name)?.delete(listener);
  }
}

/** @type {{ [E in keyof Events]?: (data: Events[E], old: Context) => Partial<Context> }} */
const CHANGES = {
  "lifecycle.visibility": ({ state }) => ({ visibility: state }),
  "lifecycle.expanded": ({ expanded }) => ({ expanded }),
  "lifecycle.resized": (size, { instance }) => ({ instance: { ...instance, size } }),
  "settings.changed": (settings) => ({ settings }),
  "theme.changed": (theme) => ({ theme }),
  "i18n.changed": (i18n) => ({ i18n }),
  "permissions.changed": (permissions) => ({ permissions }),
  "ports.peersChanged": (peers) => ({ peers }),
};

/** @param {Channel} channel @param {Mailbox} events @param {Context} context @returns {Card} */
function makeCard(channel, events, context) {
  const [tools, inputs, requests] = [new Mailbox(), new Mailbox(), new Mailbox()];
  const changes = new Mailbox(() => false);
  /** @type {Map<string, AbortController>} */
  const running = new Map();
  let fetches = 0;
  channel.limit = context.limits.inFlightRequests;

  for (const [event, change] of Object.entries(CHANGES)) {
    events.on(event, (data) => {
      context = { ...context, ...change(data, context) };
      if (event === "theme.changed" || event === "i18n.changed") dress(context);
      changes.post("");
    });
  }
  dress(context);
  events.on("host.ping", ({ seq }) => channel.call("host.pong", { seq }));
  events.on("tools.call", (call) =>
    tools.post(call.tool, { ...call, signal: begin(call.callId, call.deadline) }),
  );
  events.on("tools.cancel", ({ callId }) =>
    running.get(callId)?.abort(new CardError("USER_CANCELLED", "Cancelled.")),
  );
  events.on("ports.request", (asked) =>
    requests.post(asked.input, { ...asked, signal: begin(`port ${asked.requestId}`, asked.deadline) }),
  );

  /** @param {string} key @param {number} deadline */
  function begin(key, deadline) {
    const controller = new AbortController();
    const late = () => controller.abort(new CardError("TIMEOUT", "The time ran out."));
    const timer = setTimeout(late, deadline - Date.now());
    running.set(key, controller);
    controller.signal.addEventListener("abort", () => {
      clearTimeout(timer);
      running.delete(key);
    });
    return controller.signal;
  }

  /**
   * Runs a handler, and sends its outcome unless nobody waits for it any more.
   * @param {AbortSignal} signal @param {() => Promise<object>} work @param {(outcome: object) => Promise<void>} respond
   */
  async function serve(signal, work, respond) {
    if (signal.aborted) return;
    const failure = (/** @type {any} */ error) => ({
      error: String(error?.message ?? error).slice(0, 1000) || "Failed.",
    });
    const outcome = await work().catch(failure);
    // If the host refuses the result, the caller learns why.
    if (!signal.aborted) await respond(outcome).catch((error) => respond(failure(error)).catch(() => {}));
    for (const controller of running.values()) if (controller.signal === signal) controller.abort();
  }

  /** @type {Stop | undefined} */
  let routing;
  const has = (/** @type {string} */ id) => context.permissions.some((one) => one.id === id && one.granted);

  return {
    get context() {
      return context;
    },
    watch: (listener) => changes.on("", listener),
    call: (method, ...params) => channel.call(method, params[0]),
    on: (event, listener) => events.on(event, listener),
    tool: (name, handler) =>
      tools.on(name, ({ callId, args, agent, deadline, signal }) => {
        const progress = (/** @type {string} */ text) =>
          void channel.call("tools.progress", { callId, message: text.slice(0, 200) }).catch(() => {});
        const work = async () => {
          const result = await handler(args, { agent, deadline, signal, progress });
          return {
            result: typeof result === "string" ? { content: [{ type: "text", text: result }] } : result,
          };
        };
        return serve(signal, work, (outcome) => channel.call("tools.respond", { callId, ...outcome }));
      }),
    input(port, handler) {
      const stop = inputs.on(port, (message) => handler(message.data, message));
      routing ??= events.on("ports.message", (message) => inputs.post(message.input, message));
      return stop;
    },
    answer: (port, handler) =>
      requests.on(port, ({ requestId, from, data, signal }) => {
        const work = async () => ({ data: (await handler(data, { from, signal })) ?? null });
        return serve(signal, work, (outcome) => channel.call("ports.respond", { requestId, ...outcome }));
      }),
    emit: async (port, data) => (await channel.call("ports.emit", { port, data })).delivered,
    async load(key, fallback, scope = "instance") {
      const { exists, value } = await channel.call("storage.get", { scope, key });
      return exists ? value : fallback;
    },
    save: (key, value, scope = "instance") => channel.call("storage.set", { scope, key, value }),
    show: makeShow(channel, events),
    need: async (id) =>
      has(id) || (await channel.call("permissions.request", { ids: [id] })).granted.includes(id),
    async fetch(request, signal) {
      if (signal?.aborted) throw signal.reason;
      const requestId = request.requestId ?? `fetch-${++fetches}`;
      signal?.addEventListener("abort", () => channel.call("net.abort", { requestId }).catch(() => {}));
      return channel.call("net.fetch", { ...request, requestId });
    },
    pick: (all) => all[context.i18n.language] ?? all.en,
  };
}

/** @param {Channel} channel @param {Mailbox} events @returns {Card["show"]} */
function makeShow(channel, events) {
  /** @type {Map<string, { wanted: string, sent?: string, isBusy?: boolean }>} */
  const parts = new Map();
  /** @type {Face["menu"]} */
  let items;
  events.on("ui.menu", ({ id }) => items?.find((item) => item.id === id)?.run());

  /** @param {string} method @param {object | undefined} params */
  async function set(method, params) {
    if (!params) return;
    const part = Object.assign(parts.get(method) ?? { sent: undefined, isBusy: false }, {
      wanted: JSON.stringify(params),
    });
    parts.set(method, part);
    if (part.isBusy) return;
    part.isBusy = true;
    while (part.sent !== part.wanted) {
      const { wanted } = part;
      const error = await channel.call(method, JSON.parse(wanted)).then(
        () => null,
        (error) => error,
      );
      if (error?.code === "RATE_LIMITED") {
        await new Promise((resume) => setTimeout(resume, (error.data?.retryAfterMs ?? 1000) + 25));
        continue;
      }
      if (error) console.error(`${method}: ${error.message}`);
      part.sent = wanted;
    }
    part.isBusy = false;
  }

  return ({ title, status, badge, overview, attention, menu }) => {
    items = menu ?? items;
    void set("card.setTitle", title === undefined ? undefined : { title });
    void set("card.setStatus", status);
    void set("card.setBadge", badge);
    void set("card.setOverview", overview);
    void set("card.attention", attention);
    void set("ui.setMenu", menu && { items: menu });
  };
}

/** Puts the theme on the root element, as `--ns-TOKEN`. @param {Context} context */
function dress({ theme, i18n }) {
  const root = document.documentElement;
  const variables = { ...theme.tokens, "font-sans": theme.fontSans, "font-mono": theme.fontMono };
  for (const [name, value] of Object.entries(variables)) root.style.setProperty(`--ns-${name}`, value);
  root.style.setProperty("color-scheme", theme.scheme);
  root.setAttribute("data-ns-scheme", theme.scheme);
  root.setAttribute("lang", i18n.language);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string | false | undefined)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) made.append(child);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (made);
}
