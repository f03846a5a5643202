//! `quiver backup` and `restore`: the state as one tar archive.
//!
//! Its first entry is a [`Label`]. Its last is the SHA-256 of all entries before, which tar itself does not check.

mod pack;
mod restore;
mod scratch;
mod unpack;

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, BufWriter, IsTerminal, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use pack::Packer;
use policy::Canvas;
pub(crate) use restore::Restore;
use scratch::Scratch;
use serde::{Deserialize, Serialize};
use serde_json::json;
use wire::{
    control::{Request, Response},
    history::{Anchor, LogHead},
    home::Home,
    text,
    time::Time,
};

use crate::{
    Result, canvas_file, output,
    session::{Session, unexpected},
};

const LABEL: &str = "quiver-backup.json";
const SEAL: &str = "quiver-backup.sha256";
const LOG: &str = "log";
const DATABASE: &str = "canvas.db";
const HOMES: &str = "homes";
const PACKAGES: &str = "packages";
/// These are copied as they are.
const PLAIN: [&str; 6] = [
    "transcripts",
    "adapters",
    "prices.toml",
    "verified-cards.json",
    "catalog-mcp.source",
    "catalog-skills.source",
];
const SECRET: [&str; 2] = ["secrets.json", "logins"];
const PATH_BYTES: usize = 2048;
const DEPTH: usize = 128;
const ENTRIES: u64 = 10_000_000;
/// Of the files that are left out, so many are named.
const NAMED: usize = 20;

#[derive(Serialize, Deserialize)]
struct Label {
    format: u32,
    /// Of the kernel that had the state.
    version: String,
    made: Time,
    head: LogHead,
    secrets: bool,
    cards: usize,
    arrows: usize,
    /// The cards that have a secret.
    need_secrets: Vec<String>,
}

#[derive(clap::Args)]
pub(crate) struct Backup {
    /// A tar archive that only you can read, or - for standard output
    file: PathBuf,
    /// Add the secrets that are not in the keyring, agents' tokens and the logins of agent CLIs, all unencrypted
    #[arg(long)]
    with_secrets: bool,
}

impl Backup {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let home = Home::find()?;
        let target = self.target(session, &home).await?;
        let mut client = session.connect().await?;
        // The database is copied first, so that the log has all that it has. A start takes the rest from the log.
        let _held = (kernel::backup::hold_log(&home)?, catalog::store::hold(&home)?);
        let removals = kernel::backup::removals(&home)?;
        let database = copy_database(&home, target.as_deref())?;
        let Response::Head(head) = client.ask(Request::Backup { secrets: self.with_secrets }).await?.header
        else {
            return Err(unexpected());
        };
        let canvas = canvas_file::current(session).await?;
        let label = Label::new(&canvas, client.kernel.version.clone(), head, self.with_secrets);

        let write = |out: &mut dyn Write| write(&home, &canvas, &label, database, &removals, out);
        let name = target.as_ref().map_or("standard output".into(), |path| path.display().to_string());
        let (bytes, left_out) = match &target {
            Some(path) => to_file(path, write),
            None => write(&mut io::stdout().lock()),
        }
        .map_err(|error| format!("no backup was made in {name}: {error}"))?;

        for line in left_out.iter().take(NAMED) {
            output::warn(format_args!("left out: {}", text::visible(line)));
        }
        if left_out.len() > NAMED {
            output::warn(format_args!("left out: {} more", left_out.len() - NAMED));
        }
        let verified = client.ask(Request::VerifyAgainst(Anchor::Head(label.head.clone()))).await?.header;
        let Response::Verified(verified) = verified else { return Err(unexpected()) };
        if !verified.ok {
            output::warn(
                "warning: the log is damaged, so restoring this needs --damaged-log; `quiver log verify` says more",
            );
        }
        let said =
            [format!("backed up {} to {name} ({})", label.contents(), text::size(bytes)), label.caution()];
        if target.is_none() {
            said.iter().for_each(output::warn);
            return Ok(());
        }
        let head = label.head.to_string();
        let report = json!({"file": name, "bytes": bytes, "head": head, "secrets": label.secrets, "left_out": left_out, "said": said});
        session.show(&report, || said.iter().for_each(output::line))
    }

    /// Nothing stands for standard output.
    async fn target(&self, session: &Session, home: &Home) -> Result<Option<PathBuf>> {
        if self.file == Path::new("-") {
            return match io::stdout().is_terminal() {
                true => Err("an archive is not for a terminal; name a file, or pipe it to a program".into()),
                false => Ok(None),
            };
        }
        let (name, file) = (self.file.display(), std::path::absolute(&self.file)?);
        let found = file.symlink_metadata().ok();
        let is_file = found.as_ref().is_none_or(|it| it.is_file()) && !name.to_string().ends_with('/');
        let Some((folder, own_name)) = file.parent().zip(file.file_name()).filter(|_| is_file) else {
            return Err(
                format!("{name} is not an ordinary file; name a new one, or - for standard output").into()
            );
        };
        let folder = folder
            .canonicalize()
            .map_err(|error| format!("cannot write {name}: {error}; check its folder"))?;
        let file = folder.join(own_name);
        if file.starts_with(home.path()) {
            return Err(format!("{name} is inside Quiver's own folder; keep a backup somewhere else").into());
        }
        let canvas = canvas_file::current(session).await?;
        let sees = |node: &&policy::Node| {
            let reads = node.card.spec.program.iter().flat_map(|program| &program.reads);
            node.card.spec.folder.iter().chain(reads).any(|path| file.starts_with(path))
        };
        let mut warnings = Vec::from_iter(canvas.nodes().filter(sees).map(|node| {
            format!(
                "{name} can be read through the card {}, and will hold every card's content and home",
                node.name()
            )
        }));
        warnings.extend(found.map(|_| format!("{name} exists already, and will be replaced")));
        session.confirm(&warnings).map(|()| Some(file))
    }
}

