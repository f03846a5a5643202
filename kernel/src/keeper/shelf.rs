//! The files that an agent's arrows give it. Each agent has a folder that its sandboxes always see, read-only,
//! so a package can come and go there while they run.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use wire::{
    home::{Home, private_folder},
    ids::{CardId, Name},
};

use crate::packages::CopyPackage;

/// The hash of each card's package, by the card's name.
pub(crate) type Stock = BTreeMap<Name, String>;

pub(super) fn folder(home: &Home, card: CardId) -> PathBuf {
    home.path().join("shelves").join(card.0.to_string())
}

/// Makes the folder hold just what is `wanted`. `held` is what it is known to hold, and is kept true.
/// Returns a sentence for each package that could not be put there. A failure means that it may hold too much.
pub(super) fn arrange(
    home: &Home,
    card: CardId,
    copy: CopyPackage,
    held: &mut Stock,
    wanted: &Stock,
) -> io::Result<Vec<String>> {
    let shelf = folder(home, card);
    private_folder(&shelf)?;
    held.retain(|name, hash| wanted.get(name) == Some(hash));
    for entry in fs::read_dir(&shelf)? {
        let entry = entry?;
        if !held.keys().any(|name| entry.file_name() == name.as_str()) {
            fs::remove_dir_all(entry.path())?;
        }
    }
    let (unfinished, mut troubles) = (shelf.with_extension("new"), Vec::new());
    for (name, hash) in wanted {
        if held.contains_key(name) {
            continue;
        }
        clear(&unfinished)?;
        let copied = copy(home, hash, &unfinished);
        match copied.and_then(|()| {
            fs::rename(&unfinished, shelf.join(name.as_str())).map_err(|error| error.to_string())
        }) {
            Ok(()) => drop(held.insert(name.clone(), hash.clone())),
            Err(why) => troubles.push(format!("it was not given the files of {name}: {why}")),
        }
    }
    Ok(troubles)
}

/// For a card that has stopped.
pub(crate) fn remove(home: &Home, card: CardId) -> io::Result<()> {
    let shelf = folder(home, card);
    clear(&shelf.with_extension("new")).and(clear(&shelf))
}

fn clear(folder: &Path) -> io::Result<()> {
    if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) }
}
