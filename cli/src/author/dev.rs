//! `quiver dev`: a folder as a card that follows its files.
//!
//! Adding and updating are the ordinary commands, run as children. They ask their own questions, and what they do
//! to signals ends with them.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, SystemTime},
};

use serde_json::Value;
use walkdir::WalkDir;
use wire::ids::Name;

use super::console::Console;
use crate::{Result, add, output, session::Session};

/// How often the folder is looked at. A change counts once the folder has been still for as long.
const LOOK: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub(crate) struct Dev {
    /// The folder with neurosquad-card.json
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// The card's name, if not the package's
    #[arg(long)]
    name: Option<Name>,
}

impl Dev {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let (folder, mut name) = (add::folder::real(&self.folder)?, self.name);
        let (mut console, mut running) = (Console::default(), None);
        loop {
            let seen = stamps(&folder);
            if let Some(checked) = report(session, &["check", &folder.to_string_lossy()])? {
                let own = checked["name"].as_str().filter(|_| checked["kind"] == "card");
                let own =
                    own.ok_or("this folder is not a community card; `quiver new card NAME` writes one")?;
                let name = name.get_or_insert(own.parse()?);
                if running.is_none() {
                    start(session, name, &folder).await?;
                    output::warn(format_args!(
                        "watching {}; Ctrl+C leaves {name} as it is",
                        folder.display()
                    ));
                }
                reload(session, name)?;
                running = Some(session.card(name.clone()));
            } else {
                output::warn("waiting for the files to change");
            }
            match &running {
                Some(card) => tokio::select! {
                    ended = console.follow(session, card) => return ended,
                    () = change(&folder, &seen) => {}
                },
                None => change(&folder, &seen).await,
            }
        }
    }
}

/// Adds the card, unless it is there from an earlier run.
async fn start(session: &Session, name: &Name, folder: &Path) -> Result<()> {
    match session.lookup(name).await? {
        Some(card) if card.package.as_ref().is_some_and(|package| Path::new(&package.origin) == folder) => {}
        Some(_) => {
            return Err(format!("the card {name} is not from this folder; choose another with --name").into());
        }
        None => {
            converse(session, &["add", "card", name.as_str(), &folder.to_string_lossy()])?;
            // One that failed to start is there all the same, for the next change to mend.
            session.find(name).await.map_err(|_| "the card was not added")?;
        }
    }
    Ok(())
}

/// Loads the files as they are now. That needs the user's yes only if the card would get more than it has.
fn reload(session: &Session, name: &Name) -> Result<()> {
    let Some(preview) = report(session, &["update", name.as_str(), "--preview"])? else { return Ok(()) };
    let has = |list: &str| preview["changes"][list] != Value::Array(Vec::new());
    let hash = preview["tree_hash"].as_str().unwrap_or_default();
    if preview["current"] == true {
        return Ok(());
    }
    if has("granted") || has("hosts_added") {
        converse(session, &["update", name.as_str()])?;
    } else if report(session, &["update", name.as_str(), "--hash", hash])?.is_some() {
        output::warn(format_args!("reloaded {name}"));
    }
    Ok(())
}

fn quiver(session: &Session, words: &[&str]) -> Result<Command> {
    let mut command = crate::version::installed()?;
    command.arg(format!("--workspace={}", session.workspace())).args(words);
    Ok(command)
}

/// Runs a command that may ask the user. If it fails, it has said why.
fn converse(session: &Session, words: &[&str]) -> Result<()> {
    quiver(session, words)?.args(session.yes.then_some("--yes")).stdout(std::io::stderr()).status()?;
    Ok(())
}

/// What a command prints as JSON. If it fails, this shows why and gives nothing.
fn report(session: &Session, words: &[&str]) -> Result<Option<Value>> {
    let done = quiver(session, words)?.arg("--json").stdin(Stdio::null()).output()?;
    if done.status.success() {
        return Ok(Some(serde_json::from_slice(&done.stdout)?));
    }
    output::warn(String::from_utf8_lossy(&done.stderr));
    Ok(None)
}

type Stamps = Vec<(PathBuf, u64, Option<SystemTime>)>;

/// Looking, unlike inotify, goes on working when a bundler replaces the folder.
fn stamps(folder: &Path) -> Stamps {
    let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
    let entries =
        walk.filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "node_modules");
    let files = entries.flatten().filter(|entry| !entry.file_type().is_dir());
    let stamp = |entry: walkdir::DirEntry| {
        let facts = entry.metadata().ok()?;
        Some((entry.into_path(), facts.len(), facts.modified().ok()))
    };
    files.take(catalog::tree::MAX_FILES + 1).filter_map(stamp).collect()
}

async fn change(folder: &Path, seen: &Stamps) {
    let mut last = seen.clone();
    loop {
        tokio::time::sleep(LOOK).await;
        let now = stamps(folder);
        if now == last && now != *seen {
            return;
        }
        last = now;
    }
}
