// Just enough of the protocol to serve one tool.

export async function connect(answer) {
  const port = await new Promise((resolve) =>
    addEventListener("message", ({ source, ports }) => source === parent && resolve(ports[0])),
  );
  let id = 0;
  const call = (method, params) =>
    port.postMessage({ ns: "nscard", v: 1, kind: "req", id: ++id, method, params });
  port.onmessage = ({ data: { event, data } }) => {
    if (event === "host.ping") call("host.pong", data);
    if (event !== "tools.call") return;
    const content = [{ type: "text", text: JSON.stringify(answer()) }];
    call("tools.respond", { callId: data.callId, result: { content } });
  };
  call("host.ready", { sdkVersion: "1.0.0", protocol: 1 });
}
