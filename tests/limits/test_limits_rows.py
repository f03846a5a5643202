"""Each row of docs/limits.md has a test, or a reason for having none. With -s, this prints the counts."""

import ast
import re
import tomllib

import pytest

from support import ROOT

LISTS = tomllib.loads((ROOT / "tests/limits/rows.toml").read_text())


def rows():
    """The first cell of each row of the tables of limits."""
    tables = re.findall(
        r"\| What \| Limit \| Past it \|\n.*\n((?:\|.*\n)+)", (ROOT / "docs/limits.md").read_text()
    )
    return [line.split(" | ")[0][2:] for table in tables for line in table.splitlines()]


def named(start, among):
    found = [start] if start in among else [what for what in among if what.startswith(start)]
    assert len(found) == 1, (
        f"{start!r} must be the start of one row of docs/limits.md, and is that of {found}"
    )
    return found[0]


def marked(files):
    """What the `@row` decorators in these files name."""
    texts = [text for file in files if "@row(" in (text := file.read_text())]
    nodes = (node for text in texts for node in ast.walk(ast.parse(text)))
    calls = (node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "row")
    return [word.value for call in calls for word in call.args]


def test_every_row_is_tried_or_listed_as_untried():
    every = rows()
    assert len(every) == len(set(every)) > 200
    quick = {named(it, every) for it in [*marked(ROOT.glob("tests/**/test_*.py")), *LISTS["tried"]]}
    slow = {named(it, every) for it in marked([ROOT / "tests/limits/slow.py"])} - quick
    untried = {named(it, every) for starts in LISTS["untried"].values() for it in starts}
    assert not untried & (quick | slow), "these have a test now"
    assert not set(every) - quick - slow - untried, "mark a test with @row, or add to tests/limits/rows.toml"
    print(f"{len(every)} rows: {len(quick)} quick, {len(slow)} slow, {len(untried)} untried")


def test_every_listed_test_exists():
    for test in LISTS["tried"].values():
        file, name = test.split("::")
        path, start = (file, "fn ") if file.endswith(".rs") else (f"tests/test_{file}.py", "def test_")
        assert f"{start}{name}(" in (ROOT / path).read_text(), test


@pytest.mark.parametrize("start", ["No such row", "A "])
def test_a_name_must_fit_one_row(start):
    with pytest.raises(AssertionError):
        named(start, rows())
