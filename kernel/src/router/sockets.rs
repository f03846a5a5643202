//! What a net-host asks for on behalf of the Unix sockets in its sandbox: a site's socket, and the card's keys.

use std::{
    io,
    os::fd::{AsRawFd, OwnedFd},
    path::Path,
};

use policy::decide::{self, Party};
use rustix::{
    fs::{CWD, Mode, OFlags, ResolveFlags, openat2},
    io::Errno,
    net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType},
};
use wire::{
    home::Home,
    host::{Down, Outcome},
    ids::{CallId, CardId, Name},
    limits,
    link::Frame,
    record::{Entry, Verdict},
    time::Time,
};

use super::{PortId, Router, tunnels::Far};

struct Join {
    at: PortId,
    id: CallId,
    card: CardId,
    site: Name,
}

impl Router {
    pub(super) fn on_keys(&self, at: PortId, id: CallId, card: CardId) {
        let keys = self.canvas.node(card).map(|node| policy::outside::keys(&self.canvas, node, Time::now()));
        let lines: String = keys.into_iter().flatten().map(|(name, key)| format!("{name} {key}\n")).collect();
        self.notify(at, Frame::new(Down::Reply { id, outcome: Outcome::Text }, lines));
    }

    pub(super) fn on_join(&mut self, at: PortId, id: CallId, card: CardId, site: Name) {
        let join = Join { at, id, card, site };
        let path = match decide::join(&self.canvas, card, &join.site, Time::now()) {
            Ok((_, path)) => path,
            Err(reason) => return self.refuse_join(&join, reason),
        };
        let Some(link) = self.ports.get_mut(&at) else { return };
        if link.dialling + link.tunnels.len() >= limits::TUNNELS {
            return self.refuse_join(&join, &super::tunnels::full());
        }
        link.dialling += 1;
        let shared = self.shared.clone();
        tokio::spawn(async move {
            let (home, far) = (shared.home.clone(), path.clone());
            let dialled = crate::blocking(move || connect(&far, &home)).await;
            shared.router.run(move |router| router.on_joined(&join, &path, dialled)).await;
        });
    }

    /// It is decided afresh, since the arrow may have gone meanwhile.
    fn on_joined(&mut self, join: &Join, dialled: &Path, socket: Result<OwnedFd, String>) {
        self.ports.entry(join.at).and_modify(|link| link.dialling -= 1);
        match (decide::join(&self.canvas, join.card, &join.site, Time::now()), socket) {
            (Ok((permit, path)), Ok(socket)) if path == dialled => {
                let open = Down::Open { id: join.id, literal: Vec::new(), resolve_here: false };
                let (what, open) =
                    (format!("Unix socket {}", path.display()), Frame::with_descriptors(open, vec![socket]));
                self.open_way((join.at, join.id), Far::Socket(path), &what, permit, open);
            }
            (Ok(_), Err(reason)) => {
                self.remark(join.card, &reason);
                self.refuse_join(join, &reason);
            }
            _ => self.refuse_join(join, "its arrow is gone"),
        }
    }

    fn refuse_join(&mut self, join: &Join, reason: &str) {
        let entry = self.entry(Party::Card(join.card), Party::User, "tunnel.open", Verdict::Deny);
        self.ledger.note(Entry { to: join.site.to_string(), ..entry }.because(reason), &[]);
        self.refuse_dial(join.at, join.id, reason);
    }
}

/// Refuses the real path of a socket that no card may reach.
pub fn check_socket(path: &Path, home: &Home) -> Result<(), String> {
    match path.starts_with(home.path()) || path.file_name() == home.socket().file_name() {
        true => Err(format!("{} is Quiver's own, and would let a card draw its own arrows", path.display())),
        false => Ok(()),
    }
}

/// No link is followed: a card that can write the socket's folder could point one at any other socket.
fn connect(path: &Path, home: &Home) -> Result<OwnedFd, String> {
    check_socket(path, home)?;
    let dial = || {
        let found =
            openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)?;
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
        net::connect(&socket, &SocketAddrUnix::new(format!("/proc/self/fd/{}", found.as_raw_fd()))?)?;
        let (ours, theirs) = (rustix::fs::stat(home.socket())?, rustix::fs::fstat(&found)?);
        if (ours.st_dev, ours.st_ino) == (theirs.st_dev, theirs.st_ino) {
            Err(Errno::PERM)
        } else {
            Ok(socket)
        }
    };
    dial().map_err(|error| {
        let cause = match error {
            Errno::LOOP => {
                "it now leads through a symbolic link; add the site again with its new path".into()
            }
            Errno::NOENT | Errno::CONNREFUSED => "nothing listens there; start its server".into(),
            other => io::Error::from(other).to_string(),
        };
        format!("cannot connect to {}: {cause}", path.display())
    })
}
