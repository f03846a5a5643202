//! What a client and the kernel say to each other on the control socket.
//!
//! Each side first sends a [`Hello`]. The client then sends one request at a time, and reads responses until
//! one that ends it. Closing the connection cancels the request.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    canvas::{Card, Spec, Toolchain},
    history::{Anchor, Keeping, LogHead, Retention},
    host::{Outcome, Stream},
    ids::{ArrowId, Name},
    site::Rule,
    time::Time,
    usage::{Budget, Report},
    view::{
        Approval, ArrowView, CardView, Endpoint, Past, Place, Reach, Reached, Status, ToolView, Verified, Why,
    },
};

/// Raised whenever a message in this crate changes its layout.
pub const PROTOCOL: u32 = 1;

/// This layout never changes, so that any two versions can tell each other apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hello {
    pub protocol: u32,
    pub version: String,
    pub pid: u32,
}

impl Hello {
    pub fn ours() -> Self {
        Self { protocol: PROTOCOL, version: env!("CARGO_PKG_VERSION").into(), pid: std::process::id() }
    }
}

/// A card, as the user names it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CardRef {
    pub workspace: Name,
    pub name: Name,
}

impl From<&Card> for CardRef {
    fn from(card: &Card) -> Self {
        Self { workspace: card.workspace.clone(), name: card.name.clone() }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Request {
    /// `measure` adds each sandbox's usage and ports.
    Status {
        workspace: Option<Name>,
        measure: bool,
    },
    /// Answered with `Changed` at once, and again whenever the status or the approvals may have changed.
    Watch,
    /// Moves and sizes cards. This is stored, but it is no change of authority and is not logged.
    Place(Vec<(CardRef, Place)>),
    /// Answered with `State`.
    Read(CardRef),
    /// Answered with `Tools`.
    Tools(CardRef),
    /// Answered with `State`, whose payload is the JSON array of the changes that make the canvas as it is.
    #[cfg_attr(test, ts(skip))]
    Canvas,
    /// Changes one of a card's settings, or with `None` removes it. A program gets it at its next start.
    Set {
        card: CardRef,
        key: String,
        value: Option<String>,
    },
    /// Sets or clears [`Spec::unfinished`].
    #[cfg_attr(test, ts(skip))]
    Unfinished {
        card: CardRef,
        reason: Option<String>,
    },
    /// Sets or clears [`Spec::guarded`].
    #[cfg_attr(test, ts(skip))]
    Guarded {
        card: CardRef,
        reason: Option<String>,
    },
    /// Answered with `Spec`.
    #[cfg_attr(test, ts(skip))]
    Spec(CardRef),
    /// Gives a card another package, program or permissions. Answered as `Add` is.
    #[cfg_attr(test, ts(skip))]
    Change {
        card: CardRef,
        spec: Box<Spec>,
        reason: String,
    },
    /// The payload is the new value. One that the card's program does not have is kept for its net-host, and an
    /// empty payload removes that.
    Secret {
        card: CardRef,
        name: String,
    },
    CanvasMode {
        card: CardRef,
        on: bool,
    },
    /// A card with all that it spawned, or the whole workspace.
    Pause {
        workspace: Name,
        card: Option<Name>,
        paused: bool,
    },
    AddWorkspace(Name),
    RemoveWorkspace(Name),
    /// Answered with `Card` once it is ready or has failed.
    Add(Box<NewCard>),
    Remove(CardRef),
    /// Answered as `Add` is.
    Restart(CardRef),
    /// With `preview`, says what would happen and changes nothing.
    Connect {
        from: CardRef,
        to: Name,
        wish: Wish,
        preview: bool,
    },
    /// Answered with `Refusals`.
    #[cfg_attr(test, ts(skip))]
    ConnectAll(Vec<(CardRef, Name, Wish)>),
    Disconnect {
        from: CardRef,
        to: Name,
    },
    PutToolchain(Toolchain),
    Endpoint {
        card: CardRef,
        renew: bool,
    },
    /// Answered with `Descriptors`: a stream socket whose other end is with the card's host.
    Open {
        card: CardRef,
        stream: Stream,
    },
    /// The user calls a tool. The payload is the JSON object of arguments. Answered with `Reply`.
    Call {
        card: CardRef,
        tool: String,
    },
    /// Copies the payload into the card's private home. Answered with `Said`: its path inside the sandbox.
    Put {
        card: CardRef,
        name: String,
    },
    /// Answered with `Descriptors` (the pipes of standard input, output and error, or a terminal's master
    /// side), then with `Exited`. Until then the client may send `Signal`.
    Exec(Exec),
    Signal(i32),
    /// Answered with `Descriptors`: a TCP connection to this port inside the card's sandbox.
    Dial {
        card: CardRef,
        port: u16,
    },
    /// Answered with any number of `Approval`, then `Done`.
    Approvals {
        workspace: Option<Name>,
    },
    Answer {
        id: String,
        answer: Answer,
    },
    /// Says no to the refused host with this id, and stops listing it for that card.
    Mute(String),
    Unmute {
        card: CardRef,
        host: Rule,
    },
    /// Answered with `Past`.
    Past {
        workspace: Name,
        seq: u64,
    },
    /// Answered with any number of `Records`, then `Done`.
    Log(Query),
    Verify,
    #[cfg_attr(test, ts(skip))]
    VerifyAgainst(Anchor),
    #[cfg_attr(test, ts(skip))]
    Head,
    /// Logs a backup. Answered with the `Head` at which its log ends.
    #[cfg_attr(test, ts(skip))]
    Backup {
        secrets: bool,
    },
    /// Answered with `Keeping`, after any new setting has taken effect.
    #[cfg_attr(test, ts(skip))]
    Retention(Option<Retention>),
    Why {
        from: CardRef,
        to: Name,
    },
    Reach(CardRef),
    /// `refresh` reads the prices and the agents' logs first. Otherwise the figures are as of each one's last turn.
    Usage {
        workspace: Name,
        agent: Option<Name>,
        since_days: Option<u32>,
        refresh: bool,
    },
    /// Sets a workspace's budget, or with `None` removes it.
    Budget {
        workspace: Name,
        budget: Option<Budget>,
    },
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct NewCard {
    pub card: CardRef,
    pub kind: String,
    pub spec: Spec,
    /// The values of the program's secrets, in their order.
    pub secrets: Vec<String>,
    /// Cards of its workspace to connect it to before its first start.
    #[serde(default)]
    #[cfg_attr(test, ts(as = "Option<Vec<(Name, Wish)>>", optional))]
    pub arrows: Vec<(Name, Wish)>,
    /// The id of the request for this card, which adding it approves.
    #[serde(default)]
    #[cfg_attr(test, ts(optional))]
    pub answers: Option<String>,
}

impl std::fmt::Debug for NewCard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("NewCard").field("card", &self.card).finish_non_exhaustive()
    }
}

/// The narrowing that the user asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Wish {
    pub read_only: bool,
    pub tools: Option<Vec<String>>,
    /// `None` asks for third-party tools only.
    pub ask: Option<bool>,
    #[cfg_attr(test, ts(as = "Option<crate::typescript::Duration>"))]
    pub lasts: Option<Duration>,
    pub git_write: bool,
    #[serde(default)]
    #[cfg_attr(test, ts(as = "Option<crate::credential::Scope>", optional))]
    pub scope: crate::credential::Scope,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Exec {
    pub card: CardRef,
    pub command: Vec<String>,
    /// The client's own folder. It is used if the card has it.
    pub workdir: Option<PathBuf>,
    /// Rows and columns, to run on a terminal.
    pub terminal: Option<(u16, u16)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Answer {
    Once,
    For(#[cfg_attr(test, ts(as = "crate::typescript::Duration"))] Duration),
    Always,
    Deny,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct Query {
    pub workspace: Option<Name>,
    pub card: Option<Name>,
    pub denied: bool,
    pub arrow: Option<ArrowId>,
    /// An operation, or the part of one before its dot.
    pub op: Option<String>,
    pub tool: Option<String>,
    /// Found in a record's names, operation, tool, reason or kept content. ASCII letters match in either case.
    pub text: Option<String>,
    /// At this time or later.
    pub since: Option<Time>,
    /// Before this time.
    pub until: Option<Time>,
    /// Only records with a higher number.
    pub after: Option<u64>,
    /// Only records with a lower number.
    pub before: Option<u64>,
    /// Only the first so many.
    pub first: Option<u64>,
    /// Only the last so many.
    pub last: Option<u64>,
    pub content: bool,
    /// Goes on as records are written, unless `first` or `before` sets an end.
    pub follow: bool,
}

impl Query {
    /// The record with this number.
    pub fn one(seq: u64) -> Self {
        Self { after: seq.checked_sub(1), before: Some(seq.saturating_add(1)), ..Self::default() }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Response {
    Done,
    /// The cause and the next step.
    Failed(String),
    Status(Box<Status>),
    Changed,
    /// The payload is a built-in card's stored state.
    State,
    #[cfg_attr(test, ts(skip))]
    Spec(Box<Spec>),
    Tools(Vec<ToolView>),
    Card(Box<CardView>),
    Connected(Connected),
    /// What happened, in a sentence each.
    Said(Vec<String>),
    Endpoint(Endpoint),
    Descriptors,
    Reply(Outcome),
    /// As a shell gives it: the exit code, or 128 and the signal.
    Exited(i32),
    Approval(Box<Approval>),
    /// The payload is whole records, as JSON Lines.
    Records,
    Verified(Verified),
    #[cfg_attr(test, ts(skip))]
    Head(LogHead),
    #[cfg_attr(test, ts(skip))]
    Keeping(Keeping),
    /// For each arrow, why it was not drawn if it was not.
    #[cfg_attr(test, ts(skip))]
    Refusals(Vec<Option<String>>),
    Past(Past),
    Why(Why),
    Reach(Reach),
    Usage(Box<Report>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Connected {
    pub arrow: ArrowView,
    /// What the card now reaches through the other one, and did not before.
    pub lends: Vec<Reached>,
    /// The card gets this only at its next start.
    pub restart_owed: bool,
}
