"""The code keeps to the table of folders in docs/architecture.md."""

import os
import re
import tomllib

import pytest

from support import ROOT

# Beside hosts/confine. QuickJS loads the bytecode that our own build made only through an unsafe function.
UNSAFE = {"hosts/card-host/src/engine/bundles.rs": 1}
POLICY_CRATES = {"wire", "hex", "jiff", "serde", "sha2"}
# The modules, and methods of otherwise pure types, that touch the world.
IMPURE = re.compile(
    r"""\b(async|await|static\s+(mut\s+)?[A-Z_]+|thread_local|(Tcp|Udp|Unix)[A-Z]\w+|ToSocketAddrs|Instant|SystemTime)\b
    |\b(e?print(ln)?|dbg)!
    |\b(fs|io|env|process|thread|os|client|link|lines|home)::
    |\bstd::(\{[^;]*)?\b(fs|io|env|process|thread|os)\b
    |::(now|system|try_system)\b|\b(TimeZone::get|tz::db)\b
    |\.(exists|try_exists|canonicalize|metadata|symlink_metadata|read_dir|read_link|is_dir|is_file|is_symlink)\(""",
    re.VERBOSE,
)


def files(ending):
    for folder, below, names in os.walk(ROOT):
        below[:] = [name for name in below if name not in ("target", "node_modules", ".git")]
        yield from (ROOT / folder / name for name in names if name.endswith(ending))


def code(text):
    """Without comments, strings and characters."""
    return re.sub(
        r"""//[^\n]*|r(#+)".*?"\1|\br"[^"]*"|"(\\.|[^"\\])*"|'(\\.|[^'\\])'""", " ", text, flags=re.DOTALL
    )


def dependencies(manifest, tables=("dependencies", "dev-dependencies", "build-dependencies")):
    """Each by its folder if it is ours, or else by its name."""
    shared = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["dependencies"]
    crate = tomllib.loads(manifest.read_text())
    for part in [crate, *crate.get("target", {}).values()]:
        for name, given in (item for table in tables for item in part.get(table, {}).items()):
            is_shared = isinstance(given, dict) and given.get("workspace")
            base, given = (ROOT, shared[name]) if is_shared else (manifest.parent, given)
            is_ours = isinstance(given, dict) and "path" in given
            yield str((base / given["path"]).resolve().relative_to(ROOT)) if is_ours else name


def test_each_crate_imports_only_what_its_row_allows():
    table = (ROOT / "docs/architecture.md").read_text().split("## Folders")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `([^`]+)` \|.*\| *(.*?) *\|$", table, re.MULTILINE)
    rules = dict(rows)
    assert len(rules) == len(rows), "a folder has two rows"
    manifests = [it for it in files("Cargo.toml") if "package" in tomllib.loads(it.read_text())]
    crates = {str(it.parent.relative_to(ROOT)): set(dependencies(it)) for it in manifests}
    assert {"policy", "wire", "hosts/confine"} <= crates["kernel"]
    for crate, imports in crates.items():
        assert crate in rules, f"{crate} needs a row in docs/architecture.md"
        allowed = set(crates) if rules[crate] == "all" else set(re.findall(r"`([^`]+)`", rules[crate]))
        assert imports & set(crates) <= allowed, crate


def test_policy_has_no_input_output_clock_or_async():
    assert (
        set(dependencies(ROOT / "policy/Cargo.toml", ["dependencies", "build-dependencies"])) <= POLICY_CRATES
    )
    sources = [it for it in (ROOT / "policy/src").rglob("*.rs") if "/test" not in str(it.relative_to(ROOT))]
    assert len(sources) > 10
    for source in sources:
        found = IMPURE.search(code(source.read_text().split("#[cfg(test)]\nmod tests {")[0]))
        assert not found, f"{source.relative_to(ROOT)} has {found[0]}"


@pytest.mark.parametrize(
    "line",
    [
        "use std::{collections::BTreeMap, fs};",
        "use wire::{client::Client};",
        "let now = Time::now();",
        "async fn ask() {}",
        "let quote = '\"'; path.exists()",
        'println!("it");',
        "TcpStream::connect(address)",
    ],
)
def test_the_search_for_impure_code_finds(line):
    assert IMPURE.search(code(line))


def test_unsafe_is_only_where_it_is_allowed():
    uses = {
        str(it.relative_to(ROOT)): len(re.findall(r"\bunsafe\b", code(it.read_text()))) for it in files(".rs")
    }
    assert any(count for path, count in uses.items() if path.startswith("hosts/confine/"))
    assert {path: n for path, n in uses.items() if n and not path.startswith("hosts/confine/")} == UNSAFE
