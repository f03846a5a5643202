"""What every measure needs: a place to work, turns for the rivals, and a look at memory."""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from support import Quiver

Figure = TypeVar("Figure")


@dataclass(frozen=True)
class Setting:
    rounds: int
    size: float  # The share of the full work that is done: less than 1 only to try the script.

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.size))

    def in_turns(self, *rivals: Callable[[], Figure]) -> list[list[Figure]]:
        """Each rival's figures. The order changes with each round, so that a busy moment hits all alike."""
        figures: list[list[Figure]] = [[] for _ in rivals]
        turns = list(zip(rivals, figures, strict=True))
        for _ in range(self.rounds):
            for rival, its in turns:
                its.append(rival())
            turns.reverse()
        return figures


@contextmanager
def installation() -> Iterator[Quiver]:
    """A new state folder. It is not in /tmp: that may be in memory, and the log should go to a disk."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, Quiver(Path(folder)) as quiver:
        yield quiver


def pss_mib(*pids: int) -> float:
    """Only root may read this of a process that has shielded its memory."""
    rollups = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(map(int, re.findall(r"^Pss: +(\d+) kB", rollups, re.MULTILINE))) / 1024
