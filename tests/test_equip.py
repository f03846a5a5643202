"""An agent finds a skill, a server and a card, the user approves each, and the agent uses them."""

import json

import pytest

from support.equipment import SERVER, TeaCard, allowed_call, brewing_skill, weather_server
from support.packages import SLOW

KEY = "key-8d1e77c0"


@pytest.fixture
def lead(quiver):
    agent = quiver.agent("lead")
    quiver.run("set", "lead", "--canvas-mode", "on")
    return agent


def found(lead, catalog, query):
    return [
        hit["id"]
        for hit in json.loads(lead.builtin.text("canvas_search", {"catalog": catalog, "query": query}))
    ]


def equip(quiver, lead, **arguments):
    """Returns the request's id. Nothing is added yet."""
    answer = json.loads(lead.builtin.text("canvas_equip", arguments))
    assert answer["status"] == "pending"
    assert [card["name"] for card in quiver.json("ls")] == ["lead"]
    return answer["request"]


def test_a_skill_is_loaded_once_it_is_approved(quiver, lead):
    address = brewing_skill(quiver)
    assert found(lead, "skills", "brew") == ["ann/skills/brewing"]
    request = equip(quiver, lead, kind="skill", name="brewing", source=address, reason="to make tea")
    assert "it says | to make tea" in quiver.run("approvals").stdout
    assert quiver.json("approve", request, "--preview") == ["add", "skill", "brewing", address]
    assert "--yes" in quiver.fails("approve", request)
    quiver.run("approve", request, "--yes")
    assert "4f9a" in lead.builtin.text("skill_load", {"name": "brewing"})
    assert quiver.json("approvals") == []


def test_a_server_gets_a_secret_that_the_agent_never_sees(quiver, lead):
    weather_server(quiver)
    assert found(lead, "mcp", "weath") == [SERVER]
    request = equip(quiver, lead, name="weather", source=SERVER)
    assert "--secret WEATHER_KEY" in quiver.fails("approve", request, "--yes")
    quiver.run("approve", request, "--yes", "--", "--secret", "WEATHER_KEY", input=KEY, timeout=SLOW)

    told = allowed_call(quiver, lead, "weather__tell")
    # The server prints its variables, and the mask shows that it had the value.
    assert json.loads(told)["env"]["WEATHER_KEY"] == "[secret WEATHER_KEY]"
    assert (
        KEY
        not in told + lead.builtin.text("canvas_list", {}) + quiver.run("--json", "log", "--content").stdout
    )
    assert [(arrow["from"], arrow["to"]) for arrow in quiver.json("status")["arrows"]] == [
        ("lead", "weather")
    ]


def test_a_verified_card_is_called_once_it_is_approved(quiver, lead):
    TeaCard(quiver)
    assert found(lead, "cards", "timer") == ["tea-timer"]
    request = equip(quiver, lead, kind="card", name="tea", source="tea-timer")
    quiver.run("approve", request, "--yes")
    assert quiver.card("tea")["grants"] == ["clipboard.write"]
    assert quiver.json("catalog", "badges")[0]["badge"]["catalog"] == "team"
    [tool] = [tool["name"] for tool in lead.stdio.tools() if tool["name"].endswith("drive")]
    assert json.loads(allowed_call(quiver, lead, tool, script="() => 6 * 7"))["answer"] == 42
