//! A card's settings. Each value has a key of its own in a drawer; of a secret, only whether it is set is known.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde_json::{Map, Value, json};
use wire::{
    ask::{Act, Ask, Drawer},
    text::clip,
};

use super::{
    Protocol,
    calls::Incoming,
    envelope::Request,
    error::{Answer, Code, Error, Reply, result},
    kernel::Afterwards,
};
use crate::manifest::{Scope, Setting};

/// The settings that the card shares with no other.
pub(super) const OWN_SETTINGS: Drawer = Drawer { shared: false, settings: true };

#[derive(Default)]
pub(super) struct Settings {
    stored: BTreeMap<String, Value>,
    /// How many are still to be read at the start.
    unread: usize,
    /// The user's calls that came before then.
    early: Vec<Incoming>,
}

impl Settings {
    pub(super) fn is_loaded(&self) -> bool {
        self.unread == 0
    }
}

fn drawer(setting: &Setting) -> Drawer {
    Drawer { shared: setting.scope == Scope::Package, settings: true }
}

impl Protocol {
    pub(super) fn load_settings(&mut self) {
        let plain = self.manifest.settings.iter().filter(|setting| !setting.is_secret());
        let mut keys: Vec<_> = plain.map(|setting| (drawer(setting), setting.key.clone())).collect();
        // A card without settings waits for an answer too, since its arrows come before that.
        keys.extend(keys.is_empty().then(|| (OWN_SETTINGS, String::new())));
        self.settings.unread = keys.len();
        for (drawer, key) in keys {
            self.ask(Ask::Store(drawer, Act::Get(key.clone())), "", move |protocol, heard| {
                match heard {
                    Ok(value) => protocol.keep_setting(key, &value),
                    Err(error) => protocol.set_trouble(Some(&error.message)),
                }
                protocol.settings.unread -= 1;
                protocol.greet();
                std::mem::take(&mut protocol.settings.early)
                    .into_iter()
                    .for_each(|call| protocol.on_user_settings(call));
            });
        }
    }

    /// A value that an update of the card no longer allows gives way to the default.
    fn keep_setting(&mut self, key: String, json: &[u8]) {
        let fits =
            |value: &Value| self.manifest.setting(&key).is_some_and(|setting| setting.check(value).is_ok());
        match serde_json::from_slice(json).ok().filter(fits) {
            Some(value) => self.settings.stored.insert(key, value),
            None => self.settings.stored.remove(&key),
        };
    }

    /// Another card of the package has changed it.
    pub(super) fn reload_setting(&mut self, key: &str) {
        let Some(drawer) = self.manifest.setting(key).map(drawer).filter(|drawer| drawer.shared) else {
            return;
        };
        let key = key.to_owned();
        self.ask(Ask::Store(drawer, Act::Get(key.clone())), "", move |protocol, heard| {
            let before = protocol.settings();
            heard.into_iter().for_each(|value| protocol.keep_setting(key.clone(), &value));
            if protocol.settings() != before {
                protocol.event("settings.changed", protocol.settings());
            }
        });
    }

    pub(super) fn settings(&self) -> Value {
        let (mut values, mut secrets) = (Map::new(), Map::new());
        for setting @ Setting { key, default, .. } in &self.manifest.settings {
            if setting.is_secret() {
                secrets.insert(key.clone(), self.card.spec.kept_secrets.contains(key).into());
            } else if let Some(value) = self.settings.stored.get(key).or(default.as_ref()) {
                values.insert(key.clone(), value.clone());
            }
        }
        json!({"values": values, "secrets": secrets})
    }

    pub(super) fn get_settings(&mut self, _: &Request) -> Answer {
        result(self.settings())
    }

    pub(super) fn set_settings(&mut self, request: &Request) -> Answer {
        let id = request.id;
        let changes = self.fit_settings(&request.params["values"])?;
        self.store_settings(
            changes,
            Box::new(move |it, done| it.answer(id, done.and_then(|()| result(it.settings())))),
        );
        Ok(Reply::Later)
    }

    pub(super) fn on_user_settings(&mut self, call: Incoming) {
        if !self.settings.is_loaded() {
            return self.settings.early.push(call);
        }
        let conclude = move |it: &mut Self, done: Result<(), Error>| {
            it.reply(call.id, done.map(|()| it.settings().to_string()).map_err(|error| error.message));
        };
        if call.tool == "user.settings" {
            return conclude(self, Ok(()));
        }
        match self
            .fit_settings(&serde_json::from_slice::<Value>(&call.arguments).unwrap_or_default()["values"])
        {
            Ok(changes) => self.store_settings(changes, Box::new(conclude)),
            Err(error) => conclude(self, Err(error)),
        }
    }

    /// All of the changes, or none. Null, which only the user can give, brings back the default.
    fn fit_settings(&self, values: &Value) -> Result<Vec<(Drawer, String, Value)>, Error> {
        let values = values.as_object().ok_or(Code::InvalidParams.because("`values` must be an object."))?;
        let (mut changes, mut faults, mut words) = (Vec::new(), Vec::new(), Vec::new());
        for (key, value) in values {
            let setting = self.manifest.setting(key).ok_or("is not a setting of this card".to_owned());
            let is_reset = |setting: &Setting| value.is_null() && !setting.is_secret();
            match setting.and_then(|it| if is_reset(it) { Ok(it) } else { it.check(value).map(|()| it) }) {
                Ok(setting) => changes.push((drawer(setting), key.clone(), value.clone())),
                Err(message) => {
                    words.push(format!("{:?} {message}", clip(key, 80)));
                    faults.push(json!({"key": key, "message": message}));
                }
            }
        }
        if !faults.is_empty() {
            let message = format!("No setting was changed: {}.", words.join("; "));
            return Err(Code::InvalidParams.because(message).with(faults.into()));
        }
        Ok(changes)
    }

    fn store_settings(&mut self, mut changes: Vec<(Drawer, String, Value)>, then: Afterwards) {
        let Some((drawer, key, value)) = changes.pop() else {
            self.event("settings.changed", self.settings());
            return then(self, Ok(()));
        };
        let act = if value.is_null() { Act::Delete(key.clone()) } else { Act::Set(key.clone()) };
        let value = value.to_string();
        self.ask(
            Ask::Store(drawer, act),
            &value.clone(),
            move |protocol, heard: Result<Bytes, _>| match heard {
                Ok(_) => {
                    protocol.keep_setting(key, value.as_bytes());
                    protocol.store_settings(changes, then);
                }
                Err(error) => {
                    protocol.store_settings(Vec::new(), Box::new(|protocol, _| then(protocol, Err(error))))
                }
            },
        );
    }
}
