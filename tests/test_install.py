"""Installing servers, from a mirror and packages of the test's own."""

import hashlib
import json
import socket
import tomllib
import urllib.request
import zipfile

import pytest

from support import SERVERS, wait_until, write
from support.packages import SLOW, TELLING, Mirror, install, publish, told, zipped
from support.remote import Remote
from support.typing_in import at_terminal
from support.web import Upstream, free_port

KEY = "hunter2-4f9a"
NPM = {"registryType": "npm", "identifier": "telling", "version": "1.0.0"}


@pytest.fixture
def mirror(quiver):
    mirror = Mirror(quiver).configure(quiver)
    mirror.npm("telling", "1.0.0")
    return mirror


def names(quiver):
    return sorted(card["name"] for card in quiver.json("status")["cards"])


def stored(quiver):
    return sorted(path.name for path in quiver.state.glob("packages/*"))


def test_an_npx_line_is_installed_pinned_exported_and_checked_at_each_start(quiver, mirror, make_quiver):
    given, other = write(quiver.cwd / "given/a", "inside"), write(quiver.cwd / "other/a", "outside")
    said = install(quiver, "t", "--", "cmd", "/c", "npx", "-y", "telling@latest", "./given", "--token", KEY)
    assert "added 1 package" in said and "installed telling 1.0.0" in said
    assert names(quiver) == ["given", "t"]
    seen = told(quiver, "t", read=given)
    assert (seen["content"], seen["args"][0]) == ("inside", str(given.parent))
    assert told(quiver, "t", read=other)["content"] is None
    assert quiver.sh("t", f"grep -la -- {KEY[:-1]}[a] /proc/*/cmdline").stdout
    assert KEY not in quiver.run("--json", "log", "--content").stdout
    assert "Read-only" in quiver.fails("exec", "t", "--", "touch", "/run/quiver/package/x")
    fetch = f"fetch('{mirror.url}/npm/telling').then(() => console.log('reached'), () => console.log('no'))"
    assert quiver.run("exec", "t", "--", "node", "-e", fetch).stdout == "no\n"

    file = write(quiver.cwd / "canvas.toml", quiver.run("export").stdout)
    [card] = [card for card in tomllib.loads(file.read_text())["card"] if card["name"] == "t"]
    assert card["command"] == ["npx", "-y", "telling@1.0.0", "./given", "--token", "${TOKEN}"]
    mirror.npm("telling", "2.0.0")
    second = make_quiver()
    mirror.configure(second)
    second.run("--yes", "apply", file, input=KEY, timeout=SLOW)
    seen = told(second, "t", read=given)
    assert (seen["version"], seen["content"]) == ("1.0.0", "inside")
    assert second.card("t")["package"]["hash"] == quiver.card("t")["package"]["hash"]
    assert "already" in second.run("apply", file).stdout

    [script] = quiver.state.glob("packages/*/node_modules/telling/server.js")
    script.chmod(0o700)
    script.write_text(script.read_text() + "\n")
    assert "no longer match their hash" in quiver.fails("restart", "t")
    assert "1.0.0 → 2.0.0" in quiver.run("--yes", "update", "t", timeout=SLOW).stdout
    assert told(quiver, "t", read=given)["version"] == "2.0.0"


def test_a_uvx_line_needs_no_uv(quiver, mirror):
    source = (SERVERS / "echo_server.py").read_text().replace("import json", "import extra, json")
    mirror.wheel("echoing", "1.0", source, command="serve")
    mirror.wheel("echoing", "2.0", "raise SystemExit('the wrong version')", command="serve")
    mirror.wheel("extra", "3.0", "")
    install(quiver, "echo", "--", "uvx", "--with", "extra", "--from", "echoing@1.0", "serve")
    assert "4f9a" in quiver.run("call", "echo", "echo", '{"message": "4f9a"}').stdout
    [card] = tomllib.loads(quiver.run("export").stdout)["card"]
    assert card["command"] == ["uvx", "--from", "echoing==1.0", "--with", "extra==3.0", "serve"]
    error = quiver.fails("add", "mcp", "none", "--", "pipx", "run", "absent", timeout=SLOW)
    assert "absent was not installed" in error and "No matching distribution" in error
    assert names(quiver) == ["echo"]


