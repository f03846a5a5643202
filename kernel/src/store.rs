//! The canvas and the cards' own state, in SQLite.
//!
//! The log is the authority on the canvas. This keeps, for each thing on it, the last change that made it, so
//! that a start need not read the whole log.

use std::{
    path::Path,
    sync::{Mutex, MutexGuard},
};

use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Row, ffi, params, types::FromSql};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use wire::{canvas::Change, ids::CardId, record::Entry};

use crate::{log::Head, mutex::lock};

/// The version of the database, the log and the secrets file together.
pub const FORMAT: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    Sql(rusqlite::Error),
    #[error("the database is damaged ({0})")]
    Damaged(String),
    #[error("{0}")]
    Json(#[from] serde_json::Error),
    #[error("it is in format {0}, and this Quiver reads up to format {FORMAT}; install a newer Quiver")]
    Newer(u32),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::{FromSqlConversionFailure, InvalidColumnType, Utf8Error};
        let is_damage = matches!(error, FromSqlConversionFailure(..) | InvalidColumnType(..) | Utf8Error(..))
            || matches!(
                error.sqlite_error_code(),
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
            );
        if is_damage { Self::Damaged(error.to_string()) } else { Self::Sql(error) }
    }
}

/// Stored beside each value, since SQLite does not notice a change inside one.
pub(crate) fn sum(value: &[u8]) -> i64 {
    i64::from_le_bytes(Sha256::digest(value).first_chunk().copied().unwrap_or_default())
}

/// The value in a row's first column, if the second is its sum.
pub(crate) fn checked<T: FromSql + AsRef<[u8]>>(row: &Row<'_>) -> rusqlite::Result<T> {
    let value: T = row.get(0)?;
    if sum(value.as_ref()) == row.get::<_, i64>(1)? {
        return Ok(value);
    }
    let why = "a value is not the one that was stored";
    Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), Some(why.into())))
}

type Result<T> = std::result::Result<T, Error>;

/// How far the database has come.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Mark {
    /// Every change up to this record is in the database.
    pub(crate) head: Head,
    /// The highest id of any card or arrow so far.
    pub(crate) last_id: u64,
    /// Removals that were made while the log could not be written.
    pub(crate) owed: Vec<Entry>,
}

/// What a card keeps beside the canvas.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    State = 0,
    Memo = 1,
    Place = 2,
    /// This one outlives the card.
    Usage = 3,
    /// The kernel's own: how the clock stood.
    Clock = 4,
}

fn known_format(db: &Connection) -> Result<u32> {
    let format = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if format > FORMAT { Err(Error::Newer(format)) } else { Ok(format) }
}

/// This makes no database, and works beside a running kernel.
pub(crate) fn check_format(path: &Path) -> Result<()> {
    known_format(&Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?).map(drop)
}

pub(crate) struct Store(Mutex<Connection>);

