"""Checking a card package, installing it from a folder, and its permissions and settings."""

import json
import shutil

import pytest

from support.community import Driver, add_card, package
from support.git_server import tree_hash

MANIFEST = "neurosquad-card.json"
NETWORK = {"id": "network", "hosts": ["b.example.test:8443", "*.a.example.test"], "reason": "For the menu"}


def optional(*ids):
    return [{"id": id, "optional": True} for id in ids]


def gifts(quiver, name):
    """What each of a card's arrows leads to, and whether it is read-only."""
    status = quiver.json("status")
    cards = {card["name"]: card["path"] or " ".join(card["hosts"]) for card in status["cards"]}
    return {cards[a["to"]]: a["terms"]["read_only"] for a in status["arrows"] if a["from"] == name}


def names(quiver):
    return sorted(card["name"] for card in quiver.json("ls"))


def test_check_gives_the_hash_and_the_permissions_by_risk(quiver):
    permissions = ["clipboard.write", NETWORK, *optional("fs.write")]
    folder = package(quiver.cwd / "tea", "", permissions=permissions, author={"name": "The Official Tea"})
    files = {file.name: file.read_bytes() for file in folder.iterdir()}
    (folder / ".git").mkdir()
    (folder / ".git/HEAD").write_text("")
    checked = quiver.json("check", folder)
    assert (checked["name"], checked["tree_hash"], checked["problems"]) == ("tea", tree_hash(files), [])
    assert [(p["id"], p["risk"], p["optional"]) for p in checked["permissions"]] == [
        ("fs.read", "high", True),
        ("fs.write", "high", True),
        ("network", "medium", False),
        ("clipboard.write", "low", False),
    ]
    assert [warning["path"] for warning in checked["warnings"]] == ["/author/name"]
    assert not quiver.processes(), "checking a folder needs no kernel"


@pytest.mark.parametrize(
    ("changes", "path", "words"),
    [
        ({"permissions": [{**NETWORK, "hosts": ["https://a.test"]}]}, "/permissions/0/hosts/0", "no scheme"),
        ({"entry": "dist/index.html"}, "/entry", "build it first"),
        ({"icon": "i.png", "files": {"i.png": bytes(200_000)}}, "/icon", "128 KiB"),
        ({"protocol": 2}, "/protocol", "update Quiver"),
        ({"\x1b[2J": 1}, "/\x1b[2J", "not a known key"),
        ({"files": {"__NS/boot.js": ""}}, "", "reserved"),
        ({"files": {MANIFEST: '{\n"name": "tea",\n}'}}, "", "line 3"),
        ({"files": {MANIFEST: "{}".encode("utf-16")}}, "", "save it as UTF-8"),
        ({"files": {MANIFEST: "[" * 100_000}}, "", "not plain JSON"),
    ],
)
def test_a_problem_has_its_pointer_and_its_cause(quiver, changes, path, words):
    done = quiver.run("--json", "check", package(quiver.cwd / "tea", "", **changes), check=False)
    [problem] = json.loads(done.stdout)["problems"]
    assert (done.returncode, problem["path"]) == (1, path)
    assert words in problem["message"] and words in done.stderr and "\x1b" not in done.stderr


def test_a_manifest_saved_on_windows_means_the_same(quiver):
    file = package(quiver.cwd / "tea", "", displayName={"en": "Tea", "ru": "Чай"}) / MANIFEST
    plain = quiver.json("check", file)["manifest"]
    file.write_text(
        json.dumps(json.loads(file.read_text()), indent=2, ensure_ascii=False), "utf-8-sig", newline="\r\n"
    )
    assert quiver.json("check", file)["manifest"] == plain


def test_the_real_manifests_and_the_real_catalog_pass(quiver, corpus):
    passed = []
    for file in sorted((corpus / "cards/manifests").iterdir()):
        manifest = json.loads(file.read_text())
        folder = package(
            quiver.cwd / file.stem, "", files={manifest["entry"]: "", MANIFEST: file.read_bytes()}
        )
        passed.append(quiver.json("check", folder)["name"])
    assert passed == ["agent-pulse", "decision-log", "launch-control", "repo-radar"]
    assert quiver.json("catalog", "check", "--offline", corpus / "cards/verified.json")["entries"] == 7
    quiver.run("catalog", "rm", "neurosquad")
    assert "7 cards\n" in quiver.run("catalog", "add", "copy", corpus / "cards/verified.json").stdout
    assert quiver.json("search", "cards", "пульс")[0]["id"] == "agent-pulse"


