//! The log and the store, kept in step.
//!
//! A change goes to the log first. Whatever the store missed, through a crash or a full disk, is taken from
//! the log at the next start.

use std::{collections::BTreeMap, sync::Arc};

use wire::{canvas::Change, home::Home, ids::CardId, record::Entry, text, time::Time};

use crate::{
    log::{self, Log},
    mask::Masker,
    store::{self, Mark, Store},
    vault::Secrets,
};

/// The longest reason or tool name in a record.
const TEXT_BYTES: usize = 512;

pub(crate) struct Ledger {
    pub(crate) log: Log,
    pub(crate) store: Arc<Store>,
    mark: Mark,
    unsaved: Vec<Change>,
    secrets: BTreeMap<CardId, Arc<Secrets>>,
    /// Knows the secrets of every card.
    masker: Masker,
    log_trouble: Option<String>,
    store_trouble: Option<String>,
}

impl Ledger {
    /// Also returns the changes that make the canvas.
    pub(crate) fn open(home: &Home) -> Result<(Self, Vec<Change>), String> {
        let in_store = |error: store::Error| {
            let next = match error {
                store::Error::Newer(_) => "",
                _ => {
                    "; if it is damaged, move it away, and the cards and arrows (not the notes' text) come back from the log"
                }
            };
            format!("cannot open {}: {error}{next}", home.database().display())
        };
        let in_log = |error| format!("cannot open the log in {}: {error}", home.log().display());
        // SQLite would take it for a new one, and the loss would pass unseen.
        if home.log().exists() && home.database().metadata().is_ok_and(|file| file.len() == 0) {
            return Err(in_store(store::Error::Damaged("it is empty".into())));
        }
        let store = Store::open(&home.database()).map_err(in_store)?;
        let (mut mark, mut changes) = store.load().map_err(in_store)?;
        log::prune::recover(&home.log()).map_err(in_log)?;
        let log = Log::open(home.log(), mark.head.clone()).map_err(in_log)?;
        let mut unsaved = log::search::changes_after(&home.log(), mark.head.seq).map_err(in_log)?;
        if mark.head.seq == 0 && !log::verify::verify(&home.log(), log.head()).map_err(in_log)?.ok {
            tracing::error!(
                "the database is new and the log is damaged, so no arrow is restored: its removal may be lost"
            );
            unsaved.retain(|change| !matches!(change, Change::PutArrow(_)));
        }
        for change in &unsaved {
            match change {
                Change::PutCard(card) => mark.last_id = mark.last_id.max(card.id.0),
                Change::PutArrow(arrow) => mark.last_id = mark.last_id.max(arrow.id.0),
                _ => {}
            }
        }
        changes.extend(unsaved.iter().cloned());
        let (store, secrets, masker) = (Arc::new(store), BTreeMap::new(), Masker::default());
        let mut ledger =
            Self { log, store, mark, unsaved, secrets, masker, log_trouble: None, store_trouble: None };
        ledger.save();
        Ok((ledger, changes))
    }

    pub(crate) fn fresh_id(&mut self) -> u64 {
        self.mark.last_id += 1;
        self.mark.last_id
    }

    pub(crate) fn trouble(&self) -> Option<&String> {
        self.log_trouble.as_ref().or(self.store_trouble.as_ref())
    }

    pub(crate) fn is_stored(&self) -> bool {
        self.store_trouble.is_none()
    }

    /// Whether a removal is in force that neither the log nor the store could take.
    pub(crate) fn would_forget(&self) -> bool {
        !self.mark.owed.is_empty() && self.store_trouble.is_some()
    }

    pub(crate) fn learn_secrets(&mut self, card: CardId, secrets: Arc<Secrets>) {
        if !secrets.values.is_empty() {
            self.secrets.insert(card, secrets);
            self.masker = Masker::new(self.secrets.values().flat_map(|secrets| secrets.pairs()));
        }
    }

    /// For a card that was removed, and whose processes are gone.
    pub(crate) fn forget_secrets(&mut self, card: CardId) {
        if self.secrets.remove(&card).is_some() {
            self.masker = Masker::new(self.secrets.values().flat_map(|secrets| secrets.pairs()));
        }
    }

