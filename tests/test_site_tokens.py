"""A site's token is added outside the sandbox, to the requests that its narrowing allows."""

import base64
import io
import json
import zipfile

import pytest
from playwright.sync_api import expect

from support import TIMEOUT
from support.cards import add_form
from support.git_server import GitPage, GitServer
from support.packages import tarball
from support.web import Authority, Page, Upstream, curl, give_site

TOKEN = "tok_7f3a/real+value9c"
PLACEHOLDER = "quiver-token-placeholder"
COMMIT = "git -c user.name=a -c user.email=a@b.test commit -q --allow-empty -m inside"


def basic(user, token=TOKEN):
    return base64.b64encode(f"{user}:{token}".encode()).decode()


class Guarded(GitPage):
    """Only other.test needs no login. As on real servers, git and pip need `Basic`, and the rest a bearer."""

    def do_GET(self):
        host, login, token = self.headers["host"], self.headers["authorization"], self.server.token
        self.server.logins.append((host, self.path, login))
        if ".git/" in self.path:
            wanted = f"Basic {basic('x-access-token', token)}"
        else:
            wanted = f"Basic {basic('__token__', token)}" if host == "pip.test" else f"Bearer {token}"
        if host != "other.test" and login != wanted:
            self.body()
            self.answer(b"who?", 401, WWW_Authenticate='Basic realm="test"')
        elif ".git/" in self.path:
            super().do_GET()
        else:
            Page.do_GET(self)

    do_POST = do_PUT = do_GET


@pytest.fixture
def hub(quiver):
    authority = Authority(quiver.home / "ca", "hub.test", "pip.test", "other.test", "localhost")
    hub = GitServer(quiver, authority)
    hub.RequestHandlerClass, hub.token, hub.logins = Guarded, TOKEN, []
    quiver.env["all_proxy"] = Upstream(hub.port).start(quiver).url
    quiver.env["SSL_CERT_FILE"] = str(authority.certificate)
    quiver.run("add", "terminal", "shell")
    return hub


def give(quiver, *options, host="hub.test", name="hub", arrow=()):
    quiver.run("add", "site", name, host, "--token", *options, input=TOKEN + "\n")
    return quiver.run("connect", "shell", name, "--yes", *arrow)


def repository(hub, name):
    made = hub.repository(name)
    made.commit({"readme": name})
    made.git("config", "http.receivepack", "true")
    return made


def status(quiver, url, *words):
    return curl(quiver, "-o", "/dev/null", "-w", "%{http_code}", "--path-as-is", *words, url).stdout


