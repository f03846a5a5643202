//! Reading the log. All of this blocks, and none of it needs the writer.

use std::{cmp::Ordering, io, ops::ControlFlow, path::Path};

use wire::{canvas::Change, control::Query, record::Record};

use super::{
    chain,
    files::{self, Contents, Span},
    index,
};
pub(crate) use super::{files::Position, filter::Filter};

/// One reading of the log for one query.
pub(crate) struct Search<'a> {
    pub(crate) folder: &'a Path,
    pub(crate) filter: &'a Filter,
    /// Asked before each line. The search ends once nobody waits for it.
    pub(crate) is_wanted: &'a dyn Fn() -> bool,
}

impl Search<'_> {
    /// Gives each matching record to `found` as a line, oldest first. Returns where to go on from.
    pub(crate) fn run(&self, found: impl FnMut(&[u8])) -> io::Result<Position> {
        let (_hold, query) = (files::hold(self.folder)?, &self.filter.query);
        let (mut spans, indexed) = index::find(self.folder, query);
        spans.extend(unindexed(self.folder, indexed, query.after.unwrap_or(0))?);
        let mut skip = 0;
        if let Some(last) = query.last {
            let (mut count, mut fruitful) = (0, Vec::new());
            for span in spans.iter().rev() {
                // From the first match to the last: only that is read again.
                let mut matches = None::<Span>;
                self.scan(&[*span], |at, line, _, _| {
                    let start = matches.map_or(at, |span| span.start);
                    matches = Some(Span { start, len: at.offset + line.len() as u64 - start.offset });
                    count += 1;
                    ControlFlow::Continue(())
                })?;
                // The newest span is read whole in any case, to find the end of the log.
                fruitful.extend(if fruitful.is_empty() { Some(*span) } else { matches });
                if count >= last || !(self.is_wanted)() {
                    break;
                }
            }
            fruitful.reverse();
            (spans, skip) = (fruitful, count.saturating_sub(last));
        }
        Ok(self.deliver(&spans, skip, found)?.unwrap_or(indexed))
    }

    /// The same for the records that were written after a position. If pruning has taken its segment, those after
    /// record `seen`.
    pub(crate) fn resume(
        &self,
        from: Position,
        seen: u64,
        mut found: impl FnMut(&[u8]),
    ) -> io::Result<Position> {
        let _hold = files::hold(self.folder)?;
        let spans = files::spans_from(self.folder, from)?;
        let end = if spans.first().is_some_and(|span| span.start == from) {
            self.deliver(&spans, 0, found)?
        } else {
            self.deliver(&unindexed(self.folder, Position::default(), seen)?, 0, |line| {
                if seq_of(line).is_some_and(|seq| seq > seen) {
                    found(line);
                }
            })?
        };
        Ok(end.unwrap_or(from))
    }

    fn deliver(
        &self,
        spans: &[Span],
        skip: u64,
        mut found: impl FnMut(&[u8]),
    ) -> io::Result<Option<Position>> {
        let query = &self.filter.query;
        let (mut count, end) = (0, query.first.map_or(u64::MAX, |first| first.saturating_add(skip)));
        self.scan(spans, |_, line, mut record, contents| {
            if (skip..end).contains(&count) {
                let kept = record.kept.as_ref().filter(|_| query.content).and_then(|kept| contents.get(kept));
                record.content = kept.map(|bytes| String::from_utf8_lossy(bytes).into());
                match record.content.as_ref().and_then(|_| serde_json::to_string(&record).ok()) {
                    Some(fuller) => found((fuller + "\n").as_bytes()),
                    None => found(line),
                }
            }
            count += 1;
            if count < end { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })
    }

    fn scan(
        &self,
        spans: &[Span],
        mut visit: impl FnMut(Position, &[u8], Record, &mut Contents) -> ControlFlow<()>,
    ) -> io::Result<Option<Position>> {
        let (mut end, mut flow) = (None, ControlFlow::Continue(()));
        for span in spans {
            let (mut at, mut contents) = (span.start, Contents::of(self.folder, span.start.segment));
            end = Some(files::read(self.folder, *span, |line| {
                flow = match self.filter.place(line) {
                    _ if !(self.is_wanted)() => ControlFlow::Break(()),
                    Ordering::Less => ControlFlow::Continue(()),
                    Ordering::Equal => match self.filter.record(line, &mut contents) {
                        Some(record) => visit(at, line, record, &mut contents),
                        None => ControlFlow::Continue(()),
                    },
                    Ordering::Greater => ControlFlow::Break(()),
                };
                at.offset += line.len() as u64;
                flow
            })?);
            if flow.is_break() {
                break;
            }
        }
        Ok(end)
    }
}

pub(crate) fn seq_of(line: &[u8]) -> Option<u64> {
    chain::start_of(line).map(|(seq, _)| seq)
}

/// The log from a position, without the segments that end by record `after`.
fn unindexed(folder: &Path, from: Position, after: u64) -> io::Result<Vec<Span>> {
    let mut spans = files::spans_from(folder, from)?;
    spans.drain(..spans.iter().rposition(|span| span.start.segment <= after).unwrap_or(0));
    Ok(spans)
}

/// The record with this number, unless it is missing or damaged.
pub(crate) fn record(folder: &Path, seq: u64) -> io::Result<Option<Record>> {
    one(folder, Query::one(seq))
}

/// The same for a query that has at most one.
pub(crate) fn one(folder: &Path, query: Query) -> io::Result<Option<Record>> {
    let (filter, mut record) = (Filter::new(query)?, None);
    Search { folder, filter: &filter, is_wanted: &|| true }.run(|line| record = chain::unseal(line))?;
    Ok(record)
}

/// Visits the lines that hold a change of authority after record `after`, up to record `end`.
pub(super) fn each_change(
    folder: &Path,
    after: u64,
    end: u64,
    mut visit: impl FnMut(u64, &[u8]),
) -> io::Result<()> {
    let _hold = files::hold(folder)?;
    let (mut spans, indexed) = index::changes(folder, after, end);
    spans.extend(unindexed(folder, indexed, after)?);
    for span in spans {
        files::read(folder, span, |line| {
            if let Some(seq) = chain::changing(line).filter(|seq| *seq > after && *seq <= end) {
                visit(seq, line);
            }
            ControlFlow::Continue(())
        })?;
    }
    Ok(())
}

/// Those changes. One whose record is damaged is that record's number.
pub(crate) fn changes(folder: &Path, after: u64, end: u64) -> io::Result<Vec<Result<Change, u64>>> {
    let mut changes = Vec::new();
    each_change(folder, after, end, |seq, line| {
        changes.push(chain::unseal(line).and_then(|record| record.entry.change).ok_or(seq))
    })?;
    Ok(changes)
}

/// The sound changes after record `seq`.
pub(crate) fn changes_after(folder: &Path, seq: u64) -> io::Result<Vec<Change>> {
    Ok(changes(folder, seq, u64::MAX)?.into_iter().flatten().collect())
}
