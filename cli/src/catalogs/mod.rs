//! `quiver catalog` and `quiver search`.

pub(crate) mod cards;
pub(crate) mod search;
mod sources;
pub(crate) mod sync;

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use catalog::{
    index::{Catalog, Index, Tally},
    sync::Progress,
};
use serde_json::json;
use wire::{home::Home, time::Time};

use crate::{Result, output, session::Session};

#[derive(clap::Subcommand)]
pub(crate) enum Catalogs {
    /// Show how many entries each catalog has, where they come from, and when they were synced
    Status,
    /// Fetch what has changed, confined. An interrupted sync goes on where it stopped
    Sync {
        /// mcp, skills or cards. Without one, all
        catalogs: Vec<Catalog>,
    },
    /// Add the rows of a JSON Lines file, which may be packed by zstd or gzip
    Import {
        /// mcp or skills
        catalog: Catalog,
        /// With -, standard input
        file: PathBuf,
    },
    /// Print one entry as its catalog wrote it
    Show { catalog: Catalog, id: String },
    /// Say where mcp or skills is synced from
    Source {
        catalog: Catalog,
        /// The base URL of a service with the same API, "default" or "off"
        address: String,
    },
    /// Write the servers and skills as the snapshot that a package ships
    Snapshot { file: String },
    /// Forget the servers and skills that were imported or synced. Nothing that is installed changes
    Reset,
    #[command(flatten)]
    Cards(crate::card::catalogs::Catalogs),
}

impl Catalogs {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let home = Home::find()?;
        match self {
            Self::Cards(command) => command.run(session).await,
            Self::Status => status(session, &home),
            Self::Sync { catalogs } => sync::run(session, &home, &catalogs).await,
            Self::Import { catalog, file } => import(session, &home, catalog, &file),
            Self::Show { catalog, id } => {
                let missing =
                    || format!("the {catalog} catalog has no {id}; `quiver search {catalog} TEXT` finds ids");
                let (body, _) =
                    search::open(&home, catalog)?.lookup(catalog, &id, None)?.ok_or_else(missing)?;
                output::json(&serde_json::to_string_pretty(&serde_json::from_str::<serde_json::Value>(
                    &body,
                )?)?);
                Ok(())
            }
            Self::Source { catalog, address } => session.said(&[sources::set(&home, catalog, &address)?]),
            Self::Snapshot { file } if Path::new(&file).exists() => {
                Err(format!("{file} exists; remove it, or choose another file").into())
            }
            Self::Snapshot { file } => {
                Index::open(&home)?.save_as(&std::path::absolute(&file)?.to_string_lossy())?;
                session.said(&[format!("wrote {file}")])
            }
            Self::Reset => {
                Index::reset(&home)?;
                session
                    .said(&["the local catalog is as it was shipped; `quiver catalog sync` fills it".into()])
            }
        }
    }
}

fn status(session: &Session, home: &Home) -> Result<()> {
    let (mut all, mut rows) =
        (Vec::new(), vec![["CATALOG", "ENTRIES", "SYNCED", "SOURCE"].map(String::from)]);
    for catalog in Catalog::ALL {
        let mut index = search::open(home, catalog)?;
        let (entries, progress) = (index.count(catalog)?, Progress::of(&index, catalog)?);
        let synced = match catalog {
            Catalog::Cards => catalog::verified::sources::all(home)?.iter().filter_map(|it| it.synced).min(),
            _ => progress.finished.map(|time| Time(time.unsigned_abs() / 1000)),
        };
        let (source, interrupted) = (sources::get(home, catalog)?, progress.cursor.is_some());
        let when = if interrupted {
            "in part".into()
        } else {
            synced.map_or("never".into(), |time| time.to_string())
        };
        rows.push([catalog.to_string(), entries.to_string(), when, source.clone().unwrap_or("off".into())]);
        all.push(json!({"catalog": catalog, "entries": entries, "source": source, "synced": synced, "interrupted": interrupted}));
    }
    session.show(&all, || output::table(rows))
}

fn import(session: &Session, home: &Home, catalog: Catalog, file: &Path) -> Result<()> {
    if catalog == Catalog::Cards {
        return Err("cards come from a verified.json; see `quiver catalog --help`".into());
    }
    let failed = |why: String| format!("nothing was imported from {}: {why}", file.display());
    let stream: Box<dyn Read> = match file.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(File::open(file).map_err(|error| failed(error.to_string()))?),
    };
    let mut index = Index::open(home)?;
    let tally = index.import(catalog, stream).map_err(|error| failed(error.to_string()))?;
    if let Some(problem) = tally.problems.first().filter(|_| tally.imported == 0) {
        let why = format!(
            "all {} rows were skipped ({problem}); each line must be one {catalog} entry",
            tally.skipped
        );
        return Err(failed(why).into());
    }
    let outcome = Outcome { catalog, entries: index.count(catalog)?, tally };
    session.show(&outcome, || output::line(outcome.sentence()))?;
    outcome.warn();
    Ok(())
}

/// What an import or a sync did to one catalog.
#[derive(serde::Serialize)]
struct Outcome {
    catalog: Catalog,
    /// How many there are now.
    entries: u32,
    #[serde(flatten)]
    tally: Tally,
}

impl Outcome {
    fn sentence(&self) -> String {
        let Self { catalog, entries, tally: Tally { imported, skipped, deleted, .. } } = self;
        format!(
            "{catalog}: {imported} imported, {skipped} skipped, {deleted} deleted; entries now: {entries}"
        )
    }

    fn warn(&self) {
        self.tally
            .problems
            .iter()
            .for_each(|problem| output::warn(format_args!("warning: skipped {problem}")));
    }
}
