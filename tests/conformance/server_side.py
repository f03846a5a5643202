"""Quiver as a server: the suite talks to an agent's endpoint, behind which the fixture server is a card."""

import http.client
import json
import subprocess
from contextlib import closing, suppress
from urllib.parse import urlsplit

from support import PYTHON, SERVERS, TIMEOUT, wait_until
from support.web import Page, Server

from . import suite

PREFIX = "fixture__"


class Adapter(Server):
    """The suite sends no token, and calls tools by fixed names. This adds the token and the card's prefix."""

    def __init__(self, agent):
        super().__init__(Relay)
        self.endpoint, self.token = urlsplit(agent.third_party_url), agent.token
        self.quiver = agent.quiver

    def accept_new_tools(self):
        """As the user must, before an agent hears of them."""
        [question] = wait_until(lambda: self.quiver.json("approvals"), "the changed tools")
        self.quiver.run("approve", question["id"], "--yes")


class Relay(Page):
    """All else passes as it is, `Host` and `Origin` too."""

    def do_POST(self):
        endpoint, body = self.server.endpoint, self.body()
        with suppress(ValueError, LookupError, TypeError):
            if (message := json.loads(body))["method"] == "tools/call":
                message["params"]["name"] = PREFIX + message["params"]["name"]
                body = json.dumps(message).encode()
        with closing(http.client.HTTPConnection(endpoint.netloc, timeout=TIMEOUT)) as quiver:
            quiver.putrequest(self.command, endpoint.path, skip_host=True, skip_accept_encoding=True)
            for name, value in self.headers.items():
                if name.lower() not in ("content-length", "transfer-encoding"):
                    quiver.putheader(name, PREFIX + value if name.lower() == "mcp-name" else value)
            quiver.putheader("Authorization", f"Bearer {self.server.token}")
            quiver.putheader("Content-Length", len(body))
            quiver.endheaders(body)
            response = quiver.getresponse()
            if b"test_trigger_tool_change" in body:
                self.server.accept_new_tools()
            self.pass_on(response)

    do_GET = do_DELETE = do_POST

    def pass_on(self, response):
        framing = ("content-length", "transfer-encoding", "connection", "date")
        fields = {name: value for name, value in response.getheaders() if name.lower() not in framing}
        self.answer(None, response.status, **fields)
        for line in response:
            self.wfile.write(line.replace(f'"{PREFIX}'.encode(), b'"'))


def run(quiver, folder, revision):
    """The checks of every scenario of this revision, by its name."""
    quiver.run("add", "mcp", "fixture", "--", PYTHON, SERVERS / "conformance_server.py")
    agent = quiver.agent()
    quiver.run("connect", agent.name, "fixture", "--allow")
    url = f"http://127.0.0.1:{Adapter(agent).start(quiver).port}/mcp"
    command = suite.command(
        "server", "--url", url, "--output-dir", folder, "--suite", "all", *suite.at(revision)
    )
    said = subprocess.run(command, capture_output=True, text=True, timeout=4 * TIMEOUT)
    assert (found := suite.results(folder)), said.stdout + said.stderr
    return found
