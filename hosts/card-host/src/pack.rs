//! A package's files as one sealed file in memory, which is all of them that a card's host can reach.
//!
//! It holds the length of the index (little-endian `u64`), the index as JSON, and the files one after another.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Write},
    os::{fd::OwnedFd, unix::fs::FileExt},
};

use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};

use crate::engine::bundles;

/// Where each file starts, counted from the end of the index, and its length.
type Index = BTreeMap<String, (u64, usize)>;

/// Fails, and says what to do, if this binary cannot run a card at all.
pub fn write<'a>(files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Result<OwnedFd, String> {
    let on_trial = bundles::on_trial()?;
    let mut all: Vec<(&str, &[u8])> = on_trial.iter().map(|(path, bytes)| (&**path, &**bytes)).collect();
    for file in files {
        all.push(file);
    }
    seal(&all).map_err(|error| format!("cannot hand over its files: {error}"))
}

fn seal(files: &[(&str, &[u8])]) -> io::Result<OwnedFd> {
    let (mut index, mut at) = (Index::new(), 0);
    for (path, bytes) in files {
        index.insert((*path).into(), (at, bytes.len()));
        at += bytes.len() as u64;
    }
    let index = serde_json::to_vec(&index)?;
    let mut file = File::from(memfd_create("card", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
    file.write_all(&(index.len() as u64).to_le_bytes())?;
    file.write_all(&index)?;
    files.iter().try_for_each(|(_, bytes)| file.write_all(bytes))?;
    fcntl_add_seals(&file, SealFlags::SEAL | SealFlags::SHRINK | SealFlags::GROW | SealFlags::WRITE)?;
    Ok(file.into())
}

pub(crate) struct Pack {
    file: File,
    index: Index,
    start: u64,
}

impl Pack {
    pub(crate) fn open(descriptor: OwnedFd) -> io::Result<Self> {
        let (file, mut length) = (File::from(descriptor), [0; 8]);
        file.read_exact_at(&mut length, 0)?;
        let mut index = vec![0; u64::from_le_bytes(length) as usize];
        file.read_exact_at(&mut index, 8)?;
        Ok(Self { file, start: 8 + index.len() as u64, index: serde_json::from_slice(&index)? })
    }

    pub(crate) fn read(&self, path: &str) -> Option<Vec<u8>> {
        let &(at, length) = self.index.get(path)?;
        let mut bytes = vec![0; length];
        self.file.read_exact_at(&mut bytes, self.start + at).ok()?;
        Some(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_come_back_as_they_were_and_cannot_be_changed() {
        let pack =
            Pack::open(seal(&[("a/b.js", b"one"), ("empty", b""), ("c", b"\xff\0")]).unwrap()).unwrap();
        assert_eq!(pack.read("a/b.js").unwrap(), b"one");
        assert_eq!(pack.read("empty").unwrap(), b"");
        assert_eq!(pack.read("c").unwrap(), b"\xff\0");
        assert_eq!(pack.read("a"), None);
        assert!(pack.file.write_at(b"x", pack.start).is_err());
    }
}
