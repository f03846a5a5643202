//! What a card can touch, directly and through other cards, in words.

use std::collections::{BTreeSet, VecDeque};

use wire::{
    canvas::{Arrow, Toolchain},
    ids::Name,
    kind::Gift,
    time::Time,
    view::{ArrowView, Reach, Reached, Why},
};

use crate::{Canvas, Node, edit, tools::may_use};

/// What every program has.
pub const ALWAYS: [&str; 2] = ["system folders (read-only)", "a private home and temporary folder"];

pub fn arrow_view(canvas: &Canvas, arrow: &Arrow) -> Option<ArrowView> {
    let (from, to) = (canvas.node(arrow.from)?, canvas.node(arrow.to)?);
    Some(ArrowView {
        id: arrow.id,
        workspace: from.card.workspace.clone(),
        from: from.name().clone(),
        to: to.name().clone(),
        gift: from.gift_from(to).or(to.gift_from(from)).or(to.gives())?,
        gives: describe_whole(arrow, from, to),
        terms: arrow.terms.clone(),
        maker: arrow.maker.and_then(|id| canvas.node(id)).map(|node| node.name().clone()),
        source: arrow.source,
    })
}

/// What an arrow gives, with what it gives in return.
pub fn describe_whole(arrow: &Arrow, from: &Node, to: &Node) -> String {
    let there = from
        .gift_from(to)
        .map_or("its content, whenever that changes".into(), |_| gift_words(arrow, from, to));
    let back = to.gains_from_tail(from) && !(from.is_guest() && to.is_guest());
    let back =
        if back { format!("; {} gets {}", to.name(), gift_words(arrow, to, from)) } else { String::new() };
    there + &back + &terms_words(arrow)
}

/// What an arrow gives the card at one end.
pub fn describe(arrow: &Arrow, taker: &Node, giver: &Node) -> String {
    gift_words(arrow, taker, giver) + &terms_words(arrow)
}

fn gift_words(arrow: &Arrow, taker: &Node, to: &Node) -> String {
    let (terms, spec) = (&arrow.terms, &to.card.spec);
    let gift = taker.gift_from(to);
    let tools =
        || list(to.tools.iter().filter(|entry| entry.is_within(terms)).map(|entry| &entry.public_name));
    if let Some(words) = crate::outside::gift_words(to, tools) {
        words
    } else if gift == Some(Gift::Ports) {
        format!("the ports that {} listens on", to.name())
    } else if gift == Some(Gift::Messages) && to.is_guest() {
        if arrow.to == to.card.id { "port messages to it" } else { "its port messages" }.into()
    } else if gift == Some(Gift::Messages) {
        let allowed = to.tools.iter().filter(|entry| entry.is_within(terms) && may_use(taker, to, entry));
        match list(allowed.map(|entry| &entry.public_name)) {
            names if !names.is_empty() => format!("by its permissions, {names}"),
            _ if to.kind.guard.is_some_and(|guard| taker.may(guard.see)) => {
                format!("the status of {}", to.name())
            }
            _ => format!("no use of {} until it has a permission for that", to.name()),
        }
    } else if let Some(path) = &spec.folder {
        let access = match (terms.read_only, terms.git_write) {
            (true, _) => "read-only",
            (false, false) => "read-write",
            (false, true) => "read-write, git folders too",
        };
        format!("the folder {} ({access})", path.display())
    } else if let Some(words) = crate::scope::in_words(spec, terms) {
        words
    } else if to.kind.gives == Some(Gift::Site) {
        format!("connections to {}", list(spec.hosts.iter().map(wire::site::Rule::in_words)))
    } else if !to.tools.known {
        terms
            .tools
            .as_ref()
            .map_or("all of its tools".into(), |names| format!("only these tools: {}", list(names.iter())))
    } else {
        let names: Vec<_> =
            to.tools.iter().filter(|entry| entry.is_within(terms)).map(|entry| &entry.public_name).collect();
        match names.len() {
            0 => "its tools, of which it has none now".into(),
            1 => format!("the tool {}", names[0]),
            count if count > 4 && terms.tools.is_none() => format!("its {count} tools"),
            _ => format!("the tools {}", list(names.iter())),
        }
    }
}

