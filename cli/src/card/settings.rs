//! `quiver settings`. The card's host checks and keeps the values, and the vault keeps the secrets.

use card_host::manifest::{Setting, SettingType};
use serde_json::{Map, Value, json};
use wire::{control::Request, host::Outcome, ids::Name, link::Frame};

use super::Installed;
use crate::{Result, add::secrets, output, session::Session};

#[derive(clap::Args)]
pub(crate) struct Settings {
    name: Name,
    /// Without any, the settings are listed
    #[arg(value_name = "KEY=VALUE")]
    values: Vec<String>,
    /// Set a secret setting, from a prompt or standard input
    #[arg(long = "secret", value_name = "KEY")]
    secrets: Vec<String>,
    /// Go back to a setting's default, or remove a secret
    #[arg(long, value_name = "KEY")]
    reset: Vec<String>,
}

impl Settings {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let card = Installed::find(session, &self.name).await?;
        let mut values = self.values.iter().map(|pair| value(&card, pair)).collect::<Result<Map<_, _>>>()?;
        for key in &self.secrets {
            if key.contains('=') {
                return Err("--secret takes only the key, since others can read a command line; type or pipe in the value".into());
            }
            if !setting(&card, key)?.is_secret() {
                return Err(format!("{key} is not a secret; set it with {key}=VALUE").into());
            }
        }
        let mut forgotten = Vec::new();
        for key in &self.reset {
            match setting(&card, key)?.is_secret() {
                true => forgotten.push((key, String::new())),
                false => drop(values.insert(key.clone(), Value::Null)),
            }
        }
        let entered = self.secrets.iter().zip(secrets::read(&self.secrets)?);
        for (key, secret) in entered.chain(forgotten) {
            let request = Request::Secret { card: session.card(card.name.clone()), name: key.clone() };
            session.ask(Frame::new(request, secret)).await?;
        }
        let now = match values.is_empty() {
            true => call(session, &card.name, "user.settings", json!({})).await?,
            false => call(session, &card.name, "user.settings.set", json!({"values": values})).await?,
        };
        session.show(&now, || {
            if card.manifest.settings.is_empty() {
                output::line(format_args!("{} has no settings", card.name));
            }
            output::table(card.manifest.settings.iter().map(|setting| {
                let shown = match &now["values"][&setting.key] {
                    _ if now["secrets"][&setting.key] == true => "(secret, set)".into(),
                    Value::Null => format!("(not set{})", if setting.required { ", required" } else { "" }),
                    value => value.to_string(),
                };
                [setting.key.clone(), shown, setting.label.en().into()]
            }));
        })
    }
}

fn setting<'a>(card: &'a Installed, key: &str) -> Result<&'a Setting> {
    let missing = || match output::joined(card.manifest.settings.iter().map(|setting| &setting.key), ", ") {
        keys if keys.is_empty() => format!("{} has no settings", card.name),
        keys => format!("{} has no setting {key:?}; it has: {keys}", card.name),
    };
    Ok(card.manifest.setting(key).ok_or_else(missing)?)
}

fn value(card: &Installed, pair: &str) -> Result<(String, Value)> {
    // The word may be a secret, so no error repeats it.
    let (key, typed) = pair.split_once('=').ok_or("a setting is given as KEY=VALUE, and one has no '='")?;
    let setting = setting(card, key)?;
    let value = match setting.r#type {
        SettingType::Secret => return Err(format!("{key} is a secret; set it with --secret {key}").into()),
        SettingType::Number | SettingType::Boolean => {
            serde_json::from_str(&typed.to_lowercase()).unwrap_or_default()
        }
        _ => typed.into(),
    };
    setting.check(&value).map_err(|why| format!("{key} {why}; nothing was changed"))?;
    Ok((key.into(), value))
}

async fn call(session: &Session, name: &Name, tool: &str, arguments: Value) -> Result<Value> {
    match session.call(name.clone(), tool.into(), arguments.to_string()).await? {
        (Outcome::Text | Outcome::Result, text) => Ok(serde_json::from_str(&text)?),
        (_, why) => Err(why.trim_start_matches("Quiver: ").into()),
    }
}
