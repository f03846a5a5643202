//! `{{blanks}}`. They are filled in values, before those are written as JSON, TOML or an argument, so what
//! fills them needs no escaping and can never become syntax. `{{{{` stands for `{{`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use wire::{
    host::{BUILTIN_PATH, THIRD_PARTY_PATH},
    plan::{FILES, HOME, TOKEN_VARIABLE, URL_VARIABLE, is_variable},
};

use crate::agent::PROGRAM;

const BLANKS: &str =
    "url, third_party_url, token, hook, gate, files, home, workdir, env.NAME and env.NAME[-20:]";

/// One word of a command. It may hold blanks, but not the token.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Argument(pub(super) String);

/// Text or a table. Its strings and keys may hold blanks.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(rename = "Document", inline)]
pub struct Document<const MAY_HOLD_TOKEN: bool = true>(pub(super) Value);

/// A file: text, or a table. Text has no format to escape for, so it may hold only the blanks that Quiver chooses.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "Document")]
pub struct Content(pub(super) Document);

impl TryFrom<Document> for Content {
    type Error = String;

    fn try_from(document: Document) -> Result<Self, String> {
        let mut blanks = document.0.as_str().unwrap_or_default().split("{{").skip(1).map(str::trim_start);
        if blanks.any(|name| name.starts_with("workdir") || name.starts_with("env.")) {
            return Err(
                "`workdir` and `env` cannot be escaped in a text file; write the file as a table".into()
            );
        }
        Ok(Self(document))
    }
}

impl TryFrom<String> for Argument {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        check(&text.as_str().into(), false).map(|()| Self(text))
    }
}

impl<const MAY_HOLD_TOKEN: bool> TryFrom<Value> for Document<MAY_HOLD_TOKEN> {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        check(&value, MAY_HOLD_TOKEN).map(|()| Self(value))
    }
}

fn check(value: &Value, may_hold_token: bool) -> Result<(), String> {
    let env = BTreeMap::from([(TOKEN_VARIABLE.into(), "\0".into())]);
    let filled = Blanks { env: &env, workdir: "" }.value(value)?;
    if value.to_string().contains("\\u0000") {
        Err("a NUL character cannot be passed to a program".into())
    } else if !may_hold_token && filled.to_string().contains("\\u0000") {
        Err("the token cannot be in an argument, where others could read it; put it in `env` or `files`"
            .into())
    } else {
        Ok(())
    }
}

/// What fills the blanks of one launch.
pub(super) struct Blanks<'a> {
    pub(super) env: &'a BTreeMap<String, String>,
    pub(super) workdir: &'a str,
}

impl Blanks<'_> {
    pub(super) fn value(&self, value: &Value) -> Result<Value, String> {
        Ok(match value {
            Value::String(text) => self.text(text)?.into(),
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect::<Result<_, _>>()?,
            Value::Object(table) => {
                let entries = table.iter().map(|(key, value)| Ok((self.text(key)?, self.value(value)?)));
                Value::Object(entries.collect::<Result<_, String>>()?)
            }
            other => other.clone(),
        })
    }

    pub(super) fn text(&self, mut rest: &str) -> Result<String, String> {
        let mut filled = String::new();
        while let Some((before, after)) = rest.split_once("{{") {
            filled += before;
            if let Some(after) = after.strip_prefix("{{") {
                filled += "{{";
                rest = after;
                continue;
            }
            let (name, after) = after.split_once("}}").ok_or("a `{{` is not closed by `}}`")?;
            let unknown = || format!("there is no blank called {name:?}; there are {BLANKS}");
            filled += &self.blank(name.trim()).ok_or_else(unknown)?;
            rest = after;
        }
        Ok(filled + rest)
    }

    fn blank(&self, name: &str) -> Option<String> {
        let variable = |name: &str| self.env.get(name).cloned().unwrap_or_default();
        Some(match name {
            "url" => variable(URL_VARIABLE) + BUILTIN_PATH,
            "third_party_url" => variable(URL_VARIABLE) + THIRD_PARTY_PATH,
            "token" => variable(TOKEN_VARIABLE),
            "hook" => format!("{PROGRAM} hook"),
            "gate" => format!("{PROGRAM} gate"),
            "files" => FILES.into(),
            "home" => HOME.into(),
            "workdir" => self.workdir.into(),
            _ => {
                let name = name.strip_prefix("env.")?;
                let (name, last) = match name.split_once("[-") {
                    Some((name, count)) => (name, count.strip_suffix(":]")?.parse().ok()?),
                    None => (name, usize::MAX),
                };
                let value = is_variable(name).then(|| variable(name))?;
                value.chars().skip(value.chars().count().saturating_sub(last)).collect()
            }
        })
    }
}
