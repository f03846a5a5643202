"""Cards from a git server: pins, updates, and the badge of a catalog."""

import json
from datetime import datetime

import pytest

from support.community import DRIVE, DRIVER, package
from support.git_server import GitServer
from support.waiting import wait_until
from support.web import Web

PLACE = "cards/tea"
CUPS = {"scope": "instance", "key": "cups"}


class Shop:
    """A repository with one card, and a catalog that can list it."""

    def __init__(self, quiver):
        self.quiver, self.git, self.web = quiver, GitServer(quiver), Web().start(quiver)
        self.repository = self.git.repository("ann/cards")
        self.source = f"{self.repository.url}//{PLACE}"
        quiver.run("catalog", "rm", "neurosquad")

    def release(self, version, *hosts, permissions=(), tools=(), **more):
        """Commits a version, and returns the catalog's entry for it."""
        network = [{"id": "network", "hosts": list(hosts)}] if hosts else []
        manifest = {
            "version": version,
            "permissions": [*permissions, *network],
            "tools": [DRIVE, *tools],
            **more,
        }
        commit = self.repository.commit({PLACE: package(self.quiver.cwd / "made/tea", DRIVER, **manifest)})
        return {
            "id": "tea-timer",
            "packageId": "tea",
            "name": {"en": "Tea timer", "ru": "Чайный таймер"},
            "description": {"en": "Says when it has brewed"},
            "author": {"name": "Ann", "github": "ann"},
            "repo": self.repository.url,
            "path": PLACE,
            "version": version,
            "commit": commit,
            "treeHash": self.repository.tree_hash(PLACE),
            "permissions": sorted([*permissions, *(["network"] if hosts else [])]),
            **({"networkHosts": sorted(hosts)} if hosts else {}),
            "category": "fun",
            "license": "MIT",
            "official": False,
            "verifiedAt": "2030-01-01",
            "reviewer": "bob",
        }

    def publish(self, *entries):
        whole = {"schemaVersion": 1, "updatedAt": "2030-01-02T00:00:00Z", "cards": entries}
        self.web.files["/verified.json"] = (json.dumps(whole, indent=2, ensure_ascii=False) + "\n").encode()
        (self.quiver.cwd / "verified.json").write_bytes(self.web.files["/verified.json"])

    def trust(self, *entries):
        self.publish(*entries)
        return self.quiver.run("catalog", "add", "team", f"http://127.0.0.1:{self.web.port}/verified.json")

    def call(self, method, params):
        done = self.quiver.json("call", "tea", "drive", json.dumps({"method": method, "params": params}))
        answer = json.loads(done["content"][0]["text"])["answer"]
        assert answer["ok"], answer
        return answer.get("result")

    def standing(self):
        """Each card's badge and offer."""
        rows = self.quiver.json("catalog", "badges")
        return {
            r["name"]: ((r["badge"] or {}).get("catalog"), (r["offer"] or {}).get("version")) for r in rows
        }

    def state(self):
        status = self.quiver.json("status")
        cards = {card["name"]: card for card in status["cards"] if not card["temporary"]}
        hosts = [
            host
            for arrow in status["arrows"]
            if arrow["from"] == "tea"
            for host in cards[arrow["to"]]["hosts"]
        ]
        return cards["tea"]["package"]["version"], cards["tea"]["grants"], hosts, len(cards)


@pytest.fixture
def shop(quiver):
    return Shop(quiver)


