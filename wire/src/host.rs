//! What the kernel and a host say to each other.
//!
//! A host's link is its standard input. It is bound to one card and one start of it, so no message says who
//! sent it. A host is never restarted alone: when its link closes, it exits.

use std::net::IpAddr;
#[cfg(target_os = "linux")]
use std::{io, os::fd::AsFd};

use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
use crate::link::{self, Descriptors, Reader, Sender};
use crate::{
    ask::{Ask, Denial, Topic},
    canvas::{Card, Package, Service, Terms, Tool},
    credential::{Front, Head, Token},
    ids::{CallId, CardId, Name},
    site::{Host, Rule},
    view::{Activity, Software},
};

/// A host at work. An `async fn` would be compiled with its caller, and `cli` is built for size, not speed.
#[cfg(target_os = "linux")]
pub type Running = std::pin::Pin<Box<dyn Future<Output = io::Result<()>>>>;

/// A host's end of its link. Needs a tokio runtime.
#[cfg(target_os = "linux")]
pub fn connect() -> io::Result<(Reader<Down>, Sender<Up>)> {
    let (reader, writer) = link::split(io::stdin().as_fd().try_clone_to_owned()?, Descriptors::Accept)?;
    Ok((reader, writer.share()))
}

/// From the kernel to a host.
#[derive(Debug, Serialize, Deserialize)]
pub enum Down {
    /// Always the first message.
    Start(Box<Start>),
    /// Comes with descriptors.
    Give(Channel),
    /// The card itself. Sent after `Start`, and again whenever it changes.
    Own(Box<Card>),
    /// All that the card's arrows give it. Sent after `Start`, and again whenever that changes.
    View(Vec<Peer>),
    /// The payload is the JSON object of arguments. Answer with `Up::Reply`. No `caller` is the user.
    Call { id: CallId, tool: String, wants_progress: bool, caller: Option<CardId> },
    /// The end of an `Up::Call`, or the refusal of an `Up::Dial`.
    Reply { id: CallId, outcome: Outcome },
    /// For an `Up::Call`. The payload is that of `Up::Progress`.
    Progress { id: CallId },
    /// Ends a `Down::Call`, which then needs no reply, or a tunnel, which must be answered with `Up::Closed`.
    Cancel { id: CallId },
    /// Allows an `Up::Dial`. An address that is not public may be dialled only if it is in `literal`.
    /// With `resolve_here`, the name is not left to the user's proxy, which would hide its address.
    /// For a port of another card it comes with the connected socket, and nothing is dialled.
    Open { id: CallId, literal: Vec<IpAddr>, resolve_here: bool },
    /// Allows an `Up::Request`, with its site's token. One that goes without a token gets `Open`.
    Signed { id: CallId, literal: Vec<IpAddr>, token: Token },
    /// While there is a reason, further prompts wait.
    Hold(Option<String>),
    /// The end of an `Up::Ask`.
    Answer { id: CallId, denial: Option<Denial> },
    /// The payload is as the topic says.
    Notice { from: CardId, topic: Topic },
    /// Whether any card listens to this one's `Topic::Output`. At first none does.
    Heard(bool),
}

