//! Finds bubblewrap and makes its command line.

use std::{
    fs::File,
    io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::fs::MetadataExt,
    },
    path::{Path, PathBuf},
    process::Command,
};

use rustix::io::{FdFlags, fcntl_setfd};
use serde::{Deserialize, Serialize};

use crate::{
    error::{Context, Error, Result},
    packet::memory_file,
};

/// Never `PATH`: a project can put a folder of its own there.
const PLACES: [&str; 4] =
    ["/usr/bin/bwrap", "/bin/bwrap", "/usr/local/bin/bwrap", "/run/current-system/sw/bin/bwrap"];

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Argument {
    Word(Vec<u8>),
    /// Becomes the number of a descriptor that holds these bytes.
    Data(Vec<u8>),
    /// Becomes the number of a descriptor of the running binary.
    Binary,
    /// An option with its values, left out where bubblewrap is too old for it.
    IfKnown(Vec<String>),
}

/// The system's bubblewrap.
pub fn find_bwrap() -> Result<PathBuf> {
    let found = PLACES.iter().map(Path::new).find(|path| path.is_file());
    found.map(Path::to_owned).ok_or_else(|| {
        Error::new("bubblewrap is not installed", "install it, as with `sudo apt install bubblewrap`")
    })
}

pub(super) struct Bwrap {
    path: PathBuf,
    help: String,
}

impl Bwrap {
    pub(super) fn probe() -> Result<Self> {
        let path = find_bwrap()?;
        // Installed setuid, it lists the newer options and then refuses them.
        if path.metadata().cannot("find bubblewrap")?.mode() & libc::S_ISUID != 0 {
            return Ok(Self { path, help: String::new() });
        }
        let help = Command::new(&path).arg("--help").output().cannot("run bubblewrap")?.stdout;
        Ok(Self { path, help: String::from_utf8_lossy(&help).into_owned() })
    }

    fn knows(&self, option: &str) -> bool {
        self.help.lines().any(|line| line.split_whitespace().next() == Some(option))
    }

    /// The command, and the descriptors that it will inherit. The spawner has one thread, so nothing else does.
    pub(super) fn command(&self, arguments: Vec<Argument>) -> io::Result<(Command, Vec<OwnedFd>)> {
        let mut inherited = Vec::new();
        let mut inherit = |descriptor: OwnedFd| {
            fcntl_setfd(&descriptor, FdFlags::empty())?;
            let number = descriptor.as_raw_fd().to_string();
            inherited.push(descriptor);
            io::Result::Ok(number)
        };
        let mut words = Vec::new();
        for argument in arguments {
            match argument {
                Argument::Word(word) => words.push(word),
                Argument::Data(bytes) => words.push(inherit(memory_file(&bytes)?)?.into()),
                Argument::Binary => words.push(inherit(File::open(super::BINARY)?.into())?.into()),
                Argument::IfKnown(option) if option.first().is_some_and(|name| self.knows(name)) => {
                    words.extend(option.into_iter().map(String::into_bytes));
                }
                Argument::IfKnown(_) => {}
            }
        }
        if words.iter().any(|word| word.contains(&0)) {
            return Err(io::Error::other("a path holds a NUL byte"));
        }
        words.push(Vec::new());
        let list = inherit(memory_file(&words.join(&0))?)?;
        let init = format!("/proc/self/fd/{}", inherit(File::open(super::BINARY)?.into())?);
        let mut command = Command::new(&self.path);
        command.args(["--args", &list]);
        if self.knows("--argv0") {
            command.args(["--argv0", "quiver"]);
        }
        command.args(["--", &init, "internal", "init"]);
        Ok((command, inherited))
    }
}
