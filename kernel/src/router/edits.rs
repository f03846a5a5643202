//! Changes of authority: recorded, applied, and then enforced on all that is already running.

use std::collections::BTreeSet;

use policy::{Canvas, decide::Party, delegate, edit, reach};
use wire::{
    ask::Wanted,
    canvas::{Arrow, Card, Change, Spec, Toolchain},
    control::{CardRef, Connected, Wish},
    ids::{ArrowId, CardId, Name},
    kind::Runs,
    record::{Entry, KERNEL, USER, Verdict},
    time::Time,
};

use super::{Effects, Router};
use crate::{keeper::Order, tombstones};

/// The cards that must hear of some changes, by what may differ for them.
#[derive(Default)]
struct Touched {
    specs: BTreeSet<CardId>,
    views: BTreeSet<CardId>,
    plans: BTreeSet<CardId>,
}

impl Touched {
    /// `canvas` does not have the change yet.
    fn add(&mut self, canvas: &Canvas, change: &Change) {
        match change {
            Change::PutCard(card) => {
                // Those who hold an arrow to it have a copy of its files.
                let is_copied =
                    canvas.kind(&card.kind).is_some_and(|kind| matches!(kind.runs, Runs::Reader(_)));
                canvas.arrows_at(card.id).for_each(|arrow| self.ends(arrow, is_copied));
                self.specs.insert(card.id);
                self.plans.extend((!is_copied).then_some(card.id));
            }
            Change::Pin { card, .. } => canvas.arrows_at(*card).for_each(|arrow| self.ends(arrow, false)),
            Change::PutArrow(arrow) => self.ends(arrow, true),
            Change::RemoveArrow(id) => canvas.arrow(*id).into_iter().for_each(|arrow| self.ends(arrow, true)),
            Change::PutToolchain(_) => {
                self.plans.extend(canvas.nodes().filter(|node| node.kind.toolchains).map(|node| node.card.id))
            }
            _ => {}
        }
    }

    fn ends(&mut self, arrow: &Arrow, changes_plan: bool) {
        self.views.extend([arrow.from, arrow.to]);
        self.plans.extend(changes_plan.then_some(arrow.from));
    }
}

/// Who adds a card.
pub(crate) enum Origin {
    User,
    /// The user, by approving the request with this id if it is for such a card.
    Approved(String),
    Spawned(CardId, Wanted),
}

impl Router {
    pub(crate) fn commit(&mut self, entry: Entry, change: Change) -> Result<Effects, String> {
        let is_arrow = matches!(change, Change::PutArrow(_) | Change::RemoveArrow(_));
        let mut effects = self.apply(entry, change)?;
        if is_arrow {
            effects.add(self.settle_derived());
        }
        Ok(effects)
    }

    /// One change, without those that must follow from it.
    pub(super) fn apply(&mut self, entry: Entry, change: Change) -> Result<Effects, String> {
        self.ledger.commit(Entry { change: Some(change.clone()), ..entry })?;
        let is_at_risk = self.ledger.would_forget() && tombstones::put(&self.shared.home, &change).is_err();
        let mut effects = self.enact([change]);
        if is_at_risk {
            effects.say("this is in force, but could not be stored: free some space before the kernel stops, or it is undone");
        }
        Ok(effects)
    }

    /// Puts changes that are recorded into force.
    pub(super) fn enact(&mut self, changes: impl IntoIterator<Item = Change>) -> Effects {
        let mut touched = Touched::default();
        for change in changes {
            touched.add(&self.canvas, &change);
            if let Change::PutArrow(Arrow { terms, .. }) = &change {
                self.wake_by(terms.until);
            }
            self.canvas.apply(change);
        }
        self.mark_changed();

        let mut effects = Effects::default();
        self.review_calls();
        self.review_tunnels(&mut effects);
        self.review_questions();
        self.review_listeners();
        touched.specs.into_iter().for_each(|card| self.send_own(card));
        touched.views.into_iter().for_each(|card| self.send_view(card));
        for card in touched.plans {
            self.order(card, Order::Review(effects.ticket()));
        }
        effects
    }

    /// Has [`Self::expire`] run at this time, if not sooner.
    pub(super) fn wake_by(&self, time: Option<Time>) {
        self.expiry.send_if_modified(|next| {
            let sooner = time.filter(|time| next.is_none_or(|next| *time < next));
            sooner.map(|time| *next = Some(time)).is_some()
        });
    }

    /// Checks a new card and gives it an id. Nothing changes yet.
    pub(crate) fn draft(&mut self, card: CardRef, kind: String, spec: Spec) -> Result<Card, String> {
        let card = Card {
            id: CardId(self.ledger.fresh_id()),
            workspace: card.workspace,
            name: card.name,
            kind,
            spec,
        };
        edit::check_new(&self.canvas, &card).map(|()| card)
    }

