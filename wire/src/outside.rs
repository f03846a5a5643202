//! What of the user's a card can use without holding it: SSH keys, Unix sockets, and commands that run outside.

use std::{collections::BTreeMap, path::PathBuf};

use crate::canvas::Card;

/// A key card's setting: the type and the base64 of its public key.
pub const PUBLIC_KEY: &str = "public_key";
/// A key card's setting: the key as `ssh-add -l` names it.
pub const FINGERPRINT: &str = "fingerprint";
/// A key card's one call. Only a net-host makes it, since it says what the data is for.
pub const SIGN: &str = "key.sign";
/// A site card's setting: the real path of its Unix socket.
pub const SOCKET: &str = "socket";
/// A command card's setting: JSON, the hash that the user last accepted for each watched file.
pub const WATCHED: &str = "watched";

/// Where a sandbox sees the sockets that Quiver serves. It is a link to [`SOCKETS_REAL`].
pub const SOCKETS: &str = "/run/quiver/sockets";
/// Writable by the init, and private whatever folders the card has.
pub const SOCKETS_REAL: &str = "/dev/shm/.quiver";
/// Under [`SOCKETS`]. No card can have this name.
pub const KEYS_SOCKET: &str = ".ssh-agent";
pub const KNOWN_HOSTS: &str = "/etc/ssh/ssh_known_hosts";

/// How much of a run's output is kept, from its end.
pub const OUTPUT_BYTES: usize = 64 << 10;

/// Says what one call to a card means. It runs nothing itself.
pub type Choose = fn(card: &Card, tool: &str, arguments: &[u8]) -> Result<Choice, String>;

pub enum Choice {
    Say(String),
    Run(Job),
}

/// One of the user's commands.
#[derive(Clone)]
pub struct Job {
    pub name: String,
    /// For `/bin/sh`.
    pub line: String,
    pub workdir: PathBuf,
    /// On top of the kernel's own.
    pub env: BTreeMap<String, String>,
}
