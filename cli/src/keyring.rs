//! The desktop's keyring, through the Secret Service on the session's D-Bus.
//!
//! Each use makes its own connection and ends it, so an idle kernel holds no thread or memory for this.
//! Nothing here opens a dialog: a locked keyring is an error that says so.

use std::{collections::HashMap, env, path::Path, time::Duration};

use kernel::Keyring;
use secret_service::{EncryptionType, Error, Item, SecretService};

const PATIENCE: Duration = Duration::from_secs(5);
const APPLICATION: (&str, &str) = ("application", "quiver");

struct Desktop;

/// The keyring, if one answers. It may be locked.
pub(crate) fn find() -> Option<Box<dyn Keyring>> {
    let answers = has_bus() && ask(async |service| service.get_default_collection().await.map(drop)).is_ok();
    answers.then(|| Box::new(Desktop) as _)
}

fn has_bus() -> bool {
    env::var_os("DBUS_SESSION_BUS_ADDRESS").is_some()
        || env::var_os("XDG_RUNTIME_DIR").is_some_and(|folder| Path::new(&folder).join("bus").exists())
}

/// The keys of Quiver's entries, whichever state folder they belong to.
pub(crate) fn keys() -> Result<Vec<String>, String> {
    if !has_bus() {
        return Err("there is no desktop session".into());
    }
    ask(async |service| {
        let (found, mut keys) = (service.search_items(HashMap::from([APPLICATION])).await?, Vec::new());
        if !found.locked.is_empty() {
            return Err(Error::Locked);
        }
        for item in found.unlocked {
            keys.extend(item.get_attributes().await?.remove("key"));
        }
        Ok(keys)
    })
}

pub(crate) fn delete(key: &str) -> Result<(), String> {
    Desktop.delete(key)
}

impl Keyring for Desktop {
    fn name(&self) -> String {
        "the desktop's keyring (Secret Service)".into()
    }

    fn get(&self, key: &str) -> Result<Option<String>, String> {
        let found = ask(async |service| match items(service, key).await?.first() {
            Some(item) => item.get_secret().await.map(Some),
            None => Ok(None),
        })?;
        found.map(String::from_utf8).transpose().map_err(|_| "the keyring's entry is not text".into())
    }

    fn set(&self, key: &str, value: &str) -> Result<(), String> {
        ask(async |service| {
            let collection = service.get_default_collection().await?;
            collection.ensure_unlocked().await?;
            let label = format!("Quiver: {key}");
            collection
                .create_item(&label, attributes(key), value.as_bytes(), true, "text/plain")
                .await
                .map(drop)
        })
    }

    fn delete(&self, key: &str) -> Result<(), String> {
        ask(async |service| {
            for item in items(service, key).await? {
                item.delete().await?;
            }
            Ok(())
        })
    }
}

fn attributes(key: &str) -> HashMap<&str, &str> {
    HashMap::from([APPLICATION, ("key", key)])
}

async fn items<'a>(service: &'a SecretService<'_>, key: &str) -> Result<Vec<Item<'a>>, Error> {
    let found = service.search_items(attributes(key)).await?;
    if found.unlocked.is_empty() && !found.locked.is_empty() {
        Err(Error::Locked)
    } else {
        Ok(found.unlocked)
    }
}

/// Runs `work` on a thread of its own, since the caller's may have a runtime already.
fn ask<T: Send>(work: impl AsyncFnOnce(&SecretService<'_>) -> Result<T, Error> + Send) -> Result<T, String> {
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| error.to_string())?;
        let connected = async { work(&SecretService::connect(EncryptionType::Dh).await?).await };
        let outcome = runtime.block_on(async { tokio::time::timeout(PATIENCE, connected).await });
        runtime.shutdown_background();
        match outcome {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(Error::Locked)) => Err("the keyring is locked; unlock it and try again".into()),
            Ok(Err(error)) => Err(format!("the keyring cannot be used: {error}")),
            Err(_) => Err(format!("the keyring did not answer in {} s", PATIENCE.as_secs())),
        }
    };
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().spawn_scoped(scope, run).map_err(|error| error.to_string())?;
        thread.join().unwrap_or_else(|_| Err("the keyring's answer could not be read".into()))
    })
}
