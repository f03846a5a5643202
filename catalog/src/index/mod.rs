//! The local copy of the three catalogs, in an SQLite file of its own. It holds nothing that a sync cannot bring back.

mod import;
mod row;
mod search;
#[cfg(test)]
mod tests;
mod words;

use std::{
    env, fmt, fs, io,
    path::{Path, PathBuf},
    str::FromStr,
    time::Duration,
};

use rusqlite::{Connection, ErrorCode, OptionalExtension, Transaction, TransactionBehavior, params};
use serde::{Deserialize, Serialize};
use wire::home::Home;

pub use self::{
    import::Tally,
    row::{Row, Status},
    search::{Hit, MAX_HITS},
};

const FORMAT: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE entries (
        number INTEGER PRIMARY KEY, catalog TEXT, id TEXT, version TEXT, status INTEGER, latest INTEGER,
        published INTEGER, updated INTEGER, round INTEGER, weight INTEGER, installs INTEGER,
        name TEXT, title TEXT, description TEXT, source TEXT, keywords TEXT, body TEXT,
        UNIQUE (catalog, id, version));
    CREATE TABLE ranks (catalog TEXT, place INTEGER, entry INTEGER, PRIMARY KEY (catalog, place)) WITHOUT ROWID;
    CREATE TABLE catalogs (catalog TEXT PRIMARY KEY, stale INTEGER, count INTEGER, progress TEXT);";
const SNAPSHOT: &str = "quiver-catalog.db";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Catalog {
    Mcp,
    Skills,
    Cards,
}

impl Catalog {
    pub const ALL: [Self; 3] = [Self::Mcp, Self::Skills, Self::Cards];

    pub fn name(self) -> &'static str {
        match self {
            Self::Mcp => "mcp",
            Self::Skills => "skills",
            Self::Cards => "cards",
        }
    }
}

impl fmt::Display for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Catalog {
    type Err = &'static str;

    fn from_str(word: &str) -> std::result::Result<Self, Self::Err> {
        let is_named =
            |catalog: &Self| word == catalog.name() || word == catalog.name().trim_end_matches('s');
        Self::ALL.into_iter().find(is_named).ok_or("the catalogs are mcp, skills and cards")
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the local catalog cannot be used: {0}; if this lasts, run `quiver catalog reset`")]
    Database(#[from] rusqlite::Error),
    #[error("{0}")]
    Io(#[from] io::Error),
}

type Result<T> = std::result::Result<T, Error>;

pub struct Index(Connection);

impl Index {
    /// Starts from the shipped snapshot if there is no file yet, or none that this version can read.
    pub fn open(home: &Home) -> Result<Self> {
        let path = file(home);
        if path.exists() {
            match Self::at(&path)? {
                Some(index) => return Ok(index),
                None => Self::reset(home)?,
            }
        }
        if let Some(mut shipped) = snapshot().and_then(|path| fs::File::open(path).ok()) {
            let mut copy = tempfile::NamedTempFile::new_in(home.path())?;
            io::copy(&mut shipped, &mut copy)?;
            if Self::at(copy.path())?.is_some() {
                // If this fails, another command was first.
                let _ = copy.persist_noclobber(&path);
            }
        }
        Self::at(&path)?.ok_or_else(|| io::Error::other("the local catalog cannot be made").into())
    }

    fn at(path: &Path) -> Result<Option<Self>> {
        let mut db = Connection::open(path)?;
        db.busy_timeout(Duration::from_secs(60))?;
        let format =
            |db: &Connection| db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
        match format(&db) {
            Ok(FORMAT) => {}
            Ok(0) => {
                let new = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
                if format(&new)? == 0 {
                    new.execute_batch(SCHEMA)?;
                    for catalog in Catalog::ALL {
                        new.execute("INSERT INTO catalogs VALUES (?, 0, 0, '')", [catalog.name()])?;
                        new.execute_batch(&search::table(catalog))?;
                    }
                    new.pragma_update(None, "user_version", FORMAT)?;
                }
                new.commit()?;
            }
            Err(error)
                if !matches!(
                    error.sqlite_error_code(),
                    Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt)
                ) =>
            {
                return Err(error.into());
            }
            _ => return Ok(None),
        }
        db.pragma_update(None, "cache_size", -65536)?;
        Ok(Some(Self(db)))
    }

    /// Forgets all that was imported or synced.
    pub fn reset(home: &Home) -> Result<()> {
        for path in [file(home), file(home).with_extension("db-journal")] {
            fs::remove_file(path)
                .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
        }
        Ok(())
    }

    /// Writes a snapshot to a file that does not exist yet.
    pub fn save_as(&mut self, path: &str) -> Result<()> {
        Catalog::ALL.into_iter().try_for_each(|catalog| self.count(catalog).map(drop))?;
        self.0.execute("VACUUM INTO ?", [path])?;
        Ok(())
    }

    /// An entry as its catalog wrote it: for a server, its `server.json`. Without a version, the current one.
    /// Only a version that is asked for can come back as deleted.
    pub fn lookup(
        &self,
        catalog: Catalog,
        id: &str,
        version: Option<&str>,
    ) -> Result<Option<(String, Status)>> {
        let query = "SELECT body, status FROM entries
            WHERE catalog = ?1 AND id = ?2 AND coalesce(version = ?3, status < 2)
            ORDER BY latest DESC, published DESC, number DESC LIMIT 1";
        let read = |row: &rusqlite::Row| Ok((row.get(0)?, Status::from_number(row.get(1)?)));
        Ok(self.0.query_row(query, params![catalog.name(), id, version], read).optional()?)
    }

    /// Makes these rows the whole catalog.
    pub fn replace(&mut self, catalog: Catalog, rows: impl IntoIterator<Item = Row>) -> Result<()> {
        let batch = self.batch(catalog, 0)?;
        batch.db.execute("DELETE FROM entries WHERE catalog = ?", [catalog.name()])?;
        rows.into_iter().try_for_each(|row| batch.put(&row))?;
        search::rebuild(&batch.db, catalog)?;
        batch.commit()
    }

    /// How far a sync has come, as it last noted.
    pub(crate) fn progress(&self, catalog: Catalog) -> Result<String> {
        Ok(self.0.query_row("SELECT progress FROM catalogs WHERE catalog = ?", [catalog.name()], |row| {
            row.get(0)
        })?)
    }

    /// `round` numbers the sync that the rows come from. It is 0 for an import.
    pub(crate) fn batch(&mut self, catalog: Catalog, round: u32) -> Result<Batch<'_>> {
        Ok(Batch { db: self.0.transaction_with_behavior(TransactionBehavior::Immediate)?, catalog, round })
    }
}

/// Changes to one catalog, which are kept all or not at all.
pub(crate) struct Batch<'a> {
    db: Transaction<'a>,
    catalog: Catalog,
    round: u32,
}

