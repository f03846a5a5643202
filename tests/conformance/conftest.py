"""Prints the counts that docs/conformance.md holds."""

from itertools import groupby


def pytest_terminal_summary(terminalreporter):
    reports = [*terminalreporter.getreports("passed"), *terminalreporter.getreports("failed")]
    rows = sorted(row for report in reports for name, row in report.user_properties if name == "outcome")
    if rows:
        terminalreporter.line("\n| Quiver as | Revision | Scenarios | Pass | Checks that pass | That fail |")
        terminalreporter.line("|---" * 6 + "|")
    for group, its in groupby(rows, lambda row: row[:2]):
        sums = map(sum, zip(*(row[2:] for row in its), strict=True))
        terminalreporter.line(f"| {' | '.join([*group, *map(str, sums)])} |")
