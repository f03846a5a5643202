//! Secrets that a card's program renews by itself, such as the tokens of an OAuth login.

use std::sync::Arc;

use policy::decide::Party;
use wire::{host::RENEWED, ids::CardId, limits::SECRET_BYTES, record::Verdict};

use crate::{Shared, blocking, router::PortId};

/// Stores a new value for a secret that the card has already. This gives it nothing that it lacked.
pub(super) async fn keep(
    shared: &Arc<Shared>,
    card: CardId,
    port: PortId,
    name: String,
    value: &[u8],
) -> Result<(), String> {
    let value = str::from_utf8(value)
        .ok()
        .filter(|value| SECRET_BYTES.contains(&value.len()) && !value.contains('\0'));
    let value = value.ok_or("it is not fit to be one")?.to_owned();
    let (key, copy) = (name.clone(), value.clone());
    let checked = shared.router.with(move |router| {
        let program = router.canvas.node(card).and_then(|node| node.card.spec.program.as_ref());
        if !key.starts_with(RENEWED)
            || !program.is_some_and(|it| it.secrets.iter().any(|secret| secret.name == key))
        {
            return Err("the card has no such secret to renew".into());
        }
        router.learn_secret(card, port, &key, copy);
        let entry = router.entry_to_kernel(Party::Card(card), "secret.renew", Verdict::Allow);
        router.ledger.note(entry.because(key), &[]);
        Ok(())
    });
    checked.await?;
    let shared = shared.clone();
    blocking(move || shared.vault.put(card, &name, &value)).await
}
