//! What a card may do to the canvas unasked. It can share authority, and never create it.
//!
//! A card *holds* its own arrows. Unasked, it gives what it holds, on the same terms or narrower ones, to cards
//! that it spawned. Each such arrow names its source, and follows that when it is narrowed or removed.

#[cfg(test)]
mod tests;

use wire::{
    ask::{Drawn, Seen, Survey},
    canvas::{Arrow, Card, Change, Terms},
    control::Wish,
    grant,
    ids::{ArrowId, CardId, Name},
    kind::Gift,
    limits,
    time::Time,
};

use crate::{Canvas, Node, canvas::is_live, edit, reach};

#[derive(Debug, PartialEq)]
pub enum Ruling {
    /// It is within what the card holds.
    Draw(Arrow),
    /// The user has drawn it already, on these terms.
    Exists(Arrow),
    /// Only the user can draw it.
    Ask(Arrow),
}

/// Whether `terms` allow nothing that `limit` does not. What the user has excused does not count.
pub fn is_within(terms: &Terms, limit: &Terms) -> bool {
    Terms { excused: terms.excused.clone(), ..narrowed(terms, limit) } == *terms
}

/// What both allow.
fn narrowed(terms: &Terms, limit: &Terms) -> Terms {
    let read_only = terms.read_only || limit.read_only;
    Terms {
        read_only,
        tools: match (&terms.tools, &limit.tools) {
            (Some(ours), Some(theirs)) => {
                Some(ours.iter().filter(|tool| theirs.contains(tool)).cloned().collect())
            }
            (ours, theirs) => ours.clone().or(theirs.clone()),
        },
        ask: terms.ask || limit.ask,
        excused: Default::default(),
        until: terms.until.into_iter().chain(limit.until).min(),
        git_write: terms.git_write && limit.git_write && !read_only,
        scope: crate::scope::narrowed(&terms.scope, &limit.scope),
    }
}

/// The card that spawned this one, the one that spawned that, and so on.
pub fn makers<'a>(canvas: &'a Canvas, node: &'a Node) -> impl Iterator<Item = &'a Node> {
    // A maker is older than what it made, so this ends.
    let maker = |node: &&'a Node| canvas.node(node.card.spec.maker.filter(|maker| *maker < node.card.id)?);
    std::iter::successors(Some(node), maker).skip(1)
}

/// All that a card has spawned, down the whole chain, oldest first.
pub fn team<'a>(canvas: &'a Canvas, lead: &'a Node) -> impl Iterator<Item = &'a Node> {
    (canvas.nodes_in(&lead.card.workspace))
        .filter(|node| makers(canvas, node).any(|it| it.card.id == lead.card.id))
}

pub fn may_edit(lead: &Node) -> Result<(), String> {
    let name = lead.name();
    if lead.card.spec.paused {
        Err(format!("{name} is paused"))
    } else if lead.card.spec.canvas_mode && lead.takes(Gift::Tools) {
        Ok(())
    } else {
        let on = edit::command(&lead.card.workspace, &format!("set {name} --canvas-mode on"));
        Err(format!("{name} is not in canvas mode; the user can change that with `{on}`"))
    }
}

pub fn may_spawn(lead: &Node) -> Result<(), String> {
    match lead.is_guest() {
        true if lead.may(grant::CANVAS_SPAWN) && !lead.card.spec.paused => Ok(()),
        true => Err(format!("{} lacks the permission {}", lead.name(), grant::CANVAS_SPAWN)),
        false => may_edit(lead),
    }
}

/// Whether there is room for one more card under this one.
pub fn check_room(canvas: &Canvas, lead: &Node) -> Result<(), String> {
    let root = makers(canvas, lead).last().unwrap_or(lead);
    let most = if root.is_guest() { limits::SPAWNED_BY_PACKAGE } else { limits::SPAWNED };
    if makers(canvas, lead).count() >= limits::SPAWN_DEPTH {
        Err(format!("{} is at the limit of {} levels of spawned cards", lead.name(), limits::SPAWN_DEPTH))
    } else if team(canvas, root).count() >= most {
        Err(format!("{} has {most} spawned cards, which is the limit; remove some first", root.name()))
    } else {
        Ok(())
    }
}

