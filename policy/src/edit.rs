//! Checking what the user asks for, before it becomes a change. Each error says what to do next.

use wire::{
    canvas::{Arrow, Card, Terms},
    control::{CardRef, Wish},
    ids::{ArrowId, Name},
    kind::{Gift, Tools},
    limits,
    time::Time,
};

use crate::{
    Canvas, Node,
    delegate::{can_derive, is_within},
};

pub fn find<'a>(canvas: &'a Canvas, card: &CardRef) -> Result<&'a Node, String> {
    let CardRef { workspace, name } = card;
    canvas.named(workspace, name.as_str()).ok_or_else(|| {
        match canvas.workspaces().find(|other| canvas.named(other, name.as_str()).is_some()) {
            Some(other) => {
                format!("there is no card named {name} in workspace {workspace}; try --workspace {other}")
            }
            None => format!("there is no card named {name}; `{}` lists the cards", command(workspace, "ls")),
        }
    })
}

/// Two cards of one workspace.
pub fn find_both<'a>(canvas: &'a Canvas, a: &CardRef, b: Name) -> Result<(&'a Node, &'a Node), String> {
    Ok((find(canvas, a)?, find(canvas, &CardRef { workspace: a.workspace.clone(), name: b })?))
}

/// A name like `stem` that is not taken.
pub fn free_name(stem: &str, is_taken: impl Fn(&str) -> bool) -> Name {
    let plain: String =
        stem.chars().map(|c| if c.is_alphanumeric() || "._".contains(c) { c } else { '-' }).collect();
    let stem: String =
        plain.trim_matches(|c: char| !c.is_alphanumeric()).chars().take(limits::NAME_CHARS - 8).collect();
    let stem = if stem.parse::<Name>().is_ok() { &stem } else { "card" };
    let mut names = (1..).map(|number| if number == 1 { stem.into() } else { format!("{stem}-{number}") });
    let free = names.find(|name| !is_taken(name));
    free.and_then(|name| name.parse().ok()).unwrap_or_else(Name::default_workspace)
}

pub fn check_new_workspace(canvas: &Canvas, name: &Name) -> Result<(), String> {
    match canvas.workspaces().find(|other| *other == name) {
        Some(_) => Err(format!("there is already a workspace named {name}; use it with --workspace {name}")),
        None => Ok(()),
    }
}

pub fn check_workspace_removal(canvas: &Canvas, name: &Name) -> Result<(), String> {
    if *name == Name::default_workspace() {
        Err("the default workspace cannot be removed".into())
    } else if canvas.nodes_in(name).next().is_some() {
        Err(format!("{name} still has cards; remove them first, as `{}` lists them", command(name, "ls")))
    } else {
        check_workspace(canvas, name)
    }
}

pub fn check_workspace(canvas: &Canvas, name: &Name) -> Result<(), String> {
    match canvas.workspaces().find(|other| *other == name) {
        Some(_) => Ok(()),
        None => Err(format!("there is no workspace named {name}; `quiver workspace ls` lists them")),
    }
}

/// A `quiver` command for the user to run in this workspace.
pub fn command(workspace: &Name, words: &str) -> String {
    if *workspace == Name::default_workspace() {
        format!("quiver {words}")
    } else {
        format!("quiver {words} --workspace {workspace}")
    }
}

pub fn check_new(canvas: &Canvas, card: &Card) -> Result<(), String> {
    let Card { workspace, name, spec, .. } = card;
    let kind =
        canvas.kind(&card.kind).ok_or_else(|| format!("there is no kind of card called {:?}", card.kind))?;
    if let Some(other) = canvas.named(workspace, name.as_str()) {
        let remove = command(workspace, &format!("rm {name}"));
        return Err(format!(
            "there is already a {} card named {name}; choose another name, or `{remove}`",
            other.card.kind
        ));
    }
    if canvas.nodes().len() >= limits::CARDS {
        return Err(format!("there are already {} cards, which is the limit; remove some", limits::CARDS));
    }
    if matches!(kind.tools, Tools::ThirdParty) && !name.is_alias() {
        return Err(format!(
            "{name} cannot prefix tool names: use up to {} ASCII letters, digits, '-' and single inner '_', starting with a letter",
            limits::ALIAS_CHARS
        ));
    }
    crate::scope::check_site(spec)?;
    match kind.gives {
        Some(Gift::Folder) if !spec.folder.as_ref().is_some_and(|path| path.is_absolute()) => {
            Err("a folder card needs an absolute path".into())
        }
        Some(Gift::Site) if spec.settings.contains_key(wire::outside::SOCKET) && spec.hosts.is_empty() => {
            Ok(())
        }
        Some(Gift::Site) if !(1..=limits::HOSTS).contains(&spec.hosts.len()) => {
            Err(format!("a site card lists 1 to {} hosts; use more cards for more", limits::HOSTS))
        }
        _ => Ok(()),
    }
}

