"""The log over time: pruning by size and age, and heads that are kept elsewhere."""

import fcntl
import hashlib
import json
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

import pytest

from support import wait_until
from support.long_log import lengthen

DAY = 24 * 3600
LASTING = "log/000000000000.jsonl"


def chain_files(quiver):
    return sorted((quiver.state / "log").glob("*.jsonl"))


def keep(quiver, *words):
    return quiver.json("log", "retention", "--yes", *words)


def changes(records):
    return [r for r in records if "change" in r and r["op"] != "log.prune"]


def forget_database(quiver):
    quiver.run("down")
    for file in quiver.state.glob("canvas.db*"):
        file.unlink()


def rewrite(quiver, edit):
    """Does what a program of the same user could: edits the records, and makes the chain sound again."""
    forget_database(quiver)
    [path] = chain_files(quiver)
    previous, lines = "0" * 64, []
    for seq, record in enumerate(edit([json.loads(line) for line in path.read_text().splitlines()]), 1):
        del record["hash"]
        line = json.dumps(
            {**record, "seq": seq, "prev": previous}, separators=(",", ":"), ensure_ascii=False
        )[:-1]
        previous = hashlib.sha256(line.encode()).hexdigest()
        lines.append(f'{line},"hash":"{previous}"}}\n')
    path.write_text("".join(lines))


@pytest.fixture
def history(quiver):
    """About 2 MB in several files, with changes of authority before and after. Returns all records."""
    quiver.run("add", "note", "pad")
    quiver.run("add", "note", "gone")
    quiver.agent()
    quiver.run("connect", "agent", "pad")
    quiver.run("rm", "gone")
    lengthen(quiver, 4500, segment_bytes=500_000)
    quiver.run("add", "note", "late")
    return quiver.log("--content")


def test_by_size_the_oldest_go_and_every_change_stays(quiver, history):
    shown = quiver.json("log", "retention")
    assert (shown["retention"], shown["pruned"]) == ({"seconds": None, "bytes": None}, None)
    assert "--yes" in quiver.fails("log", "retention", "--size", "1M")
    assert quiver.log("--content")[: len(history)] == history

    shown = keep(quiver, "--size", "1M")
    through = shown["pruned"]["head"]["seq"]
    assert 0.7 * 2**20 < shown["bytes"] < 0.8 * 2**20
    assert sum(file.stat().st_size for file in chain_files(quiver)) < 2**20
    left = changes(history[:through]) + history[through:]
    assert quiver.log("--content")[: len(left)] == left
    for card in ("pad", "gone", "agent-7"):
        expected = [r for r in left if card in (r["from"], r["to"], r.get("about"))]
        assert expected
        assert quiver.log("--content", "--card", card) == expected
    for file in (quiver.state / "log").iterdir():
        with suppress(FileNotFoundError):  # The index's journal comes and goes.
            assert b"item-5-end" not in file.read_bytes()

    [pruning] = quiver.log("--op", "log.prune")
    assert pruning["change"]["prune"]["head"] == {
        "seq": through,
        "hash": history[through - 1]["hash"],
        "changes": hashlib.sha256((quiver.state / LASTING).read_bytes()).hexdigest(),
    }
    assert quiver.json("log", "verify")["pruned"] == shown["pruned"]
    assert [card["name"] for card in quiver.json("ls", "--at", 100)["cards"]] == ["pad", "agent"]

    forget_database(quiver)
    assert [card["name"] for card in quiver.json("status")["cards"]] == ["pad", "agent", "late"]
    assert len(quiver.json("status")["arrows"]) == 1
    assert quiver.json("log", "retention")["retention"]["bytes"] == 2**20
    assert "keeps everything" in quiver.run("log", "retention", "--size", "off").stdout


def test_queries_and_reports_say_when_their_range_is_pruned(quiver, history):
    through = keep(quiver, "--size", "1M")["pruned"]["head"]["seq"]
    said = f"records 1 to {through}"
    for words in (
        [],
        ["--card", "pad", "--last", 50],
        ["--before", through + 3, "--last", 3],
        ["--since", "1h"],
    ):
        assert said in quiver.run("log", *words).stderr, words
    for words in (["--last", 5], ["--after", through], ["--since", history[-1]["time"]]):
        assert quiver.run("log", *words).stderr == "", words
    assert said in quiver.fails("log", "show", through)
    assert said in quiver.run("report", "agent").stdout
    assert "pruned" in [it["id"] for it in quiver.json("report", "agent")["unknown"]]
    recent = quiver.json("report", "agent", "--since", history[-2]["time"])
    assert "pruned" not in [it["id"] for it in recent["unknown"]]


