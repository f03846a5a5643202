#!/usr/bin/env python3
"""A stdio MCP server with the tools that the conformance suite calls by name."""

import base64
import json
import sys
import time

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
WAV = b"RIFF$\0\0\0WAVEfmt \x10\0\0\0\1\0\1\0@\x1f\0\0@\x1f\0\0\1\0\x08\0data\0\0\0\0"

TEXT = {"type": "text", "text": "This is a simple text response for testing."}
IMAGE = {"type": "image", "data": PNG, "mimeType": "image/png"}
AUDIO = {"type": "audio", "data": base64.b64encode(WAV).decode(), "mimeType": "audio/wav"}
RESOURCE = {"type": "resource", "resource": {"uri": "test://a", "mimeType": "text/plain", "text": "inside"}}
STRING = {"type": "string"}

CONTENT = {
    "test_simple_text": [TEXT],
    "test_image_content": [IMAGE],
    "test_audio_content": [AUDIO],
    "test_embedded_resource": [RESOURCE],
    "test_multiple_content_types": [TEXT, IMAGE, RESOURCE],
}
SCHEMAS = {
    "test_header": {
        "type": "object",
        "properties": {"region": {**STRING, "x-mcp-header": "Region"}},
        "required": ["region"],
    },
    "json_schema_2020_12_tool": {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {"address": {"$anchor": "addressDef", "type": "object", "properties": {"city": STRING}}},
        "properties": {"address": {"$ref": "#/$defs/address"}, "phone": STRING, "email": STRING},
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"required": ["address"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": False,
    },
}
OTHERS = [
    "test_error_handling",
    "test_tool_with_progress",
    "test_logging_tool",
    "test_streaming_elicitation",
    "test_missing_capability",
    "test_reconnection",
    "test_trigger_tool_change",
]
names = [*CONTENT, *SCHEMAS, *OTHERS]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(name, token):
    match name:
        case "test_error_handling":
            return {"result": {"isError": True, "content": [TEXT]}}
        case "test_missing_capability":
            needed = {"requiredCapabilities": {"sampling": {}}}
            return {"error": {"code": -32021, "message": "sampling is needed", "data": needed}}
        case "test_tool_with_progress" if token is not None:
            for done in (0, 50, 100):
                send(
                    method="notifications/progress",
                    params={"progressToken": token, "progress": done, "total": 100},
                )
                time.sleep(0.05)
        # Neither of these two may reach the client.
        case "test_logging_tool":
            send(method="notifications/message", params={"level": "info", "data": "unasked"})
        case "test_streaming_elicitation":
            form = {"message": "Who?", "requestedSchema": {"type": "object", "properties": {}}}
            send(id="who", method="elicitation/create", params=form)
        case "test_trigger_tool_change":
            names.append(f"new_{len(names)}")
            send(method="notifications/tools/list_changed")
    return {"result": {"content": CONTENT.get(name, [TEXT])}}


def answer(method, params):
    match method:
        case "initialize":
            hello = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {"listChanged": True}}}
            return {"result": {**hello, "serverInfo": {"name": "fixture", "version": "1"}}}
        case "tools/list":
            tools = [
                {"name": name, "description": name, "inputSchema": SCHEMAS.get(name, {"type": "object"})}
                for name in names
            ]
            return {"result": {"tools": tools}}
        case "tools/call":
            return call(params["name"], params.get("_meta", {}).get("progressToken"))
    return {"error": {"code": -32601, "message": "method not found"}}


for line in sys.stdin:
    message = json.loads(line)
    if "id" in message and "method" in message:
        send(id=message["id"], **answer(message["method"], message.get("params", {})))
