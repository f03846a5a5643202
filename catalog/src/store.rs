//! The installed packages: one folder for each hash, which is there whole or not at all.

use std::{
    collections::BTreeSet,
    fs::{self, File, OpenOptions},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use rustix::fs::{CWD, RenameFlags};
use wire::home::{Home, private_folder};

use crate::tree::{Error, Tree, is_program};

/// How the name of a folder in `Home::packages` starts while it is being filled. Leftovers are swept.
pub const UNFINISHED: &str = ".quiver-new-";

/// While this lives, no package is deleted. An install keeps it until its card names the package.
#[must_use]
#[derive(Debug)]
pub struct Hold(#[expect(dead_code, reason = "closing it unlocks")] File);

pub fn hold(home: &Home) -> Result<Hold, Error> {
    lock(home).and_then(|file| file.lock_shared().map(|()| Hold(file))).map_err(unwritable)
}

/// Stores the tree at `Home::package(&tree.hash())`. A copy there that was changed is replaced.
pub fn put(home: &Home, tree: &Tree) -> Result<Hold, Error> {
    let (held, hash) = (hold(home)?, tree.hash());
    if read(home, &hash).is_ok() {
        return Ok(held);
    }
    let store = || {
        let new = tempfile::Builder::new().prefix(UNFINISHED).tempdir_in(home.packages())?;
        write(tree, new.path(), true)?;
        settle(home, new.path(), &hash)
    };
    store().map(|()| held).map_err(unwritable)
}

/// Puts a finished folder under its hash, in one step. What was there before is then at `new`.
pub(crate) fn settle(home: &Home, new: &Path, hash: &str) -> io::Result<()> {
    let place = home.package(hash);
    if fs::rename(new, &place).is_err() {
        rustix::fs::renameat_with(CWD, new, CWD, &place, RenameFlags::EXCHANGE)?;
    }
    File::open(home.packages())?.sync_all()
}

/// The package's files, if they are still the ones that have this hash.
pub fn read(home: &Home, hash: &str) -> Result<Tree, Error> {
    let tree = Tree::walk(&home.package(hash), &[])
        .map_err(|error| Error(format!("its installed files cannot be read ({error})")))?;
    if tree.hash() != hash || !tree.warnings.is_empty() {
        return Err(Error("its installed files have changed and no longer match their hash".into()));
    }
    Ok(tree)
}

/// Writes the files, read-only, into a folder that has none of them. If `durable`, they reach the disk.
pub fn write(tree: &Tree, folder: &Path, durable: bool) -> io::Result<()> {
    let mut written = BTreeSet::new();
    for (path, bytes) in tree.files() {
        let path = folder.join(path);
        private_folder(path.parent().unwrap_or(folder))?;
        let mode = if is_program(bytes) { 0o500 } else { 0o400 };
        OpenOptions::new().write(true).create_new(true).mode(mode).open(&path)?.write_all(bytes)?;
        written.extend(
            path.ancestors().take_while(|above| durable && above.starts_with(folder)).map(Path::to_owned),
        );
    }
    written.iter().try_for_each(|path| File::open(path)?.sync_all())
}

/// Deletes every package whose hash is not in `used`, which is asked only once no install is under way.
/// It waits for that.
pub fn sweep(home: &Home, used: impl FnOnce() -> Option<BTreeSet<String>>) -> io::Result<()> {
    let file = lock(home)?;
    file.lock()?;
    let Some(used) = used() else { return Ok(()) };
    for entry in fs::read_dir(home.packages())? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_hash = name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        if name.starts_with(UNFINISHED) {
            fs::remove_dir_all(entry.path())?;
        } else if is_hash && !used.contains(&name) {
            // Half a package must never stand under its hash.
            let aside = tempfile::Builder::new().prefix(UNFINISHED).tempdir_in(home.packages())?;
            fs::rename(entry.path(), aside.path())?;
        }
    }
    Ok(())
}

fn lock(home: &Home) -> io::Result<File> {
    private_folder(&home.packages())?;
    File::create(home.path().join("packages.lock"))
}

fn unwritable(error: io::Error) -> Error {
    Error(format!("the package cannot be stored: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(home: &Home, content: &str) -> (Tree, Hold) {
        let mut tree = Tree::default();
        tree.insert("in/a", content.as_bytes()).unwrap();
        let held = put(home, &tree).unwrap();
        (tree, held)
    }

    #[test]
    fn a_changed_package_is_refused_until_it_is_stored_again() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::open(folder.path()).unwrap();
        let hash = stored(&home, "1").0.hash();
        assert_eq!(read(&home, &hash).unwrap().get("in/a"), Some(&b"1"[..]));
        fs::write(home.package(&hash).join("extra"), "").unwrap();
        assert!(read(&home, &hash).unwrap_err().0.contains("changed"));
        let _held = stored(&home, "1");
        assert!(read(&home, &hash).is_ok());
        assert_eq!(fs::read_dir(home.packages()).unwrap().count(), 1);
    }

    #[test]
    fn a_sweep_spares_what_is_used_and_waits_for_an_install() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::open(folder.path()).unwrap();
        let _unused = stored(&home, "1").0;
        let (tree, held) = stored(&home, "2");
        let (used, cards) = (tree.hash(), std::sync::Mutex::new(BTreeSet::new()));
        std::thread::scope(|scope| {
            scope.spawn(|| sweep(&home, || Some(cards.lock().unwrap().clone())).unwrap());
            std::thread::sleep(std::time::Duration::from_millis(100));
            cards.lock().unwrap().insert(used.clone());
            drop(held);
        });
        assert!(read(&home, &used).is_ok());
        assert_eq!(fs::read_dir(home.packages()).unwrap().count(), 1);
    }
}
