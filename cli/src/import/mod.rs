//! `quiver import`: the MCP servers that other programs are set up with, as cards. Their files are only read.

mod entry;
mod files;
mod syntax;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use wire::{ids::Name, limits::ALIAS_CHARS, text::visible};

use self::{entry::Entry, files::Settings};
use crate::{
    Result,
    add::{folder, secrets},
    output,
    program::user::User,
    server::{self, paths::Paths, recipe::Recipe},
    session::Session,
    status,
};

const SERVERS: usize = 500;

#[derive(clap::Args)]
pub(crate) struct Import {
    /// A settings file [default: those of Claude Desktop, Claude Code, Cursor, VS Code and Codex, yours and this folder's]
    file: Option<PathBuf>,
    /// Only the servers of these names
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    only: Vec<String>,
    /// Show what would be added, and add nothing
    #[arg(long)]
    dry_run: bool,
    /// Add nothing unless the plan is the one that --dry-run --json gave this `digest`
    #[arg(long, value_name = "DIGEST")]
    expect: Option<String>,
}

/// What becomes of one entry.
#[derive(Serialize)]
struct Item<'a> {
    name: String,
    file: &'a PathBuf,
    /// `planned`, `added`, `skipped` or `failed`.
    outcome: &'static str,
    /// What it would be given, or why it is not added.
    details: Vec<String>,
    /// The names of its secrets.
    secrets: Vec<String>,
    /// What must be typed or piped in for it.
    questions: Vec<String>,
    /// The paths that its details name.
    #[serde(skip)]
    shown: Vec<PathBuf>,
    #[serde(skip)]
    source: (&'a Settings, &'a Value),
}

impl Import {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let user = User::current()?;
        let files = self.file.as_ref().map_or_else(|| files::usual(&user), |file| vec![user.absolute(file)]);
        let (mut all, mut faults) = (Vec::new(), Vec::new());
        for file in &files {
            match files::read(&user, file) {
                Ok(settings) => all.push(settings),
                Err(why) => faults.push(format!("{}: {why}", file.display())),
            }
        }
        let mut items = self.plan(session, &user, &all).await?;
        if items.is_empty() && faults.is_empty() {
            let places = if files.is_empty() {
                "the usual places".into()
            } else {
                output::joined(files.iter().map(|it| it.display()), ", ")
            };
            return Err(format!("there is no such MCP server in {places}; name a file that has `mcpServers`, `servers` or `mcp_servers`").into());
        }
        for (at, item) in items.iter().enumerate() {
            if at == 0 || items[at - 1].file != item.file {
                session.say(&format!("From {}:", item.file.display()));
            }
            session.say(&format!(
                "  {} {}",
                if item.outcome == "planned" { "add mcp" } else { "leave out" },
                item.name
            ));
            item.details.iter().for_each(|detail| session.say(&format!("      {detail}")));
        }
        let shown = Vec::from_iter(items.iter().map(|item| (&item.name, item.outcome, &item.details)));
        let digest = hex::encode(Sha256::digest(serde_json::to_vec(&shown)?));
        if self.expect.as_ref().is_some_and(|expected| *expected != digest) {
            return Err(
                "the settings have changed since they were shown, so nothing was added; look again".into()
            );
        }
        if !self.dry_run && items.iter().any(|item| item.outcome == "planned") {
            session.agree("Add them?")?;
            carry_out(session, &user, &mut items).await;
        }
        session.show(&json!({"servers": items, "faults": faults, "digest": digest}), || ())?;
        let failed = items.iter().filter(|item| item.outcome == "failed");
        faults.extend(failed.map(|item| format!("{}: {}", visible(&item.name), item.details.join("\n"))));
        if faults.is_empty() {
            Ok(())
        } else {
            Err(format!("not all can be imported:\n{}", faults.join("\n")).into())
        }
    }

    async fn plan<'a>(&self, session: &Session, user: &User, all: &'a [Settings]) -> Result<Vec<Item<'a>>> {
        let cards = session.status(None, false).await?.cards;
        let there: BTreeSet<_> = cards
            .iter()
            .filter(|card| card.workspace == session.workspace())
            .map(|card| card.name.to_string())
            .collect();
        let mut items: Vec<Item> = Vec::new();
        for (settings, (own, given)) in
            all.iter().flat_map(|it| it.servers.iter().map(move |server| (it, server)))
        {
            let stem = alias(own);
            if !self.only.is_empty() && !self.only.contains(own) && !self.only.contains(&stem) {
                continue;
            } else if items.len() == SERVERS {
                return Err(format!("there are more than {SERVERS} servers; choose some with --only").into());
            }
            let mut names =
                (1..).map(|count| if count == 1 { stem.clone() } else { format!("{stem}-{count}") });
            let twin = items.iter().find(|item| {
                item.name == stem
                    && ["command", "args", "env", "url", "headers"]
                        .iter()
                        .all(|key| item.source.1[key] == given[key])
            });
            let name = names
                .find(|name| twin.is_some() || items.iter().all(|item| item.name != *name))
                .unwrap_or_default();
            let skipped = match twin {
                _ if given["disabled"] == true || given["enabled"] == false => {
                    Some("it is turned off".into())
                }
                Some(twin) => Some(format!("it is the same as in {}", twin.file.display())),
                None => there.contains(&name).then(|| "there is a card of this name already".into()),
            };
            let (details, secrets, questions, shown) = Default::default();
            let mut item = Item {
                name,
                file: &settings.file,
                outcome: "planned",
                details,
                secrets,
                questions,
                shown,
                source: (settings, given),
            };
            match skipped.ok_or_else(|| entry::read(user, settings, given, &BTreeMap::new())) {
                Ok(why) => (item.outcome, item.details) = ("skipped", vec![why]),
                Err(Err(why)) => (item.outcome, item.details) = ("failed", vec![why]),
                Err(Ok(entry)) => {
                    item.secrets = entry.wish.keys.0.iter().map(|(secret, _)| secret.name.clone()).collect();
                    item.shown = [&entry.wish.paths.found[..], &entry.reads].concat();
                    (item.details, item.questions) = (describe(&entry, &item.secrets), entry.questions);
                }
            }
            items.push(item);
        }
        Ok(items)
    }
}