    pub(crate) fn add_card(
        &mut self,
        mut card: Card,
        arrows: Vec<(Name, Wish)>,
        origin: Origin,
    ) -> Result<(), String> {
        edit::check_new(&self.canvas, &card)?;
        let (by, wanted) = match origin {
            Origin::User => (Party::User, None),
            Origin::Approved(id) => (Party::User, self.approve_card(&id, &mut card)?),
            Origin::Spawned(lead, wanted) => {
                let node = self.canvas.node(lead).ok_or("the card that wanted it was removed")?;
                delegate::may_spawn(node).and(delegate::check_room(&self.canvas, node))?;
                (Party::Card(lead), Some((lead, wanted)))
            }
        };
        let named = CardRef::from(&card);
        if !self.canvas.workspaces().any(|name| *name == card.workspace) {
            self.add_workspace(card.workspace.clone())?;
        }
        let entry =
            Entry::new(self.entry(by, by, "", Verdict::Allow).from, &card.name, "card.add", Verdict::Allow)
                .within(&card.workspace)
                .because(&card.kind);
        let id = card.id;
        self.commit(entry, Change::PutCard(card.into()))?;
        let drawn =
            arrows.into_iter().try_for_each(|(to, wish)| self.connect(&named, to, &wish, false).map(drop));
        let drawn =
            drawn.and_then(|()| wanted.map_or(Ok(()), |(lead, wanted)| self.adopt(lead, id, &wanted, by)));
        if let Err(reason) = drawn {
            return self.remove_card(&named, by).and(Err(reason));
        }
        self.start_card(id);
        Ok(())
    }

    /// Gives a card another spec, which it has from its next start.
    pub(crate) fn change_card(&mut self, card: Card, reason: &str) -> Result<Effects, String> {
        self.canvas.node(card.id).ok_or("the card was removed")?;
        let entry = self.entry(Party::User, Party::Card(card.id), "card.change", Verdict::Allow);
        self.commit(entry.because(reason), Change::PutCard(card.into()))
    }

    pub(crate) fn set(
        &mut self,
        card: &CardRef,
        key: String,
        value: Option<String>,
    ) -> Result<Effects, String> {
        self.assign(card, &key, value, |spec, value| match value {
            Some(value) => drop(spec.settings.insert(key.clone(), value)),
            None => drop(spec.settings.remove(&key)),
        })
    }

    pub(crate) fn set_unfinished(&mut self, card: &CardRef, why: Option<String>) -> Result<Effects, String> {
        self.assign(card, "unfinished", why, |spec, why| spec.unfinished = why)
    }

    pub(crate) fn set_guarded(&mut self, card: &CardRef, why: Option<String>) -> Result<Effects, String> {
        self.assign(card, "guarded", why, |spec, why| spec.guarded = why)
    }

    fn assign(
        &mut self,
        card: &CardRef,
        name: &str,
        value: Option<String>,
        put: impl FnOnce(&mut Spec, Option<String>),
    ) -> Result<Effects, String> {
        let mut card = edit::find(&self.canvas, card)?.card.clone();
        let reason = format!("{name} = {}", value.as_deref().unwrap_or("(unset)"));
        put(&mut card.spec, value);
        self.change_card(card, &reason)
    }

    pub(crate) fn remove_card(&mut self, card: &CardRef, by: Party) -> Result<(CardId, Effects), String> {
        let Card { id, spec: Spec { package, .. }, .. } = edit::find(&self.canvas, card)?.card.clone();
        // It has spawned another since the remover looked, which would be left without a limit above it.
        if by != Party::User && self.canvas.nodes().any(|node| node.card.spec.maker == Some(id)) {
            return Err(format!("{} has just spawned a card; try again", card.name));
        }
        let mut effects = Effects::default();
        effects.say(format!("removed {}", card.name));
        self.close_account(id);
        self.stop_card(id, &mut effects);
        // Removing one may take others with it.
        while let Some(arrow) = { self.canvas.arrows_at(id).next().cloned() } {
            effects.add(
                self.commit(self.arrow_entry_by(by, &arrow, "arrow.remove"), Change::RemoveArrow(arrow.id))?,
            );
        }
        effects.add(self.commit(
            self.entry(by, Party::Card(id), "card.remove", Verdict::Allow),
            Change::RemoveCard(id),
        )?);
        let mut others = self.canvas.nodes().filter_map(|node| node.card.spec.package.as_ref());
        if let Some(package) = package.filter(|ours| others.all(|other| other.identity() != ours.identity()))
        {
            let _ = crate::drawers::forget_package(&self.ledger.store, &package);
        }
        Ok((id, effects))
    }

