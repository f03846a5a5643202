//! The cards that stand for something of the user's: a key, a Unix socket, and commands.

use std::{
    collections::BTreeMap,
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
};

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
};
use cards::{command, key};
use policy::outside::{command_warning, socket_warning};
use sha2::{Digest, Sha256};
use wire::{
    canvas::Spec,
    home::Home,
    ids::Name,
    outside::{FINGERPRINT, PUBLIC_KEY, SOCKET, WATCHED},
    view::CardView,
};

use super::draft::Draft;
use crate::{Result, output, program::user::User, session::Session};

const KEY_BYTES: u64 = 64 << 10;
/// Commands of one card, and its watched files.
const MOST: usize = 32;
const LINE_BYTES: usize = 2048;

fn with(settings: impl IntoIterator<Item = (impl Into<String>, String)>) -> Spec {
    Spec {
        settings: settings.into_iter().map(|(key, value)| (key.into(), value)).collect(),
        ..Spec::default()
    }
}

fn text(path: &Path) -> Result<String> {
    Ok(path.to_str().ok_or_else(|| format!("the path {} is not UTF-8; rename it", path.display()))?.into())
}

/// The file's content is never repeated, since it may be the private key.
pub(super) fn key(file: &Path) -> Result<Spec> {
    let user = User::current()?;
    let (path, shown) = (user.absolute(file), file.display());
    let content =
        wire::text::read_file(&path, KEY_BYTES).map_err(|error| format!("cannot read {shown}: {error}"))?;
    if content.contains("PRIVATE KEY") {
        return Err(format!("{shown} is a private key, which Quiver never takes; give its .pub file").into());
    }
    let mut lines = content.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let (kind, blob) =
        (lines.next().and_then(public_key).filter(|_| lines.next().is_none())).ok_or_else(|| {
            format!("{shown} is not one SSH public key; give a file such as ~/.ssh/id_ed25519.pub")
        })?;
    let agent = std::env::var_os("SSH_AUTH_SOCK").filter(|path| !path.is_empty()).ok_or(
        "no ssh-agent is running: SSH_AUTH_SOCK is not set; start one with `eval $(ssh-agent)`, then `ssh-add`",
    )?;
    let spec = with([
        (PUBLIC_KEY, format!("{kind} {}", BASE64_STANDARD.encode(&blob))),
        (FINGERPRINT, format!("SHA256:{}", BASE64_STANDARD_NO_PAD.encode(Sha256::digest(&blob)))),
        (key::AGENT, text(&user.absolute(Path::new(&agent)))?),
    ]);
    key::check(&spec)?;
    Ok(spec)
}

/// A key starts with its own type.
fn public_key(line: &str) -> Option<(&str, Vec<u8>)> {
    let mut words = line.split_whitespace();
    let (kind, blob) = (words.next()?, BASE64_STANDARD.decode(words.next()?).ok()?);
    blob.starts_with(&[&(kind.len() as u32).to_be_bytes(), kind.as_bytes()].concat()).then_some((kind, blob))
}

pub(super) fn socket(session: &Session, typed: &Path) -> Result<Spec> {
    let path = User::current()?.absolute(typed);
    let real = (path.canonicalize()).map_err(|error| {
        format!("cannot use {}: {error}; check the path, or start its server first", path.display())
    })?;
    kernel::check_socket(&real, &Home::find()?)?;
    if !real.metadata()?.file_type().is_socket() {
        return Err(format!("{} is not a Unix socket; give the socket's own path", real.display()).into());
    }
    session.confirm(socket_warning(&real).or_else(|| socket_warning(&path)).as_slice())?;
    Ok(with([(SOCKET, text(&real)?)]))
}

#[derive(clap::Args)]
pub(crate) struct Commands {
    name: Name,
    /// One command for /bin/sh, and the name that agents pick it by, as in up='docker compose up -d'
    #[arg(long, required = true, value_name = "NAME=COMMAND")]
    run: Vec<String>,
    /// The folder that they run in
    #[arg(long = "in", value_name = "PATH", default_value = ".")]
    folder: PathBuf,
    /// Ask before the next run whenever this file has changed. A relative path starts in that folder
    #[arg(long, value_name = "FILE")]
    watch: Vec<PathBuf>,
}

impl Commands {
    pub(super) async fn add(self, session: &Session) -> Result<CardView> {
        if self.run.len().max(self.watch.len()) > MOST {
            return Err(
                format!("a card has up to {MOST} commands and {MOST} watched files; use more cards").into()
            );
        }
        let user = User { folder: super::folder::real(&self.folder)?, ..User::current()? };
        let mut watched = BTreeMap::new();
        for path in self.watch.iter().map(|file| user.absolute(file)) {
            if !path.exists() {
                output::warn(format_args!(
                    "note: {} is not there; a run asks first once it is",
                    path.display()
                ));
            }
            watched.insert(text(&path)?, kernel::hash_file(&path)?);
        }
        let mut spec =
            with([(command::FOLDER, text(&user.folder)?), (WATCHED, serde_json::to_string(&watched)?)]);
        spec.settings.insert(command::PATH.into(), safe_path(&user.folder));
        for run in &self.run {
            let fits = |(name, line): &(&str, &str)| {
                name.parse::<Name>().is_ok() && (1..=LINE_BYTES).contains(&line.trim().len())
            };
            let (name, line) = run.split_once('=').map(|(name, line)| (name.trim(), line)).filter(fits).ok_or_else(|| {
                format!("write --run as a name and a command of up to {LINE_BYTES} bytes: up='docker compose up -d'")
            })?;
            if spec.settings.insert(format!("{}{name}", command::RUN), line.trim().into()).is_some() {
                return Err(format!("two commands are named {name}; rename one").into());
            }
        }
        output::warn(format_args!("warning: {}", command_warning(&self.name)));
        Draft::new(spec).add(session, self.name, "command").await
    }
}

/// The user's `PATH` without the entries in the commands' own folder, where an agent could put a program.
fn safe_path(folder: &std::path::Path) -> String {
    let path = std::env::var("PATH").unwrap_or_default();
    let is_safe = |entry: &&str| {
        let entry = std::path::Path::new(entry);
        let leads_there =
            |part: &std::path::Path| part.canonicalize().is_ok_and(|real| real.starts_with(folder));
        entry.is_absolute() && (folder.parent().is_none() || !entry.ancestors().any(leads_there))
    };
    let (kept, dropped): (Vec<_>, Vec<_>) = path.split(':').partition(is_safe);
    for entry in dropped.into_iter().filter(|entry| !entry.is_empty()) {
        output::warn(format_args!(
            "note: {entry} is left out of the commands' PATH, since it is in their folder"
        ));
    }
    // An empty one would mean the folder itself.
    if kept.is_empty() { "/usr/bin:/bin".into() } else { kept.join(":") }
}

/// Why the user should think twice about an arrow to this card.
pub(crate) fn warning(card: &CardView) -> Option<String> {
    match card.kind.as_str() {
        "command" => Some(command_warning(&card.name)),
        "site" => socket_warning(Path::new(card.settings.get(SOCKET)?)),
        _ => None,
    }
}

/// One line for `quiver ls`.
pub(crate) fn summary(card: &CardView) -> Option<String> {
    match card.kind.as_str() {
        "command" => {
            let names = card.settings.keys().filter_map(|key| key.strip_prefix(command::RUN));
            Some(format!("unconfined: {}", output::joined(names, ", ")))
        }
        "site" => card.settings.get(SOCKET).cloned(),
        "key" => card.settings.get(FINGERPRINT).cloned(),
        _ => None,
    }
}
