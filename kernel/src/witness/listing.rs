//! The files beneath some folders at one moment. No link is followed, and no file is opened.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    ffi::OsStr,
    os::{fd::OwnedFd, unix::ffi::OsStrExt},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use rustix::{
    fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags, ResolveFlags, Stat, openat2, statat},
    io::Errno,
};
use wire::time::Time;

use super::autorun;

const ENTRIES: usize = 100_000;
/// A path counts as one more entry for each so many bytes, which bounds the memory.
const PATH_BYTES: usize = 256;
const LONGEST: Duration = Duration::from_secs(3);
/// Read after all else, and listed last.
const BULK: &[&str] = &["node_modules", "target", ".venv", "venv", "__pycache__", ".cache", ".next", ".tox"];
/// The clock that stamps files runs a little behind.
const STAMP_LAG_MS: u64 = 20;

pub(super) struct Ground {
    pub(super) roots: Vec<PathBuf>,
    pub(super) passed_over: BTreeSet<PathBuf>,
}

/// A program can set a file's time of modification, but not its time of change.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stamp {
    inode: u64,
    size: u64,
    changed_ns: i64,
}

impl Stamp {
    fn of(stat: &Stat) -> Self {
        let changed_ns = i128::from(stat.st_ctime) * 1_000_000_000 + i128::from(stat.st_ctime_nsec);
        let changed_ns = changed_ns.try_into().unwrap_or(i64::MAX);
        Self { inode: stat.st_ino, size: stat.st_size.unsigned_abs(), changed_ns }
    }

    fn time(self) -> Time {
        Time((self.changed_ns / 1_000_000).try_into().unwrap_or(0))
    }
}

/// All in one folder but its folders. It is packed, since a listing is held for as long as its sandbox runs.
#[derive(Default, PartialEq)]
struct Files {
    /// Each ends in a slash.
    names: Vec<u8>,
    stamps: Vec<Stamp>,
}

impl Files {
    fn push(&mut self, name: &OsStr, stamp: Stamp) {
        self.names.extend(name.as_bytes().iter().chain(b"/"));
        self.stamps.push(stamp);
    }

    fn by_path<'a>((folder, files): (&'a PathBuf, &'a Self)) -> impl Iterator<Item = (PathBuf, Stamp)> {
        let names = files.names.split(|byte| *byte == b'/');
        names.map(|name| folder.join(OsStr::from_bytes(name))).zip(files.stamps.iter().copied())
    }
}

pub(super) struct Listing {
    time: Time,
    folders: HashMap<PathBuf, Files>,
    /// The folders that were not read to their end.
    unread: BTreeSet<PathBuf>,
    /// Those of them that may not be listed. A program can still open their files by name.
    pub(super) closed: BTreeSet<PathBuf>,
}

pub(super) struct Change {
    pub(super) path: PathBuf,
    pub(super) how: &'static str,
    /// Not known of a file that is gone.
    pub(super) time: Option<Time>,
    /// The user's own tools would run it.
    pub(super) is_run: bool,
}