    pub(crate) fn connect(
        &mut self,
        a: &CardRef,
        b: Name,
        wish: &Wish,
        preview: bool,
    ) -> Result<(Connected, Effects), String> {
        let (fresh, now) = (ArrowId(self.ledger.fresh_id()), Time::now());
        let (a, b) = edit::find_both(&self.canvas, a, b)?;
        let arrow = edit::connect(&self.canvas, a, b, wish, fresh, now)?;
        let view = reach::arrow_view(&self.canvas, &arrow).ok_or("the arrow would give nothing")?;
        let connected =
            Connected { arrow: view, lends: reach::lent_by(&self.canvas, &arrow, now), restart_owed: false };
        if preview || self.canvas.arrow(arrow.id) == Some(&arrow) {
            return Ok((connected, Effects::default()));
        }
        let entry = self.arrow_entry(&arrow, if arrow.id == fresh { "arrow.add" } else { "arrow.change" });
        Ok((connected, self.commit(entry, Change::PutArrow(arrow))?))
    }

    pub(crate) fn disconnect(&mut self, a: &CardRef, b: Name) -> Result<Effects, String> {
        let (a, b) = edit::find_both(&self.canvas, a, b)?;
        let (said, arrow) =
            (format!("disconnected {} and {}", a.name(), b.name()), edit::between(&self.canvas, a, b)?);
        let mut effects =
            self.commit(self.arrow_entry(arrow, "arrow.remove"), Change::RemoveArrow(arrow.id))?;
        effects.said.insert(0, said);
        Ok(effects)
    }

    /// Removes the arrows whose time is up, ends the holds whose period is over, and tries a full disk again.
    pub(crate) fn expire(&mut self) {
        let now = Time::now();
        let is_due = |arrow: &&Arrow| arrow.terms.until.is_some_and(|until| until <= now);
        for arrow in self.canvas.arrows().filter(is_due).cloned().collect::<Vec<_>>() {
            if self.canvas.arrow(arrow.id).is_none() {
                continue;
            }
            let entry = self.kernel_arrow_entry(&arrow, "arrow.expire");
            let _ = self.commit(entry, Change::RemoveArrow(arrow.id));
        }
        self.expiry.send_replace(self.canvas.arrows().filter_map(|arrow| arrow.terms.until).min());
        self.review_budgets();
        self.mend();
    }

    /// `to` is the card that gains, and `about` the one that gives.
    pub(super) fn arrow_entry(&self, arrow: &Arrow, op: &str) -> Entry {
        self.arrow_entry_by(Party::User, arrow, op)
    }

    /// For a change that nobody asked for, such as an expiry.
    pub(super) fn kernel_arrow_entry(&self, arrow: &Arrow, op: &str) -> Entry {
        Entry { from: KERNEL.into(), ..self.arrow_entry(arrow, op) }
    }

    pub(super) fn arrow_entry_by(&self, by: Party, arrow: &Arrow, op: &str) -> Entry {
        let entry =
            Entry { arrow: Some(arrow.id), ..self.entry(by, Party::Card(arrow.from), op, Verdict::Allow) };
        match self.canvas.node(arrow.from).zip(self.canvas.node(arrow.to)) {
            Some((from, to)) => entry.about(to.name()).because(reach::describe_whole(arrow, from, to)),
            None => entry,
        }
    }

    pub(crate) fn add_workspace(&mut self, name: Name) -> Result<Effects, String> {
        edit::check_new_workspace(&self.canvas, &name)?;
        self.commit(
            Entry::new(USER, KERNEL, "workspace.add", Verdict::Allow).within(&name),
            Change::AddWorkspace(name),
        )
    }

    pub(crate) fn remove_workspace(&mut self, name: Name) -> Result<Effects, String> {
        edit::check_workspace_removal(&self.canvas, &name)?;
        let entry = Entry::new(USER, KERNEL, "workspace.remove", Verdict::Allow).within(&name);
        let effects = self.commit(entry, Change::RemoveWorkspace(name.clone()))?;
        self.close_books(&name);
        Ok(effects)
    }

    pub(crate) fn put_toolchain(&mut self, toolchain: Toolchain) -> Result<Effects, String> {
        let op = if toolchain.accepted { "toolchain.accept" } else { "toolchain.decline" };
        self.commit(
            Entry::new(USER, KERNEL, op, Verdict::Allow).because(&toolchain.name),
            Change::PutToolchain(toolchain),
        )
    }
}
