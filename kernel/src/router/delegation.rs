//! Changes to the canvas that a card asks for. `policy::delegate` says which of them need the user.

use std::collections::VecDeque;

use policy::{
    Node,
    decide::Party,
    delegate::{self, Ruling},
    edit, reach,
};
use wire::{
    ask::{Denial, Made, Survey, Wanted},
    canvas::{Arrow, Card, Change},
    control::{CardRef, Wish},
    ids::{ArrowId, CardId, Name},
    limits,
    record::Verdict,
    time::Time,
};

use super::{Effects, Router, approvals::Subject};
use crate::asks::Failure;

/// What one wanted card's options may hold together.
const OPTION_BYTES: usize = 64 << 10;

/// Counts what happened within the last [`limits::LOOP_SPAN`].
#[derive(Default)]
pub(crate) struct Recent(VecDeque<Time>);

impl Recent {
    /// Counts one more, unless there are `most` already.
    pub(super) fn admit(&mut self, most: usize) -> bool {
        let now = Time::now();
        self.0.retain(|time| now < time.after(limits::LOOP_SPAN));
        (self.0.len() < most).then(|| self.0.push_back(now)).is_some()
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }
}

impl Router {
    pub(super) fn lead(&self, id: CardId) -> Result<&Node, String> {
        self.canvas.node(id).ok_or_else(|| "the card was removed".into())
    }

    fn beside(&self, lead: CardId, name: &Name) -> Result<&Node, String> {
        let found = self.canvas.named(&self.lead(lead)?.card.workspace, name.as_str());
        (found.filter(|node| !node.card.spec.temporary))
            .ok_or_else(|| format!("there is no card named {name}; `canvas_list` lists them"))
    }

    /// Counts an attempt, and records it if it is refused.
    fn attempt<T>(
        &mut self,
        lead: CardId,
        op: &str,
        act: impl FnOnce(&mut Self) -> Result<T, String>,
    ) -> Result<T, String> {
        let name = self.lead(lead)?.name().clone();
        let outcome = if self.presence(lead)?.edits.admit(limits::CANVAS_EDITS) {
            act(self)
        } else {
            let (most, minutes) = (limits::CANVAS_EDITS, limits::LOOP_SPAN.as_secs() / 60);
            let reason =
                format!("{name} has met the limit of {most} changes to the canvas in {minutes} minutes");
            self.notice(lead, &reason);
            Err(format!("{reason}; the user has been told"))
        };
        outcome.inspect_err(|reason| self.record_refusal(lead, op, reason))
    }

    pub(crate) fn record_refusal(&mut self, lead: CardId, op: &str, reason: &str) {
        let entry = self.entry_to_kernel(Party::Card(lead), op, Verdict::Deny);
        self.ledger.note(entry.because(reason), &[]);
    }

    /// Checks that the card may have one more, and gives that a free name.
    pub(crate) fn begin_spawn(
        &mut self,
        lead: CardId,
        mut wanted: Wanted,
    ) -> Result<(Card, Wanted), Failure> {
        let mut denial = Denial::Quota;
        let begun = self.attempt(lead, "card.add", |router| {
            let node = router.lead(lead)?;
            delegate::may_spawn(node).inspect_err(|_| denial = Denial::Permission)?;
            if let Err(reason) = delegate::check_room(&router.canvas, node) {
                router.notice(lead, &reason);
                return Err(reason);
            }
            denial = Denial::Other;
            let words = wanted.options.iter().map(|(key, value)| key.len() + value.len() + 1);
            if words.sum::<usize>() > OPTION_BYTES || wanted.share.as_ref().is_some_and(|it| it.len() > limits::HOSTS) {
                return Err(format!("what is said of the new card is over {}", wire::text::size(OPTION_BYTES as u64)));
            }
            let kind = router.canvas.kind(&wanted.kind).ok_or("there is no such kind of card")?.name;
            let is_requested = |name: &str| {
                router.questions.values().any(|question| {
                    matches!(&question.subject, Subject::Card(other) if other.name.as_ref().is_some_and(|it| it.as_str() == name)
                        && !(question.card == lead && other.kind == wanted.kind && other.options == wanted.options))
                })
            };
            let is_taken = |name: &str| router.canvas.named(&node.card.workspace, name).is_some() || is_requested(name);
            let name = edit::free_name(wanted.name.as_ref().map_or(kind, Name::as_str), is_taken);
            Ok((node.card.clone(), name))
        });
        let (maker, name) = begun.map_err(|reason| Failure(denial, reason))?;
        wanted.name = Some(name);
        Ok((maker, wanted))
    }

