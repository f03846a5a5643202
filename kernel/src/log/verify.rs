//! Checking the whole chain, by itself and against a head that was kept elsewhere.

use std::{io, ops::ControlFlow, path::Path};

use sha2::{Digest, Sha256};
use wire::{
    canvas::Change,
    history::{Anchor, LogHead, Proven, Pruned},
    record::Record,
    view::Verified,
};

use super::{
    chain::{self, Head},
    files::{self, Contents, LASTING, Position},
    prune, search,
};

/// Whether pruning leaves the record. A pruning's own record is outdated by the next one's.
pub(super) fn lasts(record: &Record) -> bool {
    record.entry.change.as_ref().is_some_and(|change| !matches!(change, Change::Prune(_)))
}

/// The log's head as the user keeps it. The caller holds the log.
pub(crate) fn head(folder: &Path, Head { seq, hash }: Head) -> io::Result<LogHead> {
    let mut changes = Sha256::new();
    search::each_change(folder, 0, seq, |_, line| {
        if chain::unseal(line).is_none_or(|record| lasts(&record)) {
            changes.update(line);
        }
    })?;
    Ok(LogHead { seq, hash, changes: hex::encode(changes.finalize()) })
}

/// Checks every record up to `end`, the head that the kernel has reached, and names the first bad one.
pub(crate) fn verify(folder: &Path, end: &Head) -> io::Result<Verified> {
    against(folder, end, None)
}

/// The same, and that the log has only grown or been pruned since the anchor was taken.
pub(crate) fn against(folder: &Path, end: &Head, anchor: Option<&Anchor>) -> io::Result<Verified> {
    let is_whole =
        files::spans_from(folder, Position::default())?.first().is_none_or(|it| it.start.segment == 1);
    let pruned = if is_whole { None } else { prune::last(folder, LASTING + 1, end.seq)? };
    let (mut found, mut changes, mut last_pruning) = (None, Sha256::new(), None);
    let (head, mut problem) = walk(folder, pruned.as_ref(), end.seq, Some(&end.hash), |line, record| {
        if let Some(Change::Prune(pruned)) = &record.entry.change {
            last_pruning = Some(pruned.clone());
        }
        let is_anchor = match anchor {
            Some(Anchor::Head(kept)) => {
                if record.seq <= kept.seq && lasts(record) {
                    changes.update(line);
                }
                (record.seq, &record.hash) == (kept.seq, &kept.hash)
            }
            Some(Anchor::Hash(hash)) => record.hash == *hash,
            None => false,
        };
        found = found.or(is_anchor.then_some(record.seq));
    })?;
    let mut first_bad = problem.as_ref().map(|_| head.seq + 1);
    if problem.is_none() && pruned.is_some() && pruned != last_pruning {
        (first_bad, problem) = (Some(1), Some("it is missing, and no record in the chain prunes it".into()));
    }
    let mut proven = None;
    if let Some(anchor) = anchor.filter(|_| problem.is_none()) {
        let through = pruned.as_ref().map(|pruned| &pruned.head);
        match judge(anchor, found, &hex::encode(changes.finalize()), through, head.seq) {
            Ok(what) => proven = Some(what),
            Err(why) => problem = Some(why),
        }
    }
    Ok(Verified {
        ok: problem.is_none(),
        records: head.seq,
        head: head.hash,
        first_bad,
        problem,
        pruned,
        proven,
    })
}

/// What an anchor proves of a sound chain. `found` is its record, and `changes` the digest up to there.
fn judge(
    anchor: &Anchor,
    found: Option<u64>,
    changes: &str,
    pruned: Option<&LogHead>,
    end: u64,
) -> Result<Proven, String> {
    let through = pruned.map_or(0, |head| head.seq);
    let whole = if through == 0 { Proven::All } else { Proven::Unpruned };
    let Anchor::Head(LogHead { seq, hash, changes: kept }) = anchor else {
        let or_pruned = if through == 0 { "" } else { ", or that record is pruned" };
        return found.filter(|seq| *seq > through).map(|_| whole).ok_or_else(|| {
            format!("no record in the chain has this hash: the log was rewritten or shortened{or_pruned}")
        });
    };
    if *seq > end {
        Err(format!("the log ends at record {end}, and the head is record {seq}: it was shortened"))
    } else if *seq > through && found.is_none() || pruned.is_some_and(|it| it.seq == *seq && it.hash != *hash)
    {
        Err(format!(
            "record {seq} is not the one that the head names: the log was rewritten, or shortened and continued"
        ))
    } else if changes != kept {
        Err(format!(
            "the changes of authority up to record {seq} are not those that the head names: some were rewritten"
        ))
    } else {
        Ok(if *seq > through { whole } else { Proven::Changes })
    }
}

/// Visits the records up to `end`, as far as they are sound. Returns the last of those, and what is wrong with the
/// next. After a problem, what was visited counts for nothing.
pub(super) fn walk(
    folder: &Path,
    pruned: Option<&Pruned>,
    end: u64,
    end_hash: Option<&str>,
    mut visit: impl FnMut(&[u8], &Record),
) -> io::Result<(Head, Option<String>)> {
    let (mut head, mut problem) = (Head::default(), None);
    let mut spans = files::spans_from(folder, Position::default())?;
    if let Some(Pruned { head: LogHead { seq, hash, changes }, .. }) = pruned {
        let mut digest = Sha256::new();
        for span in spans.extract_if(.., |span| span.start.segment == LASTING) {
            files::read(folder, span, |line| {
                digest.update(line);
                chain::unseal(line).inspect(|record| visit(line, record));
                ControlFlow::Continue(())
            })?;
        }
        if hex::encode(digest.finalize()) != *changes {
            let file = files::chain(folder, LASTING);
            let fault = format!(
                "a change of authority among the pruned records 1 to {seq} was removed, altered or added, in {}",
                file.display()
            );
            return Ok((head, Some(fault)));
        }
        head = Head { seq: *seq, hash: hash.clone() };
    }
    for span in spans {
        let mut contents = Contents::of(folder, span.start.segment);
        files::read(folder, span, |line| {
            if problem.is_some() || head.seq >= end {
                return ControlFlow::Break(());
            }
            match check(line, &head, end_hash.filter(|_| head.seq + 1 == end), &mut contents) {
                Ok(record) => {
                    visit(line, &record);
                    head = Head { seq: record.seq, hash: record.hash };
                }
                Err(fault) => {
                    problem =
                        Some(format!("{fault}, in {}", files::chain(folder, span.start.segment).display()))
                }
            }
            ControlFlow::Continue(())
        })?;
    }
    if problem.is_none() && head.seq < end {
        problem = Some(format!("it is missing: the log ends early, and should go on to record {end}"));
    }
    Ok((head, problem))
}

fn check(line: &[u8], before: &Head, hash: Option<&str>, contents: &mut Contents) -> Result<Record, String> {
    let record = chain::unseal(line).ok_or("it does not match its own hash")?;
    if record.seq != before.seq + 1 {
        return Err(format!("it is missing: record {} stands in its place", record.seq));
    }
    if record.prev != before.hash {
        return Err("it does not follow from the record before it; one of the two was rewritten".into());
    }
    if hash.is_some_and(|hash| record.hash != hash) {
        return Err(
            "it is not the record that the kernel wrote; it, and perhaps those before it, were rewritten"
                .into(),
        );
    }
    if let Some(kept) = &record.kept
        && contents
            .get(kept)
            .is_some_and(|bytes| chain::sha256(bytes) != *kept.sha256.as_ref().unwrap_or(&record.sha256))
    {
        return Err("the content that was kept for it has been changed".into());
    }
    Ok(record)
}
