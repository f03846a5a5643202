//! The rules of `docs/arrows.md` and `docs/canvas-mode.md`, as two plain lists. It uses nothing of this crate.

use std::{collections::BTreeMap, fmt};

use Kind::*;

pub(super) const NEVER: u64 = u64::MAX;
pub(super) const PORT: &str = "port.message";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Agent,
    External,
    Terminal,
    Server,
    Browser,
    Community,
    Note,
    Folder,
    Site,
}

/// A card's number and kind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Id(pub(super) usize, pub(super) Kind);

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}{}", self.1, self.0)
    }
}

impl Id {
    /// The first only reads, unless it is a stranger's.
    pub(super) fn tools(self) -> &'static [&'static str] {
        match self.1 {
            Agent => &["watch", "prompt"],
            Terminal => &["look", "run"],
            Browser => &["shot", "click"],
            Note => &["pad_read", "pad_write"],
            Server | Community => &["a", "b"],
            External | Folder | Site => &[],
        }
    }

    fn is_stranger(self) -> bool {
        matches!(self.1, Server | Community)
    }
}

fn writes(tool: &str) -> bool {
    !matches!(tool, "watch" | "look" | "shot" | "pad_read")
}

#[derive(Clone, Copy, PartialEq)]
enum Gift {
    Tools,
    /// The tools that a community card's permissions allow.
    Permitted,
    Messages,
    Ports,
    Place,
}

/// The table of what an arrow gives.
fn gift(taker: Id, giver: Id) -> Option<Gift> {
    match (taker.1, giver.1) {
        _ if taker == giver => None,
        (Agent | External, Agent | Terminal | Server | Browser | Community | Note) => Some(Gift::Tools),
        (Agent | Terminal | Server | Community, Folder | Site) | (Browser, Site) => Some(Gift::Place),
        (Browser, Agent | Terminal) => Some(Gift::Ports),
        (Community, Community) => Some(Gift::Messages),
        (Community, Agent | Terminal | Note) => Some(Gift::Permitted),
        _ => None,
    }
}

/// Between two cards of one kind, an arrow gives nothing the other way.
fn gift_back(from: Id, to: Id) -> Option<Gift> {
    gift(to, from).filter(|_| from.1 != to.1)
}

#[derive(Clone, Debug, Default)]
pub(super) struct Wish {
    pub(super) read_only: bool,
    pub(super) tools: Option<Vec<&'static str>>,
    pub(super) ask: Option<bool>,
    pub(super) lasts: Option<u64>,
    pub(super) git_write: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Terms {
    pub(super) read_only: bool,
    pub(super) tools: Option<Vec<&'static str>>,
    pub(super) ask: bool,
    pub(super) until: u64,
    pub(super) git_write: bool,
}

impl Terms {
    fn allows(&self, tool: &str) -> bool {
        !(self.read_only && writes(tool)) && self.tools.as_ref().is_none_or(|only| only.contains(&tool))
    }

    fn is_whole(&self) -> bool {
        !self.read_only && self.tools.is_none() && !self.ask
    }

    /// Takes away what `limit` does not allow.
    fn cut_to(mut self, limit: &Self) -> Self {
        self.read_only |= limit.read_only;
        self.ask |= limit.ask;
        self.git_write &= limit.git_write;
        self.until = self.until.min(limit.until);
        if let Some(only) = &limit.tools {
            self.tools.get_or_insert(only.clone()).retain(|tool| only.contains(tool));
        }
        self
    }