fn terms_words(Arrow { terms, .. }: &Arrow) -> String {
    let mut words = String::new();
    if terms.ask {
        words += ", asking before each call";
        if !terms.excused.is_empty() {
            words += &format!(" except to {}", list(terms.excused.keys()));
        }
    }
    if let Some(until) = terms.until {
        words += &format!(", until {until}");
    }
    words
}

fn list(items: impl Iterator<Item = impl ToString>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// An arrow to a process lends all that the process reaches, unless it can only watch.
fn lends(arrow: &Arrow, taker: &Node, giver: &Node) -> bool {
    let can_act = match (taker.gift_from(giver), giver.kind.guard) {
        (Some(Gift::Messages), Some(guard)) => taker.may(guard.write),
        (Some(Gift::Messages), None) => arrow.to == giver.card.id,
        _ => true,
    };
    giver.is_process() && can_act && !arrow.terms.read_only
}

/// Every card within reach, nearest first. A card that is reached on several terms is listed once for each.
pub(crate) fn reached(canvas: &Canvas, start: &Node, now: Time) -> Vec<Reached> {
    walk(canvas, start, canvas.gifts(start, now).collect(), now)
}

fn walk<'a>(
    canvas: &'a Canvas,
    start: &'a Node,
    first: Vec<(&'a Arrow, &'a Node)>,
    now: Time,
) -> Vec<Reached> {
    let mut found = Vec::new();
    let mut listed = BTreeSet::new();
    let mut entered = BTreeSet::from([start.card.id]);
    let mut queue = VecDeque::from([(start, first, vec![start.name().clone()])]);
    let mut folders = Vec::new();
    while let Some((taker, gifts, way)) = queue.pop_front() {
        for (arrow, node) in gifts {
            let (gives, path) = (describe(arrow, taker, node), extended(&way, node));
            if lends(arrow, taker, node) && entered.insert(node.card.id) {
                queue.push_back((node, canvas.gifts(node, now).collect(), path.clone()));
            }
            if node.card.id != start.card.id && listed.insert((node.card.id, gives.clone())) {
                if node.card.spec.folder.is_some() {
                    folders.push((arrow, node, path.clone()));
                }
                found.push(step(node, gives, path, false));
            }
        }
    }
    for (arrow, folder, way) in folders {
        for other in sharers(canvas, arrow, folder, now).filter(|other| entered.insert(other.card.id)) {
            let gives = format!("whatever passes through the folder {}, which both have", folder.name());
            found.push(step(other, gives, extended(&way, other), true));
        }
    }
    found
}

fn extended(way: &[Name], node: &Node) -> Vec<Name> {
    way.iter().chain([node.name()]).cloned().collect()
}

fn step(node: &Node, gives: String, path: Vec<Name>, shared_folder: bool) -> Reached {
    let (kind, model_host) = (node.card.kind.clone(), node.card.spec.model_host);
    Reached { card: node.name().clone(), kind, gives, path, shared_folder, model_host }
}

/// The cards, in any workspace, whose folders overlap this one, where at least one side can write.
fn sharers<'a>(
    canvas: &'a Canvas,
    ours: &'a Arrow,
    folder: &'a Node,
    now: Time,
) -> impl Iterator<Item = &'a Node> {
    canvas.nodes().filter(move |other| {
        canvas.gifts(other, now).any(|(theirs, peer)| {
            let paths = folder.card.spec.folder.as_ref().zip(peer.card.spec.folder.as_ref());
            let overlap = paths.is_some_and(|(a, b)| a.starts_with(b) || b.starts_with(a));
            overlap && !(ours.terms.read_only && theirs.terms.read_only)
        })
    })
}

/// What this arrow lends, beyond the card that it points at.
pub fn through(canvas: &Canvas, arrow: &Arrow, now: Time) -> Vec<Reached> {
    let ends = canvas.node(arrow.from).zip(canvas.node(arrow.to)).filter(|(from, to)| lends(arrow, from, to));
    let steps = ends.into_iter().flat_map(|(from, to)| walk(canvas, from, vec![(arrow, to)], now));
    steps.filter(|step| step.path.len() > 2).collect()
}

/// The same, less what its holder reaches already.
pub fn lent_by(canvas: &Canvas, arrow: &Arrow, now: Time) -> Vec<Reached> {
    let mut lent = through(canvas, arrow, now);
    if let Some(from) = canvas.node(arrow.from).filter(|_| !lent.is_empty()) {
        let had = reached(canvas, from, now);
        lent.retain(|new| !had.iter().any(|old| old.card == new.card && old.gives == new.gives));
    }
    lent
}

