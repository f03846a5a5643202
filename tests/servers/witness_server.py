#!/usr/bin/env python3
"""An MCP server that looks in Quiver's log the moment that a call arrives: witness_server.py NAME LOG DIARY

It adds a line to the file DIARY for each call to `a` or `b`, with the number of the record that it found in
the folder LOG, and answers with that number. If the call's `mark` ends in `slow`, it answers at `release`.
"""

import hashlib
import json
import sys
from pathlib import Path

name, log, diary = sys.argv[1:]
held = {}


def record_of(line):
    start = line.index("{", line.index('"arguments"'))
    digest = hashlib.sha256(line[start : json.JSONDecoder().raw_decode(line, start)[1]].encode()).hexdigest()
    lines = [line for file in Path(log).iterdir() for line in file.read_text().split("\n")[:-1]]
    for record in (json.loads(line) for line in lines if digest in line):
        if (record["op"], record["to"], record["verdict"]) == ("call", name, "allow"):
            return record["seq"]


def answer(request, result):
    print(json.dumps({"jsonrpc": "2.0", "id": request, "result": result}), flush=True)


def text(value):
    return {"content": [{"type": "text", "text": str(value)}]}


for line in sys.stdin:
    message = json.loads(line)
    method, params, request = message.get("method"), message.get("params"), message.get("id")
    if method == "initialize":
        info = {"name": "witness", "version": "1"}
        answer(request, {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info})
    elif method == "tools/list":
        answer(
            request,
            {"tools": [{"name": n, "inputSchema": {"type": "object"}} for n in ("a", "b", "release")]},
        )
    elif method == "tools/call" and params["name"] == "release":
        # It ignores cancellation, so this may answer a call whose arrow is gone.
        if found := held.pop(params["arguments"]["mark"], None):
            answer(*found)
        answer(request, text(""))
    elif method == "tools/call":
        seq, mark = record_of(line), params["arguments"]["mark"]
        with open(diary, "a") as file:
            file.write(json.dumps([mark, name, params["name"], seq]) + "\n")
        if mark.endswith("slow"):
            held[mark] = request, text(seq)
        else:
            answer(request, text(seq))