    fn is_within(&self, limit: &Self) -> bool {
        self.clone().cut_to(limit) == *self
    }
}

#[derive(Clone, Debug)]
pub(super) struct Arrow {
    pub(super) from: Id,
    pub(super) to: Id,
    pub(super) terms: Terms,
    pub(super) maker: Option<Id>,
    /// The card whose holding it was derived from, and the tail of that arrow.
    source: Option<(Id, Id)>,
    excused: BTreeMap<&'static str, u64>,
}

#[derive(Default)]
pub(super) struct Card {
    pub(super) maker: Option<Id>,
    pub(super) canvas_mode: bool,
    pub(super) paused: bool,
    /// A community card's permissions: `read` and `write`, for cards and for files alike.
    pub(super) grants: (bool, bool),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verdict {
    Done,
    /// The user is asked.
    Asked,
    /// The arrow is there already.
    Needless,
    Refused,
}

#[derive(Default)]
pub(super) struct Model {
    pub(super) cards: BTreeMap<Id, Card>,
    pub(super) arrows: Vec<Arrow>,
    pub(super) now: u64,
}

impl Model {
    pub(super) fn add(&mut self, card: Id, maker: Option<Id>) {
        self.cards.insert(card, Card { maker, canvas_mode: true, paused: false, grants: (true, true) });
    }

    pub(super) fn remove(&mut self, card: Id) {
        self.cards.remove(&card);
        self.arrows.retain(|it| it.from != card && it.to != card);
        self.settle();
    }

    pub(super) fn wait(&mut self, span: u64) {
        self.now += span;
        self.arrows.retain(|it| self.now < it.terms.until);
        self.settle();
    }

    fn drawn(&self, from: Id, to: Id) -> Option<&Arrow> {
        self.arrows.iter().find(|it| it.from == from && it.to == to)
    }

    /// The arrow by which one card has something of another. Of two, the one that starts at the taker counts.
    pub(super) fn held(&self, taker: Id, giver: Id) -> Option<&Arrow> {
        self.drawn(taker, giver).or_else(|| gift_back(giver, taker).and_then(|_| self.drawn(giver, taker)))
    }

    /// The arrow that a wish means, if it gives something and can be enforced.
    fn wished(&self, a: Id, b: Id, wish: &Wish) -> Option<Arrow> {
        let is_turned = match (gift(a, b), gift(b, a)) {
            (None, None) => return None,
            (None, Some(back)) => back != Gift::Permitted,
            (Some(there), back) => there == Gift::Ports && back.is_some(),
        };
        let (from, to) = if is_turned { (b, a) } else { (a, b) };
        let ends = [(gift(from, to), to), (gift_back(from, to), from)].into_iter();
        let served: Vec<_> =
            ends.filter(|it| matches!(it.0, Some(Gift::Tools | Gift::Permitted))).map(|it| it.1).collect();
        let tools: Vec<_> = served.iter().flat_map(|card| card.tools()).collect();
        let has_stranger = served.iter().any(|card| card.is_stranger());
        let terms = Terms {
            read_only: wish.read_only,
            tools: wish.tools.clone(),
            ask: wish.ask.unwrap_or(has_stranger),
            until: wish.lasts.map_or(NEVER, |span| self.now + span),
            git_write: wish.git_write,
        };
        let is_refused = terms.until == self.now
            || (terms.read_only && to.1 != Folder && (tools.is_empty() || has_stranger))
            || (terms.git_write && (to.1 != Folder || terms.read_only))
            || (terms.ask && matches!(gift(from, to), Some(Gift::Place | Gift::Ports)))
            || terms.tools.iter().flatten().any(|tool| !tools.contains(&tool))
            || (!tools.is_empty() && !tools.iter().any(|tool| terms.allows(tool)));
        (!is_refused).then(|| Arrow { from, to, terms, maker: None, source: None, excused: BTreeMap::new() })
    }

    fn put(&mut self, arrow: Arrow) -> Verdict {
        self.arrows.retain(|it| (it.from, it.to) != (arrow.from, arrow.to));
        self.arrows.push(arrow);
        self.settle();
        Verdict::Done
    }

    pub(super) fn connect(&mut self, a: Id, b: Id, wish: &Wish) -> Verdict {
        let Some(mut arrow) = self.wished(a, b, wish) else { return Verdict::Refused };
        // It stays derived as long as an agent could have drawn it so.
        arrow.source = self.drawn(arrow.from, arrow.to).and_then(|before| before.source);
        if !self.limit_of(&arrow).is_some_and(|limit| arrow.terms.is_within(limit)) {
            arrow.source = None;
        }
        self.put(arrow)
    }

