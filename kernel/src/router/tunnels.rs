//! Network connections. The kernel decides and records each one; the bytes go through net-host alone.

use policy::decide::{self, Party, Permit};
use tokio::sync::oneshot;
use wire::{
    host::{Down, End, Outcome},
    ids::{ArrowId, CallId, CardId},
    limits,
    link::Frame,
    record::{Entry, Traffic, Verdict},
    site::{Host, Rule},
    text,
    time::Time,
};

use super::{Effects, PortId, Router, servers::Wanted};

pub(super) struct Tunnel {
    arrow: ArrowId,
    far: Far,
    /// The one request that it carries with a token.
    pub(super) request: Option<wire::credential::Head>,
    /// The record of its opening.
    entry: Entry,
    /// Set once it is being cut. Dropping it tells the one who waits for that.
    cut: Option<oneshot::Sender<()>>,
}

/// Where a tunnel leads.
pub(super) enum Far {
    Host(Host, u16),
    Socket(std::path::PathBuf),
}

pub(super) fn full() -> String {
    format!("the limit of {} open connections is reached", limits::TUNNELS)
}

impl Router {
    pub(super) fn on_dial(
        &mut self,
        at: PortId,
        id: CallId,
        card: CardId,
        (host, port): (Host, u16),
        how: String,
    ) {
        let target = Rule::exact(host.clone(), port);
        let what = format!("{} to {target}", text::clip(&how, 256));
        if self.refuse_unseen(&Wanted { at, id, card, host: host.clone(), port, what: what.clone() }) {
            return;
        }
        let Some(node) = self.canvas.node(card) else { return };
        let Some(passage) = decide::dial(&self.canvas, node, &host, port, Time::now()) else {
            let servers = decide::servers(&self.canvas, node, &host, Time::now());
            if !servers.is_empty() {
                let cards = servers.iter().map(|passage| passage.site).collect();
                return self.dial_server(Wanted { at, id, card, host, port, what }, cards);
            }
            let site =
                self.canvas.nodes_in(&node.card.workspace).find(|site| decide::covers(site, &host, port));
            let mut entry = self.entry(Party::Card(card), Party::User, "tunnel.open", Verdict::Deny);
            entry.to = site.map_or_else(|| target.to_string(), |site| site.name().to_string());
            let refusal = format!("no arrow gives {} the site {target}", entry.from);
            if node.card.spec.paused || !decide::may_dial(node, &host) {
                let why = if node.card.spec.paused { "it is paused" } else { "it lacks the permission" };
                self.ledger.note(entry.because(format!("{what}: {why}")), &[]);
                return self.refuse_dial(at, id, &format!("the card cannot reach {target}: {why}"));
            }
            self.ledger.note(entry.because(format!("{what}: there is no arrow")), &[]);
            let next = self.request_site(card, host, port);
            return self.refuse_dial(at, id, &format!("{refusal}. To allow it, run: {next}"));
        };
        let open = Down::Open { id, literal: passage.literal, resolve_here: passage.only_public };
        self.open_tunnel(Wanted { at, id, card, host, port, what }, passage.permit, open.into());
    }

    pub(super) fn open_tunnel(&mut self, wanted: Wanted, permit: Permit, open: Frame<Down>) {
        let Wanted { at, id, host, port, what, .. } = wanted;
        self.open_way((at, id), Far::Host(host, port), &what, permit, open);
    }

    pub(super) fn open_way(
        &mut self,
        (at, id): (PortId, CallId),
        far: Far,
        what: &str,
        permit: Permit,
        open: Frame<Down>,
    ) {
        let (Some(arrow), Some(link)) = (permit.arrow(), self.ports.get(&at)) else { return };
        let is_full = link.tunnels.len() >= limits::TUNNELS || link.tunnels.contains_key(&id);
        let entry = self.entry(permit.from(), permit.to(), "tunnel.open", Verdict::Allow).because(what);
        let opened = if is_full { Err(full()) } else { self.deliver(permit, at, entry.clone(), open) };
        match opened {
            Ok(seq) => {
                let entry = Entry { arrow: Some(arrow), follows: Some(seq), ..entry };
                self.ports.entry(at).and_modify(|link| {
                    _ = link.tunnels.insert(id, Tunnel { arrow, far, request: None, entry, cut: None })
                });
            }
            Err(reason) => {
                self.ledger.note(
                    Entry { verdict: Verdict::Deny, ..entry }.because(format!("{what}: {reason}")),
                    &[],
                );
                self.refuse_dial(at, id, &reason);
            }
        }
    }

    pub(super) fn refuse_dial(&self, at: PortId, id: CallId, reason: &str) {
        self.notify(
            at,
            Frame::new(Down::Reply { id, outcome: Outcome::Failed }, format!("Quiver: {reason}")),
        );
    }

    pub(super) fn on_closed(&mut self, at: PortId, id: CallId, (sent, received): (u64, u64), end: End) {
        if let Some(tunnel) = self.ports.get_mut(&at).and_then(|link| link.tunnels.remove(&id)) {
            self.record_close(tunnel, Some(Traffic { sent, received }), end);
        }
    }

    pub(super) fn end_tunnels_at(&mut self, at: PortId) {
        let tunnels = self.ports.get_mut(&at).map(|link| std::mem::take(&mut link.tunnels));
        for tunnel in tunnels.unwrap_or_default().into_values() {
            self.record_close(
                tunnel,
                None,
                End::Failed("its proxy ended, so the bytes are not counted".into()),
            );
        }
    }

    fn record_close(&mut self, tunnel: Tunnel, traffic: Option<Traffic>, end: End) {
        let (op, verdict, why) = match end {
            _ if tunnel.cut.is_some() => ("tunnel.close", Verdict::Deny, ": its arrow is gone".into()),
            End::Done => ("tunnel.close", Verdict::Allow, String::new()),
            End::Failed(reason) => ("tunnel.close", Verdict::Allow, format!(": {reason}")),
            End::Refused(reason) => ("tunnel.open", Verdict::Deny, format!(": {reason}")),
        };
        let reason = match tunnel.far {
            Far::Host(host, port) => format!("{}{why}", Rule::exact(host, port)),
            Far::Socket(path) => format!("{}{why}", path.display()),
        };
        self.ledger.note(Entry { op: op.into(), verdict, traffic, ..tunnel.entry }.because(reason), &[]);
    }

    /// Cuts every tunnel that the canvas no longer allows.
    pub(super) fn review_tunnels(&mut self, effects: &mut Effects) {
        let now = Time::now();
        for link in self.ports.values_mut() {
            for (id, tunnel) in link.tunnels.iter_mut().filter(|(_, tunnel)| tunnel.cut.is_none()) {
                let may_stay = match (&tunnel.request, &tunnel.far) {
                    (Some(head), _) => decide::requests::may_go_on(&self.canvas, tunnel.arrow, head, now),
                    (None, Far::Host(host, port)) => {
                        decide::may_stay_open(&self.canvas, tunnel.arrow, host, *port, now)
                    }
                    (None, Far::Socket(path)) => {
                        decide::may_stay_joined(&self.canvas, tunnel.arrow, path, now)
                    }
                };
                if !may_stay {
                    link.outbox.push(Down::Cancel { id: *id });
                    tunnel.cut = Some(effects.await_or_close(&link.outbox));
                }
            }
        }
    }
}
