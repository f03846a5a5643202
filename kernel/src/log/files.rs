//! The log's files. A segment is named after its first record: `SEQ.jsonl` is chain, `SEQ.content` is content.
//! Segment 0 has what is left of the pruned records.

use std::{
    cell::OnceCell,
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    ops::ControlFlow,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use wire::record::Kept;

use super::chain as line;

pub(super) const LASTING: u64 = 0;
/// How long pruning waits for those who read the log.
const PATIENCE: Duration = Duration::from_secs(10);

/// A place between two lines.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Position {
    pub(super) segment: u64,
    pub(super) offset: u64,
}

/// Whole lines of one segment.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub(super) start: Position,
    pub(super) len: u64,
}

impl Span {
    pub(super) fn end(self) -> Position {
        Position { offset: self.start.offset.saturating_add(self.len), ..self.start }
    }
}

/// While the returned file is open, no segment is replaced or deleted.
pub(crate) fn hold(folder: &Path) -> io::Result<File> {
    let file = File::open(folder)?;
    file.lock_shared().map(|()| file)
}

/// While the returned file is open, nobody else holds the log.
pub(crate) fn hold_alone(folder: &Path) -> io::Result<File> {
    let (file, began) = (File::open(folder)?, Instant::now());
    while file.try_lock().is_err() {
        if began.elapsed() > PATIENCE {
            return Err(io::Error::other("a query or a backup is still reading it"));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(file)
}

pub(super) fn chain(folder: &Path, segment: u64) -> PathBuf {
    folder.join(format!("{segment:012}.jsonl"))
}

pub(super) fn content(folder: &Path, segment: u64) -> PathBuf {
    folder.join(format!("{segment:012}.content"))
}

/// The rest of the log from a position, one span for each segment.
pub(super) fn spans_from(folder: &Path, from: Position) -> io::Result<Vec<Span>> {
    let mut spans = Vec::new();
    for file in fs::read_dir(folder)? {
        let path = file?.path();
        let segment = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok());
        if let Some(segment) =
            segment.filter(|segment| *segment >= from.segment && path == chain(folder, *segment))
        {
            let offset = if segment == from.segment { from.offset } else { 0 };
            spans.push(Span {
                start: Position { segment, offset },
                len: path.metadata()?.len().saturating_sub(offset),
            });
        }
    }
    spans.sort_by_key(|span| span.start.segment);
    Ok(spans)
}

/// Visits each line, with its newline, and returns the position after the last one visited. A line that has
/// no end yet is left out.
pub(super) fn read(
    folder: &Path,
    span: Span,
    mut visit: impl FnMut(&[u8]) -> ControlFlow<()>,
) -> io::Result<Position> {
    let mut at = span.start;
    let mut file = match File::open(chain(folder, at.segment)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(at),
        file => file?,
    };
    file.seek(SeekFrom::Start(at.offset))?;
    let mut reader = BufReader::with_capacity(span.len.min(64 << 10) as usize, file.take(span.len));
    // Only a line that is cut by the buffer's end is copied.
    let mut cut = Vec::new();
    loop {
        let buffer = reader.fill_buf()?;
        if buffer.is_empty() {
            return Ok(at);
        }
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', buffer) {
            let mut line = &buffer[start..=end];
            if !cut.is_empty() {
                cut.extend_from_slice(line);
                line = &cut;
            }
            at.offset += line.len() as u64;
            if visit(line).is_break() {
                return Ok(at);
            }
            cut.clear();
            start = end + 1;
        }
        cut.extend_from_slice(&buffer[start..]);
        let read = buffer.len();
        reader.consume(read);
    }
}

/// The files that make the log up to a record, and how much of each.
pub(crate) fn up_to(folder: &Path, seq: u64) -> io::Result<Vec<(PathBuf, u64)>> {
    let mut spans = spans_from(folder, Position::default())?;
    spans.retain(|span| span.start.segment <= seq);
    if let Some(last) = spans.last_mut() {
        last.len = after(folder, *last, seq)?.offset;
    }
    let both = |Span { start, len }| {
        [(chain(folder, start.segment), len), (content(folder, start.segment), u64::MAX)]
    };
    Ok(spans.into_iter().flat_map(both).filter(|(path, _)| path.exists()).collect())
}

/// The position after a record, or at the end of the span if that does not have it.
pub(super) fn after(folder: &Path, span: Span, seq: u64) -> io::Result<Position> {
    read(folder, span, |text| match line::start_of(text) {
        Some((found, _)) if found == seq => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    })
}

/// Where the first content of these records is.
pub(super) fn content_start(folder: &Path, span: Span) -> io::Result<Option<u64>> {
    let mut start = None;
    read(folder, span, |text| {
        start = line::kept(text).map(|kept| kept.at);
        if start.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    Ok(start)
}

/// One segment's kept content. It is read ahead, since records are visited in order.
pub(super) struct Contents {
    path: PathBuf,
    /// Opened at first use. It is gone if it was pruned.
    file: OnceCell<Option<File>>,
    window: Vec<u8>,
    window_at: u64,
}

impl Contents {
    pub(super) fn of(folder: &Path, segment: u64) -> Self {
        Self { path: content(folder, segment), file: OnceCell::new(), window: Vec::new(), window_at: 0 }
    }

    /// A record's kept content, or `None` if it was pruned. Content is never all zeros, but a hole is.
    pub(super) fn get(&mut self, kept: &Kept) -> Option<&[u8]> {
        let len = kept.len.min(2 * super::KEPT_BYTES as u64);
        if kept.at < self.window_at || kept.at.checked_add(len)? > self.window_at + self.window.len() as u64 {
            let file = self.file.get_or_init(|| File::open(&self.path).ok()).as_ref()?;
            let mut window = vec![0; 32 << 10];
            let filled = file.read_at(&mut window, kept.at).ok()?;
            window.truncate(filled);
            (self.window, self.window_at) = (window, kept.at);
        }
        let bytes = self.window.get((kept.at - self.window_at) as usize..)?.get(..len as usize)?;
        bytes.iter().any(|byte| *byte != 0).then_some(bytes)
    }
}