def test_an_update_shows_what_changes_keeps_the_storage_and_can_be_undone(quiver, shop):
    first = shop.release("1.0.0", "old.example.test", permissions=["clipboard.write", "canvas.spawn"])
    pinned = quiver.json("add", "card", "tea", shop.source, "--yes")["package"]
    assert (pinned["commit"], pinned["hash"]) == (first["commit"], first["treeHash"])
    shop.call("storage.set", {**CUPS, "value": 3})
    stored = shop.call("storage.get", CUPS)
    assert "3" in json.dumps(stored)
    quiver.run("revoke", "tea", "canvas.spawn")
    assert "never updated" in quiver.fails("update", "tea", "--rollback")
    shop.repository.commit({"README": "not of the card"})
    assert "up to date" in quiver.run("update", "tea").stdout

    tool = {"name": "pour", "description": "Pours", "inputSchema": {"type": "object"}}
    second = shop.release(
        "1.1.0", "new.example.test", permissions=["agents.prompt", "canvas.spawn"], tools=[tool]
    )
    old = ("1.0.0", ["clipboard.write", "network"], ["old.example.test:443"], 2)
    quiver.run("restart", "tea")
    asked = quiver.run("update", "tea", check=False)
    assert (
        asked.returncode == 1
        and "high risk    agents.prompt" in asked.stdout
        and "new.example.test" in asked.stdout
    )
    preview = quiver.json("update", "tea", "--preview")
    changes = preview["changes"]
    assert [permission["id"] for permission in changes["granted"]] == ["agents.prompt", "agents.read"]
    assert (changes["revoked"], changes["hosts_added"]) == (["clipboard.write"], ["new.example.test"])
    assert [tool["name"] for tool in changes["tools_added"]] == ["pour"]
    shop.release("1.1.0", "other.example.test")
    assert "reviewed" in quiver.fails("update", "tea", "--hash", preview["tree_hash"])
    assert shop.state() == old

    quiver.run("update", "tea", "--to", second["commit"], "--hash", preview["tree_hash"])
    assert shop.state() == ("1.1.0", ["agents.prompt", "agents.read", "network"], ["new.example.test:443"], 2)
    assert "tea_pour" in quiver.card("tea")["tools"]
    assert shop.call("storage.get", CUPS) == stored
    quiver.run("update", "tea", "--rollback", "--yes")
    assert shop.state() == old and shop.call("storage.get", CUPS) == stored


def test_new_hosts_keep_the_old_arrows_end_and_bring_back_no_removed_arrow(quiver, shop):
    def arrow():
        [found] = [it for it in quiver.json("status")["arrows"] if it["from"] == "tea"]
        return found["to"], datetime.fromisoformat(found["terms"]["until"]).timestamp()

    shop.release("1.0.0", "a.example.test")
    quiver.run("add", "card", "tea", shop.source, "--yes")
    quiver.run("connect", "tea", "tea-hosts", "--for", "1h")
    _, until = arrow()
    shop.release("1.1.0", "b.example.test")
    quiver.run("update", "tea", "--yes")
    assert shop.state()[2] == ["b.example.test:443"] and arrow()[1] == pytest.approx(until, abs=30)

    quiver.run("disconnect", "tea", arrow()[0])
    shop.release("1.2.0", "c.example.test")
    assert "quiver grant tea network" in quiver.run("update", "tea", "--yes").stderr
    assert shop.state()[:3] == ("1.2.0", ["network"], [])
    quiver.run("grant", "tea", "network", "--yes")
    assert shop.state()[2] == ["c.example.test:443"]


def test_an_update_that_is_killed_or_bad_leaves_the_old_version_whole(quiver, shop):
    shop.release("1.0.0", "old.example.test")
    quiver.run("add", "card", "tea", shop.source, "--yes")
    old = shop.state()
    shop.release("2.0.0", name="coffee")
    assert "another package" in quiver.fails("update", "tea", "--yes")
    shop.release("two")
    assert "/version" in quiver.fails("update", "tea", "--yes")

    shop.release("2.0.0", "new.example.test")
    answer, asked = shop.git.RequestHandlerClass, []

    class Stalled(answer):
        def do_POST(self):
            asked.append(self.path)
            shop.git.go.wait(60)

    shop.git.RequestHandlerClass = Stalled
    update = quiver.start("update", "tea", "--yes")
    wait_until(lambda: asked, "the download to begin")
    update.kill()
    shop.git.go.set()
    wait_until(lambda: len(quiver.json("ls")) == 2, "the temporary cards to go")
    assert shop.state() == old and quiver.json("restart", "tea")["state"] == "ready"


def test_the_badge_is_that_repository_that_commit_and_that_hash(quiver, shop):
    entry = shop.release("1.0.0")
    assert "1 card, 1 skipped" in shop.trust(entry, {**entry, "id": "short", "commit": "abc"}).stdout
    assert [(hit["id"], hit["source"]) for hit in quiver.json("search", "cards", "чайн")] == [
        ("tea-timer", "team")
    ]
    assert "verified by the catalog team" in quiver.run("add", "card", "tea", "tea-timer", "--yes").stdout
    fork = shop.git.repository("eve/cards")
    fork.git("pull", str(shop.repository.path))
    shop.repository.commit({"README": "the card's own files stay the same"})
    for name, source in {
        "by-hand": f"{shop.source}@{entry['commit']}",
        "later": shop.source,
        "fork": f"{fork.url}//{PLACE}",
        "local": quiver.cwd / "made/tea",
    }.items():
        assert quiver.json("add", "card", name, source, "--yes")["package"]["hash"] == entry["treeHash"]
    plain = dict.fromkeys(("later", "fork", "local"), (None, None))
    assert shop.standing() == {"tea": ("team", None), "by-hand": ("team", None), **plain}
    assert "verified by team" in quiver.run("status", "tea").stdout

    shop.web.files["/verified.json"] = b"<html>Sign in</html>"
    assert "last copy is kept" in quiver.fails("catalog", "sync", "cards")
    assert shop.standing()["tea"] == ("team", None)
    shop.publish()
    assert "no catalog lists" in quiver.fails("add", "card", "again", "--verified", "tea-timer", "--yes")
    assert shop.standing()["tea"] == (None, None) and quiver.card("tea")["state"] == "ready"
    assert quiver.json("search", "cards", "tea") == []


