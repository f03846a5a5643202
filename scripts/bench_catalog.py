"""Times whole `quiver catalog import` and `quiver search` commands, at a tenth of the size and at all."""

import argparse
import json
import os
import random
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

Row = dict[str, Any]
# Seconds on the clock, and of CPU.
Took = tuple[float, float]

SIZES = {"mcp": 35_000, "skills": 20_000}
QUERIES = [
    "a",
    "mcp",
    "server",
    "git",
    "postgres database",
    "react best",
    "synth",
    "服务",
    "поиск",
    "zzzqx",
    "",
]
WORDS = "git postgres database react best search files cloud notes mail server mcp 服务器 поиск"


def real_rows(catalog: str, file: Path | None) -> list[Row]:
    """One row for each entry."""
    rows = [json.loads(line) for line in file.read_bytes().splitlines()] if file else []
    return list({row["server"]["name"]: row for row in rows}.values()) if catalog == "mcp" else rows


def padded(catalog: str, real: list[Row], count: int) -> list[Row]:
    """The synthetic rows have the real ones' shapes, and words as common as theirs."""
    chance = random.Random(1)
    texts = [
        row["server"]["description"] if catalog == "mcp" else row["name"].replace("-", " ") for row in real
    ]
    words = (" ".join(texts) or WORDS).split()
    plain = [word.lower() for word in words if word.isascii() and word.isalnum()]
    rows = real[:count]
    for number in range(len(rows), count):
        name = "-".join(chance.choices(plain, k=3))
        if catalog == "mcp":
            model = chance.choice(real) if real else {"server": {"version": "1.0.0"}}
            own = {
                "name": f"test.synthetic{number}/{name}",
                "description": " ".join(chance.choices(words, k=12)),
            }
            rows.append({**model, "server": {**model["server"], **own}, "synthetic": True})
        else:
            installs = int(chance.paretovariate(1))
            rows.append(
                {"source": f"synthetic/s{number}", "name": name, "installs": installs, "synthetic": True}
            )
    return rows


def run(home: Path, *words: str) -> tuple[Took, str]:
    env = {"QUIVER_HOME": str(home), "QUIVER_CATALOG_SNAPSHOT": ""}
    used, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    done = subprocess.run(
        [os.environ["QUIVER_BIN"], "--json", *words], env=env, capture_output=True, check=True
    )
    took = time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
    return took, done.stdout.decode()


def median(times: list[Took]) -> Took:
    return statistics.median(took[0] for took in times), statistics.median(took[1] for took in times)


def measure(folder: Path, rows: dict[str, list[Row]], runs: int) -> dict[str, Took]:
    home, imports = folder / "state", []
    for catalog, listed in rows.items():
        (folder / catalog).write_text("".join(json.dumps(row) + "\n" for row in listed))
    for _ in range(runs):
        shutil.rmtree(home, ignore_errors=True)
        done = [run(home, "catalog", "import", catalog, str(folder / catalog)) for catalog in rows]
        if [json.loads(printed)["imported"] for _, printed in done] != [
            len(listed) for listed in rows.values()
        ]:
            raise SystemExit(f"some rows were not imported: {done}")
        imports.append((sum(took[0] for took, _ in done), sum(took[1] for took, _ in done)))

    def typical(*words: str) -> Took:
        return median([run(home, *words)[0] for _ in range(5 * runs)])

    searches = [typical("search", catalog, query) for catalog in rows for query in QUERIES]
    return {
        "Import both": median(imports),
        "Search, median query": median(searches),
        "Search, slowest query": (max(took[0] for took in searches), max(took[1] for took in searches)),
        "Of which starting the program": typical("--version"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for catalog in SIZES:
        parser.add_argument(f"--{catalog}", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    real = {catalog: real_rows(catalog, getattr(options, catalog)) for catalog in SIZES}
    results = []
    for share in (10, 1):
        rows = {catalog: padded(catalog, real[catalog], size // share) for catalog, size in SIZES.items()}
        with tempfile.TemporaryDirectory() as folder:
            results.append(measure(Path(folder), rows, options.runs))
    for catalog, size in SIZES.items():
        print(f"{catalog}: {size:,} rows, {min(size, len(real[catalog])):,} real and the rest synthetic")
    print("| Measure, ms (of CPU) | A tenth of the rows | All | Ratio |\n|---|---|---|---|")
    for name, full in results[1].items():
        tenth = results[0][name]
        cells = [f"{1000 * clock:,.1f} ({1000 * cpu:,.1f})" for clock, cpu in (tenth, full)]
        print(f"| {name} | {' | '.join(cells)} | {full[0] / tenth[0]:.1f} ({full[1] / tenth[1]:.1f}) |")


if __name__ == "__main__":
    main()
