"""Does each step to the real kernel and to the naive canvas, and compares all that follows from it."""

import json
import os
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from .mcp_client import McpError, text_of
from .naive_canvas import NaiveCanvas, Terms, is_agent, kind
from .paths import PYTHON, SERVERS, write
from .waiting import TIMEOUT, in_background, wait_until


@dataclass
class Call:
    caller: str
    callee: str
    tool: str
    # What it carries, and no other call does.
    mark: str
    # The reply's text, or None if it failed.
    outcome: Future
    # `asking`, `held` by its server, `answered`, or how it failed: `refused`, `denied`, `cut` or `lost`.
    state: str = "asking"
    is_delivered: bool = False


def options(wish):
    words = ["--read-only"] * wish.read_only + {None: [], True: ["--ask"], False: ["--allow"]}[wish.ask]
    return words + (["--tools", ",".join(wish.tools)] if wish.tools else [])


class ModelRun:
    def __init__(self, quiver):
        self.quiver, self.model = quiver, NaiveCanvas()
        self.externals, self.notes, self.calls = {}, {}, []
        # Each open request for an arrow, by its id: who wants it, its ends and its terms.
        self.requests = {}
        self.diary = write(quiver.cwd / "desk/diary")
        self.links = quiver.cwd / "links"
        self.links.mkdir()

    def show_log(self):
        """No card can see Quiver's folder, so the servers read the log's files by second names."""
        for file in (self.quiver.state / "log").glob("*.jsonl"):
            with suppress(FileExistsError):
                os.link(file, self.links / file.name)

    def heard(self):
        return [json.loads(line) for line in self.diary.read_text().split("\n")[:-1]]

    def open_calls(self, *states):
        return [call for call in self.calls if call.state in (states or ("asking", "held"))]

    def as_agent(self, agent, tool, arguments):
        if kind(agent) == "agent":
            words = ["exec", agent, "--", "/run/quiver/bin/quiver", "tool", tool, json.dumps(arguments)]
            done = self.quiver.run(*words, check=False, timeout=10 * TIMEOUT)
            return done.stdout.strip() if done.returncode == 0 else None
        client = self.externals[agent].third_party if "__" in tool else self.externals[agent].builtin
        with suppress(McpError, ConnectionError):
            result = client.call(tool, arguments)
            return None if result.get("isError") else text_of(result)

    def edit_as(self, agent, due, tool, arguments):
        said = self.as_agent(agent, tool, arguments)
        plain = {"status": "refused" if said is None else "done"}
        answer = json.loads(said) if said and said.startswith("{") else plain
        assert answer["status"] == due, f"{said!r}, and the model says {due}"
        return answer

    # The user's steps.

    def add(self, card):
        server = [PYTHON, SERVERS / "witness_server.py", card, self.links, self.diary]
        words = {
            "note": ["note", card],
            "server": ["mcp", card, "--read", self.links, "--in", self.diary.parent, "--", *server],
            "agent": ["agent", card, "--canvas-mode", "--", "/bin/cat"],
        }
        if kind(card) == "external":
            self.externals[card] = self.quiver.agent(card)
            self.quiver.run("set", card, "--canvas-mode", "on")
        else:
            self.quiver.run("--yes", "add", *words[kind(card)])
        self.model.add(card)

    def remove(self, card):
        self.check_note(card)
        self.quiver.run("rm", card)
        self.model.remove(card)

    def connect(self, a, b, wish):
        done = self.quiver.run("connect", a, b, *options(wish), check=False)
        due = self.model.connect(a, b, wish)
        assert (done.returncode == 0) == (due == "done"), f"{done.stderr!r}, and the model says {due}"

    def disconnect(self, taker, giver):
        self.quiver.run("disconnect", taker, giver)
        self.model.disconnect(taker, giver)

    def expire(self, taker, giver, tool, while_down):
        """Gives an arrow a short life, and calls over it as soon as that has ended."""
        arrow = self.quiver.json("connect", taker, giver, "--for", "300ms")["arrow"]
        self.model.connect(taker, giver, Terms())
        self.model.disconnect(taker, giver)
        until = datetime.fromisoformat(arrow["terms"]["until"]).timestamp()
        if while_down:
            self.restart_kernel(False, until)
        time.sleep(max(0, until - time.time()))
        self.call(taker, giver, tool, False)
        wait_until(lambda: (taker, giver) not in self.arrows(self.quiver.json("status")), "its removal")

    def canvas_mode(self, lead, on):
        self.quiver.run("set", lead, "--canvas-mode", "on" if on else "off")
        self.model.in_canvas_mode.add(lead)
        self.model.in_canvas_mode -= set() if on else set(self.model.team(lead))

    def restart(self, card):
        self.quiver.run("restart", card)
        for call in self.open_calls():
            if call.caller == card or (call.callee == card and call.state == "held"):
                self.fail(call, "cut")
        self.hang_up(card)

    def restart_kernel(self, by_kill, not_before=0.0):
        if by_kill:
            self.quiver.kill_kernel()
        else:
            self.quiver.run("down")
        for call in self.open_calls():
            self.fail(call, "lost")
        self.requests.clear()
        wait_until(lambda: time.time() > not_before and not self.quiver.processes(), "every process to end")
        self.quiver.run("up")
        self.show_log()
        for card in filter(is_agent, self.model.makers):
            self.quiver.wait_card(card, state="ready")
            self.hang_up(card)

    def hang_up(self, card):
        if agent := self.externals.get(card):
            agent.builtin.wire.close()
            agent.third_party.wire.close()

    def answer_call(self, mark, answer):
        """`once`, `always`, `briefly` or `deny`."""
        [call] = [call for call in self.calls if call.mark == mark]
        if answer == "deny":
            self.quiver.run("deny", self.questions()[mark])
            return self.fail(call, "denied")
        words = {"once": [], "always": ["--always"], "briefly": ["--for", "100ms"]}[answer]
        self.quiver.run("approve", self.questions()[mark], *words)
        route, excused = (
            (call.caller, call.callee, call.tool),
            self.model.arrows[call.caller, call.callee].excused,
        )
        same = [it for it in self.open_calls("asking") if (it.caller, it.callee, it.tool) == route]
        for it in [call] if answer == "once" else same:
            self.arrive(it)
        if answer == "always":
            excused.add(call.tool)
        elif answer == "briefly":
            excused.discard(call.tool)
            time.sleep(0.1)

    def answer_request(self, request, is_yes):
        _, taker, giver, wish = self.requests.pop(request)
        self.quiver.run("--yes", "approve" if is_yes else "deny", request)
        if is_yes:
            self.model.connect(taker, giver, wish)

    def release(self, mark):
        """The server answers a slow call, whether or not that is still open."""
        [call] = [call for call in self.calls if call.mark == mark]
        self.quiver.run("call", call.callee, "release", json.dumps({"mark": mark}))
        if call.state == "held":
            self.succeed(call)

    # An agent's steps.

    def call(self, caller, callee, tool, is_slow):
        mark = f"mark-{len(self.calls)}-{'slow' if is_slow and kind(callee) == 'server' else 'quick'}"
        if kind(callee) == "server":
            name, arguments = f"{callee}__{tool}", {"mark": mark}
        else:
            name, arguments = tool, {"card": callee, "text": mark}

        def work():
            text = self.as_agent(caller, name, arguments)
            if text not in (None, "None") and kind(callee) == "server":
                lines = [line for file in self.links.iterdir() for line in file.read_text().split("\n")[:-1]]
                replies = [json.loads(line) for line in lines if '"reply"' in line]
                found = [it["verdict"] for it in replies if it.get("follows") == int(text)]
                assert found == ["allow"], f"the reply to {mark} came before its record"
            return text

        call, due = (
            Call(caller, callee, tool, mark, in_background(work)),
            self.model.call(caller, callee, tool),
        )
        self.calls.append(call)
        if due == "done":
            self.arrive(call)
        else:
            wait_until(lambda: call.outcome.done() or mark in self.questions() or self.has_heard(call), mark)
            assert not self.has_heard(call), f"{mark} was delivered, and the model says {due}"
            assert call.outcome.done() == (due == "refused"), f"the model says that {mark} is {due}"
            if due == "refused":
                self.fail(call, "refused")

    def spawn(self, lead, card):
        arguments = {"kind": kind(card), "name": card, **({"canvas_mode": True} if is_agent(card) else {})}
        self.edit_as(lead, self.model.spawn(lead, card), "canvas_spawn_card", arguments)

    def share(self, lead, taker, giver, wish):
        arguments = {
            "from": taker,
            "to": giver,
            "read_only": wish.read_only,
            "tools": wish.tools and [*wish.tools],
        }
        answer = self.edit_as(lead, self.model.share(lead, taker, giver, wish), "canvas_connect", arguments)
        if answer["status"] == "pending":
            self.requests[answer["request"]] = lead, taker, giver, wish

    def unshare(self, lead, taker, giver):
        due = self.model.disconnect(taker, giver, lead)
        self.edit_as(lead, due, "canvas_disconnect", {"from": taker, "to": giver})

    def dismiss(self, lead, card):
        for going in self.model.team(card):
            self.check_note(going)
        self.edit_as(lead, self.model.dismiss(lead, card), "canvas_remove_card", {"name": card})

    # What must follow.

    def has_heard(self, call):
        return any(line[0] == call.mark for line in self.heard())

    def arrive(self, call):
        call.is_delivered, call.state = True, "held"
        if call.mark.endswith("slow"):
            wait_until(lambda: self.has_heard(call) or call.outcome.done(), f"{call.mark} to arrive")
        else:
            self.succeed(call)

    def succeed(self, call):
        call.state, text = "answered", call.outcome.result(TIMEOUT)
        assert text is not None, f"{call.mark} failed, and the model allows it"
        if call.tool == "note_append":
            self.notes.setdefault(call.callee, []).append(call.mark)
        elif call.tool == "note_read":
            assert text.split() == self.notes.get(call.callee, [])

    def fail(self, call, state):
        call.state = state
        wait_until(call.outcome.done, f"{call.mark} to be {state}")
        assert call.outcome.result() is None, f"{call.mark} was answered, and the model says {state}"

    def questions(self):
        """The id of each question: by the mark of its call, or else by itself."""
        marks = [(json.loads(it.get("arguments") or "{}"), it["id"]) for it in self.quiver.json("approvals")]
        return {arguments.get("mark") or arguments.get("text") or id: id for arguments, id in marks}

    def arrows(self, status):
        def facts(terms, maker, source, **_):
            tools = None if terms["tools"] is None else frozenset(terms["tools"])
            return Terms(terms["read_only"], tools, terms["ask"]), maker, source is not None

        arrows = status["arrows"]
        return {(it["from"], it["to"]): facts(**it) for it in arrows if it["gift"] == "tools"}

    def check_note(self, card):
        if kind(card) == "note":
            assert self.quiver.run("call", card, "note_read").stdout.split() == self.notes.get(card, [])

    def check(self):
        """After each step."""
        model, cards = self.model, self.model.makers
        due = {
            ends: (it.terms, it.maker if it.maker in cards else None, it.holder is not None)
            for ends, it in model.arrows.items()
        }
        status = self.quiver.json("status")
        assert self.arrows(status) == due
        for call in self.open_calls():
            if model.call(call.caller, call.callee, call.tool) == "refused":
                self.fail(call, "cut")
            else:
                assert not call.outcome.done(), f"{call.mark} has ended, and the model has it {call.state}"
        self.requests = {
            id: it
            for id, it in self.requests.items()
            if it[0] in model.in_canvas_mode and set(it[:3]) <= set(cards)
        }
        asked = set(self.questions()) if status["approvals"] else set()
        assert asked == {call.mark for call in self.open_calls("asking")} | set(self.requests)
        self.check_servers()

    def check_servers(self):
        heard = self.heard()
        due = [
            [it.mark, it.callee, it.tool]
            for it in self.calls
            if it.is_delivered and kind(it.callee) == "server"
        ]
        assert sorted(line[:3] for line in heard) == sorted(due), "what the servers heard"
        assert all(seq for *_, seq in heard), f"a call came before its record: {heard}"

    def finish(self):
        for card in self.model.makers:
            self.check_note(card)
        for call in self.open_calls("held"):
            self.release(call.mark)
        for call in self.open_calls("asking"):
            self.answer_call(call.mark, "deny")
        self.check()
        assert self.quiver.json("log", "verify")["ok"]
        records, live = self.quiver.log("--content"), {}
        for it in records:
            if it["op"] == "arrow.add" and it["verdict"] == "allow":
                live[it["arrow"]] = {it["to"], it["about"]}
            elif it["op"] in ("arrow.remove", "arrow.expire") and it["verdict"] == "allow":
                del live[it["arrow"]]
            elif (
                it["op"] in ("call", "reply")
                and it["verdict"] == "allow"
                and "@user" not in (it["from"], it["to"])
            ):
                assert live.get(it["arrow"]) == {it["from"], it["to"]}, f"no arrow carried {it}"
        for call in self.calls:
            sent = [it for it in records if it["op"] == "call" and call.mark in (it.get("content") or "")]
            sent = [it for it in sent if it["from"] == call.caller]
            if call.state != "lost" or call.is_delivered:
                assert [it["verdict"] for it in sent] == ["allow" if call.is_delivered else "deny"], call
            follows = {it["seq"] for it in sent}
            replies = [
                it
                for it in records
                if (it["op"], it["verdict"]) == ("reply", "allow") and it["follows"] in follows
            ]
            assert len(replies) == (call.state == "answered"), call