/// The arrow that joins two cards as wished. It replaces the one between them, or else has the id `fresh`.
pub fn connect(
    canvas: &Canvas,
    a: &Node,
    b: &Node,
    wish: &Wish,
    fresh: ArrowId,
    now: Time,
) -> Result<Arrow, String> {
    let (from, to, gift) = orient(a, b)?;
    // The ends whose tools the arrow can give.
    let serves = |taker: &Node, giver: &Node| match taker.gift_from(giver) {
        Some(Gift::Messages) => !giver.is_guest(),
        gift => gift == Some(Gift::Tools),
    };
    let is_two_way = [from.gift_from(to), to.gift_from(from)]
        .iter()
        .any(|it| matches!(it, Some(Gift::Messages | Gift::Ports)));
    let served = [(serves(from, to), to), (is_two_way && serves(to, from), from)];
    let served: Vec<_> = served.into_iter().filter_map(|(serves, node)| serves.then_some(node)).collect();
    let terms = Terms {
        read_only: wish.read_only,
        tools: wish.tools.as_deref().map(|names| own_names(&served, to, names)).transpose()?,
        ask: wish.ask.unwrap_or(served.iter().any(|node| node.is_third_party())),
        excused: Default::default(),
        until: wish.lasts.map(|span| now.after(span)),
        git_write: wish.git_write,
        scope: wish.scope.clone(),
    };
    if !suits(to, &from.kind) {
        return Err(format!(
            "{} cannot use a site with a token, which is for terminals, agents and servers; give it a plain site",
            from.name()
        ));
    }
    crate::scope::check(&terms.scope)?;
    check_terms(&served, to, gift, &terms, now)?;
    let (from, to) = (from.card.id, to.card.id);
    let before = canvas.arrow_between(from, to);
    let arrow =
        Arrow { id: before.map_or(fresh, |arrow| arrow.id), from, to, terms, maker: None, source: None };
    // A derived arrow that is only narrowed still goes with its source.
    let source = (before.and_then(|before| canvas.arrow(before.source?)))
        .filter(|source| is_within(&arrow.terms, &source.terms) && can_derive(canvas, &arrow, source));
    Ok(Arrow { source: source.map(|source| source.id), ..arrow })
}

/// A site with a token is not for community cards and browsers.
pub(crate) fn suits(giver: &Node, taker: &wire::kind::Kind) -> bool {
    giver.card.spec.credential.is_none()
        || !taker.takes.iter().any(|gift| matches!(gift, Gift::Messages | Gift::Ports))
}

/// The arrow between two cards. The drawn direction is tried first.
pub fn between<'a>(canvas: &'a Canvas, a: &Node, b: &Node) -> Result<&'a Arrow, String> {
    (canvas.arrow_between(a.card.id, b.card.id).or_else(|| canvas.arrow_between(b.card.id, a.card.id)))
        .ok_or_else(|| {
            let list = command(&a.card.workspace, "ls");
            format!("there is no arrow between {} and {}; `{list}` shows the arrows", a.name(), b.name())
        })
}

/// Which of two cards would gain from an arrow, which would give, and what.
pub(crate) fn orient<'a>(a: &'a Node, b: &'a Node) -> Result<(&'a Node, &'a Node, Gift), String> {
    if a.card.id == b.card.id {
        return Err("an arrow joins two different cards".into());
    }
    let ways = [(a, b), (b, a)];
    if let Some((from, site)) = ways.iter().find(|(from, to)| from.is_guest() && to.socket().is_some()) {
        return Err(format!(
            "{} is a Unix socket, which {} cannot use: it runs no program",
            site.name(),
            from.name()
        ));
    }
    match (a.gift_from(b), b.gift_from(a)) {
        (Some(Gift::Ports), Some(gift)) => return Ok((b, a, gift)),
        (Some(gift), _) => return Ok((a, b, gift)),
        // Messages follow the arrow as it was drawn.
        (None, Some(Gift::Messages)) => return Ok((a, b, Gift::Messages)),
        (None, Some(gift)) => return Ok((b, a, gift)),
        (None, None) => {}
    }
    let would_take =
        |(from, to): &&(&Node, &Node)| to.gives().is_some_and(|gift| from.kind.takes.contains(&gift));
    Err(match ways.iter().find(would_take) {
        Some((from, to)) => format!(
            "{} runs outside Quiver, so an arrow to {} could not be enforced; connect {1} to a terminal card, and that to {0}",
            from.name(),
            to.name()
        ),
        None => format!(
            "an arrow between {} ({}) and {} ({}) would give nothing: tools go to agents, and folders and sites to cards that run a program",
            a.name(),
            a.card.kind,
            b.name(),
            b.card.kind
        ),
    })
}

