"""What a measure yields, and how it is printed."""

import statistics
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Row:
    """One figure for each round. With a peer, the bounds are on the ratio of ours to its; else on ours."""

    title: str
    unit: str
    must: float
    aim: float
    ours: list[float]
    peer: str = ""
    theirs: list[float] = field(default_factory=list)
    more_is_better: bool = False

    def scores(self) -> list[float]:
        if not self.peer:
            return self.ours
        return [ours / theirs for ours, theirs in zip(self.ours, self.theirs, strict=True)]

    def meets(self, bound: float) -> bool:
        score = statistics.median(self.scores())
        return score >= bound if self.more_is_better else score <= bound

    def verdict(self) -> str:
        return "aim" if self.meets(self.aim) else "must" if self.meets(self.must) else "**missed**"


def number(value: float) -> str:
    digits = 0 if value >= 100 or value == 0 else 1 if value >= 10 else 2
    return f"{value:,.{digits}f}"


def spread(values: list[float], unit: str) -> str:
    return f"{number(statistics.median(values))}{unit} ({number(min(values))} to {number(max(values))})"


def table(rows: list[Row]) -> str:
    lines = ["| Measure | Quiver | Beside | Ratio | Must | Aim | Meets |", "|---" * 7 + "|"]
    for row in rows:
        unit = f" {row.unit}" if row.unit else ""
        beside = f"{row.peer}: {number(statistics.median(row.theirs))}{unit}" if row.peer else ""
        ratio = spread(row.scores(), "×") if row.peer else ""
        must, aim = (f"{bound:g}{'×' if row.peer else unit}" for bound in (row.must, row.aim))
        cells = [row.title, spread(row.ours, unit), beside, ratio, must, aim, row.verdict()]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)