/// The state's disk may be full, so it is the last place to be tried. The copy has no name when this returns.
fn copy_database(home: &Home, target: Option<&Path>) -> Result<File> {
    let copy = |within: &Path| {
        let scratch =
            Scratch::new(within).map_err(|error| format!("cannot write in {}: {error}", within.display()))?;
        kernel::backup::copy_database(home, scratch.path())
    };
    kernel::backup::sweep(home.path());
    let outside = target.and_then(Path::parent).map_or_else(std::env::temp_dir, Path::to_owned);
    let copied = copy(&outside).or_else(|first| copy(home.path()).map_err(|_| first));
    Ok(copied.map_err(|why| format!("no backup was made: {why}"))?)
}

/// The file gets its name only once it is whole.
fn to_file<T>(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> io::Result<T> {
    let folder = path.parent().unwrap_or(path);
    let scratch = Scratch::new(folder)?;
    let draft = scratch.path().join("backup.tar");
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
    let written = write(&mut file)?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    File::open(folder)?.sync_all().map(|()| written)
}

/// Returns the size of the files, and those that are left out.
fn write(
    home: &Home,
    canvas: &Canvas,
    label: &Label,
    database: File,
    removals: &[(PathBuf, Time)],
    out: &mut dyn Write,
) -> io::Result<(u64, Vec<String>)> {
    let mut packer = Packer::new(BufWriter::with_capacity(256 << 10, out));
    packer.bytes(LABEL, &serde_json::to_vec(label)?)?;
    packer.file(Path::new(DATABASE), database, u64::MAX)?;
    removals.iter().try_for_each(|(name, time)| packer.empty(name, *time))?;
    packer.folder(Path::new(LOG))?;
    for (path, len) in kernel::backup::log_files(home, label.head.seq)? {
        packer.file(&Path::new(LOG).join(path.file_name().unwrap_or_default()), File::open(&path)?, len)?;
    }
    let nothing = BTreeSet::new();
    for name in PLAIN.iter().chain(SECRET.iter().filter(|_| label.secrets)) {
        packer.tree(home.path(), Path::new(name), &nothing)?;
    }
    packer.folder(Path::new(PACKAGES))?;
    for package in fs::read_dir(home.packages())? {
        let name = package?.file_name();
        if !name.as_encoded_bytes().starts_with(catalog::store::UNFINISHED.as_bytes()) {
            packer.tree(home.path(), &Path::new(PACKAGES).join(name), &nothing)?;
        }
    }
    packer.folder(Path::new(HOMES))?;
    for card in canvas.nodes().map(|node| &node.card).filter(|card| !card.spec.temporary) {
        let own = Path::new(HOMES).join(card.id.0.to_string());
        let logins = card.spec.program.iter().flat_map(|program| &program.login).filter(|_| !label.secrets);
        packer.tree(
            home.path(),
            &own,
            &logins.flat_map(|it| &it.files).map(|file| own.join(file)).collect(),
        )?;
    }
    packer.finish()
}

impl Label {
    fn new(canvas: &Canvas, version: String, head: LogHead, secrets: bool) -> Self {
        let has_secret = |node: &&policy::Node| {
            let spec = &node.card.spec;
            !spec.kept_secrets.is_empty()
                || spec.credential.is_some()
                || spec.program.as_ref().is_some_and(|program| !program.secrets.is_empty())
        };
        Self {
            format: kernel::backup::FORMAT,
            version,
            made: Time::now(),
            head,
            secrets,
            cards: canvas.nodes().len(),
            arrows: canvas.arrows().count(),
            need_secrets: canvas.nodes().filter(has_secret).map(|node| node.name().to_string()).collect(),
        }
    }

    fn contents(&self) -> String {
        format!(
            "{}, with the log up to record {}",
            canvas_file::counted(self.cards, self.arrows),
            self.head.seq
        )
    }

    fn caution(&self) -> String {
        let secrets = match self.secrets {
            true => {
                "It holds secrets, agents' tokens and logins, unencrypted, but none that is in the keyring"
            }
            false => "Secrets, agents' tokens and logins are not in it; --with-secrets adds them",
        };
        format!("{secrets}. Keep it private: a card's home has whatever its program saved, such as cookies")
    }
}