    /// Draws a new card's first arrows: from the card that wanted it, and to what that shares with it.
    pub(super) fn adopt(
        &mut self,
        lead: CardId,
        card: CardId,
        wanted: &Wanted,
        by: Party,
    ) -> Result<(), String> {
        let (maker, new, now) = (self.lead(lead)?, self.lead(card)?, Time::now());
        // A stranger's program gets only what was named in the request.
        let share = wanted.share.as_deref().or((new.card.spec.maker != Some(lead)).then_some(&[]));
        let mut arrows = delegate::inherited(&self.canvas, maker, &new.card, share, now)?;
        arrows.retain(|arrow| self.canvas.arrow_between(arrow.from, arrow.to).is_none());
        if !wanted.apart {
            let arrow = edit::connect(&self.canvas, maker, new, &Wish::default(), ArrowId(0), now)?;
            arrows.insert(0, Arrow { maker: (by != Party::User).then_some(lead), ..arrow });
        }
        for mut arrow in arrows {
            arrow.id = ArrowId(self.ledger.fresh_id());
            self.commit(self.arrow_entry_by(by, &arrow, "arrow.add"), Change::PutArrow(arrow))?;
        }
        Ok(())
    }

    pub(crate) fn request_card(&mut self, lead: CardId, wanted: Wanted) -> Result<Made, String> {
        let node = self.lead(lead)?;
        delegate::may_edit(node)?;
        // The folders and sites that it names must be its own.
        delegate::inherited(&self.canvas, node, &node.card, wanted.share.as_deref(), Time::now())?;
        let (name, content) = (wanted.name.clone(), crate::asks::json(&wanted)?);
        Ok(Made { name, ..self.request(lead, Subject::Card(wanted), content.as_bytes())? })
    }

    /// Puts a question to the user, unless the same one is open.
    fn request(&mut self, lead: CardId, subject: Subject, content: &[u8]) -> Result<Made, String> {
        let open = self.requests_of(lead);
        let same = open.iter().find(|id| self.questions.get(id).is_some_and(|it| it.subject == subject));
        let id = match same {
            Some(id) => *id,
            None if open.len() >= limits::REQUESTS => {
                return Err(format!("{} requests wait for the user already; wait for an answer", open.len()));
            }
            None => self.ask(lead, subject, content)?,
        };
        Ok(Made {
            name: None,
            id: None,
            pending: Some(id.to_string()),
            said: Vec::from_iter(self.summary(id)),
        })
    }

    fn requests_of(&self, lead: CardId) -> Vec<u64> {
        let own = self.questions.iter().filter(|(_, question)| question.card == lead);
        own.filter(|(_, it)| matches!(it.subject, Subject::Card(_) | Subject::Arrow { .. }))
            .map(|it| *it.0)
            .collect()
    }