def test_a_newer_verified_version_is_offered_and_never_applied(quiver, shop):
    shop.trust(shop.release("1.9.0"))
    quiver.run("add", "card", "tea", "--verified", "team:tea-timer", "--yes")
    shop.publish(shop.release("1.10.0", permissions=["agents.read"]))
    shop.release("2.0.0", permissions=["terminals.write"])
    quiver.run("catalog", "sync", "cards")
    assert shop.standing() == {"tea": (None, "1.10.0")} and shop.state()[0] == "1.9.0"
    assert "team has verified 1.10.0" in quiver.run("status").stdout
    quiver.run("update", "tea", "--yes")
    assert shop.standing() == {"tea": ("team", None)} and shop.state()[:2] == ("1.10.0", ["agents.read"])
    assert "this one is not" in quiver.run("update", "tea", "--to", "trunk", "--preview").stderr
    quiver.run("catalog", "rm", "team")
    assert shop.standing() == {"tea": (None, None)}


def test_an_entry_that_differs_from_its_package_is_refused(quiver, shop):
    entry = shop.release("1.0.0", "api.example.test")
    shop.trust(entry)
    assert quiver.json("catalog", "check", "verified.json")["compared"] == ["tea-timer"]
    for key, value in {"packageId": "coffee", "version": "1.0.1", "treeHash": "0" * 64}.items():
        shop.publish({**entry, key: value})
        assert f"{key} is {value}" in quiver.fails("add", "card", "tea", "--verified", "tea-timer", "--yes")
    assert quiver.json("ls") == [] and not list(quiver.state.glob("packages/*"))

    shop.publish({**entry, "permissions": [], "networkHosts": [], "official": True, "stars": 5})
    checked = json.loads(quiver.run("--json", "catalog", "check", "verified.json", check=False).stdout)
    paths = ["/cards/0/official", "", "/cards/0/permissions", "/cards/0/networkHosts"]
    assert [problem["path"] for problem in checked["problems"]] == paths


def test_a_canvas_file_carries_a_card_with_its_pin_its_permissions_and_its_arrows(quiver, shop, make_quiver):
    later = {"id": "cards.connected", "optional": True}
    entry = shop.release("1.0.0", "api.example.test", permissions=["clipboard.write", "agents.read"])
    quiver.run("add", "card", "tea", shop.source, "--yes")
    quiver.run("revoke", "tea", "clipboard.write")
    local = package(quiver.cwd / "cup", DRIVER, permissions=[later])
    quiver.run("add", "card", "cup", local, "--grant", later["id"], "--yes")
    quiver.run("add", "note", "pad")
    quiver.run("add", "agent", "me", "--external")
    for ends in (("pad", "cup"), ("cup", "tea"), ("me", "tea", "--allow", "--tools", "drive")):
        quiver.run("connect", *ends)
    file = quiver.cwd / "canvas.toml"
    assert "what it has stored are left out" in quiver.run("export", file).stderr
    assert f"@{entry['commit']}" in file.read_text() and 'source = "./cup"' in file.read_text()
    shop.release("2.0.0")

    other = make_quiver()
    assert "medium risk  network" in other.run("apply", file, "--dry-run").stdout and other.json("ls") == []
    other.run("apply", file, "--yes")

    def canvas(installation):
        status = installation.json("status")
        cards = {card["name"]: (card["state"], card["package"], card["grants"]) for card in status["cards"]}
        return cards, {(arrow["from"], arrow["to"]): arrow["terms"] for arrow in status["arrows"]}

    assert canvas(other) == canvas(quiver)
    assert "already" in other.run("apply", file).stdout
    other.run("apply", file, "--workspace", "two", "--yes")
    (local / "more.js").write_text("")
    assert "not the one that the file was made for" in other.fails(
        "apply", file, "--workspace", "three", "--yes"
    )
