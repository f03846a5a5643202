//! The tools of canvas mode. Here they become asks; the kernel decides.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use wire::{
    ask::{Ask, Made, Wanted},
    control::Wish,
    host::PeerTool,
    ids::Name,
    limits,
};

use super::catalog::own_tool;

pub(super) const INSTRUCTIONS: &str = "You are in canvas mode: work through cards, where the user can see it. Run \
    commands in terminal cards, one for each long process. Use a browser card for the web, connected to the terminal \
    whose server it should see. Keep a journal of what you do and find in a note card. Hand work that can run in \
    parallel to helper agents, and connect each to the cards that it needs: a helper sees only what is connected to \
    the helper. Remove the cards that you no longer need. You can share what you hold and nothing more; anything \
    else becomes a request that the user answers.";
/// For a CLI's hook, which hands it to the model.
pub const OWN_TOOL_REFUSAL: &str = "In canvas mode your own shell and web tools are off. Use a terminal or browser card: canvas_spawn_card opens one.";

const SPAWN: &str = "canvas_spawn_card";
const LIST: &str = "canvas_list";
const CONNECT: &str = "canvas_connect";
const DISCONNECT: &str = "canvas_disconnect";
const REMOVE: &str = "canvas_remove_card";
const SEARCH: &str = "canvas_search";
const EQUIP: &str = "canvas_equip";
const ARGUMENT_BYTES: usize = 16 << 10;

pub(super) fn tools() -> Vec<PeerTool> {
    let text = |about: &str| json!({"type": "string", "description": about});
    let flag = |about: &str| json!({"type": "boolean", "description": about});
    let names = |about: &str| json!({"type": "array", "items": {"type": "string"}, "description": about});
    let object = |properties: Value, required: &[&str]| json!({"type": "object", "properties": properties, "required": required});
    let (from, to) = (text("The card that is to use the other."), text("The card that is used."));
    let reason = text("Why you need it, for the user.");

    let spawn = format!(
        "{INSTRUCTIONS}\n\nThis tool opens a card beside you, with an arrow from you, so its tools are yours at once. A \
         terminal, browser or helper starts with your folders and sites. A helper of another CLI than yours waits for \
         the user's approval. You and your helpers can have {} cards, {} levels deep.",
        limits::SPAWNED,
        limits::SPAWN_DEPTH
    );
    let spawn_takes = json!({
        "kind": {"type": "string", "enum": ["terminal", "browser", "note", "todo", "kanban", "sticky", "agent"]},
        "name": text("A short name. If it is taken, the answer has another."),
        "share": names("Only these of your folders and sites. Leave it out to share them all."),
        "cli": text("For an agent: its CLI, such as claude-code or codex-cli. Leave it out for your own."),
        "canvas_mode": flag("For an agent: it may open cards of its own too."),
        "reason": reason,
    });
    let connect = "Draws an arrow between any two cards of the workspace. If `from` is a card that you spawned and \
                   you hold `to`, it is drawn at once, on your terms or narrower ones. Any other is pending until the \
                   user approves it: go on with other work, and look at canvas_list later.";
    let connect_takes = json!({
        "from": from,
        "to": to,
        "read_only": flag("Give only reading."),
        "tools": names("Give only these tools."),
    });
    let search = "Searches the catalogs on this computer for skills, MCP servers or community cards.";
    let search_takes = json!({"catalog": {"type": "string", "enum": ["skills", "mcp", "cards"]}, "query": text("A few words.")});
    let equip = "Asks the user to install a skill, an MCP server or a community card, and to connect it to you. It is \
                 pending until they do. They type any secret themselves: never ask for one. Three servers are ready \
                 to ask for by `source` alone: `memory` (facts that last), `library-docs` (current documentation of \
                 libraries) and `code-graph` (symbols and calls of a repository; `share` its folder).";
    let equip_takes = json!({
        "kind": {"type": "string", "enum": ["skill", "mcp", "card"], "description": "mcp, unless you say otherwise."},
        "source": text("The id that canvas_search gave, or one of the ready ones."),
        "name": text("A short name for its card."),
        "share": names("The folders and sites of yours that it needs. It gets no others."),
        "reason": reason,
    });
    let list =
        "Lists the cards and arrows of your workspace, what you hold, and your requests that are pending.";
    let remove = "Removes a card that you spawned, with its content, its processes and all that it spawned.";
    vec![
        own_tool(SPAWN, &spawn, false, object(spawn_takes, &["kind"])),
        own_tool(LIST, list, true, object(json!({}), &[])),
        own_tool(CONNECT, connect, false, object(connect_takes, &["from", "to"])),
        own_tool(
            DISCONNECT,
            "Removes an arrow that you drew.",
            false,
            object(json!({"from": from, "to": to}), &["from", "to"]),
        ),
        own_tool(REMOVE, remove, false, object(json!({"name": text("The card's name.")}), &["name"])),
        own_tool(SEARCH, search, true, object(search_takes, &["catalog", "query"])),
        own_tool(EQUIP, equip, false, object(equip_takes, &["source"])),
    ]
}

