//! Pruning: the oldest records go, and the changes of authority among them move to segment 0.
//!
//! The new files are made ready in `pruning-SEQ/`, then the pruning is logged, and only then are they moved in.
//! After a crash, the record decides whether that folder is moved in or thrown away.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Seek, SeekFrom, Write},
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::atomic::Ordering::Relaxed,
};

use memchr::memmem::Finder;
use sha2::{Digest, Sha256};
use wire::{
    canvas::Change,
    history::{LogHead, Pruned},
    text,
    time::Time,
};

use super::{
    Log, chain,
    files::{self, LASTING, Position},
    index, verify,
};

const STAGE: &str = "pruning-";
/// Room for the changes that a pruning keeps, and for its record.
const SPARE_BYTES: u64 = 64 << 10;

impl Log {
    /// Makes sure that nothing more is written to the file that holds this record.
    pub(crate) fn close_file_of(&self, seq: u64) {
        if self.segment.first <= seq {
            self.segment.spoilt.store(true, Relaxed);
        }
    }
}

fn stage_of(folder: &Path, through: u64) -> PathBuf {
    folder.join(format!("{STAGE}{through}"))
}

/// How far a pruning from record `done` towards `through` can go. Cutting a segment in two takes room for the part
/// that stays, so on a disk that lacks it only whole segments go.
pub(crate) fn within_room(folder: &Path, done: u64, through: u64) -> io::Result<u64> {
    let Some(rest) = rest_after(folder, through)? else { return Ok(through) };
    let size = |path: PathBuf| path.metadata().map_or(0, |file| file.len());
    let content = size(files::content(folder, rest.start.segment));
    let content = files::content_start(folder, rest)?.map_or(0, |at| content.saturating_sub(at));
    let needed = rest.len + content + size(files::chain(folder, LASTING)) + SPARE_BYTES;
    let disk = rustix::fs::statvfs(folder)?;
    // Some file systems tell no size.
    if disk.f_blocks == 0 || needed <= disk.f_bavail.saturating_mul(disk.f_frsize) {
        return Ok(through);
    }
    rest.start.segment.checked_sub(1).filter(|whole| *whole > done).ok_or_else(|| {
        io::Error::other(format!("it needs {} free on the disk; make some room", text::size(needed)))
    })
}

/// The records that follow `through` in its file, if there are any.
fn rest_after(folder: &Path, through: u64) -> io::Result<Option<files::Span>> {
    let spans = files::spans_from(folder, Position::default())?;
    let Some(whole) = spans.into_iter().rfind(|span| span.start.segment <= through) else { return Ok(None) };
    let cut = files::after(folder, whole, through)?;
    let rest = files::Span { start: cut, len: whole.len - cut.offset };
    Ok((files::read(folder, rest, |_| ControlFlow::Break(()))? != cut).then_some(rest))
}

/// Makes the files ready for pruning up to record `through`, whose file must be closed. Nothing is lost yet.
pub(crate) fn prepare(folder: &Path, before: Option<&Pruned>, through: u64) -> io::Result<Pruned> {
    let stage = stage_of(folder, through);
    wire::home::private_folder(&stage)?;
    let mut lasting = BufWriter::new(File::create(files::chain(&stage, LASTING))?);
    let (mut changes, mut written) = (Sha256::new(), Ok(()));
    let mut until = before.map_or(Time(0), |before| before.until);
    let (head, problem) = verify::walk(folder, before, through, None, |line, record| {
        until = until.max(record.time);
        if verify::lasts(record) && written.is_ok() {
            changes.update(line);
            written = lasting.write_all(line);
        }
    })?;
    // Pruning would turn a damaged log into a sound one.
    if let Some(problem) = problem {
        return Err(io::Error::other(format!("record {} is bad: {problem}", head.seq + 1)));
    }
    written.and_then(|()| lasting.into_inner()?.sync_all())?;
    copy_rest(folder, &stage, through)?;
    File::open(&stage)?.sync_all()?;
    File::open(folder)?.sync_all()?;
    let head = LogHead { seq: through, hash: head.hash, changes: hex::encode(changes.finalize()) };
    Ok(Pruned { head, until })
}

/// Makes a segment of the records that follow `through` in its file.
fn copy_rest(folder: &Path, stage: &Path, through: u64) -> io::Result<()> {
    let Some(rest) = rest_after(folder, through)? else { return Ok(()) };
    let cut = rest.start;
    let copy = |from: PathBuf, offset: u64, to: PathBuf, at: u64| {
        let (mut from, mut to) = (File::open(from)?, File::create(to)?);
        from.seek(SeekFrom::Start(offset))?;
        to.seek(SeekFrom::Start(at))?;
        io::copy(&mut from, &mut to)?;
        to.sync_all()
    };
    copy(files::chain(folder, cut.segment), cut.offset, files::chain(stage, through + 1), 0)?;
    // Records name their content by its offset, so what is pruned of it becomes a hole.
    let content = files::content(folder, cut.segment);
    match files::content_start(folder, rest)?.filter(|_| content.exists()) {
        Some(at) => copy(content, at, files::content(stage, through + 1), at),
        None => Ok(()),
    }
}

/// Moves in the files of a pruning that is logged. Nobody may be reading the log. It can be run again.
pub(crate) fn finish(folder: &Path, through: u64) -> io::Result<()> {
    let stage = stage_of(folder, through);
    for file in fs::read_dir(&stage)? {
        let name = file?.file_name();
        fs::rename(stage.join(&name), folder.join(&name))?;
    }
    File::open(folder)?.sync_all()?;
    for span in files::spans_from(folder, Position { segment: LASTING + 1, offset: 0 })? {
        let segment = span.start.segment;
        if segment <= through {
            match fs::remove_file(files::content(folder, segment)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => fs::remove_file(files::chain(folder, segment))?,
            }
        }
    }
    File::open(folder)?.sync_all()?;
    index::follow_pruning(folder, through);
    fs::remove_dir(stage)
}

pub(crate) fn abandon(folder: &Path, through: u64) {
    let _ = fs::remove_dir_all(stage_of(folder, through));
}

/// The prunings that were begun and have not ended.
pub(crate) fn unfinished(folder: &Path) -> Vec<u64> {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.file_name());
    names.filter_map(|name| name.to_str()?.strip_prefix(STAGE)?.parse().ok()).collect()
}

/// Ends what a crash or a fault interrupted. Nobody may be reading the log.
pub(crate) fn recover(folder: &Path) -> io::Result<()> {
    for through in unfinished(folder) {
        if last(folder, through, u64::MAX)?.is_some_and(|pruned| pruned.head.seq == through) {
            finish(folder, through)?;
        } else {
            abandon(folder, through);
        }
    }
    Ok(())
}

/// The last pruning that is logged from this segment on, up to record `end`.
pub(super) fn last(folder: &Path, segment: u64, end: u64) -> io::Result<Option<Pruned>> {
    let (needle, mut last) = (Finder::new(br#","change":{"prune":"#), None);
    for span in files::spans_from(folder, Position { segment, offset: 0 })?.into_iter().rev() {
        files::read(folder, span, |line| {
            let record = needle.find(line).and_then(|_| chain::unseal(line)).filter(|it| it.seq <= end);
            if let Some(Change::Prune(pruned)) = record.and_then(|record| record.entry.change) {
                last = Some(pruned);
            }
            ControlFlow::Continue(())
        })?;
        if last.is_some() {
            break;
        }
    }
    Ok(last)
}
