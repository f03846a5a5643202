//! The tools of all connected skills are one pair, which names them and says when each applies.

use serde_json::{Value, json};
use wire::{
    host::{Peer, PeerTool},
    text::clip,
};

const LOAD: &str = "skill_load";
const TOOLS: [&str; 2] = [LOAD, "skill_read_file"];
/// Claude Code cuts a tool's description at about this length, but not those of its arguments.
const DESCRIPTION_BYTES: usize = 2000;

/// The argument that names a tool's card.
pub(super) fn card_argument(tool: &str) -> &'static str {
    if TOOLS.contains(&tool) { "name" } else { "card" }
}

pub(super) fn tools(peers: &[Peer]) -> Vec<PeerTool> {
    TOOLS.into_iter().filter_map(|name| tool(peers, name)).collect()
}

fn tool(peers: &[Peer], name: &str) -> Option<PeerTool> {
    let own = peers.iter().filter(|peer| !peer.third_party);
    let mut givers: Vec<_> =
        own.filter_map(|peer| Some((peer, peer.tools.iter().find(|tool| tool.name == name)?))).collect();
    givers.sort_by_key(|(peer, _)| &peer.name);
    let mut definition: Value = serde_json::from_str(&givers.first()?.1.definition).ok()?;
    let list = |bytes: usize| -> String {
        let about =
            |peer: &Peer| peer.package.as_ref().map(|package| clip(&package.about, bytes).into_owned());
        givers
            .iter()
            .map(|(peer, _)| format!("\n- {}: {}", peer.name, about(peer).unwrap_or_default()))
            .collect()
    };
    let arguments = definition.pointer_mut("/inputSchema/properties")?.as_object_mut()?;
    arguments.remove("card");
    let argument = arguments.get_mut("name")?;
    argument["enum"] = json!(givers.iter().map(|(peer, _)| &peer.name).collect::<Vec<_>>());
    if name == LOAD {
        let (whole, share) = (list(usize::MAX), (DESCRIPTION_BYTES - 300) / givers.len());
        let listed = if whole.len() + 200 <= DESCRIPTION_BYTES {
            whole
        } else {
            argument["description"] = format!("One of these skills:{whole}").into();
            format!(" The `name` argument describes each in full.{}", list(share.saturating_sub(30)))
        };
        definition["description"] = format!("{}{listed}", definition["description"].as_str()?).into();
    }
    Some(PeerTool { name: name.into(), definition: definition.to_string() })
}