    pub(crate) fn connect_for(
        &mut self,
        lead: CardId,
        a: Name,
        b: Name,
        wish: &Wish,
    ) -> Result<(Made, Effects), String> {
        self.attempt(lead, "arrow.add", |router| {
            let fresh = ArrowId(router.ledger.fresh_id());
            let (a, b) = (router.beside(lead, &a)?, router.beside(lead, &b)?);
            let ends = (a.card.id, b.card.id);
            let (arrow, is_new) = match delegate::connect(
                &router.canvas,
                router.lead(lead)?,
                (a, b),
                wish,
                fresh,
                Time::now(),
            )? {
                Ruling::Ask(_) => {
                    let mut made = router.request(lead, Subject::Arrow { ends, wish: wish.clone() }, &[])?;
                    // The summary tells of cards that the asker may not hold.
                    made.said.clear();
                    return Ok((made, Effects::default()));
                }
                Ruling::Exists(arrow) => (arrow, false),
                Ruling::Draw(arrow) => (arrow, true),
            };
            let view = reach::arrow_view(&router.canvas, &arrow).ok_or("the arrow would give nothing")?;
            let gives = if is_new { &view.gives } else { "the arrow is there already" };
            let made = Made {
                name: None,
                id: None,
                pending: None,
                said: vec![format!("{} → {}: {gives}", view.from, view.to)],
            };
            if !is_new || router.canvas.arrow(arrow.id) == Some(&arrow) {
                return Ok((made, Effects::default()));
            }
            let op = if arrow.id == fresh { "arrow.add" } else { "arrow.change" };
            let taker = arrow.from;
            let mut effects = router
                .commit(router.arrow_entry_by(Party::Card(lead), &arrow, op), Change::PutArrow(arrow))?;
            // A folder reaches a process only at its start, and this card is the asker's own.
            if view.gift == wire::kind::Gift::Folder {
                router.order(
                    taker,
                    crate::keeper::Order::Restart(
                        "the agent that spawned it gave it a folder",
                        effects.ticket(),
                    ),
                );
                effects.say(format!("{} was started again, to get the folder", view.from));
            }
            Ok((made, effects))
        })
    }

    pub(crate) fn disconnect_for(&mut self, lead: CardId, a: Name, b: Name) -> Result<Effects, String> {
        self.attempt(lead, "arrow.remove", |router| {
            let (from, to) = (router.beside(lead, &a)?, router.beside(lead, &b)?);
            let arrow = delegate::disconnect(&router.canvas, router.lead(lead)?, from, to)?;
            let entry = router.arrow_entry_by(Party::Card(lead), arrow, "arrow.remove");
            let mut effects = router.commit(entry, Change::RemoveArrow(arrow.id))?;
            effects.say(format!("disconnected {a} and {b}"));
            Ok(effects)
        })
    }

    pub(crate) fn removable_by(&mut self, lead: CardId, name: Name) -> Result<Vec<CardRef>, String> {
        self.attempt(lead, "card.remove", |router| {
            let going = delegate::remove(&router.canvas, router.lead(lead)?, router.beside(lead, &name)?)?;
            Ok(going.into_iter().map(|node| CardRef::from(&node.card)).collect())
        })
    }

    pub(crate) fn survey(&mut self, lead: CardId) -> Result<Survey, String> {
        let mut survey = delegate::survey(&self.canvas, self.lead(lead)?, Time::now())?;
        for seen in survey.cards.iter_mut().filter(|seen| seen.gives_you.is_some()) {
            let id = self.beside(lead, &seen.name)?.card.id;
            seen.state = self.cards.get(&id).map(|presence| *presence.state.borrow());
        }
        survey.pending = self.requests_of(lead).into_iter().filter_map(|id| self.summary(id)).collect();
        self.record_ask(lead, "canvas.list", "").map(|()| survey)
    }

    pub(crate) fn record_search(&mut self, lead: CardId, text: &str) -> Result<(), String> {
        delegate::may_edit(self.lead(lead)?)?;
        self.record_ask(lead, "catalog.search", text)
    }

    fn record_ask(&mut self, lead: CardId, op: &str, content: &str) -> Result<(), String> {
        let entry = self.entry_to_kernel(Party::Card(lead), op, Verdict::Allow);
        self.ledger.record(entry, content.as_bytes()).map(drop)
    }

    /// Narrows or removes each derived arrow that has outgrown its source, down the whole chain.
    pub(super) fn settle_derived(&mut self) -> Effects {
        let mut effects = Effects::default();
        while let Some((arrow, change)) = delegate::next_loss(&self.canvas) {
            let (id, entry) = (arrow.id, |op| self.kernel_arrow_entry(arrow, op));
            let removal = entry("arrow.remove").because("the arrow that it was derived from is gone");
            let entry = match change {
                Change::PutArrow(_) => entry("arrow.change").because("its source was narrowed"),
                _ => removal.clone(),
            };
            // A removal works without the log, and a narrowing does not.
            match self.apply(entry, change).or_else(|_| self.apply(removal, Change::RemoveArrow(id))) {
                Ok(more) => effects.add(more),
                Err(_) => self.canvas.apply(Change::RemoveArrow(id)),
            }
        }
        effects
    }
}
