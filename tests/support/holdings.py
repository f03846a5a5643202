"""What an installation holds of the machine, and the rule by which that is flat."""

import os
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .quiver import Quiver

# By measure, and by whose it is.
Sample = Counter[tuple[str, str]]

# How far each measure may rise: by so much, and by this part of its earlier value.
SLACK = {
    "memory, KiB": (512, 0.05),
    "descriptors": (2, 0),
    "threads": (2, 0),
    "processes": (0, 0),
    "files": (0, 0),
    "size, KiB": (512, 0.05),
}


def part(line: str) -> str:
    """Which part of Quiver has this command line. Anything else is a `program`."""
    if line.split(" ")[0].endswith("bwrap"):
        return "bwrap"
    found = re.fullmatch(r"\S+ internal (?:host (\w+)|(kernel|spawner|init))", line)
    return "program" if not found else found[2] or f"{found[1].lower()}-host"


def stat(pid: int | str) -> list[bytes]:
    """The fields of /proc/PID/stat from the third on."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].split()


def cpu_seconds(quiver: Quiver) -> float:
    """Used so far by the installation, this process, and the children that they have waited for."""
    ticks = 0
    for pid in quiver.processes():
        with suppress(OSError):
            ticks += sum(map(int, stat(pid)[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK") + sum(os.times()[:4])


def sample(quiver: Quiver) -> Sample:
    held, processes = Sample(), quiver.processes()
    for pid, line in processes.items():
        with suppress(FileNotFoundError, ProcessLookupError):
            status = dict(re.findall(r"(\w+):\s+(\d+)", Path(f"/proc/{pid}/status").read_text()))
            held["memory, KiB", part(line)] += int(status.get("RssAnon", 0)) + int(status.get("VmSwap", 0))
            held["threads", part(line)] += int(status["Threads"])
            held["processes", part(line)] += 1
            # Only root may list a shielded process's descriptors. Since Linux 6.2 the size counts them.
            folder = f"/proc/{pid}/fd"
            held["descriptors", part(line)] += os.stat(folder).st_size or len(os.listdir(folder))
    for other in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            state, parent = stat(other)[:2]
            held["processes", "zombies"] += state == b"Z" and int(parent) in processes
    for path in quiver.state.rglob("*"):
        # The log is meant to grow, and SQLite's write-ahead file grows to a bound of its own.
        if path.relative_to(quiver.state).parts[0] != "log":
            with suppress(OSError):
                held["size, KiB", "state"] += 0 if path.name.endswith("-wal") else path.lstat().st_size >> 10
                held["files", "state"] += 1
    return held


@dataclass
class Trend:
    measure: str
    owner: str
    early: float
    late: float

    @property
    def is_flat(self) -> bool:
        amount, share = SLACK[self.measure]
        return self.late <= self.early + amount + share * self.early


def trends(samples: list[Sample]) -> list[Trend]:
    """Compares the medians of the second and the last quarter. The first is for warming up."""
    quarter = len(samples) // 4
    early, late = samples[quarter : 2 * quarter], samples[-quarter:]
    return [
        Trend(*key, median(it[key] for it in early), median(it[key] for it in late))
        for key in sorted({key for it in samples for key in it})
    ]