#[derive(Deserialize)]
struct New {
    kind: Option<String>,
    name: Option<String>,
    share: Option<Vec<Name>>,
    cli: Option<String>,
    canvas_mode: Option<bool>,
    source: Option<String>,
    reason: Option<String>,
}

#[derive(Deserialize)]
struct Ends {
    from: Name,
    to: Name,
    read_only: Option<bool>,
    tools: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Named {
    #[serde(alias = "card")]
    name: Name,
}

#[derive(Deserialize)]
struct Query {
    catalog: String,
    query: String,
}

/// Nothing, unless the tool is one of these.
pub(super) fn ask(tool: &str, arguments: &[u8]) -> Option<Result<Ask, String>> {
    fn parse<T: DeserializeOwned>(tool: &str, arguments: &[u8]) -> Result<T, String> {
        if arguments.len() > ARGUMENT_BYTES {
            return Err(format!(
                "the arguments of {tool} are over {}",
                wire::text::size(ARGUMENT_BYTES as u64)
            ));
        }
        serde_json::from_slice(arguments).map_err(|error| format!("the arguments do not fit {tool}: {error}"))
    }
    Some(match tool {
        SPAWN | EQUIP => parse(tool, arguments).and_then(|new| wanted(new, tool == EQUIP)).map(Ask::Spawn),
        LIST => Ok(Ask::Survey),
        CONNECT => parse(tool, arguments).map(|Ends { from, to, read_only, tools }| Ask::Connect {
            from,
            to,
            wish: Wish { read_only: read_only == Some(true), tools, ..Wish::default() },
        }),
        DISCONNECT => parse(tool, arguments).map(|Ends { from, to, .. }| Ask::Disconnect { from, to }),
        REMOVE => parse(tool, arguments).map(|Named { name }| Ask::Remove(name)),
        SEARCH => parse(tool, arguments).map(|Query { catalog, query }| Ask::Search { catalog, query }),
        _ => return None,
    })
}

fn wanted(new: New, is_equipment: bool) -> Result<Wanted, String> {
    let New { kind, name, share, cli, canvas_mode, source, reason } = new;
    let kind = kind.or(is_equipment.then(|| "mcp".into())).ok_or(format!("{SPAWN} needs a `kind`"))?;
    let last_word = source.as_deref().and_then(|source| source.rsplit('/').next()).map(String::from);
    let name = name.or(last_word).map(|name| plain(&name, is_equipment)).filter(|name| !name.is_empty());
    let canvas_mode = canvas_mode.filter(|on| *on).map(|_| "on".into());
    let options = [("cli", cli), ("canvas_mode", canvas_mode), ("source", source), ("reason", reason)];
    let options: BTreeMap<_, _> =
        options.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect();
    Ok(Wanted { kind, name: name.and_then(|name| name.parse().ok()), options, share, apart: false })
}

/// Models give names such as "Dev server". That of a server must also be able to prefix its tools.
fn plain(name: &str, is_alias: bool) -> String {
    let is_kept =
        |c: char| if is_alias { c.is_ascii_alphanumeric() } else { c.is_alphanumeric() || "._".contains(c) };
    let words: Vec<_> = name.split(|c| !is_kept(c)).filter(|word| !word.is_empty()).collect();
    let most = if is_alias { limits::ALIAS_CHARS } else { limits::NAME_CHARS } - 8;
    words.join("-").chars().skip_while(|c| is_alias && !c.is_ascii_alphabetic()).take(most).collect()
}

/// The kernel's answer, for a model to read.
pub(super) fn words(answer: Bytes) -> Bytes {
    let Ok(Made { name, pending, said, .. }) = serde_json::from_slice(&answer) else { return answer };
    let mut words = json!({"status": if pending.is_some() { "pending" } else { "done" }});
    if let Some(name) = name {
        words["name"] = name.as_str().into();
    }
    if let Some(id) = pending {
        words["request"] = id.into();
        words["next"] =
            "The user has been asked. Nothing has changed yet; canvas_list shows when it has.".into();
    }
    if !said.is_empty() {
        words["note"] = said.join("; ").into();
    }
    words.to_string().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_as_a_model_writes_it_becomes_one_that_a_card_can_have() {
        assert_eq!(plain("Dev server (vite)", false), "Dev-server-vite");
        assert_eq!(plain("журнал 1", false), "журнал-1");
        assert_eq!(plain("3d__tools.mcp", true), "d-tools-mcp");
    }
}
