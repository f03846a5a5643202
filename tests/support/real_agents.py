"""A real agent CLI, confined, against a scripted model."""

import json
import os
import shlex
import uuid
from dataclasses import dataclass, field
from typing import Any

from servers.mock_model import MockModel, Request

from .quiver import Json, Quiver, Word
from .tmux import Tmux

KEY = "sk-mock-0123456789abcdefghij"
# Seconds for one turn. The largest CLIs take most of a minute to start on a busy machine.
TURN = 240


@dataclass(frozen=True)
class Cli:
    """How a CLI is pointed at the mock, and the shape of its own tools."""

    env: dict[str, str]  # MOCK stands for the mock's address
    shell: tuple[str, Json]  # COMMAND stands for the command
    args: list[str] = field(default_factory=list)
    write: tuple[str, Json] | None = None  # PATH and TEXT; without one, the shell writes
    questions: dict[str, str] = field(default_factory=dict)  # on its first screens, and the user's keys


OPENAI = {"OPENAI_BASE_URL": "MOCK/v1", "OPENAI_API_KEY": KEY}
ANTHROPIC = {"ANTHROPIC_BASE_URL": "MOCK", "ANTHROPIC_API_KEY": KEY}
COMMAND = {"command": "COMMAND"}
DESCRIBED = {**COMMAND, "description": "a test"}
BY_PATH = {"path": "PATH", "content": "TEXT"}
BY_FILE_PATH = {"file_path": "PATH", "content": "TEXT"}
OPENCODE = Cli(OPENAI, ("bash", DESCRIBED), ["--model", "openai/gpt-4.1"])

CLIS = {
    "claude-code": Cli(ANTHROPIC, ("Bash", COMMAND), write=("Write", BY_FILE_PATH)),
    "codex-cli": Cli(OPENAI, ("exec_command", {"cmd": "COMMAND"}), ["--model", "mock"]),
    "goose": Cli(
        {"OPENAI_HOST": "MOCK", "OPENAI_API_KEY": KEY, "GOOSE_MODEL": "mock"},
        ("shell", COMMAND),
        write=("write", BY_PATH),
    ),
    "pi": Cli(OPENAI, ("bash", COMMAND), ["--model", "openai/gpt-4.1"], ("write", BY_PATH)),
    "copilot-cli": Cli(
        {"COPILOT_PROVIDER_BASE_URL": "MOCK/v1", "COPILOT_PROVIDER_API_KEY": KEY, "COPILOT_MODEL": "mock"},
        ("bash", DESCRIBED),
        write=("create", {"path": "PATH", "file_text": "TEXT"}),
    ),
    "opencode": OPENCODE,
    "kilo-code": OPENCODE,
    "opencode-2": Cli(OPENAI, ("shell", DESCRIBED)),
    "qwen-code": Cli({**OPENAI, "OPENAI_MODEL": "mock"}, ("run_shell_command", COMMAND)),
    "gemini-cli": Cli(
        {"GOOGLE_GEMINI_BASE_URL": "MOCK", "GEMINI_API_KEY": KEY},
        ("run_shell_command", COMMAND),
        ["--model", "gemini-2.5-flash"],
    ),
    "crush": Cli(ANTHROPIC, ("bash", DESCRIBED)),
    "cline-cli": Cli(OPENAI, ("run_commands", {"commands": ["COMMAND"]}), ["--model", "mock"]),
    "omp": Cli(OPENAI, ("bash", COMMAND), ["--model", "openai/gpt-4.1"]),
    "kimi-cli": Cli(
        {
            "KIMI_MODEL_BASE_URL": "MOCK/v1",
            "KIMI_MODEL_API_KEY": KEY,
            "KIMI_MODEL_NAME": "mock",
            "KIMI_MODEL_PROVIDER_TYPE": "openai",
        },
        ("Bash", COMMAND),
        questions={"Trust this folder": "Enter"},
    ),
    "hermes-agent": Cli(OPENAI, ("terminal", COMMAND), ["--model", "gpt-4.1"]),
    "aider": Cli({"OPENAI_API_BASE": "MOCK/v1", "OPENAI_API_KEY": KEY}, ("", {}), ["--model", "openai/mock"]),
    "amp": Cli(
        {"AMP_URL": "MOCK", "AMP_API_KEY": KEY},
        ("", {}),
        questions={
            "Space to continue": "Space",
            **{f"{page}/5": "Space" for page in range(1, 6)},
            "Enter to get started": "Enter",
        },
    ),
    "auggie": Cli(
        {
            "MOCK_BASE_URL": "MOCK",
            "AUGMENT_SESSION_AUTH": json.dumps(
                {"accessToken": "mock", "tenantURL": "MOCK/", "scopes": ["read"]}
            ),
        },
        ("", {}),
        questions={"esc to skip": "Escape", "Skip indexing": "4", "show shortcuts": "Enter"},
    ),
}
PINNED = ["claude-code", "codex-cli", "goose", "pi", "copilot-cli"]
# scripts/check-clis names others.
CHOSEN = os.environ.get("QUIVER_TEST_CLIS", "").split() or PINNED


