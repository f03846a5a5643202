"""Logging in to a remote MCP server with OAuth, and staying logged in."""

import json
import urllib.error
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from support import TIMEOUT, Agent, write
from support.remote import Issuer, Remote
from support.web import OPENER, Authority, Upstream, free_port


@pytest.fixture
def issuer(quiver):
    return Issuer().start(quiver)


@pytest.fixture
def remote(quiver, issuer):
    return Remote(issuer).start(quiver)


def begin(quiver, *words, input=""):
    """Starts a command that logs in, and returns it with its link and that link's query."""
    process = quiver.start("--json", "--yes", *words)
    process.stdin.write(input)
    process.stdin.close()
    line = process.stdout.readline()
    assert line, process.stderr.read()
    link = json.loads(line)["login_url"]
    return process, link, dict(parse_qsl(urlsplit(link).query))


def log_in(quiver, *words, input=""):
    process, link, asked = begin(quiver, *words, input=input)
    assert b"close this tab" in OPENER.open(link, timeout=TIMEOUT).read()
    assert process.wait(TIMEOUT) == 0, process.stderr.read()
    assert json.loads(process.stdout.read())["state"] == "ready"
    return asked


def connected(quiver):
    agent = quiver.agent()
    quiver.run("connect", "agent", "far", "--allow", "--yes")
    return agent.third_party


def test_a_login_lasts_through_rotating_tokens_and_restarts_and_shows_no_token(quiver, issuer, remote):
    asked = log_in(quiver, "add", "mcp", "far", "--url", remote.url)
    assert (asked["resource"], asked["scope"]) == (remote.url, "read")
    assert issuer.asked("/registration")[0]["fields"]["application_type"] == "native"
    assert quiver.card("far-login")["hosts"] == [f"127.0.0.1:{issuer.port}"]
    assert quiver.log(op="tunnel.open", from_="far", to="far-login", verdict="allow")
    tools, masked = connected(quiver), "you are [secret QUIVER_RENEWED_ACCESS_TOKEN]"
    assert tools.text("far__token") == masked

    issuer.access.clear()
    calls = [tools.start("far__token") for _ in range(4)]
    assert [call.result()["content"][0]["text"] for call in calls] == [masked] * 4
    assert len(issuer.asked("/token")) == 2

    for _ in range(2):
        quiver.run("down")
        issuer.access.clear()
        quiver.wait_card("far", state="ready")
        assert Agent(quiver, "agent").third_party.text("far__token") == masked
    assert len(issuer.asked("/token")) == 4 and len(issuer.asked("/authorization")) == 1
    assert len(quiver.log(op="secret.renew")) == 6

    files = [path for path in quiver.state.rglob("*") if path.is_file() and path.name != "secrets.json"]
    kept = b"".join(path.read_bytes() for path in files) + quiver.run("--json", "status").stdout.encode()
    assert not [token for token in issuer.issued if token.encode() in kept]
    assert issuer.issued[-1] in (quiver.state / "secrets.json").read_text()
    assert not [request for request in issuer.seen if "authorization" in request["headers"]]

    quiver.run("login", "far", "--forget")
    assert "refresh-" not in (quiver.state / "secrets.json").read_text()
    assert "quiver login far" in quiver.card("far")["problem"]["reason"]


def test_a_login_that_fails_for_now_is_kept_and_one_that_is_revoked_is_made_again(quiver, issuer, remote):
    log_in(quiver, "add", "mcp", "far", "--url", remote.url)
    tools = connected(quiver)
    issuer.access.clear()
    issuer.fail("/token", 429, times=100)
    assert "could not be renewed just now: HTTP 429" in tools.refused("far__token")
    issuer.faults.clear()
    assert tools.text("far__token")

    remote.fail("tools/call", 403, WWW_Authenticate='Bearer error="insufficient_scope", scope="write"')
    assert "`quiver login far --scope 'write'`" in tools.refused("far__token")
    issuer.access.clear()
    issuer.refresh.clear()
    assert "run `quiver login far`" in tools.refused("far__token")
    assert log_in(quiver, "login", "far", "--scope", "write")["scope"] == "read write"
    assert tools.text("far__token")


