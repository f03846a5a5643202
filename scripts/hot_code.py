"""Profiles tool calls, and prints the linker script that puts the functions they run side by side."""

import re
import signal
import subprocess
import time
from collections import Counter, defaultdict

from benchmark.calls import CLIENTS, load, through_quiver
from benchmark.setting import installation

CALLS = 6000
PARTS = ("kernel", "host agent", "host mcp")
# A generic function has one name for all of its copies. Past this size they would only spread the rest out.
COPIES_BYTES = 12 << 10

HEAD = """/* Written by scripts/hot-code. It puts the code of a tool call on few pages, since each process
   on the way starts with a cold TLB. A name that no longer exists does no harm. */"""


def pattern(symbol: str) -> str:
    """The name without the hashes that change with each build."""
    symbol = re.sub(r"Cs[0-9A-Za-z]{8,12}_", "Cs*_", symbol.split(".llvm.")[0])
    return re.sub(r"(?<=17h)[0-9a-f]{16}E$", "", symbol) + "*"


def too_common(binary: str) -> set[str]:
    copies, sizes = Counter[str](), Counter[str]()
    for line in subprocess.check_output(["nm", "--print-size", binary], text=True).splitlines():
        if len(words := line.split()) == 4 and words[2] in "tT":
            copies[pattern(words[3])] += 1
            sizes[pattern(words[3])] += int(words[1], 16)
    return {name for name in copies if copies[name] > 4 and sizes[name] > COPIES_BYTES}


def main() -> None:
    with installation() as quiver:
        route, samples = through_quiver(quiver), quiver.cwd / "perf.data"
        commands = quiver.processes().items()
        parts = {str(pid): part for pid, command in commands for part in PARTS if command.endswith(part)}
        with subprocess.Popen(["perf", "record", "-qF10000", "-o", samples, "-p", ",".join(parts)]) as perf:
            time.sleep(1)
            load(route, 1, CALLS)
            load(route, CLIENTS, CALLS // CLIENTS)
            perf.send_signal(signal.SIGINT)
        show = ["perf", "script", "--no-demangle", "-Fpid,ip,sym,dso", "-i", str(samples)]
        lines = subprocess.check_output(show, text=True).splitlines()

    users: dict[str, set[str]] = defaultdict(set)
    for line in lines:
        if found := re.fullmatch(rf" *(\d+) +\w+ (_[ZR]\S+) \({re.escape(quiver.binary)}\)", line):
            users[pattern(found[2])].add(parts[found[1]])
    if not users:
        raise SystemExit("the profile names no function; is the binary stripped?")
    groups = defaultdict(list)
    for name in sorted(users.keys() - too_common(quiver.binary)):
        groups[min(users[name]) if len(users[name]) == 1 else "all"].append(name)
    print(HEAD, "SECTIONS { .text.calls : {", sep="\n")
    for group, names in sorted(groups.items()):
        print(f"/* {group} */ *(", *(f".text.{name}" for name in names), ")", sep="\n")
    print("} } INSERT BEFORE .text;")


main()
