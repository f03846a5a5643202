"""Tokens, cost and budgets."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from servers.mock_model import INPUT_TOKENS, OUTPUT_TOKENS
from support import wait_until, write
from support.metered import HAIKU, add_metered, message, stamp, transcript
from support.real_agents import CHOSEN, TURN

METERED = {"claude-code", "codex-cli", "copilot-cli", "goose", "opencode", "opencode-2", "pi"}


@pytest.fixture(autouse=True)
def noon(quiver):
    """A time zone in which no test runs over midnight."""
    quiver.env["TZ"] = f"AAA{datetime.now(UTC).hour - 12:+d}"


def total(quiver, span="all", *args):
    return quiver.json("usage", *args)["total"][span]


@pytest.mark.parametrize("cli", sorted(METERED.intersection(CHOSEN)))
def test_a_real_clis_tokens_are_counted_when_its_turn_ends(quiver, real_agent, cli):
    agent = real_agent(cli, "agent", "--skip-approvals")
    agent.turn(agent.shell("true"))
    wait_until(lambda: quiver.log(op="usage", from_="agent"), "a reading that nobody asked for")
    used = total(quiver, "today")
    # Some CLIs leave a request for the conversation's title out of their logs.
    assert 2 <= used["requests"] <= len(agent.model.requests)
    assert used["tokens"]["input"] == used["requests"] * INPUT_TOKENS
    assert used["tokens"]["output"] == used["requests"] * OUTPUT_TOKENS


def test_a_spent_budget_holds_the_very_next_prompt_until_it_is_raised(quiver, real_agent):
    agent = real_agent("claude-code")
    quiver.run("budget", "--tokens", INPUT_TOKENS)
    first, second = agent.script(), agent.script()
    quiver.run("send", "agent", first, timeout=TURN)
    waiting = quiver.start("send", "agent", second, "--wait")
    assert any("is spent" in line for line in waiting.stderr)
    assert "prompts are held" in quiver.run("status").stdout
    assert not [request for request in agent.model.requests if second in request.text]
    quiver.run("budget", "--tokens", "1M")
    assert waiting.wait(TURN) == 0 and agent.last_request(second)
    ops = [record["op"] for record in quiver.log() if record["op"].startswith("budget.")]
    assert ops == ["budget.set", "budget.hold", "budget.set", "budget.release"]


def test_messages_count_once_with_subagents_and_the_cache(quiver):
    home = add_metered(quiver)
    cached = {"cache_read_input_tokens": 1000, "cache_creation_input_tokens": 300}
    cached["cache_creation"] = {"ephemeral_1h_input_tokens": 100}
    lines = [message("1", input_tokens=2000, output_tokens=count, **cached) for count in (1, 400)]
    with transcript(home, *lines).open("a") as log:
        log.write('{"usage": "half a li')
    transcript(home, *lines, name="fork.jsonl")
    transcript(home, message("2", input_tokens=450), name="s/subagents/agent-1.jsonl")
    used = total(quiver)
    kinds = {"input": 2450, "output": 400, "cache_read": 1000, "cache_write": 200, "cache_write_1h": 100}
    assert (used["requests"], used["tokens"], used["usd"]) == (2, kinds, 0.005)
    assert "4,150 tokens, $0.005" in quiver.run("usage").stdout and HAIKU in quiver.run("usage", "a").stdout


def test_a_clis_own_cost_wins(quiver):
    costs = {HAIKU: {"inputTokens": 30, "costUSD": 3.0}}
    state = {"type": "cost-state", "sessionId": "s", "hasUnknownModelCost": False, "modelUsage": costs}
    transcript(add_metered(quiver), message("1", input_tokens=10), message("2", input_tokens=20), state)
    assert total(quiver)["usd"] == 3.0


def test_older_codex_rollouts_and_both_opencode_databases_are_read(quiver):
    counts = {"input_tokens": 100, "cached_input_tokens": 30, "output_tokens": 5}
    events = [{"type": "turn_context", "payload": {"model": "gpt-5"}}]
    for so_far in (1, 1, 2):
        info = {"total_token_usage": {"total_tokens": so_far * 105}, "last_token_usage": counts}
        events.append(
            {"timestamp": stamp(), "type": "event_msg", "payload": {"type": "token_count", "info": info}}
        )
    write(
        add_metered(quiver, "c", "codex-cli") / ".codex/sessions/r.jsonl", "\n".join(map(json.dumps, events))
    )
    used = quiver.json("usage", "c")["agents"][0]["models"]["gpt-5"]
    assert (used["tokens"]["input"], used["total_tokens"]) == (140, 210)

    path = write(add_metered(quiver, "o", "opencode") / ".local/share/opencode/opencode.db", "")
    tokens = {"input": 700, "output": 30, "reasoning": 20, "cache": {"read": 300, "write": 0}}
    with closing(sqlite3.connect(path)) as db, db:
        for table, more in (
            ("message", {"modelID": "m", "cost": 0.25}),
            ("session_message", {"model": {"id": "n"}}),
        ):
            db.execute(f"CREATE TABLE {table} (id, time_created, data)")
            row = (
                table,
                int(datetime.now(UTC).timestamp() * 1000),
                json.dumps({"cost": 0, "tokens": tokens, **more}),
            )
            db.execute(f"INSERT INTO {table} VALUES (?, ?, ?)", row)
    models = quiver.json("usage", "o")["agents"][0]["models"]
    assert {name: (used["total_tokens"], used["usd"]) for name, used in models.items()} == {
        "m": (1050, 0.25),
        "n": (1050, None),
    }
    path.write_text("damaged " * 100)
    (agent,) = quiver.json("usage", "o")["agents"]
    assert "not a database" in agent["unknown"] and agent["models"] == models
    assert "at least 2,100 tokens" in quiver.run("usage", "o").stdout


def test_totals_outlive_the_logs_the_agent_and_the_kernel(quiver):
    home = add_metered(quiver)
    old = [message(f"{days}", days_ago=days, input_tokens=days * 10_000) for days in (40, 20, 3)]
    transcript(
        home, *old, *(message(f"n{n}", days_ago=(4500 - n) / 1e6, input_tokens=1) for n in range(4500))
    )
    spans = quiver.json("usage", "--since", "3w")["total"]
    assert {name: used["total_tokens"] - 4500 for name, used in spans.items()} == {
        **{"today": 0, "last_7_days": 30_000, "last_30_days": 230_000},
        **{"since": 230_000, "all": 630_000},
    }
    shutil.rmtree(home / ".claude")
    assert total(quiver)["total_tokens"] == 634_500
    transcript(home, message("after", input_tokens=7))
    quiver.run("rm", "a")
    quiver.run("down")
    assert (
        total(quiver, "all", "a")["total_tokens"] == 634_507 and "a (removed)" in quiver.run("usage").stdout
    )
    quiver.run("workspace", "add", "other")
    assert not quiver.json("usage", "--workspace", "other")["agents"]


def test_what_is_unknown_is_never_zero_and_a_money_budget_does_not_pass_over_it(quiver):
    transcript(add_metered(quiver), message("1", "new-model", input_tokens=1_000_000))
    quiver.run("add", "agent", "plain", "--", "/bin/cat")
    known, plain = quiver.json("usage")["agents"]
    assert known["usage"]["all"]["usd"] is None and plain["usage"] is None
    shown = quiver.run("usage").stdout
    assert "cost unknown" in shown and "$0" not in shown
    budget = quiver.json("budget", "5", "--per", "day")
    assert "no price for new-model" in budget["held"] and budget["uncounted"] == ["plain"]

    write(quiver.state / "prices.toml", "[new-model]\ninput = 'two'\n")
    assert "prices.toml is not used: line 2" in quiver.run("budget").stderr and quiver.card("a")["held"]
    write(quiver.state / "prices.toml", "[new-model]\ninput = 2\noutput = 8\n")
    budget = quiver.json("budget")
    assert (budget["held"], budget["spent"]["usd"], quiver.card("a")["held"]) == (None, 2.0, None)


def test_a_hold_outlasts_a_restart_and_covers_new_agents(quiver):
    transcript(
        add_metered(quiver),
        message("1", input_tokens=2_000_000),
        message("2", days_ago=2, input_tokens=10**7),
    )
    assert quiver.json("budget", "$2.50", "--per", "day")["held"] is None
    assert "$2.00 so far" in quiver.json("budget", "2")["held"]
    quiver.run("down")
    quiver.run("add", "agent", "new", "--", "/bin/cat")
    for name in ("a", "new"):
        assert "is spent" in quiver.fails("send", name, "hello", "--timeout", "2s")
    assert quiver.json("budget", "--off") is None
    quiver.run("send", "new", "hello")


def test_bad_input_is_refused(quiver):
    quiver.run("add", "note", "plan")
    for words, hint in {
        "budget -5": "US dollars",
        "budget nan": "US dollars",
        "budget --tokens 1.5": "whole number",
        "budget 5 --per year": "day, week, month or total",
        "budget --per day": "no budget yet",
        "budget 5 --workspace nowhere": "no workspace named",
        "usage --since 3h": "whole days",
        "usage nobody": "no card named",
        "usage plan": "only agents",
    }.items():
        assert hint in quiver.fails(*words.split()), words
    assert quiver.json("budget") is None
