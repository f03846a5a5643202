#!/usr/bin/python3
"""The least that an agent CLI does: it tells its version, logs in, takes prompts and resumes."""

import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

STATE = Path.home() / ".small"
# `install` writes one here that is free outside the sandbox too.
CALLBACK_PORT = 0


class Callback(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        (STATE / "auth.json").write_text(self.path.removeprefix("/?code="))
        self.send_response(204)
        self.end_headers()


def converse(words: list[str]) -> None:
    with (STATE / "starts").open("a") as starts:
        print(json.dumps({"args": words, "cwd": os.getcwd(), "env": dict(os.environ)}), file=starts)
    if "--crash" in words:
        sys.exit("small: the licence has run out")
    if "--resume" in words and not (STATE / words[-1]).exists():
        sys.exit("small: no such conversation")
    while True:
        prompt = input("> ")
        (STATE / "talk-1").touch()
        for event in ("Prompt", "Stop"):
            subprocess.run(
                ["quiver", "hook", event], input=json.dumps({"id": "talk-1", "said": prompt}).encode()
            )


def main(words: list[str]) -> None:
    STATE.mkdir(exist_ok=True)
    if words == ["--version"]:
        print("small v1.2.3")
    elif words == ["login"]:
        server = HTTPServer(("127.0.0.1", CALLBACK_PORT), Callback)
        print(f"Open http://127.0.0.1:{server.server_port}/", flush=True)
        server.handle_request()
    elif words[:1] == ["login"]:
        sys.exit("small: the login was refused")
    else:
        converse(words)


if __name__ == "__main__":
    main(sys.argv[1:])
