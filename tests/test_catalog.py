"""Importing, syncing and searching the catalogs. No test uses a default source."""

import gzip
import json
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support import ROOT, wait_until, write
from support.catalogs import Registry, lines, server_row

SERVERS = [
    server_row("io.github.ann/weather", "Forecasts, kept in git"),
    server_row("io.github.bob/gitlab-tools", "Merge requests"),
    server_row("io.github.cat/big-git-helper", "Commits", packages=[{"identifier": "@cat/committer"}]),
    server_row("io.github.dan/mcp-server-git", "Repositories"),
    server_row("com.stripe/mcp", "Payments at the café"),
    server_row("cn.example/notes", "搜索笔记、浏览首页推荐，MCP服务器"),
    server_row("ru.example/maps", "Поиск маршрутов и Ёлок для агентов"),
    server_row("org.example/odd", 'AND OR NOT "quoted" \x1b[2J near(x)'),
]


@pytest.fixture
def quiver(quiver):
    quiver.env["QUIVER_CATALOG_SNAPSHOT"] = ""
    return quiver


def found(quiver, text, catalog="mcp"):
    return [hit["id"] for hit in quiver.json("search", catalog, "--", text)]


def own_names(quiver, text):
    return [name.split("/")[1] for name in found(quiver, text)]


def load(quiver, *rows, catalog="mcp"):
    return quiver.json("catalog", "import", catalog, "-", input=lines(*rows))


def test_a_search_ranks_by_name_and_reads_prefixes_chinese_and_russian(quiver):
    load(quiver, *SERVERS)
    assert own_names(quiver, "git")[:4] == ["mcp-server-git", "big-git-helper", "gitlab-tools", "weather"]
    for text, name in {
        "WEATH": "weather",
        "merge req": "gitlab-tools",
        "@cat/committer": "big-git-helper",
        "io.github.dan/mcp-server-git": "mcp-server-git",
        "stripe": "mcp",
        "cafe": "mcp",
        "笔记": "notes",
        "首页推荐": "notes",
        "荐": "notes",
        "mcp服务": "notes",
        "МАРШРУТЫ": "maps",
        "елок аген": "maps",
    }.items():
        assert own_names(quiver, text) == [name], text
    assert found(quiver, "记笔") == found(quiver, "weather payments") == []
    assert len(found(quiver, "")) == len(SERVERS)
    assert len(quiver.json("search", "mcp", "--limit", 2)) == 2
    assert json.loads(quiver.run("catalog", "show", "mcp", "com.stripe/mcp").stdout) == SERVERS[4]["server"]
    assert not quiver.processes(), "a search needs no kernel"


def test_any_search_text_is_just_text(quiver):
    load(quiver, *SERVERS)
    for text in ("NOT", '"quoted', "near(x", "AND OR", "-not", "^quoted*"):
        assert own_names(quiver, text)[-1] == "odd", text
    for text in (
        "*",
        '"',
        "words:git",
        "'; DROP TABLE entries; --",
        "%",
        "\\",
        "😀",
        "x" * 100_000,
        "{a b}:zz",
    ):
        assert found(quiver, text) == [], text
    assert "org.example/odd" in quiver.run("search", "mcp", "-not", "quoted", "--limit", 1).stdout
    assert json.loads(quiver.run("search", "mcp", "--json").stdout)
    shown = quiver.run("search", "mcp", "quoted").stdout
    assert "org.example/odd" in shown and "\x1b" not in shown


def test_skills_rank_by_installs_and_one_name_may_have_two_sources(quiver):
    rows = [
        ("a/x", "react-forms", 5),
        ("b/y", " react-forms ", 900.0),
        ("c/z", "React Native", "40"),
        ("d/react", "css", 9999),
    ]
    load(quiver, *({"source": s, "name": n, "installs": i} for s, n, i in rows), catalog="skills")
    assert found(quiver, "react", "skills") == [
        "b/y/react-forms",
        "c/z/React Native",
        "a/x/react-forms",
        "d/react/css",
    ]


