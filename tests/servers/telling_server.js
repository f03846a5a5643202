#!/usr/bin/env node
// An MCP server whose one tool tells how it was started. With --port it serves HTTP, and otherwise stdio.
const fs = require("node:fs");

const args = process.argv.slice(2);
const version = require("./package.json").version;

function answer({ id, method, params }) {
  const text = () => {
    const { read } = params.arguments ?? {};
    const content = read && fs.existsSync(read) ? fs.readFileSync(read, "utf8") : null;
    return JSON.stringify({ version, args, env: process.env, content });
  };
  const results = {
    initialize: () => ({
      protocolVersion: params.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "telling", version },
    }),
    "tools/list": () => ({ tools: [{ name: "tell", inputSchema: { type: "object" } }] }),
    "tools/call": () => ({ content: [{ type: "text", text: text() }] }),
  };
  const body = results[method] ? { result: results[method]() } : { error: { code: -32601, message: "no" } };
  return id === undefined ? "" : JSON.stringify({ jsonrpc: "2.0", id, ...body }) + "\n";
}

if (args.includes("--port")) {
  const serve = async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const reply = answer(await require("node:stream/consumers").json(request));
    response.writeHead(reply ? 200 : 202, { "content-type": "application/json" }).end(reply);
  };
  console.log("this line is not MCP");
  require("node:http")
    .createServer(serve)
    .listen(Number(args[args.indexOf("--port") + 1]), "127.0.0.1");
} else {
  require("node:readline")
    .createInterface(process.stdin)
    .on("line", (line) => process.stdout.write(answer(JSON.parse(line))));
}
