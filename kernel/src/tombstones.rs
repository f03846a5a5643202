//! Removals that neither the log nor the database had room for. Each is an empty file, which needs none.

use std::{
    fs::{self, File},
    io,
    path::PathBuf,
};

use wire::{
    canvas::Change,
    home::Home,
    ids::{ArrowId, CardId},
    time::Time,
};

const ARROW: &str = "removed-arrow-";
const CARD: &str = "removed-card-";

pub(crate) struct Tombstone {
    path: PathBuf,
    pub(crate) change: Change,
    pub(crate) time: Time,
}

pub(crate) fn put(home: &Home, change: &Change) -> io::Result<()> {
    let name = match change {
        Change::RemoveArrow(id) => format!("{ARROW}{}", id.0),
        Change::RemoveCard(id) => format!("{CARD}{}", id.0),
        // Any other is in the log.
        _ => return Ok(()),
    };
    File::create(home.path().join(name))?;
    File::open(home.path())?.sync_all()
}

/// Arrows come before cards.
pub(crate) fn all(home: &Home) -> Vec<Tombstone> {
    let read = |file: fs::DirEntry| {
        let name = file.file_name().into_string().ok()?;
        let id = |prefix| name.strip_prefix(prefix)?.parse().ok();
        let change = (id(ARROW).map(ArrowId).map(Change::RemoveArrow))
            .or(id(CARD).map(CardId).map(Change::RemoveCard))?;
        let time = file.metadata().and_then(|file| file.modified()).map(Time::from).unwrap_or_default();
        Some(Tombstone { path: file.path(), change, time })
    };
    let mut all: Vec<_> =
        fs::read_dir(home.path()).into_iter().flatten().flatten().filter_map(read).collect();
    all.sort_by(|a, b| a.path.cmp(&b.path));
    all
}

/// For when the removals are stored.
pub(crate) fn clear(home: &Home) {
    for tombstone in all(home) {
        let _ = fs::remove_file(tombstone.path);
    }
}
