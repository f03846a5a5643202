//! Writes the archive. Cards change their homes meanwhile, so each step goes from an open folder, and follows no link.

use std::{
    collections::BTreeSet,
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, Read, Write},
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::MetadataExt,
    },
    path::{Path, PathBuf},
};

use rustix::{
    fs::{AtFlags, Dir, FileType, Mode, OFlags, openat, readlinkat, statat},
    io::Errno,
};
use sha2::{Digest, Sha256};
use tar::{Builder, EntryType, Header};

use super::{DEPTH, ENTRIES, PATH_BYTES, SEAL, unpack::may_be_link};

const SAFE: OFlags = OFlags::NOFOLLOW.union(OFlags::NONBLOCK).union(OFlags::NOCTTY).union(OFlags::CLOEXEC);
/// Holes take no room in a home, and would take it in the archive.
const HOLE_BYTES: u64 = 1 << 30;

pub(super) struct Packer<W: Write> {
    archive: Builder<W>,
    digest: Sha256,
    entries: u64,
    bytes: u64,
    holes: u64,
    left_out: Vec<String>,
}

/// Passes on what it reads, and adds that to a digest.
pub(super) struct Digesting<'a, R>(pub(super) R, pub(super) &'a mut Sha256);

impl<R: Read> Read for Digesting<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|count| self.1.update(&buffer[..*count]))
    }
}

/// Adds all of an entry but its content.
pub(super) fn digest_entry(digest: &mut Sha256, header: &Header, path: &Path, target: &Path) {
    for part in [header.as_bytes(), path.as_os_str().as_bytes(), b"\0", target.as_os_str().as_bytes(), b"\0"]
    {
        digest.update(part);
    }
}

enum Found {
    File(File),
    Folder(File, Vec<OsString>),
    Link(PathBuf),
}

impl<W: Write> Packer<W> {
    pub(super) fn new(out: W) -> Self {
        let archive = Builder::new(out);
        Self { archive, digest: Sha256::new(), entries: 0, bytes: 0, holes: 0, left_out: Vec::new() }
    }

