//! The graph of cards and arrows.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use wire::{
    canvas::{Arrow, Card, Change, Tool, Toolchain},
    history::{Pruned, Retention},
    ids::{ArrowId, CardId, Name},
    kind::{Console, Gift, Kind, Runs, Tools},
    site::Rule,
    time::Time,
    usage::Budget,
};

use crate::tools::Toolset;

/// Every workspace, with its cards and arrows. Only a [`Change`] alters what it allows.
pub struct Canvas {
    kinds: Vec<Arc<Kind>>,
    /// Each workspace's cards, by name.
    workspaces: BTreeMap<Name, HashMap<String, CardId>>,
    nodes: BTreeMap<CardId, Node>,
    arrows: BTreeMap<ArrowId, Arrow>,
    /// The arrows that have a source.
    derived: BTreeSet<ArrowId>,
    /// The cards that have a tool, by its public name.
    offers: HashMap<String, BTreeSet<CardId>>,
    toolchains: BTreeMap<String, Toolchain>,
    budgets: BTreeMap<Name, Budget>,
    pub retention: Retention,
    pub pruned: Option<Pruned>,
}

/// A card, with what the graph knows about it.
pub struct Node {
    pub card: Card,
    pub kind: Arc<Kind>,
    pub tools: Toolset,
    /// Refused hosts that the user is not asked about.
    pub muted: Vec<Rule>,
    /// The arrows that give it something, by the card that gives.
    gets: BTreeMap<CardId, ArrowId>,
    gives: BTreeSet<ArrowId>,
    /// Those of `gives` that give it something in return, by the card at their tail.
    returns: BTreeMap<CardId, ArrowId>,
}

impl Node {
    pub fn name(&self) -> &Name {
        &self.card.name
    }

    pub fn is_third_party(&self) -> bool {
        matches!(self.kind.tools, Tools::ThirdParty | Tools::Package)
    }

    /// A community card, which needs a permission beside each arrow.
    pub fn is_guest(&self) -> bool {
        self.kind.takes.contains(&Gift::Messages)
    }

    pub fn may(&self, permission: &str) -> bool {
        !self.is_guest() || self.card.spec.grants.contains(permission)
    }

    /// Quiver runs code for it.
    pub fn is_process(&self) -> bool {
        matches!(self.kind.runs, Runs::Host { .. }) && !self.is_unconfined()
    }

    pub fn has_terminal(&self) -> bool {
        self.is_process() && matches!(self.kind.runs, Runs::Host { console: Console::Terminal, .. })
    }

    /// It acts, but the user runs it, so nothing holds it to its arrows.
    pub fn is_unconfined(&self) -> bool {
        matches!(self.kind.runs, Runs::Host { .. }) && self.card.spec.program.is_none() && !self.is_guest()
    }

    /// Only a program that Quiver runs can be used through Quiver.
    pub fn gives(&self) -> Option<Gift> {
        self.kind.gives.filter(|_| !self.is_unconfined())
    }

    pub fn takes(&self, gift: Gift) -> bool {
        self.kind.takes.contains(&gift) && (gift == Gift::Tools || self.is_process())
    }

    /// What an arrow between the two would give this one.
    pub fn gift_from(&self, giver: &Node) -> Option<Gift> {
        match giver.gives() {
            Some(gift) if self.takes(gift) => Some(gift),
            Some(_) if self.is_guest() && (giver.is_guest() || giver.kind.guard.is_some()) => {
                Some(Gift::Messages)
            }
            _ => (self.takes(Gift::Ports) && giver.has_terminal()).then_some(Gift::Ports),
        }
    }

    /// Whether an arrow from `tail` gives this one something too. Between two agents it gives nothing back.
    pub(crate) fn gains_from_tail(&self, tail: &Node) -> bool {
        let is_two_way = |gift| matches!(gift, Some(Gift::Messages | Gift::Ports));
        let back = self.gift_from(tail);
        back.is_some() && (is_two_way(back) || is_two_way(tail.gift_from(self)))
    }
}

impl Canvas {
    pub fn new(kinds: Vec<Kind>) -> Self {
        Self {
            kinds: kinds.into_iter().map(Arc::new).collect(),
            workspaces: BTreeMap::from([(Name::default_workspace(), HashMap::new())]),
            nodes: BTreeMap::new(),
            arrows: BTreeMap::new(),
            toolchains: BTreeMap::new(),
            budgets: BTreeMap::new(),
            derived: BTreeSet::new(),
            offers: HashMap::new(),
            retention: Retention::default(),
            pruned: None,
        }
    }

    /// A canvas with the same kinds, and nothing on it.
    pub fn emptied(&self) -> Self {
        Self { kinds: self.kinds.clone(), ..Self::new(Vec::new()) }
    }

