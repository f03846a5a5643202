//! What the kernel tells its clients. These are also the shapes of `--json`, so fields are only ever added.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    ask::Wanted,
    canvas::{Card, Package, Terms, Toolchain},
    history::{Proven, Pruned},
    ids::{ArrowId, CardId, Name},
    kind::Gift,
    plan::{Confinement, Usage},
    site::Rule,
    text::clip,
    time::Time,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Status {
    pub pid: u32,
    pub version: String,
    pub home: PathBuf,
    /// Where new secrets are kept.
    pub vault: String,
    pub records: u64,
    /// Why the log or the database cannot be written, while that lasts.
    pub trouble: Option<String>,
    pub approvals: usize,
    pub workspaces: Vec<Name>,
    pub toolchains: Vec<Toolchain>,
    pub cards: Vec<CardView>,
    pub arrows: Vec<ArrowView>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum State {
    #[default]
    Starting,
    Ready,
    /// It ended, and will be started again after a pause.
    Restarting,
    /// It ended, and waits for `quiver restart`.
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CardView {
    pub id: CardId,
    pub name: Name,
    pub workspace: Name,
    pub kind: String,
    pub state: State,
    /// Why it last ended, or why it cannot be used.
    pub problem: Option<Problem>,
    /// How often it was started again after it ended by itself.
    pub restarts: u32,
    /// It was given something that it gets only at its next start.
    pub restart_owed: bool,
    /// An agent that the user runs, which Quiver cannot confine.
    pub unconfined: bool,
    pub confinement: Option<Confinement>,
    pub usage: Option<Usage>,
    /// The first process of its sandbox.
    pub pid: Option<u32>,
    /// Our own processes that serve it.
    pub host_pids: Vec<u32>,
    /// The ports that it listens on, inside its sandbox.
    pub ports: Vec<u16>,
    pub command: Vec<String>,
    /// The names of its secrets.
    pub secrets: Vec<String>,
    pub path: Option<PathBuf>,
    pub hosts: Vec<Rule>,
    pub credential: Option<crate::credential::Credential>,
    /// The site is there for an agent's model.
    pub model_host: bool,
    /// Refused hosts that the user is not asked about.
    pub muted: Vec<Rule>,
    /// Its tools, as agents see them.
    pub tools: Vec<String>,
    /// The end of its standard error.
    pub stderr: String,
    /// What its hosts last remarked.
    pub remarks: Vec<String>,
    pub settings: BTreeMap<String, String>,
    pub activity: Option<Activity>,
    /// Where it is drawn, once a client has placed it.
    pub place: Option<Place>,
    /// Changes whenever a built-in card's state does, or a server's tools do.
    pub revision: u64,
    /// Why its workspace's budget holds its prompts.
    pub held: Option<String>,
    /// It serves one command, and goes with it.
    pub temporary: bool,
    /// What its server called itself when it last started.
    pub server: Option<Software>,
    pub package: Option<Package>,
    /// The version that a rollback would bring back.
    pub previous_version: Option<String>,
    /// A community card's permissions.
    pub grants: Vec<String>,
    /// What its host says that its frame should show, as JSON.
    pub face: Option<String>,
    /// The card that spawned it.
    pub maker: Option<Name>,
    pub canvas_mode: bool,
    pub paused: bool,
    /// Why its program is not to be started yet.
    pub unfinished: Option<String>,
    /// Why it cannot be removed as it is.
    pub guarded: Option<String>,
}

/// A program's own word on what it is. Nothing checks it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Software {
    pub name: String,
    pub version: String,
}

impl Software {
    /// Keeps the first `bytes` of each part.
    pub fn new(name: &str, version: &str, bytes: usize) -> Self {
        Self { name: clip(name, bytes).into(), version: clip(version, bytes).into() }
    }
}

/// One of a card's tools. A stranger's is as it was pinned.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ToolView {
    /// As its own card knows it.
    pub name: String,
    /// As agents see it.
    pub public_name: String,
    /// The MCP tool object, as JSON text.
    pub definition: String,
    /// Its server has changed or removed it since, so it cannot be called.
    pub held: bool,
}

