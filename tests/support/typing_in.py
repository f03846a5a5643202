"""A command whose questions are answered in person."""

import os
import pty
import select
import subprocess
from collections.abc import Callable
from typing import Any

from .quiver import Quiver, Word
from .waiting import wait_until


def at_terminal(quiver: Quiver, *words: Word) -> tuple[subprocess.Popen[Any], Callable[[str], None]]:
    """Returns once it asks for a yes or a no, with the function that types the answer."""
    keyboard, terminal = pty.openpty()
    quiver.cleanup.callback(os.close, keyboard)
    quiver.cleanup.callback(os.close, terminal)
    running, shown = quiver.start(*words, stdin=terminal, stderr=terminal), bytearray()

    def asks() -> bool:
        while select.select([keyboard], [], [], 0)[0]:
            shown.extend(os.read(keyboard, 1 << 16))
        assert running.poll() is None, shown.decode()
        return b"[y/N]" in shown

    def say(answer: str) -> None:
        os.write(keyboard, f"{answer}\n".encode())

    wait_until(asks, "the question")
    return running, say