/// The folders and sites that a new card starts with: its maker's, or those of them in `only`.
///
/// Only a card with the same login gets the hosts of its maker's model. The ids are yet to be given.
pub fn inherited(
    canvas: &Canvas,
    lead: &Node,
    new: &Card,
    only: Option<&[Name]>,
    now: Time,
) -> Result<Vec<Arrow>, String> {
    let places =
        || canvas.gifts(lead, now).filter(|(_, it)| matches!(it.gives(), Some(Gift::Folder | Gift::Site)));
    if let Some(name) = only.into_iter().flatten().find(|name| places().all(|(_, it)| it.name() != *name)) {
        return Err(format!("{} holds no folder or site named {name}, so it cannot share one", lead.name()));
    }
    let cli = |card: &Card| (card.kind.clone(), card.spec.settings.get(wire::canvas::CLI).cloned());
    let is_shared = |place: &Node| match place.card.spec.model_host {
        true => cli(new) == cli(&lead.card),
        false => only.is_none_or(|only| only.contains(place.name())),
    };
    let takes = |place: &Node| {
        canvas
            .kind(&new.kind)
            .zip(place.gives())
            .is_some_and(|(it, gift)| it.takes.contains(&gift) && edit::suits(place, it))
    };
    let derive = |(held, _): (&Arrow, &Node)| Arrow {
        from: new.id,
        terms: narrowed(&held.terms, &held.terms),
        maker: Some(lead.card.id),
        source: Some(held.id),
        ..held.clone()
    };
    Ok(places().filter(|(_, place)| takes(place) && is_shared(place)).map(derive).collect())
}

/// `lead` wants an arrow between two cards of its workspace.
pub fn connect(
    canvas: &Canvas,
    lead: &Node,
    (a, b): (&Node, &Node),
    wish: &Wish,
    fresh: ArrowId,
    now: Time,
) -> Result<Ruling, String> {
    may_edit(lead)?;
    let held =
        |node: &Node| canvas.arrow_giving(lead.card.id, node.card.id).filter(|arrow| is_live(arrow, now));
    // The cause would list the tools of a card that the agent may not know.
    let is_known = [a, b].iter().all(|node| node.card.id == lead.card.id || held(node).is_some());
    let wished = edit::connect(canvas, a, b, wish, fresh, now).map_err(|why| match wish.tools {
        Some(_) if !is_known => "the arrow cannot be narrowed to these tools; leave out `tools`".into(),
        _ => why,
    })?;
    let (Some(taker), Some(giver)) = (canvas.node(wished.from), canvas.node(wished.to)) else {
        return Err("the card was removed".into());
    };
    // Port messages go only along their arrow.
    let existing = match taker.is_guest() && giver.is_guest() {
        true => canvas.arrow_between(wished.from, wished.to),
        false => canvas.arrow_giving(wished.from, wished.to),
    };
    match existing.filter(|arrow| is_live(arrow, now)) {
        Some(arrow) if arrow.maker == Some(lead.card.id) && arrow.source.is_some() => {}
        // Whether it asks and how long it lasts are the user's business, unless the wish names them.
        Some(arrow @ Arrow { terms, .. })
            if is_within(
                &Terms {
                    ask: wish.ask.unwrap_or(terms.ask),
                    until: wished.terms.until.or(terms.until),
                    ..wished.terms.clone()
                },
                terms,
            ) =>
        {
            return Ok(Ruling::Exists(arrow.clone()));
        }
        Some(_) => return Ok(Ruling::Ask(wished)),
        None => {}
    }
    let is_own = taker.card.spec.maker == Some(lead.card.id) && held(taker).is_some();
    let Some(source) = held(giver).filter(|_| is_own) else { return Ok(Ruling::Ask(wished)) };
    // Left unsaid, a term is as the card holds it. One that is wished for and not held is the user's to give.
    let ask = wish.ask.unwrap_or(source.terms.ask);
    let wants_more = (wish.git_write && !source.terms.git_write)
        || (source.terms.ask && !ask)
        || wished.terms.tools.iter().flatten().any(|tool| !gives_tool(giver, &source.terms, tool));
    let terms = narrowed(&Terms { ask, ..wished.terms.clone() }, &source.terms);
    let arrow = Arrow { terms, maker: Some(lead.card.id), source: Some(source.id), ..wished.clone() };
    Ok(if wants_more || !can_derive(canvas, &arrow, source) {
        Ruling::Ask(wished)
    } else {
        Ruling::Draw(arrow)
    })
}

fn gives_tool(giver: &Node, terms: &Terms, tool: &str) -> bool {
    giver.tools.by_own_name(tool).is_some_and(|entry| entry.is_within(terms))
}

fn is_whole(Arrow { terms, .. }: &Arrow) -> bool {
    !(terms.read_only || terms.tools.is_some() || terms.ask)
}