    /// The text without the secrets of any card.
    pub(crate) fn masked(&self, text: &str) -> String {
        self.masker.text(text)
    }

    /// Writes a record and returns its number. If this fails, the flow must be refused.
    pub(crate) fn record(&mut self, mut entry: Entry, content: &[u8]) -> Result<u64, String> {
        self.mask(&mut entry);
        self.pay_owed()?;
        self.append(&entry, content)
    }

    fn mask(&self, entry: &mut Entry) {
        for words in [&mut entry.reason, &mut entry.tool].into_iter().flatten() {
            *words = text::clip(&self.masker.text(words), TEXT_BYTES).into();
        }
    }

    /// Makes the changes of all these entries last, or none.
    pub(crate) fn commit_all(&mut self, entries: &mut [Entry]) -> Result<(), String> {
        entries.iter_mut().for_each(|entry| self.mask(entry));
        self.pay_owed()?;
        let written = self.log.append_changes(entries, Time::now());
        self.outcome(written)?;
        self.unsaved.extend(entries.iter().filter_map(|entry| entry.change.clone()));
        self.save();
        Ok(())
    }

    /// Records something that has happened, and that cannot be refused.
    pub(crate) fn note(&mut self, entry: Entry, content: &[u8]) {
        let _ = self.record(entry, content);
    }

    /// Makes the entry's change last. One that only takes authority away does not wait for the log.
    pub(crate) fn commit(&mut self, entry: Entry) -> Result<(), String> {
        let change = entry.change.clone();
        if let Err(error) = self.record(entry.clone(), &[]) {
            if !matches!(change, Some(Change::RemoveArrow(_) | Change::RemoveCard(_))) {
                return Err(error);
            }
            self.mark
                .owed
                .push(entry.because(format!("done at {}, when the log could not be written", Time::now())));
        }
        self.unsaved.extend(change);
        self.save();
        Ok(())
    }

    fn pay_owed(&mut self) -> Result<(), String> {
        while let Some(entry) = self.mark.owed.first().cloned() {
            self.append(&entry, &[])?;
            self.mark.owed.remove(0);
            self.save();
        }
        Ok(())
    }

    fn append(&mut self, entry: &Entry, content: &[u8]) -> Result<u64, String> {
        let written = self.log.append(entry, content, &self.masker, Time::now());
        self.outcome(written)
    }

    fn outcome<T>(&mut self, written: std::io::Result<T>) -> Result<T, String> {
        let written = written.map_err(|error| {
            format!("the log cannot be written ({error}), and nothing happens unlogged; free some space in Quiver's folder")
        });
        self.log_trouble = written.as_ref().err().cloned();
        written
    }

    /// Brings the store up to the log's head.
    pub(crate) fn save(&mut self) {
        // The mark must not name a record that a power cut could still take back.
        if self.log.sync_chain().is_ok() {
            self.mark.head = self.log.head().clone();
        }
        let saved = self.store.save(&self.unsaved, &self.mark);
        self.store_trouble = saved.err().map(|error| format!("the database cannot be written ({error})"));
        if self.store_trouble.is_none() {
            self.unsaved.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use wire::record::Verdict;

    use super::*;

    fn adding(workspace: &str) -> (Entry, Change) {
        let change = Change::AddWorkspace(workspace.parse().unwrap());
        (Entry { change: Some(change.clone()), ..Entry::new("a", "b", "add", Verdict::Allow) }, change)
    }

    #[test]
    fn a_change_that_only_the_log_got_is_there_after_a_crash() {
        let folder = tempfile::TempDir::new().unwrap();
        let home = Home::open(folder.path()).unwrap();
        let ((first, one), (second, two)) = (adding("one"), adding("two"));
        let (mut ledger, _) = Ledger::open(&home).unwrap();
        ledger.commit(first).unwrap();
        ledger.record(second, &[]).unwrap();
        drop(ledger);
        for _ in 0..2 {
            assert_eq!(Ledger::open(&home).unwrap().1, [one.clone(), two.clone()]);
        }
    }
}
