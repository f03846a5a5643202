//! What a community card may learn of another card without calling it, and the folder that it may use.

use wire::{ask::Topic, canvas::Arrow, grant, plan::Folder, time::Time};

use super::{Party, Permit};
use crate::{Canvas, Node, canvas::is_live};

/// What a community card lacks.
#[derive(Debug, PartialEq)]
pub enum Lack {
    Permission(&'static str),
    Arrow,
}

/// A community card is to learn something of another card, with this permission if it needs one.
pub fn learn(
    canvas: &Canvas,
    guest: &Node,
    other: &Node,
    permission: Option<&'static str>,
    now: Time,
) -> Result<Permit, Lack> {
    if let Some(permission) = permission.filter(|permission| !guest.may(permission)) {
        return Err(Lack::Permission(permission));
    }
    let lets_read =
        |arrow: &&Arrow| other.tools.iter().any(|entry| !entry.writes && entry.is_within(&arrow.terms));
    let arrow = canvas.arrow_giving(guest.card.id, other.card.id).filter(|_| guest.is_guest());
    let arrow = arrow.filter(|arrow| is_live(arrow, now)).filter(lets_read).ok_or(Lack::Arrow)?;
    Ok(Permit { from: Party::Card(other.card.id), to: Party::Card(guest.card.id), arrow: Some(arrow.id) })
}

/// The folder in which a community card's files are: the first that it has an arrow to. The permit is for answers.
pub fn folder(canvas: &Canvas, guest: &Node, writes: bool, now: Time) -> Result<(Permit, Folder), Lack> {
    let needed = if writes { grant::FS_WRITE } else { grant::FS_READ };
    if !guest.is_guest() || !guest.may(needed) {
        return Err(Lack::Permission(needed));
    }
    let found =
        canvas.gifts(guest, now).find_map(|(arrow, peer)| Some((arrow, peer.card.spec.folder.clone()?)));
    let (arrow, path) = found.filter(|(arrow, _)| !(writes && arrow.terms.read_only)).ok_or(Lack::Arrow)?;
    let permit =
        Permit { from: Party::Card(arrow.to), to: Party::Card(guest.card.id), arrow: Some(arrow.id) };
    Ok((
        permit,
        Folder { path, write: guest.may(grant::FS_WRITE) && !arrow.terms.read_only, git_write: false },
    ))
}

/// News of `other` for a community card. A built-in card's state needs no permission, but goes only along an arrow.
pub fn notice(canvas: &Canvas, guest: &Node, other: &Node, topic: Topic, now: Time) -> Option<Permit> {
    let (from, to) = (other.card.id, guest.card.id);
    let permission = match topic {
        Topic::Stored => {
            let identity = |node: &Node| node.card.spec.package.as_ref().map(|package| package.identity());
            let is_sibling = from != to && guest.is_guest() && identity(guest) == identity(other);
            return is_sibling.then_some(Permit {
                from: Party::Card(from),
                to: Party::Card(to),
                arrow: None,
            });
        }
        Topic::State => canvas.arrow_between(from, to).filter(|arrow| is_live(arrow, now)).map(|_| None)?,
        Topic::Activity => Some(other.kind.guard?.see),
        Topic::Output | Topic::Exit | Topic::Reply => Some(other.kind.guard?.read),
    };
    learn(canvas, guest, other, permission, now).ok()
}
