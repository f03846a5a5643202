"""The limits on packages, skills and catalogs."""

import json

from support import write
from support.catalogs import Registry, server_row
from support.community import package
from support.limits import GIB, KIB, MIB, NESTED, row, sparse

MANIFEST = "neurosquad-card.json"


def skill(folder, front="", body="Steep."):
    return write(folder / "SKILL.md", f"---\nname: tea\ndescription: For tea.\n{front}\n---\n{body}").parent


@row("A card's or a skill's files", "A path in it", "`SKILL.md`; its description")
def test_a_package_is_taken_up_to_each_limit(quiver):
    def files(folder, count):
        for number in range(count - 1):
            (folder / str(number)).touch()

    def text(folder, size):
        write(folder / "SKILL.md", (folder / "SKILL.md").read_text().ljust(size, "."))

    for number, (most, far, fill, named) in enumerate(
        [
            (5000, 5001, files, "5000 files"),
            (20 * MIB, 64 * GIB, lambda at, n: sparse(at / "data", n), "20 MiB"),
            (4, 100, lambda at, n: [sparse(at / str(it), 20 * MIB) for it in range(n)], "100 MiB"),
            (240, 255, lambda at, n: write(at / ("x" * n)), "240 characters"),
            (20, 500, lambda at, n: write(at.joinpath(*"d" * n)), "20 folders deep"),
            (MIB, 20 * MIB, text, "1 MiB"),
        ]
    ):
        for amount in sorted({most, most + 1, far}):
            fill(folder := skill(quiver.cwd / f"{number}-{amount}"), amount)
            if amount == most:
                quiver.run("check", folder)
            else:
                assert named in quiver.fails("check", folder), named


@row("Front matter that is read as YAML")
def test_front_matter_past_a_limit_is_read_line_by_line(quiver):
    def copies(name, of, count):
        return f"{name}: &{name} [{','.join([f'*{of}'] * count)}]\n"

    wide = f"a: &a [{'0,' * 4000}0]\n"
    for front, is_yaml in [
        ("x: " + "x" * 16_000, True),
        ("x: " + "x" * 16 * KIB, False),
        ("x: " + NESTED[92_000:108_000], False),
        (wide + copies("b", "a", 4) + copies("c", "b", 4), True),
        (wide + copies("b", "a", 100) + copies("c", "b", 100) + copies("d", "c", 100), False),
    ]:
        done = quiver.run("check", skill(quiver.cwd / "front", front))
        assert "For tea." in done.stdout and ("line by line" in done.stdout + done.stderr) != is_yaml


@row("A card's manifest; its icon", "A schema in a manifest")
def test_a_manifest_is_taken_up_to_each_limit(quiver):
    def with_schema(schema):
        tools = [{"name": "t", "description": "T", "inputSchema": {"type": "object", **schema}}]
        return package(quiver.cwd / "card", "", tools=tools)

    def padded(size):
        manifest = package(quiver.cwd / "card", "") / MANIFEST
        return write(manifest, manifest.read_text().ljust(size)).parent

    def wide(count):
        return with_schema({"properties": {f"p{number}": {} for number in range(count - 1)}})

    def deep(depth):
        return with_schema(json.loads('{"items":' * (depth - 1) + "{}" + "}" * (depth - 1)))

    for most, make, named in [
        (256 * KIB, padded, "256 KiB"),
        (500, wide, "500 schemas"),
        (16, deep, "16 levels"),
    ]:
        quiver.run("check", make(most))
        for past in (most + 1, 6 * most):
            done = quiver.run("check", make(past), check=False)
            assert done.returncode == 1 and named in done.stdout + done.stderr, named
    assert "256 KiB" in quiver.fails("check", sparse(quiver.cwd / MANIFEST))


@row("A catalog of verified cards")
def test_there_are_only_so_many_catalogs_of_so_many_cards(quiver):
    def listing(count):
        whole = {"schemaVersion": 1, "updatedAt": "2030-01-02T00:00:00Z", "cards": [{}] * count}
        return write(quiver.cwd / "verified.json", json.dumps(whole))

    assert "5000 cards" in quiver.fails("catalog", "add", "long", listing(5001))
    for number in range(19):
        quiver.run("catalog", "add", f"c{number}", listing(0))
    assert "20 catalogs" in quiver.fails("catalog", "add", "more", listing(0))


@row("A sync: one page")
def test_a_sync_stops_at_a_huge_page_and_keeps_what_came(quiver):
    registry = Registry(quiver)
    registry.servers = [server_row(f"org.example/s{number}") for number in range(4)]
    registry.faults = dict.fromkeys(range(2, 9), b" " * (16 * MIB + 1))
    assert "16 MiB" in quiver.fails("catalog", "sync", "mcp")
    assert len(quiver.json("search", "mcp", "example")) == 2
