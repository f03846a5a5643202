//! One program's confinement: what is asked for, and what is then in force.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

/// Where a sandbox sees its private home. It is never the real home's path, because a Landlock rule covers
/// every mount beneath it.
pub const HOME: &str = "/run/quiver/home";
/// Where a sandbox sees [`Plan::files`].
pub const FILES: &str = "/run/quiver/files";
/// The proxy's port on a sandbox's own loopback.
pub const PROXY_PORT: u16 = 23128;
/// The port of an agent's MCP endpoints, on its sandbox's own loopback.
pub const ENDPOINT_PORT: u16 = 23129;
/// The variables that give an agent the address of its endpoints, and its token.
pub const URL_VARIABLE: &str = "QUIVER_URL";
pub const TOKEN_VARIABLE: &str = "QUIVER_TOKEN";
/// The port of the first secret that stays outside. Each further one has the next.
pub const FIRST_SERVICE_PORT: u16 = 23130;

/// Whether a path is relative and stays inside the folder that it starts from.
pub fn is_inner(path: &str) -> bool {
    !path.starts_with('~')
        && !path.contains(['\0', '\\'])
        && path.split('/').all(|part| !["", ".", ".."].contains(&part))
}

/// Whether every shell can use this as a variable's name.
pub fn is_variable(name: &str) -> bool {
    name.len() <= 128
        && name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// All that one sandbox holds, beside the system folders, and the program to start in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub command: Vec<String>,
    /// The whole environment.
    pub env: BTreeMap<String, String>,
    pub workdir: PathBuf,
    /// The real folder that appears at [`HOME`].
    pub home: PathBuf,
    /// Files and folders to read and run, each at its own path. One that is gone is left out. So is a link,
    /// unless the real path that it leads to is granted too.
    pub reads: Vec<PathBuf>,
    pub folders: Vec<Folder>,
    /// Folders of Quiver's own to read and run, by the path under `/run/quiver` at which each appears.
    pub mounts: BTreeMap<PathBuf, PathBuf>,
    /// Folders that must not show through any grant: Quiver's own.
    pub hidden: Vec<PathBuf>,
    /// Read-only text files under [`FILES`], by relative path. One whose name starts with `/.` is at that
    /// path instead, for tools that look for settings in every folder above their own. So is one in `/etc/ssh/`.
    pub files: BTreeMap<String, String>,
    pub limits: Limits,
    /// Nothing but Quiver's own code runs in it, so it keeps `openat2` even as root.
    pub runs_only_ours: bool,
}

/// What a folder arrow gives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Folder {
    pub path: PathBuf,
    pub write: bool,
    pub git_write: bool,
}

/// What one card's processes may use together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Limits {
    pub memory_bytes: u64,
    /// Processes and threads.
    pub processes: u64,
    /// For each process.
    pub open_files: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory_bytes: 8 << 30, processes: 2048, open_files: 8192 }
    }
}

/// What a running sandbox is really held by. Namespaces, Landlock and seccomp are always there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Confinement {
    /// The layers, by name.
    pub layers: Vec<String>,
    pub landlock_abi: u32,
    pub limits: Limits,
    /// How memory and processes are limited: `cgroup` or `rlimit+watch`.
    pub limits_by: String,
    /// The `.git` entries that are mounted read-only.
    pub read_only_git: Vec<PathBuf>,
    /// The ignored `.env*` files that are masked, as best effort.
    pub masked: Vec<PathBuf>,
    /// What this system cannot enforce, in a sentence each.
    pub gaps: Vec<String>,
}

/// What a sandbox uses now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Usage {
    pub memory_bytes: u64,
    pub cpu_ms: u64,
    pub processes: u64,
}
