"""Fixtures for every end-to-end test. Run the tests with scripts/e2e."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import Agent, Quiver  # noqa: E402
from support.real_agents import RealAgent  # noqa: E402

pytest_plugins = ["support.browser"]


def pytest_configure() -> None:
    if os.geteuid() == 0 or "QUIVER_TEST_NODE" not in os.environ:
        raise pytest.UsageError("run these tests with scripts/e2e, which prepares an ordinary user and tools")


@pytest.fixture
def make_quiver(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[[], Quiver]]:
    """Makes further installations, each with its own state, for a test that needs more than one."""
    with ExitStack() as made:
        yield lambda: made.enter_context(Quiver(tmp_path_factory.mktemp("q")))


@pytest.fixture
def quiver(make_quiver: Callable[[], Quiver]) -> Quiver:
    """A fresh installation. The test fails if any of its processes outlives `quiver down`."""
    return make_quiver()


@pytest.fixture
def real_agent(quiver: Quiver) -> Callable[..., RealAgent]:
    """Adds a real CLI with its own mock model, as in `real_agent("claude-code", "lead", "--in", path)`."""
    return partial(RealAgent, quiver)


@pytest.fixture
def agent(quiver: Quiver) -> Agent:
    """An external agent with an arrow to the note `pad`."""
    quiver.run("add", "note", "pad")
    agent = quiver.agent()
    quiver.run("connect", "agent", "pad")
    return agent


@pytest.fixture
def corpus() -> Path:
    """The folder of real-world samples. They are other people's, so a checkout does not have them."""
    folder = os.environ.get("QUIVER_CORPUS") or pytest.skip("QUIVER_CORPUS names no folder of samples")
    return Path(folder)
