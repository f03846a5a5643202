"""Git repositories served over HTTP on the loopback, by git's own backend."""

import gzip
import hashlib
import io
import os
import shutil
import subprocess
import tarfile
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from .quiver import Quiver
from .web import Authority, Page, Web

GIT_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
}


def tree_hash(files: Mapping[str, bytes]) -> str:
    """NeuroSquad's tree hash, written apart from the product's."""
    paths = sorted(files, key=lambda path: path.encode("utf-16-be"))
    listing = "".join(f"{hashlib.sha256(files[path]).hexdigest()}  {path}\n" for path in paths)
    return hashlib.sha256(listing.encode()).hexdigest()


class Repository:
    """Its default branch is `trunk`, so that nothing can assume one."""

    def __init__(self, path: Path, url: str) -> None:
        self.path, self.url = path, url
        path.mkdir(parents=True)
        self.git("init", "--initial-branch=trunk")

    def git(self, *words: str) -> bytes:
        return subprocess.run(
            ["git", *words], cwd=self.path, env=GIT_ENV, check=True, capture_output=True
        ).stdout

    def commit(self, files: Mapping[str, str | bytes | Path | None]) -> str:
        """Returns the commit. A `Path` is a folder to copy, and `None` removes a file."""
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, Path):
                shutil.copytree(content, path, dirs_exist_ok=True)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        self.git("add", "--all", "--force")
        self.git("commit", "--allow-empty", "--message=change")
        self.git("update-server-info")
        return self.git("rev-parse", "HEAD").decode().strip()

    def tree_hash(self, folder: str = "", ref: str = "HEAD") -> str:
        """Of a folder, as `git archive` has it."""
        prefix = f"{folder}/" if folder else ""
        with tarfile.open(fileobj=io.BytesIO(self.git("archive", ref))) as archive:
            found = {entry.name: archive.extractfile(entry) for entry in archive if entry.isreg()}
            inside = {name: file for name, file in found.items() if name.startswith(prefix)}
            return tree_hash(
                {name.removeprefix(prefix): file.read() for name, file in inside.items() if file}
            )


class GitServer(Web):
    """`GitServer(quiver).repository("owner/name")`. Like any `Web`, it also serves its `files`.

    With an authority it speaks TLS, and can stand behind an `Upstream` for any host name.
    """

    def __init__(self, quiver: Quiver, authority: Authority | None = None) -> None:
        super().__init__(authority)
        self.RequestHandlerClass = GitPage
        self.root = quiver.home.parent / f"git-{self.port}"
        self.url = f"http://127.0.0.1:{self.port}"
        # Serve the repositories' files as they are, as a server without git would.
        self.plain = False
        self.start(quiver)

    def repository(self, name: str) -> Repository:
        return Repository(self.root / name, f"{self.url}/{name}.git")


class GitPage(Page):
    server: GitServer

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path in self.server.files:
            return super().do_GET()
        path, body = url.path.replace(".git/", "/", 1), self.body()
        self.server.seen.append({"method": self.command, "path": self.path})
        if self.server.plain:
            file = self.server.root / url.path.lstrip("/").replace(".git/", "/.git/", 1)
            return self.answer(file.read_bytes()) if file.is_file() else self.answer(b"", 404)
        env = {
            **GIT_ENV,
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers["git-protocol"] or "",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers["content-type"] or "",
        }
        body = gzip.decompress(body) if self.headers["content-encoding"] == "gzip" else body
        backend = ["git", "-c", "uploadpack.allowFilter=true", "http-backend"]
        head, _, content = subprocess.run(backend, input=body, env=env, capture_output=True).stdout.partition(
            b"\r\n\r\n"
        )
        fields = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.answer(
            content,
            int(fields.get("Status", "200")[:3]),
            Content_Type=fields.get("Content-Type", "text/plain"),
        )

    do_POST = do_GET
