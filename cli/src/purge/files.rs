//! Which files of a state folder are Quiver's, and deleting them. The user may have put files of their own
//! there, so this goes by the names that Quiver gives, and follows no link.

use std::{
    fs::{self, FileType, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use super::vault::Entries;
use crate::doctor;

const FILES: [&str; 14] = [
    "kernel.lock",
    "kernel.err",
    "kernel.sock",
    "packages.lock",
    "restore.lock",
    kernel::backup::NOTE,
    "secrets.new",
    "prices.toml",
    "verified-cards.json",
    "verified-cards.lock",
    "catalog-mcp.source",
    "catalog-mcp.lock",
    "catalog-skills.source",
    "catalog-skills.lock",
];

/// Where a name is found.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    /// The state folder, or a state that a restore has put beside it.
    State,
    Log,
    Homes,
    /// One folder for each card.
    Cards,
    Packages,
    Logins,
    Adapters,
}

#[derive(Debug, PartialEq)]
enum Owner {
    Quiver,
    /// It is a folder, whose entries must be told apart in their turn.
    Both(Place),
    User,
}

#[derive(Default)]
pub(super) struct Contents {
    /// Each goes with all that is in it.
    pub(super) ours: Vec<PathBuf>,
    /// Each goes if it is empty by then. The inner ones come first.
    folders: Vec<PathBuf>,
    /// Those of `ours` that are cards' private homes.
    pub(super) homes: Vec<PathBuf>,
    /// The states that a restore has set aside.
    pub(super) earlier: Vec<PathBuf>,
    pub(super) others: Vec<PathBuf>,
}

impl Contents {
    /// `is_cli` says whether a name is an agent CLI's.
    pub(super) fn of(state: &Path, is_cli: &dyn Fn(&str) -> bool) -> io::Result<Self> {
        let mut contents = Self::default();
        contents.sort(state, Place::State, is_cli)?;
        contents.earlier.sort();
        contents.others.sort();
        Ok(contents)
    }

    fn sort(&mut self, folder: &Path, place: Place, is_cli: &dyn Fn(&str) -> bool) -> io::Result<()> {
        for (path, kind) in list(folder).map_err(|error| about(folder, error))? {
            let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
            let owner = match (place, name) {
                _ if kind.is_symlink() => Owner::User,
                (Place::State, "secrets.json") if kind.is_file() && Entries::read(&path).is_some() => {
                    Owner::Quiver
                }
                (Place::State, "window") if path.join("port").is_file() => Owner::Quiver,
                (Place::Logins, _) if kind.is_dir() && is_cli(name) => Owner::Quiver,
                _ if kind.is_dir() => folder_owner(place, name),
                _ if is_our_file(place, name) => Owner::Quiver,
                _ => Owner::User,
            };
            match owner {
                Owner::Quiver => {
                    self.homes.extend((place == Place::Homes).then(|| path.clone()));
                    self.ours.push(path);
                }
                Owner::Both(inner) => {
                    self.sort(&path, inner, is_cli)?;
                    self.earlier.extend(is_earlier_state(name).then(|| path.clone()));
                    self.folders.push(path);
                }
                Owner::User => self.others.push(path),
            }
        }
        Ok(())
    }

    /// `last` goes last, so that a run that fails leaves a folder that is still known as a state.
    pub(super) fn delete(&self, last: &Path) -> io::Result<()> {
        let (lasts, firsts): (Vec<_>, Vec<_>) = self.ours.iter().partition(|path| *path == last);
        for path in firsts.into_iter().chain(lasts) {
            delete(path).map_err(|error| about(path, error))?;
        }
        self.folders.iter().for_each(|folder| drop(fs::remove_dir(folder)));
        Ok(())
    }
}

fn folder_owner(place: Place, name: &str) -> Owner {
    let after = |start: &str| name.strip_prefix(start).unwrap_or_default();
    let is_ours = match (place, name) {
        (Place::State, "log") => return Owner::Both(Place::Log),
        (Place::State, "homes") => return Owner::Both(Place::Homes),
        (Place::State, "shelves" | "transcripts") => return Owner::Both(Place::Cards),
        (Place::State, "packages") => return Owner::Both(Place::Packages),
        (Place::State, "logins") => return Owner::Both(Place::Logins),
        (Place::State, "adapters") => return Owner::Both(Place::Adapters),
        (Place::State, kernel::backup::READY | kernel::backup::ASIDE) => return Owner::Both(Place::State),
        (Place::State, _) if is_earlier_state(name) => return Owner::Both(Place::State),
        (Place::State, _) => name.starts_with(kernel::backup::SCRATCH) || is_number(after(doctor::TRIAL)),
        (Place::Log, _) => is_number(after("pruning-")),
        (Place::Homes | Place::Cards, _) => is_number(name.trim_end_matches(".new")),
        (Place::Packages, _) => {
            name.len() == 64 && hex::decode(name).is_ok() || is_random(after(catalog::store::UNFINISHED))
        }
        (Place::Logins | Place::Adapters, _) => false,
    };
    if is_ours { Owner::Quiver } else { Owner::User }
}

fn is_earlier_state(name: &str) -> bool {
    name.starts_with(kernel::backup::EARLIER) && name.ends_with('Z')
}

fn is_our_file(place: Place, name: &str) -> bool {
    let after = |start: &str| name.strip_prefix(start).unwrap_or_default();
    let is_database =
        |file| name.strip_prefix(file).is_some_and(|end| ["", "-wal", "-shm", "-journal"].contains(&end));
    match place {
        Place::State => {
            FILES.contains(&name)
                || is_database("canvas.db")
                || is_database("catalog.db")
                || is_number(after("removed-arrow-"))
                || is_number(after("removed-card-"))
                || is_random(after(".tmp"))
        }
        Place::Log => is_segment(name) || is_database("index.db"),
        Place::Adapters => name.ends_with(".toml"),
        Place::Homes | Place::Cards | Place::Packages | Place::Logins => false,
    }
}

/// Whether this names a file of the log's records or of their content.
pub(super) fn is_segment(name: &str) -> bool {
    name.split_once('.').is_some_and(|(first, end)| {
        first.len() >= 12 && is_number(first) && ["jsonl", "content"].contains(&end)
    })
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The part that `tempfile` adds to a name.
fn is_random(text: &str) -> bool {
    text.len() == 6 && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

pub(super) fn list(folder: &Path) -> io::Result<Vec<(PathBuf, FileType)>> {
    fs::read_dir(folder)?
        .map(|entry| entry.and_then(|entry| Ok((entry.path(), entry.file_type()?))))
        .collect()
}

fn about(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// A card's folders may be closed to their owner, or deeper than any path. So each is opened up and moved to the top
/// before it is emptied. A mount point cannot be moved, so none is entered.
fn delete(top: &Path) -> io::Result<()> {
    if !top.symlink_metadata()?.is_dir() {
        return fs::remove_file(top);
    }
    let open_up = |folder: &Path| fs::set_permissions(folder, Permissions::from_mode(0o700));
    open_up(top)?;
    let (mut folders, mut number) = (vec![top.to_owned()], 0_u64);
    while let Some(folder) = folders.pop() {
        for (path, kind) in list(&folder)? {
            if !kind.is_dir() {
                fs::remove_file(path)?;
                continue;
            }
            let moved = loop {
                number += 1;
                let free = top.join(number.to_string());
                if free.symlink_metadata().is_err() {
                    break free;
                }
            };
            open_up(&path)?;
            fs::rename(&path, &moved)?;
            folders.push(moved);
        }
        if folder != top {
            fs::remove_dir(folder)?;
        }
    }
    fs::remove_dir(top)
}
