//! What `quiver backup` and `restore` must know of the state's files. The archive is the command's business.

use std::{
    ffi::OsString,
    fs::{self, File},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use wire::{
    history::{Anchor, LogHead},
    home::Home,
    record::{Entry, KERNEL, USER, Verdict},
    time::Time,
    view::Verified,
};

use crate::{
    ledger::Ledger,
    log::{Head, files, search, verify},
    store::{self, Store},
    vault::{FindKeyring, Vault},
};
pub use crate::{snapshot::copy_database, store::FORMAT};

/// How the name of a folder starts in which a backup or a restore works. Its command keeps it locked.
pub const SCRATCH: &str = ".quiver-scratch-";
/// A whole, checked state. Once a folder has this name, the restore is done or will be at the next start.
pub const READY: &str = ".quiver-restored";
/// In that folder: what has been moved out of the way so far.
pub const ASIDE: &str = ".quiver-aside";
/// How the name starts that those files get in the end.
pub const EARLIER: &str = "before-restore-";
/// The reason for the record that the kernel still has to write.
pub const NOTE: &str = ".quiver-restored.txt";
/// Like the database and the tombstones, these know cards by their ids. None may stay beside another canvas.
const BOUND: [&str; 6] = ["log", "secrets.json", "homes", "packages", "shelves", "transcripts"];

/// While the returned file is open, the log is not pruned.
pub fn hold_log(home: &Home) -> io::Result<File> {
    files::hold(&home.log())
}

/// The files that make the log up to a record, and how much of each. The caller holds the log.
pub fn log_files(home: &Home, seq: u64) -> io::Result<Vec<(PathBuf, u64)>> {
    files::up_to(&home.log(), seq)
}

/// The removals that a full disk has kept out of the log and the database: the name of each empty file, and its time.
pub fn removals(home: &Home) -> io::Result<Vec<(PathBuf, Time)>> {
    let names = list(home.path())?.into_iter().map(PathBuf::from).filter(|name| is_removal(name));
    let time = |name: &Path| home.path().join(name).metadata().and_then(|file| file.modified()).ok();
    Ok(names.filter_map(|name| time(&name).map(|time| (name, time.into()))).collect())
}

pub fn is_removal(name: &Path) -> bool {
    name.to_str().is_some_and(|name| name.starts_with("removed-") && !name.contains('/'))
}

/// Deletes the scratch folders in `folder` whose commands were killed.
pub fn sweep(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(SCRATCH.as_bytes())
            && entry.metadata().is_ok_and(|it| it.is_dir() && it.uid() == rustix::process::geteuid().as_raw())
            && let Ok(scratch) = File::open(entry.path())
            && scratch.try_lock().is_ok()
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// Keeps an unpacked state from sharing keyring entries with the one that it was copied from. Returns how many of
/// its secrets were in a keyring and could not be found.
pub fn separate_secrets(state: &Home, keyring: FindKeyring) -> Result<usize, String> {
    if state.secrets().exists() { Vault::open(state.secrets(), keyring)?.separate() } else { Ok(0) }
}

/// Whether more has happened here than starts and stops. In doubt, it has.
pub fn is_used(home: &Home) -> bool {
    let has_facts =
        || Store::open(&home.database()).and_then(|store| store.load()).map(|it| !it.1.is_empty());
    home.log().exists() && search::changes_after(&home.log(), 0).map_or(true, |changes| !changes.is_empty())
        || home.database().exists() && has_facts().unwrap_or(true)
}

/// Fails if the database is in a newer format. One that cannot be read is left to the kernel's start.
pub fn check_format(home: &Home) -> Result<(), String> {
    match store::check_format(&home.database()) {
        Err(error @ store::Error::Newer(_)) => Err(format!("{}: {error}", home.database().display())),
        _ => Ok(()),
    }
}

/// Checks an unpacked state whose log should end in `head`.
pub fn check(state: &Home, head: &LogHead) -> Result<Verified, String> {
    let bad = |why: &dyn std::fmt::Display| format!("its database is not sound: {why}");
    if !state.database().is_file() {
        return Err(bad(&"it is missing"));
    }
    let store = Store::open(&state.database()).map_err(|error| bad(&error))?;
    let found = store.db().query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0));
    match found.map_err(|error| bad(&error))? {
        word if word == "ok" => {}
        fault => return Err(bad(&fault)),
    }
    if store.load().map_err(|error| bad(&error))?.0.head.seq > head.seq {
        return Err(bad(&"it is newer than its log"));
    }
    let end = Head { seq: head.seq, hash: head.hash.clone() };
    verify::against(&state.log(), &end, Some(&Anchor::Head(head.clone())))
        .map_err(|error| format!("its log cannot be read: {error}"))
}

/// Keeps any kernel from starting, while the returned value lives.
pub fn lock(home: &Home) -> Result<impl Sized, crate::Error> {
    crate::lock(home)
}

/// Puts a checked state, in a folder of the home, in the place of the home's own. The caller has the kernel's lock.
/// Returns where the earlier state is now, if there was one.
pub fn replace(home: &Home, state: &Path, reason: &str) -> io::Result<Option<PathBuf>> {
    finish(home)?;
    fs::write(state.join(NOTE), reason)?;
    wire::home::private_folder(&state.join(ASIDE))?;
    rustix::fs::syncfs(File::open(state)?)?;
    fs::rename(state, home.path().join(READY))?;
    sync(home.path())?;
    finish(home)
}

/// Each step is a rename, and after a crash this goes on where it was.
pub(crate) fn finish(home: &Home) -> io::Result<Option<PathBuf>> {
    let (lock, home, mut earlier) = (home.lock(), home.path(), None);
    let (ready, aside) = (home.join(READY), home.join(READY).join(ASIDE));
    if !ready.exists() {
        return Ok(None);
    }
    let names = Vec::from_iter(list(&ready)?.into_iter().filter(|name| name != ASIDE));
    if aside.exists() {
        let is_bound = |name: &str| {
            BOUND.contains(&name) || name.starts_with("canvas.db") || is_removal(Path::new(name))
        };
        for name in
            list(home)?.into_iter().filter(|name| names.contains(name) || name.to_str().is_some_and(is_bound))
        {
            fs::rename(home.join(&name), aside.join(&name))?;
        }
        sync(&aside)?;
        if fs::remove_dir(&aside).is_err() {
            // It keeps its version. A full disk must not stop the restore here.
            let _ = fs::copy(&lock, aside.join(lock.file_name().unwrap_or_default()));
            let kept = home.join(format!("{EARLIER}{}", Time::now().to_string().replace(':', "-")));
            fs::rename(&aside, earlier.insert(kept))?;
        }
        sync(&ready).and(sync(home))?;
    }
    names.iter().try_for_each(|name| fs::rename(ready.join(name), home.join(name)))?;
    fs::remove_dir(ready)?;
    sync(home).map(|()| earlier)
}

fn list(folder: &Path) -> io::Result<Vec<OsString>> {
    fs::read_dir(folder)?.map(|file| Ok(file?.file_name())).collect()
}

fn sync(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// Logs a restore, at the first start after it.
pub(crate) fn log_restore(home: &Home, ledger: &mut Ledger) {
    let note = home.path().join(NOTE);
    if let Ok(reason) = fs::read_to_string(&note)
        && ledger.record(Entry::new(USER, KERNEL, "restore", Verdict::Allow).because(reason), &[]).is_ok()
    {
        ledger.save();
        let _ = fs::remove_file(note);
    }
}
