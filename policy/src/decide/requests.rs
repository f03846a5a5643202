//! The decision on each request to a host for which net-host ends TLS.

use wire::{
    canvas::Arrow,
    credential::{self, Head},
    ids::ArrowId,
    site::Host,
    time::Time,
};

use super::{Party, Passage, Permit, Refusal, dial};
use crate::{Canvas, Node, canvas::is_live, scope};

/// The card's arrows to sites with a token for this host.
pub fn signers<'a>(
    canvas: &'a Canvas,
    node: &'a Node,
    host: &Host,
    port: u16,
    now: Time,
) -> Vec<(&'a Arrow, &'a Node)> {
    let is_for = |site: &Node| credential::target(&site.card.spec) == Some((host, port));
    let mut found: Vec<_> = canvas.gifts(node, now).filter(|(_, site)| is_for(site)).collect();
    found.sort_by_key(|(arrow, _)| arrow.id);
    found
}

/// The oldest arrow that allows the request gives its site's token. Failing that, a plain site lets it go without one.
pub fn request(
    canvas: &Canvas,
    node: &Node,
    (host, port): (&Host, u16),
    head: &Head,
    now: Time,
) -> Result<Passage, Refusal> {
    let mut refusal = None;
    for (arrow, site) in signers(canvas, node, host, port, now) {
        let (from, to) = (Party::Card(node.card.id), Party::Card(site.card.id));
        let paused = node.card.spec.paused.then(|| format!("{} is paused", node.name()));
        let Some(reason) = paused.or_else(|| objection(arrow, site, head)) else {
            return Ok(Passage {
                permit: Permit { from, to, arrow: Some(arrow.id) },
                site: site.card.id,
                only_public: false,
                literal: site.card.spec.hosts.iter().flat_map(|rule| rule.host.literal_addresses()).collect(),
            });
        };
        refusal.get_or_insert(Refusal::unseen(Some(site), Some(arrow), reason).seen());
    }
    dial(canvas, node, host, port, now)
        .ok_or_else(|| refusal.unwrap_or_else(|| Refusal::unseen(None, None, "there is no arrow").seen()))
}

/// Whether a request that went with the token of this arrow's site may go on.
pub fn may_go_on(canvas: &Canvas, arrow: ArrowId, head: &Head, now: Time) -> bool {
    let arrow = canvas.arrow(arrow).filter(|arrow| is_live(arrow, now));
    arrow
        .is_some_and(|arrow| canvas.node(arrow.to).is_some_and(|site| objection(arrow, site, head).is_none()))
}

fn objection(arrow: &Arrow, site: &Node, head: &Head) -> Option<String> {
    let (name, terms) = (site.name(), &arrow.terms);
    let Some(own) = &site.card.spec.credential else { return Some(format!("{name} has no token")) };
    (scope::objection(own.read_only, &own.scope, head).map(|why| format!("the site {name} {why}"))).or_else(
        || {
            scope::objection(terms.read_only, &terms.scope, head)
                .map(|why| format!("the arrow to {name} {why}"))
        },
    )
}