def test_an_answer_with_the_wrong_state_or_issuer_or_an_error_gives_no_login(quiver, issuer, remote):
    assert f"must also reach 127.0.0.1:{issuer.port}" in quiver.fails(
        "add", "mcp", "far", "--url", remote.url
    )
    assert not issuer.seen
    for answer, expected in [
        ({"code": "c", "iss": "https://other.test"}, "did not come from"),
        ({"code": "c"}, "did not come from"),
        ({"error": "access_denied", "iss": issuer.issuer}, "refused (access_denied)"),
        ({"code": "never-issued", "iss": issuer.issuer}, "invalid_grant"),
    ]:
        process, _, asked = begin(quiver, "login", "far")
        with pytest.raises(urllib.error.HTTPError, match="400"):
            OPENER.open(f"{asked['redirect_uri']}?code=forged&state=guessed")
        OPENER.open(f"{asked['redirect_uri']}?{urlencode({**answer, 'state': asked['state']})}").read()
        assert process.wait(TIMEOUT) == 1 and expected in process.stderr.read()
    assert [request["fields"]["code"] for request in issuer.asked("/token")] == ["never-issued"]

    for document, change, expected in [
        (issuer.metadata, {"issuer": "https://other.test"}, "cannot be trusted"),
        (issuer.metadata, {"code_challenge_methods_supported": ["plain"]}, "PKCE"),
        (issuer.metadata, {"authorization_endpoint": "javascript:alert(1)"}, "no web address"),
        (issuer.metadata, {"token_endpoint": "http://other.test/token"}, "not HTTPS"),
        (remote.about, {"resource": "https://other.test/mcp"}, "not its own address"),
    ]:
        before = dict(document)
        document.update(change)
        assert expected in quiver.fails("login", "far", "--yes")
        document.update(before)
    log_in(quiver, "login", "far")


def test_a_refused_registration_is_explained_and_a_given_client_logs_in(quiver, issuer):
    authority = Authority(quiver.cwd / "ca", "mcp.acme.test")
    remote = Remote(issuer, authority=authority, origin="https://mcp.acme.test").start(quiver)
    quiver.env |= {
        "all_proxy": Upstream(remote.port).start(quiver).url,
        "SSL_CERT_FILE": str(authority.certificate),
    }
    token = [{"name": "ACME_TOKEN", "isSecret": True}]
    rows = [
        {
            "name": f"test.example/acme-{name}",
            "description": "For Acme",
            "version": "1.0.0",
            "packages": [package],
        }
        for name, variables in [("token", token), ("open", [])]
        for package in [{"registryType": "npm", "identifier": name, "environmentVariables": variables}]
    ]
    quiver.run(
        "catalog",
        "import",
        "mcp",
        write(quiver.cwd / "rows", "\n".join(json.dumps({"server": r}) for r in rows)),
    )

    assert "may be on your own network" in quiver.fails("add", "mcp", "far", "--url", remote.url, "--yes")
    assert not issuer.seen
    quiver.run("add", "site", "own", f"127.0.0.1:{issuer.port}")
    quiver.run("connect", "far", "own", "--yes")
    issuer.fail("/registration", 403, {"error": "unapproved_software"})
    said = quiver.fails("login", "far")
    assert "did not register Quiver (HTTP 403, unapproved_software)" in said and "--client-id" in said
    assert "--registry test.example/acme-token" in said and "acme-open" not in said

    port = free_port()
    issuer.clients["mine"] = {
        "redirect_uris": [f"http://127.0.0.1:{port}/callback"],
        "secret": "client-secret",
    }
    log_in(
        quiver,
        "login",
        "far",
        "--client-id",
        "mine",
        "--client-secret",
        "--callback-port",
        port,
        input="client-secret",
    )
    log_in(quiver, "login", "far")
    issuer.access.clear()
    assert connected(quiver).text("far__token")
    assert len(issuer.asked("/registration")) == 1
