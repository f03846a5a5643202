"""An agent whose tokens are counted, from logs that the test writes."""

import json
from datetime import UTC, datetime, timedelta

from . import small_cli
from .paths import write

HAIKU = "claude-haiku-4-5-20251001"


def add_metered(quiver, name="a", cli="claude-code"):
    """A small CLI under a real one's ID, whose logs the test writes. Returns its home."""
    small_cli.install(quiver).rename(quiver.state / f"adapters/{cli}.toml")
    quiver.run("add", "agent", name, "--cli", cli, "--yes")
    return small_cli.home_of(quiver, name)


def stamp(days_ago=0.0):
    return (datetime.now(UTC) - timedelta(days=days_ago)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def message(id, model=HAIKU, days_ago=0.0, **usage):
    body = {"id": id, "model": model, "usage": usage}
    return {"type": "assistant", "sessionId": "s", "timestamp": stamp(days_ago), "message": body}


def transcript(home, *lines, name="s.jsonl"):
    return write(home / ".claude/projects/p" / name, "".join(json.dumps(line) + "\n" for line in lines))