def filled(value: Any, **blanks: str) -> Any:
    if isinstance(value, dict):
        return {key: filled(item, **blanks) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, **blanks) for item in value]
    return blanks.get(value, value)


class RealAgent:
    """`options` are further ones for `quiver add agent`. Its only site is its own mock model."""

    def __init__(
        self, quiver: Quiver, cli: str, name: str = "agent", *options: Word, with_key: bool = True
    ) -> None:
        self.quiver, self.name, self.cli, self.model = quiver, name, CLIS[cli], MockModel()
        quiver.cleanup.callback(self.model.close)
        given = {key: value for key, value in self.cli.env.items() if with_key or value != KEY}
        env = [f"--env={key}={value.replace('MOCK', self.model.url)}" for key, value in given.items()]
        path = f"{os.environ['QUIVER_TEST_AGENTS']}:{quiver.env['PATH']}"
        words = ["add", "agent", name, "--cli", cli, "--yes", *env, *options, "--", *self.cli.args]
        self.added = quiver.run(*words, env={"PATH": path}, timeout=TURN)
        if self.cli.questions:
            terminal = Tmux(quiver)
            terminal.start("attach", name)
            for text, key in self.cli.questions.items():
                terminal.wait_for(text)
                terminal.press(key)

    def shell(self, command: str) -> Json:
        """A step that runs a command with the CLI's own tool."""
        tool, args = self.cli.shell
        return {"call": f"(^|__){tool}$", "args": filled(args, COMMAND=command)}

    def write(self, path: Word, text: str) -> Json:
        """A step that writes a file with the CLI's own tool."""
        if not self.cli.write:
            return self.shell(f"printf %s {shlex.quote(text)} > {shlex.quote(str(path))}")
        tool, args = self.cli.write
        return {"call": f"(^|__){tool}$", "args": filled(args, PATH=str(path), TEXT=text)}

    def tool(self, name: str, /, **args: Any) -> Json:
        """A step that calls a card's tool, however the CLI spells it, or else through the fixed pair."""
        pair = {"call": "quiver_call_tool$", "args": {"name": name, "arguments": args}}
        return {"call": name.replace("__", "_+") + "$", "args": args, "else": pair}

    def script(self, *steps: Json, answer: str = "That is done.") -> str:
        """Returns a new prompt, at which the model takes these steps and then answers."""
        prompt = f"Please do task {uuid.uuid4().hex[:12]} now."
        self.model.script(prompt, *steps, {"text": answer})
        return prompt

    def send(self, prompt: str) -> Request:
        """Sends a prompt, waits for the turn to end, and returns its last request to the model."""
        done = self.quiver.run(
            "send", self.name, prompt, "--wait", "--timeout", f"{TURN}s", check=False, timeout=TURN + 60
        )
        left = self.model.scripts.get(prompt)
        assert done.returncode == 0 and not left and not self.model.faults, (
            f"{done.stdout}{done.stderr}\n{self.model.faults}\nsteps left: {left}\n{self.screen()}"
        )
        return self.last_request(prompt)

    def turn(self, *steps: Json, answer: str = "That is done.") -> Request:
        return self.send(self.script(*steps, answer=answer))

    def last_request(self, prompt: str) -> Request:
        requests = [request for request in self.model.requests if prompt in request.text]
        return ([request for request in requests if request.tools] or requests)[-1]

    def screen(self) -> str:
        done = self.quiver.run("call", self.name, "agent_read", check=False)
        return (done.stdout + done.stderr).replace("\\n", "\n")
