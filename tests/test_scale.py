"""Answers stay right on a long log and on a large canvas."""

import sqlite3
from contextlib import closing

from support import Agent, wait_until
from support.long_log import lengthen


def test_a_card_s_pages_are_the_same_from_an_index_that_grew_in_steps(quiver):
    places = []
    for count in (500, 11_000, 700):
        rare = range(2, count, 101)
        first = lengthen(quiver, count, agents=dict.fromkeys(rare, "rare"))
        places += [first + number for number in rare]
        quiver.run("up")

        def is_indexed(end=first + count - 200):
            with closing(sqlite3.connect(quiver.state / "log/index.db")) as index:
                [blocks] = index.execute("SELECT blocks FROM runs ORDER BY id DESC").fetchone() or [bytes(48)]
            return int.from_bytes(blocks[-24:-16], "little") > end

        wait_until(is_indexed, "the index")
        assert [record["seq"] for record in quiver.log("--card", "rare")] == places
    page = quiver.log("--card", "rare", "--before", places[-3], "--last", 110)
    assert [record["seq"] for record in page] == places[-113:-3]


def test_a_file_with_many_arrows_is_applied_whole_and_survives_the_database(quiver):
    agents, notes = [f"a{number}" for number in range(6)], [f"n{number}" for number in range(90)]
    pairs = {(agent, note) for agent in agents for note in notes} | {("a0", "list")}
    cards = [f'name = "{name}"\nkind = "agent"\nexternal = true' for name in agents]
    cards += [f'name = "{name}"\nkind = "note"' for name in notes] + ['name = "list"\nkind = "todo"']
    text = "".join(f"[[card]]\n{card}\n" for card in cards)
    text += "".join(f'[[arrow]]\nfrom = "{a}"\nto = "{b}"\n' for a, b in pairs)
    (quiver.cwd / "canvas.toml").write_text(f"format = 1\n{text}")
    quiver.run("apply", "canvas.toml", "--yes")
    assert len(quiver.log("--op", "arrow.add")) == len(pairs)
    tools = Agent(quiver, "a0").builtin
    tools.text("todo_read")
    tools.text("note_write", {"card": "n89", "text": "last"})
    assert "several cards" in tools.refused("note_read")
    quiver.run("disconnect", "a0", "list")
    tools.refused("todo_read")

    quiver.run("down")
    for file in quiver.state.glob("canvas.db*"):
        file.unlink()
    assert {(it["from"], it["to"]) for it in quiver.json("status")["arrows"]} == pairs - {("a0", "list")}
