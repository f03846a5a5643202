//! Requests to a site with a token. Each is a tunnel of its own, and the token comes with the leave to open it.

use policy::{
    decide::{self, Party, Passage, requests},
    edit,
};
use wire::{
    credential::{Head, Token},
    host::Down,
    ids::{CallId, CardId},
    record::{Entry, Verdict},
    site::{Host, Rule},
    text,
    time::Time,
};

use super::{PortId, Router, servers::Wanted};

impl Router {
    pub(super) fn on_request(
        &mut self,
        at: PortId,
        id: CallId,
        card: CardId,
        (host, port): (Host, u16),
        head: Head,
    ) {
        let Some(node) = self.canvas.node(card) else { return };
        let how = text::clip(&format!("{} {}", head.method, head.path), 256).into_owned();
        let what = format!("{how} to {}", Rule::exact(host.clone(), port));
        let decided = requests::request(&self.canvas, node, (&host, port), &head, Time::now());
        let wanted = Wanted { at, id, card, host, port, what };
        let Passage { permit, site, literal, .. } = match decided {
            Ok(passage) => passage,
            Err(refusal) => {
                return match refusal.callee {
                    Some(site) => self.refuse_request(&wanted, site, &refusal.reason),
                    None => self.on_dial(at, id, card, (wanted.host, port), how),
                };
            }
        };
        let Some(found) = self.canvas.node(site).map(|node| &node.card) else { return };
        let Some(credential) = &found.spec.credential else {
            return self.on_dial(at, id, card, (wanted.host, port), how);
        };
        let renewal = edit::command(&found.workspace, &format!("token {}", found.name));
        let Some(value) = self.shared.vault.site_token(site) else {
            let reason = format!("its token is not at hand; the user can give one with `{renewal}`");
            return self.refuse_request(&wanted, site, &reason);
        };
        let token = Token { value, user: credential.user.clone(), renewal };
        self.open_tunnel(wanted, permit, Down::Signed { id, literal, token }.into());
        if let Some(tunnel) = self.ports.get_mut(&at).and_then(|link| link.tunnels.get_mut(&id)) {
            tunnel.request.get_or_insert(head);
        }
    }

    /// Refuses a plain connection to a host that the card has only with a token. Returns whether that is so.
    pub(super) fn refuse_unseen(&mut self, wanted: &Wanted) -> bool {
        let Some(node) = self.canvas.node(wanted.card) else { return false };
        let (host, port, now) = (&wanted.host, wanted.port, Time::now());
        let site =
            requests::signers(&self.canvas, node, host, port, now).first().map(|(_, site)| site.card.id);
        let Some(site) = site.filter(|_| decide::dial(&self.canvas, node, host, port, now).is_none()) else {
            return false;
        };
        let restart = edit::command(&node.card.workspace, &format!("restart {}", node.name()));
        let reason = format!(
            "a site with a token takes only HTTPS, from a card that started with it; try `{restart}`"
        );
        self.refuse_request(wanted, site, &reason);
        true
    }

    fn refuse_request(&mut self, wanted: &Wanted, site: CardId, reason: &str) {
        let entry = self.entry(Party::Card(wanted.card), Party::Card(site), "tunnel.open", Verdict::Deny);
        let arrow = self.canvas.arrow_giving(wanted.card, site).map(|arrow| arrow.id);
        let reason = format!("{}: {reason}", wanted.what);
        self.ledger.note(Entry { arrow, ..entry }.because(&reason), &[]);
        self.refuse_dial(wanted.at, wanted.id, &format!("refused {reason}"));
    }
}
