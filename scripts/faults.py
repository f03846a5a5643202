"""Kills the kernel or a host at seeded moments under load, and checks that nothing is lost or left."""

import argparse
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

from support import Quiver
from support.storm import Storm


def counted(counts: Counter[str]) -> str:
    each = ", ".join(f"{name.replace('_', ' ')} {count}" for name, count in sorted(counts.items()))
    return f"{counts.total()} ({each})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1, help="chooses the victims and the moments")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("stopped"))
    # Not under /tmp, which every sandbox replaces with its own.
    with tempfile.TemporaryDirectory(prefix="quiver-faults.", dir="/var/tmp") as folder:
        with Quiver(Path(folder)) as quiver:
            storm = Storm(quiver, options.seed)
            storm.run(options.kills)
    print(f"kills, with seed {options.seed}: {counted(storm.kills)}")
    print(f"acknowledged, and none lost: {counted(storm.acknowledged)}")
    print(f"cut short by a kill: {counted(storm.cut)}")
    print(f"the log's {storm.seq} records verify and agree with the canvas, and no process was left")


if __name__ == "__main__":
    main()
