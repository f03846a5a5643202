"""The p99 of one agent's calls while another card sends all that it can, against the same calls in quiet.

The floods share the kernel and the machine with the timed calls, and nothing else. An agent keeps its 64
calls in flight, or 4 with 1 MiB each; a terminal runs `yes`; a server writes stray lines without end.
"""

import json
import multiprocessing
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from multiprocessing.sharedctypes import Synchronized

from support import Client, Quiver, Stdio, wait_until
from support.quirks import add_quirks

from .calls import Route, load, p99, through_quiver
from .rows import Row
from .setting import Setting, installation

CALLS = 2000

Flood = Callable[[], AbstractContextManager[None]]


class Pipeline(Stdio):
    """Leaves its output for the caller to read."""

    def read(self) -> None:
        pass


def keep_calling(quiver: Quiver, in_flight: int, size: int, answered: "Synchronized[int]") -> None:
    wire = Pipeline(quiver.command("mcp", "flooder"), quiver.env)
    call = Client(wire).message("tools/call", {"name": "sink__echo", "arguments": {"message": "x" * size}})
    line = json.dumps(call).encode()
    for _ in range(in_flight):
        wire.send(line)
    for reply in wire.output:
        if b'"result"' not in reply[:64] or b'"isError"' in reply[-64:]:
            raise RuntimeError(f"the flood was refused: {reply[:200]!r}")
        answered.value += 1
        wire.send(line)


@contextmanager
def calling(quiver: Quiver, in_flight: int, size: int) -> Iterator[None]:
    context = multiprocessing.get_context("fork")
    answered = context.Value("q", 0)
    flooder = context.Process(target=keep_calling, args=(quiver, in_flight, size, answered))
    flooder.start()
    try:
        wait_until(lambda: answered.value > in_flight, "the flood to begin")
        before = answered.value
        yield
        if not flooder.is_alive() or answered.value == before:
            raise RuntimeError("the flood stopped before the measure did")
    finally:
        flooder.kill()
        flooder.join()
        quiver.run("restart", "flooder")


@contextmanager
def printing(quiver: Quiver, typist: Client) -> Iterator[None]:
    def is_printing() -> bool:
        return any(command == "yes a line of output" for command in quiver.processes().values())

    typist.text("terminal_send_keys", {"text": "yes a line of output", "keys": ["Enter"]})
    wait_until(is_printing, "the flood to begin")
    yield
    if not is_printing():
        raise RuntimeError("the flood stopped before the measure did")
    quiver.run("restart", "printer")


@contextmanager
def babbling(quiver: Quiver, asker: Client) -> Iterator[None]:
    endless = asker.start("babbler__echo", {"flood": "a stray line\n"})
    wait_until(lambda: "a stray line" in json.dumps(quiver.card("babbler")), "the flood to begin")
    yield
    if endless.done():
        raise RuntimeError("the flood stopped before the measure did")
    quiver.run("restart", "babbler")


def timed(route: Route, calls: int) -> float:
    return p99(load(route, 1, calls)[0].seconds) * 1e6


def timed_during(flood: Flood, route: Route, calls: int) -> float:
    with flood():
        return timed(route, calls)


def measure(setting: Setting) -> list[Row]:
    calls = setting.scaled(CALLS)
    with installation() as quiver:
        route = through_quiver(quiver)
        through_quiver(quiver, "flooder", "sink")
        other = quiver.agent("other")
        quiver.run("add", "terminal", "printer")
        quiver.run("connect", other.name, "printer", "--allow")
        add_quirks(quiver, name="babbler", agent=other.name)
        floods: dict[str, Flood] = {
            "an agent floods with small calls": partial(calling, quiver, 64, 64),
            "an agent floods with large calls": partial(calling, quiver, 4, 1 << 20),
            "a terminal floods": partial(printing, quiver, other.builtin),
            "a server floods": partial(babbling, quiver, other.third_party),
        }
        rivals = (partial(timed_during, flood, route, calls) for flood in floods.values())
        quiet, *flooded = setting.in_turns(partial(timed, route, calls), *rivals)
    return [
        Row(f"A call while {flood}, p99", "µs", 5, 2, figures, "quiet", quiet)
        for flood, figures in zip(floods, flooded, strict=True)
    ]