    pub fn apply(&mut self, change: Change) {
        match change {
            Change::AddWorkspace(name) => drop(self.workspaces.entry(name).or_default()),
            Change::RemoveWorkspace(name) => {
                drop((self.workspaces.remove(&name), self.budgets.remove(&name)))
            }
            Change::PutBudget { workspace, budget: Some(budget) } => {
                _ = self.budgets.insert(workspace, budget)
            }
            Change::PutBudget { workspace, budget: None } => _ = self.budgets.remove(&workspace),
            Change::PutCard(card) => self.put_card(*card),
            Change::RemoveCard(id) => self.remove_card(id),
            Change::PutArrow(arrow) => self.put_arrow(arrow),
            Change::RemoveArrow(id) => self.remove_arrow(id),
            Change::Pin { card, tools } => {
                self.withdraw_offers(card);
                if let Some(node) = self.nodes.get_mut(&card) {
                    node.tools.pin(&node.card, &node.kind, tools);
                }
                self.list_offers(card);
            }
            Change::Mute { card, hosts } => {
                self.nodes.entry(card).and_modify(|node| node.muted = hosts);
            }
            Change::PutRetention(retention) => self.retention = retention,
            Change::Prune(pruned) => self.pruned = Some(pruned),
            Change::PutToolchain(toolchain) => {
                drop(self.toolchains.insert(toolchain.name.clone(), toolchain))
            }
        }
    }

    /// The changes that make this canvas, with only the names of its tools.
    pub fn outline(&self) -> Vec<Change> {
        let bare = |name: &String| Tool {
            name: name.clone(),
            definition: String::new(),
            fingerprint: String::new(),
        };
        let pins =
            self.nodes().filter(|node| node.is_third_party() && node.tools.known).map(|node| Change::Pin {
                card: node.card.id,
                tools: node.tools.iter().map(|entry| bare(&entry.tool.name)).collect(),
            });
        (self.workspaces().cloned().map(Change::AddWorkspace))
            .chain(self.toolchains().cloned().map(Change::PutToolchain))
            .chain(self.nodes().map(|node| Change::PutCard(node.card.clone().into())))
            .chain(pins)
            .chain(self.arrows().cloned().map(Change::PutArrow))
            .collect()
    }

    /// Stops calls to these tools of a card, whose definitions are no longer the pinned ones.
    pub fn hold(&mut self, card: CardId, tools: BTreeSet<String>) {
        if let Some(node) = self.nodes.get_mut(&card) {
            node.tools.held = tools;
        }
    }

    /// Keeps these tools of a card from agents, at its own wish.
    pub fn hide(&mut self, card: CardId, tools: BTreeSet<String>) {
        if let Some(node) = self.nodes.get_mut(&card) {
            node.tools.hidden = tools;
        }
    }

    fn put_card(&mut self, card: Card) {
        if let Some(node) = self.nodes.get_mut(&card.id) {
            node.card.spec = card.spec;
            return;
        }
        // A kind that this build does not know stays on the canvas, and gives and takes nothing.
        let kind = self.kind(&card.kind).cloned().unwrap_or_else(|| Arc::new(Kind::named("unknown")));
        self.workspaces.entry(card.workspace.clone()).or_default().insert(card.name.to_string(), card.id);
        let tools = Toolset::of(&kind);
        let (muted, gets, gives, returns) = Default::default();
        let id = card.id;
        self.nodes.insert(id, Node { card, kind, tools, muted, gets, gives, returns });
        self.list_offers(id);
    }

    fn list_offers(&mut self, card: CardId) {
        for entry in self.nodes.get(&card).into_iter().flat_map(|node| node.tools.iter()) {
            self.offers.entry(entry.public_name.clone()).or_default().insert(card);
        }
    }

    fn withdraw_offers(&mut self, card: CardId) {
        for entry in self.nodes.get(&card).into_iter().flat_map(|node| node.tools.iter()) {
            if self
                .offers
                .get_mut(&entry.public_name)
                .is_some_and(|cards| cards.remove(&card) && cards.is_empty())
            {
                self.offers.remove(&entry.public_name);
            }
        }
    }

    fn remove_card(&mut self, id: CardId) {
        for arrow in self.arrows_at(id).map(|arrow| arrow.id).collect::<Vec<_>>() {
            self.remove_arrow(arrow);
        }
        self.withdraw_offers(id);
        if let Some(node) = self.nodes.remove(&id)
            && let Some(names) = self.workspaces.get_mut(&node.card.workspace)
        {
            names.remove(node.name().as_str());
        }
    }

