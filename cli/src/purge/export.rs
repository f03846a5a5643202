//! A copy of the log's own files. It needs no kernel, and keeps the chain as it was written.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use wire::{home::Home, time::Time};

use super::files;
use crate::{Result, session::Session};

/// Where the copy is to go: the folder that was named, or one that the user agrees to in person.
pub(super) fn target(session: &Session, home: &Home, named: Option<&Path>) -> Result<Option<PathBuf>> {
    if let Some(folder) = named {
        return checked(home, folder).map(Some);
    }
    let name = format!("quiver-log-{}", Time::now().to_string().replace(':', "-"));
    let places = [std::env::current_dir().ok(), std::env::home_dir()];
    let offer = places.into_iter().flatten().find_map(|place| checked(home, &place.join(&name)).ok());
    let is_wanted = |folder: &PathBuf| {
        session.ask_in_person(&format!("Export the log to {} first?", folder.display())) == Some(true)
    };
    Ok(offer.filter(|_| home.log().is_dir()).filter(is_wanted))
}

fn checked(home: &Home, folder: &Path) -> Result<PathBuf> {
    let (name, folder) = (folder.display(), std::path::absolute(folder)?);
    let is_new = folder.symlink_metadata().is_err();
    let Some((parent, own_name)) = folder.parent().zip(folder.file_name()).filter(|_| is_new) else {
        return Err(format!("{name} exists already; name a new folder for the log").into());
    };
    let parent =
        parent.canonicalize().map_err(|error| format!("cannot make {name}: {error}; check its path"))?;
    if parent.starts_with(home.path()) {
        return Err(format!("{name} is inside Quiver's own folder; export the log somewhere else").into());
    }
    Ok(parent.join(own_name))
}

/// Returns once the copy is on the disk.
pub(super) fn copy(home: &Home, to: &Path) -> io::Result<()> {
    let files = if home.log().exists() { files::list(&home.log())? } else { Vec::new() };
    wire::home::private_folder(to)?;
    for (path, _) in files.iter().filter(|(_, kind)| kind.is_file()) {
        if let Some(name) = path.file_name().filter(|name| name.to_str().is_some_and(files::is_segment)) {
            fs::copy(path, to.join(name))?;
        }
    }
    Ok(rustix::fs::syncfs(File::open(to)?)?)
}