def test_nothing_is_installed_until_the_user_has_agreed_to_those_very_files(quiver):
    folder = package(quiver.cwd / "tea", "await connect()", permissions=["agents.prompt", NETWORK])
    asked = quiver.run("add", "card", "tea", folder, check=False)
    assert asked.returncode == 1 and "--yes" in asked.stderr
    shown = [
        asked.stdout.index(words) for words in ("high risk    agents.prompt", "For the menu", "agents.read")
    ]
    assert shown == sorted(shown)

    reviewed = quiver.json("check", folder)["tree_hash"]
    (folder / "more.js").write_text("")
    assert "not the ones that were reviewed" in quiver.fails(
        "add", "card", "tea", folder, "--hash", reviewed, "-y"
    )
    assert "does not ask for" in quiver.fails("add", "card", "tea", folder, "--grant", "fs.read", "-y")
    assert "goes with fs.read" in quiver.fails("add", "card", "tea", folder, "--folder", ".", "-y")
    assert names(quiver) == [] and not list(quiver.state.glob("packages/*"))

    (folder / "more.js").unlink()
    card = quiver.json("add", "card", "tea", folder, "--hash", reviewed)
    assert (card["package"]["hash"], card["grants"]) == (
        reviewed,
        ["agents.prompt", "agents.read", "network"],
    )
    assert gifts(quiver, "tea") == {"*.a.example.test:443 b.example.test:8443": False}
    assert "tea 1.0.0, with agents.prompt, agents.read, network" in quiver.run("ls").stdout
    shutil.rmtree(folder)
    assert quiver.json("restart", "tea")["state"] == "ready"


def test_a_card_whose_files_changed_does_not_start_until_they_are_put_back(quiver):
    add_card(quiver, "tea", "await connect()")
    file = quiver.state / "packages" / quiver.card("tea")["package"]["hash"] / "main.js"
    file.chmod(0o600)
    file.write_text(file.read_text() + " ")
    refusal = quiver.fails("restart", "tea")
    assert "no longer match their hash" in refusal and "quiver update tea" in refusal
    assert quiver.card("tea")["host_pids"] == []
    assert "put back" in quiver.run("update", "tea").stdout
    assert quiver.card("tea")["state"] == "ready"


def test_a_permission_brings_its_arrows_and_takes_them_away(quiver):
    permissions = [{**NETWORK, "optional": True}, *optional("network.local", "fs.read", "fs.write")]
    add_card(quiver, "tea", "await connect()", permissions=permissions)
    one, two = quiver.home / "one", quiver.home / "two"
    one.mkdir(), two.mkdir()
    quiver.run("add", "folder", "mine", two)
    assert "gives nothing until" in quiver.run("grant", "tea", "fs.read").stderr
    assert "whole home folder" in quiver.fails("grant", "tea", "fs.read", "--folder", quiver.home)
    assert "does not ask for" in quiver.fails("grant", "tea", "agents.prompt")
    assert gifts(quiver, "tea") == {}

    quiver.run("grant", "tea", "fs.read", "--folder", one)
    assert gifts(quiver, "tea") == {str(one): True}
    quiver.run("grant", "tea", "fs.write")
    assert gifts(quiver, "tea") == {str(one): False}
    quiver.run("revoke", "tea", "fs.write")
    assert gifts(quiver, "tea") == {str(one): True}
    quiver.run("grant", "tea", "fs.write", "--folder", two)
    assert gifts(quiver, "tea") == {str(two): False} and names(quiver) == ["mine", "tea"]
    assert quiver.json("revoke", "tea", "fs.read")["grants"] == []

    quiver.run("grant", "tea", "network", "network.local", "--port", 8001)
    quiver.run("grant", "tea", "network.local", "--port", 8002, "--port", 8001)
    far = "*.a.example.test:443 b.example.test:8443"
    assert set(gifts(quiver, "tea")) == {far, "127.0.0.1:8001", "127.0.0.1:8002"}
    quiver.run("revoke", "tea", "network.local")
    assert set(gifts(quiver, "tea")) == {far}
    quiver.run("revoke", "tea", "network")
    assert gifts(quiver, "tea") == {} and names(quiver) == ["mine", "tea"]
    assert quiver.log(op="card.change")[-1]["reason"] == "revoked network"


def test_settings_reach_the_card_and_a_secret_does_not(quiver):
    settings = [
        {"key": "cups", "type": "number", "label": "Cups", "default": 1, "max": 9},
        {"key": "name", "type": "string", "label": "Name"},
        {"key": "token", "type": "secret", "label": "Token"},
    ]
    card = Driver(quiver, "tea", settings=settings)
    assert "at most 9" in quiver.fails("settings", "tea", "name=x", "cups=10")
    assert "it has: cups, name, token" in quiver.fails("settings", "tea", "mugs=1")
    assert "hunter22" not in quiver.fails("settings", "tea", "token=hunter22")
    assert quiver.json("settings", "tea") == {"values": {"cups": 1}, "secrets": {"token": False}}

    wanted = {"values": {"cups": 3, "name": "7=7"}, "secrets": {"token": True}}
    assert (
        quiver.json("settings", "tea", "cups=3", "name=7=7", "--secret", "token", input="hunter22\n")
        == wanted
    )
    assert card.call("settings.get") == wanted
    assert "hunter22" not in quiver.run("settings", "tea").stdout + json.dumps(quiver.log())
    reset = quiver.json("settings", "tea", "--reset", "cups", "--reset", "token")
    assert reset == {"values": {"cups": 1, "name": "7=7"}, "secrets": {"token": False}}
