//! A state's entries in the keyring. The user's other state folders have theirs in the same one.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{Result, keyring};

/// What a secrets file says of the keyring.
pub(super) struct Entries {
    /// How their keys start.
    prefix: String,
    /// It has, or may have, some.
    are_expected: bool,
}

impl Entries {
    /// `None` unless the file starts as the kernel's does. The rest may be damaged.
    pub(super) fn read(file: &Path) -> Option<Self> {
        let bytes = fs::read(file).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let rest = text.strip_prefix('{')?.trim_start().strip_prefix("\"id\":")?.trim_start();
        let (id, _) = rest.strip_prefix('"')?.split_once('"')?;
        let are_expected = serde_json::from_str::<serde_json::Value>(&text).map_or(true, |all| {
            let cards = all["secrets"].as_object().into_iter().flat_map(|cards| cards.values());
            cards
                .filter_map(|card| card.as_object())
                .flat_map(|card| card.values())
                .any(|value| value.is_null())
        });
        (id.len() == 16 && hex::decode(id).is_ok()).then(|| Self { prefix: format!("{id}/"), are_expected })
    }
}

/// The keys of the entries that belong to the secrets files among these.
pub(super) fn keys(files: &[PathBuf]) -> Result<Vec<String>> {
    let vaults =
        files.iter().filter(|file| file.ends_with("secrets.json")).filter_map(|file| Entries::read(file));
    let vaults = Vec::from_iter(vaults);
    let mut all = match keyring::keys() {
        Ok(all) => all,
        Err(why) if vaults.iter().any(|vault| vault.are_expected) => {
            let next = "run this in your desktop session, or leave them there with --keep-keyring";
            return Err(format!("its secrets cannot be taken out of the keyring ({why}); {next}").into());
        }
        Err(_) => Vec::new(),
    };
    all.retain(|key| vaults.iter().any(|vault| key.starts_with(&vault.prefix)));
    Ok(all)
}
