"""Everyday work runs in a terminal card, with toolchains from the user's home and servers behind arrows."""

import hashlib
import json
import os
import pty
import shutil
import subprocess
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from support import wait_until, write
from support.layouts import install_node, install_pyenv, install_rustup
from support.packages import tarball
from support.web import free_port


class Handler(SimpleHTTPRequestHandler):
    """Serves a folder's files, and its git repositories through git's own server."""

    def do_GET(self):
        if ".git/" in self.path:
            self.do_POST()
        else:
            super().do_GET()

    def do_POST(self):
        path, _, query = self.path.partition("?")
        env = {
            "GIT_PROJECT_ROOT": self.directory,
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "tester",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = subprocess.check_output(["git", "http-backend"], input=body, env={**os.environ, **env})
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer)


@pytest.fixture
def site(tmp_path):
    """A web server for the files under `folder`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.folder, server.address = tmp_path, f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.address}"
        yield server
        server.shutdown()


def open_terminal(quiver, address):
    """A terminal named `shell` with every toolchain, the current folder, and one site."""
    quiver.run("--yes", "add", "terminal", "shell", "--in", quiver.cwd)
    quiver.run("add", "site", "server", address)
    quiver.run("connect", "shell", "server")


def plant(quiver, *names):
    return [write(quiver.home / name, "# token 4f9a\n") for name in names]


def assert_hidden(quiver, planted):
    for path in planted:
        assert "4f9a" in path.read_text()
        assert "No such file" in quiver.fails("exec", "shell", "--", "cat", path)


def assert_read_only(quiver, folder):
    assert os.access(folder, os.W_OK)
    assert "Read-only file system" in quiver.fails("exec", "shell", "--", "touch", folder / "new")


def test_git_clones_branches_commits_and_pushes(quiver, site):
    def git(*words):
        return subprocess.check_output(["git", *words], cwd=site.folder, env=quiver.env, text=True)

    settings = "[user]\nname = Test User\nemail = user@example.org\n[credential]\nhelper = store # 4f9a\n"
    planted = [write(quiver.home / ".gitconfig", settings), *plant(quiver, ".git-credentials")]
    git("init", "--initial-branch=main", "seed")
    git("-C", "seed", "commit", "--allow-empty", "--message=First")
    git("clone", "--bare", "seed", "origin.git")
    open_terminal(quiver, site.address)

    work = (
        "git switch -c topic; echo new > file; git add file; git commit -m Second; git push -u origin topic"
    )
    quiver.sh("shell", f"git clone {site.url}/origin.git project; cd project; {work}; git pull")
    pushed = git("-C", "origin.git", "log", "--format=%s by %an <%ae>", "topic")
    assert pushed.splitlines() == [f"{name} by Test User <user@example.org>" for name in ("Second", "First")]
    own = (
        "git config user.email own@example.org; git commit -q --allow-empty -m Third; git log -1 --format=%ae"
    )
    assert quiver.sh("shell", f"cd project; {own}").stdout == "own@example.org\n"
    assert "credential" not in quiver.sh("shell", "git config --list").stdout
    assert_hidden(quiver, planted)
    assert quiver.log(op="tunnel.open", from_="shell", to="server", verdict="allow")

    quiver.run("disconnect", "shell", "server")
    assert "unable to access" in quiver.fails("exec", "shell", "--", "git", "-C", "project", "push")


def test_cargo_builds_with_rustups_toolchain(quiver, site):
    toolchain = install_rustup(quiver.home)
    quiver.cleanup.callback(shutil.rmtree, toolchain)
    planted = plant(quiver, ".cargo/credentials.toml", ".cargo/config.toml")
    manifest = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
    crate = tarball(
        "answer-1.0.0", {"Cargo.toml": manifest.format("answer"), "src/lib.rs": "pub const N: u8 = 42;"}
    )
    (site.folder / "answer.crate").write_bytes(crate)
    entry = {
        "name": "answer",
        "vers": "1.0.0",
        "deps": [],
        "features": {},
        "cksum": hashlib.sha256(crate).hexdigest(),
    }
    write(site.folder / "an/sw/answer", json.dumps(entry))
    write(site.folder / "config.json", json.dumps({"dl": site.url + "/{crate}.crate"}))
    write(quiver.cwd / ".cargo/config.toml", f'[registries.local]\nindex = "sparse+{site.url}/"\n')
    needs = '[dependencies]\nanswer = { version = "1", registry = "local" }\n'
    write(quiver.cwd / "Cargo.toml", manifest.format("app") + needs)
    write(quiver.cwd / "src/main.rs", 'fn main() { println!("{}", answer::N); }')
    open_terminal(quiver, site.address)

    assert quiver.sh("shell", "cargo run; rustc --print sysroot").stdout == f"42\n{toolchain}\n"
    assert_hidden(quiver, planted)
    assert_read_only(quiver, quiver.home / ".cargo/bin")


def test_npm_installs_and_builds_with_nvms_node(quiver, site):
    prefix = install_node(quiver.home / ".nvm/versions/node/v20.0.0")
    planted = plant(quiver, ".npmrc", prefix / "etc/npmrc")
    package = {"name": "answer", "version": "1.0.0", "bin": {"answer": "cli.js"}}
    script = "#!/usr/bin/env node\nconsole.log(42, process.execPath)"
    packed = tarball("package", {"package.json": json.dumps(package), "cli.js": script})
    (site.folder / "answer.tgz").write_bytes(packed)
    versions = {"1.0.0": {**package, "dist": {"tarball": f"{site.url}/answer.tgz"}}}
    write(
        site.folder / "answer",
        json.dumps({"name": "answer", "dist-tags": {"latest": "1.0.0"}, "versions": versions}),
    )
    write(quiver.cwd / "package.json", json.dumps({"scripts": {"build": "answer > built"}}))
    open_terminal(quiver, site.address)

    settings = (
        f"export npm_config_registry={site.url} npm_config_audit=false npm_config_update_notifier=false"
    )
    quiver.sh("shell", f"{settings}; npm install answer; npm ci; npm run build; npm install --global answer")
    assert (
        (quiver.cwd / "built").read_text() == quiver.sh("shell", "answer").stdout == f"42 {prefix}/bin/node\n"
    )
    assert_hidden(quiver, planted)
    assert_read_only(quiver, prefix / "lib/node_modules")


# A build backend, as a package to download. It makes a wheel of app.py.
BACKEND = """
import zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(f"{folder}/app-1-py3-none-any.whl", "w") as wheel:
        wheel.write("app.py")
        for name, text in ABOUT.items():
            wheel.writestr(f"app-1.dist-info/{name}", text.format("app"))
    return "app-1-py3-none-any.whl"
