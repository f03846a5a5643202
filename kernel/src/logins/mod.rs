//! Keeps a login's files the same in its store and in the home of each running card that has it.
//!
//! CLIs save a refreshed token in place or by renaming, so one mounted file would not do, and a shared folder
//! would share more than the login. The files are copied as bytes, and never parsed.

mod folder;

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    mem::MaybeUninit,
    os::fd::OwnedFd,
    sync::{Arc, Mutex},
    time::Duration,
};

use folder::Folder;
use policy::decide::Party;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags};
use tokio::runtime;
use wire::{
    canvas::{Card, Login},
    home::Home,
    ids::{CardId, Name},
    record::{Entry, KERNEL, Verdict},
};

use crate::{blocking, mutex::lock, router::Handle};

/// After each change, so that a card that writes without end cannot flood the others or the log.
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(crate) struct Logins(Arc<Mutex<State>>);

/// A login, and whose copy of it: a card's, or with `None` the store's.
type Key = (Name, Option<CardId>);

struct State {
    home: Home,
    router: Handle,
    runtime: runtime::Handle,
    /// Made at first use, with the thread that reads it.
    events: Option<Arc<OwnedFd>>,
    copies: BTreeMap<Key, Copy>,
}

struct Copy {
    folder: Folder,
    /// What each file held when we last looked.
    seen: BTreeMap<String, Option<Vec<u8>>>,
    watches: BTreeSet<i32>,
    sandboxes: usize,
}

/// One sandbox's part in a login.
pub(crate) struct Share {
    logins: Logins,
    key: Mutex<Option<Key>>,
}

impl Logins {
    pub(crate) fn new(home: Home, router: Handle) -> Self {
        let runtime = runtime::Handle::current();
        Self(Arc::new(Mutex::new(State { home, router, runtime, events: None, copies: BTreeMap::new() })))
    }

    /// Brings the card's home up to date, and keeps it so.
    pub(crate) async fn join(&self, card: &Card) -> Result<Option<Share>, String> {
        let Some(login) = card.spec.program.as_ref().and_then(|program| program.login.clone()) else {
            return Ok(None);
        };
        let (logins, card) = (self.clone(), card.id);
        blocking(move || {
            logins.enter(&login, card).map_err(|error| format!("cannot share the login: {error}"))?;
            Ok(Some(Share { logins, key: Mutex::new(Some((login.name, Some(card)))) }))
        })
        .await
    }

    fn enter(&self, login: &Login, card: CardId) -> io::Result<()> {
        let mut state = lock(&self.0);
        if state.events.is_none() {
            let events = Arc::new(inotify::init(CreateFlags::CLOEXEC)?);
            let (logins, reader) = (self.clone(), events.clone());
            std::thread::Builder::new().name("logins".into()).spawn(move || logins.follow(&reader))?;
            state.events = Some(events);
        }
        let (store, own) = ((login.name.clone(), None), (login.name.clone(), Some(card)));
        let is_new = !state.copies.contains_key(&own);
        for (key, path) in [(&store, state.home.login(&login.name)), (&own, state.home.card(card))] {
            let folder = Folder::open(&path)?;
            let new = Copy { folder, seen: BTreeMap::new(), watches: BTreeSet::new(), sandboxes: 0 };
            let copy = state.copies.entry(key.clone()).or_insert(new);
            copy.sandboxes += 1;
            for file in &login.files {
                copy.seen.entry(file.clone()).or_insert_with(|| copy.folder.read(file));
            }
        }
        state.look(&store, None);
        for file in login.files.iter().filter(|_| is_new) {
            let stored = state.copies.get(&store).and_then(|copy| copy.seen.get(file).cloned()).flatten();
            state.put(&own, file, &stored);
        }
        state.look(&own, None);
        Ok(())
    }

    fn follow(&self, events: &OwnedFd) {
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut reader = inotify::Reader::new(events, &mut buffer);
        loop {
            let event = match reader.next() {
                Ok(event) => event,
                Err(rustix::io::Errno::INTR) => continue,
                Err(error) => return tracing::error!("logins are no longer kept in step: {error}"),
            };
            let (flags, name) = (event.events(), event.file_name().and_then(|name| name.to_str().ok()));
            // A file that was only just made is still being written.
            if flags.contains(ReadFlags::CREATE) && !flags.contains(ReadFlags::ISDIR) {
                continue;
            }
            let mut state = lock(&self.0);
            let is_touched = |copy: &Copy| {
                flags.contains(ReadFlags::QUEUE_OVERFLOW)
                    || name.is_some() && copy.watches.contains(&event.wd())
            };
            let keys: Vec<_> =
                state.copies.iter().filter(|(_, copy)| is_touched(copy)).map(|it| it.0.clone()).collect();
            let changes = keys.iter().filter(|key| state.look(key, name)).count();
            drop(state);
            if changes > 0 {
                std::thread::sleep(PAUSE);
            }
        }
    }

