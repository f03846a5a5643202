//! The log: a hash chain in append-only files.
//!
//! A record is written with one system call, so it survives a killed process. Another thread brings it to
//! the disk and into the index soon after.

mod batch;
mod chain;
pub(crate) mod excess;
pub(crate) mod files;
mod filter;
mod hashed;
mod index;
pub(crate) mod prune;
mod run;
pub(crate) mod search;
#[cfg(test)]
mod tests;
pub(crate) mod verify;

use std::{
    fs::{File, OpenOptions},
    io,
    ops::ControlFlow,
    os::unix::fs::{FileExt, MetadataExt},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::Duration,
};

pub(crate) use chain::Head;
pub(crate) use hashed::Hashed;
use tokio::sync::watch;
use wire::{
    record::{Entry, Kept},
    time::Time,
};

use crate::mask::Masker;

/// How much of each content is kept beside the chain.
const KEPT_BYTES: usize = 4 << 10;
const SEGMENT_BYTES: u64 = if cfg!(test) { 256 << 10 } else { 64 << 20 };
const FLUSH_DELAY: Duration = Duration::from_millis(500);

pub(crate) struct Log {
    folder: PathBuf,
    head: Head,
    segment: Arc<Segment>,
    chain_len: u64,
    content_len: u64,
    flusher: mpsc::Sender<Arc<Segment>>,
    written: watch::Sender<()>,
    /// The payload that is being routed, if it came with its hash.
    pub(crate) hashed: Option<Hashed>,
}

struct Segment {
    first: u64,
    chain: File,
    content: File,
    /// The flusher has been told, and has not flushed yet.
    dirty: AtomicBool,
    /// The file was replaced, deleted or damaged, or is being pruned, so the next record starts a new one.
    spoilt: AtomicBool,
}

impl Segment {
    fn open(folder: &Path, first: u64) -> io::Result<Arc<Self>> {
        wire::home::private_folder(folder)?;
        let open = |path| OpenOptions::new().write(true).create(true).truncate(false).open(path);
        let (chain, content) = (open(files::chain(folder, first))?, open(files::content(folder, first))?);
        File::open(folder)?.sync_all()?;
        Ok(Arc::new(Self { first, chain, content, dirty: false.into(), spoilt: false.into() }))
    }

    fn flush(&self) -> io::Result<()> {
        self.content.sync_data()?;
        self.chain.sync_data()?;
        if self.chain.metadata()?.nlink() == 0 && !self.spoilt.load(Relaxed) {
            Err(io::Error::other("its file was deleted"))
        } else {
            Ok(())
        }
    }
}

impl Log {
    /// `anchor` is a head that the log is known to have reached. If the files end before it, the chain goes on
    /// from the anchor, so that the gap stays visible.
    pub(crate) fn open(folder: PathBuf, anchor: Head) -> io::Result<Self> {
        wire::home::private_folder(&folder)?;
        let (mut head, mut end, mut content_len) = (anchor, None, 0);
        // Without an index this is the whole log, whose head is in the last segment that starts soundly.
        let spans = files::spans_from(&folder, index::check(&folder))?;
        let starts_soundly = |span: &files::Span| {
            let mut is_sound = false;
            let _ = files::read(&folder, *span, |line| {
                is_sound = chain::unseal(line).is_some();
                ControlFlow::Break(())
            });
            is_sound
        };
        for span in spans.iter().copied().skip(spans.iter().rposition(starts_soundly).unwrap_or(0)) {
            content_len = 0;
            end = Some(files::read(&folder, span, |line| {
                if let Some(record) = chain::unseal(line) {
                    content_len = record.kept.map_or(content_len, |kept| kept.at + kept.len);
                    if record.seq > head.seq {
                        head = Head { seq: record.seq, hash: record.hash };
                    }
                }
                ControlFlow::Continue(())
            })?);
        }
        let (first, chain_len) = end.map_or((head.seq + 1, 0), |end| (end.segment, end.offset));
        let segment = Segment::open(&folder, first)?;
        // A line without an end was cut short by a crash, before anything was delivered.
        segment.chain.set_len(chain_len)?;
        let content_len = content_len.max(segment.content.metadata()?.len());
        let flusher = start_flusher(folder.clone())?;
        Ok(Self {
            folder,
            head,
            segment,
            chain_len,
            content_len,
            flusher,
            written: watch::Sender::new(()),
            hashed: None,
        })
    }

