//! Reads an archive into an empty folder. An entry is made anew, in a folder that the archive has just made, so
//! nothing is written through a link or outside.

use std::{
    cell::Cell,
    fs::{DirBuilder, File},
    io::{self, Read},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, symlink},
    path::{Component, Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

use serde_json::Value;
use sha2::{Digest, Sha256};
use tar::{Archive, Entry, EntryType};
use wire::text;

use super::{
    DATABASE, DEPTH, ENTRIES, HOMES, LABEL, LOG, Label, PACKAGES, PATH_BYTES, PLAIN, SEAL, SECRET,
    pack::{Digesting, digest_entry},
};
use crate::Result;

/// For an entry's header with its long names, which the library reads into memory.
const HEADER_BYTES: u64 = 16 << 10;
const LABEL_BYTES: u64 = 4 << 20;
/// This much of the disk stays free.
const SPARE_BYTES: u64 = 64 << 20;
const CUT_SHORT: &str = "it is cut short; copy it again";

/// Only inside a card's home or a package, where Quiver expects links and follows none.
pub(super) fn may_be_link(path: &Path) -> bool {
    (path.starts_with(HOMES) || path.starts_with(PACKAGES)) && path.iter().count() > 2
}

/// Gives no more bytes than it was last allowed.
struct Rationed<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.get() == 0 {
            return Err(io::Error::other("an entry's name is too long"));
        }
        let count = self.0.by_ref().take(self.1.get()).read(buffer)?;
        self.1.set(self.1.get() - count as u64);
        Ok(count)
    }
}

pub(super) fn unpack(input: impl Read, into: &Path) -> Result<Label> {
    let ration = Cell::new(HEADER_BYTES + LABEL_BYTES);
    let mut archive = Archive::new(Rationed(input, &ration));
    let (mut entries, mut digest) = (archive.entries()?, Sha256::new());
    let label = read_label(entries.next().and_then(io::Result::ok), &mut digest)?;
    let damaged = |error: io::Error| format!("it is damaged or cut short ({error})");
    let mut open = PathBuf::new();
    for _ in 0..ENTRIES {
        ration.set(HEADER_BYTES);
        let mut entry = entries.next().ok_or(CUT_SHORT)?.map_err(damaged)?;
        ration.set(entry.size().saturating_add(HEADER_BYTES));
        let path = entry.path()?.into_owned();
        if path == Path::new(SEAL) {
            let mut sealed = Vec::new();
            entry.take(128).read_to_end(&mut sealed).map_err(damaged)?;
            return match sealed == hex::encode(digest.finalize()).as_bytes() {
                true => Ok(label),
                false => Err("it does not match its own checksum: it was damaged or changed".into()),
            };
        }
        let name = path.to_string_lossy();
        place(&mut entry, &path, into, &mut open, &mut digest)
            .map_err(|error| format!("{}: {error}", text::visible(&text::clip(&name, 200))))?;
    }
    Err(format!("it has over {ENTRIES} entries").into())
}

fn read_label(entry: Option<Entry<'_, impl Read>>, digest: &mut Sha256) -> Result<Label> {
    let foreign = "it is not a backup of Quiver's; if it is compressed, pipe it through the decompressor to `quiver restore -`";
    let mut entry = entry.filter(|entry| *entry.path_bytes() == *LABEL.as_bytes()).ok_or(foreign)?;
    let mut bytes = Vec::new();
    Digesting(entry.by_ref().take(LABEL_BYTES), digest).read_to_end(&mut bytes)?;
    digest_entry(digest, entry.header(), Path::new(LABEL), Path::new(""));
    let damaged = |error| format!("its label is damaged ({error})");
    // The version is looked at first, since a later label may have another shape.
    let label: Value = serde_json::from_slice(&bytes).map_err(damaged)?;
    let ours = kernel::backup::FORMAT;
    match label["format"].as_u64() {
        Some(format) if format > u64::from(ours) => Err(format!(
            "it is in format {format}, and this Quiver reads up to format {ours}; install a newer Quiver"
        )
        .into()),
        _ => Ok(serde_json::from_value(label).map_err(damaged)?),
    }
}

/// `open` is the last folder that was made. Entries come depth first, so each is in that one or in one above it.
fn place(
    entry: &mut Entry<'_, impl Read>,
    path: &Path,
    into: &Path,
    open: &mut PathBuf,
    digest: &mut Sha256,
) -> Result<()> {
    let is_known =
        [LOG, DATABASE, HOMES, PACKAGES].iter().chain(&PLAIN).chain(&SECRET).any(|it| path.starts_with(it))
            || kernel::backup::is_removal(path);
    let is_inner = path.components().all(|part| matches!(part, Component::Normal(_)));
    if !(is_known && is_inner && path.parent().is_some_and(|above| open.starts_with(above))) {
        return Err("a backup has no such path".into());
    }
    if path.as_os_str().len() > PATH_BYTES || path.iter().count() > DEPTH {
        return Err("its path is too long or too deep".into());
    }
    let (to, size) = (into.join(path), entry.size());
    let target = entry.link_name()?.unwrap_or_default().into_owned();
    match entry.header().entry_type() {
        EntryType::Directory if size == 0 => {
            DirBuilder::new().mode(0o700).create(&to)?;
            *open = path.into();
        }
        EntryType::Symlink if size == 0 && may_be_link(path) => symlink(&target, &to)?,
        EntryType::Regular => {
            let disk = rustix::fs::statvfs(into)?;
            let free = disk.f_bavail.saturating_mul(disk.f_frsize);
            if size > free.saturating_sub(SPARE_BYTES) {
                let (size, free) = (text::size(size), text::size(free));
                return Err(format!("it is {size}, and only {free} is free; make some room").into());
            }
            let mode = (entry.header().mode()? & 0o777) | 0o400;
            let mut file = File::options().write(true).create_new(true).mode(mode).open(&to)?;
            if io::copy(&mut Digesting(entry.by_ref(), digest), &mut file)? != size {
                return Err(CUT_SHORT.into());
            }
            let changed = UNIX_EPOCH.checked_add(Duration::from_secs(entry.header().mtime()?));
            changed.map(|time| file.set_modified(time)).transpose()?;
        }
        _ => return Err("a backup has no such kind of file there".into()),
    }
    digest_entry(digest, entry.header(), path, &target);
    Ok(())
}
