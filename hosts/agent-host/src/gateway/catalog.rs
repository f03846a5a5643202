//! The tools that the agent's arrows give it, as its clients see them.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use serde_json::{Value, json};
use wire::{
    host::{Peer, PeerTool},
    json::{Object, quote},
};

use super::{
    canvas,
    headers::{self, Mirror},
    message::Era,
    pair, skills,
};

pub(super) const CONNECTIONS: &str = "quiver_connections";

/// Which tools a client is served.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Set {
    Builtin,
    ThirdParty,
    Both,
}

impl Set {
    pub(super) fn includes(self, other: Self) -> bool {
        self == Self::Both || self == other
    }
}

pub(super) struct Catalog {
    tools: Vec<Listed>,
    /// The answer of `quiver_connections`.
    pub(super) connections: String,
    pub(super) canvas_mode: bool,
}

struct Listed {
    set: Set,
    name: String,
    definition: String,
    /// For clients of the handshake era, if they would reject the whole list over `definition`.
    older: Option<String>,
    mirrors: Vec<Mirror>,
    digest: u64,
}

impl Catalog {
    pub(super) fn new(mut peers: Vec<Peer>, has_pair: bool, canvas_mode: bool) -> Self {
        // A community card cannot take the name of one of our tools.
        peers.sort_by_key(|peer| peer.third_party);
        let connections = json!({"connections": peers.iter().map(describe).collect::<Vec<_>>()}).to_string();
        // These come before the tools of the same names that each skill has.
        let skills = skills::tools(&peers);
        let given = peers.into_iter().flat_map(|peer| {
            let set = if peer.third_party { Set::ThirdParty } else { Set::Builtin };
            peer.tools.into_iter().map(move |tool| (set, tool))
        });
        let mut names = HashSet::new();
        let own = [connections_tool()].into_iter().chain(pair::tools().into_iter().filter(|_| has_pair));
        let own = own.chain(canvas_mode.then(canvas::tools).into_iter().flatten());
        let tools = own.chain(skills).map(|tool| (Set::Builtin, tool)).chain(given);
        let tools = tools.filter(|(_, tool)| names.insert(tool.name.clone()));
        Self {
            tools: tools.filter_map(|(set, tool)| Listed::new(set, tool)).collect(),
            connections,
            canvas_mode,
        }
    }

    /// Where a tool belongs. Nothing, if that cannot be told: the kernel will refuse it on either endpoint.
    pub(super) fn set_of(&self, tool: &str) -> Option<Set> {
        let listed = || self.tools.iter().find(|listed| listed.name == tool).map(|listed| listed.set);
        tool.contains("__").then_some(Set::ThirdParty).or_else(listed)
    }

    fn tools(&self, set: Set) -> impl Iterator<Item = &Listed> {
        self.tools.iter().filter(move |tool| set.includes(tool.set))
    }

    /// The result of `tools/list`.
    pub(super) fn list(&self, set: Set, era: Era) -> String {
        let tools = self.tools(set).map(|tool| match (&tool.older, era) {
            (Some(older), Era::Handshake) => older.as_str(),
            _ => &tool.definition,
        });
        let caching = if era == Era::Stateless { r#","ttlMs":0,"cacheScope":"private""# } else { "" };
        format!(r#"{{"tools":[{}]{caching}}}"#, tools.collect::<Vec<_>>().join(","))
    }

    /// Differs when the set's tools do, whatever their order.
    pub(super) fn digest(&self, set: Set) -> u64 {
        self.tools(set).fold(0, |digest, tool| digest ^ tool.digest)
    }

    pub(super) fn mirrors(&self, tool: &str) -> &[Mirror] {
        self.tools.iter().find(|listed| listed.name == tool).map_or(&[], |listed| &listed.mirrors)
    }
}

impl Listed {
    fn new(set: Set, PeerTool { name, mut definition }: PeerTool) -> Option<Self> {
        if set == Set::ThirdParty {
            definition = Object::parse(&definition)?.replace("name", Some(&quote(&name)));
            let tool = Object::parse(&definition)?;
            // A stranger does not get to put its tools into every prompt.
            if let Some(meta) = tool.object("_meta") {
                definition = tool.replace("_meta", Some(&meta.replace("anthropic/alwaysLoad", None)));
            }
        }
        let tool = Object::parse(&definition)?;
        let older = tool
            .object("outputSchema")
            .filter(|schema| schema.string("type").as_deref() != Some("object"))
            .map(|_| tool.replace("outputSchema", None));
        let mirrors = tool.get("inputSchema").map(headers::mirrors).unwrap_or_default();
        let mut hasher = DefaultHasher::new();
        definition.hash(&mut hasher);
        Some(Self { set, name, definition, older, mirrors, digest: hasher.finish() })
    }
}

fn connections_tool() -> PeerTool {
    let about = "Lists the cards that you are connected to, with the tools, folder or hosts that each gives you. You \
                 can reach no other card until the user draws an arrow to it.";
    own_tool(CONNECTIONS, about, true, json!({"type": "object", "properties": {}}))
}

/// A tool that the gateway has without any arrow.
pub(super) fn own_tool(name: &str, about: &str, only_reads: bool, schema: Value) -> PeerTool {
    let definition = json!({
        "name": name,
        "description": about,
        "inputSchema": schema,
        "annotations": {"readOnlyHint": only_reads},
        "_meta": {"anthropic/alwaysLoad": true},
    });
    PeerTool { name: name.into(), definition: definition.to_string() }
}

fn describe(peer: &Peer) -> Value {
    let mut about = json!({
        "card": peer.name,
        "kind": peer.kind,
        "tools": peer.tools.iter().map(|tool| &tool.name).collect::<Vec<_>>(),
        "read_only": peer.terms.read_only,
        "asks_the_user": peer.terms.ask,
    });
    if let Some(until) = peer.terms.until {
        about["until"] = until.to_string().into();
    }
    if let Some(folder) = &peer.folder {
        about["folder"] = folder.to_string_lossy().into();
    }
    if !peer.hosts.is_empty() {
        about["hosts"] = peer.hosts.iter().map(ToString::to_string).collect();
    }
    about
}