    pub(crate) fn head(&self) -> &Head {
        &self.head
    }

    /// Changes after each record.
    pub(crate) fn watch(&self) -> watch::Receiver<()> {
        self.written.subscribe()
    }

    /// Writes one record and returns its number. A change of authority is on the disk when this returns.
    /// After an error the log is as it was.
    pub(crate) fn append(
        &mut self,
        entry: &Entry,
        content: &[u8],
        masker: &Masker,
        time: Time,
    ) -> io::Result<u64> {
        let seq = self.head.seq + 1;
        self.open_next_if_due()?;
        let start = masker.start_of(content, KEPT_BYTES);
        let kept = (!start.is_empty()).then(|| Kept {
            at: self.content_len,
            len: start.len() as u64,
            sha256: (*start != *content).then(|| chain::sha256(&start)),
        });
        let known = self.hashed.as_ref().and_then(|hashed| hashed.of(content));
        let (size, sha256) = (content.len() as u64, &known.unwrap_or_else(|| chain::sha256(content)));
        let (line, head) =
            chain::Unsealed { seq, time, entry, size, sha256, kept, prev: &self.head.hash }.seal()?;
        self.put(&line, &start, entry.change.is_some(), head).map(|()| seq)
    }

    fn open_next_if_due(&mut self) -> io::Result<()> {
        if self.chain_len + self.content_len >= SEGMENT_BYTES || self.segment.spoilt.load(Relaxed) {
            // The new segment must not reach the disk before the end of the old one.
            let _ = self.sync_chain();
            self.segment = Segment::open(&self.folder, self.head.seq + 1)?;
            (self.chain_len, self.content_len) = (0, 0);
        }
        Ok(())
    }

    fn put(&mut self, line: &[u8], start: &[u8], sync: bool, head: Head) -> io::Result<()> {
        if let Err(error) = self.write(line, start, sync) {
            if self.segment.chain.set_len(self.chain_len).is_err() {
                self.segment.spoilt.store(true, Relaxed);
            }
            return Err(error);
        }
        self.chain_len += line.len() as u64;
        self.content_len += start.len() as u64;
        self.head = head;
        if !self.segment.dirty.swap(true, Relaxed) {
            let _ = self.flusher.send(self.segment.clone());
        }
        self.written.send_replace(());
        Ok(())
    }

    fn write(&self, line: &[u8], content: &[u8], sync: bool) -> io::Result<()> {
        self.segment.content.write_all_at(content, self.content_len)?;
        self.segment.chain.write_all_at(line, self.chain_len)?;
        if sync { self.sync_chain() } else { Ok(()) }
    }

    pub(crate) fn sync_chain(&self) -> io::Result<()> {
        self.segment.chain.sync_data()
    }

    pub(crate) fn flush(&self) -> io::Result<()> {
        self.segment.flush()
    }
}

/// The thread sleeps until a record is written, and ends with the log.
fn start_flusher(folder: PathBuf) -> io::Result<mpsc::Sender<Arc<Segment>>> {
    let (sender, segments) = mpsc::channel::<Arc<Segment>>();
    thread::Builder::new().name("log".into()).spawn(move || {
        let mut indexed = None;
        for segment in segments {
            thread::sleep(FLUSH_DELAY);
            segment.dirty.store(false, Relaxed);
            if let Err(error) = segment.flush() {
                tracing::error!("cannot flush the log: {error}");
                segment.spoilt.store(true, Relaxed);
            }
            let blocks =
                segment.chain.metadata().map(|file| (segment.first, file.len() / index::BLOCK_BYTES)).ok();
            if std::mem::replace(&mut indexed, blocks) != blocks
                && let Err(error) = index::catch_up(&folder)
            {
                tracing::warn!("cannot index the log: {error}");
            }
        }
    })?;
    Ok(sender)
}
