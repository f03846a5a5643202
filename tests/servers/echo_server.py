#!/usr/bin/env python3
"""A stdio MCP server with one tool, `echo`.

It speaks the handshake revisions. With --modern it also answers `server/discover` and serves 2026-07-28.
"""

import json
import sys
from typing import Any

Json = dict[str, Any]

HANDSHAKE = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
MODERN = "2026-07-28"
INFO = {"name": "echo", "version": "1"}
TOOL = {
    "name": "echo",
    "description": "Returns the message it was given.",
    "inputSchema": {"type": "object", "properties": {"message": {"type": "string"}}, "required": ["message"]},
}


def answer(method: str, params: Json, allow_modern: bool) -> Json:
    version = (params.get("_meta") or {}).get("io.modelcontextprotocol/protocolVersion")
    modern = allow_modern and version == MODERN
    cache = {"ttlMs": 0, "cacheScope": "private"} if modern else {}
    result: Json
    if method == "tools/call":
        if params.get("name") != "echo":
            return {"error": {"code": -32602, "message": "unknown tool"}}
        arguments = params.get("arguments") or {}
        text = arguments.get("message", "")
        if "padded" in arguments:
            text = text.ljust(arguments["padded"], "x")
        result = {"content": [{"type": "text", "text": text}]}
    elif method == "tools/list":
        result = {"tools": [TOOL], **cache}
    elif method == "initialize":
        asked = params.get("protocolVersion")
        agreed = asked if asked in HANDSHAKE else HANDSHAKE[0]
        result = {"protocolVersion": agreed, "capabilities": {"tools": {}}, "serverInfo": INFO}
    elif method == "server/discover" and modern:
        result = {
            "supportedVersions": [MODERN, *HANDSHAKE],
            "capabilities": {"tools": {}},
            "_meta": {"io.modelcontextprotocol/serverInfo": INFO},
            **cache,
        }
    elif method == "ping":
        result = {}
    else:
        return {"error": {"code": -32601, "message": "method not found"}}
    if modern:
        result["resultType"] = "complete"
    return {"result": result}


def main() -> None:
    allow_modern = "--modern" in sys.argv
    for line in sys.stdin.buffer:
        message = json.loads(line)
        if "id" in message and "method" in message:
            body = answer(message["method"], message.get("params") or {}, allow_modern)
            reply = {"jsonrpc": "2.0", "id": message["id"], **body}
            sys.stdout.buffer.write(json.dumps(reply).encode() + b"\n")
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
