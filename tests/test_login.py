"""One login for all agents of a CLI."""

import urllib.request
from contextlib import suppress

import pytest

from support import wait_until, write
from support.small_cli import home_of, install

AUTH = "~/.small/auth.json"


@pytest.fixture(autouse=True)
def agents(quiver):
    install(quiver)
    for name in "ab":
        quiver.run("add", "agent", name, "--cli", "small")


def token(quiver, agent):
    """Empty if there is none. One look, since the file may come or go between two."""
    done = quiver.sh(agent, f"LC_ALL=C cat {AUTH}", check=False)
    assert done.returncode == 0 or done.stderr.endswith("auth.json: No such file or directory\n"), done.stderr
    return done.stdout


def wait_token(quiver, agent, wanted):
    wait_until(lambda: token(quiver, agent) == wanted, f"{agent} to have the token {wanted!r}")


def test_the_cli_s_own_flow_gets_its_callback_and_serves_every_agent(quiver):
    before = {card["name"] for card in quiver.json("ls")}
    flow = quiver.start("login", "small")
    url = flow.stdout.readline().split()[-1]

    def call_back():
        with suppress(OSError):
            return urllib.request.urlopen(f"{url}?code=first-token").status == 204

    wait_until(call_back, "the callback's port")
    assert flow.wait(60) == 0, flow.stderr.read()
    assert {card["name"] for card in quiver.json("ls")} == before
    wait_token(quiver, "a", "first-token")
    quiver.run("add", "agent", "later", "--cli", "small")
    assert token(quiver, "later") == "first-token"
    assert not (quiver.home / ".small").exists()
    assert [row["id"] for row in quiver.json("clis") if row["logged_in"]] == ["small"]


def test_a_flow_that_fails_says_so_and_leaves_no_card(quiver):
    said = quiver.fails("login", "small", "--", "--refuse")
    assert "the login was refused" in said and "saved no login" in said
    assert {card["name"] for card in quiver.json("ls")} == {"a", "b"}
    assert "--secret ANTHROPIC_API_KEY" in quiver.fails("login", "goose")


def test_a_refreshed_token_reaches_the_others_however_it_is_saved(quiver):
    for number, (writer, reader, save) in enumerate(
        [
            ("a", "b", f"printf TOKEN > {AUTH}"),
            ("b", "a", f"printf TOKEN > {AUTH}"),
            ("a", "b", f"printf TOKEN > ~/new; mv ~/new {AUTH}"),
            ("b", "a", "mkdir ~/next; printf TOKEN > ~/next/auth.json; rm -r ~/.small; mv ~/next ~/.small"),
            ("b", "a", f"rm {AUTH}; printf TOKEN > {AUTH}"),
        ]
    ):
        quiver.sh(writer, save.replace("TOKEN", f"token-{number}"))
        wait_token(quiver, reader, f"token-{number}")
    quiver.sh("a", f"echo private > ~/.small/history; printf last-token > {AUTH}")
    quiver.run("down")
    assert token(quiver, "b") == "last-token"
    assert not (home_of(quiver, "b") / ".small/history").exists()
    assert quiver.log(op="login.share", from_="a", to="b")
    assert "token-" not in quiver.run("--json", "log", "--content", "--card", "a").stdout.replace(
        "printf token-", ""
    )


def test_the_user_s_own_login_is_copied_only_on_request_and_can_be_taken_back(quiver):
    assert "there is no" in quiver.fails("login", "small", "--copy")
    own = write(quiver.home / ".small/auth.json", "own-token")
    quiver.run("restart", "a")
    assert token(quiver, "a") == ""
    quiver.run("login", "small", "--copy")
    wait_token(quiver, "a", "own-token")
    quiver.sh("a", f"printf refreshed > {AUTH}")
    wait_token(quiver, "b", "refreshed")
    quiver.run("login", "small", "--forget")
    for agent in "ab":
        wait_token(quiver, agent, "")
    assert own.read_text() == "own-token"


def test_a_link_a_pipe_or_a_huge_file_is_never_shared_or_written_through(quiver):
    private = write(quiver.cwd / "private/auth.json", "private")
    quiver.run("add", "agent", "c", "--cli", "small")
    plants = [
        f"ln -s {private} ~/new; mv ~/new {AUTH}",
        f"mkfifo ~/new; mv ~/new {AUTH}",
        f"head -c 300000 /dev/zero > ~/new; mv ~/new {AUTH}",
        f"rm -r ~/.small; ln -s {private.parent} ~/new; mv ~/new ~/.small",
    ]
    for number, plant in enumerate(plants):
        quiver.sh("a", plant)
        quiver.sh("b", f"printf token-{number} > {AUTH}")
        wait_token(quiver, "c", f"token-{number}")
    assert quiver.log(op="login.share", from_="a") == []
    assert [path.read_text() for path in private.parent.iterdir()] == ["private"]
