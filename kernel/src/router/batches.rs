//! Many arrows at once. They share one write to the disk, and each card is told of them once.

use std::collections::{BTreeMap, BTreeSet};

use policy::{edit, reach};
use wire::{
    canvas::{Change, Spec},
    control::{CardRef, Wish},
    ids::{ArrowId, CardId, Name},
    record::Entry,
    time::Time,
};

use super::{Effects, Handle, Router};
use crate::{blocking, check_paths};

/// No call is routed while a batch is drawn.
const ARROWS: usize = 500;

type Wishes = Vec<(CardRef, Name, Wish)>;
/// Whether each card with a folder may be given, as the disk had it just now.
type Checked = BTreeMap<CardId, Result<(), String>>;

impl Handle {
    /// Returns, for each arrow, why it was refused if it was.
    pub(crate) async fn connect_all(&self, wishes: Wishes) -> Result<(Vec<Option<String>>, Effects), String> {
        if wishes.len() > ARROWS {
            return Err(format!(
                "a batch has at most {ARROWS} arrows, so none was drawn; send them in parts"
            ));
        }
        let found = self.with(|router| Ok((router.folders_of(&wishes), router.shared.home.clone(), wishes)));
        let (folders, home, wishes) = found.await?;
        let checked = blocking(move || {
            Ok(Checked::from_iter(folders.iter().map(|(card, spec)| (*card, check_paths(spec, home.path())))))
        });
        let checked = checked.await?;
        self.with(move |router| router.connect_all(wishes, &checked)).await
    }
}

impl Router {
    fn folders_of(&self, wishes: &[(CardRef, Name, Wish)]) -> BTreeMap<CardId, Spec> {
        let ends = wishes.iter().filter_map(|(a, b, _)| edit::find_both(&self.canvas, a, b.clone()).ok());
        let cards = ends.flat_map(|(a, b)| [&a.card, &b.card]).filter(|card| card.spec.folder.is_some());
        cards.map(|card| (card.id, card.spec.clone())).collect()
    }

    fn connect_all(
        &mut self,
        wishes: Wishes,
        checked: &Checked,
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
            refusals.push(self.drawing(&a, b, &wish, checked).map(|entry| entries.extend(entry)).err());
        }
        effects.add(self.commit_all(entries)?);
        Ok((refusals, effects))
    }

    /// The record that would draw the arrow, unless it is there already.
    fn drawing(
        &mut self,
        a: &CardRef,
        b: Name,
        wish: &Wish,
        checked: &Checked,
    ) -> Result<Option<Entry>, String> {
        let fresh = ArrowId(self.ledger.fresh_id());
        let (a, b) = edit::find_both(&self.canvas, a, b)?;
        for card in [&a.card, &b.card].into_iter().filter(|card| card.spec.folder.is_some()) {
            let is_new = || Err(format!("{} has only just been added; try again", card.name));
            checked.get(&card.id).cloned().unwrap_or_else(is_new)?;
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