/// The source must be the arrow that counts for its holder, which may have two to a community card.
///
/// Terms on tools say nothing about ports, so another gift can come only from an arrow that is not narrowed. An
/// arrow that works both ways also gives away the card at its tail, so that must be held whole, and for as long.
pub(crate) fn can_derive(canvas: &Canvas, arrow: &Arrow, source: &Arrow) -> bool {
    let lasts =
        |it: &Arrow| it.terms.until.is_none_or(|end| arrow.terms.until.is_some_and(|ours| ours <= end));
    let holder = if source.to == arrow.to { source.from } else { source.to };
    let [Some(holder), Some(taker), Some(giver)] = [holder, arrow.from, arrow.to].map(|id| canvas.node(id))
    else {
        return false;
    };
    let (gift, held) = (taker.gift_from(giver), canvas.arrow_giving(holder.card.id, arrow.from));
    gift.is_some()
        && canvas.arrow_giving(holder.card.id, arrow.to).is_some_and(|it| it.id == source.id)
        && (gift == holder.gift_from(giver) || is_whole(source))
        && (!giver.gains_from_tail(taker) || held.is_some_and(|held| is_whole(held) && lasts(held)))
}

/// The arrow that `lead` may remove between two cards.
pub fn disconnect<'a>(canvas: &'a Canvas, lead: &Node, a: &Node, b: &Node) -> Result<&'a Arrow, String> {
    may_edit(lead)?;
    Some(edit::between(canvas, a, b)?).filter(|arrow| arrow.maker == Some(lead.card.id)).ok_or_else(|| {
        format!(
            "{} did not draw the arrow between {} and {}; ask the user to remove it",
            lead.name(),
            a.name(),
            b.name()
        )
    })
}

/// The cards that go when `lead` removes one, youngest first.
pub fn remove<'a>(canvas: &'a Canvas, lead: &Node, card: &'a Node) -> Result<Vec<&'a Node>, String> {
    may_edit(lead)?;
    let (lead_id, name) = (lead.card.id, card.name());
    if !makers(canvas, card).any(|maker| maker.card.id == lead_id) {
        return Err(format!("{} did not spawn {name}; ask the user to remove it", lead.name()));
    }
    // A card that the user has taken away from its maker, even in part, is the user's. So is all that it spawned.
    let is_held = |node: &Node| {
        node.card.spec.maker.and_then(|it| canvas.arrow_giving(it, node.card.id)).is_some_and(is_whole)
    };
    let mut going: Vec<_> = [card].into_iter().chain(team(canvas, card)).collect();
    let between = makers(canvas, card).take_while(|maker| maker.card.id != lead_id);
    if let Some(taken) = between.chain(going.iter().copied()).find(|node| !is_held(node)) {
        return Err(format!(
            "{} is no longer held, without narrowing, by the card that spawned it; ask the user to remove {name}",
            taken.name()
        ));
    }
    going.reverse();
    Ok(going)
}

/// The next change that keeps a derived arrow within its source, if one is not.
pub fn next_loss(canvas: &Canvas) -> Option<(&Arrow, Change)> {
    canvas.derived_arrows().find_map(|arrow| {
        let change = match canvas.arrow(arrow.source?).filter(|source| can_derive(canvas, arrow, source)) {
            Some(source) if is_within(&arrow.terms, &source.terms) => return None,
            Some(source) => {
                Change::PutArrow(Arrow { terms: narrowed(&arrow.terms, &source.terms), ..arrow.clone() })
            }
            None => Change::RemoveArrow(arrow.id),
        };
        Some((arrow, change))
    })
}

/// Names and kinds. Paths, hosts and tools are told only of the cards that `lead` holds.
pub fn survey(canvas: &Canvas, lead: &Node, now: Time) -> Result<Survey, String> {
    may_edit(lead)?;
    let nodes = || canvas.nodes_in(&lead.card.workspace).filter(|node| !node.card.spec.temporary);
    let name = |id: CardId| canvas.node(id).map(|node| node.name().clone());
    let seen = |node: &Node| Seen {
        name: node.name().clone(),
        kind: node.card.kind.clone(),
        spawned_by: node.card.spec.maker.and_then(name),
        gives_you: (canvas.arrow_giving(lead.card.id, node.card.id).filter(|arrow| is_live(arrow, now)))
            .map(|arrow| reach::describe(arrow, lead, node)),
        state: None,
    };
    let drawn = |arrow: &Arrow| {
        Some(Drawn {
            from: name(arrow.from)?,
            to: name(arrow.to)?,
            drawn_by_you: arrow.maker == Some(lead.card.id),
        })
    };
    let arrows =
        nodes().flat_map(|node| canvas.arrows_at(node.card.id).filter(|arrow| arrow.from == node.card.id));
    Ok(Survey {
        cards: nodes().map(seen).collect(),
        arrows: arrows.filter_map(drawn).collect(),
        pending: Vec::new(),
    })
}
