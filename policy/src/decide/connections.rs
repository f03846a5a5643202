//! The decision on each connection: to a site, to a Unix socket, or to a port of another card.

use std::{
    net::IpAddr,
    path::{Path, PathBuf},
};

use wire::{
    canvas::Arrow,
    grant,
    ids::{ArrowId, CardId, Name},
    kind::Gift,
    site::{Host, Rule},
    time::Time,
};

use super::{Party, Permit};
use crate::{Canvas, Node, canvas::is_live};

/// Leave to open one connection.
#[derive(Debug, PartialEq)]
pub struct Passage {
    pub permit: Permit,
    /// Or the card whose port it is.
    pub site: CardId,
    /// Only "any public site" covers it, so its address must be seen to be public.
    pub only_public: bool,
    /// The addresses that the site names literally for this port.
    pub literal: Vec<IpAddr>,
}

/// A card's program asks for a connection.
pub fn dial(canvas: &Canvas, node: &Node, host: &Host, port: u16, now: Time) -> Option<Passage> {
    let sites = canvas
        .gifts(node, now)
        .filter(|(_, site)| covers(site, host, port) && may_dial(node, host) && !node.card.spec.paused);
    let passages = sites.map(|(arrow, site)| {
        let listed = &site.card.spec.hosts;
        let only_public = listed.iter().filter(|rule| rule.covers(host, port)).all(Rule::is_any_public);
        let rules =
            listed.iter().filter(|rule| !only_public && rule.covers_port(port) && may_dial(node, &rule.host));
        Passage {
            permit: Permit {
                from: Party::Card(node.card.id),
                to: Party::Card(site.card.id),
                arrow: Some(arrow.id),
            },
            site: site.card.id,
            only_public,
            literal: rules.flat_map(|rule| rule.host.literal_addresses()).collect(),
        }
    });
    passages.max_by_key(|passage| (!passage.only_public, passage.literal.len()))
}

/// A card's program asks for a connection to the Unix socket of a site.
pub fn join(
    canvas: &Canvas,
    card: CardId,
    site: &Name,
    now: Time,
) -> Result<(Permit, PathBuf), &'static str> {
    let node =
        canvas.node(card).filter(|node| node.card.spec.program.is_some()).ok_or("it runs no program")?;
    let held = canvas.gifts(node, now).find(|(_, it)| it.name() == site);
    let (arrow, path) =
        held.and_then(|(arrow, it)| Some((arrow, it.socket()?))).ok_or("there is no arrow")?;
    let permit = Permit { from: Party::Card(card), to: Party::Card(arrow.to), arrow: Some(arrow.id) };
    if node.card.spec.paused { Err("it is paused") } else { Ok((permit, path.into())) }
}

/// Whether a connection that [`join`] allowed may go on.
pub fn may_stay_joined(canvas: &Canvas, arrow: ArrowId, socket: &Path, now: Time) -> bool {
    let arrow = canvas.arrow(arrow).filter(|arrow| is_live(arrow, now));
    arrow.and_then(|arrow| canvas.node(arrow.to)?.socket()) == Some(socket)
}

/// The cards whose own ports a loopback host can mean to this one.
pub fn servers(canvas: &Canvas, node: &Node, host: &Host, now: Time) -> Vec<Passage> {
    let is_open =
        |server: &Node| serves(server, node, host) && !node.card.spec.paused && !server.card.spec.paused;
    let passage = |(arrow, server): (&Arrow, &Node)| Passage {
        permit: Permit {
            from: Party::Card(node.card.id),
            to: Party::Card(server.card.id),
            arrow: Some(arrow.id),
        },
        site: server.card.id,
        only_public: false,
        literal: Vec::new(),
    };
    canvas.gifts(node, now).filter(|(_, server)| is_open(server)).map(passage).collect()
}

/// `localhost` can mean any card that gives its ports, and `NAME.localhost` only the one of that name.
fn serves(server: &Node, node: &Node, host: &Host) -> bool {
    let is_named =
        host.below_localhost().is_some_and(|name| name.eq_ignore_ascii_case(server.name().as_str()));
    node.gift_from(server) == Some(Gift::Ports) && (host.is_loopback() || is_named)
}

/// Whether a connection that this arrow allowed may go on.
pub fn may_stay_open(canvas: &Canvas, arrow: ArrowId, host: &Host, port: u16, now: Time) -> bool {
    let arrow = canvas.arrow(arrow).filter(|arrow| is_live(arrow, now));
    let ends = arrow.and_then(|arrow| canvas.node(arrow.from).zip(canvas.node(arrow.to)));
    ends.is_some_and(|(tail, head)| {
        (covers(head, host, port) && may_dial(tail, host))
            || serves(head, tail, host)
            || serves(tail, head, host)
    })
}

/// Whether the card has the permission for such a host, if it needs one.
pub fn may_dial(node: &Node, host: &Host) -> bool {
    node.may(if host.literal_addresses().is_empty() { grant::NETWORK } else { grant::NETWORK_LOCAL })
}

/// A site with a token gives no connection, only [`requests`](super::requests).
pub fn covers(site: &Node, host: &Host, port: u16) -> bool {
    site.card.spec.credential.is_none() && site.card.spec.hosts.iter().any(|rule| rule.covers(host, port))
}

#[cfg(test)]
mod tests {
    use wire::{canvas::Change, control::Wish};

    use super::*;
    use crate::testing::{NOW, World};

    #[test]
    fn any_public_site_lends_no_name_the_addresses_that_are_listed_beside_it() {
        let mut world = World::new();
        let mut site = world.node("web").card.clone();
        site.spec.hosts.push("*".parse().unwrap());
        world.canvas.apply(Change::PutCard(site.into()));
        world.connect("shell", "web", Wish::default());
        let way = |host: &str| {
            let passage = dial(&world.canvas, world.node("shell"), &host.parse().unwrap(), 443, NOW)?;
            Some((passage.only_public, passage.literal.len()))
        };
        assert_eq!(
            ["other.test", "a.web.test", "10.0.0.1"].map(way),
            [Some((true, 0)), Some((false, 1)), None]
        );
    }

    #[test]
    fn a_connection_needs_a_site_and_ends_with_its_arrow() {
        let mut world = World::new();
        let host: Host = "a.web.test".parse().unwrap();
        assert_eq!(dial(&world.canvas, world.node("shell"), &host, 443, NOW), None);
        let arrow = world.connect("shell", "web", Wish::default()).id;
        let passage = dial(&world.canvas, world.node("shell"), &host, 443, NOW).unwrap();
        assert_eq!(passage.literal, ["192.0.2.1".parse::<IpAddr>().unwrap()]);
        assert_eq!(dial(&world.canvas, world.node("shell"), &host, 5432, NOW), None);
        assert_eq!(dial(&world.canvas, world.node("srv"), &host, 443, NOW), None);
        assert!(may_stay_open(&world.canvas, arrow, &host, 443, NOW));
        world.disconnect("shell", "web");
        assert!(!may_stay_open(&world.canvas, arrow, &host, 443, NOW));
    }
}