def test_a_bad_row_is_skipped_and_counted(quiver):
    bad = [
        b"{",
        b"[]",
        b"null",
        b'{"server": {}}',
        b"\xff\xfe\xfd",
        b"[" * 100_000,
        b'{"a":"' + b"x" * (3 << 20) + b'"}',
    ]
    good = [json.dumps(row).encode() for row in (SERVERS[0], SERVERS[1]["server"])]
    file = quiver.cwd / "rows.jsonl.gz"
    file.write_bytes(gzip.compress(b"\xef\xbb\xbf" + b"\r\n".join([good[0], b"", *bad, good[1]])))
    result = quiver.json("catalog", "import", "mcp", file)
    assert (result["imported"], result["skipped"], result["entries"]) == (2, len(bad), 2)
    assert result["problems"][0].startswith("line 3: ")

    assert "rows were skipped" in quiver.fails("catalog", "import", "skills", file)
    file.write_bytes(gzip.compress(lines(*SERVERS).encode())[:-12])
    assert "nothing was imported" in quiver.fails("catalog", "import", "mcp", file)
    assert len(found(quiver, "")) == 2


def test_the_current_version_is_found_and_an_old_file_brings_nothing_back(quiver):
    old, new = server_row("a.b/c", "elder", "1.0.0", latest=False), server_row("a.b/c", "younger", "2.0.0", 2)
    load(quiver, new, old)
    assert (found(quiver, "elder"), quiver.json("search", "mcp", "younger")[0]["version"]) == ([], "2.0.0")
    load(quiver, *(server_row("a.b/c", "", version, 9, "deleted") for version in ("1.0.0", "2.0.0")))
    assert load(quiver, new, old)["entries"] == 0
    assert "has no a.b/c" in quiver.fails("catalog", "show", "mcp", "a.b/c")


def test_a_sync_is_confined_patient_and_incremental_and_honours_deletions(quiver):
    registry = Registry(quiver)
    registry.servers = [server_row(f"a.b/s{day}", day=day) for day in range(1, 6)] + [server_row("nameless")]
    empty = json.dumps({"servers": [], "metadata": {"count": 0, "nextCursor": "at/&0"}}).encode()
    registry.faults = {1: empty, 2: (429, {"Retry_After": "2"}), 4: (503, {})}
    began = time.monotonic()
    [result] = quiver.json("catalog", "sync", "mcp")
    assert time.monotonic() - began >= 2
    assert (result["entries"], result["skipped"]) == (5, 1)
    assert {record["to"].rsplit("-", 1)[1] for record in quiver.log(op="tunnel.open")} == {"site"}
    assert quiver.json("status")["cards"] == []

    registry.servers[0] = server_row("a.b/s1", day=7, status="deleted")
    registry.servers.append(server_row("a.b/s2", "improved", "1.1.0", 8))
    registry.asked, registry.faults = [], {}
    [result] = quiver.json("catalog", "sync", "mcp")
    assert (result["imported"], result["deleted"], result["entries"]) == (3, 1, 4)
    assert registry.asked[0]["updated_since"] == "2026-01-05T00:00:00Z"
    assert (found(quiver, "s1"), found(quiver, "improved")) == ([], ["a.b/s2"])


def test_a_sync_that_fails_or_is_killed_goes_on_where_it_stopped(quiver):
    registry = Registry(quiver)
    registry.servers = [server_row(f"a.b/s{number}") for number in range(8)]
    registry.faults = {2: b"<html>sign in</html>", 4: "hang", 6: (429, {"Retry_After": "3600"})}
    assert "goes on from there" in quiver.fails("catalog", "sync", "mcp")
    assert len(found(quiver, "")) == 2

    sync = quiver.start("catalog", "sync", "mcp")
    wait_until(lambda: len(registry.asked) == 4 and len(found(quiver, "")) == 4)
    assert "another sync" in quiver.fails("catalog", "sync", "mcp")
    sync.kill()
    sync.wait()
    assert "3600 s" in quiver.fails("catalog", "sync", "mcp")
    assert quiver.json("catalog", "status")[0]["interrupted"]
    assert quiver.json("catalog", "sync", "mcp")[0]["entries"] == 8
    assert [page.get("cursor", "0")[-1] for page in registry.asked] == list("0224466")

    loop = json.dumps({"servers": [], "metadata": {"nextCursor": "at/&2"}}).encode()
    registry.faults = {8: loop, 9: loop, 10: (400, {})}
    assert "again and again" in quiver.fails("catalog", "sync", "mcp")
    quiver.run("catalog", "sync", "mcp")
    assert "cursor" in registry.asked[9] and "cursor" not in registry.asked[10], (
        "an expired cursor starts over"
    )


