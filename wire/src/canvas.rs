//! Cards, arrows, and the changes that make a canvas.
//!
//! These types are stored as JSON, in the database and in the log. A new field needs a default.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use crate::{
    credential::{Credential, Scope},
    history::{Pruned, Retention},
    ids::{ArrowId, CardId, Name},
    plan::Limits,
    site::{Host, Rule},
    time::Time,
    usage::Budget,
};

/// The setting that says which CLI an agent is.
pub const CLI: &str = "cli";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Card {
    pub id: CardId,
    pub workspace: Name,
    pub name: Name,
    /// The name of its [`Kind`](crate::kind::Kind).
    pub kind: String,
    pub spec: Spec,
}

/// What the user said that a card is. Each kind uses the parts that it needs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Spec {
    pub program: Option<Program>,
    /// A folder's real path.
    pub folder: Option<PathBuf>,
    /// A site's hosts.
    pub hosts: Vec<Rule>,
    pub credential: Option<Credential>,
    /// The site is there for an agent's model.
    pub model_host: bool,
    /// The loopback port of an agent that runs outside Quiver.
    pub port: Option<u16>,
    /// What the card's kind makes of these is its own business.
    pub settings: BTreeMap<String, String>,
    /// The card goes when the connection that added it closes.
    pub temporary: bool,
    pub package: Option<Package>,
    /// What the card was before its last update.
    pub previous: Option<Box<Spec>>,
    /// The [permissions](crate::grant) of a card that needs them beside its arrows, with all that they imply.
    pub grants: BTreeSet<String>,
    /// The names of secrets that only its net-host gets.
    pub kept_secrets: BTreeSet<String>,
    /// The card that spawned it.
    pub maker: Option<CardId>,
    /// An agent that may spawn cards and share what it holds.
    pub canvas_mode: bool,
    pub paused: bool,
    /// While this is set, its program is not started, and the text says why. `exec` still works.
    pub unfinished: Option<String>,
    /// While this is set, it cannot be removed, and the text says why.
    pub guarded: Option<String>,
}

impl Spec {
    /// Whether this folder or site will do where a new one like `wanted` would be added. A temporary one goes with its
    /// command, and a model's site is warned of and shared by rules of its own.
    pub fn serves_as(&self, wanted: &Self) -> bool {
        (&self.folder, &self.hosts, self.model_host) == (&wanted.folder, &wanted.hosts, wanted.model_host)
            && self.credential.is_none()
            && !self.temporary
    }
}

/// Files that Quiver keeps for a card, in [`Home::package`](crate::home::Home::package): a community card, a skill
/// or an installed server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Package {
    pub name: String,
    pub version: String,
    /// Where it came from, whatever the version: a repository, a local folder or a registry's name for it.
    pub origin: String,
    /// Its folder inside that repository, or nothing for the root.
    pub folder: String,
    /// The branch or tag that an update follows.
    pub follows: Option<String>,
    pub commit: Option<String>,
    /// The SHA-256 that its files are pinned to.
    pub hash: String,
    /// A skill's description, or a community card's manifest as JSON.
    pub about: String,
}

impl Package {
    /// The same for all versions of one package, and for no other package.
    pub fn identity(&self) -> String {
        format!("{}\n{}\n{}", self.name, self.folder, self.origin)
    }
}

/// A foreign program, as it was found when its card was added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Program {
    /// The first word is an absolute path.
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The values are in the vault, never here.
    pub secrets: Vec<Secret>,
    /// The program, its runtime and the user's `--read` paths.
    pub reads: Vec<PathBuf>,
    /// Folders to put first on `PATH`.
    pub path: Vec<PathBuf>,
    pub limits: Limits,
    pub login: Option<Login>,
}

/// Small files in the private home, which the kernel keeps the same for all cards with a login of this name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Login {
    pub name: Name,
    /// Paths relative to the home.
    pub files: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Secret {
    /// The variable that holds the value, or its placeholder.
    pub name: String,
    /// If set, the value stays outside the sandbox and is put into requests for this service alone.
    pub service: Option<Service>,
}

/// The one web service that a secret is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Service {
    /// The variable that gives the program its local base URL.
    pub url_variable: String,
    pub tls: bool,
    pub host: Host,
    pub port: u16,
    /// The base URL's path: empty, or starting with a slash. The local base URL has the same one.
    pub path: String,
}

/// One tool of a card.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Tool {
    /// The name by which its own card knows it.
    pub name: String,
    /// The MCP tool object, as its card wrote it.
    pub definition: String,
    /// `FORMULA:HASH`. Two definitions that mean the same have the same one.
    pub fingerprint: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Arrow {
    pub id: ArrowId,
    /// The card that gains something, whichever way the arrow was drawn. One that carries messages stays as drawn.
    pub from: CardId,
    /// The card that gives it.
    pub to: CardId,
    pub terms: Terms,
    /// The card that drew it, unless the user did.
    #[serde(default)]
    pub maker: Option<CardId>,
    /// The arrow that it was derived from. It is never wider than that one, and goes with it.
    #[serde(default)]
    pub source: Option<ArrowId>,
}

/// How an arrow is narrowed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Terms {
    pub read_only: bool,
    /// Only these tools, by their own names.
    pub tools: Option<Vec<String>>,
    /// Ask the user before each call.
    pub ask: bool,
    /// Tools that the user has excused from asking, and until when.
    pub excused: BTreeMap<String, Option<Time>>,
    pub until: Option<Time>,
    /// The `.git` folders inside a folder are writable too.
    pub git_write: bool,
    pub scope: Scope,
}

/// Something of the user's that processes get without an arrow, once the user has accepted it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Toolchain {
    pub name: String,
    pub accepted: bool,
    pub reads: Vec<PathBuf>,
    pub path: Vec<PathBuf>,
    pub env: BTreeMap<String, String>,
    /// As [`Plan::files`](crate::plan::Plan::files).
    pub files: BTreeMap<String, String>,
}

/// One change of authority. The log holds each one whole, so the canvas can be rebuilt from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Change {
    AddWorkspace(Name),
    RemoveWorkspace(Name),
    /// Adds the card, or replaces the one with its id.
    PutCard(Box<Card>),
    /// Its arrows have been removed before.
    RemoveCard(CardId),
    /// Adds the arrow, or replaces the one with its id.
    PutArrow(Arrow),
    RemoveArrow(ArrowId),
    /// The tool list that agents may see and use.
    Pin {
        card: CardId,
        tools: Vec<Tool>,
    },
    PutToolchain(Toolchain),
    /// All the refused hosts that the user is not asked about for this card.
    Mute {
        card: CardId,
        hosts: Vec<Rule>,
    },
    PutBudget {
        workspace: Name,
        budget: Option<Budget>,
    },
    PutRetention(Retention),
    Prune(Pruned),
}
