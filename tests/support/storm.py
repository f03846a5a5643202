"""Kills parts of an installation while it works, and checks after each kill that nothing is lost or left."""

import itertools
import json
import os
import random
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .community import package
from .holdings import part, stat
from .mcp_client import HttpError, McpError
from .paths import ECHO_SERVER
from .processes import is_alive
from .quiver import Agent, Json, Quiver
from .waiting import TIMEOUT, in_background, wait_until
from .web import Web

VICTIMS = ("kernel", "kernel", "spawner", "init", "agent-host", "mcp-host", "net-host", "card-host")
STORE = """
await connect();
serve("work", async ({ value, url }) => {
  const key = { scope: "instance", key: "k" };
  if (url) return (await call("net.fetch", { url })).status;
  return value ? call("storage.set", { ...key, value }) : (await call("storage.get", key)).value;
});
"""
WORK = {"name": "work", "description": "Stores, reads or fetches.", "inputSchema": {"type": "object"}}
SECRET = "a-secret-of-a-visitor"
FAILURES = (AssertionError, OSError, ValueError, HttpError, McpError)


class Fact:
    """What something may be now: its last acknowledged value, or one that was asked for since."""

    def __init__(self, what: str, value: Any) -> None:
        self.what, self.value, self.asked = what, value, list[Any]()

    @contextmanager
    def becoming(self, value: Any) -> Iterator[None]:
        self.asked.append(value)
        yield
        self.value, self.asked = value, []

    def check(self, found: Any) -> None:
        assert found in (self.value, *self.asked), f"{self.what} is {found}; {self.value} was acknowledged"
        self.value, self.asked = found, []