    fn exit(&self, key: &Key) {
        let mut state = lock(&self.0);
        state.look(key, None);
        let Some(copy) = state.copies.get_mut(key) else { return };
        copy.sandboxes -= 1;
        if copy.sandboxes == 0 {
            state.set_watches(key, BTreeSet::new());
            state.copies.remove(key);
        }
    }
}

impl State {
    /// Passes on what has changed in one copy: in all its files, or in those with `step` on their path.
    fn look(&mut self, key: &Key, step: Option<&str>) -> bool {
        let (Some(copy), Some(events)) = (self.copies.get_mut(key), &self.events) else { return false };
        let is_meant = |file: &&String| step.is_none_or(|step| file.split('/').any(|part| part == step));
        let files: Vec<_> = copy.seen.keys().filter(is_meant).cloned().collect();
        if files.is_empty() {
            return false;
        }
        let watches = copy.seen.keys().flat_map(|file| copy.folder.watch(events, file)).collect();
        let mut changed = Vec::new();
        for file in files {
            let content = copy.folder.read(&file);
            // Only the user logs everyone out. A CLI may remove the file on its way to saving it.
            let counts = content.is_some() || key.1.is_none();
            if copy.seen.insert(file.clone(), content.clone()).flatten() != content && counts {
                changed.push((file, content));
            }
        }
        self.set_watches(key, watches);
        changed.iter().for_each(|(file, content)| self.spread(key, file, content));
        !changed.is_empty()
    }

    fn set_watches(&mut self, key: &Key, watches: BTreeSet<i32>) {
        let (Some(copy), Some(events)) = (self.copies.get_mut(key), &self.events) else { return };
        copy.watches.difference(&watches).for_each(|old| _ = inotify::remove_watch(events, *old));
        copy.watches = watches;
    }

    /// The store comes first, so that a token outlasts a crash.
    fn spread(&mut self, source: &Key, file: &str, content: &Option<Vec<u8>>) {
        let others = self.copies.keys().filter(|key| key.0 == source.0 && *key != source);
        for key in others.cloned().collect::<Vec<_>>() {
            if self.lacks(&key, file, content) && self.record(source, &key, file) {
                self.put(&key, file, content);
            }
        }
    }

    fn lacks(&self, key: &Key, file: &str, content: &Option<Vec<u8>>) -> bool {
        self.copies.get(key).and_then(|copy| copy.seen.get(file)).is_some_and(|seen| seen != content)
    }

    /// Puts the flow in the log, without its content. Nothing reaches a card unless this succeeds.
    fn record(&self, (login, from): &Key, (_, to): &Key, file: &str) -> bool {
        let (reason, from, to) = (format!("{file}, of the {login} login"), *from, *to);
        let recorded = self.router.with(move |router| {
            let party = |card: Option<CardId>| card.map_or(Party::User, Party::Card);
            let entry = router.entry(party(from), party(to), "login.share", Verdict::Allow).because(reason);
            let entry = if to.is_none() { Entry { to: KERNEL.into(), ..entry } } else { entry };
            router.ledger.record(entry, &[])
        });
        self.runtime.block_on(recorded).is_ok() || to.is_none()
    }

    fn put(&mut self, key: &Key, file: &str, content: &Option<Vec<u8>>) {
        let is_needed = self.lacks(key, file, content);
        let Some(copy) = self.copies.get_mut(key).filter(|_| is_needed) else { return };
        match copy.folder.write(file, content.as_deref()) {
            Ok(()) => drop(copy.seen.insert(file.into(), content.clone())),
            Err(error) => {
                let (router, remark) =
                    (self.router.clone(), format!("cannot save the login's {file}: {error}"));
                match key.1 {
                    Some(card) => {
                        self.runtime.block_on(router.run(move |router| router.remark(card, &remark)))
                    }
                    None => tracing::error!("{remark}"),
                }
            }
        }
    }
}

impl Share {
    /// Takes in the last thing that the card saved. Its processes must be gone.
    pub(crate) async fn leave(&self) {
        if let Some(left) = self.start_leaving() {
            let _ = left.await;
        }
    }

    fn start_leaving(&self) -> Option<tokio::task::JoinHandle<()>> {
        let (logins, key) = (self.logins.clone(), lock(&self.key).take()?);
        Some(runtime::Handle::try_current().ok()?.spawn_blocking(move || logins.exit(&key)))
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.start_leaving();
    }
}
