//! What was left by a kernel that was killed as it added or removed a card, or by a backup or a restore.

use std::{collections::BTreeSet, fs, sync::Arc};

use wire::{canvas::Change, ids::CardId};

use super::cards::erase;
use crate::{Shared, blocking, keeper, log::search};

/// This runs before any client is served, so no card is half added.
pub(crate) async fn sweep(shared: &Arc<Shared>) -> Result<(), String> {
    let cards = shared.router.with(|router| Ok(router.canvas.nodes().map(|node| node.card.id).collect()));
    let (cards, shared): (BTreeSet<CardId>, _) = (cards.await?, shared.clone());
    blocking(move || {
        crate::backup::sweep(shared.home.path());
        let list = |name| fs::read_dir(shared.home.path().join(name)).into_iter().flatten().flatten();
        let id = |folder: fs::DirEntry| folder.path().file_stem()?.to_str()?.parse().ok().map(CardId);
        let with_files: BTreeSet<_> =
            ["homes", "shelves"].into_iter().flat_map(list).filter_map(id).collect();
        let mut strays = &(&with_files | &shared.vault.cards()) - &cards;
        if strays.is_empty() {
            return Ok(());
        }
        // Damage can take a card off the canvas too, and then its files may be all that is left of its work.
        let changes = search::changes_after(&shared.home.log(), 0).map_err(|error| error.to_string())?;
        strays.retain(|card| {
            changes.contains(&Change::RemoveCard(*card)) || !changes.is_empty() && !with_files.contains(card)
        });
        strays.into_iter().try_for_each(|card| {
            let _ = keeper::remove_shelf(&shared.home, card);
            erase(&shared, card)
        })
    })
    .await
}