/// Fails if any step of the path is a link, and never waits on a pipe.
pub(super) fn open(path: &Path, flags: OFlags) -> Result<OwnedFd, Errno> {
    let safe = OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    openat2(CWD, path, flags | safe, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

fn is_bulk(name: &OsStr) -> bool {
    BULK.iter().any(|bulk| name == *bulk)
}

impl Listing {
    /// One in which nothing was read.
    pub(super) fn blind(ground: &Ground) -> Self {
        let unread = ground.roots.iter().cloned().collect();
        Self { time: Time::now(), folders: HashMap::new(), unread, closed: BTreeSet::new() }
    }

    /// Goes level by level, so that a limit costs what lies deepest. This blocks.
    pub(super) fn take(ground: &Ground) -> Self {
        let mut listing = Self { unread: BTreeSet::new(), ..Self::blind(ground) };
        let (mut room, deadline) = (ENTRIES, Instant::now() + LONGEST);
        let mut queues = [ground.roots.iter().cloned().collect::<VecDeque<_>>(), VecDeque::new()];
        while let Some(folder) = queues.iter_mut().find_map(VecDeque::pop_front) {
            let mut files = Files::default();
            let mut read = || {
                if room == 0 {
                    return Err(Errno::OVERFLOW);
                }
                let opened = open(&folder, OFlags::DIRECTORY)?;
                for item in Dir::read_from(&opened)? {
                    let item = item?;
                    let name = OsStr::from_bytes(item.file_name().to_bytes());
                    let path = folder.join(name);
                    if name == "." || name == ".." {
                        continue;
                    }
                    room = room.saturating_sub(1 + path.as_os_str().len() / PATH_BYTES);
                    if room == 0 || Instant::now() >= deadline {
                        room = 0;
                        return Err(Errno::OVERFLOW);
                    }
                    if ground.passed_over.contains(&path) || autorun::is_git_data(&path) {
                        continue;
                    }
                    match statat(&opened, item.file_name(), AtFlags::SYMLINK_NOFOLLOW) {
                        Ok(stat) if FileType::from_raw_mode(stat.st_mode) != FileType::Directory => {
                            files.push(name, Stamp::of(&stat));
                        }
                        // One folder of the ground may lie in another.
                        Ok(_) if ground.roots.contains(&path) => {}
                        Ok(_) => queues[usize::from(is_bulk(name))].push_back(path),
                        Err(Errno::NOENT) => {}
                        Err(error) => return Err(error),
                    }
                }
                Ok(())
            };
            let failure = read().err();
            if !files.stamps.is_empty() {
                files.names.shrink_to_fit();
                files.stamps.shrink_to_fit();
                listing.folders.insert(folder.clone(), files);
            }
            if failure == Some(Errno::ACCESS) {
                listing.closed.insert(folder.clone());
            }
            if failure.is_some_and(|error| error != Errno::NOENT) {
                listing.unread.insert(folder);
            }
        }
        listing
    }

    pub(super) fn files(&self) -> HashMap<PathBuf, Stamp> {
        self.folders.iter().flat_map(Files::by_path).collect()
    }

    /// The files of the folders that are not the same in the other listing.
    fn files_unlike(&self, other: &Self) -> HashMap<PathBuf, Stamp> {
        let unlike = self.folders.iter().filter(|(folder, files)| other.folders.get(*folder) != Some(*files));
        unlike.flat_map(Files::by_path).collect()
    }

    fn covers(&self, path: &Path) -> bool {
        self.unread.is_empty() || !path.ancestors().any(|folder| self.unread.contains(folder))
    }

    /// What it could not see, as a sentence.
    pub(super) fn gap(&self) -> Option<String> {
        let first = self.unread.first()?.to_string_lossy();
        Some(format!(
            "some folders were not examined, such as {}: they cannot be read, or lie past the limit of {ENTRIES} entries and {} seconds",
            wire::text::clip(&first, 300),
            LONGEST.as_secs()
        ))
    }

    /// In the order of their paths, with those in folders of dependencies and builds last.
    pub(super) fn changes_since(&self, before: &Self) -> Vec<Change> {
        let (now, then) = (self.files_unlike(before), before.files_unlike(self));
        let present = now.iter().filter_map(|(path, stamp)| {
            let how = match then.get(path) {
                Some(old) if old == stamp => return None,
                Some(_) => "modified",
                None if before.covers(path) => "added",
                None if stamp.time().0 + STAMP_LAG_MS >= before.time.0 => "modified",
                None => return None,
            };
            let is_run = autorun::is_run(path, how == "added");
            Some(Change { path: path.clone(), how, time: Some(stamp.time()), is_run })
        });
        let gone = then.keys().filter(|path| !now.contains_key(*path) && self.covers(path));
        let gone = gone.map(|path| Change { path: path.clone(), how: "deleted", time: None, is_run: false });
        let mut changes: Vec<_> = present.chain(gone).collect();
        changes.retain(|change| change.is_run || !autorun::is_in_git(&change.path));
        changes.sort_by_cached_key(|change| (change.path.iter().any(is_bulk), change.path.clone()));
        changes
    }
}
