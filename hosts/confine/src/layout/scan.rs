//! Looks through granted folders for what needs a guard.

use std::{
    collections::VecDeque,
    fs::Metadata,
    io::ErrorKind,
    os::unix::fs::{FileTypeExt, MetadataExt},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use rustix::fs::Access;
use wire::plan::Folder;

use super::ignored::{Doubt, Ignored, RULES, TEXT_BYTES, is_env_file};
use crate::error::shown;

const DEPTH: usize = 32;
const TIME: Duration = Duration::from_secs(1);
/// So many entries are seen however long it takes, so that a busy machine does not weaken a small project.
const ENTRIES_AT_LEAST: usize = 20_000;
/// Each guard is a mount, and bubblewrap's time grows with the square of their number.
pub(super) const GUARDS: usize = 256;

#[derive(Default)]
pub(super) struct Findings {
    /// The `.git` entries to mount read-only.
    pub git: Vec<PathBuf>,
    /// The files to mask.
    pub secrets: Vec<PathBuf>,
    /// The folders that could not be searched, although a card could get into them.
    pub closed: Vec<PathBuf>,
    /// Every `.git`. The search does not enter them.
    pub repositories: Vec<PathBuf>,
    /// The first Unix socket.
    pub socket: Option<PathBuf>,
    /// The first file that is masked because its ignore rules are over a limit.
    pub unjudged: Option<PathBuf>,
    pub cut_short: bool,
    pub gaps: Vec<String>,
}

pub(super) fn scan(folders: &[Folder], hidden: &[PathBuf]) -> Findings {
    let mut findings = Findings::default();
    // A folder inside another has its own terms, and its own turn.
    let skipped = |path: &Path| {
        hidden.iter().chain(folders.iter().map(|folder| &folder.path)).any(|other| other == path)
    };
    for folder in folders {
        if let Some(why) = findings.search(folder, skipped) {
            findings.cut_short = true;
            findings.gaps.push(format!(
                "The search of {} was cut short, as {why}. A `.git` further in may be writable, and an `.env` readable.",
                shown(&folder.path)
            ));
        }
    }
    if let Some(file) = &findings.unjudged {
        findings.gaps.push(format!(
            "The ignore rules for {} are over the limit of {RULES} rules and wildcards, or {}. Each untracked `.env*` file under them is masked, ignored or not.",
            shown(file),
            wire::text::size(TEXT_BYTES)
        ));
    }
    findings
}

impl Findings {
    fn guards(&self) -> usize {
        self.git.len() + self.secrets.len() + self.closed.len()
    }

    /// Goes level by level, so that what is nearest the top is found first. Returns why it left something out.
    fn search(&mut self, folder: &Folder, skipped: impl Fn(&Path) -> bool) -> Option<String> {
        let guard_git = folder.write && !folder.git_write;
        let (started, guards_before) = (Instant::now(), self.guards());
        let (mut queue, mut seen, mut left_out) = (VecDeque::from([(folder.path.clone(), 0)]), 0, None);
        let (mut ignored, is_root) = (Ignored::default(), rustix::process::geteuid().is_root());
        while let Some((parent, depth)) = queue.pop_front() {
            // Asked for by name, so that no number of other entries can crowd it out.
            let git = parent.join(".git");
            let (found, entries) = (git.symlink_metadata(), parent.read_dir());
            let errors = [found.as_ref().err(), entries.as_ref().err()];
            let is_denied = errors.iter().flatten().any(|error| error.kind() == ErrorKind::PermissionDenied);
            if is_denied || (is_root && is_closed_to_its_owner(&parent)) {
                if self.guards() - guards_before >= GUARDS {
                    return Some(format!("it found {GUARDS} entries to guard"));
                }
                self.closed.extend(can_be_entered(&parent).then_some(parent));
                continue;
            }
            self.repositories.extend(found.is_ok().then(|| git.clone()));
            match found {
                Ok(_) if !guard_git || skipped(&git) => {}
                Ok(found) if found.is_symlink() => {
                    left_out = Some(format!("{} is a symbolic link, which no mount can guard", shown(&git)));
                }
                Ok(_) => self.git.push(git),
                Err(_) => {}
            }
            for entry in entries.into_iter().flatten().flatten() {
                seen += 1;
                if seen > ENTRIES_AT_LEAST && started.elapsed() > TIME {
                    return Some(format!("it took over {} s", TIME.as_secs()));
                }
                if self.guards() - guards_before >= GUARDS {
                    return Some(format!("it found {GUARDS} entries to guard"));
                }
                let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
                if kind.is_dir() && name != ".git" && !skipped(&entry.path()) {
                    if depth < DEPTH {
                        queue.push_back((entry.path(), depth + 1));
                    } else {
                        left_out = Some(format!("it is over {DEPTH} folders deep"));
                    }
                } else if kind.is_socket() {
                    self.socket.get_or_insert_with(|| entry.path());
                } else if kind.is_file() && is_env_file(name.as_encoded_bytes()) && !is_installed(&parent) {
                    // Reading the rules costs as much as many entries.
                    seen += ENTRIES_AT_LEAST / GUARDS / 2;
                    let file = entry.path();
                    match ignored.covers(&file, &folder.path) {
                        Ok(covered) => self.secrets.extend(covered.then_some(file)),
                        Err(Doubt::Rules) => {
                            self.unjudged.get_or_insert_with(|| file.clone());
                            self.secrets.push(file);
                        }
                        Err(Doubt::Index) => {
                            left_out = Some(format!("the git index for {} cannot be read", shown(&file)));
                        }
                    }
                }
            }
        }
        left_out
    }
}

/// Root's search gets into such a folder of root's. Its init, which has no capabilities, does not.
fn is_closed_to_its_owner(folder: &Path) -> bool {
    folder.symlink_metadata().is_ok_and(|found| found.uid() == 0 && found.mode() & 0o500 != 0o500)
}

/// As it is, or after a chmod by its owner.
fn can_be_entered(folder: &Path) -> bool {
    let is_another = |found: Metadata| found.uid() != rustix::process::geteuid().as_raw();
    !folder.symlink_metadata().is_ok_and(is_another) || rustix::fs::access(folder, Access::EXEC_OK).is_ok()
}

/// Packages ship sample `.env` files. A mask there would guard nothing, and keep the folder from being removed.
fn is_installed(folder: &Path) -> bool {
    folder.iter().any(|part| part == "node_modules" || part == "site-packages")
}