/// From a host to the kernel.
#[derive(Debug, Serialize, Deserialize)]
pub enum Up {
    /// The card can be used. A host with third-party tools sends `Offer` first.
    Ready,
    /// The server's whole tool list, as it is now. The kernel compares it with the pinned one.
    Offer(Vec<Tool>),
    /// What the card's server calls itself, if it says.
    Introduce(Option<Software>),
    /// A line for `quiver status`, such as stray output or a tool that was left out.
    Remark(String),
    /// What an agent is doing, whenever that changes.
    Activity(Activity),
    /// The end of what a terminal showed, once its program has ended. It stands in for standard error.
    LastOutput(String),
    /// Text to get back as [`Start::memo`] at every later start.
    Remember(String),
    /// The card cannot go on. The kernel ends it, and starts it again: at once if `retry`, else after a pause.
    Fail {
        reason: String,
        retry: bool,
    },
    /// The host refused something by itself, such as a wrong token. This puts it in the log.
    Refused {
        op: String,
        reason: String,
    },
    /// `tool` is the name as the agent gave it, known or not, and `card` its `card` argument if the tool is
    /// one of ours. The payload is the JSON object of arguments.
    Call {
        id: CallId,
        tool: String,
        card: Option<String>,
        wants_progress: bool,
    },
    /// The end of a `Down::Call`.
    Reply {
        id: CallId,
        outcome: Outcome,
    },
    /// For a `Down::Call`. The payload is the JSON object of MCP's progress parameters, without the token.
    Progress {
        id: CallId,
    },
    /// Ends an `Up::Call`, which then gets no reply.
    Cancel {
        id: CallId,
    },
    /// Asks for a tunnel. `how` is for the log: `CONNECT`, `SOCKS5`, `GET /path`.
    Dial {
        id: CallId,
        host: Host,
        port: u16,
        how: String,
    },
    /// Asks for a tunnel that carries this one request, to a host of [`Network::fronts`].
    Request {
        id: CallId,
        host: Host,
        port: u16,
        head: Head,
    },
    /// Asks for a tunnel to the Unix socket of a site. `Down::Open` comes with the connection.
    Join {
        id: CallId,
        site: Name,
    },
    /// Asks which keys the card has. `Down::Reply` has a line for each: its card's name, then the public key.
    Keys {
        id: CallId,
    },
    /// Ends a tunnel that `Down::Open` allowed. Each gets exactly one.
    Closed {
        id: CallId,
        sent: u64,
        received: u64,
        end: End,
    },
    Ask {
        id: CallId,
        ask: Ask,
    },
    /// `Output`, `Exit` or `Reply`, for the cards that may hear it.
    Notice(Topic),
    /// All the cards whose `Topic::Output` this one wants.
    Listen(Vec<CardId>),
    /// JSON for the card's frame, such as a title and a badge. It is the card's own word.
    Face(String),
    /// All of its pinned tools that agents should not be offered for now.
    Hide(Vec<String>),
    /// The payload is the new value of this secret of the card's program, whose name starts with [`RENEWED`].
    Keep(String),
    /// What an agent's hook says that it did. The payload is the prompt, the path, the command or the arguments.
    Deed {
        deed: Deed,
        tool: Option<String>,
        failed: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Deed {
    Prompt,
    Read,
    Edit,
    Command,
    /// A call of any other tool.
    Tool,
}

impl Deed {
    /// The operation of its record.
    pub fn op(self) -> &'static str {
        match self {
            Self::Prompt => "reported.prompt",
            Self::Read => "reported.read",
            Self::Edit => "reported.edit",
            Self::Command => "reported.command",
            Self::Tool => "reported.tool",
        }
    }
}

/// How the name of a secret starts that its program renews by itself, as with an OAuth token.
pub const RENEWED: &str = "QUIVER_RENEWED_";

/// A community card calls this on one that its arrow points to. The payload is their own business.
pub const PORT_MESSAGE: &str = "port.message";
pub const PORT_REQUEST: &str = "port.request";
/// And this on one whose arrow points to it.
pub const PORT_READ: &str = "port.read";
/// Only the user can call a community card's host by a name that starts so.
pub const USER_PREFIX: &str = "user.";
/// The failure of a call that the user refused holds these words.
pub const DECLINED: &str = "the user said no";

/// What a reply's payload is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Outcome {
    /// An MCP result object, as its server wrote it.
    Result,
    /// A JSON-RPC error object, as its server wrote it.
    Error,
    /// Plain text: the tool's answer.
    Text,
    /// Plain text: why the call failed, or was refused or cut short.
    Failed,
    /// Plain text: the caller has no such tool.
    NoSuchTool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum End {
    Done,
    /// The host's own check refused it: the name led to an address that the site does not list.
    Refused(String),
    Failed(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Start {
    pub name: Name,
    /// The last `Up::Remember`, or nothing.
    pub memo: String,
    /// What the card's kind prepared for its host.
    pub setup: String,
    /// The bearer token of a card that takes tools.
    pub token: Option<String>,
    /// For net-host alone.
    pub network: Network,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Network {
    /// The user's `http_proxy`, `https_proxy`, `all_proxy` and `no_proxy`, with names in lower case.
    pub proxy_variables: Vec<(String, String)>,
    /// The certificates that the user trusts, as PEM. Sent only where net-host itself speaks TLS.
    pub certificates: String,
    pub secrets: Vec<HeldSecret>,
    /// The hosts for which it ends TLS.
    pub fronts: Vec<Front>,
    /// A community card's secrets, by name.
    pub kept: Kept,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Kept(pub std::collections::BTreeMap<String, String>);

impl std::fmt::Debug for Kept {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// A secret that stays outside the sandbox.
#[derive(Clone, Serialize, Deserialize)]
pub struct HeldSecret {
    pub placeholder: String,
    pub value: String,
    pub service: Service,
}

impl std::fmt::Debug for HeldSecret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("HeldSecret").field("service", &self.service).finish_non_exhaustive()
    }
}

/// What the descriptors of a `Down::Give` are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Channel {
    /// Two pipes: the program's standard input, then its standard output.
    Pipes,
    /// The master side of the program's terminal.
    Terminal,
    /// A TCP listener, on which to serve the two MCP endpoints.
    Endpoint,
    /// A stream socket whose other end is with one of the user's clients.
    Stream(Stream),
    /// A TCP listener inside the sandbox, on which to serve the proxy.
    Proxy,
    /// A TCP listener inside the sandbox that stands for this port of the user's loopback.
    Loopback { host: Host, port: u16 },
    /// No descriptor: close every `Loopback` listener for this port.
    DropLoopback { port: u16 },
    /// A TCP listener inside the sandbox: the local base URL of this one of [`Network::secrets`].
    Service(usize),
    /// A Unix listener inside the sandbox, on which to serve the ssh-agent protocol.
    Keys,
    /// A Unix listener inside the sandbox that stands for the socket of this site.
    Socket(Name),
    /// The file that its kind's [`Load`](crate::kind::Load) made.
    Package,
    /// A stream socket between a community card's host and its net-host.
    Fetch,
}

/// What a client speaks to a host.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Stream {
    /// MCP, as over standard input and output, with both sets of tools.
    Mcp,
    /// The live terminal.
    Terminal,
    /// What a community card or a browser shows, and the user's input. Each message follows its length, a
    /// little-endian `u32`.
    View,
}

/// The path of the endpoint with our own tools.
pub const BUILTIN_PATH: &str = "/mcp";
/// The path of the endpoint with strangers' tools.
pub const THIRD_PARTY_PATH: &str = "/third-party/mcp";

/// A card at the other end of an arrow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peer {
    pub id: CardId,
    pub name: Name,
    pub kind: String,
    /// Which CLI an agent is.
    pub cli: Option<String>,
    pub package: Option<Package>,
    /// An arrow points from the host's card to this one.
    pub downstream: bool,
    /// An arrow points from this one to the host's card.
    pub upstream: bool,
    pub terms: Terms,
    pub third_party: bool,
    /// Two built-in peers of one kind have tools of the same names.
    pub tools: Vec<PeerTool>,
    pub folder: Option<std::path::PathBuf>,
    pub hosts: Vec<Rule>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PeerTool {
    /// The name that the agent sees, and calls it by.
    pub name: String,
    /// The MCP tool object. A third party's still has the name that its server gave it.
    pub definition: String,
}
