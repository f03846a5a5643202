"""One installation of Quiver, driven through its command line."""

import getpass
import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from .mcp_client import HANDSHAKE, Client, Http, Stdio
from .processes import Mark
from .waiting import TIMEOUT, wait_until

Word = str | int | Path
Json = dict[str, Any]


class Quiver:
    """Has its own state, home folder and environment. A test may change `env` and `cwd`."""

    def __init__(self, folder: Path) -> None:
        self.binary = os.environ["QUIVER_BIN"]
        self.state = folder / "state"  # QUIVER_HOME
        self.home = folder / "home"  # HOME
        self.cwd = folder / "work"
        self.home.mkdir()
        self.cwd.mkdir()
        self.env = {
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "QUIVER_HOME": str(self.state),
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "USER": getpass.getuser(),
        }
        self.mark = Mark()
        self.cleanup = ExitStack()

    def command(self, *args: Word) -> list[str]:
        """The command line, for a test that starts it by other means. Give it `env`."""
        return self.mark.command(self.binary, *map(str, args))

    def run(
        self,
        *args: Word,
        input: str = "",
        check: bool = True,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        timeout: float = 2 * TIMEOUT,
    ) -> subprocess.CompletedProcess[str]:
        """Runs a command, which must succeed unless `check` is off. `env` adds variables."""
        done = subprocess.run(
            self.command(*args),
            input=input,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env={**self.env, **(env or {})},
            cwd=cwd or self.cwd,
            timeout=timeout,
            start_new_session=True,
        )
        if check and done.returncode != 0:
            raise AssertionError(f"quiver {args} exited {done.returncode}:\n{done.stdout}{done.stderr}")
        return done

    def json(self, *args: Word, **options: Any) -> Any:
        """Runs a command with --json and parses what it prints."""
        return json.loads(self.run("--json", *args, **options).stdout)

    def fails(self, *args: Word, **options: Any) -> str:
        """Runs a command that must fail without a panic, and returns its standard error."""
        done = self.run(*args, check=False, **options)
        assert done.returncode > 0, f"quiver {args} exited {done.returncode}:\n{done.stdout}{done.stderr}"
        assert "panicked at" not in done.stderr, done.stderr
        return done.stderr

    def sh(self, card: str, script: str, **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs a shell script under a card's confinement. It stops at its first failing command."""
        return self.run("exec", card, "--", "/bin/sh", "-ec", script, **options)

    def start(self, *args: Word, **options: Any) -> subprocess.Popen[Any]:
        """Starts a command in the background, with text pipes unless `options` for Popen say otherwise."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        defaults = {**pipes, "text": True, "env": self.env, "cwd": self.cwd, "start_new_session": True}
        process: subprocess.Popen[Any] = subprocess.Popen(self.command(*args), **{**defaults, **options})
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.kill)
        return process

    def log(self, *args: Word, **fields: Any) -> list[Json]:
        """The records of `quiver log ARGS` whose fields have these values. Write `from` as `from_`."""
        lines = self.run("--json", "log", *args).stdout.split("\n")
        records = [json.loads(line) for line in lines if line]
        return [r for r in records if all(r.get(name.rstrip("_")) == v for name, v in fields.items())]

    def card(self, name: str, *args: Word) -> Json:
        """What `status` says of one card."""
        found: list[Json] = [card for card in self.json("status", *args)["cards"] if card["name"] == name]
        assert len(found) == 1, f"status lists {len(found)} cards named {name}"
        return found[0]

    def wait_card(self, name: str, **fields: Any) -> Json:
        """Waits until the card's status has these values, as in `wait_card("time", state="ready")`."""

        def matching() -> Json | None:
            card = self.card(name)
            return card if fields.items() <= card.items() else None

        return wait_until(matching, f"{name} to have {fields}")

    def agent(self, name: str = "agent", protocol: str = HANDSHAKE) -> "Agent":
        """Adds an external agent."""
        self.run("add", "agent", name, "--external")
        return Agent(self, name, protocol)

    def processes(self) -> dict[int, str]:
        """Every live process that came from this installation's commands: its command line, by id."""
        return self.mark.processes()

    def kill_kernel(self) -> None:
        """As a crash would. The next command starts another."""
        os.kill(self.json("status")["pid"], signal.SIGKILL)

    def wait_ended(self) -> None:
        wait_until(lambda: not self.processes(), "every process to end")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.cleanup.close()
            # A command that a page started outlives the page, and would start the kernel again.
            with suppress(AssertionError):
                wait_until(lambda: all(" --json " not in it for it in self.processes().values()), timeout=10)
            if self.processes():
                self.run("down")
            with suppress(AssertionError):
                wait_until(lambda: not self.processes(), timeout=10)
        finally:
            left = self.processes()
            for pid in left:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            with suppress(OSError):
                sys.stderr.write((self.state / "kernel.err").read_text(errors="replace"))
        assert not left, f"these processes outlived `quiver down`: {left}"


class Agent:
    """An external agent's side of Quiver. Each client is opened at first use, and closed with the test."""

    def __init__(self, quiver: Quiver, name: str, protocol: str = HANDSHAKE) -> None:
        self.quiver, self.name, self.protocol = quiver, name, protocol
        endpoint = quiver.json("endpoint", name)
        self.url: str = endpoint["url"]
        self.third_party_url: str = endpoint["third_party_url"]
        self.token: str = endpoint["token"]

    def open(self, wire: Http | Stdio) -> Client:
        self.quiver.cleanup.callback(wire.close)
        return Client(wire, self.protocol).open()

    @cached_property
    def builtin(self) -> Client:
        """Quiver's own tools, over HTTP."""
        return self.open(Http(self.url, self.token))

    @cached_property
    def third_party(self) -> Client:
        """The tools of MCP servers, over HTTP."""
        return self.open(Http(self.third_party_url, self.token))

    @cached_property
    def stdio(self) -> Client:
        """Both sets, through `quiver mcp`."""
        return self.open(Stdio(self.quiver.command("mcp", self.name), self.quiver.env))
