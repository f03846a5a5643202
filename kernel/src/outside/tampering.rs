//! How a card that can write a folder could change what an unconfined command runs.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use policy::Canvas;

/// As in Linux.
const LINKS: usize = 40;

/// In any workspace.
pub(super) fn writable_folders(canvas: &Canvas) -> Vec<PathBuf> {
    let ends =
        canvas.arrows().filter(|arrow| !arrow.terms.read_only).flat_map(|arrow| [arrow.from, arrow.to]);
    ends.filter_map(|end| canvas.node(end)?.card.spec.folder.clone()).collect()
}

/// The `PATH` without the entries that lead into or through these folders, and those entries. This blocks.
pub(super) fn safe_path(path: &str, writable: &[PathBuf]) -> (String, Vec<String>) {
    let entries = path.split(':').filter(|entry| entry.starts_with('/'));
    let (kept, left_out): (Vec<_>, Vec<_>) =
        entries.partition(|entry| avoids(entry.as_ref(), writable, &mut 0));
    // An empty one would mean the command's own folder.
    let kept = if kept.is_empty() { "/usr/bin:/bin".into() } else { kept.join(":") };
    (kept, left_out.into_iter().map(String::from).collect())
}

/// Follows each link on the way, since one that lies in such a folder can be pointed anywhere.
fn avoids(path: &Path, writable: &[PathBuf], links: &mut usize) -> bool {
    path.ancestors().all(|part| {
        let is_inside = part.canonicalize().is_ok_and(|real| writable.iter().any(|it| real.starts_with(it)));
        match part.read_link() {
            _ if is_inside => false,
            Ok(target) => {
                *links += 1;
                *links <= LINKS && avoids(&part.with_file_name("").join(target), writable, links)
            }
            Err(_) => true,
        }
    })
}

/// Which file each path led to, and when that last changed. Unlike a hash, this shows a change that was undone.
pub(super) struct Stamps(Vec<(PathBuf, Stamp)>);

type Stamp = Option<(u64, i64, i64)>;

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|found| (found.ino(), found.ctime(), found.ctime_nsec()))
}

impl Stamps {
    pub(super) fn of(paths: &[PathBuf]) -> Self {
        Self(paths.iter().map(|path| (path.clone(), stamp(path))).collect())
    }

    pub(super) fn changed(self) -> Vec<PathBuf> {
        self.0.into_iter().filter(|(path, before)| stamp(path) != *before).map(|(path, _)| path).collect()
    }
}
