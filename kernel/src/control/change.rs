//! Requests that change what a card is: its package, program, permissions and secrets.

use std::sync::Arc;

use bytes::Bytes;
use policy::edit;
use wire::{canvas::Spec, control::CardRef, view::CardView};

use super::{cards, checks};
use crate::{Shared, blocking};

const KEPT_SECRETS: usize = 40;

/// What the user did not mean to change stays as it is now, even if it changed since the client read the spec.
pub(super) async fn change(
    shared: &Arc<Shared>,
    card: CardRef,
    spec: Spec,
    reason: String,
) -> Result<CardView, String> {
    let spec = checks::check_paths_aside(spec, &shared.home).await?;
    let changed = shared.router.with(move |router| {
        let mut card = edit::find(&router.canvas, &card)?.card.clone();
        let Spec { program, package, previous, grants, settings, unfinished, .. } = spec;
        if program.is_some() != card.spec.program.is_some() {
            return Err(format!("{} cannot gain or lose its program; add another card", card.name));
        }
        card.spec = Spec { program, package, previous, grants, settings, unfinished, ..card.spec };
        for secret in card.spec.program.iter().flat_map(|program| &program.secrets) {
            card.spec.kept_secrets.remove(&secret.name);
        }
        let (id, spec) = (card.id, card.spec.clone());
        // Its copies come first, so that a crash leaves none with a permission that it has lost.
        let mut effects = router.align_copies(id, &spec)?;
        effects.add(router.change_card(card, &reason)?);
        Ok((id, effects))
    });
    let (id, effects) = changed.await?;
    effects.settled().await;
    crate::packages::sweep(shared);
    cards::settled(shared, id).await
}

pub(super) async fn secret(
    shared: Arc<Shared>,
    named: CardRef,
    name: String,
    value: Bytes,
) -> Result<Vec<String>, String> {
    let card = cards::find(&shared, named.clone()).await?;
    let value = String::from_utf8(value.into()).map_err(|_| format!("{name} must be text"))?;
    let is_programs = card.spec.program.iter().flat_map(|it| &it.secrets).any(|secret| secret.name == name);
    let (is_set, kept) = (is_programs || !value.is_empty(), &card.spec.kept_secrets);
    if is_set {
        checks::check_secret(&name, &value)?;
    }
    if !wire::plan::is_variable(&name.replace('-', "_"))
        || (is_set && !kept.contains(&name) && kept.len() >= KEPT_SECRETS)
    {
        return Err(format!(
            "a card has up to {KEPT_SECRETS} secrets, each named with letters, digits, '-' and '_'"
        ));
    }
    let (kernel, key, id) = (shared.clone(), name.clone(), card.id);
    if is_set {
        blocking(move || kernel.vault.put(id, &key, &value)).await?;
    }
    let (key, said) =
        (name.clone(), format!("the secret {name} was {}", if is_set { "set" } else { "removed" }));
    let changed = shared.router.with(move |router| {
        let mut card = edit::find(&router.canvas, &named)?.card.clone();
        card.spec.kept_secrets.remove(&key);
        card.spec.kept_secrets.extend((is_set && !is_programs).then_some(key));
        let mut effects = router.change_card(card, &said)?;
        effects.say(said);
        Ok(effects)
    });
    let said = changed.await?.settled().await;
    if !is_set {
        blocking(move || shared.vault.remove(id, &name)).await?;
    }
    Ok(said)
}
