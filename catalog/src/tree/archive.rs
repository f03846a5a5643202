//! A package from a tar stream, and back.

use std::{
    cell::Cell,
    io::{self, BufRead, BufReader, Read, Write},
};

use flate2::read::MultiGzDecoder;
use tar::{Archive, Builder, EntryType, Header};
use wire::text::{size, visible};

use super::{Error, Tree, path};

const MAX_PACKED_BYTES: u64 = 50 << 20;
const MAX_STREAM_BYTES: u64 = 500 << 20;
/// Long names and pax records, which the tar reader holds in memory.
const MAX_RECORD_BYTES: u64 = 1 << 20;

impl Tree {
    /// The files under `folder` (empty for all) in a tar or tar.gz stream, after `strip` leading segments
    /// are taken off each name. GitHub's archives have one.
    pub fn from_tar(stream: impl Read, strip: usize, folder: &str) -> Result<Self, Error> {
        let (packed, unpacked, record) =
            (Cell::new(MAX_PACKED_BYTES), Cell::new(MAX_STREAM_BYTES), Cell::new(0));
        let too_large = |what, limit| format!("{what} is larger than {}", size(limit));
        let mut stream = BufReader::new(stream);
        let stream: Box<dyn Read + '_> = if stream.fill_buf().map_err(damaged)?.starts_with(&[0x1f, 0x8b]) {
            Box::new(MultiGzDecoder::new(Budget(stream, &packed, too_large("it", MAX_PACKED_BYTES))))
        } else {
            Box::new(stream)
        };
        let stream = Budget(stream, &unpacked, too_large("unpacked, it", MAX_STREAM_BYTES));
        let mut archive = Archive::new(Budget(stream, &record, too_large("a header", MAX_RECORD_BYTES)));
        let mut entries = archive.entries().map_err(damaged)?;
        let mut tree = Self::default();
        loop {
            record.set(MAX_RECORD_BYTES + 4096);
            let Some(entry) = entries.next() else { return Ok(tree) };
            let mut entry = entry.map_err(damaged)?;
            record.set(u64::MAX);
            let (kind, length) = (entry.header().entry_type(), entry.size());
            let whole = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let target = String::from_utf8_lossy(&entry.link_name_bytes().unwrap_or_default()).into_owned();
            if kind.is_gnu_sparse() {
                return Err(Error::at(&whole, "sparse files are not accepted"));
            }
            let is_named = !kind.is_pax_global_extensions();
            if is_named && path::escapes(&whole) {
                return Err(Error::at(&whole, "the path leaves the folder"));
            }
            if let Some(name) = within(&whole, strip, folder).filter(|_| is_named) {
                if str::from_utf8(&entry.path_bytes()).is_err() {
                    return Err(Error::at(name, "the name is not UTF-8"));
                }
                match kind {
                    EntryType::Directory => {}
                    EntryType::Regular | EntryType::Continuous => {
                        tree.insert(name, &mut entry)?;
                        if tree.get(name).is_some_and(|bytes| bytes.len() as u64 != length) {
                            return Err(Error::at(name, "the archive ends inside this file"));
                        }
                    }
                    EntryType::Symlink => tree.pass_link(name, &target)?,
                    // A hard link names its target from the top of the archive.
                    EntryType::Link => {
                        match within(&target, strip, folder).filter(|_| !path::escapes(&target)) {
                            Some(_) => tree.leave_out(name, "it is a link"),
                            None => return Err(Error::at(name, "this link leaves the folder")),
                        }
                    }
                    _ => tree.leave_out(name, "it is not an ordinary file"),
                }
            }
            io::copy(&mut entry, &mut io::sink()).map_err(damaged)?;
        }
    }

    /// A plain tar stream that `from_tar(stream, 0, "")` reads back.
    pub fn to_tar(&self, to: impl Write) -> io::Result<()> {
        let mut archive = Builder::new(to);
        for (path, bytes) in self.files() {
            let mut header = Header::new_gnu();
            header.set_size(bytes.len() as u64);
            header.set_mode(0o644);
            archive.append_data(&mut header, path, bytes)?;
        }
        archive.into_inner()?.flush()
    }
}

/// An entry's path inside the package, if it is there.
fn within<'a>(name: &'a str, strip: usize, folder: &str) -> Option<&'a str> {
    let name = name.trim_start_matches("./").splitn(strip + 1, '/').nth(strip)?;
    let name = if folder.is_empty() { name } else { name.strip_prefix(folder)?.strip_prefix('/')? };
    Some(name.strip_suffix('/').unwrap_or(name)).filter(|name| !name.is_empty())
}

fn damaged(error: io::Error) -> Error {
    Error(format!("the archive cannot be read: {}", visible(&error.to_string())))
}

/// A reader that fails with a message once it has given more bytes than are left.
struct Budget<'a, R>(R, &'a Cell<u64>, String);

impl<R: Read> Read for Budget<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.set(self.1.get().checked_sub(count as u64).ok_or_else(|| io::Error::other(self.2.clone()))?);
        Ok(count)
    }
}
