"""Keeps 20 cards busy while others come and go, and fails unless what Quiver holds stays flat."""

import argparse
import itertools
import json
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from support import ECHO_SERVER, Agent, Client, Http, Quiver, write
from support.community import package
from support.holdings import SLACK, Sample, Trend, cpu_seconds, sample, trends
from support.web import Web

SAMPLES = 120
DOWNLOAD = 1 << 20
# A card's engine grows until it first collects its garbage, which takes some hundreds of calls.
WARM_UP = 600
# A card may fetch 120 times a minute, and does so once in a round.
SHORTEST_ROUND = 0.6
# Freed memory goes back to Linux within 2 s. Until then it swings by megabytes, and would hide a leak.
SETTLING = 2.5
CARD = """
await connect();
serve("work", async ({ n, url }) => {
  await call("storage.set", { scope: "instance", key: `k${n % 8}`, value: "v".repeat(n % 2000) });
  document.body.innerHTML = `<ul>${`<li>${n}</li>`.repeat(5)}</ul>`;
  return url ? (await call("net.fetch", { url })).body.length : n;
});
"""
WORK = {"name": "work", "description": "Stores, draws and fetches.", "inputSchema": {"type": "object"}}
SKILL = "---\nname: {0}\ndescription: A skill that comes and goes.\n---\nThis is {0}.\n"
# It fills its scrollback at once, so that this is not taken for a leak.
PRINTER = "seq 5000; while :; do seq 40; sleep 1; done"

Job = Callable[[int], object]


