"""A package mirror of the test's own, for npm and pip, and entries of the MCP registry."""

import hashlib
import io
import json
import re
import tarfile
import threading
import zipfile
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .catalogs import server_row
from .paths import SERVERS, write
from .quiver import Json, Quiver, Word

TELLING = (SERVERS / "telling_server.js").read_text()
# An install waits for its turn on a busy machine.
SLOW = 900
# Two real servers, as the registry lists their packages.
FILESYSTEM = {
    "registryType": "npm",
    "identifier": "@modelcontextprotocol/server-filesystem",
    "version": "2026.8.31",
    "packageArguments": [
        {"type": "positional", "valueHint": "folder", "format": "filepath", "isRequired": True},
    ],
}
GIT = {
    "registryType": "pypi",
    "identifier": "mcp-server-git",
    "version": "2026.10.19",
    "packageArguments": [{"type": "named", "name": "--repository", "format": "filepath"}],
}


def zipped(files: Mapping[Any, str]) -> bytes:
    """A key is a path or a ZipInfo."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def tarball(top: str, files: Mapping[str, str]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"{top}/{name}")
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


class Mirror:
    """Serves `files`, and lists in `asked` every path that was asked for."""

    def __init__(self, quiver: Quiver) -> None:
        self.files: dict[str, bytes] = {}
        self.asked: list[str] = []
        mirror = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                # Through a proxy, the path comes with its host.
                self.path = re.sub("^http://[^/]*", "", self.path)
                mirror.asked.append(self.path)
                body = mirror.files.get(self.path)
                self.send_response(404 if body is None else 200)
                self.send_header(
                    "Content-Type", "text/html" if self.path.endswith("/") else "application/json"
                )
                self.send_header("Content-Length", str(len(body or b"")))
                self.end_headers()
                self.wfile.write(body or b"")

            def log_message(self, *_: Any, **__: Any) -> None:
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        quiver.cleanup.callback(server.server_close)
        quiver.cleanup.callback(server.shutdown)
        self.port = server.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def configure(self, quiver: Quiver) -> "Mirror":
        """Makes it the user's mirror."""
        write(quiver.home / ".npmrc", f"registry={self.url}/npm/\n")
        write(quiver.home / ".config/pip/pip.conf", f"[global]\nindex-url = {self.url}/simple/\n")
        return self

    def npm(self, name: str, version: str, files: Mapping[str, str] | None = None, **more: Any) -> None:
        """Publishes the telling server as the latest version."""
        about = {"name": name, "version": version, "bin": {"telling": "server.js"}, **more}
        data = tarball("package", {"package.json": json.dumps(about), "server.js": TELLING, **(files or {})})
        path = f"/npm/{name}/-/{name}-{version}.tgz"
        self.files[path] = data
        dist = {"tarball": self.url + path, "shasum": hashlib.sha1(data).hexdigest()}
        versions = json.loads(self.files.get(f"/npm/{name}", b"{}")).get("versions", {})
        versions[version] = {**about, "dist": dist, "hasInstallScript": "scripts" in more}
        listing = {"name": name, "dist-tags": {"latest": version}, "versions": versions}
        self.files[f"/npm/{name}"] = json.dumps(listing).encode()

    def wheel(self, name: str, version: str, source: str, command: str | None = None) -> None:
        """Publishes one module of this name. A command calls its `main`."""
        about, file = f"{name}-{version}.dist-info", f"{name}-{version}-py3-none-any.whl"
        self.files[f"/{file}"] = zipped(
            {
                f"{name}.py": source,
                f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
                f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
                f"{about}/entry_points.txt": f"[console_scripts]\n{command} = {name}:main\n"
                if command
                else "",
                f"{about}/RECORD": "",
            }
        )
        page = f"/simple/{name}/"
        self.files[page] = self.files.get(page, b"") + f'<a href="/{file}">{file}</a>'.encode()


def publish(
    quiver: Quiver, name: str, *packages: Json, version: str = "1.0.0", status: str = "active", **more: Any
) -> None:
    """Puts an entry into the local catalog, as the registry would list it."""
    whole = [{"transport": {"type": "stdio"}, **package} for package in packages]
    row = server_row(name, name, version, int(version[0]), status, packages=whole, **more)
    quiver.run("catalog", "import", "mcp", write(quiver.home / "row.jsonl", json.dumps(row) + "\n"))


def install(quiver: Quiver, name: str, *words: Word, **options: Any) -> str:
    """Adds a server, accepting what is proposed. Returns the progress and the notes."""
    return quiver.run("--yes", "add", "mcp", name, *words, timeout=SLOW, **options).stderr


def told(quiver: Quiver, card: str, **arguments: Word) -> Any:
    """What the telling server says of itself."""
    said = quiver.run("call", card, "tell", json.dumps({key: str(it) for key, it in arguments.items()}))
    return json.loads(said.stdout)