def test_a_growing_log_is_held_to_its_size_and_a_follower_gets_each_record_once(quiver, agent):
    keep(quiver, "--size", "1M")
    with (quiver.cwd / "followed").open("w") as followed:
        quiver.start("log", "--json", "--follow", stdout=followed)
    wait_until((quiver.cwd / "followed").read_text, "the follower")
    for _ in range(2):
        for _ in range(130):
            agent.builtin.refused("nothing", {"a": "x" * 4000})
            agent.builtin.refused("nothing", {"a": "y" * 4000})
        wait_until(lambda: quiver.json("log", "retention")["bytes"] <= 2**20, "a pruning")
    verified = quiver.json("log", "verify")
    assert verified["pruned"]["head"]["seq"] > 260

    def seen():
        return [json.loads(line)["seq"] for line in (quiver.cwd / "followed").read_text().split("\n")[:-1]]

    wait_until(lambda: seen()[-1] >= verified["records"], "the follower")
    assert seen() == list(range(1, len(seen()) + 1))


def test_with_limits_set_an_idle_kernel_stays_asleep(quiver):
    keep(quiver, "--size", "1M", "--age", "1h")
    status = Path(f"/proc/{quiver.json('status')['pid']}/status")

    def is_asleep():
        before = status.read_text().split("voluntary_ctxt_switches:", 1)[1]
        time.sleep(1.5)
        return status.read_text().split("voluntary_ctxt_switches:", 1)[1] == before

    wait_until(is_asleep, "the kernel to sleep")


def test_by_age_exactly_the_older_records_go(quiver):
    first = lengthen(quiver, 240, step=DAY / 4, ago=3600, segment_bytes=9000)
    # The last 119 are within 30 days.
    assert keep(quiver, "--age", "30d")["pruned"]["head"]["seq"] == first + 240 - 119 - 1
    assert quiver.json("log", "verify")["ok"]


@pytest.mark.parametrize(
    ("ago", "left"), [(3650 * DAY, (90, 91)), (-3650 * DAY, (240,))], ids=["forward", "back"]
)
def test_a_clock_that_jumped_ten_years_does_not_wipe_the_log(quiver, ago, left):
    lengthen(quiver, 240, step=DAY / 4, ago=ago)
    keep(quiver, "--age", "30d")
    assert len([r for r in quiver.log() if r["op"] in ("call", "reply")]) in left


@pytest.mark.parametrize(
    "damage", ["drop a change", "alter a change", "all changes", "the oldest file", "the record"]
)
def test_what_is_deleted_is_told_from_what_is_pruned(quiver, history, damage):
    keep(quiver, "--size", "1M")
    quiver.run("down")
    lasting, oldest, *_, newest = chain_files(quiver)
    text = lasting.read_text()
    if damage == "drop a change":
        lasting.write_text("".join(line for line in text.splitlines(True) if "card.remove" not in line))
    elif damage == "alter a change":
        lasting.write_text(text.replace('"read_only":false', '"read_only":true'))
    else:
        {"all changes": lasting, "the oldest file": oldest, "the record": newest}[damage].unlink()
    said = quiver.fails("log", "verify")
    assert ("a change of authority" if "change" in damage else "it is missing") in said


def test_a_damaged_log_is_not_pruned_into_a_sound_one(quiver, history):
    quiver.run("down")
    path = chain_files(quiver)[1]
    path.write_text(path.read_text().replace('"deny"', '"allow"', 1))
    said = quiver.fails("log", "retention", "--size", "1M", "--yes")
    assert "not being pruned" in said
    assert "does not match its own hash" in said
    assert len(quiver.log()) > len(history)
    assert not list((quiver.state / "log").glob("pruning-*"))


