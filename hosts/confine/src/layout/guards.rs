//! Guards what the search of a card's folders found, and says on the card what stays open.

use std::{
    io::ErrorKind,
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
};

use wire::plan::{Folder, Plan};

use super::{
    Entry, Layout,
    scan::{Findings, GUARDS, scan},
    sockets, system,
};
use crate::{
    error::{Context, Error, Result, shown},
    gaps,
    init::Identity,
    landlock::GOVERNS_SOCKETS,
};

impl Layout {
    pub(super) fn guard(&mut self, plan: &Plan, folders: &[Folder], hidden: &[PathBuf]) -> Result<()> {
        let Findings { git, secrets, closed, repositories, socket, cut_short, gaps, .. } =
            scan(folders, hidden);
        self.confinement.gaps = gaps;
        if self.confinement.landlock_abi < 2 {
            self.confinement.gaps.push(gaps::NO_MOVES.into());
        }
        if self.confinement.landlock_abi < GOVERNS_SOCKETS {
            let reads = self.reads_that_can_hold_sockets(folders);
            if !(folders.is_empty() && reads.is_empty()) {
                let socket = socket.or_else(|| sockets::near_the_top([repositories, reads].concat(), hidden));
                self.guard_sockets(socket, cut_short);
            }
        }
        self.guard_git(git)?;
        for path in closed {
            if folders.iter().any(|folder| folder.path == path) {
                let cause = format!(
                    "the folder {} cannot be listed, so what is in it cannot be guarded",
                    shown(&path)
                );
                return Err(Error::new(cause, "give yourself the right to, as with `chmod u+rx`"));
            }
            self.entries.insert(path.clone(), Entry::Hide);
            self.confinement.masked.push(path);
        }
        for path in secrets {
            self.entries.insert(path.clone(), Entry::Mask);
            self.confinement.masked.push(path);
        }
        if rustix::process::geteuid().is_root() {
            self.setuid_files = plan.runs_only_ours;
            self.confinement.gaps.push(gaps::ROOT.into());
        }
        Ok(())
    }

    fn guard_git(&mut self, found: Vec<PathBuf>) -> Result<()> {
        let (mut pins, mut unpinned) = (0, None);
        for path in found {
            let source = match Identity::open(&path).and_then(Identity::of) {
                // One that has just gone needs no guard.
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                other => other.cannot("open a `.git` in a granted folder")?,
            };
            // Or the card could move a repository away, and put one of its own in its place.
            let needed = self.loose_parents(&path).count();
            if pins + needed <= GUARDS {
                pins += needed;
                self.pin_parents(&path)?;
            } else {
                unpinned.get_or_insert_with(|| shown(&path));
            }
            self.entries.insert(path.clone(), Entry::Bind { write: false, source });
            self.confinement.read_only_git.push(path);
        }
        self.confinement.gaps.extend(unpinned.map(|first| {
            format!("Only {GUARDS} folders are held in place. The repository of {first}, and others, can be swapped.")
        }));
        Ok(())
    }

    fn guard_sockets(&mut self, socket: Option<PathBuf>, cut_short: bool) {
        self.unix_sockets = socket.is_none() && !cut_short;
        let rest = match socket {
            Some(socket) => format!("{} is one, {}", shown(&socket), gaps::NO_SOCKETS),
            None if cut_short => format!("There may be one, {}", gaps::NO_SOCKETS),
            None => gaps::LATER_SOCKETS.into(),
        };
        self.confinement.gaps.push(format!("{} {rest}", gaps::OLD_SOCKETS));
    }

    /// What it may read, less the folders, plain files and what every sandbox has of the system.
    fn reads_that_can_hold_sockets(&self, folders: &[Folder]) -> Vec<PathBuf> {
        let of_system: Vec<_> =
            system::readable().iter().filter_map(|path| path.canonicalize().ok()).collect();
        let is_wanted = |path: &Path| {
            !of_system.iter().chain(folders.iter().map(|folder| &folder.path)).any(|other| other == path)
                && path.metadata().is_ok_and(|found| found.is_dir() || found.file_type().is_socket())
        };
        let reads =
            self.entries.iter().filter(|(_, entry)| matches!(entry, Entry::Bind { write: false, .. }));
        reads.map(|(path, _)| path).filter(|path| is_wanted(path)).cloned().collect()
    }
}