    fn header(&mut self, kind: EntryType, mode: u32, size: u64) -> io::Result<Header> {
        (self.entries, self.bytes) = (self.entries + 1, self.bytes + size);
        if self.entries > ENTRIES {
            return Err(io::Error::other(format!(
                "there are over {ENTRIES} files; clear out the cards' homes"
            )));
        }
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode & 0o777);
        header.set_size(size);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(wire::time::Time::now().0 / 1000);
        Ok(header)
    }

    fn add(&mut self, mut header: Header, path: &Path, content: impl Read) -> io::Result<()> {
        self.archive.append_data(&mut header, path, Digesting(content, &mut self.digest))?;
        digest_entry(&mut self.digest, &header, path, Path::new(""));
        Ok(())
    }

    pub(super) fn bytes(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let header = self.header(EntryType::Regular, 0o600, bytes.len() as u64)?;
        self.add(header, Path::new(name), bytes)
    }

    pub(super) fn empty(&mut self, path: &Path, changed: wire::time::Time) -> io::Result<()> {
        let mut header = self.header(EntryType::Regular, 0o600, 0)?;
        header.set_mtime(changed.0 / 1000);
        self.add(header, path, io::empty())
    }

    pub(super) fn folder(&mut self, path: &Path) -> io::Result<()> {
        let header = self.header(EntryType::Directory, 0o700, 0)?;
        self.add(header, path, io::empty())
    }

    /// At most `len` bytes of it.
    pub(super) fn file(&mut self, path: &Path, file: File, len: u64) -> io::Result<()> {
        let found = file.metadata()?;
        let len = len.min(found.len());
        let mut header = self.header(EntryType::Regular, found.mode(), len)?;
        header.set_mtime(found.mtime().try_into().unwrap_or(0));
        let mut content = file.take(len);
        self.add(header, path, content.by_ref().chain(io::repeat(0)).take(len))?;
        if content.limit() > 0 {
            self.left_out.push(format!("the end of {}: it shrank while it was copied", path.display()));
        }
        Ok(())
    }

    /// All that is at `path` beneath `root`, if anything, except what is `passed_over`.
    pub(super) fn tree(
        &mut self,
        root: &Path,
        path: &Path,
        passed_over: &BTreeSet<PathBuf>,
    ) -> io::Result<()> {
        match File::open(root.join(path.parent().unwrap_or(path))) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            above => self.visit(&above?, path, passed_over),
        }
    }

    fn visit(&mut self, above: &File, path: &Path, passed_over: &BTreeSet<PathBuf>) -> io::Result<()> {
        if passed_over.contains(path) {
            return Ok(());
        }
        match self.find(above, path) {
            Ok(Some(Found::File(file))) => self.file(path, file, u64::MAX)?,
            Ok(Some(Found::Folder(folder, names))) => {
                self.folder(path)?;
                names.iter().try_for_each(|name| self.visit(&folder, &path.join(name), passed_over))?;
            }
            Ok(Some(Found::Link(target))) => self.link(path, &target)?,
            Ok(None) => {}
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => self.left_out.push(format!("{}: {error}", path.display())),
        }
        Ok(())
    }

    fn link(&mut self, path: &Path, target: &Path) -> io::Result<()> {
        // The library would tidy a target that fits the header, and `a/.` is not `a`.
        let (mut header, bytes) = (self.header(EntryType::Symlink, 0o777, 0)?, target.as_os_str().as_bytes());
        if header.set_link_name_literal(bytes).is_err() {
            let mut long = self.header(EntryType::GNULongLink, 0o600, bytes.len() as u64 + 1)?;
            self.archive.append_data(&mut long, "@LongLink", bytes.chain(&b"\0"[..]))?;
        }
        self.archive.append_data(&mut header, path, io::empty())?;
        digest_entry(&mut self.digest, &header, path, target);
        Ok(())
    }

    /// Sockets and pipes hold nothing.
    fn find(&mut self, above: &File, path: &Path) -> io::Result<Option<Found>> {
        let name = path.file_name().unwrap_or_default();
        let kind = FileType::from_raw_mode(statat(above, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode);
        if path.as_os_str().len() > PATH_BYTES || path.iter().count() > DEPTH {
            return Err(io::Error::other("its path is too long or too deep"));
        }
        Ok(match kind {
            FileType::Symlink if may_be_link(path) => Some(Found::Link(
                OsString::from_vec(readlinkat(above, name, Vec::new())?.into_bytes()).into(),
            )),
            FileType::Symlink => return Err(io::Error::other("it is a link")),
            FileType::Directory => {
                let folder = File::from(openat(above, name, SAFE | OFlags::DIRECTORY, Mode::empty())?);
                let name =
                    |entry: rustix::fs::DirEntry| OsStr::from_bytes(entry.file_name().to_bytes()).into();
                let names: Result<Vec<OsString>, Errno> =
                    Dir::read_from(&folder)?.map(|it| it.map(name)).collect();
                let mut names = names?;
                names.retain(|name| name != "." && name != "..");
                names.sort();
                Some(Found::Folder(folder, names))
            }
            FileType::RegularFile => {
                let file = File::from(openat(above, name, SAFE, Mode::empty())?);
                let found = file.metadata()?;
                let holes = self.holes.saturating_add(found.len().saturating_sub(found.blocks() * 512));
                if holes > HOLE_BYTES {
                    return Err(io::Error::other("it is a sparse file, too large to fill in"));
                }
                self.holes = holes;
                found.is_file().then_some(Found::File(file))
            }
            _ => None,
        })
    }

    /// Returns the size of the files, and those that are left out.
    pub(super) fn finish(mut self) -> io::Result<(u64, Vec<String>)> {
        self.bytes(SEAL, hex::encode(self.digest.clone().finalize()).as_bytes())?;
        self.archive.into_inner()?.flush()?;
        Ok((self.bytes, self.left_out))
    }
}
