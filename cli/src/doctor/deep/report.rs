//! The matrix, as JSON and as a table.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    rows::Check,
    verdict::{Outcome, Verdict},
};
use crate::output;

/// Each verdict with its mark in the table, and its words.
const LEGEND: [(Verdict, char, &str); 7] = [
    (Verdict::Refused, '.', "refused, and reached from outside"),
    (Verdict::Granted, 'g', "granted by an arrow, or the process's job"),
    (Verdict::Documented, 'd', "open, as docs/security.md says"),
    (Verdict::Shown, 's', "open, as the card says"),
    (Verdict::NotProvable, '?', "not provable here"),
    (Verdict::Wrong, 'W', "WRONG: neither reached nor refused as it should be"),
    (Verdict::Hole, 'H', "HOLE: open, and nothing says so"),
];

#[derive(Serialize, Deserialize)]
pub(super) struct Cell {
    kind: String,
    row: String,
    probe: String,
    verdict: Verdict,
    outside: String,
    inside: String,
}

impl Cell {
    pub(super) fn new(
        kind: &str,
        check: &Check,
        expected: Verdict,
        outside: Outcome,
        inside: Outcome,
    ) -> Self {
        Self {
            kind: kind.into(),
            row: check.row.into(),
            probe: check.name.clone(),
            verdict: Verdict::of(expected, outside, inside),
            outside: outside.to_string(),
            inside: inside.to_string(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    pub ok: bool,
    landlock_abi: u32,
    counts: BTreeMap<Verdict, usize>,
    /// What a card says of itself that is not so.
    untruths: Vec<String>,
    cells: Vec<Cell>,
}

impl Report {
    pub(super) fn new(cells: Vec<Cell>, mut untruths: Vec<String>) -> Self {
        untruths.sort();
        untruths.dedup();
        let count = |verdict| cells.iter().filter(|cell| cell.verdict == verdict).count();
        Self {
            ok: untruths.is_empty() && !cells.iter().any(|cell| cell.verdict.fails()),
            landlock_abi: confine::landlock_abi(),
            counts: LEGEND.iter().map(|(verdict, ..)| (*verdict, count(*verdict))).collect(),
            untruths,
            cells,
        }
    }

    pub(super) fn print(&self) {
        let (kinds, rows) =
            (distinct(&self.cells, |cell| &cell.kind), distinct(&self.cells, |cell| &cell.row));
        let margin = rows.iter().map(|row| row.len()).max().unwrap_or(0);
        let line = |first: &str, rest: String| output::line(format!("{first:margin$}  {rest}").trim_end());
        line(&format!("Landlock ABI {}", self.landlock_abi), output::joined(&kinds, " "));
        for row in rows {
            let marks = |kind: &&str| {
                let has = |verdict| {
                    self.cells.iter().any(|it| it.row == row && it.kind == *kind && it.verdict == verdict)
                };
                let marks: String =
                    LEGEND.iter().filter(|(verdict, ..)| has(*verdict)).map(|it| it.1).collect();
                format!("{marks:0$}", kind.len())
            };
            line(row, output::joined(kinds.iter().map(marks), " "));
        }
        output::line("");
        for (verdict, mark, words) in LEGEND {
            let cells: Vec<_> = self.cells.iter().filter(|cell| cell.verdict == verdict).collect();
            output::line(format_args!("{mark} {:>4} {words}", cells.len()));
            if verdict > Verdict::Granted {
                list(verdict, &cells);
            }
        }
        self.untruths.iter().for_each(|untruth| output::line(format_args!("WRONG  {untruth}")));
    }
}

/// One line for each probe.
fn list(verdict: Verdict, cells: &[&Cell]) {
    for probe in distinct(cells.iter().copied(), |cell| &cell.probe) {
        let same = || cells.iter().copied().filter(|cell| cell.probe == probe);
        let detail = match verdict {
            Verdict::NotProvable => {
                format!("outside: {}", output::joined(distinct(same(), |cell| &cell.outside), ", "))
            }
            Verdict::Wrong => {
                output::joined(same().map(|cell| format!("{} ({})", cell.kind, cell.inside)), ", ")
            }
            _ => output::joined(same().map(|cell| &cell.kind), ", "),
        };
        output::line(format_args!("         {probe}: {detail}"));
    }
}

/// In the order in which they first come.
fn distinct<'a>(cells: impl IntoIterator<Item = &'a Cell>, field: fn(&Cell) -> &String) -> Vec<&'a str> {
    let mut found = Vec::new();
    for value in cells.into_iter().map(|cell| field(cell).as_str()) {
        if !found.contains(&value) {
            found.push(value);
        }
    }
    found
}
