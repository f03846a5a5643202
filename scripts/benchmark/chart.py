"""The table as one SVG chart: how far each figure is from its "must"."""

import math
import statistics
from html import escape

from .rows import Row

LABELS, PLOT, LINE, TOP = 430, 420, 22, 52
# The axis is logarithmic, from this many halvings of the "must" to one doubling.
HALVINGS = 5


def place(row: Row, score: float) -> float:
    share = row.must / score if row.more_is_better else score / row.must
    steps = min(max(math.log2(share), -HALVINGS), 1) if share > 0 else -HALVINGS
    return round(LABELS + PLOT * (steps + HALVINGS) / (HALVINGS + 1), 1)


def marks(row: Row, y: int) -> str:
    scores = row.scores()
    low, high, aim = (place(row, score) for score in (min(scores), max(scores), row.aim))
    colour = "#1a7f64" if row.meets(row.must) else "#c62828"
    return (
        f'<text x="{LABELS - 14}" y="{y + 4}" text-anchor="end">{escape(row.title.replace("`", ""))}</text>'
        f'<path d="M{low} {y}H{high}" stroke="{colour}" stroke-width="2" opacity=".45"/>'
        f'<path d="M{aim} {y - 7}v14" stroke="#555" stroke-width="2"/>'
        f'<circle cx="{place(row, statistics.median(scores))}" cy="{y}" r="4.5" fill="{colour}"/>'
    )


def chart(rows: list[Row]) -> str:
    width, bottom = LABELS + PLOT + 30, TOP + LINE * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 24}" '
        'font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="{width / 2}" y="22" text-anchor="middle">Cost as a share of the most that is allowed; '
        "left is better. Dot: median. Line: all rounds. Tick: aim.</text>",
    ]
    for step in range(-HALVINGS, 2):
        x = LABELS + PLOT * (step + HALVINGS) // (HALVINGS + 1)
        label = "must" if step == 0 else f"1/{2**-step}" if step < 0 else "2"
        parts.append(
            f'<path d="M{x} {TOP - 14}V{bottom - 6}" stroke="{"#c62828" if step == 0 else "#e4e4e4"}"/>'
            f'<text x="{x}" y="{bottom + 10}" text-anchor="middle">{label}</text>'
        )
    parts += (marks(row, TOP + LINE * number) for number, row in enumerate(rows))
    return "\n".join([*parts, "</svg>\n"])
