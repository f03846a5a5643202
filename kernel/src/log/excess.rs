//! How far the log is over its limits of size and age.

use std::{io, ops::ControlFlow, path::Path};

use wire::time::Time;

use super::{
    chain,
    files::{self, LASTING, Position, Span},
};

/// The segments that can be pruned, oldest first.
fn segments(folder: &Path) -> io::Result<Vec<Span>> {
    files::spans_from(folder, Position { segment: LASTING + 1, offset: 0 })
}

/// Each segment, with the size of its records and their content.
fn sizes(folder: &Path) -> io::Result<Vec<(Span, u64)>> {
    let size = |(number, span): (usize, Span)| {
        let content = files::content(folder, span.start.segment).metadata().map_or(0, |file| file.len());
        // Only the first can have been cut.
        let hole = if number == 0 && content > 0 { files::content_start(folder, span)? } else { None };
        Ok((span, span.len + content.saturating_sub(hole.unwrap_or(0))))
    };
    segments(folder)?.into_iter().enumerate().map(size).collect()
}

pub(crate) fn size(folder: &Path) -> io::Result<u64> {
    Ok(sizes(folder)?.iter().map(|(_, size)| size).sum())
}

/// If the log is over `limit`, the last record that must go to bring it down to three quarters of that.
pub(crate) fn by_size(folder: &Path, limit: u64) -> io::Result<Option<u64>> {
    let sizes = sizes(folder)?;
    let total: u64 = sizes.iter().map(|(_, size)| size).sum();
    let (mut excess, mut through) = (total.saturating_sub(limit / 4 * 3), None);
    for (span, size) in sizes.into_iter().filter(|_| total > limit) {
        if size < excess {
            excess -= size;
            continue;
        }
        files::read(folder, span, |line| {
            through = chain::start_of(line).map(|(seq, _)| seq).or(through);
            excess = excess.saturating_sub(line.len() as u64 + chain::kept(line).map_or(0, |kept| kept.len));
            if excess > 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        return Ok(through.or(span.start.segment.checked_sub(1)));
    }
    Ok(None)
}

/// The last record that is older than `seconds`.
pub(crate) fn by_age(folder: &Path, seconds: u64, now: Time) -> io::Result<Option<u64>> {
    let mut age = Age { limit: seconds.saturating_mul(1000), reached: now.0, counted: 0 };
    for span in segments(folder)?.into_iter().rev() {
        let moments = |flow: ControlFlow<()>| {
            let mut moments = Vec::new();
            files::read(folder, span, |line| {
                moments.extend(chain::start_of(line).and_then(|(seq, time)| Some((seq, chain::time(time)?))));
                flow
            })
            .map(|_| moments)
        };
        if moments(ControlFlow::Break(()))?.first().is_some_and(|(_, first)| age.leap(*first)) {
            continue;
        }
        for (seq, time) in moments(ControlFlow::Continue(()))?.into_iter().rev() {
            if age.step(time) {
                return Ok(Some(seq));
            }
        }
    }
    Ok(None)
}

/// A record's age, added up from now back through the records after it.
///
/// A clock that jumped cannot be told from a machine that was off, so no gap counts for more than a quarter of
/// the limit, and no stretch of time counts twice.
#[derive(Clone, Copy)]
struct Age {
    limit: u64,
    reached: u64,
    counted: u64,
}

impl Age {
    /// Goes back to an earlier record, and says whether that is over the limit.
    fn step(&mut self, Time(time): Time) -> bool {
        self.counted += self.reached.saturating_sub(time).min(self.limit / 4);
        self.reached = self.reached.min(time);
        self.counted > self.limit
    }

    /// Goes back over a whole segment, if that is too short to hold a gap or the limit.
    fn leap(&mut self, first: Time) -> bool {
        let mut then = *self;
        let is_short = self.reached.checked_sub(first.0).is_some_and(|span| span <= self.limit / 4);
        if !is_short || then.step(first) {
            return false;
        }
        *self = then;
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of the records are kept under a limit of 100.
    fn kept(times: impl IntoIterator<Item = u64, IntoIter: DoubleEndedIterator>, now: u64) -> usize {
        let mut age = Age { limit: 100, reached: now, counted: 0 };
        times.into_iter().rev().take_while(|time| !age.step(Time(*time))).count()
    }

    #[test]
    fn no_jump_of_the_clock_takes_more_than_a_quarter_of_the_age() {
        assert_eq!(kept(1000..2000, 2000), 100);
        assert_eq!(kept(1000..2000, 9_000_000), 76);
        assert_eq!(kept(1000..2000, 5), 1000);
        let flapping = (0..20).map(|turn| if turn % 2 == 0 { 9_000_000 + turn } else { 2000 });
        assert!(kept((1000..2000).chain(flapping), 9_000_100) >= 20 + 75);
        assert!(kept((1000..2000).chain([5, 6]).chain(2000..2010), 2010) >= 100);
    }
}
