//! The files of an installed server: ordinary files only, within limits, under one hash.
//!
//! They are too many to hold in memory, so all of this works on folders and streams.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, BufWriter, Read, Seek, Write},
    os::unix::{
        ffi::OsStrExt,
        fs::{OpenOptionsExt, PermissionsExt},
    },
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;
use wire::{
    home::{Home, private_folder},
    text::{clip, size, visible},
};

use crate::store;

pub const MAX_FILES: u64 = 200_000;
pub const MAX_BYTES: u64 = 4 << 30;
const MAX_SEGMENTS: usize = 64;

fn refusal(path: &str, why: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("{} {why}", visible(&clip(path, 200))))
}

/// Writes files into a folder that nothing else writes to.
struct Writer<'a> {
    folder: &'a Path,
    files_left: u64,
    bytes_left: u64,
}

impl<'a> Writer<'a> {
    fn new(folder: &'a Path) -> Self {
        Self { folder, files_left: MAX_FILES, bytes_left: MAX_BYTES }
    }

    fn add(&mut self, path: &str, mode: u32, declared: u64, content: impl Read) -> io::Result<()> {
        let inner = path.trim_start_matches("./");
        if inner.contains(['\\', '\0']) || inner.split('/').any(|part| ["", ".", ".."].contains(&part)) {
            return Err(refusal(path, "is not a path inside the package"));
        }
        if inner.split('/').count() > MAX_SEGMENTS {
            return Err(refusal(path, format_args!("is more than {MAX_SEGMENTS} folders deep")));
        }
        let too_much =
            || io::Error::other(format!("it has more than {MAX_FILES} files or {}", size(MAX_BYTES)));
        self.files_left = self.files_left.checked_sub(1).ok_or_else(too_much)?;
        self.bytes_left = self.bytes_left.checked_sub(declared).ok_or_else(too_much)?;
        let place = self.folder.join(inner);
        let mode = if mode & 0o111 == 0 { 0o400 } else { 0o500 };
        let file = private_folder(place.parent().unwrap_or(self.folder))
            .and_then(|()| OpenOptions::new().write(true).create_new(true).mode(mode).open(&place));
        let mut file = file.map_err(|error| refusal(path, format_args!("cannot be written: {error}")))?;
        match io::copy(&mut content.take(declared.saturating_add(1)), &mut file)? {
            count if count == declared => Ok(()),
            _ => Err(refusal(path, "is not of the size that the archive states")),
        }
    }
}

/// Unpacks a bundle.
pub fn unzip(archive: impl Read + Seek, folder: &Path) -> io::Result<()> {
    let (mut archive, mut writer) = (zip::ZipArchive::new(archive)?, Writer::new(folder));
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        let (path, mode) =
            (String::from_utf8_lossy(entry.name_raw()).into_owned(), entry.unix_mode().unwrap_or(0));
        match mode & 0o170_000 {
            _ if entry.is_dir() => {}
            0 | 0o100_000 => writer.add(&path, mode, entry.size(), entry)?,
            _ => return Err(refusal(&path, "is a link or a device")),
        }
    }
    Ok(())
}

/// Writes a folder as a tar stream. `seen_at` is where the server will see it. Package managers make links, and
/// a package holds none: a link to a program inside becomes a script that starts it, a link to any other file
/// inside a copy, and all others are left out.
pub fn pack(folder: &Path, seen_at: &str, to: impl Write) -> io::Result<()> {
    let (mut archive, folder) = (tar::Builder::new(BufWriter::new(to)), folder.canonicalize()?);
    for entry in WalkDir::new(&folder).sort_by_file_name() {
        let entry = entry?;
        let is_link = entry.path_is_symlink();
        let real =
            if is_link { entry.path().canonicalize().unwrap_or_default() } else { entry.path().into() };
        let (Ok(target), Ok(path)) = (real.strip_prefix(&folder), entry.path().strip_prefix(&folder)) else {
            continue;
        };
        let Some(found) = real.metadata().ok().filter(fs::Metadata::is_file) else { continue };
        let mut header = tar::Header::new_gnu();
        header.set_mode(found.permissions().mode() & 0o777);
        if is_link && path.parent().is_some_and(|above| above.ends_with(".bin")) {
            let target = target.to_string_lossy().replace('\'', r"'\''");
            let script = format!("#!/bin/sh\nexec '{seen_at}/{target}' \"$@\"\n");
            header.set_size(script.len() as u64);
            archive.append_data(&mut header, path, script.as_bytes())?;
        } else {
            header.set_size(found.len());
            archive.append_data(&mut header, path, File::open(&real)?.take(found.len()))?;
        }
    }
    archive.into_inner()?.flush()
}

/// Files that are not yet a package. They are deleted unless they are kept.
pub struct Staged {
    folder: tempfile::TempDir,
    held: store::Hold,
    pub hash: String,
}