    /// `by` is the agent that wants it, if it is not the user.
    pub(super) fn disconnect(&mut self, by: Option<Id>, a: Id, b: Id) -> Verdict {
        let may = |arrow: &&Arrow| by.is_none_or(|lead| self.may_edit(lead) && arrow.maker == by);
        let Some(&Arrow { from, to, .. }) = self.drawn(a, b).or(self.drawn(b, a)).filter(may) else {
            return Verdict::Refused;
        };
        self.arrows.retain(|it| (it.from, it.to) != (from, to));
        self.settle();
        Verdict::Done
    }

    /// The terms of a derived arrow's source, unless it can be derived from that no longer.
    fn limit_of(&self, arrow: &Arrow) -> Option<&Terms> {
        let (lead, tail) = arrow.source?;
        let source = &self.held(lead, arrow.to).filter(|it| it.from == tail)?.terms;
        let is_same_gift = gift(arrow.from, arrow.to)? == gift(lead, arrow.to)?;
        let is_tail_held = || {
            self.held(lead, arrow.from)
                .is_some_and(|it| it.terms.is_whole() && arrow.terms.until <= it.terms.until)
        };
        ((is_same_gift || source.is_whole()) && (gift_back(arrow.from, arrow.to).is_none() || is_tail_held()))
            .then_some(source)
    }

    /// Derived arrows follow their sources, down the whole chain.
    fn settle(&mut self) {
        let is_over = |it: &Arrow| {
            it.source.is_some() && !self.limit_of(it).is_some_and(|limit| it.terms.is_within(limit))
        };
        let Some(at) = self.arrows.iter().position(is_over) else { return };
        let arrow = self.arrows.remove(at);
        if let Some(limit) = self.limit_of(&arrow) {
            self.arrows.push(Arrow { terms: arrow.terms.cut_to(limit), excused: BTreeMap::new(), ..arrow });
        }
        self.settle();
    }

    /// The arrow that carries this call, and so its reply.
    pub(super) fn carrier(&self, caller: Id, callee: Id, tool: &str) -> Option<&Arrow> {
        let (may_read, may_write) = self.cards.get(&caller)?.grants;
        let is_given = match gift(caller, callee)? {
            Gift::Tools => tool != PORT,
            Gift::Permitted => tool != PORT && if writes(tool) { may_write } else { may_read },
            Gift::Messages => tool == PORT,
            Gift::Ports | Gift::Place => false,
        };
        self.held(caller, callee).filter(|arrow| is_given && arrow.terms.allows(tool))
    }

    pub(super) fn call(&self, caller: Id, callee: Id, tool: &str) -> Verdict {
        let Some(arrow) = self.carrier(caller, callee, tool) else { return Verdict::Refused };
        let is_excused = arrow.excused.get(tool).is_some_and(|until| self.now < *until);
        if self.cards[&caller].paused || self.cards[&callee].paused {
            Verdict::Refused
        } else if arrow.terms.ask && !is_excused && (writes(tool) || caller.1 != Community) {
            Verdict::Asked
        } else {
            Verdict::Done
        }
    }

    pub(super) fn excuse(&mut self, caller: Id, callee: Id, tool: &'static str, until: u64) {
        let &Arrow { from, to, .. } = self.held(caller, callee).unwrap();
        self.arrows.iter_mut().find(|it| (it.from, it.to) == (from, to)).unwrap().excused.insert(tool, until);
    }

    /// Whether a new connection reaches this site, or this card's ports.
    pub(super) fn dials(&self, card: Id, other: Id) -> bool {
        (other.1 == Site || gift(card, other) == Some(Gift::Ports))
            && self.held(card, other).is_some()
            && !self.cards[&card].paused
            && !self.cards[&other].paused
    }

    /// Each folder that a card has, whether it can write there, and whether in `.git` too.
    pub(super) fn folders(&self, card: Id) -> Vec<(Id, bool, bool)> {
        let folders = self.cards.keys().filter(|it| it.1 == Folder);
        let mut held = folders
            .filter_map(|it| self.held(card, *it))
            .map(|it| (it.to, !it.terms.read_only, it.terms.git_write));
        let (may_read, may_write) = self.cards[&card].grants;
        match card.1 {
            Community => {
                Vec::from_iter(held.next().filter(|_| may_read).map(|it| (it.0, it.1 && may_write, false)))
            }
            _ => held.collect(),
        }
    }