/// All that an arrow which is not drawn yet would let the card at its tail reach, and that it does not now.
pub fn opened_by(canvas: &Canvas, arrow: &Arrow, now: Time) -> Vec<Reached> {
    let Some((from, to)) = canvas.node(arrow.from).zip(canvas.node(arrow.to)) else { return Vec::new() };
    let had = reached(canvas, from, now);
    let mut opened = walk(canvas, from, vec![(arrow, to)], now);
    if to.gains_from_tail(from) {
        opened.extend(walk(canvas, to, vec![(arrow, from)], now));
    }
    opened.retain(|new| {
        new.path.first() != Some(from.name())
            || !had.iter().any(|old| old.card == new.card && old.gives == new.gives)
    });
    opened
}

pub fn reach(canvas: &Canvas, node: &Node, ambient: &Toolchain, now: Time) -> Reach {
    let reaches = reached(canvas, node, now);
    let names = |gift, model_host| {
        let gives = |step: &&Reached| canvas.kind(&step.kind).is_some_and(|kind| kind.gives == Some(gift));
        let steps = reaches.iter().filter(gives).filter(|step| step.model_host == model_host);
        list(steps.map(|step| &step.card).collect::<BTreeSet<_>>().iter())
    };
    let (folders, sites, models) =
        (names(Gift::Folder, false), names(Gift::Site, false), names(Gift::Site, true));
    let name = node.name();
    let mut warnings = Vec::new();
    if node.is_unconfined() {
        warnings.push(format!("{name} runs outside Quiver, so it also reaches all that you do"));
    }
    let others = reaches.iter().filter_map(|step| canvas.named(&node.card.workspace, step.card.as_str()));
    warnings.extend(others.chain([node]).filter_map(crate::outside::warning).collect::<BTreeSet<_>>());
    if !folders.is_empty() && !sites.is_empty() {
        warnings.push(format!("{name} can read a private folder ({folders}) and send to a site ({sites})"));
    }
    if !folders.is_empty() && !models.is_empty() {
        warnings.push(format!(
            "what {name} reads in a private folder ({folders}) can go to a model host ({models})"
        ));
    }
    Reach {
        card: name.clone(),
        unconfined: node.is_unconfined() || node.runs_outside(),
        reaches,
        given: given(canvas, node, ambient),
        warnings,
    }
}

/// What a card has without an arrow. This list is closed.
fn given(canvas: &Canvas, node: &Node, ambient: &Toolchain) -> Vec<String> {
    if let Some(package) = node.card.spec.package.as_ref().filter(|_| node.is_guest()) {
        let shared = format!("the storage that all cards of the package {} share", package.name);
        return vec!["its own package (read-only)".into(), "its own storage".into(), shared];
    }
    let Some(program) = &node.card.spec.program else { return Vec::new() };
    let mut given = Vec::from(ALWAYS.map(String::from));
    given.extend(node.card.spec.package.iter().map(|_| "its own package (read-only)".into()));
    given.extend(
        program.reads.iter().chain(&ambient.reads).map(|path| format!("{} (read-only)", path.display())),
    );
    given.extend(program.login.iter().map(|login| {
        format!("the login that all {} agents share: {} (read-write)", login.name, list(login.files.iter()))
    }));
    for toolchain in canvas.toolchains().filter(|toolchain| toolchain.accepted && node.kind.toolchains) {
        given.push(match &toolchain.reads[..] {
            [] if !toolchain.files.is_empty() => {
                format!("{}: a {} that Quiver wrote", toolchain.name, list(toolchain.files.keys()))
            }
            [] => format!("{}: the variables {}", toolchain.name, list(toolchain.env.keys())),
            reads => {
                format!("{}: {} (read-only)", toolchain.name, list(reads.iter().map(|path| path.display())))
            }
        });
    }
    given
}

