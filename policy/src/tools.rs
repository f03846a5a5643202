//! A card's tools, and the names by which agents know them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use sha2::{Digest, Sha256};
use wire::{
    canvas::{CLI, Card, Terms, Tool},
    host::{Peer, PeerTool},
    ids::Name,
    kind::{Gift, Kind, Tools},
    limits::TOOL_NAME_CHARS,
    text,
    time::Time,
    view::{ToolChange, ToolView},
};

use crate::{Canvas, Node, canvas::is_live};

const PACKAGE_TOOL_CHARS: usize = 64;
/// Strangers' tool lists that one card is given, together. All of them must fit into one frame.
const LISTS_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct Toolset {
    entries: Vec<Entry>,
    by_public_name: HashMap<String, usize>,
    by_own_name: HashMap<String, usize>,
    /// False until a third party's first list is pinned.
    pub known: bool,
    pub(crate) held: BTreeSet<String>,
    pub(crate) hidden: BTreeSet<String>,
}

pub struct Entry {
    pub tool: Tool,
    /// The name that agents see.
    pub public_name: String,
    pub writes: bool,
}

impl Entry {
    /// Whether an arrow on these terms includes the tool.
    pub fn is_within(&self, terms: &Terms) -> bool {
        !(terms.read_only && self.writes)
            && terms.tools.as_ref().is_none_or(|only| only.contains(&self.tool.name))
    }
}

impl Toolset {
    pub(crate) fn of(kind: &Kind) -> Self {
        let Tools::Builtin(tools) = &kind.tools else { return Self::default() };
        Self::new(tools.iter().map(|builtin| Entry {
            tool: Tool {
                name: builtin.name.into(),
                definition: builtin.definition.clone(),
                fingerprint: String::new(),
            },
            public_name: builtin.name.into(),
            writes: builtin.writes,
        }))
    }

    /// A stranger's claim that a tool only reads counts for nothing, so each one is taken to write.
    pub(crate) fn pin(&mut self, card: &Card, kind: &Kind, tools: Vec<Tool>) {
        let package = card.spec.package.as_ref().filter(|_| matches!(kind.tools, Tools::Package));
        let mut taken = BTreeSet::new();
        let entries = tools.into_iter().map(|tool| Entry {
            public_name: match package {
                Some(package) => package_tool_name(&package.name, &tool.name),
                None => public_name(&card.name, &tool.name),
            },
            tool,
            writes: true,
        });
        let (kept, shadowed): (Vec<_>, Vec<_>) =
            entries.partition(|entry| taken.insert(entry.public_name.clone()));
        *self = Self::new(kept);
        // A tool named like another's shortened name stays pinned, but cannot be seen or called.
        self.entries.extend(shadowed);
    }

