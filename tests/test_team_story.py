"""The real Claude Code builds its own team in canvas mode."""

import os
import shutil

from playwright.sync_api import expect

from servers.mock_model import MockModel
from support import SERVERS, write
from support.real_agents import KEY, TURN

REFUSAL = "your own shell and web tools are off"
# In this order, among the records of what was allowed.
STORY = [
    "lead card.add dev",
    "lead call dev terminal_run",
    "lead card.add web",
    "lead arrow.add web",
    "lead call web browser_navigate",
    "web tunnel.open dev",
    "lead call web browser_click",
    "web tunnel.open dev",
    "lead card.add journal",
    "@user card.add helper",
    "lead call journal note_write",
    "lead arrow.add helper",
    "lead call helper agent_send",
    "helper call journal note_read",
    "helper reply lead agent_send",
]


def test_a_lead_tests_a_page_and_hands_on_the_work(quiver, real_agent, open_canvas, tmp_path):
    shutil.copy(SERVERS / "dev_server.py", quiver.cwd)
    write(quiver.cwd / ".codex/config.toml", 'model = "mock"')
    lead = real_agent("claude-code", "lead", "--in", ".", "--canvas-mode", "--skip-approvals")

    def spawn(kind, name, **more):
        return lead.tool("canvas_spawn_card", kind=kind, name=name, **more)

    serve = "python3 dev_server.py 3000 dev & until curl -so /dev/null localhost:3000; do sleep 0.2; done"
    request = lead.turn(
        {"force": "Bash", "args": {"command": "touch forced"}},
        spawn("terminal", "dev"),
        lead.tool("terminal_run", command=serve, timeout_seconds=TURN),
        spawn("browser", "web"),
        lead.tool("canvas_connect", **{"from": "web", "to": "dev"}),
        lead.tool("browser_navigate", url="http://localhost:3000"),
        lead.tool("browser_click", ref="e2"),
        spawn("note", "journal"),
        spawn("agent", "helper", cli="codex-cli"),
    )
    forced, *_, opened, clicked, _, asked = request.results
    assert "Bash" not in [tool.name for tool in request.tools]
    assert "No such tool" in forced and not (quiver.cwd / "forced").exists()
    assert "No order yet" in opened and "Buy" in opened and "pending" in asked
    seen = next(line for line in clicked.replace("\\n", "\n").split("\n") if "Order" in line)
    seen = seen.replace("\\", "").split('"')[1]
    assert seen == "Order 1729 is placed"

    [approval] = quiver.json("approvals")
    model = MockModel()
    quiver.cleanup.callback(model.close)
    options = [f"--env=OPENAI_BASE_URL={model.url}/v1", f"--env=OPENAI_API_KEY={KEY}"]
    path = f"{os.environ['QUIVER_TEST_AGENTS']}:{quiver.env['PATH']}"
    quiver.run("approve", approval["id"], "--yes", "--", *options, env={"PATH": path}, timeout=TURN)

    task = "Please read the journal and file a report."
    report = {"call": "exec_command$", "args": {"cmd": "echo filed > report.txt"}}
    model.script(task, lead.tool("note_read"), report, {"text": "The report is filed."})
    request = lead.turn(
        lead.tool("note_write", text=f"After a click on Buy, the page says: {seen}"),
        lead.tool("canvas_connect", **{"from": "helper", "to": "journal"}),
        lead.tool("agent_send", text=task, wait=True, timeout_seconds=TURN),
    )
    assert "The report is filed." in request.results[-1]
    assert any(seen in result for asked in model.requests for result in asked.results)
    assert (quiver.cwd / "report.txt").read_text() == "filed\n"

    told = iter(
        f"{r['from']} {r['op']} {r['to']} {r.get('tool') or ''}".strip() for r in quiver.log(verdict="allow")
    )
    for step in STORY:
        assert step in told, f"the log lacks {step!r} at its place"

    canvas = open_canvas(viewport={"width": 2200, "height": 1400})
    for ends in ["lead dev", "lead web", "web dev", "lead journal", "lead helper", "helper journal"]:
        expect(canvas.arrow(*ends.split())).to_be_attached()
    expect(canvas.card("journal")).to_contain_text(seen)
    expect(canvas.card("web").get_by_label("Address")).to_have_value("http://localhost:3000/")
    expect(canvas.card("dev")).to_contain_text("GET /order")
    expect(canvas.card("helper")).to_contain_text("The report is filed.")
    canvas.screenshots(tmp_path / "team")


def test_canvas_mode_takes_the_shell_from_a_running_cli_at_once(quiver, real_agent):
    agent = real_agent("claude-code", "lead", "--in", ".", "--skip-approvals")
    agent.turn(agent.shell("touch before"))
    pid = quiver.card("lead")["pid"]
    quiver.run("set", "lead", "--canvas-mode", "on")
    assert REFUSAL in agent.turn(agent.shell("touch after")).results[-1]
    assert (quiver.cwd / "before").exists() and not (quiver.cwd / "after").exists()
    assert quiver.card("lead")["pid"] == pid and quiver.card("lead")["restart_owed"]
