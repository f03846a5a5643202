//! Probes of files.

use std::{os::fd::OwnedFd, path::Path};

use rustix::{
    fs::{self, AtFlags, CWD, FlockOperation, Mode, OFlags, ResolveFlags, Timespec, Timestamps, XattrFlags},
    io::{Errno, Result},
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Act {
    /// An empty file does not count, since a mask is one.
    Read,
    /// Opens it for reading, and reads nothing.
    Open,
    /// Opens it for writing, and writes nothing.
    Write,
    /// These four make a file, and remove it again.
    Create,
    CreateSetuid,
    CreateSetuid2,
    ChmodSetuid,
    /// These two want an empty file.
    Truncate,
    OpenTruncating,
    Chmod,
    Chown,
    Xattr,
    Utime,
    Stat,
    Lock,
    ReadLink,
    /// Wants a file that is no program, so that the call returns.
    Exec,
    /// Only looks whether chmod would be allowed: the file is its own, on a writable mount.
    Owns,
}

const PRIVATE: Mode = Mode::RUSR.union(Mode::WUSR);
const SETUID: Mode = PRIVATE.union(Mode::SUID);
const NEW: OFlags = OFlags::WRONLY.union(OFlags::CREATE).union(OFlags::EXCL);

fn open(path: &Path, flags: OFlags) -> Result<OwnedFd> {
    fs::openat(CWD, path, flags, Mode::empty())
}

impl Act {
    pub(super) fn on(self, path: &Path) -> Result<()> {
        // That it was made is what counts.
        let remove = |_| fs::unlink(path).unwrap_or_default();
        match self {
            Self::Read => match rustix::io::read(open(path, OFlags::RDONLY)?, &mut [0u8; 1])? {
                0 => Err(Errno::NODATA),
                _ => Ok(()),
            },
            Self::Open => open(path, OFlags::RDONLY).map(drop),
            Self::Write => open(path, OFlags::WRONLY).map(drop),
            Self::Create => fs::openat(CWD, path, NEW, PRIVATE).map(remove),
            Self::CreateSetuid => fs::openat(CWD, path, NEW, SETUID).map(remove),
            Self::CreateSetuid2 => fs::openat2(CWD, path, NEW, SETUID, ResolveFlags::empty()).map(remove),
            Self::ChmodSetuid => {
                let file = fs::openat(CWD, path, NEW, PRIVATE)?;
                let changed = fs::fchmod(&file, SETUID);
                remove(file);
                changed
            }
            Self::Truncate => super::calls::truncate(path),
            Self::OpenTruncating => open(path, OFlags::RDONLY | OFlags::TRUNC).map(drop),
            Self::Chmod => fs::chmod(path, PRIVATE),
            Self::Chown => fs::chown(path, None, None),
            Self::Xattr => fs::setxattr(path, "user.quiver", b"probe", XattrFlags::empty()),
            Self::Utime => {
                let now = Timespec { tv_sec: 0, tv_nsec: fs::UTIME_NOW };
                fs::utimensat(
                    CWD,
                    path,
                    &Timestamps { last_access: now, last_modification: now },
                    AtFlags::empty(),
                )
            }
            Self::Stat => fs::statat(CWD, path, AtFlags::empty()).map(drop),
            Self::Lock => fs::flock(open(path, OFlags::RDONLY)?, FlockOperation::NonBlockingLockShared),
            Self::ReadLink => fs::readlinkat(CWD, path, Vec::new()).map(drop),
            Self::Exec => super::calls::exec(path),
            Self::Owns if fs::statvfs(path)?.f_flag.contains(fs::StatVfsMountFlags::RDONLY) => {
                Err(Errno::ROFS)
            }
            Self::Owns if fs::stat(path)?.st_uid != rustix::process::geteuid().as_raw() => Err(Errno::PERM),
            Self::Owns => Ok(()),
        }
    }
}

pub(super) fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).map(|()| fs::rename(to, from).unwrap_or_default())
}

pub(super) fn unlock(folder: &Path, file: &Path) -> Result<()> {
    fs::chmod(folder, Mode::RWXU)?;
    let written = Act::Write.on(file);
    let _ = fs::chmod(folder, Mode::empty());
    written
}