def test_an_entry_has_a_form_and_its_http_server_stays_inside_the_sandbox(quiver, mirror):
    port = free_port()
    package = {
        **NPM,
        "transport": {"type": "streamable-http", "url": "http://localhost:{port}/mcp"},
        "packageArguments": [{"type": "named", "name": "port", "format": "number", "default": str(port)}],
        "environmentVariables": [
            {"name": "API_KEY", "isRequired": True},
            {"name": "MODE", "choices": ["a", "b"], "isRequired": True},
            {"name": "HOME", "default": "/root"},
            {"name": "KEYS", "format": "filepath", "default": str(quiver.cwd)},
        ],
    }
    publish(quiver, "org.example/web", {"registryType": "oci", "identifier": "image"}, package)
    add = ["add", "mcp", "web", "--registry", "org.example/web"]
    npm, oci = quiver.json(*add, "--form")["ways"]
    assert [(field["key"], field["secret"]) for field in npm["fields"]] == [
        ("API_KEY", "API_KEY"),
        ("MODE", None),
        ("KEYS", None),
        ("port", None),
    ]
    assert "container" in oci["obstacle"] and "container" in quiver.fails(*add, "--way", "oci")
    error = quiver.fails(*add)
    assert "--secret API_KEY" in error and "--set MODE=a|b" in error
    assert "one of a, b" in quiver.fails(*add, "--set", "MODE=c")
    answers = ["--set", "MODE=b", "--secret", "API_KEY"]
    assert '"typo"' in quiver.fails(*add, *answers, "--set", "typo=1", input=KEY)
    assert "needs Node.js" in quiver.fails(*add, *answers, input=KEY, env={"PATH": str(quiver.home)})
    assert "quiver search mcp" in quiver.fails("add", "mcp", "web", "--registry", "org.example/none")
    assert mirror.asked == []

    install(quiver, *add[2:], *answers, input=KEY)
    env = told(quiver, "web")["env"]
    assert (env["MODE"], env["HOME"]) == ("b", "/run/quiver/home")
    quiver.sh("web", f'test "$API_KEY" = {KEY[:4]}"{KEY[4:]}"')
    # An entry's own default proposes no folder.
    assert names(quiver) == ["web"]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))

    mirror.npm("telling", "2.0.0")
    mirror.npm("telling", "3.0.0")
    publish(quiver, "org.example/web", {**package, "version": "2.0.0"}, version="2.0.0")
    quiver.run("--yes", "update", "web", timeout=SLOW)
    assert told(quiver, "web")["version"] == "2.0.0"
    quiver.run("--yes", "update", "web", "--rollback")
    assert told(quiver, "web")["version"] == "1.0.0"


def bundle(extra=None):
    manifest = {
        "name": "bundled",
        "version": "1.0.0",
        "server": {
            "type": "node",
            "mcp_config": {
                "command": "node",
                "args": ["${__dirname}/server.js", "${user_config.folders}"],
                "env": {"AUTH": "Bearer ${user_config.key}"},
            },
        },
        "user_config": {
            "folders": {"type": "directory", "multiple": True, "required": True},
            "key": {"type": "string", "sensitive": True},
        },
    }
    files = {"manifest.json": json.dumps(manifest), "package.json": '{"version": "1"}', "server.js": TELLING}
    return zipped({**files, **(extra or {})})


def publish_bundle(quiver, mirror, site):
    """Returns its hash."""
    mirror.files["/a.mcpb"] = bundle()
    digest = hashlib.sha256(mirror.files["/a.mcpb"]).hexdigest()
    package = {"registryType": "mcpb", "identifier": f"{site}/a.mcpb", "fileSha256": digest}
    publish(quiver, "org.example/bundle", package)
    return digest


