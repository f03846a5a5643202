//! An adapter file. The comments here are the descriptions in the published schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::Value;
use wire::site::Rule;

use super::template::{Argument, Content, Document};
use crate::agent::Setup;

/// How Quiver starts one agent CLI. The file's name, without `.toml`, is the CLI's ID.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Adapter {
    /// The name that its makers use.
    pub name: String,
    /// The names of its program. The first that is on PATH counts.
    #[serde(deserialize_with = "not_empty")]
    pub commands: Vec<String>,
    /// How to install it.
    pub install: Option<String>,
    /// The version that the adapter was written for.
    pub version: Option<String>,
    /// The only major version that it fits, where two adapters share a program's name.
    pub major: Option<u64>,
    #[serde(default)]
    pub tested: Tested,
    /// What a user should know, a sentence each. They are shown when an agent is added.
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(default)]
    pub state: State,
    #[serde(default)]
    pub model: Model,
    pub login: Option<Login>,
    pub project: Option<Project>,
    /// Applied at every start.
    #[serde(default)]
    pub launch: Layer,
    /// Each is applied if the variable of its name is set.
    #[serde(default)]
    pub when: BTreeMap<Variable, Layer>,
    /// Applied unless the agent has `--skip-approvals`.
    #[serde(default)]
    pub ask: Layer,
    /// Applied if the agent has `--skip-approvals`.
    pub skip_approvals: Option<Layer>,
    /// Applied in canvas mode. It removes the CLI's own shell and web tools.
    pub canvas_mode: Option<Layer>,
    /// How to go on with the last conversation.
    pub resume: Option<Resume>,
    /// How to tell what the CLI is doing, and how to type a prompt.
    #[serde(default, deserialize_with = "checked")]
    #[schemars(with = "Setup")]
    pub status: Setup,
}

/// How far an adapter was tested.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Tested {
    /// Against a mock model, the CLI took a prompt, used its own tools and used those of cards.
    EndToEnd,
    /// The CLI started confined and listed the tools of cards.
    Handshake,
    /// The adapter follows what is written of the CLI, and was not run.
    #[default]
    Documentation,
}

/// What the CLI keeps in a home folder.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct State {
    /// Its state folder.
    pub folder: Option<Inner>,
    /// The variable by which a user may have moved their own.
    pub variable: Option<Variable>,
    /// The user's instructions and settings, which `--my-settings` copies in.
    pub personal: Vec<Inner>,
    /// Patterns of lock files to remove at each start. Process ids repeat in a sandbox, so an old lock looks held.
    pub stale: Vec<Inner>,
    /// The folders with its transcripts. Each JSON and JSON Lines file there is copied when a turn ends.
    pub transcripts: Vec<Inner>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    /// The hosts that it needs with a login, or with a key that has no base URL.
    #[schemars(with = "Vec<String>")]
    pub hosts: Vec<Rule>,
    pub keys: Vec<Key>,
}

/// An API key that the CLI takes from a variable.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Key {
    pub variable: Variable,
    /// The variable that holds the base URL. With one, the key stays outside the sandbox.
    pub url_variable: Option<Variable>,
    /// The base URL, unless the user gives another.
    pub url: Option<String>,
}

/// The login that all agents of the CLI share.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Login {
    /// The files in the home folder that hold it, and nothing else.
    #[serde(deserialize_with = "not_empty")]
    pub files: Vec<Inner>,
    /// The arguments that start the CLI's own flow.
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<Variable, String>,
    /// The hosts that the flow needs, beside the model's.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub hosts: Vec<Rule>,
    /// What the user must do once the CLI is up.
    pub tip: Option<String>,
    pub part: Option<Part>,
}

/// For a CLI that keeps its login in a JSON file with other things. The flow saves that file elsewhere, as the
/// first of `files`, and each start of an agent takes only the login from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Part {
    /// The file in which an agent's CLI looks.
    pub of: Inner,
    /// The keys that hold the login.
    pub keys: Vec<String>,
}

impl Part {
    /// The login in a file's text, and nothing else.
    pub fn pick(&self, text: &str) -> Result<Value, String> {
        let file = super::document::read(&self.of.0, text)?;
        Ok(Value::Object(
            self.keys.iter().filter_map(|key| Some((key.clone(), file.get(key)?.clone()))).collect(),
        ))
    }
}

/// For a CLI that would start a project's MCP servers by itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Project {
    /// The JSON files that list them, in the working folder or one above it.
    pub servers: Vec<Inner>,
    /// The argument that switches one off, once its name is put at the end.
    pub disable: String,
}

/// Part of a launch. Layers add up: tables are merged, lists are joined, and a later value replaces an earlier.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Layer {
    pub args: Vec<Argument>,
    /// For each flag, a table whose entries are passed as `FLAG KEY=VALUE`, with the value in TOML.
    pub options: BTreeMap<String, BTreeMap<String, Document<false>>>,
    /// Variables. A table is passed as JSON. The user's own `--env` wins.
    pub env: BTreeMap<Variable, Document>,
    /// Read-only files under `{{files}}`. A table is written as JSON, or as TOML if the name ends in `.toml`.
    pub files: BTreeMap<Inner, Content>,
    /// Files in the private home. A table is merged into what the CLI has saved there, and text replaces it.
    pub home: BTreeMap<Inner, Content>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Resume {
    /// Words that go before all other arguments.
    pub subcommand: Vec<String>,
    /// The arguments if a hook has told the conversation's id, which follows them as one more word.
    pub by_id: Option<Vec<String>>,
    /// The arguments otherwise.
    pub last: Option<Vec<String>>,
}

/// A path that stays inside its folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Inner(pub String);

impl TryFrom<String> for Inner {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        if wire::plan::is_inner(&path) {
            Ok(Self(path))
        } else {
            Err(format!(
                "{path:?} must be a relative path such as \".tool/settings.json\", without `~` or `..`"
            ))
        }
    }
}

/// The name of a variable.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Variable(pub String);

impl TryFrom<String> for Variable {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if wire::plan::is_variable(&name) {
            Ok(Self(name))
        } else {
            Err(format!("{name:?} is not a variable's name; use letters, digits and '_'"))
        }
    }
}

fn not_empty<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    let list = Vec::deserialize(from)?;
    if list.is_empty() { Err(D::Error::custom("this list needs at least one entry")) } else { Ok(list) }
}

fn checked<'de, D: Deserializer<'de>>(from: D) -> Result<Setup, D::Error> {
    let setup = Setup::deserialize(from)?;
    setup.check().map(|()| setup).map_err(D::Error::custom)
}
