"""Trying the rows of docs/limits.md, under a memory cap."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from .paths import PYTHON, SERVERS, write
from .quiver import Quiver, Word

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
# The heap that each process may have. What is far past a limit here is many times as large.
CAP = 256 * MIB
# Deep enough to overflow the stack of a parser that has no limit.
NESTED = "[" * 100_000 + "]" * 100_000

Test = TypeVar("Test")


def row(*what: str) -> Callable[[Test], Test]:
    """Says which rows a test tries, by the start of their first cell. test_limits_rows.py reads this."""
    return lambda test: test


class Capped(Quiver):
    """Each command has the cap, and so has all that it starts: the kernel, the hosts and the sandboxes."""

    cap = CAP

    def command(self, *args: Word) -> list[str]:
        # Only the soft limit, since a community card's host sets its own.
        return ["/usr/bin/prlimit", f"--data={self.cap}:", *super().command(*args)]

    def endless(self, *args: Word) -> str:
        """What a command says as it refuses a standard input that never ends."""
        with open("/dev/zero") as zeros:
            process = self.start(*args, stdin=zeros)
        said: str = process.communicate(timeout=120)[1]
        assert process.returncode == 1, said
        return said

    @contextmanager
    def unharmed(self) -> Iterator[None]:
        """The same kernel must answer afterwards."""
        before = self.json("status")["pid"]
        yield
        assert self.json("status")["pid"] == before


def sparse(path: Path, size: int = 64 * GIB, start: str = "") -> Path:
    """A file that goes on in zeros, and takes no room on the disk."""
    with write(path, start).open("ab") as file:
        file.truncate(size)
    return path


def listing_server(path: Path, *tools: str) -> list[str]:
    """The command of a quirks server that lists these definitions, as they are written."""
    source = (SERVERS / "quirks_server.py").read_text()
    source = source.replace("\nlock =", f"\nEXACT_TOOL = {','.join(tools)!r}\nlock =", 1)
    return [PYTHON, str(write(path, source)), "exact"]
