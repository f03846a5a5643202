//! Many arrows at once. They share one write to the disk, and each card is told of them once.

use std::collections::BTreeSet;

use policy::{edit, reach};
use wire::{
    canvas::Change,
    control::{CardRef, Wish},
    ids::{ArrowId, Name},
    record::Entry,
    time::Time,
};

use super::{Effects, Router};

impl Router {
    /// Returns, for each arrow, why it was refused if it was.
    pub(crate) fn connect_all(
        &mut self,
        wishes: Vec<(CardRef, Name, Wish)>,
    ) -> Result<(Vec<Option<String>>, Effects), String> {
        let (mut refusals, mut effects) = (Vec::new(), Effects::default());
        let (mut entries, mut pairs) = (Vec::new(), BTreeSet::new());
        for (a, b, wish) in wishes {
            // An arrow is checked against the canvas, which must have any other between the same two cards.
            let pair = BTreeSet::from([a.name.clone(), b.clone()]);
            if !pairs.insert(pair.clone()) {
                effects.add(self.commit_all(std::mem::take(&mut entries))?);
                pairs = [pair].into();
            }
            refusals.push(self.drawing(&a, b, &wish).map(|entry| entries.extend(entry)).err());
        }
        effects.add(self.commit_all(entries)?);
        Ok((refusals, effects))
    }

    /// The record that would draw the arrow, unless it is there already.
    fn drawing(&mut self, a: &CardRef, b: Name, wish: &Wish) -> Result<Option<Entry>, String> {
        let fresh = ArrowId(self.ledger.fresh_id());
        let (a, b) = edit::find_both(&self.canvas, a, b)?;
        for spec in [&a.card.spec, &b.card.spec].into_iter().filter(|spec| spec.folder.is_some()) {
            crate::check_paths(spec, self.shared.home.path())?;
        }
        let arrow = edit::connect(&self.canvas, a, b, wish, fresh, Time::now())?;
        reach::arrow_view(&self.canvas, &arrow).ok_or("the arrow would give nothing")?;
        let entry = self.arrow_entry(&arrow, if arrow.id == fresh { "arrow.add" } else { "arrow.change" });
        let is_new = self.canvas.arrow(arrow.id) != Some(&arrow);
        Ok(is_new.then_some(Entry { change: Some(Change::PutArrow(arrow)), ..entry }))
    }

    fn commit_all(&mut self, mut entries: Vec<Entry>) -> Result<Effects, String> {
        if entries.is_empty() {
            return Ok(Effects::default());
        }
        self.ledger.commit_all(&mut entries)?;
        let mut effects = self.enact(entries.into_iter().filter_map(|entry| entry.change));
        effects.add(self.settle_derived());
        Ok(effects)
    }
}