    fn may_edit(&self, lead: Id) -> bool {
        matches!(lead.1, Agent | External) && self.cards[&lead].canvas_mode && !self.cards[&lead].paused
    }

    /// The card, the one that spawned it, and so on.
    fn line(&self, card: Id) -> Vec<Id> {
        let maker = |it: &Id| self.cards[it].maker.filter(|maker| self.cards.contains_key(maker));
        std::iter::successors(Some(card), maker).collect()
    }

    /// The card with all that it has spawned.
    pub(super) fn team(&self, lead: Id) -> Vec<Id> {
        self.cards.keys().copied().filter(|card| self.line(*card).contains(&lead)).collect()
    }

    pub(super) fn spawn(&mut self, lead: Id, card: Id, share: Option<&[Id]>) -> Verdict {
        let line = self.line(lead);
        let places: Vec<_> = self
            .arrows
            .iter()
            .filter(|it| it.from == lead && matches!(it.to.1, Folder | Site))
            .cloned()
            .collect();
        if !self.may_edit(lead)
            || line.len() > 3
            || self.team(line[line.len() - 1]).len() > 24
            || share.unwrap_or_default().iter().any(|named| places.iter().all(|it| it.to != *named))
        {
            return Verdict::Refused;
        }
        self.add(card, Some(lead));
        for place in places {
            if gift(card, place.to).is_some() && share.is_none_or(|only| only.contains(&place.to)) {
                self.put(Arrow { from: card, maker: Some(lead), source: Some((lead, lead)), ..place });
            }
        }
        self.put(Arrow { maker: Some(lead), ..self.wished(lead, card, &Wish::default()).unwrap() })
    }

    pub(super) fn share(&mut self, lead: Id, a: Id, b: Id, wish: &Wish) -> Verdict {
        let Some(mut arrow) = self.wished(a, b, wish).filter(|_| self.may_edit(lead)) else {
            return Verdict::Refused;
        };
        let Arrow { from, to, .. } = arrow;
        if let Some(there) = self.held(from, to).filter(|it| it.maker != Some(lead) || it.source.is_none()) {
            arrow.terms.ask = wish.ask.unwrap_or(there.terms.ask);
            arrow.terms.until = wish.lasts.map_or(there.terms.until, |_| arrow.terms.until);
            return if arrow.terms.is_within(&there.terms) { Verdict::Needless } else { Verdict::Asked };
        }
        let is_own = self.cards[&from].maker == Some(lead) && self.held(lead, from).is_some();
        let Some(source) = self.held(lead, to).filter(|_| is_own) else { return Verdict::Asked };
        let wants_more = (wish.git_write && !source.terms.git_write)
            || (wish.ask == Some(false) && source.terms.ask)
            || wish
                .tools
                .iter()
                .flatten()
                .any(|tool| !(to.tools().contains(tool) && source.terms.allows(tool)));
        arrow.terms = Terms { ask: wish.ask == Some(true), ..arrow.terms }.cut_to(&source.terms);
        (arrow.maker, arrow.source) = (Some(lead), Some((lead, source.from)));
        if wants_more || self.limit_of(&arrow).is_none() { Verdict::Asked } else { self.put(arrow) }
    }

    /// An agent removes a card. All that go, and all between them and the agent, must be held without narrowing.
    pub(super) fn dismiss(&mut self, lead: Id, card: Id) -> Verdict {
        let (line, going) = (self.line(card), self.team(card));
        let is_held = |card: &Id| {
            self.cards[card]
                .maker
                .and_then(|maker| self.held(maker, *card))
                .is_some_and(|it| it.terms.is_whole())
        };
        let mut touched = line.iter().take_while(|it| **it != lead).chain(&going);
        if !self.may_edit(lead) || !line[1..].contains(&lead) || !touched.all(is_held) {
            return Verdict::Refused;
        }
        going.into_iter().for_each(|card| self.remove(card));
        Verdict::Done
    }
}
