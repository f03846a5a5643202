//! Telling this program from an older or a newer one, and keeping an older one from taking over unasked.

use std::{cmp::Ordering, env, fs, io, os::unix::ffi::OsStrExt, path::PathBuf, process::Command, sync::Once};

use semver::Version;
use wire::{
    control::{Hello, PROTOCOL},
    home::Home,
};

use crate::{Result, output};

pub(crate) const OURS: &str = env!("CARGO_PKG_VERSION");

/// `Less` is older than this program.
pub(crate) fn of_kernel(kernel: &Hello) -> Ordering {
    kernel.protocol.cmp(&PROTOCOL).then_with(|| compare(&kernel.version, OURS))
}

pub(crate) fn is_newer(version: &str) -> bool {
    compare(version, OURS).is_gt()
}

/// What is no version is older than any.
fn compare(a: &str, b: &str) -> Ordering {
    Version::parse(a).ok().cmp(&Version::parse(b).ok())
}

/// Says once, on standard error, that the kernel is of another version.
pub(crate) fn remark(kernel: &Hello) {
    static SAID: Once = Once::new();
    let next = match of_kernel(kernel) {
        Ordering::Equal => return,
        Ordering::Less => "`quiver up --upgrade` restarts it, and agents resume",
        Ordering::Greater => "use the newer `quiver`",
    };
    SAID.call_once(|| {
        output::warn(format_args!(
            "note: the running kernel is Quiver {}, and this is {OURS}; {next}",
            kernel.version
        ));
    });
}

/// Fails if a newer version has had the state, since an older one drops what it does not know of it.
pub(crate) fn check_state(home: &Home) -> Result<()> {
    match fs::read_to_string(home.lock()) {
        Ok(last) if is_newer(&last) => Err(going_back(&last).into()),
        _ => Ok(()),
    }
}

pub(crate) fn going_back(newer: &str) -> String {
    format!(
        "this state is Quiver {newer}'s, and this program is the older {OURS}; use the newer one, or go back with `quiver up --downgrade`"
    )
}

/// Notes that the state is this version's from now on.
pub(crate) fn claim_state(home: &Home) -> io::Result<()> {
    let is_ours = fs::read(home.lock()).is_ok_and(|last| last == OURS.as_bytes());
    if is_ours { Ok(()) } else { fs::write(home.lock(), OURS) }
}

/// The `quiver` that is now where this one was started from. After an upgrade, that is the new one.
pub(crate) fn installed() -> io::Result<Command> {
    let mut path = env::current_exe()?;
    if let Some(name) = path.as_os_str().as_bytes().strip_suffix(b" (deleted)") {
        path = PathBuf::from(std::ffi::OsStr::from_bytes(name));
    }
    match path.exists() {
        true => Ok(Command::new(path)),
        false => Err(io::Error::other(format!("{} was removed; install Quiver again", path.display()))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_ordered_as_numbers() {
        for (older, newer) in [("0.9.0", "0.10.0"), ("1.0.0-rc.1", "1.0.0"), ("", "0.0.1")] {
            assert!(compare(older, newer).is_lt() && compare(newer, older).is_gt(), "{older} {newer}");
        }
    }
}
