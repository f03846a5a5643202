//! Looks for a Unix socket in what a card can see and the search of its folders leaves out.

use std::{collections::VecDeque, os::unix::fs::FileTypeExt, path::PathBuf};

/// Toolchains are large, and sockets lie near the top.
const ENTRIES: usize = 5000;

/// Goes level by level through all the paths together.
pub(super) fn near_the_top(paths: Vec<PathBuf>, hidden: &[PathBuf]) -> Option<PathBuf> {
    let is_socket = |path: &&PathBuf| path.symlink_metadata().is_ok_and(|it| it.file_type().is_socket());
    if let Some(socket) = paths.iter().find(is_socket) {
        return Some(socket.clone());
    }
    let (mut queue, mut left) = (VecDeque::from(paths), ENTRIES);
    while let Some(folder) = queue.pop_front() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            left = left.checked_sub(1)?;
            match entry.file_type() {
                Ok(kind) if kind.is_socket() => return Some(entry.path()),
                Ok(kind) if kind.is_dir() && !hidden.contains(&entry.path()) => queue.push_back(entry.path()),
                _ => {}
            }
        }
    }
    None
}
