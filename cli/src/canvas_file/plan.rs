//! All that a file would change, worked out by making the changes on a copy of the canvas.

use std::{collections::BTreeSet, time::Duration};

use policy::{Canvas, Node, edit, reach};
use serde_json::Value;
use wire::{
    canvas::{Arrow, Card, Change, Terms},
    control::{CardRef, Wish},
    home::Home,
    ids::{ArrowId, CardId, Name},
    kind::Gift,
    time::Time,
    view::{CardView, Place, Reached},
};

use super::{
    community, content,
    describe::describe,
    format::{self, At, Document, Source},
    resolve::{Resolved, resolve},
};
use crate::{Result, arrows, output, program::user::User, session::Session};

/// An arrow's end is sent as a span of time, so it lands a little after the moment that the file names.
const DRIFT: Duration = Duration::from_secs(5);
/// Between the cards that were there, and those of the file.
const GAP: i32 = 80;

pub(super) struct Plan<'a> {
    /// As it will be. New cards and arrows have ids that are only used here.
    pub canvas: Canvas,
    pub cards: Vec<NewCard<'a>>,
    pub arrows: Vec<NewArrow<'a>>,
    /// Cards that are still empty, with the arguments that fill them.
    pub contents: Vec<(Card, String)>,
    pub places: Vec<(CardRef, Place)>,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
    new_names: BTreeSet<Name>,
    /// The highest id that is not taken.
    spare: u64,
}

pub(super) struct NewCard<'a> {
    pub card: Card,
    pub at: At<'a>,
    pub resolved: Resolved,
}

pub(super) struct NewArrow<'a> {
    pub from: Name,
    pub to: Name,
    pub at: At<'a>,
    pub gift: Gift,
    pub wish: Wish,
    pub until: Option<Time>,
    pub gives: String,
    /// What the arrow that it replaces gives.
    pub gave: Option<String>,
    pub lends: Vec<Reached>,
}

impl<'a> Plan<'a> {
    pub(super) async fn new(
        session: &Session,
        user: &User,
        source: &'a Source<'a>,
        document: &Document,
        canvas: Canvas,
    ) -> Result<Self> {
        let (cards, arrows, contents, places, warnings, notes, new_names) = Default::default();
        let mut plan =
            Self { canvas, cards, arrows, contents, places, warnings, notes, new_names, spare: u64::MAX };
        let (mut names, mut pairs) = (BTreeSet::new(), BTreeSet::new());
        for (index, card) in document.card.iter().enumerate() {
            let at = source.card(index);
            let name: Name = card.name.parse().map_err(|why| at.fault("name", why))?;
            if !names.insert(name.clone()) {
                return Err(at.fault("name", format_args!("{name} is in the file twice; rename one")).into());
            }
            let resolved = match &*card.kind {
                crate::card::KIND => community::resolve(session, user, card, at).await?,
                _ => resolve(user, card, at)?,
            };
            let id = plan.card(user, session.card(name), card, resolved, at)?;
            plan.content(session, id, card, at).await?;
        }
        let mut drawn = Vec::new();
        for (index, arrow) in document.arrow.iter().enumerate() {
            let at = source.arrow(index);
            let ends = [("from", &arrow.from), ("to", &arrow.to)];
            if let Some((key, name)) = ends.iter().find(|end| !names.contains(end.1)) {
                return Err(at.fault(key, format_args!("the file has no card named {name}; add it")).into());
            }
            drawn.extend(plan.arrow(session, arrow, at, &mut pairs)?);
        }
        plan.mark_model_hosts();
        plan.lend(drawn);
        plan.place(session, document, &session.canvas().await?.cards);
        Ok(plan)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.cards.is_empty() && self.arrows.is_empty() && self.contents.is_empty() && self.places.is_empty()
    }

    pub(super) fn is_new(&self, name: &Name) -> bool {
        self.new_names.contains(name)
    }

    /// The cards that were there, and get a folder only by starting again.
    pub(super) fn restarts(&self) -> BTreeSet<&Name> {
        let gainers = self.arrows.iter().filter(|arrow| arrow.gift == Gift::Folder).map(|arrow| &arrow.from);
        gainers.filter(|name| !self.is_new(name)).collect()
    }

    fn fresh(&mut self) -> u64 {
        self.spare -= 1;
        self.spare
    }

    fn node(&self, id: CardId) -> Result<&Node> {
        Ok(self.canvas.node(id).ok_or("the card is not in the plan")?)
    }

