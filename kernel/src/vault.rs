//! Secrets: in the system's keyring where there is one, and otherwise in a file that only its owner can read.
//!
//! Every method but [`Vault::site_token`] may block.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
    sync::{Mutex, MutexGuard, OnceLock},
};

use serde::{Deserialize, Serialize};
use wire::{canvas::Card, credential::TOKEN, host::RENEWED, ids::CardId};

use crate::{mask::Masker, mutex::lock};

/// The system's own store of secrets. Its errors are shown to the user.
pub trait Keyring: Send + Sync {
    fn name(&self) -> String;
    fn get(&self, key: &str) -> Result<Option<String>, String>;
    fn set(&self, key: &str, value: &str) -> Result<(), String>;
    fn delete(&self, key: &str) -> Result<(), String>;
}

pub type FindKeyring = fn() -> Option<Box<dyn Keyring>>;

/// One card's secrets.
#[derive(Default)]
pub(crate) struct Secrets {
    pub(crate) values: BTreeMap<String, String>,
    pub(crate) masker: Masker,
}

impl Secrets {
    pub(crate) fn new(values: BTreeMap<String, String>) -> Self {
        let mut secrets = Self { values, masker: Masker::default() };
        secrets.masker = Masker::new(secrets.pairs());
        secrets
    }

    pub(crate) fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Contents {
    /// Tells this vault's keyring entries from those of the user's other state folders.
    id: String,
    /// By card and name. `None` says that the value is in the keyring.
    secrets: BTreeMap<u64, BTreeMap<String, Option<String>>>,
    /// The bearer tokens of agents that run outside.
    tokens: BTreeMap<u64, String>,
}

fn fresh_id() -> Result<String, String> {
    crate::random::<8>().map(hex::encode)
}

pub(crate) struct Vault {
    path: PathBuf,
    contents: Mutex<Contents>,
    /// The tokens of sites, once they have been stored or read.
    site_tokens: Mutex<BTreeMap<CardId, String>>,
    find_keyring: FindKeyring,
    keyring: OnceLock<Option<Box<dyn Keyring>>>,
}

impl Vault {
    pub(crate) fn open(path: PathBuf, find_keyring: FindKeyring) -> Result<Self, String> {
        let contents = match fs::read(&path) {
            // A parser's message could quote a secret.
            Ok(bytes) => serde_json::from_slice(&bytes)
                .map_err(|error| format!("it is damaged at line {}", error.line())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                fresh_id().map(|id| Contents { id, ..Contents::default() })
            }
            Err(error) => Err(error.to_string()),
        };
        let next = "repair it, or move it away and give each secret again with `quiver secret CARD NAME`";
        let contents =
            contents.map_err(|error| format!("cannot read {}: {error}; {next}", path.display()))?;
        Ok(Self {
            path,
            contents: Mutex::new(contents),
            site_tokens: Mutex::default(),
            find_keyring,
            keyring: OnceLock::new(),
        })
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        lock(&self.contents)
    }

    fn site_tokens(&self) -> MutexGuard<'_, BTreeMap<CardId, String>> {
        lock(&self.site_tokens)
    }

    pub(crate) fn site_token(&self, site: CardId) -> Option<String> {
        self.site_tokens().get(&site).cloned()
    }

    fn keyring(&self) -> Option<&dyn Keyring> {
        self.keyring.get_or_init(self.find_keyring).as_deref()
    }

    fn key(&self, card: u64, name: &str) -> String {
        format!("{}/{card}/{name}", self.contents().id)
    }

    /// Those that have a secret or a token.
    pub(crate) fn cards(&self) -> BTreeSet<CardId> {
        let contents = self.contents();
        contents.secrets.keys().chain(contents.tokens.keys()).copied().map(CardId).collect()
    }

    /// Gives a copy of another folder's vault its own id, and its own copy of each entry in the keyring.
    /// Returns how many of those could not be found.
    pub(crate) fn separate(&self) -> Result<usize, String> {
        let (secrets, mut found, mut missing) = (self.contents().secrets.clone(), Vec::new(), 0);
        for (card, secrets) in &secrets {
            for (name, _) in secrets.iter().filter(|(_, value)| value.is_none()) {
                match self.keyring().map_or(Ok(None), |keyring| keyring.get(&self.key(*card, name)))? {
                    Some(value) => found.push((CardId(*card), name, value)),
                    None => missing += 1,
                }
            }
        }
        let id = fresh_id()?;
        self.edit(|contents| {
            contents.id = id;
            contents.secrets.values_mut().for_each(|secrets| secrets.retain(|_, value| value.is_some()));
        })?;
        found.into_iter().try_for_each(|(card, name, value)| self.put(card, name, &value))?;
        Ok(missing)
    }