    fn put_arrow(&mut self, arrow: Arrow) {
        let (Some(from), Some(to)) = (self.node(arrow.from), self.node(arrow.to)) else { return };
        if to.gains_from_tail(from) {
            self.nodes.entry(arrow.to).and_modify(|to| _ = to.returns.insert(arrow.from, arrow.id));
        }
        self.nodes.entry(arrow.from).and_modify(|from| _ = from.gets.insert(arrow.to, arrow.id));
        self.nodes.entry(arrow.to).and_modify(|to| _ = to.gives.insert(arrow.id));
        if arrow.source.is_some() {
            self.derived.insert(arrow.id);
        } else {
            self.derived.remove(&arrow.id);
        }
        self.arrows.insert(arrow.id, arrow);
    }

    fn remove_arrow(&mut self, id: ArrowId) {
        self.derived.remove(&id);
        if let Some(arrow) = self.arrows.remove(&id) {
            self.nodes.entry(arrow.from).and_modify(|from| _ = from.gets.remove(&arrow.to));
            self.nodes
                .entry(arrow.to)
                .and_modify(|to| _ = (to.gives.remove(&id), to.returns.remove(&arrow.from)));
        }
    }

    pub fn kind(&self, name: &str) -> Option<&Arc<Kind>> {
        self.kinds.iter().find(|kind| kind.name == name)
    }

    pub fn kind_that_gives(&self, gift: Gift) -> Option<&Arc<Kind>> {
        self.kinds.iter().find(|kind| kind.gives == Some(gift))
    }

    pub fn workspaces(&self) -> impl Iterator<Item = &Name> {
        self.workspaces.keys()
    }

    pub fn toolchains(&self) -> impl Iterator<Item = &Toolchain> {
        self.toolchains.values()
    }

    pub fn budget(&self, workspace: &Name) -> Option<Budget> {
        self.budgets.get(workspace).copied()
    }

    pub fn node(&self, id: CardId) -> Option<&Node> {
        self.nodes.get(&id)
    }

    pub fn named(&self, workspace: &Name, name: &str) -> Option<&Node> {
        self.node(*self.workspaces.get(workspace)?.get(name)?)
    }

    /// Every card, oldest first.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = &Node> {
        self.nodes.values()
    }

    pub fn nodes_in(&self, workspace: &Name) -> impl Iterator<Item = &Node> {
        self.nodes().filter(move |node| node.card.workspace == *workspace)
    }

    /// Every arrow, oldest first, expired or not.
    pub fn arrows(&self) -> impl Iterator<Item = &Arrow> {
        self.arrows.values()
    }

    /// Those of them that have a source.
    pub(crate) fn derived_arrows(&self) -> impl Iterator<Item = &Arrow> {
        self.derived.iter().filter_map(|id| self.arrow(*id))
    }

    pub fn arrow(&self, id: ArrowId) -> Option<&Arrow> {
        self.arrows.get(&id)
    }

    /// The arrow by which `giver` gives something to `taker`, whichever way it points, expired or not.
    pub fn arrow_giving(&self, taker: CardId, giver: CardId) -> Option<&Arrow> {
        let taker = self.node(taker)?;
        self.arrow(*taker.gets.get(&giver).or_else(|| taker.returns.get(&giver))?)
    }

    /// The arrow that points from `from` to `to`, expired or not.
    pub fn arrow_between(&self, from: CardId, to: CardId) -> Option<&Arrow> {
        self.arrow(*self.node(from)?.gets.get(&to)?)
    }

    /// The arrows with an end at this card, expired or not.
    pub fn arrows_at(&self, id: CardId) -> impl Iterator<Item = &Arrow> {
        let ids = self.node(id).into_iter().flat_map(|node| node.gets.values().chain(&node.gives));
        ids.filter_map(|id| self.arrow(*id))
    }

    /// The live arrows that give this card something, each with the card that gives it.
    pub fn gifts<'a>(&'a self, node: &'a Node, now: Time) -> impl Iterator<Item = (&'a Arrow, &'a Node)> {
        let returns = node.returns.iter().filter(|(giver, _)| !node.gets.contains_key(giver));
        (node.gets.iter().chain(returns))
            .filter_map(|(giver, id)| Some((self.arrow(*id)?, self.node(*giver)?)))
            .filter(move |(arrow, _)| is_live(arrow, now))
    }

    /// The gifts from cards with a tool of this public name, and perhaps others. It goes through the shorter list.
    pub(crate) fn gifts_with<'a>(
        &'a self,
        node: &'a Node,
        tool: &str,
        now: Time,
    ) -> Vec<(&'a Arrow, &'a Node)> {
        let Some(offers) = self.offers.get(tool) else { return Vec::new() };
        if node.gets.len() <= offers.len() {
            return self.gifts(node, now).collect();
        }
        let gift = |giver: &CardId| self.arrow_giving(node.card.id, *giver).zip(self.node(*giver));
        offers.iter().filter_map(gift).filter(|(arrow, _)| is_live(arrow, now)).collect()
    }
}

pub(crate) fn is_live(arrow: &Arrow, now: Time) -> bool {
    arrow.terms.until.is_none_or(|until| now < until)
}
