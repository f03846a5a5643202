//! A package from a folder on disk.

use std::{fs, fs::File, path::Path};

use rustix::fs::{Mode, OFlags};
use walkdir::WalkDir;

use super::{Error, Tree, path};

/// A folder may hold any number of empty folders and links, which the limit on files does not count.
const MAX_ENTRIES: usize = 50_000;

impl Tree {
    /// An author's folder. As in NeuroSquad's `pack`, `.git` and `node_modules` are no part of it.
    pub fn from_folder(folder: &Path) -> Result<Self, Error> {
        Self::walk(folder, &[".git", "node_modules"])
    }

    pub(crate) fn walk(folder: &Path, skipped: &[&str]) -> Result<Self, Error> {
        let top = folder.to_string_lossy();
        if !fs::metadata(folder).map_err(|error| Error::at(&top, error))?.is_dir() {
            return Err(Error::at(&top, "it is not a folder"));
        }
        let mut tree = Self::default();
        let mut entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
        for _ in 0..MAX_ENTRIES {
            let Some(entry) = entries.next() else { return Ok(tree) };
            let entry = entry.map_err(|error| Error::at(&top, error))?;
            let inner = entry.path().strip_prefix(folder).unwrap_or(entry.path());
            let name =
                inner.to_str().ok_or_else(|| Error::at(&inner.to_string_lossy(), "the name is not UTF-8"))?;
            let kind = entry.file_type();
            if skipped.iter().any(|skipped| entry.file_name() == *skipped) {
                if entry.file_name() != ".git" {
                    tree.leave_out(name, "installed packages are not taken from a local folder");
                }
                if kind.is_dir() {
                    entries.skip_current_dir();
                }
            } else if kind.is_symlink() {
                let target = fs::read_link(entry.path()).map_err(|error| Error::at(name, error))?;
                tree.pass_link(name, &target.to_string_lossy())?;
            } else if kind.is_file() {
                tree.insert(name, open(entry.path()).map_err(|error| Error::at(name, error))?)?;
            } else if !kind.is_dir() {
                tree.leave_out(name, "it is not an ordinary file");
            } else if entry.depth() > path::MAX_SEGMENTS {
                return Err(Error::at(name, "the path is more than 20 folders deep"));
            }
        }
        Err(Error::at(&top, format!("it holds more than {MAX_ENTRIES} entries")))
    }
}

/// The file may have become a link or a pipe since it was listed.
fn open(path: &Path) -> std::io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(std::io::Error::other("it is not an ordinary file"))
    }
}