fn own_names(served: &[&Node], to: &Node, names: &[String]) -> Result<Vec<String>, String> {
    let own_name = |name: &String| match served.iter().find_map(|node| node.tools.by_either_name(name)) {
        Some(entry) => Ok(entry.tool.name.clone()),
        None if served.is_empty() && to.gives() == Some(Gift::Tools) => {
            Err("this arrow gives no tools, so --tools cannot narrow it; leave it out".into())
        }
        None => Err(no_such_tool(served.first().unwrap_or(&to), name)),
    };
    names.iter().map(own_name).collect()
}

/// Tells the user that a card lacks a tool, and which it has.
pub fn no_such_tool(node: &Node, tool: &str) -> String {
    let names: Vec<_> = node.tools.iter().map(|entry| entry.tool.name.as_str()).collect();
    match names[..] {
        _ if !node.tools.known => {
            format!("{} has not listed its tools yet; `quiver status` says why", node.name())
        }
        [] => format!("{} has no tools", node.name()),
        _ => format!(
            "{} has no tool {tool:?}; it has: {}",
            node.name(),
            wire::text::visible(&names.join(", "))
        ),
    }
}

/// A narrowing that cannot be enforced is refused.
fn check_terms(served: &[&Node], to: &Node, gift: Gift, terms: &Terms, now: Time) -> Result<(), String> {
    let stranger = served.iter().find(|node| node.is_third_party());
    let name = stranger.unwrap_or(&to).name();
    let problem = if terms.until.is_some_and(|until| until <= now) {
        "the arrow would expire at once; give --for a longer time".into()
    } else if terms.git_write && (gift != Gift::Folder || terms.read_only) {
        "--git-write is only for a writable folder; leave it out".into()
    } else if terms.ask && !matches!(gift, Gift::Tools | Gift::Messages | Gift::Key) {
        format!(
            "--ask cannot be enforced on {name}, which has no calls to ask about; use --for to limit it in time"
        )
    } else if !terms.scope.is_any() && to.card.spec.credential.is_none() {
        format!(
            "--method and --path cannot be enforced on {name}, which is no site with a token; leave them out"
        )
    } else if terms.read_only
        && gift != Gift::Folder
        && served.is_empty()
        && to.card.spec.credential.is_none()
    {
        format!("--read-only cannot be enforced on {name}: whatever reaches it can send to it; leave it out")
    } else if terms.read_only && stranger.is_some() {
        format!(
            "--read-only cannot be enforced on {name}: that a tool only reads is its own claim; name the tools with --tools"
        )
    } else if !served.is_empty()
        && stranger.is_none()
        && !served.iter().flat_map(|node| node.tools.iter()).any(|entry| entry.is_within(terms))
    {
        format!("the arrow would give none of {name}'s tools; narrow it less")
    } else {
        return Ok(());
    };
    Err(problem)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::testing::{NOW, World};

    fn refusal(a: &str, b: &str, wish: Wish) -> String {
        let world = World::new();
        connect(&world.canvas, world.node(a), world.node(b), &wish, ArrowId(1), NOW).unwrap_err()
    }

    #[test]
    fn either_drawing_direction_gives_the_same_arrow() {
        let mut world = World::new();
        let first = world.connect("pad", "agent", Wish::default());
        assert_eq!((first.from, first.to), (world.id("agent"), world.id("pad")));
        assert_eq!(world.connect("agent", "pad", Wish::default()), first);
    }

    #[test]
    fn an_arrow_that_gives_nothing_is_refused() {
        assert!(refusal("pad", "pad2", Wish::default()).contains("would give nothing"));
        assert!(refusal("srv", "pad", Wish::default()).contains("would give nothing"));
        assert!(refusal("pad", "pad", Wish::default()).contains("two different cards"));
        assert!(refusal("work", "agent", Wish::default()).contains("runs outside Quiver"));
        let wish = Wish { read_only: true, tools: Some(vec!["pad_write".into()]), ..Wish::default() };
        assert!(refusal("agent", "pad", wish).contains("would give none"));
    }

    #[test]
    fn a_narrowing_that_cannot_be_enforced_is_refused() {
        let read_only = || Wish { read_only: true, ..Wish::default() };
        assert!(refusal("agent", "srv", read_only()).contains("its own claim"));
        assert!(refusal("shell", "web", read_only()).contains("cannot be enforced"));
        assert!(
            refusal("shell", "work", Wish { ask: Some(true), ..Wish::default() })
                .contains("cannot be enforced")
        );
        assert!(
            refusal("shell", "work", Wish { tools: Some(vec!["x".into()]), ..Wish::default() })
                .contains("no tools")
        );
        assert!(
            refusal("shell", "work", Wish { git_write: true, ..read_only() }).contains("writable folder")
        );
        assert!(
            refusal("agent", "pad", Wish { lasts: Some(Duration::ZERO), ..Wish::default() })
                .contains("at once")
        );
        let typo = Wish { tools: Some(vec!["ecko".into()]), ..Wish::default() };
        assert!(refusal("agent", "srv", typo).ends_with("it has: echo, wipe"));
    }
}