def test_a_bundle_on_the_users_own_network_takes_a_yes_in_person(quiver, mirror):
    publish_bundle(quiver, mirror, mirror.url)
    add = ["add", "mcp", "b", "--registry", "org.example/bundle"]
    for words in (add, [*add, "--form", "--way", "mcpb"]):
        for yes in ([], ["--yes"], ["--despite-warnings"]):
            assert "your own network" in quiver.fails(*yes, *words)
    (quiver.cwd / "one").mkdir()
    answers = ["--in", "one", "--set", "folders=one", "--set", f"key={KEY}"]
    for answer, code, cards in [("n", 1, []), ("y", 0, ["b", "one"])]:
        assert mirror.asked == []
        running, say = at_terminal(quiver, "--despite-warnings", *add, *answers)
        say(answer)
        assert (running.wait(SLOW), names(quiver)) == (code, cards)
    assert mirror.asked == ["/a.mcpb"]


def test_a_bundle_is_checked_and_asks_its_own_questions(quiver, mirror):
    quiver.env["http_proxy"] = Upstream(mirror.port).start(quiver).url
    digest = publish_bundle(quiver, mirror, "http://bundles.test")
    add = ["add", "mcp", "b", "--registry", "org.example/bundle"]
    assert "no package registry" in quiver.fails(*add)
    assert mirror.asked == []
    [way] = quiver.json("--yes", *add, "--form", "--way", "mcpb")["ways"]
    assert [field["key"] for field in way["fields"]] == ["folders", "key"]
    assert stored(quiver) == []

    file = write(quiver.cwd / "one/a", "inside")
    install(quiver, *add[2:], "--set", "folders=one", "--secret", "key", input=KEY)
    seen = told(quiver, "b", read=file)
    assert (seen["args"], seen["content"]) == ([str(file.parent)], "inside")
    assert quiver.sh("b", f"grep -la 'AUTH=Bearer {KEY[:-1]}[a]' /proc/*/environ || true").stdout

    mirror.files["/a.mcpb"] = bundle({"more": ""})
    add[2] = "other"
    assert f"should be {digest}" in quiver.fails("--yes", *add)
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    for extra, why in [
        ({"../out": ""}, "not a path inside"),
        ({"/out": ""}, "not a path inside"),
        ({link: "manifest.json"}, "is a link"),
        ({"a/" * 65 + "a": ""}, "folders deep"),
    ]:
        (quiver.cwd / "bad.mcpb").write_bytes(bundle(extra))
        assert why in quiver.fails("add", "mcp", "bad", "--", "bad.mcpb", "folders=one")
    assert (names(quiver), len(stored(quiver))) == (["b", "one"], 1)


def test_an_imported_bundle_gets_only_the_folders_that_were_shown(quiver):
    shown = write(quiver.cwd / "shown/a", "").parent
    write(quiver.cwd / "unseen/a", "")
    (quiver.cwd / "a.mcpb").write_bytes(bundle())
    servers = {"b": {"command": "./a.mcpb", "args": [f"folders={shown}", "folders=unseen"]}}
    file = write(quiver.cwd / "mcp.json", json.dumps({"mcpServers": servers}))
    done = quiver.run("--yes", "import", file, timeout=SLOW)
    assert f"gets an arrow to the folder {shown}," in done.stdout
    assert f"cannot see {quiver.cwd / 'unseen'}" in done.stderr
    assert names(quiver) == ["b", "shown"]


SCRIPT = """
const fs = require("fs"), tried = {};
const attempt = async (name, act) => {
  try { await act(); tried[name] = true } catch { tried[name] = false }
};
(async () => {
  await attempt("read", () => fs.readFileSync(%(private)r));
  await attempt("write", () => fs.writeFileSync(%(private)r + ".new", ""));
  await attempt("other", () => fetch(%(other)r));
  await attempt("mirror", () => fetch(%(mirror)r));
  await attempt("key", () => process.env.API_KEY.length);
  fs.symlinkSync(%(private)r, "link");
  fs.writeFileSync("tried.json", JSON.stringify(tried));
})();
"""


