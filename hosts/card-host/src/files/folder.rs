//! The operations in a card's folder.
//!
//! A path is first resolved to where it really leads, and judged there. That place is then opened without following
//! any link, so a link that changes in between leads nowhere.

use std::{
    collections::VecDeque,
    fs::{self, File, Metadata},
    io::{self, Read, Write},
    os::{fd::AsRawFd, unix::fs::MetadataExt},
    path::{Component, Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use rustix::{
    fs::{
        AtFlags, Mode, OFlags, RenameFlags, ResolveFlags, mkdirat, openat, openat2, renameat, renameat_with,
        unlinkat,
    },
    io::Errno,
};
use serde_json::{Value, json};
use wire::time::Time;

use super::{
    Failure, Fault, Outcome,
    paths::{TRASH, is_protected, join},
};
use crate::encoding::{from_base64, whole_text};

const FILE_BYTES: u64 = 10 << 20;
const ENTRIES: usize = 5000;
/// The most that is looked at in one folder, or in one that is to be thrown away.
const SEARCHED: usize = 100_000;
const LINKS: usize = 40;

pub(super) struct Folder {
    pub(super) path: PathBuf,
    root: File,
}

impl Folder {
    pub(super) fn open(path: PathBuf) -> io::Result<Self> {
        Ok(Self { root: File::open(&path)?, path })
    }

    /// Where a path leads, also if its end does not exist.
    pub(super) fn real(&self, path: &str) -> Outcome<String> {
        let owned =
            |path: &Path| path.components().rev().map(|part| part.as_os_str().to_owned()).collect::<Vec<_>>();
        let (mut at, mut left, mut links) = (self.path.clone(), owned(Path::new(path)), 0);
        while let Some(part) = left.pop() {
            if part == Component::ParentDir.as_os_str() {
                at.pop();
            } else if part != Component::CurDir.as_os_str() {
                at.push(part);
                if let Ok(target) = fs::read_link(&at) {
                    links += 1;
                    if links > LINKS {
                        return Err(Errno::LOOP.into());
                    }
                    at.pop();
                    left.extend(owned(&target));
                }
            }
        }
        let inside = at.strip_prefix(&self.path).ok().and_then(Path::to_str);
        Ok(inside.ok_or_else(|| Fault::Denied.because("a link leads out of the card's folder"))?.into())
    }

    fn reach(&self, real: &str, flags: OFlags) -> Outcome<File> {
        let (path, strictly) =
            (if real.is_empty() { "." } else { real }, ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS);
        Ok(openat2(&self.root, path, flags | OFlags::CLOEXEC, Mode::empty(), strictly)?.into())
    }

    pub(super) fn metadata(&self, real: &str) -> Outcome<Metadata> {
        Ok(self.reach(real, OFlags::PATH)?.metadata()?)
    }

    /// The names in a folder, without the trash and those that are not text.
    pub(super) fn entries(&self, real: &str) -> Outcome<Vec<(String, fs::FileType)>> {
        let folder = self.reach(real, OFlags::PATH | OFlags::DIRECTORY)?;
        let found = fs::read_dir(format!("/proc/self/fd/{}", folder.as_raw_fd()))?.flatten().take(SEARCHED);
        let found =
            found.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?)));
        let mut entries: Vec<_> = found.filter(|(name, _)| name != TRASH).collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    /// Fails if the real path is protected by its name, or by that of a link to it in a folder above it.
    fn check_writable(&self, given: &str, real: &str) -> Outcome<()> {
        let above = [""].into_iter().chain(real.match_indices('/').map(|(at, _)| &real[..at]));
        let names = above.flat_map(|folder| {
            let links =
                self.entries(folder).unwrap_or_default().into_iter().filter(|(_, kind)| kind.is_symlink());
            links
                .map(|(name, _)| name)
                .chain([".github/workflows".into()])
                .map(move |name| join(folder, &name))
        });
        let mut targets = names.filter(|name| is_protected(name)).filter_map(|name| self.real(&name).ok());
        if is_protected(given)
            || is_protected(real)
            || targets.any(|target| Path::new(real).starts_with(target))
        {
            return Err(Fault::Denied.because("no card may change this, since other tools run or obey it"));
        }
        Ok(())
    }

    pub(super) fn stat(&self, path: &str) -> Outcome {
        Ok(describe(path, &self.metadata(&self.real(path)?)?))
    }

    /// Nearer entries come first when there are too many. Links to folders are listed, and not entered.
    pub(super) fn list(&self, path: &str, params: &Value) -> Outcome {
        let most = params["maxEntries"].as_f64().map_or(ENTRIES, |most| (most as usize).min(ENTRIES));
        let top = self.real(path)?;
        if !self.metadata(&top)?.is_dir() {
            return Err(Fault::Other.because("this is a file, and not a folder"));
        }
        let (mut found, mut left, mut truncated) =
            (Vec::new(), VecDeque::from([(path.to_owned(), top.clone())]), false);
        while !truncated && let Some((shown, real)) = left.pop_front() {
            let entries = self
                .entries(&real)
                .or_else(|failure| if real == top { Err(failure) } else { Ok(Vec::new()) });
            for (name, kind) in entries? {
                let (shown, real) = (join(&shown, &name), join(&real, &name));
                let target = if kind.is_symlink() { self.real(&real) } else { Ok(real.clone()) };
                let Ok(metadata) = target.and_then(|target| self.metadata(&target)) else { continue };
                truncated = found.len() == most;
                if truncated {
                    break;
                }
                found.push(match metadata.is_dir() {
                    true => json!({"path": shown, "type": "directory"}),
                    false => json!({"path": shown, "type": "file", "size": metadata.len()}),
                });
                if kind.is_dir() && params["recursive"] == true {
                    left.push_back((shown, real));
                }
            }
        }
        found.sort_by(|a, b| a["path"].as_str().cmp(&b["path"].as_str()));
        Ok(json!({"entries": found, "truncated": truncated}))
    }

    pub(super) fn read(&self, path: &str, params: &Value) -> Outcome {
        // Opening a pipe would wait for a writer.
        let file = self.reach(&self.real(path)?, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY)?;
        let metadata = regular(file.metadata()?)?;
        let (most, mut bytes) = (
            params["maxBytes"].as_f64().map_or(FILE_BYTES, |most| (most as u64).min(FILE_BYTES)),
            Vec::new(),
        );
        file.take(most).read_to_end(&mut bytes)?;
        let truncated = metadata.len() > bytes.len() as u64;
        let (encoding, data) = match params["encoding"].as_str() {
            Some("base64") => ("base64", BASE64_STANDARD.encode(bytes)),
            _ => (
                "utf8",
                String::from_utf8_lossy(&bytes[..if truncated { whole_text(&bytes) } else { bytes.len() }])
                    .into(),
            ),
        };
        Ok(json!({"data": data, "encoding": encoding, "size": metadata.len(), "truncated": truncated}))
    }

    /// The file is replaced whole, so nobody sees half of it, and another name for the old one keeps its content.
    pub(super) fn write(&self, path: &str, params: &Value) -> Outcome {
        let real = self.real(path)?;
        self.check_writable(path, &real)?;
        let data = params["data"].as_str().unwrap_or_default();
        let bytes = match params["encoding"].as_str() {
            Some("base64") => {
                from_base64(data).ok_or_else(|| Fault::Invalid.because("the data is not base64"))?
            }
            _ => data.into(),
        };
        if bytes.len() as u64 > FILE_BYTES {
            return Err(
                Fault::TooLarge.because(format!("a write is at most {}", wire::text::size(FILE_BYTES)))
            );
        }
        let old = self.metadata(&real).ok().map(regular).transpose()?;
        if let Some((old, wanted)) = old.as_ref().zip(params["ifMtimeMs"].as_f64())
            && (modified(old) - wanted).abs() >= 0.001
        {
            let data = Some(json!({"conflict": true, "mtimeMs": modified(old)}));
            return Err(Failure { data, ..Fault::Other.because("the file has changed since it was read") });
        }
        if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
            return Err(Fault::Other.because("the file is read-only"));
        }
        let (parent, name) = real.rsplit_once('/').unwrap_or(("", &real));
        let parent = match params["createDirs"] == true {
            true => self.make_folders(parent)?,
            false => (self.reach(parent, OFlags::PATH | OFlags::DIRECTORY))
                .map_err(|_| Fault::Other.because("its folder does not exist, and createDirs is not set"))?,
        };
        let draft = format!("{}{}", super::DRAFT, Time::now().0);
        let mut file = File::from(openat(
            &parent,
            &draft,
            OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL,
            0o666.into(),
        )?);
        let mut fill = || -> io::Result<Metadata> {
            old.as_ref().map_or(Ok(()), |old| rustix::fs::fchmod(&file, (old.mode() & 0o777).into()))?;
            file.write_all(&bytes)?;
            file.sync_data()?;
            renameat(&parent, &draft, &parent, name)?;
            file.metadata()
        };
        let written = fill().inspect_err(|_| _ = unlinkat(&parent, &draft, AtFlags::empty()))?;
        Ok(describe(path, &written))
    }

    pub(super) fn mkdir(&self, path: &str) -> Outcome {
        let real = self.real(path)?;
        self.check_writable(path, &real)?;
        Ok(describe(path, &self.make_folders(&real)?.metadata()?))
    }

    fn make_folders(&self, real: &str) -> Outcome<File> {
        let mut at = self.root.try_clone()?;
        for name in real.split('/').filter(|name| !name.is_empty()) {
            mkdirat(&at, name, 0o777.into())
                .or_else(|error| if error == Errno::EXIST { Ok(()) } else { Err(error) })?;
            let next = openat(&at, name, OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW, Mode::empty());
            at = next.map_err(|_| Fault::Other.because(format!("{name} is not a folder")))?.into();
        }
        Ok(at)
    }

    /// A link is moved itself, and not what it leads to.
    pub(super) fn trash(&self, path: &str) -> Outcome {
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        if name.is_empty() {
            return Err(Fault::Denied.because("the card's folder itself cannot be thrown away"));
        }
        let parent = self.real(parent)?;
        let real = join(&parent, name);
        self.check_writable(path, &real)?;
        let (mut left, mut seen) = (vec![real.clone()], 0);
        while let Some(folder) = left.pop() {
            for (name, kind) in self.entries(&folder).unwrap_or_default() {
                let inner = join(&folder, &name);
                seen += 1;
                if is_protected(&inner) || seen >= SEARCHED {
                    return Err(Fault::Denied
                        .because("it holds something that no card may change, or too much to tell"));
                }
                left.extend(kind.is_dir().then_some(inner));
            }
        }
        let from = self.reach(&parent, OFlags::PATH | OFlags::DIRECTORY)?;
        rustix::fs::statat(&from, name, AtFlags::SYMLINK_NOFOLLOW)?;
        let trash = self.make_folders(TRASH)?;
        if let Ok(ignore) =
            openat(&trash, ".gitignore", OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL, 0o666.into())
        {
            File::from(ignore).write_all(b"*\n")?;
        }
        let mut stamp = Time::now().0;
        loop {
            let to = self.make_folders(&format!("{TRASH}/{stamp}/{parent}"))?;
            match renameat_with(&from, name, &to, name, RenameFlags::NOREPLACE) {
                Err(Errno::EXIST) => stamp += 1,
                moved => return Ok(moved.map(|()| Value::Null)?),
            }
        }
    }
}

fn regular(metadata: Metadata) -> Outcome<Metadata> {
    if metadata.is_file() { Ok(metadata) } else { Err(Fault::Other.because("this is not an ordinary file")) }
}

/// In milliseconds, to the microsecond, which a JavaScript number holds.
fn modified(metadata: &Metadata) -> f64 {
    (metadata.mtime() as f64 * 1e6 + (metadata.mtime_nsec() / 1000) as f64) / 1000.0
}

fn describe(path: &str, metadata: &Metadata) -> Value {
    let (kind, size) = if metadata.is_dir() { ("directory", 0) } else { ("file", metadata.len()) };
    json!({"path": path, "type": kind, "size": size, "mtimeMs": modified(metadata)})
}