    fn card(
        &mut self,
        user: &User,
        named: CardRef,
        given: &format::Card,
        mut resolved: Resolved,
        at: At<'a>,
    ) -> Result<CardId> {
        let (CardRef { workspace, name }, spec) = (named, std::mem::take(&mut resolved.spec));
        let card = Card { id: CardId(self.fresh()), workspace, name, kind: given.kind.clone(), spec };
        if let Some(old) = self.canvas.named(&card.workspace, card.name.as_str()) {
            let Some(key) = difference(user, &old.card, &card)? else { return Ok(old.card.id) };
            let remove = edit::command(&card.workspace, &format!("rm {}", card.name));
            let why = format_args!(
                "the workspace has a card named {} whose `{key}` differs, and `apply` replaces no card; \
                 rename this one, use another --workspace, or `{remove}`",
                card.name
            );
            return Err(at.fault(&key, why).into());
        }
        edit::check_new(&self.canvas, &card).map_err(|why| at.fault("name", why))?;
        kernel::check_paths(&card.spec, Home::find()?.path()).map_err(|why| at.fault("path", why))?;
        self.warnings.append(&mut resolved.warnings);
        self.canvas.apply(Change::PutCard(card.clone().into()));
        let id = card.id;
        self.new_names.insert(card.name.clone());
        self.cards.push(NewCard { card, at, resolved });
        Ok(id)
    }

    /// What someone has written to a card stays.
    async fn content(
        &mut self,
        session: &Session,
        id: CardId,
        given: &format::Card,
        at: At<'a>,
    ) -> Result<()> {
        let Some((key, arguments)) = content::arguments(given) else { return Ok(()) };
        let node = self.node(id)?;
        let wanted = content::try_out(node, &arguments).map_err(|why| at.fault(key, why))?;
        let state = if self.is_new(node.name()) { Vec::new() } else { content::state(session, node).await? };
        let shown = |state: &[u8]| {
            let mut card = format::Card { kind: given.kind.clone(), ..format::Card::default() };
            content::fill(&mut card, node, state).map(|()| content::arguments(&card))
        };
        if state.is_empty() {
            self.contents.push((node.card.clone(), arguments));
        } else if shown(&state)? != shown(&wanted)? {
            self.notes.push(format!("{} keeps its content, which differs from the file's", given.name));
        }
        Ok(())
    }

    /// Draws the arrow, unless it is there already or has expired.
    fn arrow(
        &mut self,
        session: &Session,
        given: &format::Arrow,
        at: At<'a>,
        pairs: &mut BTreeSet<(CardId, CardId)>,
    ) -> Result<Option<Arrow>> {
        let (fresh, now) = (ArrowId(self.fresh()), Time::now());
        let (wish, until) = wish(given, at, now)?;
        if until.is_some_and(|until| until <= now) {
            self.notes
                .push(format!("the arrow from {} to {} has expired, and is left out", given.from, given.to));
            return Ok(None);
        }
        let (a, b) = edit::find_both(&self.canvas, &session.card(given.from.clone()), given.to.clone())?;
        // A server lists its tools only once it runs, so until then their names are taken as they are.
        let unlisted = [a, b].iter().any(|node| node.is_third_party() && self.is_new(node.name()));
        let checked = Wish { tools: wish.tools.clone().filter(|_| !unlisted), ..wish.clone() };
        let mut arrow =
            edit::connect(&self.canvas, a, b, &checked, fresh, now).map_err(|why| at.fault("", why))?;
        let (from, to) = (self.node(arrow.from)?, self.node(arrow.to)?);
        let gift = to.gives().ok_or("the arrow would give nothing")?;
        if unlisted && wish.tools.is_some() {
            if gift != Gift::Tools {
                return Err(at
                    .fault("tools", format_args!("{} has no tools; remove this", to.name()))
                    .into());
            }
            arrow.terms.tools = wish.tools.clone();
        }
        if !pairs.insert((arrow.from, arrow.to)) {
            return Err(at.fault("", "the file has an arrow between these cards already; keep one").into());
        }
        let old = self.canvas.arrow(arrow.id);
        if old.is_some_and(|old| is_same(&old.terms, &arrow.terms, until.is_some())) {
            return Ok(None);
        }
        let warnings = arrows::warnings(to.card.spec.folder.as_deref(), wish.git_write);
        let new = NewArrow {
            from: from.name().clone(),
            to: to.name().clone(),
            gives: reach::describe_whole(&arrow, from, to),
            gave: old.map(|old| reach::describe_whole(old, from, to)),
            lends: Vec::new(),
            at,
            gift,
            wish,
            until,
        };
        self.warnings.extend(warnings);
        self.arrows.push(new);
        self.canvas.apply(Change::PutArrow(arrow.clone()));
        Ok(Some(arrow))
    }

    /// A site is a model's if it lists nothing else. The file has no say, since the warnings go by this.
    fn mark_model_hosts(&mut self) {
        let agents = self.cards.iter().filter(|new| !new.resolved.model_hosts.is_empty());
        let mut sites = BTreeSet::new();
        for NewCard { card, resolved: Resolved { model_hosts, .. }, .. } in agents {
            let peers =
                self.canvas.node(card.id).into_iter().flat_map(|node| self.canvas.gifts(node, Time::now()));
            let peers: Vec<_> =
                peers.map(|(_, peer)| &peer.card).filter(|peer| !peer.spec.hosts.is_empty()).collect();
            let is_model = |site: &&&Card| site.spec.hosts.iter().all(|host| model_hosts.contains(host));
            sites.extend(peers.iter().filter(is_model).map(|site| site.id));
            if peers.is_empty() {
                let hosts = output::joined(model_hosts, ", ");
                self.notes
                    .push(format!("{} cannot reach a model until it has a site with {hosts}", card.name));
            }
        }
        for NewCard { card, .. } in self.cards.iter_mut().filter(|new| sites.contains(&new.card.id)) {
            card.spec.model_host = true;
            self.canvas.apply(Change::PutCard(card.clone().into()));
        }
    }