class Canvas:
    """The standing cards: 2 agents, 5 servers, 5 terminals, 4 community cards and 4 notes."""

    def __init__(self, quiver: Quiver) -> None:
        self.quiver, self.web = quiver, Web().start(quiver)
        self.web.files.update({"/large": b"x" * DOWNLOAD, "/small": b"x" * 2000})
        self.url = f"http://127.0.0.1:{self.web.port}"
        quiver.run("add", "site", "web", f"127.0.0.1:{self.web.port}")
        self.agents = [quiver.agent("left"), quiver.agent("right")]
        self.kinds = [self.server, self.terminal, self.community, self.note]
        self.jobs = [
            add(f"{add.__name__}{n}", self.agents[n % 2])
            for add, count in zip(self.kinds, (5, 4, 4, 4), strict=True)
            for n in range(count)
        ]
        quiver.run("add", "terminal", "printer", "--", "sh", "-c", PRINTER)
        for turn in range(WARM_UP):
            for n in range(4):
                self.agents[n % 2].third_party.text(f"community{n}_work", {"n": turn})
            time.sleep(0.01)  # A card may make 200 requests a second, and each call takes two.
        self.jobs.append(lambda n: self.agents[n % 2].builtin.refused(f"missing{n}"))

    def give(self, agent: Agent, name: str) -> None:
        self.quiver.run("connect", agent.name, name, "--allow", "--yes")

    def server(self, name: str, agent: Agent) -> Job:
        self.quiver.run("add", "mcp", name, "--secret", "KEY", "--", *ECHO_SERVER, input=f"{name}-" * 20)
        self.give(agent, name)

        def job(n: int) -> None:
            for size in (10, 100, 1000, 1 + n * 997 % 50_000):
                assert len(agent.third_party.text(f"{name}__echo", {"message": "m" * size})) == size

        return job

    def terminal(self, name: str, agent: Agent) -> Job:
        self.quiver.run("add", "terminal", name)
        self.quiver.run("connect", name, "web", "--yes")
        self.give(agent, name)

        def run(command: str) -> str:
            return agent.builtin.text("terminal_run", {"card": name, "command": command})

        def job(n: int) -> None:
            route = "--noproxy ''" if n % 2 else ""
            said = run(f"seq 200; curl -sS {route} {self.url}/large | wc -c")
            assert f"\n{DOWNLOAD}\n" in said, said

        run("HISTSIZE=10; seq 5000")
        return job

    def community(self, name: str, agent: Agent) -> Job:
        folder = package(self.quiver.cwd / name, CARD, tools=[WORK], permissions=["network.local"])
        self.quiver.run("add", "card", name, folder, "--port", self.web.port, "--yes")
        shutil.rmtree(folder)
        self.give(agent, name)

        def job(n: int) -> None:
            assert agent.third_party.text(f"{name}_work", {"n": n, "url": f"{self.url}/small"}) == "2000"

        return job

    def note(self, name: str, agent: Agent) -> Job:
        self.quiver.run("add", "note", name)
        self.give(agent, name)

        def job(n: int) -> None:
            agent.builtin.text("note_append" if n % 20 else "note_write", {"card": name, "text": f"line {n}"})
            assert f"line {n}" in agent.builtin.text("note_read", {"card": name})

        return job

    def skill(self, name: str, agent: Agent) -> Job:
        folder = write(self.quiver.cwd / name / "SKILL.md", SKILL.format(name)).parent
        self.quiver.run("add", "skill", name, folder, "--yes")
        shutil.rmtree(folder)
        self.quiver.run("connect", agent.name, name)
        return lambda _: agent.builtin.text("skill_load", {"name": name})

    def outsider(self, name: str, _: Agent) -> Job:
        agent = self.quiver.agent(name)
        self.quiver.run("connect", name, "note0", "--for", "1h")
        return partial(read_once, agent)

    def visitors(self) -> Iterator[None]:
        """At each step one card comes, is used and goes, and the user looks in."""
        kinds = [*self.kinds, self.skill, self.outsider]
        for n in itertools.count():
            name, agent = f"visitor{n}", self.agents[n // len(kinds) % 2]
            kinds[n % len(kinds)](name, agent)(n)
            self.quiver.run("rm", name)
            self.quiver.run(*self.looks[n % len(self.looks)])
            read_once(agent, n)
            self.web.seen.clear()
            yield

    looks = (
        ("status",),
        ("log", "--last", "20"),
        ("exec", "terminal0", "--", "true"),
        ("call", "printer", "terminal_read"),
        ("attach", "terminal1"),
    )


def read_once(agent: Agent, _: int) -> None:
    """A client that comes, and goes without a word."""
    with closing(Http(agent.url, agent.token)) as wire:
        assert "note_read" in Client(wire).open().names()


def soak(quiver: Quiver, seconds: float, load: float) -> tuple[list[Sample], str]:
    canvas, samples = Canvas(quiver), list[Sample]()
    visitors, rounds = canvas.visitors(), 0
    began, used = time.monotonic(), cpu_seconds(quiver)
    while (elapsed := time.monotonic() - began) < seconds:
        rounds += 1
        earliest = time.monotonic() + SHORTEST_ROUND
        for job in canvas.jobs:
            job(rounds)
        next(visitors)
        due = began + (cpu_seconds(quiver) - used) / load
        time.sleep(min(5, max(0, max(due, earliest) - time.monotonic())))
        if len(samples) <= SAMPLES * elapsed / seconds:
            time.sleep(SETTLING)
            samples.append(sample(quiver))
    share = (cpu_seconds(quiver) - used) / elapsed
    # A new start would hide a leak.
    restarted = [card["name"] for card in quiver.json("status")["cards"] if card["restarts"]]
    assert not restarted, f"these cards ended by themselves: {restarted}"
    assert len(quiver.log("--op", "kernel.start")) == 1, "the kernel ended"
    records = quiver.json("log", "verify", timeout=600)["records"]
    return samples, (
        f"{elapsed / 60:.1f} minutes at {share:.2f} of a core: {rounds} rounds of work on 20 cards, "
        f"{rounds} cards came and went, {records} records verified, {len(samples)} samples"
    )


def table(found: list[Trend]) -> Iterator[str]:
    cells = {
        (it.owner, it.measure): f"{it.early:.0f} → {it.late:.0f}{'' if it.is_flat else ' GREW'}"
        for it in found
    }
    yield " " * 10 + "".join(f"{measure:>20}" for measure in SLACK)
    for owner in sorted({it.owner for it in found}):
        yield f"{owner:10}" + "".join(f"{cells.get((owner, measure), ''):>20}" for measure in SLACK)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--load", type=float, default=0.2, help="the share of one core to use (default 0.2)")
    parser.add_argument("--samples", type=Path, help="write every sample to this file, as JSON")
    options = parser.parse_args()
    if options.minutes <= 0 or options.load <= 0:
        parser.error("--minutes and --load must be above 0")
    for number in (signal.SIGTERM, signal.SIGALRM):
        signal.signal(number, lambda *_: sys.exit("the soak was stopped, or ran ten minutes over its time"))
    signal.alarm(int(60 * options.minutes) + 600)
    # Not under /tmp, which every sandbox replaces with its own.
    with tempfile.TemporaryDirectory(prefix="quiver-soak.", dir="/var/tmp") as folder:
        with Quiver(Path(folder)) as quiver:
            samples, summary = soak(quiver, 60 * options.minutes, options.load)
    if options.samples:
        write(options.samples, json.dumps([{" of ".join(key): it[key] for key in it} for it in samples]))
    print(summary)
    if len(samples) < 12:
        sys.exit("too few samples to judge; raise --minutes or --load")
    found = trends(samples)
    print("the median of the second quarter → of the last", *table(found), sep="\n")
    grown = [f"{it.measure} of {it.owner}" for it in found if not it.is_flat]
    print(f"NOT FLAT: {'; '.join(grown)}" if grown else "flat")
    return bool(grown)


if __name__ == "__main__":
    sys.exit(main())
