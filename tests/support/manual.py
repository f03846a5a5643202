"""Reading the manual's pages, and typing their commands as a reader would."""

import os
import pty
import re
import select
import shlex
import subprocess
import termios
import time
from collections.abc import Iterator
from pathlib import Path

from .paths import ROOT
from .quiver import Quiver
from .real_agents import KEY, TURN

FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
HERE_DOCUMENT = re.compile(r"<<'(\w+)'\n.*?^\1$", re.MULTILINE | re.DOTALL)
DETACH = rb"Ctrl-\] detaches"
# What a command shows, and what the reader then types.
ANSWERS = {
    rb"\[y/N\] ": b"y\n",
    rb"\(not shown\): ": f"{KEY}\n".encode(),
    DETACH: b"\x1d",
    rb"/\?token=\w{64}|Ctrl-C stops|Ctrl\+C leaves": b"\x03",
}
# Any failure ends a block, but for that of a command which the reader has interrupted.
PRELUDE = 'set -eo pipefail; trap : INT; quiver() { command quiver "$@" || (($? == 130)); }\n'


def pages() -> list[str]:
    found = (path for pattern in ("*.md", "docs/*.md", "*/README.md") for path in ROOT.glob(pattern))
    return sorted({str(path.relative_to(ROOT)) for path in found})


def blocks(page: str, language: str = "sh") -> list[str]:
    """Each with its continued lines joined."""
    found = FENCE.findall((ROOT / page).read_text())
    return [block.replace("\\\n", "") for kind, block in found if kind == language]


def prose(page: Path) -> str:
    return FENCE.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    """As GitHub names them."""
    names: set[str] = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        name = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        names.add(next(it for it in (name, *(f"{name}-{n}" for n in range(1, 99))) if it not in names))
    return names


def broken_links(page: Path) -> list[str]:
    def resolves(link: str) -> bool:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [link for link in links if not re.match(r"\w+:", link) and not resolves(link)]


def quiver_commands(script: str) -> Iterator[list[str]]:
    """The arguments of each `quiver` in a script, also in a pipe or behind `ssh`."""
    for line in HERE_DOCUMENT.sub("", script).splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        commands: list[list[str]] = [[]]
        for word in lexer:
            if word and set(word) <= set(lexer.punctuation_chars):
                commands.append([word] if word in ("<", ">", ">>") else [])
            else:
                commands[-1].append(word)
        for words in commands:
            at = next((at for at, word in enumerate(words) if word.split("/")[-1] == "quiver"), None)
            if at is not None and (words[0] in ("ssh", "sudo") or all("=" in word for word in words[:at])):
                yield words[at + 1 :]


def complaint(quiver: Quiver, words: list[str]) -> str:
    """What the parser has against these arguments. Nothing is run.

    An option that stands just before the command is checked last of all, so an empty workspace there is the
    complaint only if all else is right. `--help` would not notice a missing argument or a conflict.
    """
    at = next((at for at, word in enumerate(words) if not word.startswith("-")), len(words))
    done = quiver.run(*words[:at], "--workspace", "", *words[at:], check=False)
    is_help = done.returncode == 0 and {"--help", "--version"} & set(words)
    is_right = done.returncode == 2 and done.stderr.startswith("error: invalid value '' for '--workspace")
    return "" if is_help or is_right else done.stderr or "it was run"


def type_in(quiver: Quiver, block: str, cwd: Path | None = None) -> str:
    """Runs a block on a terminal, says yes to its questions, and returns all that it showed."""
    keyboard, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, 200))
    shell = subprocess.Popen(
        quiver.mark.command("setsid", "--ctty", "bash", "-c", PRELUDE + block),
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        cwd=cwd or quiver.cwd,
        env={**quiver.env, "NO_COLOR": "1", "PATH": f"{quiver.env['PATH']}:{Path(quiver.binary).parent}"},
    )
    shown, answered, deadline = b"", 0, time.monotonic() + TURN
    try:
        while time.monotonic() < deadline:
            has_ended = shell.poll() is not None
            if select.select([keyboard], [], [], 0.02)[0]:
                shown += os.read(keyboard, 1 << 16)
            elif has_ended:
                break
            for question, keys in ANSWERS.items():
                # `attach` can draw its hint again, and a second key would go to the next question.
                is_repeated = question == DETACH and re.search(DETACH, shown[:answered])
                if re.search(question, shown[answered:]) and not is_repeated:
                    os.write(keyboard, keys)
                    answered = len(shown)
    finally:
        shell.kill()
        os.close(keyboard)
        os.close(terminal)
    text = shown.decode(errors="replace").replace("\r\n", "\n")
    assert shell.wait() == 0, f"{block}\nexited {shell.returncode} after:\n{text}"
    return text