impl Store {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        // Sharing the database takes a further file, for which a full disk has no room.
        Self::open_with(path, "NORMAL").or_else(|_| Self::open_with(path, "EXCLUSIVE"))
    }

    fn open_with(path: &Path, locking: &str) -> Result<Self> {
        let db = Connection::open(path)?;
        db.pragma_update(None, "locking_mode", locking)?;
        let format = known_format(&db)?;
        db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -256;")?;
        if format == 0 {
            db.execute_batch(&format!(
                "BEGIN;
                 CREATE TABLE facts (rank INTEGER, key TEXT, change TEXT NOT NULL, sum INTEGER, PRIMARY KEY (rank, key));
                 CREATE TABLE slots (card INTEGER, slot INTEGER, value BLOB NOT NULL, sum INTEGER, PRIMARY KEY (card, slot));
                 CREATE TABLE mark (id INTEGER PRIMARY KEY, value TEXT NOT NULL, sum INTEGER);
                 CREATE TABLE drawers (owner TEXT, settings INTEGER, key TEXT, size INTEGER NOT NULL,
                     value TEXT NOT NULL, sum INTEGER, PRIMARY KEY (owner, settings, key));
                 PRAGMA user_version = {FORMAT};
                 COMMIT;"
            ))?;
        }
        Ok(Self(Mutex::new(db)))
    }

    pub(crate) fn db(&self) -> MutexGuard<'_, Connection> {
        lock(&self.0)
    }

    fn value<T: FromSql + AsRef<[u8]>>(&self, sql: &str, key: impl rusqlite::Params) -> Result<Option<T>> {
        Ok(self.db().query_row(sql, key, checked).optional()?)
    }

    /// The changes that make the canvas, in an order in which they apply.
    pub(crate) fn load(&self) -> Result<(Mark, Vec<Change>)> {
        let mark: Option<String> = self.value("SELECT value, sum FROM mark", [])?;
        let mark = mark.map(|text| serde_json::from_str(&text)).transpose()?.unwrap_or_default();
        let db = self.db();
        let mut facts = db.prepare("SELECT change, sum FROM facts ORDER BY rank")?;
        let texts = facts.query_map([], checked::<String>)?;
        Ok((mark, texts.map(|text| Ok(serde_json::from_str(&text?)?)).collect::<Result<_>>()?))
    }

    /// Stores the changes and the mark together, or neither.
    pub(crate) fn save(&self, changes: &[Change], mark: &Mark) -> Result<()> {
        const WORKSPACE: u8 = 0;
        const TOOLCHAIN: u8 = 1;
        const CARD: u8 = 2;
        const TOOLS: u8 = 3;
        const ARROW: u8 = 4;
        const BUDGET: u8 = 5;
        const RETENTION: u8 = 6;
        const PRUNED: u8 = 7;
        const MUTED: u8 = 9;
        let mut db = self.db();
        let batch = db.transaction()?;
        let forget = |rank: u8, key: String| {
            batch.execute("DELETE FROM facts WHERE rank = ? AND key = ?", params![rank, key])
        };
        for change in changes {
            let text = serde_json::to_string(change)?;
            let put = |rank: u8, key: String| {
                batch.execute(
                    "REPLACE INTO facts VALUES (?, ?, ?, ?)",
                    params![rank, key, text, sum(text.as_bytes())],
                )
            };
            match change {
                Change::AddWorkspace(name) => put(WORKSPACE, name.to_string()),
                Change::RemoveWorkspace(name) => {
                    forget(BUDGET, name.to_string()).and(forget(WORKSPACE, name.to_string()))
                }
                Change::PutBudget { workspace, .. } => put(BUDGET, workspace.to_string()),
                Change::PutRetention(_) => put(RETENTION, String::new()),
                Change::Prune(_) => put(PRUNED, String::new()),
                Change::PutToolchain(toolchain) => put(TOOLCHAIN, toolchain.name.clone()),
                Change::PutCard(card) => put(CARD, card.id.0.to_string()),
                Change::RemoveCard(id) => {
                    batch.execute(
                        "DELETE FROM slots WHERE card = ? AND slot != ?",
                        params![id.0.cast_signed(), Slot::Usage as u8],
                    )?;
                    crate::drawers::forget_card(&batch, *id)?;
                    forget(MUTED, id.0.to_string())?;
                    forget(TOOLS, id.0.to_string())?;
                    forget(CARD, id.0.to_string())
                }
                Change::Pin { card, .. } => put(TOOLS, card.0.to_string()),
                Change::Mute { card, .. } => put(MUTED, card.0.to_string()),
                Change::PutArrow(arrow) => put(ARROW, arrow.id.0.to_string()),
                Change::RemoveArrow(id) => forget(ARROW, id.0.to_string()),
            }?;
        }
        let mark = serde_json::to_string(mark)?;
        batch.execute("REPLACE INTO mark VALUES (0, ?, ?)", params![mark, sum(mark.as_bytes())])?;
        Ok(batch.commit()?)
    }

    pub(crate) fn get(&self, card: CardId, slot: Slot) -> Result<Vec<u8>> {
        let value = self.value(
            "SELECT value, sum FROM slots WHERE card = ? AND slot = ?",
            params![card.0.cast_signed(), slot as u8],
        );
        Ok(value?.unwrap_or_default())
    }

    /// Every card's value, or `None` for one that is damaged.
    pub(crate) fn all(&self, slot: Slot) -> Result<Vec<(CardId, Option<Vec<u8>>)>> {
        let db = self.db();
        let mut query = db.prepare("SELECT value, sum, card FROM slots WHERE slot = ?")?;
        let rows = query.query_map([slot as u8], |row| {
            Ok((CardId(row.get::<_, i64>(2)?.cast_unsigned()), checked(row).ok()))
        })?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    /// Stores a value for each of these cards, in one write.
    pub(crate) fn put(&self, slot: Slot, values: &[(CardId, Vec<u8>)]) -> Result<()> {
        let mut db = self.db();
        let batch = db.transaction()?;
        for (card, value) in values {
            batch.execute(
                "REPLACE INTO slots VALUES (?, ?, ?, ?)",
                params![card.0.cast_signed(), slot as u8, value, sum(value)],
            )?;
        }
        Ok(batch.commit()?)
    }
}
