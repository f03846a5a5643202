
const waiting = new Map(), listeners = [];
let port, last = 0;
const post = (method, params, extra) => new Promise((resolve) => {
  waiting.set(++last, resolve);
  port.postMessage({ ns: "nscard", v: 1, kind: "req", id: last, method, params, ...extra });
});
const call = async (method, params = {}) => {
  const { ok, result, error } = await post(method, params);
  if (!ok) throw Object.assign(new Error(error.message), error);
  return result;
};
const on = (name, listener) => listeners.push([name, listener]);
const connected = new Promise((resolve) => window.addEventListener("message", (event) => {
  if (event.source !== window.parent || event.data?.type !== "connect") return;
  port = event.ports[0];
  port.onmessage = ({ data }) => {
    if (data.kind === "res") return waiting.get(data.id)?.(data), waiting.delete(data.id);
    for (const [name, listener] of listeners) {
      if (name === data.event || name === "*") listener(data.data, data.event);
    }
  };
  resolve();
}));
const connect = () => connected.then(() => call("host.ready", { sdkVersion: "1.3.0", protocol: 1 }));
const serve = (tool, answer) => on("tools.call", async ({ callId, args, tool: called }) => {
  if (called !== tool) return;
  const text = JSON.stringify((await answer(args)) ?? null);
  await post("tools.respond", { callId, result: { content: [{ type: "text", text }] } });
});
on("host.ping", ({ seq }) => post("host.pong", { seq }));

const place = { scope: "instance", key: "kept" };
serve("put", ({ value }) => call("storage.set", { ...place, value }));
serve("get", () => call("storage.get", place));
await connect();
