//! What a community card learns of other cards without calling them: their news, state and usage.

use std::{collections::BTreeSet, sync::Arc};

use bytes::Bytes;
use policy::{
    Node,
    decide::{self, Lack, Party},
};
use wire::{
    ask::{Denial, Topic},
    canvas::Card,
    grant,
    host::Down,
    ids::CardId,
    kind::Runs,
    limits,
    link::Frame,
    record::{Entry, KERNEL, Verdict},
    time::Time,
    usage::{Meter, Use},
};

use super::Router;
use crate::{
    asks::{Asker, Failure, json},
    store::{Slot, Store},
};

impl Router {
    pub(crate) fn answer_ask(&self, asker: Asker, answer: Result<String, Failure>) {
        let (denial, text) =
            answer.map_or_else(|Failure(denial, why)| (Some(denial), why), |text| (None, text));
        self.notify(asker.port, Frame::new(Down::Answer { id: asker.id, denial }, text));
    }

    /// Passes a card's news to each community card that may hear it.
    pub(crate) fn tell(&mut self, from: CardId, topic: Topic, news: Bytes) {
        let ends = self.canvas.arrows_at(from).flat_map(|arrow| [arrow.from, arrow.to]);
        let wants = |to: &CardId| {
            topic != Topic::Output || self.cards.get(to).is_some_and(|it| it.listens.contains(&from))
        };
        let audience: BTreeSet<_> = ends.filter(|end| *end != from).filter(wants).collect();
        for to in audience {
            self.tell_one(from, to, topic, news.clone());
        }
    }

    pub(crate) fn tell_package(&mut self, from: CardId, news: Bytes) {
        let guests = self.canvas.nodes().filter(|node| node.is_guest());
        for to in guests.map(|node| node.card.id).collect::<Vec<_>>() {
            self.tell_one(from, to, Topic::Stored, news.clone());
        }
    }

    fn tell_one(&mut self, from: CardId, to: CardId, topic: Topic, news: Bytes) -> Option<u64> {
        let (guest, other) = (self.canvas.node(to)?, self.canvas.node(from)?);
        let permit = decide::notice(&self.canvas, guest, other, topic, Time::now())?;
        let entry = self.entry(Party::Card(from), Party::Card(to), "notice", Verdict::Allow);
        let entry = Entry { tool: Some(format!("{topic:?}").to_lowercase()), ..entry };
        let port = self.cards.get(&to)?.port?;
        self.deliver(permit, port, entry, Frame::new(Down::Notice { from, topic }, news)).ok()
    }

    pub(super) fn on_listen(&mut self, card: CardId, mut to: Vec<CardId>) {
        to.truncate(limits::CALLS_IN_FLIGHT);
        self.cards.entry(card).and_modify(|presence| presence.listens = to);
        self.listeners.insert(card);
        self.review_listeners();
    }

    /// Tells each host whether its output is wanted, when that changes.
    pub(super) fn review_listeners(&mut self) {
        self.listeners.retain(|guest| self.cards.get(guest).is_some_and(|it| !it.listens.is_empty()));
        let may_hear = |guest: CardId, other: CardId| {
            let (guest, other) = (self.canvas.node(guest)?, self.canvas.node(other)?);
            decide::notice(&self.canvas, guest, other, Topic::Output, Time::now())
        };
        let guests = self.listeners.iter().filter_map(|guest| self.cards.get_key_value(guest));
        let pairs = guests.flat_map(|(guest, it)| it.listens.iter().map(move |other| (*guest, *other)));
        let heard: BTreeSet<_> =
            pairs.filter(|(guest, other)| may_hear(*guest, *other).is_some()).map(|it| it.1).collect();
        for card in heard.symmetric_difference(&self.heard) {
            self.outbox(*card).inspect(|outbox| outbox.push(Down::Heard(heard.contains(card))));
        }
        self.heard = heard;
    }

    /// Decides whether a community card may learn something of another card, and records a refusal.
    fn may_learn(
        &mut self,
        (guest, other): (CardId, CardId),
        op: &str,
        permission: impl Fn(&Node) -> Option<&'static str>,
    ) -> Result<decide::Permit, Failure> {
        let ends = self.canvas.node(guest).zip(self.canvas.node(other));
        let decided = ends.and_then(|(guest, other)| {
            Some(decide::learn(&self.canvas, guest, other, Some(permission(other)?), Time::now()))
        });
        let failure = match decided {
            Some(Ok(permit)) => return Ok(permit),
            Some(Err(Lack::Permission(id))) => {
                Failure(Denial::Permission, format!("it lacks the permission {id}"))
            }
            _ => Failure(Denial::Arrow, "there is no arrow".into()),
        };
        let mut entry = self.entry(Party::Card(guest), Party::Card(other), op, Verdict::Deny);
        if ends.is_none() {
            entry.to = KERNEL.into();
        }
        self.ledger.note(entry.because(&failure.1), &[]);
        Err(failure)
    }

