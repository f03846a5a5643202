"""The measures behind docs/performance.md. Each module has `measure`, which returns its rows of the table."""