def publish(hub):
    """An npm package and a wheel, each named `private`."""
    about, wheel = {"name": "private", "version": "1.0.0"}, io.BytesIO()
    packed = tarball("package", {"package.json": json.dumps(about), "index.js": "console.log('from npm')"})
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("private.py", "print('from pip')")
        archive.writestr("private-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: private\nVersion: 1\n")
        archive.writestr("private-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("private-1.dist-info/RECORD", "")
    versions = {"1.0.0": {**about, "dist": {"tarball": "https://hub.test/npm/private.tgz"}}}
    hub.files |= {
        "/npm/private": json.dumps(
            {**about, "dist-tags": {"latest": "1.0.0"}, "versions": versions}
        ).encode(),
        "/npm/private.tgz": packed,
        "/-/whoami": b'{"username": "npm-user"}',
        "/simple/private/": b'<a href="/private-1-py3-none-any.whl">private</a>',
        "/private-1-py3-none-any.whl": wheel.getvalue(),
        "/api/v3/user": b'{"login": "gh-user"}',
    }


def test_git_gh_npm_and_pip_log_in_and_the_token_is_nowhere_inside(quiver, hub):
    repository(hub, "acme/app")
    publish(hub)
    give_site(quiver, "hub.test", name="plain")
    assert status(quiver, "https://hub.test/api/v3/user") == "401"
    quiver.run("rm", "plain", "--yes")
    give(quiver, "--variable", "MY_KEY")
    give(quiver, "--user", "__token__", host="pip.test", name="index")
    npm = "--no-update-notifier --no-audit --no-fund --registry https://hub.test"
    script = f"""cd
        GIT_TRACE_CURL=1 GIT_TRACE_REDACT=0 git clone https://hub.test/acme/app.git; cat app/readme
        GH_NO_UPDATE_NOTIFIER=1 GH_DEBUG=api gh api --hostname hub.test user
        npm whoami {npm}; npm install {npm}/npm private; node -e 'require("private")'
        /usr/bin/pip3 install --disable-pip-version-check -i https://pip.test/simple -t lib private
        /usr/bin/python3 lib/private.py
        curl -sSv https://hub.test/echo -o echo; curl -sSv https://pip.test/echo; cat echo; echo "=$MY_KEY="
    """
    done = quiver.sh("shell", script, timeout=6 * TIMEOUT)
    for word in ("acme/app", "gh-user", "npm-user", "from npm", "from pip", f"={PLACEHOLDER}="):
        assert word in done.stdout
    assert f"Bearer {PLACEHOLDER}" in done.stdout and basic("__token__", PLACEHOLDER) in done.stdout

    def search():
        script = """env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline || :
            find /run /tmp /dev/shm -type f ! -name quiver -exec cat {} + || :"""
        return quiver.sh("shell", script).stdout

    shown = [quiver.run("--json", *words).stdout for words in (["log", "--content"], ["status"])]
    everything = "".join([done.stdout, done.stderr, search(), *shown])
    for spelling in (TOKEN, basic("__token__"), basic("x-access-token"), "PRIVATE KEY"):
        assert spelling not in everything
    quiver.sh("shell", "cat > ~/app/.git/planted", input=TOKEN)
    assert TOKEN in search()


def test_a_push_goes_through_only_inside_the_narrowing(quiver, hub):
    inside, outside = repository(hub, "acme/app"), repository(hub, "acme/app2")
    said = give(quiver, "--path", "/acme/app")
    assert "with its token, only under /acme/app" in said.stdout and "any account" not in said.stderr
    # More than git's buffer, so that it is sent in chunks.
    big = "head -c 3000000 /dev/urandom > big; git add big"
    quiver.sh("shell", f"cd; git clone -q https://hub.test/acme/app.git; cd app; {big}; {COMMIT}")

    def push(name, branch):
        return quiver.sh("shell", f"cd ~/app; git push https://hub.test/{name}.git @:{branch}", check=False)

    assert push("acme/app", "one").returncode == 0 and b"one" in inside.git("branch")
    assert "allows only what is under /acme/app" in push("acme/app2", "one").stderr
    for path in ("app/../app2", "app/%2e%2e/app2", "app/..%2fapp2", "app//x", "app/%252e%252e/app2"):
        assert status(quiver, f"https://hub.test/acme/{path}.git/info/refs") == "403"
    assert b"one" not in outside.git("branch")
    assert all(path.startswith("/acme/app.git/") for _, path, _ in hub.logins)

    quiver.run("connect", "shell", "hub", "--read-only")
    assert "the arrow to hub is read-only" in push("acme/app", "two").stderr
    assert status(quiver, "https://hub.test/acme/app.git/git-receive-pack", "-d", "0000") == "403"
    quiver.sh("shell", "cd; git clone -q -b one https://hub.test/acme/app.git again; cmp app/big again/big")
    quiver.run("connect", "shell", "hub", "--method", "get")
    assert "allows only GET" in curl(quiver, "-XPUT", "https://hub.test/acme/app/x").stdout

    allowed = [record["reason"] for record in quiver.log(op="tunnel.open", to="hub", verdict="allow")]
    assert (
        len(allowed) == len(hub.logins) and "POST /acme/app.git/git-receive-pack to hub.test:443" in allowed
    )
    refused = quiver.log(op="tunnel.open", to="hub", verdict="deny")
    assert refused[0]["reason"].startswith("GET /acme/app2.git/info/refs to hub.test:443: ")

    # A plain site lets the rest go, without the token.
    give_site(quiver, "hub.test")
    assert status(quiver, "https://hub.test/else") == "401" and hub.logins[-1][2] is None


def test_the_token_goes_to_its_own_host_alone_and_only_while_the_arrow_lasts(quiver, hub):
    give(quiver, arrow=["--for", "1h"])
    give_site(quiver, "other.test")
    curl(quiver, "-L", "https://hub.test/redirect?to=https://other.test/landed")
    assert [(host, login) for host, _, login in hub.logins] == [
        ("hub.test", f"Bearer {TOKEN}"),
        ("other.test", None),
    ]
    assert status(quiver, "https://hub.test/", "-H", "Host: other.test") == "421"
    assert status(quiver, "https://hub.test/", "--request-target", "https://other.test/") == "421"
    assert status(quiver, "http://hub.test/") == status(quiver, "http://hub.test:443/") == "403"
    assert len(hub.logins) == 2
    assert "is encoded" in curl(quiver, "https://hub.test/gzip").stdout
    assert status(quiver, "https://hub.test/", "-x", "socks5h://127.0.0.1:23128") == "200"
    assert status(quiver, "https://hub.test/", "-H", "Authorization: Bearer mine", "-b", "a=b") == "200"
    assert "cookie" not in hub.seen[-1]["headers"]

    script = "curl -sS https://hub.test/endless | { head -c1 >/dev/null; echo on; cat >/dev/null; }"
    reader = quiver.start("exec", "shell", "--", "sh", "-c", f"{script}; curl -sS https://hub.test/after")
    assert reader.stdout.readline() == "on\n"
    quiver.run("disconnect", "shell", "hub")
    after, broken = reader.communicate(timeout=TIMEOUT)
    assert "curl: (" in broken and "no arrow" in after and hub.hung_up.wait(TIMEOUT)
    assert hub.logins[-1][1] == "/endless"


def test_a_bad_certificate_and_an_expired_token_are_named(quiver, hub):
    give(quiver, host="wrong.test", name="wrong")
    said = curl(quiver, "https://wrong.test/").stdout
    assert "certificate" in said and "wrong.test" in said and hub.logins == []

    repository(hub, "acme/app")
    give(quiver)
    hub.token = "tok_the_next_one"
    clone = "cd; git clone https://hub.test/acme/app.git"
    said = quiver.sh("shell", clone, check=False).stderr
    assert "token has expired" in said and "`quiver token hub`" in said
    assert "token has expired" in str(quiver.card("shell")["remarks"])
    quiver.run("token", "hub", input=hub.token)
    quiver.sh("shell", clone)

    give(quiver, host=f"localhost:{hub.port}", name="local")
    quiver.run("token", "local", input=hub.token)
    quiver.run("down")
    assert status(quiver, f"https://localhost:{hub.port}/") == "200"


def test_each_sandbox_trusts_an_authority_of_its_own_that_is_limited_by_name(quiver, hub):
    give(quiver)
    quiver.run("add", "terminal", "second")
    bundle = 'cat "$SSL_CERT_FILE"'
    usual = quiver.sh("second", bundle).stdout
    quiver.run("connect", "second", "hub", "--yes")
    ours, theirs = (quiver.sh(card, bundle).stdout.removeprefix(usual) for card in ("shell", "second"))
    assert ours != theirs and ours.count("BEGIN") == 1
    text = quiver.sh("shell", "openssl x509 -noout -ext nameConstraints", input=ours).stdout
    assert text.split()[-3:] == ["critical", "Permitted:", "DNS:hub.test"]


def test_a_file_carries_all_but_the_token(quiver, hub):
    give(
        quiver, "--read-only", "--path", "/a", "--variable", "K", arrow=["--path", "/a/b", "--method", "GET"]
    )
    text = quiver.run("export").stdout
    assert "token = true" in text and TOKEN not in text
    (quiver.cwd / "canvas.toml").write_text(text)
    gives = quiver.json("status")["arrows"][0]["gives"]
    for name in ("shell", "hub"):
        quiver.run("rm", name, "--yes")
    assert TOKEN not in (quiver.state / "secrets.json").read_text()
    quiver.run("apply", "canvas.toml", "--yes", input=TOKEN)
    assert quiver.json("status")["arrows"][0]["gives"] == gives and not quiver.card("shell")["restart_owed"]
    assert [status(quiver, f"https://hub.test/a/{name}") for name in "bc"] == ["200", "403"]


def test_a_spawned_card_gets_no_more_of_the_site_than_its_maker_has(quiver, hub):
    quiver.run("add", "site", "hub", "hub.test", "--token", input=TOKEN)
    quiver.run("add", "agent", "lead", "--", "sleep", "infinity")
    quiver.run("set", "lead", "--canvas-mode", "on", "--yes")
    quiver.run("connect", "lead", "hub", "--path", "/a", "--yes")
    spawn = json.dumps({"kind": "terminal", "name": "made"})
    quiver.run("exec", "lead", "--", "/run/quiver/bin/quiver", "tool", "canvas_spawn_card", spawn)

    def reached():
        script = "for at in a/b a/c d; do curl -so /dev/null -w '%{http_code} ' https://hub.test/$at; done"
        return quiver.sh("made", script).stdout.split()

    assert reached() == ["200", "200", "403"]
    quiver.run("connect", "lead", "hub", "--path", "/a/b", "--path", "/d")
    assert reached() == ["200", "403", "403"]


def test_what_cannot_be_enforced_is_refused_and_a_plain_site_says_what_it_allows(quiver):
    quiver.run("add", "terminal", "shell")
    assert "upload data to any account" in quiver.run("add", "site", "web", "a.test").stderr
    assert "upload data to any account" in quiver.run("connect", "shell", "web").stderr
    assert "cannot be enforced" in quiver.fails("connect", "shell", "web", "--path", "/a")
    assert "no site with a token" in quiver.fails("token", "web", input=TOKEN)
    for words, cause in {
        "a.test b.test --token": "one host",
        "*.a.test --token": "one host",
        "a.test --read-only": "add --token",
        "a.test --token --path /a/../b": "not a plain path",
        "a.test --token --method G3T": "not a method",
    }.items():
        assert cause in quiver.fails("add", "site", "bad", *words.split(), input=TOKEN)
    assert "one line" in quiver.fails("add", "site", "bad", "a.test", "--token", input="first\nsecond")


def test_the_page_adds_such_a_site_and_replaces_its_token(quiver, hub, open_canvas):
    canvas = open_canvas()
    form = add_form(canvas, "Site", "hub")
    form.get_by_label("Hosts", exact=True).fill("hub.test")
    form.get_by_label("Log in for connected cards").check()
    form.get_by_label("Token", exact=True).fill(TOKEN)
    form.get_by_label("Only these paths").fill("/a /b")
    form.get_by_label("Read-only").check()
    form.get_by_role("button", name="Add", exact=True).click()
    card = canvas.card("hub")
    expect(card).to_contain_text("a token that no card sees")
    expect(card).not_to_contain_text("any account")
    quiver.run("connect", "shell", "hub", "--yes")
    assert [status(quiver, f"https://hub.test/{name}") for name in "abc"] == ["200", "200", "403"]
    assert status(quiver, "https://hub.test/a", "-d", "x") == "403"
    expect(card).to_contain_text("POST /a")
    hub.token = "tok_the_next_one"
    canvas.select("hub")
    canvas.page.keyboard.press("d")
    details = canvas.page.get_by_role("region", name="Details and settings")
    details.get_by_label("New token").fill(hub.token)
    details.get_by_role("button", name="Replace").click()
    expect(details.get_by_label("New token")).to_have_value("")
    assert status(quiver, "https://hub.test/a") == "200"
