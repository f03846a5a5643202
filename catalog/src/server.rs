//! An entry of the MCP registry, and the ways to run it.
//!
//! Entries of every schema date are read alike, the first ones' `snake_case` included. A field of the wrong type
//! counts as missing.

pub mod bundle;
pub mod files;
mod form;
#[cfg(test)]
mod tests;
mod ways;

use serde_json::Value;

pub use self::{
    form::{Answers, Field, Filled, Form, is_reserved, says_secret, variable_for},
    ways::Way,
};

#[derive(Clone, Debug, Default)]
pub struct Server {
    pub name: String,
    pub description: String,
    pub version: String,
    packages: Vec<Package>,
    remotes: Vec<Transport>,
}

#[derive(Clone, Debug, Default)]
struct Package {
    registry: String,
    identifier: String,
    version: String,
    sha256: String,
    hint: String,
    transport: Transport,
    runtime_arguments: Vec<Input>,
    arguments: Vec<Input>,
    variables: Vec<Input>,
}

#[derive(Clone, Debug, Default)]
struct Transport {
    kind: String,
    url: String,
    headers: Vec<Input>,
    variables: Vec<Input>,
}

/// A variable, an argument, a header, or a `{placeholder}` in one of those.
#[derive(Clone, Debug, Default)]
struct Input {
    name: String,
    kind: String,
    hint: String,
    description: String,
    format: String,
    value: Option<String>,
    default: Option<String>,
    placeholder: Option<String>,
    choices: Vec<String>,
    required: bool,
    secret: bool,
    repeated: bool,
    variables: Vec<Input>,
}

impl Server {
    /// A `server.json`, or the registry's row around one.
    pub fn parse(json: &str) -> Result<Self, String> {
        let row: Value = serde_json::from_str(json).map_err(|error| format!("it is not JSON: {error}"))?;
        let entry = Loose(row.get("server").unwrap_or(&row));
        Ok(Self {
            name: entry.maybe("name").ok_or("it has no name, so it is no entry of the registry")?,
            description: entry.text("description"),
            version: entry.text("version"),
            packages: entry.list("packages").map(Package::read).collect(),
            remotes: entry.list("remotes").map(Transport::read).collect(),
        })
    }
}

impl Package {
    fn read(from: Loose) -> Self {
        let inputs = |key| from.list(key).map(Input::read).collect();
        Self {
            registry: from.maybe("registryType").unwrap_or_else(|| from.text("registryName")).to_lowercase(),
            identifier: from.maybe("identifier").unwrap_or_else(|| from.text("name")),
            version: from.text("version"),
            sha256: from.text("fileSha256").to_lowercase(),
            hint: from.text("runtimeHint"),
            transport: Transport::read(from.get("transport")),
            runtime_arguments: inputs("runtimeArguments"),
            arguments: inputs("packageArguments"),
            variables: inputs("environmentVariables"),
        }
    }
}

impl Transport {
    fn read(from: Loose) -> Self {
        Self {
            kind: from.maybe("type").or_else(|| from.maybe("transportType")).unwrap_or("stdio".into()),
            url: from.text("url"),
            headers: from.list("headers").map(Input::read).collect(),
            variables: Input::table(from.get("variables")),
        }
    }
}

impl Input {
    fn read(from: Loose) -> Self {
        Self {
            name: from.text("name"),
            kind: from.text("type"),
            hint: from.text("valueHint"),
            description: from.text("description"),
            format: from.text("format"),
            value: from.maybe("value"),
            default: from.maybe("default"),
            placeholder: from.maybe("placeholder"),
            choices: from.list("choices").filter_map(Loose::scalar).collect(),
            required: from.is("isRequired"),
            secret: from.is("isSecret"),
            repeated: from.is("isRepeated"),
            variables: Self::table(from.get("variables")),
        }
    }

    fn table(from: Loose) -> Vec<Self> {
        from.pairs().map(|(name, input)| Self { name: name.clone(), ..Self::read(input) }).collect()
    }
}

/// JSON that answers every question.
#[derive(Clone, Copy)]
struct Loose<'a>(&'a Value);

impl<'a> Loose<'a> {
    fn get(self, key: &str) -> Self {
        let snake = || {
            let part =
                |c: char| if c.is_ascii_uppercase() { format!("_{c}").to_lowercase() } else { c.into() };
            key.chars().map(part).collect::<String>()
        };
        Self(self.0.get(key).or_else(|| self.0.get(snake())).unwrap_or(&Value::Null))
    }

    fn scalar(self) -> Option<String> {
        match self.0 {
            Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
            Value::Number(_) | Value::Bool(_) => Some(self.0.to_string()),
            _ => None,
        }
    }

    fn maybe(self, key: &str) -> Option<String> {
        self.get(key).scalar()
    }

    fn text(self, key: &str) -> String {
        self.maybe(key).unwrap_or_default()
    }

    fn is(self, key: &str) -> bool {
        self.text(key) == "true"
    }

    fn list(self, key: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.get(key).0.as_array().into_iter().flatten().map(Self)
    }

    fn pairs(self) -> impl Iterator<Item = (&'a String, Self)> {
        self.0.as_object().into_iter().flatten().map(|(key, value)| (key, Self(value)))
    }
}