    /// Where new secrets go.
    pub(crate) fn describe(&self) -> String {
        self.keyring().map_or_else(|| format!("an owner-only file, {}", self.path.display()), Keyring::name)
    }

    pub(crate) fn put(&self, card: CardId, name: &str, value: &str) -> Result<(), String> {
        let in_keyring = self.keyring().is_some_and(|keyring| {
            let stored = keyring.set(&self.key(card.0, name), value);
            stored
                .inspect_err(|error| {
                    tracing::warn!("keeping {name} in the file, since the keyring failed: {error}")
                })
                .is_ok()
        });
        self.edit(|contents| {
            drop(
                contents
                    .secrets
                    .entry(card.0)
                    .or_default()
                    .insert(name.into(), (!in_keyring).then(|| value.into())),
            )
        })?;
        self.site_tokens().extend((name == TOKEN).then(|| (card, value.into())));
        Ok(())
    }

    /// Reads a card's secrets. Those that are still in the file move to the keyring, if there is one now.
    pub(crate) fn secrets(&self, card: &Card) -> Result<BTreeMap<String, String>, String> {
        let mut values = BTreeMap::new();
        let programs =
            card.spec.program.iter().flat_map(|program| &program.secrets).map(|secret| &secret.name);
        for name in programs.chain(&card.spec.kept_secrets) {
            let stored =
                self.contents().secrets.get(&card.id.0).and_then(|secrets| secrets.get(name)).cloned();
            let value = match (stored, self.keyring()) {
                (None, _) => None,
                (Some(Some(value)), keyring) => {
                    if keyring.is_some() {
                        let _ = self.put(card.id, name, &value);
                    }
                    Some(value)
                }
                (Some(None), Some(keyring)) => keyring.get(&self.key(card.id.0, name))?,
                (Some(None), None) => {
                    let next = "run `quiver down`, then start Quiver from your desktop session";
                    return Err(format!(
                        "the secret {name} is in the system's keyring, which cannot be reached; {next}"
                    ));
                }
            };
            let value = value.ok_or_else(|| {
                let words = match name.starts_with(RENEWED) {
                    true => format!("login {}", card.name),
                    false => format!("secret {} {name}", card.name),
                };
                let give = policy::edit::command(&card.workspace, &words);
                format!("the secret {name} is no longer stored; give it again with `{give}`")
            })?;
            if name == TOKEN {
                self.site_tokens().entry(card.id).or_insert_with(|| value.clone());
            }
            values.insert(name.clone(), value);
        }
        Ok(values)
    }

    /// An outside agent's token. `fresh` becomes it if there is none, or if it is to be renewed.
    pub(crate) fn token(&self, card: CardId, fresh: String, renew: bool) -> Result<String, String> {
        self.edit(|contents| {
            if renew {
                contents.tokens.remove(&card.0);
            }
            contents.tokens.entry(card.0).or_insert(fresh).clone()
        })
    }

    pub(crate) fn remove(&self, card: CardId, name: &str) -> Result<(), String> {
        self.site_tokens().retain(|site, _| (*site, name) != (card, TOKEN));
        let stored =
            self.edit(|contents| contents.secrets.get_mut(&card.0).and_then(|secrets| secrets.remove(name)))?;
        match (stored, self.keyring()) {
            (Some(None), Some(keyring)) => keyring.delete(&self.key(card.0, name)),
            _ => Ok(()),
        }
    }

    pub(crate) fn forget(&self, card: CardId) -> Result<(), String> {
        self.site_tokens().remove(&card);
        let secrets = self.edit(|contents| {
            contents.tokens.remove(&card.0);
            contents.secrets.remove(&card.0).unwrap_or_default()
        })?;
        for name in secrets.iter().filter(|(_, value)| value.is_none()).map(|(name, _)| name) {
            let keyring = self
                .keyring()
                .ok_or_else(|| format!("{name} stays in the keyring, which cannot be reached"))?;
            keyring.delete(&self.key(card.0, name))?;
        }
        Ok(())
    }

    /// The file is replaced whole, and memory changes only once it has been.
    fn edit<T>(&self, edit: impl FnOnce(&mut Contents) -> T) -> Result<T, String> {
        let mut contents = self.contents();
        let mut edited = contents.clone();
        let result = edit(&mut edited);
        if edited != *contents {
            self.write(&edited).map_err(|error| format!("cannot write {}: {error}", self.path.display()))?;
            *contents = edited;
        }
        Ok(result)
    }

    fn write(&self, contents: &Contents) -> io::Result<()> {
        let draft = self.path.with_extension("new");
        let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        file.write_all(&serde_json::to_vec_pretty(contents)?)?;
        file.sync_all()?;
        fs::rename(&draft, &self.path)?;
        self.path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
    }
}
