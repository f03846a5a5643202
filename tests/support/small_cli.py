"""A small CLI on the user's PATH, with an adapter of the user's own."""

import json
from pathlib import Path

from .paths import SERVERS, write
from .quiver import Json, Quiver
from .web import free_port

ADAPTER = """\
name = "Small"
commands = ["small"]
install = "get small"
version = "1.2.3"

[state]
folder = ".small"
variable = "SMALL_HOME"
personal = [".small/RULES.md", ".small/commands", ".small/settings.json"]

[model]
hosts = ["model.test"]
keys = [{ variable = "SMALL_KEY", url_variable = "SMALL_URL", url = "https://api.model.test/v1" }]

[login]
files = [".small/auth.json"]
args = ["login"]

[launch]
args = ["--mcp={{url}}"]
home.".small/settings.json".trusted = ["{{workdir}}"]

[skip_approvals]
args = ["--yolo"]

[resume]
by_id = ["--resume"]

[status]
session = "id"
ready = { text = ">" }
hooks = [{ event = "Prompt", means = "submitted" }, { event = "Stop", means = "finished", text = "{said}" }]
"""


def install(quiver: Quiver) -> Path:
    """Returns the adapter's file."""
    source = (SERVERS / "small_cli.py").read_text().replace("PORT = 0", f"PORT = {free_port()}")
    program = write(quiver.home / "tools/bin/small", source)
    quiver.env["PATH"] = f"{program.parent}:{quiver.env['PATH']}"
    return write(quiver.state / "adapters/small.toml", ADAPTER)


def home_of(quiver: Quiver, agent: str) -> Path:
    return quiver.state / "homes" / str(quiver.card(agent)["id"])


def starts(quiver: Quiver, agent: str) -> list[Json]:
    return [json.loads(line) for line in (home_of(quiver, agent) / ".small/starts").read_text().splitlines()]
