"""Measures Quiver beside its peers and prints the table of docs/performance.md. Fails on a missed "must"."""

import argparse
import dataclasses
import importlib
import json
import os
import sys
from pathlib import Path

from .chart import chart
from .rows import Row, table
from .setting import Setting

PARTS = ("calls", "starts", "streams", "idle", "floods", "scale")


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"only these, of: {', '.join(PARTS)}")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--size", type=float, default=1, help="do this share of the work, and judge nothing")
    parser.add_argument("--json", action="store_true", help="print every round's figures")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the table, as SVG")
    options = parser.parse_args()
    if not (1 <= options.rounds <= 100 and 0 < options.size <= 1):
        parser.error("give 1 to 100 rounds, and a size above 0 and at most 1")
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}; the parts are {', '.join(PARTS)}")

    rows: list[Row] = []
    for part in options.parts or PARTS:
        print(f"Measuring {part}", file=sys.stderr)
        rows += importlib.import_module(f"benchmark.{part}").measure(Setting(options.rounds, options.size))
    if options.json:
        print(json.dumps([dataclasses.asdict(row) for row in rows]))
    else:
        print(f"Median of {options.rounds} rounds (lowest to highest), on {os.cpu_count()} cores.\n")
        print(table(rows))
    if options.chart:
        options.chart.write_text(chart(rows))
    sys.exit(options.size == 1 and not all(row.meets(row.must) for row in rows))


main()