class Storm:
    def __init__(self, quiver: Quiver, seed: int) -> None:
        self.quiver, self.random = quiver, random.Random(seed)
        self.kills, self.acknowledged, self.cut = Counter[str](), Counter[str](), Counter[str]()
        self.numbers = itertools.count(1)
        self.echoed, self.appended = list[str](), list[str]()
        self.stored, self.version = Fact("the stored value", None), Fact("the version", "1.0.0")
        self.visitor, self.arrow = Fact("the visitor", None), Fact("the arrow", None)
        self.logged_arrows, self.logged_cards, self.seq = dict[int, Json](), set[int](), 0

        self.web = Web().start(quiver)
        store = package(quiver.cwd / "store", STORE, tools=[WORK], permissions=["network.local"])
        quiver.run("add", "card", "store", store, "--port", self.web.port, "--yes")
        quiver.run("add", "card", "changing", self.release("1.0.0"), "--yes")
        quiver.run("add", "mcp", "echo", "--", *ECHO_SERVER)
        quiver.run("add", "note", "pad")
        quiver.run("add", "todo", "list")
        self.agent = quiver.agent()
        for card in ("store", "echo", "pad"):
            quiver.run("connect", "agent", card, "--allow", "--yes")

    def release(self, version: str) -> str:
        """Each version of the card has a host of its own, which it never dials."""
        network = {"id": "network", "hosts": [f"v{version}.test"]}
        folder = self.quiver.cwd / "changing"
        return str(package(folder, "await connect();", version=version, permissions=[network]))

    def call(self, n: int) -> None:
        assert self.agent.third_party.text("echo__echo", {"message": f"m{n}"}) == f"m{n}"
        self.echoed.append(f'"m{n}"')

    def append(self, n: int) -> None:
        self.agent.builtin.text("note_append", {"text": str(n)})
        self.appended.append(str(n))

    def store(self, n: int) -> None:
        with self.stored.becoming(n):
            self.agent.third_party.text("store_work", {"value": n})

    def fetch(self, _: int) -> None:
        assert (
            self.agent.third_party.text("store_work", {"url": f"http://127.0.0.1:{self.web.port}"}) == "200"
        )

    def add_or_remove(self, n: int) -> None:
        kind = None if self.visitor.value else ("note", "mcp", "terminal")[n % 3]
        words = {"mcp": ["--secret", "KEY", "--", *ECHO_SERVER], "terminal": ["--", "sh"]}.get(kind or "", [])
        with self.visitor.becoming(kind):
            self.quiver.run(*(["add", kind] if kind else ["rm"]), "visitor", *words, input=SECRET)

    def connect_or_disconnect(self, n: int) -> None:
        with self.arrow.becoming(None if self.arrow.value is not None else n % 2 == 0):
            wanted = self.arrow.asked[-1]
            words = (
                ["disconnect"] if wanted is None else ["connect", "--read-only"] if wanted else ["connect"]
            )
            self.quiver.run(*words, "agent", "list")

    def update(self, n: int) -> None:
        self.release(f"1.0.{n}")
        with self.version.becoming(f"1.0.{n}"):
            self.quiver.run("update", "changing", "--yes")

    def work(self, job: Callable[[int], None], killed: threading.Event, done: threading.Event) -> None:
        while not done.is_set():
            try:
                job(next(self.numbers))
            except FAILURES as error:
                if not killed.is_set() or "panicked at" in str(error):
                    raise
                self.cut[job.__name__] += 1
                return
            self.acknowledged[job.__name__] += 1
            done.wait(0.03)

    def run(self, kills: int) -> None:
        victims: list[str] = []
        for number in range(kills):
            victims = victims or self.random.sample(VICTIMS, len(VICTIMS))
            victim, moment, choice = victims.pop(), self.random.uniform(0, 0.4), self.random.random()
            try:
                self.strike(victim, moment, choice)
                self.check()
            except FAILURES as error:
                error.add_note(f"at kill {number + 1}: {victim}, after {moment:.3f} s")
                raise

    def strike(self, victim: str, moment: float, choice: float) -> None:
        jobs = [self.call, self.append, self.store, self.fetch]
        jobs += [self.add_or_remove, self.connect_or_disconnect, self.update]
        killed, done = threading.Event(), threading.Event()
        self.fetch(0)
        self.agent.builtin.names()

        def kill() -> list[int]:
            processes = self.quiver.processes()
            pids = sorted(pid for pid, line in processes.items() if part(line) == victim)
            with suppress(IndexError, ProcessLookupError):
                pid = pids[int(choice * len(pids))]
                doomed = [other for other in processes if pid in lineage(other)]
                killed.set()
                os.kill(pid, signal.SIGKILL)
                return doomed
            return []

        workers = [in_background(lambda job=job: self.work(job, killed, done)) for job in jobs]  # type: ignore[misc]
        try:
            time.sleep(moment)
            doomed = wait_until(kill, f"a {victim} to kill")
        finally:
            done.set()
        for worker in workers:
            worker.result(3 * TIMEOUT)
        self.kills[victim] += 1
        wait_until(lambda: not any(map(is_alive, doomed)), "the end of all that it had started")

    def settled(self) -> Json:
        """The status, once every card is back by itself and every process is accounted for."""
        status: Json = {}
        amiss: list[object] = []

        def is_whole() -> bool:
            status.update(self.quiver.json("status"))
            cards, processes = status["cards"], self.quiver.processes()
            roots = {pid for card in cards for pid in (card["pid"], *card["host_pids"]) if pid}
            owned = {pid for pid in processes if roots & {*lineage(pid)}}
            owned |= {pid for root in roots for pid in lineage(root)}
            amiss[:] = [(card["name"], card["problem"]) for card in cards if card["state"] != "ready"]
            amiss.extend(f"{pid} is gone" for pid in roots - processes.keys())
            amiss.extend(line for pid, line in processes.items() if pid not in owned)
            return not amiss

        with suppress(AssertionError):
            wait_until(is_whole)
        assert status and not amiss, f"not back, or left behind: {amiss}"
        return status

    def check(self) -> None:
        status = self.settled()
        cards = {card["name"]: card for card in status["cards"]}
        arrows = {(arrow["from"], arrow["to"]): arrow for arrow in status["arrows"]}
        self.check_log(status)
        self.visitor.check(cards.get("visitor", {}).get("kind"))
        self.arrow.check(arrows.get(("agent", "list"), {}).get("terms", {}).get("read_only"))

        was_cut = bool(self.version.asked)
        self.version.check(cards["changing"]["package"]["version"])
        hosts = [host for start, end in arrows if start == "changing" for host in cards[end]["hosts"]]
        if was_cut and not hosts:
            self.quiver.run("grant", "changing", "network", "--yes")
        else:
            assert hosts == [f"v{self.version.value}.test:443"], (
                f"version {self.version.value} reaches {hosts}"
            )

        for client in (self.agent.builtin, self.agent.third_party):
            client.wire.close()
        self.agent = Agent(self.quiver, "agent")
        self.stored.check(json.loads(self.agent.third_party.text("store_work")))
        lines, appended = self.agent.builtin.text("note_read").split(), set(self.appended)
        assert [line for line in lines if line in appended] == self.appended, "the note has lost lines"
        wait_until(lambda: not self.litter({str(card["id"]) for card in cards.values()}), "no litter")

    def check_log(self, status: Json) -> None:
        records = self.quiver.log("--after", self.seq, "--content")
        self.seq = records[-1]["seq"] if records else self.seq
        for change in filter(None, (record.get("change") for record in records)):
            match change:
                case {"put_arrow": arrow}:
                    self.logged_arrows[arrow["id"]] = arrow["terms"]
                case {"remove_arrow": arrow}:
                    del self.logged_arrows[arrow]
                case {"put_card": card}:
                    self.logged_cards.add(card["id"])
                case {"remove_card": card}:
                    self.logged_cards.remove(card)
        assert {arrow["id"]: arrow["terms"] for arrow in status["arrows"]} == self.logged_arrows
        assert {card["id"] for card in status["cards"]} == self.logged_cards
        for op in ("call", "reply"):
            logged = "".join(
                it.get("content", "") for it in records if (it["op"], it.get("tool")) == (op, "echo")
            )
            assert not [message for message in self.echoed if message not in logged], f"a {op} is not logged"
        self.echoed.clear()
        self.quiver.run("log", "verify")

    def litter(self, cards: set[str]) -> list[str]:
        """The homes and secrets of cards that are gone."""
        state = self.quiver.state
        homes = [path.stem for folder in ("homes", "shelves") for path in state.glob(f"{folder}/*")]
        secrets = json.loads((state / "secrets.json").read_text())["secrets"]
        return [owner for owner in (*homes, *secrets) if owner not in cards]


def lineage(pid: int) -> list[int]:
    """The process and its ancestors."""
    found = []
    with suppress(OSError):
        while pid > 1:
            found.append(pid)
            pid = int(stat(pid)[1])
    return found