    fn hand_over(
        &mut self,
        permit: decide::Permit,
        asker: Asker,
        op: &str,
        text: Bytes,
    ) -> Result<(), Failure> {
        let entry = self.entry(permit.from(), permit.to(), op, Verdict::Allow);
        self.deliver(
            permit,
            asker.port,
            entry,
            Frame::new(Down::Answer { id: asker.id, denial: None }, text),
        )?;
        Ok(())
    }

    pub(crate) fn read_for(&mut self, asker: Asker, other: CardId) -> Result<(), Failure> {
        let permit = self.may_learn((asker.card, other), "read", |node| Some(node.kind.guard?.see))?;
        let state = match self.canvas.node(other).map(|node| node.kind.runs) {
            Some(Runs::Plugin(_)) => {
                self.ledger.store.get(other, Slot::State).map_err(|error| error.to_string())?
            }
            _ => json(&self.cards.get(&other).and_then(|presence| presence.activity.as_ref()))?.into(),
        };
        self.hand_over(permit, asker, "read", state.into())
    }

    /// The command that lists an agent's requests.
    pub(crate) fn meter_for(
        &mut self,
        guest: CardId,
        agent: CardId,
        since: Time,
    ) -> Result<Vec<String>, Failure> {
        self.may_learn((guest, agent), "usage.read", |_| Some(grant::USAGE_READ))?;
        match self.meter(agent) {
            Meter::Command(command) => Ok(command.into_iter().chain([since.0.to_string()]).collect()),
            Meter::Unknown(why) => Err(why.into()),
            Meter::Needless => Err("only agents have usage".to_owned().into()),
        }
    }

    pub(crate) fn tell_uses(
        &mut self,
        asker: Asker,
        agent: CardId,
        mut uses: Vec<Use>,
    ) -> Result<(), Failure> {
        policy::usage::fill_costs(&mut uses, &self.books.prices);
        let permit = self.may_learn((asker.card, agent), "usage.read", |_| Some(grant::USAGE_READ))?;
        self.hand_over(permit, asker, "usage.read", json(&uses)?.into())
    }

    pub(crate) fn usage_for(&mut self, card: CardId) -> Result<String, Failure> {
        let guest = self.canvas.node(card).filter(|node| node.is_guest() && node.may(grant::USAGE_READ));
        let guest = guest
            .ok_or(Failure(Denial::Permission, format!("it lacks the permission {}", grant::USAGE_READ)))?;
        let permit = |id| decide::learn(&self.canvas, guest, self.canvas.node(id)?, None, Time::now()).ok();
        let mut report = self.usage(guest.card.workspace.clone(), None, None)?;
        report.agents.retain(|agent| permit(agent.id).is_some());
        (report.total, report.budget) = (self.total(&report.agents, None), None);
        (report.prices_file, report.prices_problem) = Default::default();
        let arrows: Vec<_> =
            report.agents.iter().map(|agent| permit(agent.id).and_then(|it| it.arrow())).collect();
        for (agent, arrow) in report.agents.iter().zip(arrows) {
            let entry = self.entry(Party::Card(agent.id), Party::Card(card), "usage.read", Verdict::Allow);
            self.ledger.record(Entry { arrow, ..entry }, json(agent)?.as_bytes())?;
        }
        // The card's host may not know the user's calendar.
        let mut report = serde_json::json!(report);
        report["midnight"] = serde_json::json!(policy::usage::midnight(&jiff::ZonedDateTime::now()));
        Ok(report.to_string())
    }

    /// `shared_key` is given for a change to a shared drawer: the key, or none for all.
    pub(crate) fn open_drawer(
        &mut self,
        card: CardId,
        shared_key: Option<Option<String>>,
        value: &[u8],
    ) -> Result<(Card, Arc<Store>), String> {
        let guest =
            self.canvas.node(card).filter(|node| node.is_guest()).ok_or("this card has no storage")?;
        let owner = guest.card.clone();
        if let Some(key) = shared_key {
            let entry =
                Entry::new(&owner.name, KERNEL, "storage.share", Verdict::Allow).within(&owner.workspace);
            self.ledger.record(entry.because(key.as_deref().unwrap_or("all keys")), value)?;
        }
        Ok((owner, self.ledger.store.clone()))
    }
}