    /// This comes after all arrows are drawn, so that the file's order hides nothing.
    fn lend(&mut self, drawn: Vec<Arrow>) {
        let now = Time::now();
        for (new, arrow) in self.arrows.iter_mut().zip(&drawn) {
            new.lends = reach::through(&self.canvas, arrow, now);
        }
        let gainers: BTreeSet<_> = drawn.iter().map(|arrow| arrow.from).collect();
        let names: BTreeSet<_> = self.arrows.iter().map(|new| &new.from).collect();
        let workspace = gainers.first().and_then(|id| self.canvas.node(*id)).map(|node| &node.card.workspace);
        for node in workspace.into_iter().flat_map(|workspace| self.canvas.nodes_in(workspace)) {
            let reach = reach::reach(&self.canvas, node, &Default::default(), now);
            let gains = |step: &Reached| names.contains(&step.card) && !step.shared_folder;
            if gainers.contains(&node.card.id) || reach.reaches.iter().any(gains) {
                self.warnings.extend(reach.warnings);
            }
        }
    }

    /// A card that has a place keeps it. A file that is new to a workspace goes below what is there.
    fn place(&mut self, session: &Session, document: &Document, there: &[CardView]) {
        let names: BTreeSet<_> =
            there.iter().filter(|view| view.place.is_some()).map(|view| view.name.as_str()).collect();
        let placed = |card: &format::Card| names.contains(card.name.as_str());
        let unplaced = document.card.iter().filter(|card| !placed(card));
        let places =
            unplaced.filter_map(|card| Some((session.card(card.name.parse().ok()?), card.place?.into())));
        self.places = places.collect();
        let bottom = there
            .iter()
            .filter_map(|view| view.place)
            .map(|place| place.y.saturating_add(place.height.into()));
        let top = self.places.iter().map(|(_, place)| place.y).min();
        if let Some((bottom, top)) = bottom.max().zip(top).filter(|_| !document.card.iter().any(placed)) {
            let shift = bottom.saturating_add(GAP).saturating_sub(top);
            self.places.iter_mut().for_each(|(_, place)| place.y = place.y.saturating_add(shift));
        }
    }
}

/// The first key in which two cards would differ in a file.
fn difference(user: &User, old: &Card, new: &Card) -> Result<Option<String>> {
    if old.kind != new.kind {
        return Ok(Some("kind".into()));
    }
    // An installed server has exact versions, which its file need not have.
    let asked = |card: &Card| crate::server::Record::of(&card.spec).map(|record| record.asked);
    let is_as_asked = asked(old).is_some() && asked(old) == asked(new);
    let [old, new] = [old, new].map(|card| {
        let mut card = describe(user, card, &mut Vec::new());
        card.command.retain(|_| !is_as_asked);
        card.hosts.sort();
        card.secrets.sort();
        serde_json::to_value(card)
    });
    let (Value::Object(old), new) = (old?, new?) else { return Ok(None) };
    Ok(old.into_iter().find(|(key, value)| new[key] != *value).map(|(key, _)| key))
}

fn wish(given: &format::Arrow, at: At, now: Time) -> Result<(Wish, Option<Time>)> {
    let lasts = given.lasts.as_deref().map(humantime::parse_duration).transpose();
    let lasts =
        lasts.map_err(|_| at.fault("for", "write a span of time, as in \"90s\", \"30m\" or \"1h\""))?;
    let until = given.until.as_deref().map(humantime::parse_rfc3339).transpose();
    let until =
        until.map_err(|_| at.fault("until", "write a time in UTC, as in \"2030-01-31T18:00:00Z\""))?;
    let until = until.map(Time::from);
    if lasts.is_some() && until.is_some() {
        return Err(at.fault("until", "an arrow has `for` or `until`, not both; remove one").into());
    }
    let format::Arrow { read_only, git_write, ask, .. } = *given;
    let lasts = lasts.or(until.map(|until| now.until(until)));
    let scope = wire::credential::Scope { methods: given.methods.clone(), paths: given.paths.clone() };
    Ok((Wish { read_only, git_write, ask, tools: given.tools.clone(), lasts, scope }, until))
}

/// Whether the arrow that is there already is the one that the file means. A span is not started again.
fn is_same(old: &Terms, new: &Terms, has_fixed_end: bool) -> bool {
    let ends_alike = match (old.until, new.until) {
        (Some(old), Some(new)) => old <= new.after(DRIFT) && (!has_fixed_end || new <= old.after(DRIFT)),
        (old, new) => old == new,
    };
    let rest = |terms: &Terms| Terms { until: None, excused: Default::default(), ..terms.clone() };
    ends_alike && rest(old) == rest(new)
}
