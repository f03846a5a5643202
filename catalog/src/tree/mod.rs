//! A package's files, held in memory so that what was hashed is what is used.

mod archive;
mod folder;
pub mod path;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, HashSet},
    io::Read,
};

use sha2::{Digest, Sha256};
use wire::text::{clip, size, visible};

pub const MAX_FILES: usize = 5000;
pub const MAX_FILE_BYTES: u64 = 20 << 20;
pub const MAX_BYTES: u64 = 100 << 20;
const MAX_WARNINGS: usize = 20;

/// Why files were refused, as a sentence that is safe to print.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

impl Error {
    fn at(path: &str, what: impl std::fmt::Display) -> Self {
        Self(format!("{}: {}", visible(&clip(path, 300)), visible(&what.to_string())))
    }
}

/// Ordinary files by path. Every path keeps the [rules](path::check), and the whole keeps the limits.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    files: BTreeMap<String, Vec<u8>>,
    /// The paths of the files, and of the folders above them, in lower case.
    folded_files: HashSet<String>,
    folded_folders: HashSet<String>,
    bytes: u64,
    /// What was left out, in a sentence each.
    pub warnings: Vec<String>,
}

impl Tree {
    /// Adds one file, reading no more of it than the limits allow.
    pub fn insert(&mut self, path: &str, content: impl Read) -> Result<(), Error> {
        path::check(path).map_err(|fault| Error::at(path, fault))?;
        if self.files.len() >= MAX_FILES {
            return Err(Error(format!("the package has more than {MAX_FILES} files")));
        }
        let folded = path.to_lowercase();
        if self.folded_files.contains(&folded) {
            return Err(Error::at(path, "another file has this path, if case is ignored; rename one"));
        }
        let above = || folded.match_indices('/').map(|(end, _)| &folded[..end]);
        if self.folded_folders.contains(&folded) || above().any(|folder| self.folded_files.contains(folder)) {
            return Err(Error::at(path, "one name is both a file and a folder; rename one"));
        }
        let mut bytes = Vec::new();
        content.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(|error| Error::at(path, error))?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(Error::at(path, format!("the file is larger than {}", size(MAX_FILE_BYTES))));
        }
        if self.bytes + bytes.len() as u64 > MAX_BYTES {
            return Err(Error(format!("the package is larger than {}", size(MAX_BYTES))));
        }
        self.bytes += bytes.len() as u64;
        self.folded_folders.extend(above().map(str::to_owned));
        self.folded_files.insert(folded);
        self.files.insert(path.into(), bytes);
        Ok(())
    }

    /// No link is ever followed or kept. One that points out of the package refuses the package.
    fn pass_link(&mut self, path: &str, target: &str) -> Result<(), Error> {
        if path::leads_out(path, target) {
            let fault =
                format!("this link leaves the folder (to {}); put a copy in its place", clip(target, 300));
            return Err(Error::at(path, fault));
        }
        self.leave_out(path, "it is a link");
        Ok(())
    }

    fn leave_out(&mut self, path: &str, why: &str) {
        match self.warnings.len() {
            ..MAX_WARNINGS => self.warnings.push(format!("{} is left out: {why}", visible(&clip(path, 300)))),
            MAX_WARNINGS => self.warnings.push("more is left out".into()),
            _ => {}
        }
    }

    pub fn get(&self, path: &str) -> Option<&[u8]> {
        self.files.get(path).map(Vec::as_slice)
    }

    /// In the byte order of their paths.
    pub fn files(&self) -> impl ExactSizeIterator<Item = (&str, &[u8])> {
        self.files.iter().map(|(path, bytes)| (path.as_str(), bytes.as_slice()))
    }

    /// The size of all the files together.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// NeuroSquad's tree hash: the SHA-256 of a `sha256sum` listing, ordered as JavaScript orders the paths.
    pub fn hash(&self) -> String {
        let mut files: Vec<_> = self.files().collect();
        files.sort_by(|a, b| a.0.encode_utf16().cmp(b.0.encode_utf16()));
        let mut listing = Sha256::new();
        for (path, bytes) in files {
            listing.update(format!("{}  {path}\n", hex::encode(Sha256::digest(bytes))));
        }
        hex::encode(listing.finalize())
    }
}

/// Whether the system can run a file. Modes are not hashed, so only the content may decide this.
pub fn is_program(bytes: &[u8]) -> bool {
    bytes.starts_with(b"#!") || bytes.starts_with(b"\x7fELF")
}
