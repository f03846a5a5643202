"""Every scenario at every revision that it applies to. scripts/conformance runs this."""

import pytest

from . import client_side, server_side, suite

SERVER, CLIENT = suite.scenarios("server"), suite.scenarios("client")


def test_each_expected_failure_names_a_scenario():
    for side, scenarios in (("server", SERVER), ("client", CLIENT)):
        assert {name for name, _ in suite.expected(side)} <= {name for name, _ in scenarios}


@pytest.mark.parametrize("revision", sorted({revision for _, revision in SERVER}))
def test_server(quiver, tmp_path, record_property, revision):
    results = server_side.run(quiver, tmp_path, revision)
    surprises = []
    for scenario in (name for name, its in SERVER if its == revision):
        record_property("outcome", suite.outcome("server", revision, results[scenario]))
        surprises += suite.surprises("server", scenario, revision, results[scenario])
    assert not surprises, "\n".join(surprises)


@pytest.mark.parametrize(("scenario", "revision"), CLIENT)
def test_client(quiver, tmp_path, record_property, scenario, revision):
    checks = client_side.run(quiver, tmp_path, scenario, revision)
    record_property("outcome", suite.outcome("client", revision, checks))
    surprises = suite.surprises("client", scenario, revision, checks)
    assert not surprises, "\n".join(surprises)
