//! What the router does about a clock that is set back, and a disk that is full.

use std::time::Duration;

use policy::decide::Party;
use wire::{
    canvas::{Arrow, Change},
    control::CardRef,
    ids::CardId,
    record::{Entry, KERNEL, Verdict},
    time::Time,
};

use super::{Effects, Router};
use crate::{
    clock::{Clock, Reading, Setback},
    keeper::Order,
    log::search,
    store::Slot,
    tombstones::{self, Tombstone},
};

/// How often a full disk is tried again.
const RETRY: Duration = Duration::from_secs(1);
/// No card has this id.
const NOBODY: CardId = CardId(0);

#[derive(Default)]
pub(super) struct Vigil {
    clock: Clock,
    /// Since when the log or the database cannot be written.
    troubled: Option<Time>,
}

impl Router {
    /// How the clock was set back while no kernel ran. This comes before the first record.
    pub(super) fn setback_while_stopped(&self) -> Option<Setback> {
        let stored = self.ledger.store.get(NOBODY, Slot::Clock).unwrap_or_default();
        let before: Option<Reading> = serde_json::from_slice(&stored).ok();
        let last = || search::record(&self.shared.home.log(), self.ledger.log.head().seq).ok().flatten();
        self.vigil
            .clock
            .reading
            .since(before.as_ref(), || last().map(|record| record.time).unwrap_or_default())
    }

    /// Takes away what the last kernel could not. This comes before any card starts.
    pub(super) fn resume(&mut self, setback: Option<Setback>) {
        for Tombstone { change, time, .. } in tombstones::all(&self.shared.home) {
            match change {
                Change::RemoveArrow(id) => {
                    let Some(arrow) = self.canvas.arrow(id) else { continue };
                    let entry = self.kernel_arrow_entry(arrow, "arrow.remove");
                    let why = format!("done at {time}, when the log could not be written");
                    let _ = self.commit(entry.because(why), change);
                }
                Change::RemoveCard(id) => {
                    let Some(card) = self.canvas.node(id).map(|node| CardRef::from(&node.card)) else {
                        continue;
                    };
                    let _ = self.remove_card(&card, Party::User);
                }
                _ => {}
            }
        }
        if self.ledger.is_stored() {
            tombstones::clear(&self.shared.home);
        }
        self.follow_clock(setback);
    }

    /// This comes before each message, so nothing is decided by a clock that was set back.
    pub(super) fn mind_clock(&mut self) {
        if let Some(due) = self.vigil.clock.jumped_from() {
            let before = std::mem::take(&mut self.vigil.clock).reading;
            self.follow_clock(self.vigil.clock.reading.since(Some(&before), || due));
        }
    }

    /// Moves each deadline back with the clock, so that it is as far away as it was.
    fn follow_clock(&mut self, setback: Option<Setback>) {
        if let Some(setback) = setback {
            let why = match setback {
                Setback::By(span) => format!("the clock was set back by {:.0} s", span.as_secs_f64()),
                Setback::Unknown => "the clock was set back while the machine was off".into(),
            };
            self.ledger.note(Entry::new(KERNEL, KERNEL, "kernel.clock", Verdict::Allow).because(&why), &[]);
            let moved = |arrow: &Arrow| {
                let mut terms = arrow.terms.clone();
                for deadline in terms.excused.values_mut().chain([&mut terms.until]).flatten() {
                    *deadline = setback.moved(*deadline);
                }
                (terms != arrow.terms).then(|| Arrow { terms, ..arrow.clone() })
            };
            for arrow in self.canvas.arrows().filter_map(moved).collect::<Vec<_>>() {
                let entry = |op| self.kernel_arrow_entry(&arrow, op).because(&why);
                let (change, removal, id) = (entry("arrow.change"), entry("arrow.remove"), arrow.id);
                // A removal works without the log, and a change does not.
                if self.apply(change, Change::PutArrow(arrow)).is_err() {
                    let _ = self.apply(removal, Change::RemoveArrow(id));
                }
            }
            self.settle_derived();
        }
        self.store_clock();
        self.expire();
    }

    /// If this fails, the next kernel moves the deadlines back once more, which only ends them sooner.
    fn store_clock(&self) {
        let json = serde_json::to_vec(&self.vigil.clock.reading).unwrap_or_default();
        if let Err(error) = self.ledger.store.put(Slot::Clock, &[(NOBODY, json)]) {
            tracing::warn!("cannot store the clock's reading: {error}");
        }
    }

    /// This comes after each message.
    pub(super) fn mind_disk(&mut self) {
        if self.vigil.troubled.is_none() && self.ledger.trouble().is_some() {
            self.vigil.troubled = Some(Time::now());
            self.mark_changed();
            self.wake_by(Some(Time::now().after(RETRY)));
        }
    }

    /// Once there is room again: writes what is owed, and takes up the starts and the pruning that failed.
    pub(super) fn mend(&mut self) {
        let Some(since) = self.vigil.troubled else { return };
        self.ledger.save();
        let why =
            format!("the log or the database could not be written at {since}; refusals since may be missing");
        let entry = Entry::new(KERNEL, KERNEL, "kernel.gap", Verdict::Allow).because(why);
        if !self.ledger.is_stored() || self.ledger.record(entry, &[]).is_err() {
            return self.wake_by(Some(Time::now().after(RETRY)));
        }
        self.vigil.troubled = None;
        tombstones::clear(&self.shared.home);
        self.store_clock();
        self.shared.pruner.wake();
        self.mark_changed();
        for (card, _) in self.cards.iter().filter(|(_, presence)| presence.failing) {
            self.order(*card, Order::Review(Effects::default().ticket()));
        }
    }
}
