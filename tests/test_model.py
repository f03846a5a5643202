"""Seeded random steps on the real kernel, against a naive model. docs/testing.md says what is checked."""

import os
import random
from collections import Counter

import pytest

from support.model_run import ModelRun
from support.naive_canvas import TOOLS, Terms, is_agent, kind

STEPS = 60
OPENING = [
    *(("add", card) for card in ["agent1", "external2", "server3", "server4", "note5"]),
    ("spawn", "agent1", "agent6"),
    ("connect", "agent1", "server3", Terms(ask=False)),
    ("share", "agent1", "agent6", "server3", Terms()),
    ("connect", "external2", "server4", Terms()),
]
WEIGHTS = {
    **{"call": 30, "answer_call": 12, "release": 3, "connect": 12, "narrow": 7, "disconnect": 3, "expire": 2},
    **{"spawn": 4, "share": 14, "answer_request": 4, "unshare": 2, "dismiss": 1, "canvas_mode": 1},
    **{"add": 2, "remove": 1, "restart": 2, "restart_kernel": 1},
}


def seeds():
    first, dots, end = (os.environ.get("QUIVER_MODEL_SEEDS") or "0..2").partition("..")
    return range(int(first), int(end) if dots else int(first) + 1)


def choose(run, dice, number):
    """The next step. It raises IndexError if what it chose cannot be done now."""
    model = run.model

    def card(fits):
        return dice.choice([card for card in model.makers if fits(card)])

    def mostly(liked, fits):
        return card(lambda it: fits(it) and (liked(it) or is_any))

    def wish(giver, asks=(None, None, False, False, False, True)):
        tools = (
            frozenset([dice.choice(TOOLS[kind(giver)])])
            if TOOLS[kind(giver)] and dice.random() < 0.3
            else None
        )
        return Terms(dice.random() < (0.05 if kind(giver) == "server" else 0.2), tools, dice.choice(asks))

    def arrow(fits=lambda giver: True):
        """Often one that a call is open on, or that another is derived from."""
        busy = [(call.caller, call.callee) for call in run.open_calls()]
        sources = [(it.holder, ends[1]) for ends, it in model.arrows.items() if it.holder]
        return dice.choice([ends for ends in [*model.arrows, *3 * (busy + sources)] if fits(ends[1])])

    def has_tools(card):
        return not is_agent(card)

    def new(*kinds):
        counts = Counter(map(kind, model.makers))
        return f"{dice.choice([it for it in kinds if counts[it] < (4 if it == 'agent' else 2)])}{number}"

    [step], is_any = dice.choices(list(WEIGHTS), list(WEIGHTS.values())), dice.random() < 0.15
    lead = card(is_agent) if step != "add" else None
    match step:
        case "call":
            caller, callee = (lead, card(has_tools)) if is_any else arrow(has_tools)
            return step, caller, callee, dice.choice(TOOLS[kind(callee)]), dice.random() < 0.5
        case "answer_call":
            answer = dice.choice(["once", "once", "always", "briefly", "deny"])
            return step, dice.choice(run.open_calls("asking")).mark, answer
        case "release":
            slow = [
                it for it in run.open_calls("held", "cut") if it.is_delivered and it.callee in model.makers
            ]
            return step, dice.choice(slow).mark
        case "connect":
            taker, giver = mostly(lambda it: not model.makers[it], is_agent), mostly(has_tools, bool)
            return (
                step,
                *((giver, taker) if has_tools(giver) and dice.random() < 0.3 else (taker, giver)),
                wish(giver),
            )
        case "narrow":
            taker, giver = arrow()
            return "connect", taker, giver, wish(giver)
        case "disconnect":
            return step, *arrow()
        case "expire":
            taker, giver = arrow(has_tools)
            return step, taker, giver, dice.choice(TOOLS[kind(giver)]), is_any
        case "spawn":
            return step, lead, new("agent", "agent", "note") if kind(lead) == "agent" else new("note")
        case "share":
            taker = mostly(lambda it: model.makers[it] in model.makers, is_agent)
            lead = lead if is_any else model.makers[taker]
            giver = mostly(
                lambda it: (lead, it) in model.arrows and it != taker, lambda it: len(run.requests) < 8
            )
            return step, lead, taker, giver, wish(giver, [None])
        case "answer_request":
            return step, dice.choice(list(run.requests)), dice.random() < 0.7
        case "unshare":
            ends = arrow()
            return (
                step,
                maker if (maker := model.arrows[ends].maker) in model.makers and not is_any else lead,
                *ends,
            )
        case "dismiss":
            going = mostly(lambda it: len(model.line(it)) > 1, bool)
            return step, lead if is_any else dice.choice(model.line(going)[1:]), going
        case "canvas_mode":
            return step, lead, lead not in model.in_canvas_mode or dice.random() < 0.5
        case "add":
            return step, new(*TOOLS)
        case "remove":
            return step, card(lambda it: it != "agent1")
        case "restart":
            return step, card(lambda it: kind(it) != "note")
        case "restart_kernel":
            return step, dice.random() < 0.5


def random_steps(run, seed):
    dice = random.Random(seed)
    yield from OPENING
    for number in range(len(OPENING) + 1, STEPS + 1):
        if number == STEPS // 2:
            yield "restart_kernel", seed % 2 == 0
            continue
        while True:
            try:
                step = choose(run, dice, number)
                break
            except IndexError:
                continue
        yield step


def play(run, steps):
    """What it prints is shown if it fails."""
    for name, *arguments in steps:
        print(name, *arguments)
        run.show_log()
        getattr(run, name)(*arguments)
        run.check()
    run.finish()
    print("calls:", dict(Counter(call.state for call in run.calls)))


@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", seeds())
def test_the_kernel_does_what_the_naive_model_does(quiver, seed):
    print(f"QUIVER_MODEL_SEEDS={seed} repeats these steps")
    run = ModelRun(quiver)
    play(run, random_steps(run, seed))


def test_the_model_notices_a_call_without_an_arrow_or_before_its_record(quiver):
    run, call = ModelRun(quiver), ("call", "external1", "server2", "a", False)
    play(run, [("add", "external1"), ("add", "server2")])
    quiver.run("connect", "external1", "server2", "--allow")
    with pytest.raises(AssertionError, match="was delivered, and the model says refused"):
        play(run, [call])

    run.arrive(run.calls[0])
    run.model.connect("external1", "server2", Terms(ask=False))
    for link in run.links.iterdir():
        so_far = link.read_text()
        link.unlink()
        link.write_text(so_far)
    with pytest.raises(AssertionError, match="a call came before its record"):
        play(run, [call])
