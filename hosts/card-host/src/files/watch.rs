//! Watching files and folders, with inotify.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::ErrorKind,
    mem::MaybeUninit,
};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use serde_json::{Value, json};
use tokio::net::unix::pipe;

use super::{
    DRAFT, Fault, Outcome,
    folder::Folder,
    paths::{self, TRASH, join},
};

pub(crate) const WATCHES: usize = 20;
/// Folders that one card may watch in all. The user's other programs draw on the same supply.
const FOLDERS: usize = 4096;
/// Past this many untold changes, a watch tells only that its own path has changed.
const NEWS: usize = 500;

#[derive(Default)]
pub(super) struct Watches {
    /// Only waited on, which tokio's pipe type can do for any descriptor.
    inotify: Option<pipe::Receiver>,
    watches: BTreeMap<u64, Watch>,
    /// The real path of each folder that Linux watches.
    folders: BTreeMap<i32, String>,
    news: BTreeSet<(u64, String)>,
}

struct Watch {
    /// As the card named it.
    shown: String,
    real: String,
    is_file: bool,
    recursive: bool,
}

/// What follows `folder` in `path`.
fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    match path.strip_prefix(folder)? {
        rest if rest.is_empty() || folder.is_empty() => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

impl Watch {
    /// A file is watched through its folder, since editors replace it.
    fn top(&self) -> &str {
        if self.is_file { self.real.rsplit_once('/').map_or("", |(parent, _)| parent) } else { &self.real }
    }

    fn needs(&self, folder: &str) -> bool {
        folder == self.top() || self.recursive && below(folder, &self.real).is_some()
    }

    fn shows(&self, real: &str) -> Option<String> {
        let rest = below(real, &self.real).filter(|rest| self.recursive || !rest.contains('/'))?;
        Some(if rest.is_empty() { self.shown.clone() } else { join(&self.shown, rest) })
    }
}

impl Watches {
    pub(super) fn add(&mut self, folder: &Folder, path: &str, params: &Value) -> Outcome {
        let (id, real) = (params["id"].as_u64().unwrap_or_default(), folder.real(path)?);
        if self.watches.len() >= WATCHES && !self.watches.contains_key(&id) {
            return Err(Fault::Quota.because(format!("a card can have {WATCHES} watches; end one")));
        }
        let is_file = !folder.metadata(&real)?.is_dir();
        let watch =
            Watch { shown: path.into(), real, is_file, recursive: params["recursive"] == true && !is_file };
        let entered = self.enter(folder, watch.top(), watch.recursive);
        match entered {
            Ok(_) => drop(self.watches.insert(id, watch)),
            Err(_) => self.prune(),
        }
        entered.map(|_| Value::Null)
    }

    pub(super) fn remove(&mut self, params: &Value) -> Value {
        self.watches.remove(&params["id"].as_u64().unwrap_or_default());
        self.prune();
        Value::Null
    }

    /// Takes up the watches that an earlier server had. Each then tells of a change, as one may have been missed.
    pub(super) fn restore(&mut self, folder: &Folder, wanted: &Value) {
        for watch in wanted.as_array().into_iter().flatten().take(WATCHES) {
            if let (Some(id), Ok(path)) =
                (watch["id"].as_u64(), paths::clean(watch["path"].as_str().unwrap_or("/")))
                && !self.watches.contains_key(&id)
                && self.add(folder, &path, watch).is_ok()
            {
                self.news.insert((id, path));
            }
        }
    }

    /// Has Linux watch a folder, and perhaps all below it. Returns what is in those.
    fn enter(&mut self, folder: &Folder, top: &str, recursive: bool) -> Outcome<Vec<String>> {
        let inotify = match &mut self.inotify {
            Some(inotify) => inotify,
            none => none.insert(pipe::Receiver::from_owned_fd_unchecked(inotify::init(
                CreateFlags::NONBLOCK | CreateFlags::CLOEXEC,
            )?)?),
        };
        let events = WatchFlags::CREATE
            | WatchFlags::DELETE
            | WatchFlags::MODIFY
            | WatchFlags::ATTRIB
            | WatchFlags::MOVE;
        let flags = events | WatchFlags::DELETE_SELF | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW;
        let (mut left, mut found) = (vec![top.to_owned()], Vec::new());
        while let Some(real) = left.pop() {
            let too_many =
                || Fault::Quota.because(format!("a card can watch {FOLDERS} folders; watch a smaller part"));
            if self.folders.len() >= FOLDERS {
                return Err(too_many());
            }
            match inotify::add_watch(&*inotify, folder.path.join(&real), flags) {
                Ok(descriptor) => drop(self.folders.insert(descriptor, real.clone())),
                Err(rustix::io::Errno::NOSPC) => return Err(too_many()),
                Err(error) if real == top => return Err(error.into()),
                Err(_) => continue,
            }
            for (name, kind) in
                recursive.then(|| folder.entries(&real).unwrap_or_default()).into_iter().flatten()
            {
                left.extend(kind.is_dir().then(|| join(&real, &name)));
                found.extend((found.len() <= NEWS).then(|| join(&real, &name)));
            }
        }
        Ok(found)
    }

    fn prune(&mut self) {
        let watches = &self.watches;
        let unneeded =
            self.folders.extract_if(.., |_, folder| !watches.values().any(|watch| watch.needs(folder)));
        for (descriptor, _) in unneeded {
            self.inotify.as_ref().map(|inotify| inotify::remove_watch(inotify, descriptor));
        }
    }

    /// Resolves when there may be something to [`read`](Self::read).
    pub(super) async fn stirred(&self) {
        match &self.inotify {
            Some(inotify) => {
                let _ = inotify.readable().await;
                // `read` takes all that there is, so the next wait is for more.
                let _ = inotify.try_io::<()>(|| Err(ErrorKind::WouldBlock.into()));
            }
            None => std::future::pending().await,
        }
    }

    pub(super) fn read(&mut self, folder: &Folder) {
        let Some(inotify) = &self.inotify else { return };
        let mut space = [MaybeUninit::uninit(); 16 << 10];
        let (mut reader, mut events) = (inotify::Reader::new(inotify, &mut space), Vec::new());
        while let Ok(event) = reader.next() {
            let name = event.file_name().map(|name| name.to_string_lossy().into_owned());
            events.push((event.wd(), event.events(), name));
        }
        for (descriptor, flags, name) in events {
            if flags.contains(ReadFlags::QUEUE_OVERFLOW) {
                self.news.extend(self.watches.iter().map(|(id, watch)| (*id, watch.shown.clone())));
            } else if flags.contains(ReadFlags::IGNORED) {
                self.folders.remove(&descriptor);
            } else if let Some(parent) = self.folders.get(&descriptor)
                && !name.as_ref().is_some_and(|name| name == TRASH || name.starts_with(DRAFT))
            {
                self.note(folder, name.map_or(parent.clone(), |name| join(parent, &name)), flags);
            }
        }
    }

    fn note(&mut self, folder: &Folder, real: String, flags: ReadFlags) {
        let mut changed = Vec::new();
        if flags.contains(ReadFlags::ISDIR | ReadFlags::MOVED_FROM) {
            for (descriptor, _) in self.folders.extract_if(.., |_, folder| below(folder, &real).is_some()) {
                self.inotify.as_ref().map(|inotify| inotify::remove_watch(inotify, descriptor));
            }
        } else if flags.contains(ReadFlags::ISDIR)
            && flags.intersects(ReadFlags::CREATE | ReadFlags::MOVED_TO)
            && let Some(recursive) =
                self.watches.values().filter(|it| it.needs(&real)).map(|it| it.recursive).max()
        {
            // Something may have been put in it before it was watched.
            changed = self.enter(folder, &real, recursive).unwrap_or_default();
        }
        for real in changed.iter().chain([&real]) {
            for (id, watch) in &self.watches {
                let is_full = self.news.len() >= NEWS;
                self.news.extend(
                    watch.shows(real).map(|path| (*id, if is_full { watch.shown.clone() } else { path })),
                );
            }
        }
    }

    pub(super) fn has_news(&self) -> bool {
        !self.news.is_empty()
    }

    /// As `[ID, PATH]` each.
    pub(super) fn take_news(&mut self) -> Value {
        json!(std::mem::take(&mut self.news))
    }
}
