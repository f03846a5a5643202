"""The official Python SDK over streamable HTTP, for clients of 2026-07-28 alone. It takes its port."""

import asyncio
import json
import sys
from typing import Annotated, Any

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field

server = MCPServer("modern")
states: list[str] = []


@server.tool()
def place(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    """The SDK refuses this call unless a header repeats its argument."""
    return f"in {region}"


@server.tool()
async def linger(ctx: Context) -> str:
    """Reports progress, and then waits until it is cancelled."""
    await ctx.report_progress(1, 2)
    try:
        await asyncio.Event().wait()
    finally:
        states.append("cancelled")
    return ""


@server.tool()
def state() -> str:
    """What has become of `linger`."""
    return ",".join(states)


@server.tool()
async def grow(ctx: Context) -> str:
    """Adds a tool, and says so."""
    server.add_tool(lambda: "new", name="grown")
    await ctx.notify_tools_changed()
    return "done"


inner = server.streamable_http_app()


async def app(scope: Any, receive: Any, send: Any) -> None:
    if scope["type"] != "http" or b"mcp-method" in dict(scope["headers"]):
        return await inner(scope, receive, send)
    error = {"code": -32022, "message": "Unsupported", "data": {"supported": ["2026-07-28"]}}
    await send({"type": "http.response.start", "status": 400, "headers": []})
    await send(
        {"type": "http.response.body", "body": json.dumps({"jsonrpc": "2.0", "error": error}).encode()}
    )


uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