/// A variable's value is not shown, since it may be a key that nothing gives away.
fn describe(entry: &Entry, secrets: &[String]) -> Vec<String> {
    let (wish, command) = (&entry.wish, entry.wish.command.join(" "));
    let mut lines = vec![match &entry.remote {
        Some((url, _)) => format!("reaches {url}, with an arrow to that host"),
        None if matches!(Recipe::parse(&wish.command), Ok(Some(_))) => format!("installs and runs {command}"),
        None => format!("runs {command}"),
    }];
    let headers = entry.remote.iter().flat_map(|(_, headers)| headers).map(|(name, _)| name);
    let variables = wish.env.keys().filter(|name| !secrets.contains(name));
    for (what, names) in [
        ("reads, in order to start", output::joined(entry.reads.iter().map(|path| path.display()), ", ")),
        ("sends the headers", output::joined(headers, ", ")),
        ("sets", output::joined(variables, ", ")),
        ("keeps in the secret store", secrets.join(", ")),
        ("asks you for", entry.questions.join(", ")),
    ] {
        lines.extend((!names.is_empty()).then(|| format!("{what}: {names}")));
    }
    lines.extend(wish.paths.found.iter().map(|path| match folder::warnings(path).first() {
        Some(warning) => format!("does not get {} unless you say so when asked: {warning}", path.display()),
        None => format!("gets {}", Paths::describe(path)),
    }));
    lines.extend(entry.notes.iter().cloned().chain(entry.warnings.iter().map(|it| format!("warning: {it}"))));
    lines
}

async fn carry_out(session: &Session, user: &User, items: &mut [Item<'_>]) {
    let mut questions: Vec<String> = Vec::new();
    for question in items.iter().flat_map(|item| &item.questions) {
        questions.extend((!questions.contains(question)).then(|| question.clone()));
    }
    let answers = secrets::read(&questions).map_err(|why| why.to_string());
    let known: BTreeMap<_, _> = questions.into_iter().zip(answers.clone().unwrap_or_default()).collect();
    let mut with_keys = BTreeSet::new();
    for item in items.iter_mut().filter(|item| item.outcome == "planned") {
        let added = async {
            let Entry { mut wish, remote, user, questions, reads, .. } =
                entry::read(user, item.source.0, item.source.1, &known)?;
            if let Some(why) = answers.as_ref().err().filter(|_| !questions.is_empty()) {
                return Err(why.clone().into());
            }
            if let Some(path) = reads.iter().find(|path| !item.shown.contains(path)) {
                let next = "add this server with `quiver add mcp`";
                return Err(format!(
                    "with your answers it reads {}, which was not shown; {next}",
                    path.display()
                )
                .into());
            }
            let (name, written): (Name, _) = (item.name.parse()?, item.source.1.to_string());
            let is_in_file = |value: &String| written.contains(json!(value).to_string().trim_matches('"'));
            with_keys.extend(wish.keys.0.iter().any(|(_, value)| is_in_file(value)).then_some(item.file));
            wish.agreed = Some(item.shown.clone());
            let view = match remote {
                Some((url, headers)) => server::remote(session, name, &url, &headers, wish.keys).await?,
                None => wish.add(session, &user, name).await?,
            };
            status::check_started(session, &view)
        };
        let added = added.await;
        match added {
            Ok(()) => item.outcome = "added",
            Err(why) => (item.outcome, item.details) = ("failed", vec![why.to_string()]),
        }
        session.say(&format!("{} {}", item.outcome, item.name));
    }
    for file in with_keys {
        output::warn(format_args!(
            "note: {} was not changed, so it still holds its keys in plain text; remove them there once nothing else needs them",
            file.display()
        ));
    }
}

/// A name that can stand before a tool's, with room for a number.
fn alias(name: &str) -> String {
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let plain = words.join("-");
    match name.parse::<Name>().is_ok_and(|name| name.is_alias()) && name.len() <= ALIAS_CHARS - 4 {
        true => name.into(),
        false => {
            let whole = if plain.starts_with(|c: char| c.is_ascii_alphabetic()) {
                plain
            } else {
                format!("mcp-{plain}")
            };
            whole[..whole.len().min(ALIAS_CHARS - 4)].trim_end_matches('-').into()
        }
    }
}