pub fn why(canvas: &Canvas, from: &Node, to: &Node, now: Time) -> Why {
    let (a, b) = (from.name(), to.name());
    let steps = reached(canvas, from, now);
    let (path, mut because) = match steps.iter().find(|step| step.card == *b) {
        Some(last) => {
            let on_the_way = |end| steps.iter().find(|step| last.path.get(..end) == Some(&step.path));
            let sentence = |step: &Reached| match &step.path[..] {
                [.., holder, _, other] if step.shared_folder => {
                    format!("{holder} and {other} share {}", step.gives)
                }
                [.., holder, giver] => format!("an arrow to {giver} gives {holder} {}", step.gives),
                _ => String::new(),
            };
            (last.path.clone(), (2..=last.path.len()).filter_map(on_the_way).map(sentence).collect())
        }
        None => (Vec::new(), vec![why_not(canvas, from, to)]),
    };
    if from.is_unconfined() {
        because.push(format!("{a} runs outside Quiver: only what it does through Quiver is checked"));
    }
    Why { from: a.clone(), to: b.clone(), reaches: !path.is_empty(), path, because }
}

fn why_not(canvas: &Canvas, from: &Node, to: &Node) -> String {
    let (a, b) = (from.name(), to.name());
    match edit::orient(from, to) {
        Err(reason) => reason,
        Ok((gainer, ..)) if gainer.card.id == from.card.id || from.gains_from_tail(to) => {
            let connect = edit::command(&from.card.workspace, &format!("connect {a} {b}"));
            format!("there is no arrow between {a} and {b}; `{connect}` draws one")
        }
        Ok(_) if canvas.arrow_between(to.card.id, from.card.id).is_some() => {
            format!("the arrow between them lets {b} use {a}, and gives {a} nothing")
        }
        Ok(_) => format!("there is no arrow between them, and one would only let {b} use {a}"),
    }
}

#[cfg(test)]
mod tests {
    use wire::control::Wish;

    use super::*;
    use crate::testing::{NOW, World};

    fn paths(steps: &[Reached]) -> Vec<String> {
        steps.iter().map(|step| step.path.iter().map(Name::as_str).collect::<Vec<_>>().join(">")).collect()
    }

    fn reach_of(world: &World, card: &str) -> Reach {
        reach(&world.canvas, world.node(card), &Toolchain::default(), NOW)
    }

    #[test]
    fn an_arrow_to_a_process_lends_all_that_it_reaches() {
        let mut world = World::new();
        world.connect("shell", "work", Wish::default());
        world.connect("srv", "web", Wish::default());
        let arrow = world.propose("agent", "shell", Wish::default());
        assert_eq!(paths(&lent_by(&world.canvas, &arrow, NOW)), ["agent>shell>work"]);
        world.connect("agent", "shell", Wish::default());
        assert_eq!(lent_by(&world.canvas, &arrow, NOW), []);
        assert_eq!(reach_of(&world, "agent").warnings.len(), 1);

        world.connect("agent", "srv", Wish::default());
        let reach = reach_of(&world, "agent");
        assert_eq!(paths(&reach.reaches), ["agent>srv", "agent>shell", "agent>srv>web", "agent>shell>work"]);
        assert_eq!(reach.warnings[1], "agent can read a private folder (work) and send to a site (web)");
        let why = why(&world.canvas, world.node("agent"), world.node("work"), NOW);
        assert_eq!(why.because[1], "an arrow to work gives shell the folder /project (read-write)");
    }

    #[test]
    fn watching_a_process_lends_nothing() {
        let mut world = World::new();
        world.connect("shell", "work", Wish::default());
        world.connect("agent", "shell", Wish { read_only: true, ..Wish::default() });
        assert_eq!(paths(&reach_of(&world, "agent").reaches), ["agent>shell"]);
    }

    #[test]
    fn overlapping_folders_are_a_path_if_either_side_writes() {
        let mut world = World::new();
        let read_only = || Wish { read_only: true, ..Wish::default() };
        world.connect("shell", "work", read_only());
        world.connect("srv", "inner", read_only());
        assert_eq!(paths(&reach_of(&world, "shell").reaches), ["shell>work"]);
        world.connect("srv", "inner", Wish::default());
        let reaches = reach_of(&world, "shell").reaches;
        assert_eq!(paths(&reaches), ["shell>work", "shell>work>srv"]);
        assert!(reaches[1].shared_folder);
    }

    #[test]
    fn why_not_names_the_next_step() {
        let world = World::new();
        let why = why(&world.canvas, world.node("shell"), world.node("web"), NOW);
        assert!(!why.reaches && why.because[0].contains("`quiver connect shell web`"));
    }
}
