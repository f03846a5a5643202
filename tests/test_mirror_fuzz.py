"""A short run of the frame's fuzzer, from a fixed seed. `scripts/fuzz dom_frame` runs it for longer."""

import subprocess
import sys

from support.paths import ROOT


def test_no_made_up_drawing_gets_past_the_lists_of_the_frame():
    command = [sys.executable, ROOT / "fuzz/dom_frame.py", "--seed", "1", "--rounds", "200"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("200 rounds")