"""
ABOUT = {
    "METADATA": "Metadata-Version: 2.1\nName: {}\nVersion: 1\n",
    "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "RECORD": "",
}


def test_pip_builds_with_pyenvs_python(quiver, site):
    prefix = install_pyenv(quiver.home)
    planted = plant(quiver, ".pypirc", ".netrc", ".config/pip/pip.conf", prefix / "pip.conf")
    (site.folder / "backend").mkdir()
    with zipfile.ZipFile(site.folder / "backend/backend-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("backend.py", f"ABOUT = {ABOUT!r}{BACKEND}")
        for name, text in ABOUT.items():
            wheel.writestr(f"backend-1.dist-info/{name}", text.format("backend"))
    write(
        quiver.cwd / "app/pyproject.toml",
        '[build-system]\nrequires = ["backend"]\nbuild-backend = "backend"\n',
    )
    write(quiver.cwd / "app/app.py", "import sys\nprint(42, sys.base_prefix)")
    open_terminal(quiver, site.address)

    install = f"venv/bin/pip install --disable-pip-version-check --index-url {site.url} ./app"
    quiver.sh("shell", f"python -m venv venv; {install}")
    assert quiver.sh("shell", "venv/bin/python -I -m app").stdout == f"42 {prefix}\n"
    assert_hidden(quiver, planted)
    assert_read_only(quiver, prefix / "lib")


@pytest.fixture
def postgres(tmp_path):
    """The port of a new PostgreSQL on loopback."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
    subprocess.run(
        [programs / "initdb", "--no-sync", "--auth=trust", "--username=tester", tmp_path / "db"], check=True
    )
    port = str(free_port())
    address = ["-h", "127.0.0.1", "-p", port]
    with subprocess.Popen([programs / "postgres", "-D", tmp_path / "db", "-F", "-k", "", *address]) as server:
        try:
            wait_until(
                lambda: subprocess.run([programs / "pg_isready", *address]).returncode == 0, "PostgreSQL"
            )
            yield port
        finally:
            server.terminate()


def test_psql_reaches_a_database_on_the_users_loopback_only_over_an_arrow(quiver, postgres):
    psql = ["psql", "-h", "127.0.0.1", "-p", postgres, "-U", "tester", "-d", "postgres", "-qAtc"]
    subprocess.run([*psql, "create table t as select 41 as n"], check=True)
    open_terminal(quiver, f"127.0.0.1:{postgres}")
    quiver.run("exec", "shell", "--", *psql, "update t set n = n + 1")
    assert subprocess.check_output([*psql, "select n from t"], text=True) == "42\n"

    quiver.run("disconnect", "shell", "server")
    assert "connection to server" in quiver.fails("exec", "shell", "--", *psql, "select n from t")


def test_a_toolchain_is_given_only_while_it_is_accepted(quiver):
    uv = write(quiver.home / ".local/bin/uv", "#!/bin/sh\necho found\n")

    def answers():
        return {toolchain["name"]: toolchain["accepted"] for toolchain in quiver.json("status")["toolchains"]}

    def has_uv(card):
        return quiver.run("exec", card, "--", uv, check=False).stdout == "found\n"

    assert "quiver toolchains accept uv" in quiver.run("add", "terminal", "first").stderr
    assert answers() == {} and not has_uv("first")
    assert [(row["name"], row["answer"]) for row in quiver.json("toolchains")] == [("uv", "undecided")]

    quiver.run("toolchains", "accept", "uv")
    quiver.run("restart", "first")
    assert answers() == {"uv": True} and has_uv("first")

    quiver.run("toolchains", "decline", "uv")
    quiver.wait_card("first", state="ready")
    assert "toolchains" not in quiver.run("--yes", "add", "terminal", "second").stderr
    assert answers() == {"uv": False} and not has_uv("first") and not has_uv("second")
    assert "found here: uv" in quiver.fails("toolchains", "accept", "rustup")


def test_a_user_at_a_terminal_is_asked_about_each_toolchain(quiver):
    write(quiver.home / ".local/bin/uv", "#!/bin/sh\n")
    write(quiver.home / ".gitconfig", "[user]\nname = Test User\n")
    keyboard, terminal = pty.openpty()
    quiver.cleanup.callback(os.close, keyboard)
    quiver.cleanup.callback(os.close, terminal)
    os.write(keyboard, b"n\ny\n")
    assert quiver.start("add", "terminal", "shell", stdin=terminal, stderr=terminal).wait() == 0
    answers = [(row["name"], row["answer"]) for row in quiver.json("toolchains")]
    assert answers == [("uv", "declined"), ("git", "accepted")]