impl Batch<'_> {
    /// An imported row never replaces a newer one, so an old file cannot bring back what was deleted since.
    pub(crate) fn put(&self, row: &Row) -> Result<()> {
        let mut insert = self.db.prepare_cached(
            "INSERT INTO entries VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16)
            ON CONFLICT DO UPDATE SET status = ?4, latest = ?5, published = ?6, updated = ?7, round = ?8, weight = ?9,
                installs = ?10, name = ?11, title = ?12, description = ?13, source = ?14, keywords = ?15, body = ?16
            WHERE ?7 >= updated OR ?7 = 0 OR ?8 > 0",
        )?;
        insert.execute(params![
            self.catalog.name(),
            row.id,
            row.version,
            row.status as u8,
            row.latest,
            row.published,
            row.updated,
            self.round,
            row.weight,
            row.installs,
            row.name,
            row.title,
            row.description,
            row.source,
            row.keywords,
            row.body,
        ])?;
        Ok(())
    }

    /// Removes what earlier syncs brought and this one did not, unless it brought nothing. Imported rows stay.
    pub(crate) fn drop_unseen(&self) -> Result<usize> {
        let unseen = "DELETE FROM entries WHERE catalog = ?1 AND round NOT IN (0, ?2) AND status < 2
            AND EXISTS (SELECT 1 FROM entries WHERE catalog = ?1 AND round = ?2)";
        Ok(self.db.execute(unseen, params![self.catalog.name(), self.round])?)
    }

    /// If rows have `changed`, the words are indexed again before the next search.
    pub(crate) fn note(&self, progress: &str, changed: bool) -> Result<()> {
        let update = "UPDATE catalogs SET progress = ?, stale = max(stale, ?) WHERE catalog = ?";
        self.db.execute(update, params![progress, changed, self.catalog.name()])?;
        Ok(())
    }

    pub(crate) fn commit(self) -> Result<()> {
        Ok(self.db.commit()?)
    }
}

fn file(home: &Home) -> PathBuf {
    home.path().join("catalog.db")
}

fn snapshot() -> Option<PathBuf> {
    env::var_os("QUIVER_CATALOG_SNAPSHOT").map(PathBuf::from).or_else(|| {
        let program = env::current_exe().ok()?;
        let beside = program.parent()?;
        let places = [beside.into(), beside.join("../share/quiver"), PathBuf::from("/usr/share/quiver")];
        places.into_iter().map(|folder| folder.join(SNAPSHOT)).find(|path| path.is_file())
    })
}
