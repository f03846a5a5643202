"""Here `quiver` has a memory cap, and the tests of one file share its kernel."""

from collections.abc import Iterator

import pytest

from support.limits import Capped


@pytest.fixture(scope="module")
def shared(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Capped]:
    with Capped(tmp_path_factory.mktemp("q")) as quiver:
        yield quiver


@pytest.fixture
def quiver(shared: Capped) -> Iterator[Capped]:
    with shared.unharmed():
        yield shared


@pytest.fixture
def fresh(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Capped]:
    """For a test that must set something up before the kernel starts."""
    with Capped(tmp_path_factory.mktemp("q")) as quiver:
        yield quiver