    fn new(entries: impl IntoIterator<Item = Entry>) -> Self {
        let entries: Vec<_> = entries.into_iter().collect();
        let index = |name: fn(&Entry) -> &String| entries.iter().map(name).cloned().zip(0..).collect();
        let (by_public_name, by_own_name) =
            (index(|entry| &entry.public_name), index(|entry| &entry.tool.name));
        Self { entries, by_public_name, by_own_name, known: true, ..Self::default() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().take(self.by_public_name.len())
    }

    pub fn views(&self) -> Vec<ToolView> {
        let view = |Entry { tool, public_name, .. }: &Entry| ToolView {
            name: tool.name.clone(),
            public_name: public_name.clone(),
            definition: tool.definition.clone(),
            held: self.held.contains(&tool.name),
        };
        self.iter().map(view).collect()
    }

    pub fn by_public_name(&self, name: &str) -> Option<&Entry> {
        self.entries.get(*self.by_public_name.get(name)?)
    }

    pub fn by_own_name(&self, name: &str) -> Option<&Entry> {
        self.entries.get(*self.by_own_name.get(name)?)
    }

    /// The user may type either name.
    pub fn by_either_name(&self, name: &str) -> Option<&Entry> {
        self.by_own_name(name).or_else(|| self.by_public_name(name))
    }

    /// How a server's present list differs from the pinned one. Order does not count.
    pub fn changes(&self, offered: &[Tool]) -> Vec<ToolChange> {
        let mut sides: BTreeMap<&str, (Option<&Tool>, Option<&Tool>)> = BTreeMap::new();
        for Entry { tool, .. } in &self.entries {
            sides.entry(&tool.name).or_default().0 = Some(tool);
        }
        for tool in offered {
            sides.entry(&tool.name).or_default().1 = Some(tool);
        }
        sides.retain(|_, (before, after)| {
            before.map(|tool| &tool.fingerprint) != after.map(|tool| &tool.fingerprint)
        });
        let text = |tool: Option<&Tool>| tool.map(|tool| tool.definition.clone());
        let change = |(name, (before, after)): (&str, _)| ToolChange {
            tool: name.into(),
            before: text(before),
            after: text(after),
        };
        sides.into_iter().map(change).collect()
    }
}

/// Whether an arrow could give `taker` this tool. A community card needs the permission that guards it.
pub(crate) fn may_use(taker: &Node, giver: &Node, entry: &Entry) -> bool {
    match (taker.gift_from(giver), giver.kind.guard) {
        (Some(Gift::Tools | Gift::Key), _) => true,
        (Some(Gift::Messages), Some(guard)) => taker.may(if entry.writes { guard.write } else { guard.read }),
        _ => false,
    }
}

/// `ALIAS__TOOL` where every model API accepts that. Any other name is cut down and gets a hash of the
/// original, so it does not depend on which other tools there are.
pub fn public_name(alias: &Name, tool: &str) -> String {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let mut name = format!("{alias}__{tool}");
    if name.len() <= TOOL_NAME_CHARS && tool.chars().all(is_legal) {
        return name;
    }
    let suffix = format!("_{}", hex::encode(&Sha256::digest(tool)[..4]));
    name = name
        .chars()
        .map(|c| if is_legal(c) { c } else { '_' })
        .take(TOOL_NAME_CHARS - suffix.len())
        .collect();
    name + &suffix
}

/// `PACKAGE_TOOL`. It never has the two underscores that would make it a server's.
fn package_tool_name(package: &str, tool: &str) -> String {
    let whole = format!("{package}_{tool}");
    let words: Vec<_> =
        whole.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let tail = if whole.ends_with('_') { "_" } else { "" };
    (words.join("_") + tail).chars().take(PACKAGE_TOOL_CHARS).collect()
}

/// The tools that an arrow on these terms shows to `node`.
fn shown<'a>(node: &'a Node, peer: &'a Node, terms: &'a Terms) -> impl Iterator<Item = &'a Entry> {
    (peer.tools.iter().filter(move |entry| entry.is_within(terms)))
        .filter(move |_| peer.gives() != Some(Gift::Key))
        .filter(move |entry| may_use(node, peer, entry) && !peer.tools.hidden.contains(&entry.tool.name))
}

/// The strangers whose tool lists do not fit beside those before them.
fn unlisted<'a>(canvas: &'a Canvas, node: &'a Node, now: Time) -> Vec<&'a Node> {
    let (mut left, mut unlisted) = (LISTS_BYTES, Vec::new());
    for (arrow, peer) in canvas.gifts(node, now).filter(|(_, peer)| peer.is_third_party()) {
        let sizes = shown(node, peer, &arrow.terms).map(|it| it.public_name.len() + it.tool.definition.len());
        match left.checked_sub(sizes.sum()) {
            Some(rest) => left = rest,
            None => unlisted.push(peer),
        }
    }
    unlisted
}

/// What to tell the user, if a card is not shown all the tools that its arrows give.
pub fn unlisted_remark(canvas: &Canvas, node: &Node, now: Time) -> Option<String> {
    let names = Vec::from_iter(unlisted(canvas, node, now).into_iter().map(|peer| peer.name().as_str()));
    (!names.is_empty()).then(|| {
        format!(
            "it is not shown the tools of {}, as its tool lists are over the limit of {} together; disconnect a server, or narrow an arrow with --tools",
            names.join(", "),
            text::size(LISTS_BYTES as u64)
        )
    })
}