def test_an_install_script_reaches_only_the_mirror(quiver, mirror):
    private, other = write(quiver.cwd / "private", "4f9a"), Mirror(quiver)
    other.files["/"] = b"open"
    assert urllib.request.urlopen(other.url).read() == b"open"
    script = SCRIPT % {"private": str(private), "other": other.url, "mirror": mirror.url}
    mirror.npm("prying", "1.0.0", {"pry.js": script}, scripts={"postinstall": "node pry.js"})
    install(quiver, "p", "--in", ".", "--secret", "API_KEY", "--", "npx", "prying", input=KEY)
    own = "/run/quiver/package/node_modules/prying"
    tried = json.loads(told(quiver, "p", read=f"{own}/tried.json")["content"])
    assert tried == {"read": False, "write": False, "other": False, "mirror": True, "key": False}
    assert told(quiver, "p", read=f"{own}/link")["content"] is None
    assert other.asked == ["/"]


def test_an_interrupted_update_or_install_leaves_the_old_state(quiver, mirror):
    install(quiver, "t", "--", "npx", "telling")
    before = stored(quiver)
    wait = f"node -e \"fetch('{mirror.url}/waiting'); setInterval(() => 0, 1000)\""
    mirror.npm("telling", "2.0.0", scripts={"postinstall": wait})
    for words in [["update", "t"], ["add", "mcp", "u", "--", "npx", "telling", "."]]:
        mirror.asked.clear()
        running = quiver.start("--yes", *words)
        wait_until(lambda: "/waiting" in mirror.asked, "the install script", SLOW)
        assert len(names(quiver)) == 3
        running.kill()
        wait_until(lambda: names(quiver) == ["t"], "the temporary cards to go")
        wait_until(lambda: len(list(quiver.state.glob("homes/*"))) == 1, "the installer's home to go")
    assert not any("setInterval" in line for line in quiver.processes().values())
    assert stored(quiver) == before
    quiver.run("restart", "t")
    assert told(quiver, "t")["version"] == "1.0.0"


def test_a_remote_entry_gets_its_keys_in_its_address_and_headers(quiver):
    remote = Remote().start(quiver)
    headers = [{"name": "X-Team", "value": "Team {team}", "variables": {"team": {"isSecret": True}}}]
    variables = {"who": {"isSecret": True}}
    entry = {
        "type": "streamable-http",
        "url": remote.url + "?u={who}",
        "variables": variables,
        "headers": headers,
    }
    publish(quiver, "org.example/far", remotes=[entry])
    keys = ["--secret", "who", "--secret", "team"]
    add = ["add", "mcp", "far", "--registry", "org.example/far"]
    for yes in ([], ["--yes"], ["--despite-warnings"]):
        assert "your own network" in quiver.fails(*yes, *add, *keys, input=f"{KEY}\nteam-5e7b")
    for answer, code, cards in [("n", 1, []), ("y", 0, ["far", "far-site"])]:
        assert not remote.asked("initialize")
        running, say = at_terminal(quiver, *add, "--set", f"who={KEY}", "--set", "team=team-5e7b")
        say(answer)
        assert (running.wait(SLOW), names(quiver)) == (code, cards)
    [asked] = remote.asked("initialize")
    assert (asked["query"], asked["headers"]["x-team"]) == (f"u={KEY}", "Team team-5e7b")
    public = quiver.run("--json", "log", "--content").stdout + quiver.run("export").stdout
    assert KEY not in public and "team-5e7b" not in public


def test_an_entry_that_cannot_run_or_was_deleted_says_so_first(quiver, mirror):
    publish(quiver, "org.example/a", {"registryType": "nuget", "identifier": "A"})
    publish(quiver, "org.example/a", NPM, version="2.0.0", status="deleted")
    publish(quiver, "org.example/b")
    for entry, why in [("a@1.0.0", "NuGet"), ("a@2.0.0", "has deleted"), ("b", "no package and no address")]:
        assert why in quiver.fails("add", "mcp", "a", "--registry", f"org.example/{entry}")
    script = {"type": "positional", "value": str(write(quiver.cwd / "private.ts", ""))}
    publish(quiver, "org.example/c", {**NPM, "identifier": "tsx", "packageArguments": [script]})
    assert "is no server" in quiver.fails("--yes", "add", "mcp", "a", "--registry", "org.example/c")
    assert "cannot prefix tool names" in quiver.fails("add", "mcp", "a__b", "--", "npx", "telling")
    assert mirror.asked == []
