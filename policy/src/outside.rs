//! What arrows to keys and Unix sockets put into a sandbox, and what the user should know of them.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use wire::{
    host::Channel,
    ids::Name,
    kind::{Gift, Runs},
    outside::{FINGERPRINT, KEYS_SOCKET, KNOWN_HOSTS, PUBLIC_KEY, SOCKET, SOCKETS},
    plan::{FILES, Plan},
    time::Time,
};

use crate::{Canvas, Node};

/// Daemons that run anything, with any folder mounted, for whoever reaches their socket.
const DAEMONS: [&str; 17] = [
    "docker",
    "dockerd",
    "dockershim",
    "podman",
    "containerd",
    "crio",
    "buildkit",
    "buildkitd",
    "lxd",
    "incus",
    "libvirt",
    "colima",
    "lima",
    "orbstack",
    "rancher",
    "k3s",
    "snapd",
];

const SSH_CONFIG: &str = "ProxyCommand /run/quiver/bin/quiver internal tunnel -- '%h' %p\n";

impl Node {
    /// It runs the user's own commands, and nothing confines them.
    pub fn runs_outside(&self) -> bool {
        matches!(self.kind.runs, Runs::Outside(_))
    }

    /// The Unix socket that a site stands for.
    pub fn socket(&self) -> Option<&Path> {
        self.card.spec.settings.get(SOCKET).filter(|_| self.gives() == Some(Gift::Site)).map(Path::new)
    }
}

/// The public keys that a card may sign with, by the names of their cards, oldest arrow first.
pub fn keys<'a>(canvas: &'a Canvas, node: &'a Node, now: Time) -> Vec<(&'a Name, &'a String)> {
    let mut held: Vec<_> =
        canvas.gifts(node, now).filter(|(_, it)| node.gift_from(it) == Some(Gift::Key)).collect();
    held.sort_by_key(|(arrow, _)| arrow.id);
    held.into_iter()
        .filter_map(|(_, key)| Some((key.name(), key.card.spec.settings.get(PUBLIC_KEY)?)))
        .collect()
}

/// Sets up ssh and git for a card that has a key. The user's known hosts are filled in at its start.
pub(crate) fn add_keys(canvas: &Canvas, node: &Node, plan: &mut Plan, now: Time) {
    let Some((_, first)) = keys(canvas, node, now).first().copied() else { return };
    plan.env.insert("SSH_AUTH_SOCK".into(), format!("{SOCKETS}/{KEYS_SOCKET}"));
    plan.env.entry("GIT_CONFIG_SYSTEM".into()).or_insert(format!("{FILES}/gitconfig"));
    plan.files.insert("/etc/ssh/ssh_config".into(), SSH_CONFIG.into());
    plan.files.insert(KNOWN_HOSTS.into(), String::new());
    plan.files.insert("signing-key.pub".into(), format!("{first}\n"));
    *plan.files.entry("gitconfig".into()).or_default() +=
        &format!("[gpg]\n\tformat = ssh\n[user]\n\tsigningkey = {FILES}/signing-key.pub\n");
}

/// The Unix sockets to serve inside a card's sandbox, by their paths there.
pub fn sockets(canvas: &Canvas, node: &Node, now: Time) -> BTreeMap<PathBuf, Channel> {
    let sites = canvas.gifts(node, now).filter_map(|(_, site)| {
        Some((inner_path(site.name(), site.socket()?), Channel::Socket(site.name().clone())))
    });
    let has_keys = !keys(canvas, node, now).is_empty();
    sites.chain(has_keys.then(|| (Path::new(SOCKETS).join(KEYS_SOCKET), Channel::Keys))).collect()
}

/// It keeps its file name, since a client such as psql is given only the folder.
fn inner_path(site: &Name, socket: &Path) -> PathBuf {
    Path::new(SOCKETS).join(site.as_str()).join(socket.file_name().unwrap_or_default())
}

/// What an arrow to a key, a socket or commands gives, given the names of its tools.
pub(crate) fn gift_words(giver: &Node, tools: impl FnOnce() -> String) -> Option<String> {
    if let Some(socket) = giver.socket() {
        let inner = inner_path(giver.name(), socket);
        Some(format!("connections to the socket {}, at {}", socket.display(), inner.display()))
    } else if giver.gives() == Some(Gift::Key) {
        Some(format!("signatures by the key {}", giver.card.spec.settings.get(FINGERPRINT)?))
    } else {
        giver.runs_outside().then(|| format!("commands that run unconfined, by {}", tools()))
    }
}

pub fn socket_warning(path: &Path) -> Option<String> {
    let text = path.to_string_lossy().to_lowercase();
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| DAEMONS.contains(&word)).then(|| {
        format!(
            "{} looks like a container daemon's socket, which is the whole machine: a card that has it can \
             run anything outside its sandbox, often as root. A command card with exact commands is safer",
            path.display()
        )
    })
}

pub fn command_warning(name: &Name) -> String {
    format!("the commands of {name} run unconfined, with all your rights, and obey the files that they read")
}

/// For whoever reaches this card.
pub(crate) fn warning(node: &Node) -> Option<String> {
    node.socket()
        .and_then(socket_warning)
        .or_else(|| node.runs_outside().then(|| command_warning(node.name())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_container_daemon_is_known_by_its_name_or_its_folder() {
        let warns = |path: &str| socket_warning(Path::new(path)).is_some();
        assert!(
            ["/a/docker.sock", "/a/podman/api", "/a/.docker/run/x", "/a/lxd/unix.socket"].map(warns)
                == [true; 4]
        );
        assert!(["/a/postgresql/.s.PGSQL.5432", "/a/climate.sock"].map(warns) == [false; 2]);
    }
}
