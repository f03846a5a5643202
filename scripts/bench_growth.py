"""Prints what each kind of input costs at three sizes: the least, a large one, and ten times that.

The cost is that of the command and of all of Quiver's own processes, in a fresh installation. CPU time is
the least of three runs, and memory is the sum of their peaks. A ratio is of what the two larger inputs cost
over the least one.
"""

import json
import random
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from support import PYTHON, Quiver, wait_until, write
from support.browser import serve
from support.catalogs import lines, server_row
from support.community import Driver, package
from support.limits import MIB, listing_server
from support.long_log import lengthen
from support.page_socket import PageSocket
from support.probe import status
from support.quirks import add_quirks
from support.quiver import Word

# A program inherits the peak memory of the one that started it, so a small one starts each command.
LAUNCHER = """
import os, sys
_, status, used = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "a") as costs: print(used.ru_utime + used.ru_stime, used.ru_maxrss, file=costs)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Measured(Quiver):
    def command(self, *args: Word) -> list[str]:
        launcher = [] if args[0] == "web" else [PYTHON, "-ISc", LAUNCHER, str(self.home / "costs")]
        return [*launcher, *super().command(*args)]

    def own(self) -> dict[int, tuple[float, int]]:
        """The CPU seconds and the peak KiB of each."""
        found = {}
        for pid, words in self.processes().items():
            with suppress(OSError, KeyError):
                if "quiver" in words.partition(" ")[0] or words.startswith("/proc/self/"):
                    # The number of a process's CPU clock, as clock_getcpuclockid makes it.
                    found[pid] = time.clock_gettime(~pid << 3 | 2), int(status(pid)["VmHWM"].split()[0])
        return found

    def cost(self, work: Callable[[], object]) -> tuple[float, float]:
        """In ms and MiB."""
        costs, before = write(self.home / "costs"), self.own()
        work()
        after, commands = self.own(), [line.split() for line in costs.read_text().splitlines()]
        seconds = sum(used - before.get(pid, (0, 0))[0] for pid, (used, _) in after.items())
        seconds += sum(float(used) for used, _ in commands)
        peaks = sum(peak for _, peak in after.values()) + max((int(peak) for _, peak in commands), default=0)
        return 1000 * seconds, peaks / 1024


Work = Callable[[], object]
Prepare = Callable[[Quiver, int], Work]
INPUTS: dict[str, tuple[int, Prepare]] = {}


def given(name: str, large: int) -> Callable[[Prepare], Prepare]:
    return lambda prepare: INPUTS.setdefault(name, (large, prepare))[1]


def call(quiver: Quiver, card: str, tool: str, arguments: object) -> None:
    quiver.run("call", card, tool, "-", input=json.dumps(arguments))


@given("A tool's arguments and result, bytes", 3 * MIB // 2)
def message(quiver: Quiver, size: int) -> Work:
    client = quiver.agent().third_party
    add_quirks(quiver)
    return lambda: client.text("q__echo", {"message": "x" * size})


@given("A tool's arguments, members", 80_000)
def members(quiver: Quiver, size: int) -> Work:
    client, arguments = quiver.agent().third_party, {f"k{number}": 0 for number in range(size)}
    add_quirks(quiver)
    return lambda: client.text("q__echo", arguments)


@given("A tool list, tools", 100)
def tools(quiver: Quiver, size: int) -> Work:
    schema = {"type": "object", "properties": {f"p{number}": {"type": "string"} for number in range(100)}}
    listed = (json.dumps({"name": f"t{number}", "inputSchema": schema}) for number in range(size))
    command, client, turn = listing_server(quiver.cwd / "s.py", *listed), quiver.agent().third_party, count()

    def work() -> None:
        quiver.run("add", "mcp", name := f"s{next(turn)}", "--", *command)
        quiver.run("connect", "agent", name, "--allow")
        wait_until(lambda: len(client.tools()) == size, "the list")
        quiver.run("disconnect", "agent", name)

    return work


@given("A note that is merged, lines", 1000)
def note(quiver: Quiver, size: int) -> Work:
    quiver.run("add", "note", "pad")
    base = [f"{number:040}\n" for number in range(size)]
    ours, theirs = ([it if n % 50 != at else "new " + it for n, it in enumerate(base)] for at in (0, 25))

    def work() -> None:
        call(quiver, "pad", "note_write", {"text": "".join(theirs)})
        call(quiver, "pad", "note_write", {"text": "".join(ours), "base": "".join(base)})

    return work


@given("A note that is merged, shuffled lines", 1000)
def shuffled_note(quiver: Quiver, size: int) -> Work:
    quiver.run("add", "note", "pad")
    shuffle = random.Random(1).sample
    base, ours, theirs = ("".join(f"{n:040}\n" for n in shuffle(range(size), size)) for _ in range(3))

    def work() -> None:
        call(quiver, "pad", "note_write", {"text": theirs})
        call(quiver, "pad", "note_write", {"text": ours, "base": base})

    return work


@given("A board, items", 50)
def board(quiver: Quiver, size: int) -> Work:
    quiver.run("add", "kanban", "board")
    columns = [{"name": "All", "items": ["x" * 4000] * size}]
    return lambda: call(quiver, "board", "kanban_write", {"columns": columns})


@given("A canvas file that is previewed, cards", 300)
def canvas_file(quiver: Quiver, size: int) -> Work:
    cards = "".join(
        f'[[card]]\nname = "n{n}"\nkind = "note"\n[[arrow]]\nfrom = "a"\nto = "n{n}"\n' for n in range(size)
    )
    file = write(
        quiver.cwd / "c.toml", f'format = 1\n[[card]]\nname = "a"\nkind = "agent"\nexternal = true\n{cards}'
    )
    return lambda: quiver.run("apply", file, "--dry-run")


@given("A manifest, schemas", 1400)
def manifest(quiver: Quiver, size: int) -> Work:
    schema = {"type": "object", "properties": {f"p{number}": {} for number in range(size // 30)}}
    listed = [{"name": f"t{number}", "description": "T", "inputSchema": schema} for number in range(30)]
    folder = package(quiver.cwd / "card", "", tools=listed)
    return lambda: quiver.run("check", folder)


@given("A package, files", 490)
def files(quiver: Quiver, size: int) -> Work:
    folder = package(quiver.cwd / "card", "", files={f"d{n % 50}/f{n}": "x" * 2000 for n in range(size)})
    return lambda: quiver.run("check", folder)


@given("A skill, lines", 5000)
def skill(quiver: Quiver, size: int) -> Work:
    text = "---\nname: tea\ndescription: For tea.\n---\n" + "Steep for a while.\n" * size
    folder = write(quiver.cwd / "tea/SKILL.md", text).parent
    return lambda: quiver.run("check", folder)


@given("Imported settings, servers", 50)
def settings(quiver: Quiver, size: int) -> Work:
    env = {f"V{number}": "value" for number in range(20)}
    servers = {f"s{number}": {"command": "/bin/cat", "env": env} for number in range(size)}
    file = write(quiver.cwd / "mcp.json", "// mine\n" + json.dumps({"mcpServers": servers}))
    return lambda: quiver.run("import", "--dry-run", file)


@given("A catalog that is imported, rows", 1000)
def catalog(quiver: Quiver, size: int) -> Work:
    rows = lines(*(server_row(f"org.example/s{number}", f"Does thing {number}") for number in range(size)))
    return lambda: quiver.run("catalog", "import", "mcp", "-", input=rows)


@given("A terminal's output, lines", 100_000)
def output(quiver: Quiver, size: int) -> Work:
    quiver.run("add", "terminal", "shell")
    return lambda: call(quiver, "shell", "terminal_run", {"command": f"seq {size}"})


@given("What a card draws, elements", 500)
def elements(quiver: Quiver, size: int) -> Work:
    card, page, turn = Driver(quiver, "card"), PageSocket(serve(quiver)), count()
    quiver.cleanup.callback(page.close)
    page.view(1, "card")

    def work() -> None:
        last, drawn = f"last-{next(turn)}", b""
        card.run(f"() => {{ document.body.innerHTML = '<p>x</p>'.repeat({size}) + '{last}' }}")
        while last.encode() not in drawn:
            drawn += (part := page.event(1))
            page.order(1, {"Drawn": len(part)})

    return work


@given("A card's storage that is filled, keys", 300)
def storage(quiver: Quiver, size: int) -> Work:
    card = Driver(quiver, "card")
    fill = """async ({ call, post }) => {
        await call('storage.clear', { scope: 'instance' }).catch(() => {});
        for (let n = 0; n < %d; ) {
            if ((await post('storage.set', { scope: 'instance', key: `k${n}`, value: n })).ok) n++;
            else await new Promise((done) => setTimeout(done, 500));
        }
    }"""
    return lambda: card.run(fill % size)


@given("An agent's granted folder, files", 2000)
def folder(quiver: Quiver, size: int) -> Work:
    for number in range(size):
        write(quiver.cwd / f"d{number // 20}/f{number}")
    quiver.run("add", "agent", "cat", "--in", ".", "--yes", "--", "/bin/cat")
    return lambda: quiver.run("restart", "cat")


@given("A log that is searched for a text, records", 30_000)
def log(quiver: Quiver, size: int) -> Work:
    lengthen(quiver, size)
    quiver.run("log", "--denied")
    return lambda: quiver.run("log", "--text", "item-7-end")


def measure(prepare: Prepare, size: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as place, Measured(Path(place)) as quiver:
        quiver.run("up")
        work = prepare(quiver, size)
        costs = [quiver.cost(work) for _ in range(3)]
    return min(cpu for cpu, _ in costs), costs[0][1]


def cells(costs: tuple[float, ...], noise: float) -> str:
    """A difference that is within the noise counts as that much."""
    least, large, tenfold = costs
    ratio = max(tenfold - least, noise) / max(large - least, noise)
    return f"{least:,.0f}, {large:,.0f}, {tenfold:,.0f} | {ratio:.1f}"


def main() -> None:
    print("| Input | Sizes | CPU, ms | Ratio | Memory, MiB | Ratio |\n|---|---|---|---|---|---|")
    for name, (large, prepare) in INPUTS.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            cpu, memory = zip(*(measure(prepare, size) for size in (1, large, 10 * large)), strict=True)
            print(
                f"| {name} | 1, {large:,}, {10 * large:,} | {cells(cpu, 2)} | {cells(memory, 2)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
