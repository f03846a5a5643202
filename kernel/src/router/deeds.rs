//! What an agent says that it did. The record's operation marks it as the agent's own word.

use std::time::{Duration, Instant};

use policy::decide::Party;
use wire::{
    host::Deed,
    ids::CardId,
    record::{Entry, Verdict},
};

use super::Router;
use crate::witness::Witness;

const RATE: (u32, Duration) = (200, Duration::from_secs(60));

/// How many deeds a card has told since when. A restart of the card does not clear it.
#[derive(Default)]
pub(super) struct Told(Option<(Instant, u32)>);

impl Router {
    pub(super) fn on_deed(
        &mut self,
        card: CardId,
        deed: Deed,
        tool: Option<String>,
        failed: bool,
        text: &[u8],
    ) {
        let Some(presence) = self.cards.get_mut(&card) else { return };
        presence.told.0.take_if(|(since, _)| since.elapsed() >= RATE.1);
        let (_, count) = presence.told.0.get_or_insert_with(|| (Instant::now(), 0));
        *count = count.saturating_add(1);
        let count = *count;
        let entry = |op| self.entry_to_kernel(Party::Card(card), op, Verdict::Allow);
        if count <= RATE.0 {
            let entry = Entry { tool, reason: failed.then(|| "it failed".into()), ..entry(deed.op()) };
            self.ledger.note(entry, text);
        } else if count == RATE.0 + 1 {
            let why = format!(
                "it reported over {} things in a minute, and the rest of them are not logged",
                RATE.0
            );
            let entry = entry("reported.gap").because(why);
            self.ledger.note(entry, &[]);
        }
    }

    /// Tells the witness of a card's own sandbox, if it has one.
    pub(super) fn witness(&self, card: CardId, tell: impl FnOnce(&Witness)) {
        let cell = self.cards.get(&card).and_then(|presence| presence.cell.upgrade());
        if let Some(witness) = cell.as_ref().and_then(|cell| cell.witness.as_ref()) {
            tell(witness);
        }
    }
}
