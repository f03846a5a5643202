"""The quick part of the official MCP conformance suite. scripts/conformance runs all of it."""

import re

import pytest

from conformance import client_side, server_side, suite
from support import HANDSHAKE, MODERN

# The suite gives these checks as little as half a second, which a busy machine can miss.
TIMED = re.compile("subscription|notification-filter|on-stream|no-log")


@pytest.mark.parametrize("revision", [HANDSHAKE, MODERN])
def test_an_agent_s_endpoint_conforms(quiver, tmp_path, revision):
    results = server_side.run(quiver, tmp_path, revision)
    assert {"tools-list", "tools-call-with-progress", "dns-rebinding-protection"} <= results.keys()
    surprises = []
    for scenario, checks in results.items():
        untimed = [check for check in checks if not TIMED.search(check["id"])]
        surprises += suite.surprises("server", scenario, revision, untimed)
    assert not surprises, "\n".join(surprises)


@pytest.mark.parametrize(
    ("scenario", "revision"),
    [
        ("tools_call", HANDSHAKE),
        ("http-standard-headers", MODERN),
        ("http-custom-headers", MODERN),
        ("http-invalid-tool-headers", MODERN),
        ("auth/scope-step-up", MODERN),
        ("auth/iss-wrong-issuer", MODERN),
    ],
)
def test_the_client_of_a_remote_server_conforms(quiver, tmp_path, scenario, revision):
    checks = client_side.run(quiver, tmp_path, scenario, revision)
    assert suite.surprises("client", scenario, revision, checks) == []


def test_a_new_failure_a_mended_one_and_no_verdict_are_all_surprises():
    def surprises(scenario, **statuses):
        checks = [{"id": id, "status": status, "description": ""} for id, status in statuses.items()]
        return " ".join(suite.surprises("server", scenario, MODERN, checks))

    assert surprises("ping", a="SUCCESS") == surprises("prompts-list", a="FAILURE") == ""
    assert "b failed" in surprises("ping", a="SUCCESS", b="WARNING")
    assert "nothing was checked" in surprises("ping", a="SKIPPED")
    assert "it no longer fails" in surprises("prompts-list", a="SUCCESS")
    assert "b failed" in (found := surprises("caching", b="FAILURE")) and "hints no longer fails" in found
