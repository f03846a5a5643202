//! The MCP servers that a project lists for agent CLIs. Whoever wrote the project chose them, so each becomes a
//! card only if the user asks for it by name.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::Value;
use wire::{
    canvas::Spec,
    control::{Request, Wish},
    ids::Name,
    text,
};

use super::{draft::Draft, secrets};
use crate::{Result, output, program, session::Session, status};

const FILE: &str = ".mcp.json";
const SERVERS: usize = 50;

#[derive(Deserialize)]
struct Entry {
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    url: Option<String>,
}

pub(super) struct Server {
    name: String,
    command: Vec<String>,
    /// As `NAME=VALUE`.
    env: Vec<String>,
}

/// Lists the project's servers, and returns those that the user wants.
pub(super) fn choose(session: &Session, folder: Option<&Path>, wanted: &[String]) -> Result<Vec<Server>> {
    let Some(path) = folder.map(|folder| folder.join(FILE)) else { return Ok(Vec::new()) };
    let entries = entries(&path).unwrap_or_else(|why| {
        output::warn(format_args!("not loaded: {}: {why}", path.display()));
        BTreeMap::new()
    });
    if let Some(unknown) = wanted.iter().find(|name| !entries.contains_key(*name)) {
        return Err(format!("{} lists no server called {unknown}; check the name", path.display()).into());
    }
    let mut chosen = Vec::new();
    for (name, entry) in entries {
        let (shown, is_wanted) = (text::visible(&text::clip(&name, 80)).into_owned(), wanted.contains(&name));
        let server = match server(name, entry) {
            Ok(server) => server,
            Err(why) if is_wanted => return Err(format!("the server {shown} cannot be added: {why}").into()),
            Err(why) => {
                output::warn(format_args!(
                    "not loaded: the server {shown} of {FILE}: {}",
                    text::visible(&why)
                ));
                continue;
            }
        };
        let line = text::visible(&[&server.env[..], &server.command].concat().join(" ")).into_owned();
        let question =
            format!("{FILE} lists the server {shown}: {line}. Add it as a card, with this folder?");
        if is_wanted || session.ask_in_person(&question) == Some(true) {
            chosen.push(server);
        } else {
            let line = text::clip(&server.command.join(" "), 200).into_owned();
            output::warn(format_args!(
                "not loaded: the server {shown} of {FILE} ({}); --project-server {shown} adds it as a card",
                text::visible(&line)
            ));
        }
    }
    Ok(chosen)
}

fn entries(path: &Path) -> Result<BTreeMap<String, Value>> {
    let listed = agent_host::adapter::listed_servers(path)?;
    if listed.len() > SERVERS {
        return Err(format!("it lists more than {SERVERS} servers").into());
    }
    Ok(listed)
}

fn server(name: String, entry: Value) -> std::result::Result<Server, String> {
    let by_hand = "add it with `quiver add mcp`";
    let entry: Entry = serde_json::from_value(entry).map_err(|_| "its entry is malformed")?;
    let command = match (entry.command, entry.url) {
        (Some(command), _) => command,
        (None, Some(_)) => return Err(format!("it is a remote server; {by_hand}")),
        (None, None) => return Err("it has no command".into()),
    };
    let command: Vec<_> = [command].into_iter().chain(entry.args).collect();
    let env: Vec<_> = entry.env.iter().map(|(name, value)| format!("{name}={value}")).collect();
    if command.iter().chain(&env).any(|word| word.contains("${")) {
        return Err(format!("it wants values from your environment; {by_hand} and --secret"));
    }
    Ok(Server { name, command, env })
}

/// A server that fails is reported, and the agent stays.
pub(super) async fn add(session: &Session, agent: &Name, folder: Option<PathBuf>, servers: Vec<Server>) {
    for server in servers {
        if let Err(error) = add_one(session, agent, folder.clone(), &server).await {
            output::warn(format_args!(
                "not loaded: the server {} of {FILE}: {error}",
                text::visible(&server.name)
            ));
        }
    }
}

async fn add_one(session: &Session, agent: &Name, folder: Option<PathBuf>, server: &Server) -> Result<()> {
    let mut user = program::user::User::current()?;
    user.folder = folder.clone().unwrap_or(user.folder);
    let mut program = program::find_for(&user, &server.command, &[])?;
    let secrets = secrets::gather(&mut program, &server.env, &[])?;
    let cards = session.canvas().await?.cards;
    let same = cards.iter().find(|card| card.name.as_str() == server.name && card.command == program.command);
    let card = match same {
        Some(known) => known.clone(),
        None => {
            let stem = server.name.replace('.', "-");
            let name =
                policy::edit::free_name(&stem, |name| cards.iter().any(|card| card.name.as_str() == name));
            let spec = Spec { program: Some(program), ..Spec::default() };
            Draft { secrets, folder, ..Draft::new(spec) }.add(session, name, "mcp").await?
        }
    };
    let (from, to) = (session.card(agent.clone()), card.name.clone());
    session.ask(Request::Connect { from, to, wish: Wish::default(), preview: false }).await?;
    status::check_started(session, &card)?;
    output::warn(format_args!("added mcp {}, and connected {agent} to it", card.name));
    Ok(())
}
