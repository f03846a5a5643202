//! Connections from a browser to a server in another card's sandbox. The kernel dials, and net-host gets the socket.

use std::{os::fd::OwnedFd, sync::Arc};

use policy::decide::{self, Party};
use wire::{
    host::Down,
    ids::{CallId, CardId, Name},
    limits,
    link::Frame,
    record::Verdict,
    site::Host,
    time::Time,
};

use super::{PortId, Router};
use crate::keeper::Cell;

/// A connection that was asked for.
pub(super) struct Wanted {
    pub(super) at: PortId,
    pub(super) id: CallId,
    pub(super) card: CardId,
    pub(super) host: Host,
    pub(super) port: u16,
    /// For the log.
    pub(super) what: String,
}

/// A card that may be dialled, with its sandbox if that runs.
type Server = (CardId, Name, Option<Arc<Cell>>);

impl Router {
    /// `cards` are those that the arrows allow.
    pub(super) fn dial_server(&mut self, wanted: Wanted, cards: Vec<CardId>) {
        let server = |id: CardId| {
            Some((id, self.canvas.node(id)?.name().clone(), self.cards.get(&id)?.cell.upgrade()))
        };
        let servers = cards.into_iter().filter_map(server).collect();
        let Some(link) = self.ports.get_mut(&wanted.at) else { return };
        if link.dialling + link.tunnels.len() >= limits::TUNNELS {
            return self.refuse_server(&wanted, &super::tunnels::full());
        }
        link.dialling += 1;
        let router = self.shared.router.clone();
        tokio::spawn(async move {
            let dialled = connect(servers, wanted.port).await;
            router.run(move |router| router.on_dialled(wanted, dialled)).await;
        });
    }

    /// It is decided afresh, since the arrow may have gone meanwhile.
    fn on_dialled(&mut self, wanted: Wanted, dialled: Result<(CardId, OwnedFd), String>) {
        self.ports.entry(wanted.at).and_modify(|link| link.dialling -= 1);
        let (server, socket) = match dialled {
            Ok(dialled) => dialled,
            Err(reason) => return self.refuse_server(&wanted, &reason),
        };
        let allowed = (self.canvas.node(wanted.card))
            .map(|node| decide::servers(&self.canvas, node, &wanted.host, Time::now()));
        match allowed.into_iter().flatten().find(|passage| passage.site == server) {
            Some(passage) => {
                let open = Down::Open { id: wanted.id, literal: Vec::new(), resolve_here: false };
                self.open_tunnel(wanted, passage.permit, Frame::with_descriptors(open, vec![socket]));
            }
            None => self.refuse_server(&wanted, "its arrow is gone"),
        }
    }

    fn refuse_server(&mut self, wanted: &Wanted, reason: &str) {
        let mut entry = self.entry(Party::Card(wanted.card), Party::User, "tunnel.open", Verdict::Deny);
        entry.to = format!("{}:{}", wanted.host, wanted.port);
        self.ledger.note(entry.because(format!("{}: {reason}", wanted.what)), &[]);
        self.refuse_dial(wanted.at, wanted.id, reason);
    }
}

/// Dials the one card that listens on the port. If several do, none is guessed.
async fn connect(servers: Vec<Server>, port: u16) -> Result<(CardId, OwnedFd), String> {
    let names: Vec<_> = servers.iter().map(|(_, name, _)| name.to_string()).collect();
    let listening = crate::blocking(move || {
        let running = servers.into_iter().filter_map(|(id, name, cell)| Some((id, name, cell?)));
        Ok(running.filter(|(.., cell)| cell.ports().contains(&port)).collect::<Vec<_>>())
    });
    match &listening.await?[..] {
        [(id, _, cell)] => {
            let socket = cell.sandbox.dial(port).await.map_err(|error| error.to_string())?;
            if cell.is_ours(port) { Err(format!("port {port} is Quiver's own")) } else { Ok((*id, socket)) }
        }
        [] => Err(format!(
            "no program in {} listens on port {port}; start the server there, or connect the browser to the card \
             that runs it. A port of the user's own machine needs a site card",
            names.join(" or ")
        )),
        several => {
            let hosts: Vec<_> =
                several.iter().map(|(_, name, _)| format!("{name}.localhost:{port}")).collect();
            Err(format!("several connected cards listen on port {port}; open {}", hosts.join(" or ")))
        }
    }
}
