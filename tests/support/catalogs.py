"""Stand-ins for the MCP registry and skills.sh, and rows in their forms."""

import json
import threading
from typing import Any
from urllib.parse import parse_qs, urlsplit

from .quiver import Json, Quiver
from .waiting import TIMEOUT
from .web import Page, Server

OFFICIAL = "io.modelcontextprotocol.registry/official"


def server_row(
    name: str,
    description: str = "",
    version: str = "1.0.0",
    day: int = 1,
    status: str = "active",
    **more: Any,
) -> Json:
    """A row of the registry's list. It was last changed on that `day` of January 2026."""
    time = f"2026-01-{day:02}T00:00:00Z"
    meta = {"status": status, "isLatest": more.pop("latest", True), "publishedAt": time, "updatedAt": time}
    return {
        "server": {"name": name, "description": description, "version": version, **more},
        "_meta": {OFFICIAL: meta},
    }


def lines(*rows: Any) -> str:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


class Registry(Server):
    """Serves `servers` and `skills` two to a page, and becomes the installation's source for both.

    `faults` replaces the answer to the request with that number: a status with headers, a body, or "hang".
    """

    def __init__(self, quiver: Quiver) -> None:
        super().__init__(Listing)
        self.servers: list[Json] = []
        self.skills: list[Json] = []
        self.asked: list[Json] = []
        self.faults: dict[int, Any] = {}
        self.released = threading.Event()
        self.start(quiver)
        quiver.cleanup.callback(self.released.set)
        for catalog in ("mcp", "skills"):
            quiver.run("catalog", "source", catalog, f"http://127.0.0.1:{self.port}")

    def page_of_servers(self, query: dict[str, str]) -> Json:
        def is_listed(meta: Json) -> bool:
            if query.get("version") == "latest" and not meta["isLatest"]:
                return False
            if "updated_since" in query:
                return bool(meta["updatedAt"] >= query["updated_since"])
            return meta["status"] != "deleted" or query.get("include_deleted") == "true"

        rows = [row for row in self.servers if is_listed(row["_meta"][OFFICIAL])]
        start = int(query.get("cursor", "at/&0").removeprefix("at/&"))
        more = {"nextCursor": f"at/&{start + 2}"} if start + 2 < len(rows) else {}
        return {
            "servers": rows[start : start + 2],
            "metadata": {"count": len(rows[start : start + 2]), **more},
        }

    def page_of_skills(self, page: int) -> Json:
        total = len(self.skills)
        return {
            "skills": self.skills[2 * page : 2 * page + 2],
            "page": page,
            "total": total,
            "hasMore": 2 * page + 2 < total,
        }


class Listing(Page):
    server: Any

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        self.server.asked.append({"path": url.path, **query})
        match self.server.faults.get(len(self.server.asked)), url.path.rpartition("/"):
            case "hang", _:
                self.server.released.wait(4 * TIMEOUT)
                self.close_connection = True
            case (status, headers), _:
                self.answer(b"{}", status, **headers)
            case bytes(body), _:
                self.answer(body)
            case None, ("/v0.1", _, "servers"):
                self.answer(json.dumps(self.server.page_of_servers(query), indent=1).encode())
            case None, ("/api/skills/all-time", _, page):
                self.answer(json.dumps(self.server.page_of_skills(int(page))).encode())
            case _:
                self.answer(b"", 404)
