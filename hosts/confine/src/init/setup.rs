//! What an init does before it runs anything: it checks bubblewrap's work, then confines itself.
//!
//! Bubblewrap mounts by path, and another card may swap a path for a symbolic link at that very moment. The
//! mounts no longer change once the init runs, so a check made here leaves no such window.

use std::{
    ffi::OsString,
    io,
    os::fd::{AsFd, OwnedFd},
    path::Path,
};

use rustix::{
    fs::{
        AtFlags, CWD, Mode, OFlags, ResolveFlags, StatVfsMountFlags, StatxAttributes, StatxFlags, fstat,
        fstatvfs, open, openat2, statx,
    },
    process::{PidfdFlags, getpid, pidfd_open},
};
use serde::{Deserialize, Serialize};
use wire::plan::Limits;

use crate::{
    error::{Context, Error, Result, shown},
    filter, host, landlock,
};

#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub mounts: Vec<Expected>,
    /// The writable folders that live in memory.
    pub scratch: Vec<String>,
    pub unix_sockets: bool,
    pub setuid_files: bool,
    /// The version that the card shows.
    pub landlock_abi: u32,
    pub limits: Limits,
}

/// A mount that must be there.
#[derive(Serialize, Deserialize)]
pub(crate) struct Expected {
    pub path: OsString,
    pub write: bool,
    /// What it shows, or `None` if it is a cover.
    pub source: Option<Identity>,
}

/// Which file a path led to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Identity(u64, u64);

impl Identity {
    /// Fails with `ELOOP` if any part of the path is a symbolic link.
    pub(crate) fn open(path: &Path) -> io::Result<OwnedFd> {
        Ok(openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)?)
    }

    pub(crate) fn of(file: impl AsFd) -> io::Result<Self> {
        let found = fstat(file)?;
        Ok(Self(found.st_dev, found.st_ino))
    }
}

impl Setup {
    /// Returns what the kernel watches the sandbox by: the init's pidfd, its /proc, and the scratch folders.
    pub(super) fn apply(&self) -> Result<Vec<OwnedFd>> {
        let mut writable = Vec::new();
        for mount in &self.mounts {
            let found = mount.open().ok_or_else(|| {
                let cause = format!("{} changed while the card was starting", shown(Path::new(&mount.path)));
                Error::new(cause, "restart the card")
            })?;
            writable.extend(mount.write.then_some(found));
        }
        let folder = |path: &str| {
            open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())
                .cannot("open the sandbox's folders")
        };
        let mut handles =
            vec![pidfd_open(getpid(), PidfdFlags::empty()).cannot("hold the init")?, folder("/proc")?];
        for path in &self.scratch {
            writable.push(folder(path)?);
            handles.push(folder(path)?);
        }
        host::drop_capabilities().cannot("drop capabilities")?;
        landlock::confine_sandbox(&writable, self.landlock_abi)?;
        filter::install(&filter::sandbox::rules(self.unix_sockets)?)?;
        if !self.setuid_files {
            filter::root::rules()?.iter().try_for_each(filter::install)?;
        }
        Ok(handles)
    }
}

impl Expected {
    /// The mount, if it is as it should be.
    pub(crate) fn open(&self) -> Option<OwnedFd> {
        let found = Identity::open(Path::new(&self.path)).ok()?;
        let attributes = statx(&found, c"", AtFlags::EMPTY_PATH, StatxFlags::empty()).ok()?.stx_attributes;
        let shows = match self.source {
            Some(source) => source == Identity::of(&found).ok()?,
            None => rustix::fs::fstatfs(&found).ok()?.f_type == libc::TMPFS_MAGIC,
        };
        let right = shows
            && attributes.contains(StatxAttributes::MOUNT_ROOT)
            && (self.write || fstatvfs(&found).ok()?.f_flag.contains(StatVfsMountFlags::RDONLY));
        right.then_some(found)
    }
}
