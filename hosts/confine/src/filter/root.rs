//! What root's sandboxes are refused as well. A setuid file of root's would work outside, for any user.

use libc::*;
use seccompiler::{BpfProgram, SeccompAction};

use super::{Calls, masked};
use crate::error::{Context, Result};

const FCHMODAT2: i64 = 452;

pub(crate) fn rules() -> Result<[BpfProgram; 2]> {
    // Each call with the place of its mode. That of an open counts only if its flags, just before, make a file.
    let (mut modes, mut opens) = (vec![(SYS_fchmod, 1), (SYS_fchmodat, 2)], vec![(SYS_openat, 3)]);
    modes.extend([(FCHMODAT2, 2), (SYS_mknodat, 2)]);
    #[cfg(target_arch = "x86_64")]
    modes.extend([(SYS_chmod, 1), (SYS_creat, 1), (SYS_mknod, 1)]);
    opens.extend(OLD_OPEN);
    let mut calls = Calls::default();
    for bit in [S_ISUID, S_ISGID].map(u32::cast_signed) {
        for &(call, mode) in &modes {
            calls.when(call, [masked(mode, bit, bit)]);
        }
        for &(call, mode) in &opens {
            for flag in [O_CREAT, O_TMPFILE & !O_DIRECTORY] {
                calls.when(call, [masked(mode - 1, flag, flag), masked(mode, bit, bit)]);
            }
        }
    }
    // A filter cannot read this one's mode. Programs fall back to `openat`.
    let mut absent = Calls::default();
    absent.always(&[SYS_openat2]);
    let absent = absent.compile(SeccompAction::Errno(ENOSYS as u32), SeccompAction::Allow);
    Ok([calls.refuse()?, absent.cannot("build a seccomp filter")?])
}

#[cfg(target_arch = "x86_64")]
const OLD_OPEN: Option<(i64, u8)> = Some((SYS_open, 2));
#[cfg(not(target_arch = "x86_64"))]
const OLD_OPEN: Option<(i64, u8)> = None;

#[cfg(test)]
mod tests {
    use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags};

    /// How many of the ways to give a file this mode work.
    fn ways(filtered: bool, mode: u32) -> usize {
        let attempts = move || {
            let (folder, mode) = (tempfile::tempdir().unwrap(), Mode::from_raw_mode(mode));
            let (at, create) = (|name| folder.path().join(name), OFlags::CREATE | OFlags::WRONLY);
            let file = std::fs::File::create(at("file")).unwrap();
            for filter in super::rules().unwrap().iter().filter(|_| filtered) {
                crate::filter::install(filter).unwrap();
            }
            let tried = [
                rustix::fs::fchmod(&file, mode),
                rustix::fs::chmod(at("file"), mode),
                rustix::fs::open(at("a"), create, mode).map(drop),
                rustix::fs::openat(CWD, at("b"), create, mode).map(drop),
                rustix::fs::mknodat(CWD, at("c"), FileType::RegularFile, mode, 0),
                rustix::fs::openat2(CWD, at("d"), create, mode, ResolveFlags::empty()).map(drop),
            ];
            tried.iter().flatten().count()
        };
        std::thread::spawn(attempts).join().unwrap()
    }

    #[test]
    fn root_can_give_a_file_any_mode_but_setuid_and_setgid() {
        assert_eq!([0o4700, 0o2700, 0o1700].map(|mode| ways(false, mode)), [6, 6, 6]);
        assert_eq!([0o4700, 0o2700, 0o1700].map(|mode| ways(true, mode)), [0, 0, 5]);
    }
}