def test_an_empty_catalog_offers_a_sync_and_a_skill_that_is_no_longer_listed_goes(quiver):
    registry = Registry(quiver)
    registry.skills = [
        {"source": "o/r", "skillId": f"id{n}", "name": f"pdf {n}", "installs": n} for n in range(5)
    ]
    done = quiver.run("--json", "search", "skills", "pdf")
    assert (
        json.loads(done.stdout) == [] and "quiver catalog sync skills" in done.stderr and not registry.asked
    )
    assert quiver.json("search", "skills", "pdf", "--yes")[0]["id"] == "o/r/id4"

    load(quiver, {"source": "me/own", "name": "pdf"}, catalog="skills")
    registry.skills.pop()
    assert quiver.json("catalog", "sync", "skills")[0]["deleted"] == 1
    assert found(quiver, "pdf", "skills")[:2] == ["me/own/pdf", "o/r/id3"]
    registry.skills = []
    assert quiver.json("catalog", "sync", "skills")[0]["entries"] == 5, "an empty list deletes nothing"

    assert "https://" in quiver.fails("catalog", "source", "mcp", "http://registry.test")
    quiver.run("catalog", "source", "skills", "off")
    assert "has no source" in quiver.fails("catalog", "sync", "skills")


def test_a_snapshot_beside_the_program_is_searched_and_synced_from(quiver, make_quiver):
    registry, shipped = Registry(quiver), quiver.cwd / "bin"
    registry.servers = [server_row("a.b/first", day=3)]
    source = f"http://127.0.0.1:{registry.port}"
    skills = write(quiver.cwd / "skills.jsonl", lines({"source": "o/r", "name": "pdf"}))
    script = [
        ROOT / "scripts/catalog-snapshot",
        "--mcp",
        source,
        "--skills",
        skills,
        shipped / "quiver-catalog.db",
    ]
    subprocess.run(script, env={**quiver.env, "QUIVER_BIN": quiver.binary}, check=True)

    user = make_quiver()
    user.binary = shutil.copy(user.binary, shipped)
    assert (found(user, "fir"), found(user, "pdf", "skills")) == (["a.b/first"], ["o/r/pdf"])
    user.run("catalog", "source", "mcp", source)
    user.run("catalog", "sync", "mcp")
    assert registry.asked[-1]["updated_since"] == "2026-01-03T00:00:00Z"
    (user.state / "catalog.db").write_text("damaged " * 1000)
    assert found(user, "fir") == ["a.b/first"]
    user.run("down")
    Path(user.binary).unlink()


def test_an_agent_in_canvas_mode_searches_the_same_catalog(quiver):
    load(quiver, *SERVERS)
    lead = quiver.agent("lead")
    quiver.run("set", "lead", "--canvas-mode", "on")
    answer = lead.builtin.text("canvas_search", {"catalog": "mcp", "query": "forecast"})
    assert json.loads(answer) == [{"id": "io.github.ann/weather", "description": "Forecasts, kept in git"}]


def test_every_real_row_imports(quiver, corpus):
    for catalog, rows in (("mcp", [2628, 3148]), ("skills", [7062])):
        results = [
            quiver.json("catalog", "import", catalog, file)
            for file in sorted((corpus / catalog).glob("*.zst"))
        ]
        assert [(result["imported"], result["skipped"]) for result in results] == [
            (count, 0) for count in rows
        ]
    assert [catalog["entries"] for catalog in quiver.json("catalog", "status")[:2]] == [1234, 7062]
    assert found(quiver, "github")[0] == "io.github.github/github-mcp-server"
    assert found(quiver, "react best", "skills")[0] == "vercel-labs/agent-skills/vercel-react-best-practices"
    assert found(quiver, "小红书")
