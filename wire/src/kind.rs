//! Kinds of card, as data. The kernel and the policy name none of them.

#[cfg(unix)]
use std::os::fd::OwnedFd;
#[cfg(windows)]
use std::os::windows::io::OwnedHandle as OwnedFd;

use serde::{Deserialize, Serialize};

use crate::{canvas::Card, home::Home, plan::Plan};

/// What an arrow can carry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Gift {
    Tools,
    Folder,
    Site,
    /// What a community card exchanges with another card: port messages, and what its permissions allow.
    Messages,
    /// The TCP ports that a terminal or an agent listens on.
    Ports,
    /// Signatures by one SSH key.
    Key,
}

#[derive(Clone, Debug)]
pub struct Kind {
    pub name: &'static str,
    pub runs: Runs,
    /// What an arrow to such a card gives.
    pub gives: Option<Gift>,
    /// What such a card can be given. Folders and sites go only to a card with a program to confine.
    pub takes: &'static [Gift],
    pub tools: Tools,
    /// Whether its program gets the toolchains that the user accepted.
    pub toolchains: bool,
    /// Without one, no community card can use such a card.
    pub guard: Option<Guard>,
    pub load: Option<Load>,
}

impl Kind {
    /// A kind that runs, gives and takes nothing.
    pub const fn named(name: &'static str) -> Self {
        let tools = Tools::Builtin(Vec::new());
        Self {
            name,
            runs: Runs::Nothing,
            gives: None,
            takes: &[],
            tools,
            toolchains: false,
            guard: None,
            load: None,
        }
    }
}

/// The [permission](crate::grant) that a community card needs for each use of a card.
#[derive(Clone, Copy, Debug)]
pub struct Guard {
    /// To learn its status.
    pub see: &'static str,
    /// For its output, and its tools that only read.
    pub read: &'static str,
    pub write: &'static str,
}

/// Checks a card's package before each start, and returns it as one file for its host. It may block.
pub type Load = fn(card: &Card, home: &Home) -> Result<OwnedFd, String>;

#[derive(Clone, Copy, Debug)]
pub enum Runs {
    /// The card is only a name for something, as a folder is.
    Nothing,
    /// An actor in the kernel's process.
    Plugin(Plugin),
    /// The same, for a card that answers from its package and keeps no state.
    Reader(Reader),
    /// The user's own commands, unconfined, one for each call.
    Outside(crate::outside::Choose),
    /// One of our hosts, beside the card's program if it has one.
    Host { role: Role, console: Console, prepare: Option<Prepare> },
}

/// Answers one call from the card's stored state, the tool's name and its JSON arguments.
pub type Plugin = fn(state: &[u8], tool: &str, arguments: &[u8]) -> Result<Answer, String>;

/// Answers one call from the card's package. It may block.
pub type Reader = fn(card: &Card, home: &Home, tool: &str, arguments: &[u8]) -> Result<String, String>;

pub struct Answer {
    pub text: String,
    /// The new state, which is stored before the answer is sent.
    pub state: Option<Vec<u8>>,
}

/// Adds to the program's command, variables and files before each start.
pub type Prepare = fn(launch: &mut Launch<'_>, plan: &mut Plan) -> Result<(), String>;

/// A sandbox that is about to be made. `Prepare` runs on a thread that may block.
pub struct Launch<'a> {
    pub card: &'a Card,
    pub home: &'a Home,
    /// What the card's host last asked to have remembered.
    pub memo: &'a str,
    /// For the host, as `Start::setup`.
    pub setup: String,
}

/// Which of our hosts a process is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Agent,
    Mcp,
    Net,
    Card,
    Browser,
}

/// How a program is joined to its host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Console {
    /// Standard input and output go to the host, and the kernel keeps the end of standard error.
    Pipes,
    Terminal,
}

#[derive(Clone, Debug)]
pub enum Tools {
    /// Ours, the same for every card of the kind.
    Builtin(Vec<BuiltinTool>),
    /// A stranger's: offered by the host, pinned, and prefixed with the card's name.
    ThirdParty,
    /// A community card's: offered by the host at its start, and prefixed with its package's name.
    Package,
}

#[derive(Clone, Debug)]
pub struct BuiltinTool {
    pub name: &'static str,
    /// A read-only arrow leaves the tool out if this is set.
    pub writes: bool,
    /// The MCP tool object.
    pub definition: String,
}

impl BuiltinTool {
    /// `properties` is the JSON Schema of each argument. The optional `card` is added here.
    pub fn new(
        name: &'static str,
        writes: bool,
        description: &str,
        mut properties: serde_json::Value,
        required: &[&str],
    ) -> Self {
        if let Some(properties) = properties.as_object_mut() {
            let about = "The card's name. It may be left out when only one connected card has this tool.";
            properties.insert("card".into(), serde_json::json!({"type": "string", "description": about}));
        }
        let definition = serde_json::json!({
            "name": name,
            "description": description,
            "inputSchema": {"type": "object", "properties": properties, "required": required},
            "annotations": {"readOnlyHint": !writes},
            "_meta": {"anthropic/alwaysLoad": true},
        });
        Self { name, writes, definition: definition.to_string() }
    }
}