/// All that a card's arrows give it, for its host.
pub fn peers(canvas: &Canvas, node: &Node, now: Time) -> Vec<Peer> {
    // An external agent gives a community card nothing, but the card is told who calls its tools.
    let tails = canvas.arrows_at(node.card.id).filter(|arrow| node.is_guest() && is_live(arrow, now));
    let callers =
        tails.filter_map(|arrow| Some((arrow, canvas.node(arrow.from).filter(|it| it.is_unconfined())?)));
    let unlisted = BTreeSet::from_iter(unlisted(canvas, node, now).into_iter().map(|peer| peer.card.id));
    let peers = canvas.gifts(node, now).chain(callers).map(|(arrow, peer)| Peer {
        id: peer.card.id,
        cli: peer.card.spec.settings.get(CLI).cloned(),
        package: peer.card.spec.package.clone(),
        downstream: canvas.arrow_between(node.card.id, peer.card.id).is_some(),
        upstream: canvas.arrow_between(peer.card.id, node.card.id).is_some(),
        name: peer.name().clone(),
        kind: if peer.is_unconfined() { "external".into() } else { peer.card.kind.clone() },
        terms: arrow.terms.clone(),
        third_party: peer.is_third_party(),
        tools: shown(node, peer, &arrow.terms)
            .filter(|_| !unlisted.contains(&peer.card.id))
            .map(|entry| PeerTool {
                name: entry.public_name.clone(),
                definition: entry.tool.definition.clone(),
            })
            .collect(),
        folder: peer.card.spec.folder.clone(),
        hosts: peer.card.spec.hosts.clone(),
    });
    peers.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{name, tool};

    fn pinned(names: &[&str]) -> Toolset {
        let mut set = Toolset::default();
        let world = crate::testing::World::new();
        let server = world.node("srv");
        set.pin(&server.card, &server.kind, names.iter().map(|name| tool(name, "1")).collect());
        set
    }

    #[test]
    fn awkward_names_become_short_legal_and_distinct() {
        let (one, two) = ("n".repeat(60) + "_one", "n".repeat(60) + "_two");
        let names = [&one, &two, "a.b", "a_b", "a/b", "x__y", "поиск", "поток"];
        let set = pinned(&names);
        for own in names {
            let public = &set.by_own_name(own).unwrap().public_name;
            assert!(public.len() <= TOOL_NAME_CHARS && public.starts_with("srv__"), "{public}");
            assert!(public.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)), "{public}");
            assert_eq!(set.by_public_name(public).unwrap().tool.name, own);
            assert_eq!(&pinned(&[own]).by_own_name(own).unwrap().public_name, public);
        }
        assert_eq!(set.by_own_name("a_b").unwrap().public_name, "srv__a_b");
    }

    #[test]
    fn a_list_that_does_not_fit_beside_the_others_is_left_out() {
        let mut world = crate::testing::World::new();
        let other = Card { id: wire::ids::CardId(99), name: name("other"), ..world.node("srv").card.clone() };
        world.canvas.apply(wire::canvas::Change::PutCard(other.into()));
        for card in ["srv", "other", "pad"] {
            world.connect("agent", card, Default::default());
        }
        for (spare, given) in [(100, 4), (0, 3)] {
            for card in [world.id("srv"), world.id("other")] {
                let tools = vec![Tool { definition: " ".repeat(LISTS_BYTES / 2 - spare), ..tool("a", "1") }];
                world.canvas.apply(wire::canvas::Change::Pin { card, tools });
            }
            let peers = peers(&world.canvas, world.node("agent"), crate::testing::NOW);
            assert_eq!((peers.len(), peers.iter().flat_map(|peer| &peer.tools).count()), (3, given));
            let remark = unlisted_remark(&world.canvas, world.node("agent"), crate::testing::NOW);
            assert_eq!(remark.map(|it| it.contains("the tools of other,")), (given == 3).then_some(true));
        }
    }

    #[test]
    fn a_name_made_to_collide_is_not_offered_twice() {
        let twin = public_name(&name("srv"), "a.b").replace("srv__", "");
        let set = pinned(&["a.b", &twin]);
        assert_eq!(set.iter().map(|entry| entry.tool.name.as_str()).collect::<Vec<_>>(), ["a.b"]);
        assert!(set.by_own_name(&twin).is_none() && set.by_public_name("").is_none());
        assert_eq!(set.changes(&[tool("a.b", "1"), tool(&twin, "1")]), []);
    }

    #[test]
    fn changes_are_by_fingerprint_and_not_by_order() {
        let set = pinned(&["a", "b", "c"]);
        assert_eq!(set.changes(&[tool("c", "1"), tool("a", "1"), tool("b", "1")]), []);
        let changes = set.changes(&[tool("a", "1"), tool("b", "2"), tool("d", "1")]);
        let sides: Vec<_> =
            changes.iter().map(|c| (c.tool.as_str(), c.before.is_some(), c.after.is_some())).collect();
        assert_eq!(sides, [("b", true, true), ("c", true, false), ("d", false, true)]);
    }
}