/// What an agent is doing, as its own CLI reports it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Activity {
    pub status: AgentStatus,
    /// What it asks, when it needs input.
    pub question: Option<String>,
    /// Why its queued prompts are not delivered yet, while it has any.
    pub waiting: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum AgentStatus {
    Working,
    NeedsInput,
    Finished,
    Idle,
    Exited,
}

/// A card's rectangle on the canvas, in pixels at full zoom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Place {
    pub x: i32,
    pub y: i32,
    pub width: u16,
    pub height: u16,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Problem {
    pub reason: String,
    /// The likely cause and the next step.
    pub hint: Option<String>,
    /// The end of its standard error at the time.
    pub stderr: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ArrowView {
    pub id: ArrowId,
    pub workspace: Name,
    pub from: Name,
    pub to: Name,
    pub gift: Gift,
    /// What it gives, in words.
    pub gives: String,
    pub terms: Terms,
    /// The card that drew it, unless the user did.
    pub maker: Option<Name>,
    /// The arrow that it was derived from, and goes with.
    pub source: Option<ArrowId>,
}

/// A workspace as it was just after one record.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Past {
    pub seq: u64,
    pub time: Time,
    pub cards: Vec<PastCard>,
    pub arrows: Vec<ArrowView>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PastCard {
    pub id: CardId,
    pub name: Name,
    pub kind: String,
    pub command: Vec<String>,
    pub path: Option<PathBuf>,
    pub hosts: Vec<Rule>,
}

impl From<&Card> for PastCard {
    fn from(card: &Card) -> Self {
        let Card { id, name, kind, spec, .. } = card.clone();
        let command = spec.program.map(|program| program.command).unwrap_or_default();
        Self { id, name, kind, command, path: spec.folder, hosts: spec.hosts }
    }
}

/// A question for the user.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Approval {
    /// The sequence number of the record that asked.
    pub id: String,
    pub time: Time,
    pub workspace: Name,
    pub kind: ApprovalKind,
    pub from: Name,
    /// The card that is called, or the host that is wanted.
    pub to: Option<String>,
    pub summary: String,
    pub tool: Option<String>,
    /// A call's whole arguments, as JSON text.
    pub arguments: Option<String>,
    pub changes: Vec<ToolChange>,
    /// The arrow that is asked for.
    pub arrow: Option<ArrowView>,
    /// What would become reachable.
    pub opens: Vec<Reached>,
    /// The card that is asked for. Adding it is what approves the request.
    pub wanted: Option<Wanted>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum ApprovalKind {
    Call,
    Tools,
    Site,
    Arrow,
    Card,
    /// There is nothing to decide. Any answer dismisses it.
    Notice,
}

/// One tool that was added, changed or removed. The two sides are MCP tool objects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ToolChange {
    pub tool: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Endpoint {
    pub url: String,
    pub third_party_url: String,
    pub token: String,
}

/// Why one card can or cannot reach another.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Why {
    pub from: Name,
    pub to: Name,
    pub reaches: bool,
    /// The cards on the way, with both ends.
    pub path: Vec<Name>,
    /// One sentence for each step, or the reason and the next step.
    pub because: Vec<String>,
}

/// All that a card can touch.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Reach {
    pub card: Name,
    pub unconfined: bool,
    pub reaches: Vec<Reached>,
    /// What it has without an arrow.
    pub given: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Reached {
    pub card: Name,
    pub kind: String,
    /// What the last step gives, in words.
    pub gives: String,
    /// The cards on the way, with both ends.
    pub path: Vec<Name>,
    /// The way leads through a folder that both cards have, which the log does not see.
    pub shared_folder: bool,
    /// A site that is there for an agent's model.
    pub model_host: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Verified {
    pub ok: bool,
    /// How many records are sound, from the first.
    pub records: u64,
    /// The hash of the last sound one.
    pub head: String,
    pub first_bad: Option<u64>,
    pub problem: Option<String>,
    pub pruned: Option<Pruned>,
    /// What the head that it was checked against proves.
    pub proven: Option<Proven>,
}