@pytest.mark.parametrize("moved", [None, 0, 1, 2, 3], ids=lambda moved: f"moved-{moved}")
def test_a_pruning_that_is_killed_is_undone_or_completed(quiver, history, moved):
    """A reader stops the pruning just before its record. Later moments are put together from its files."""
    folder, before = quiver.state / "log", quiver.cwd / "before"
    pid, reader = quiver.json("status")["pid"], os.open(folder, os.O_RDONLY)
    fcntl.flock(reader, fcntl.LOCK_SH)
    setting = quiver.start("log", "retention", "--size", "1M", "--yes")
    [content] = wait_until(lambda: list(folder.glob("pruning-*/*.content")), "the new files")
    if moved is None:
        os.kill(pid, 9)
        quiver.wait_ended()
        quiver.run("up")
        assert quiver.log("--content")[: len(history)] == history
        assert quiver.json("log", "verify")["pruned"] is None
        os.close(reader)
        wait_until(lambda: quiver.json("log", "retention")["pruned"], "the pruning to start again")
    else:
        old = [file for file in folder.glob("0*") if int(file.stem) < int(content.stem)]
        before.mkdir()
        for file in old:
            shutil.copy(file, before)
        for file in folder.glob("index.db*"):
            with suppress(FileNotFoundError):  # Its journal comes and goes.
                shutil.copy(file, before)
        os.close(reader)
        assert setting.wait() == 0
        quiver.run("down")
        content.parent.mkdir()
        for name in [Path(LASTING).name, content.with_suffix(".jsonl").name, content.name][moved:]:
            (folder / name).rename(content.parent / name)
        shutil.copytree(before, folder, dirs_exist_ok=True)
    through = quiver.json("log", "verify")["pruned"]["head"]["seq"]
    left = changes(history[:through]) + history[through:]
    assert quiver.log("--content")[: len(left)] == left
    assert not list(folder.glob("pruning-*"))


def test_a_head_holds_as_the_log_grows_and_is_pruned(quiver):
    quiver.run("add", "note", "pad")
    early = quiver.run("log", "head").stdout.strip()
    lengthen(quiver, 4000)
    late = quiver.json("log", "head")
    assert (late["seq"], late["hash"]) == tuple(quiver.log("--last", 1)[0][key] for key in ("seq", "hash"))
    quiver.run("add", "note", "more")

    def proven():
        return [
            quiver.json("log", "verify", "--head", it)["proven"] for it in (early, late["head"], late["hash"])
        ]

    assert proven() == ["all", "all", "all"]
    keep(quiver, "--size", "1M")
    assert proven() == ["changes", "unpruned", "unpruned"]
    assert "only that the changes of authority" in quiver.run("log", "verify", "--head", early).stdout
    assert "pruned" in quiver.fails("log", "verify", "--head", early.split(":")[1])


@pytest.mark.parametrize("fraud", ["edit", "shorten", "shorten and go on", "drop a change and prune"])
def test_a_head_exposes_what_the_chain_alone_cannot(quiver, agent, fraud):
    for _ in range(10):
        agent.builtin.refused("nothing")
    head = quiver.run("log", "head").stdout.strip()
    if fraud == "edit":
        rewrite(quiver, lambda records: [{**r, "verdict": "allow"} for r in records])
    elif fraud == "drop a change and prune":
        rewrite(quiver, lambda records: [r for r in records if r["op"] != "arrow.add"])
        lengthen(quiver, 3000)
        keep(quiver, "--size", "1M")
    else:
        rewrite(quiver, lambda records: records[:-10])
        if fraud != "shorten":
            lengthen(quiver, 50)
    assert quiver.json("log", "verify")["ok"]
    expected = {"shorten": "it was shortened", "drop a change and prune": "changes of authority"}
    assert expected.get(fraud, "rewritten") in quiver.fails("log", "verify", "--head", head)
    assert not json.loads(quiver.run("--json", "log", "verify", "--head", head, check=False).stdout)["ok"]


def test_bad_settings_and_heads_are_refused(quiver):
    for words, said in {
        ("retention", "--age", "5m"): "at least 1h",
        ("retention", "--age", "30"): "90d",
        ("retention", "--size", "0M"): "at least 1M",
        ("retention", "--size", "100"): "500M",
        ("retention", "--size=-2G"): "500M",
        ("verify", "--head", ""): "quiver log head",
        ("verify", "--head", "7:abc"): "quiver log head",
    }.items():
        assert said in quiver.fails("log", *words, "--yes"), words
    assert quiver.log("--op", "log") == []
