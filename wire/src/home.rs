//! Where Quiver keeps its state.

use std::path::{Path, PathBuf};
#[cfg(target_os = "linux")]
use std::{
    env,
    fs::{DirBuilder, File},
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
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        variable("QUIVER_HOME")
            .or_else(|| variable("XDG_DATA_HOME").map(|data| data.join("quiver")))
            .or_else(|| env::home_dir().map(|home| home.join(".local/share/quiver")))
            .ok_or_else(|| io::Error::other("there is no home folder; set QUIVER_HOME"))
    }

    /// Opens the folder at [`Home::place`], and makes it if need be.
    #[cfg(target_os = "linux")]
    pub fn find() -> io::Result<Self> {
        let path = Self::place()?;
        Self::open(&path).map_err(|error| {
            let next = "set QUIVER_HOME to a folder of your own";
            io::Error::new(error.kind(), format!("cannot keep state in {}: {error}; {next}", path.display()))
        })
    }

    #[cfg(target_os = "linux")]
    pub fn open(path: &Path) -> io::Result<Self> {
        private_folder(path)?;
        let path = path.canonicalize()?;
        let found = path.metadata()?;
        if found.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::Error::other("it belongs to another user"));
        }
        if found.mode() & 0o1000 != 0 {
            return Err(io::Error::other("it is shared with other users"));
        }
        if found.mode() & 0o077 != 0 {
            std::fs::set_permissions(&path, PermissionsExt::from_mode(0o700))?;
        }
        Ok(Self(path))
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

/// Makes a folder, and any above it, that only its owner can enter.
#[cfg(target_os = "linux")]
pub fn private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}
