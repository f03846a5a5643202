//! Where Quiver keeps its state.

use std::path::{Path, PathBuf};
#[cfg(target_os = "linux")]
use std::{
    env,
    fs::{self, DirBuilder, File},
    io,
    os::{
        fd::AsRawFd,
        unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    },
};

use crate::ids::{CardId, Name};

/// The state folder. It exists, and only its owner can enter it.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// `QUIVER_HOME`, or `quiver` in the user's data folder. It need not exist.
    #[cfg(target_os = "linux")]
    pub fn place() -> io::Result<PathBuf> {
        variable("QUIVER_HOME")
            .or_else(|| variable("XDG_DATA_HOME").map(|data| data.join("quiver")))
            .or_else(|| env::home_dir().map(|home| home.join(".local/share/quiver")))
            .ok_or_else(|| io::Error::other("there is no home folder; set QUIVER_HOME"))
    }

    /// Whether the user has named the folder, which may then be one that they use for something else.
    #[cfg(target_os = "linux")]
    pub fn is_chosen() -> bool {
        variable("QUIVER_HOME").is_some()
    }

    /// Opens the folder at [`Home::place`], and makes it if need be.
    #[cfg(target_os = "linux")]
    pub fn find() -> io::Result<Self> {
        let path = Self::place()?;
        Self::owned(&path).and_then(Self::marked).and_then(Self::closed).map_err(|error| {
            let next = "set QUIVER_HOME to a new folder of your own";
            io::Error::new(error.kind(), format!("cannot keep state in {}: {error}; {next}", path.display()))
        })
    }

    #[cfg(target_os = "linux")]
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::owned(path)?.closed()
    }

    #[cfg(target_os = "linux")]
    fn owned(path: &Path) -> io::Result<Self> {
        private_folder(path)?;
        let path = path.canonicalize()?;
        let found = path.metadata()?;
        if found.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::Error::other("it belongs to another user"));
        }
        if found.mode() & 0o1000 != 0 {
            return Err(io::Error::other("it is shared with other users"));
        }
        Ok(Self(path))
    }

    /// Quiver deletes and replaces files by their names, so it begins no state among the user's own.
    #[cfg(target_os = "linux")]
    fn marked(self) -> io::Result<Self> {
        if is_state(&self.0) {
            return Ok(self);
        }
        for entry in fs::read_dir(&self.0)? {
            let name = entry?.file_name();
            // Another command may have begun the state meanwhile. It leaves its mark first.
            if Self::is_chosen() && !GIVEN.iter().any(|given| name == *given) && !is_state(&self.0) {
                let name = crate::text::visible(&name.to_string_lossy()).to_string();
                return Err(io::Error::other(format!(
                    "it has other files, such as {name}, and no state yet"
                )));
            }
        }
        // A command that only reads still works on a full disk.
        let _ = File::options().append(true).create(true).open(self.lock());
        Ok(self)
    }

    #[cfg(target_os = "linux")]
    fn closed(self) -> io::Result<Self> {
        if self.0.metadata()?.mode() & 0o077 != 0 {
            fs::set_permissions(&self.0, PermissionsExt::from_mode(0o700))?;
        }
        Ok(self)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn socket(&self) -> PathBuf {
        self.0.join(SOCKET)
    }

    /// Runs `act` with a spelling of the socket's path that fits a socket address, however deep the folder.
    #[cfg(target_os = "linux")]
    pub fn with_short_socket<T>(&self, act: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
        if self.socket().as_os_str().len() < 100 {
            return act(&self.socket());
        }
        let folder = File::open(&self.0)?;
        act(Path::new(&format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd())))
    }

    /// Held by the running kernel. Its text is the version of the last one that ran.
    pub fn lock(&self) -> PathBuf {
        self.0.join("kernel.lock")
    }

    /// The kernel's own complaints. This is not the log.
    pub fn diagnostics(&self) -> PathBuf {
        self.0.join("kernel.err")
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("canvas.db")
    }

    pub fn log(&self) -> PathBuf {
        self.0.join("log")
    }

    pub fn secrets(&self) -> PathBuf {
        self.0.join("secrets.json")
    }

    /// The files of a [`Login`](crate::canvas::Login), laid out as in a home. What is put here reaches its cards.
    pub fn login(&self, name: &Name) -> PathBuf {
        self.0.join("logins").join(name.as_str())
    }

    /// The files of the [`Package`](crate::canvas::Package) with this hash. They never change.
    pub fn package(&self, hash: &str) -> PathBuf {
        self.packages().join(hash.replace(|c: char| !c.is_ascii_hexdigit(), "_"))
    }

    pub fn packages(&self) -> PathBuf {
        self.0.join("packages")
    }

    /// A card's private home.
    pub fn card(&self, card: CardId) -> PathBuf {
        self.0.join("homes").join(card.0.to_string())
    }
}

const SOCKET: &str = "kernel.sock";
/// What the user, or a new disk, may have put into the folder before its first use.
#[cfg(target_os = "linux")]
const GIVEN: [&str; 5] = ["adapters", "prices.toml", "logins", "log", "lost+found"];

/// Whether Quiver has been in this folder.
pub fn is_state(folder: &Path) -> bool {
    ["kernel.lock", "kernel.err", "canvas.db"].iter().any(|name| folder.join(name).symlink_metadata().is_ok())
}

#[cfg(target_os = "linux")]
fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Makes a folder, and any above it, that only its owner can enter.
#[cfg(target_os = "linux")]
pub fn private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}