impl Staged {
    /// From what [`pack`] wrote. That ran beside a stranger's code, so the stream is a stranger's.
    pub fn unpack(home: &Home, stream: impl Read) -> io::Result<Self> {
        let held = store::hold(home).map_err(io::Error::other)?;
        let folder = tempfile::Builder::new().prefix(store::UNFINISHED).tempdir_in(home.packages())?;
        let mut writer = Writer::new(folder.path());
        let mut archive = tar::Archive::new(io::BufReader::new(stream));
        let mut long_name = None;
        // Raw, since the library would read a long name of any size into memory.
        for entry in archive.entries()?.raw(true) {
            let mut entry = entry?;
            let (kind, size) = (entry.header().entry_type(), entry.size());
            let path = long_name.take().unwrap_or_else(|| entry.header().path_bytes().into_owned());
            let path = String::from_utf8_lossy(&path).trim_end_matches('\0').to_owned();
            if kind.is_gnu_longname() && size <= 4096 {
                entry.read_to_end(long_name.insert(Vec::new()))?;
            } else if kind.is_file() {
                writer.add(&path, entry.header().mode()?, size, entry)?;
            } else {
                return Err(refusal(&path, "is not an ordinary file"));
            }
        }
        Ok(Self { hash: hash(folder.path())?, folder, held })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Puts the files under their hash, in one step. A copy there that was changed is replaced.
    pub fn keep(self, home: &Home) -> io::Result<store::Hold> {
        if hash(&home.package(&self.hash)).ok().as_ref() != Some(&self.hash) {
            rustix::fs::syncfs(File::open(self.path())?)?;
            store::settle(home, self.path(), &self.hash)?;
        }
        Ok(self.held)
    }
}

/// The SHA-256 of each file's path, whether it can be run, and its own SHA-256, folder by folder in byte order.
pub fn hash(folder: &Path) -> io::Result<String> {
    let mut all = Sha256::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        let path = entry.path().strip_prefix(folder).map(PathBuf::from).unwrap_or_default();
        if entry.file_type().is_file() {
            let runs = entry.metadata()?.permissions().mode() & 0o100 != 0;
            all.update(path.as_os_str().as_bytes());
            all.update(if runs { b"\0x" } else { b"\0-" });
            all.update(sha256(File::open(entry.path())?)?);
        } else if !entry.file_type().is_dir() {
            return Err(refusal(&path.to_string_lossy(), "is not an ordinary file"));
        }
    }
    Ok(hex::encode(all.finalize()))
}

/// In hexadecimal.
pub fn sha256(mut from: impl Read) -> io::Result<String> {
    let (mut digest, mut chunk) = (Sha256::new(), [0; 16 << 10]);
    loop {
        match from.read(&mut chunk)? {
            0 => return Ok(hex::encode(digest.finalize())),
            count => digest.update(&chunk[..count]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stream(kind: tar::EntryType, path: &str, declared: u64) -> Vec<u8> {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_entry_type(kind);
        header.set_mode(0o644);
        header.set_size(declared);
        header.set_cksum();
        header.as_bytes().to_vec()
    }

    #[test]
    fn a_stream_gives_only_ordinary_files_inside_the_folder() {
        use tar::EntryType::{GNULongName, Link, Regular, Symlink};
        let folder = tempfile::tempdir().unwrap();
        let home = Home::open(folder.path()).unwrap();
        for (kind, path, declared, why) in [
            (Regular, "../a", 0, "not a path inside"),
            (Regular, "/a", 0, "not a path inside"),
            (Symlink, "a", 0, "not an ordinary file"),
            (Link, "a", 0, "not an ordinary file"),
            (GNULongName, "a", 1 << 30, "not an ordinary file"),
            (Regular, "a", MAX_BYTES + 1, "more than"),
            (Regular, "a", 5, "not of the size"),
        ] {
            let error = Staged::unpack(&home, &stream(kind, path, declared)[..]).err().unwrap();
            assert!(error.to_string().contains(why), "{path}: {error}");
        }
        assert_eq!(fs::read_dir(home.packages()).unwrap().count(), 0);
    }

    #[test]
    fn packing_keeps_long_names_and_no_link() {
        let (source, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (inner, long) = (source.path().join("in"), "n".repeat(150));
        private_folder(&inner.join(".bin")).unwrap();
        fs::write(source.path().join("outside"), "private").unwrap();
        fs::write(inner.join(&long), "text").unwrap();
        for (target, link) in
            [("../outside".into(), "out"), (long.clone(), "copy"), (format!("../{long}"), ".bin/run")]
        {
            std::os::unix::fs::symlink(target, inner.join(link)).unwrap();
        }
        let mut packed = Vec::new();
        pack(&inner, "/p", &mut packed).unwrap();
        let staged = Staged::unpack(&Home::open(state.path()).unwrap(), &packed[..]).unwrap();
        let read = |path: &str| fs::read_to_string(staged.path().join(path)).ok();
        assert_eq!(
            [read(&long), read("copy"), read("out")],
            [Some("text".into()), Some("text".into()), None]
        );
        assert!(read(".bin/run").unwrap().contains(&format!("exec '/p/{long}'")));
    }
}
