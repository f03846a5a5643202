//! A sandbox's /dev holds the machine's own devices, which root could chmod from inside.

use std::process::Command;

use rustix::{
    fs::{StatVfsMountFlags, stat, statvfs},
    process::geteuid,
};

/// Those that bubblewrap shows.
const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];

/// Bubblewrap cannot make a device's mount read-only, but it keeps one so. A device on it can still be written.
pub(super) fn protect(bwrap: &mut Command) {
    if geteuid().is_root() {
        crate::sys::with_read_only_dev(bwrap);
    }
}

/// That fails where root may not make a mount namespace, as in many containers.
pub(crate) fn are_exposed(init: u32) -> bool {
    let is_safe = |name: &&str| {
        let path = format!("/proc/{init}/root/dev/{name}");
        statvfs(&path).is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::RDONLY))
            || stat(&path).is_ok_and(|device| device.st_uid != 0)
    };
    geteuid().is_root() && !DEVICES.iter().all(is_safe)
}
