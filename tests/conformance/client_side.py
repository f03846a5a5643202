"""Quiver as a client: a user adds the scenario's server as a remote card, and an agent calls its tools."""

import json
import os
import re
import shlex
import subprocess
from urllib.parse import urlsplit

from support import TIMEOUT, McpError, text_of, wait_until, write
from support.web import OPENER

from . import suite

CARD = "far"
# The suite's client: it hands over what it is told, and lasts until the user has finished.
HAND_OVER = """#!/bin/sh
printf '%s\\n' "$1" "${MCP_CONFORMANCE_CONTEXT:-}" >told.part && mv told.part told
exec cat finished
"""
# The suite expects this one by name, and never fetches it.
METADATA_DOCUMENT = "https://conformance-test.local/client-metadata.json"
# How often the user follows a refusal's advice to log in again.
LOGINS = 2
# What the user must be told where a scenario wants a refusal. The suite would pass any client that fails.
REFUSALS = {
    "auth/iss-normalized": "did not come from the authorization server that was asked",
    "auth/iss-supported-missing": "did not come from the authorization server that was asked",
    "auth/iss-unexpected": "did not come from the authorization server that was asked",
    "auth/iss-wrong-issuer": "did not come from the authorization server that was asked",
    "auth/metadata-issuer-mismatch": "so it cannot be trusted",
    "auth/resource-mismatch": "which is not its own address",
    "auth/scope-retry-limit": "did not start",
}


class User:
    def __init__(self, quiver, scenario, context):
        self.quiver, self.scenario, self.context = quiver, scenario, context
        self.refusals = []
        self.logins = 0

    def command(self, *words, input=""):
        """Runs a command, and opens the link that it shows. Returns whether it succeeded."""
        process = self.quiver.start("--json", "--yes", *words)
        process.stdin.write(input)
        process.stdin.close()
        if link := json.loads(process.stdout.readline() or "{}").get("login_url"):
            assert urlsplit(link).hostname in ("localhost", "127.0.0.1")
            OPENER.open(link, timeout=TIMEOUT).close()
        return process.wait(TIMEOUT) == 0 or self.follow(process.stderr.read())

    def add(self, url):
        client, secret = [], ""
        if self.scenario == "auth/basic-cimd":
            client = ["--client-id", METADATA_DOCUMENT]
        elif self.scenario == "auth/pre-registration":
            client = ["--client-id", self.context["client_id"], "--client-secret"]
            secret = self.context["client_secret"]
        return self.command("add", "mcp", CARD, "--url", url, *client, input=secret)

    def follow(self, refusal):
        """Runs the `quiver login` that a refusal asks for. Returns whether that worked."""
        advice = re.search(r"needs a login .*`quiver (login [^`]*)`", refusal)
        if not advice or self.logins == LOGINS:
            self.refusals.append(refusal)
            return False
        self.logins += 1
        return self.command(*shlex.split(advice[1]))

    def calls(self, tools):
        schemas = {tool["name"].removeprefix(f"{CARD}__"): tool["inputSchema"] for tool in tools}
        if "toolCalls" in self.context:
            return [(call["name"], call["arguments"]) for call in self.context["toolCalls"]]
        if "json_schema_echo" in schemas:
            return [("json_schema_echo", {"schema": schemas["json_schema_2020_12_tool"]})]
        if self.scenario == "json-schema-ref-no-deref":
            return []
        return [(name, {"a": 2, "b": 3} if name == "add_numbers" else {}) for name in schemas]

    def work(self, url):
        if not self.add(url):
            return
        agent = self.quiver.agent()
        self.quiver.run("connect", agent.name, CARD, "--allow", "--yes")
        for name, arguments in self.calls(agent.third_party.tools()):
            while True:
                try:
                    result = agent.third_party.call(f"{CARD}__{name}", arguments)
                    refusal = result.get("isError") and text_of(result)
                except McpError as error:
                    refusal = str(error)
                if not refusal or not self.follow(refusal):
                    break


def run(quiver, folder, scenario, revision):
    """The scenario's checks. Where all pass, the user too must have got what the scenario means."""
    os.mkfifo(folder / "finished")
    client = write(folder / "client", HAND_OVER)
    words = ["--scenario", scenario, *suite.at(revision), "--timeout", int(4000 * TIMEOUT)]
    command = suite.command("client", "--command", client, "--output-dir", folder, *words)
    with (folder / "said").open("w") as said:
        process = subprocess.Popen(command, cwd=folder, stdout=said, stderr=said)
    quiver.cleanup.callback(process.wait)
    quiver.cleanup.callback(process.kill)
    wait_until((folder / "told").exists, "the scenario to start")
    url, context = (folder / "told").read_text().splitlines()
    user = User(quiver, scenario, json.loads(context or "{}"))
    try:
        user.work(url)
        quiver.run("down")
    finally:
        (folder / "finished").write_text("")
    process.wait(TIMEOUT)
    checks = suite.results(folder)[scenario]
    if not suite.failures(checks):
        assert REFUSALS[scenario] in "".join(user.refusals) if scenario in REFUSALS else not user.refusals, (
            user.refusals
        )
    return checks
