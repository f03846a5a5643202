//! Which stretches of the log concern which card, arrow, operation, tool and time, and where its changes are.
//!
//! The chain is cut into blocks, and up to 64 blocks of one segment make a run. For each key and run, one
//! number has a bit for each block that mentions the key.
//!
//! The index only narrows a search. What it has not reached yet is read from the files, so it may lag, fail
//! or be deleted, and no record is missed.

use std::{fs, ops::ControlFlow, path::Path, time::Duration};

use rusqlite::{Connection, OptionalExtension, TransactionBehavior::Immediate, params};
use wire::control::Query;

pub(super) use super::run::BLOCK_BYTES;
use super::{
    chain,
    files::{self, Position, Span},
    run::{self, Block, Key, Run},
};

const FILE: &str = "index.db";
/// A run's id is its segment, and in this many further bits its place there.
const PLACE_BITS: u32 = 16;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn open(folder: &Path) -> Result<Connection> {
    let db = Connection::open(folder.join(FILE))?;
    db.busy_timeout(Duration::from_secs(2))?;
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256;
         CREATE TABLE IF NOT EXISTS runs (id INTEGER PRIMARY KEY, segment, blocks);
         CREATE TABLE IF NOT EXISTS changes (segment, offset, len, seq, PRIMARY KEY (segment, offset)) WITHOUT ROWID;
         CREATE TABLE IF NOT EXISTS mentions (key, run, blocks, PRIMARY KEY (key, run)) WITHOUT ROWID;",
    )?;
    Ok(db)
}

fn integer(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

fn number(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}

fn blocks(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<Vec<Block>> {
    Ok(run::unpack(row.get_ref(column)?.as_blob()?).ok_or(rusqlite::types::FromSqlError::InvalidType)?)
}

/// Its id, its segment and its blocks.
fn last_run(db: &Connection) -> rusqlite::Result<Option<(u64, u64, Vec<Block>)>> {
    let read = |row: &rusqlite::Row<'_>| -> rusqlite::Result<_> {
        Ok((number(row, 0)?, number(row, 1)?, blocks(row, 2)?))
    };
    db.query_row("SELECT id, segment, blocks FROM runs ORDER BY id DESC LIMIT 1", [], read).optional()
}

fn last_block(db: &Connection) -> rusqlite::Result<Option<(Span, u64)>> {
    let last = last_run(db)?.and_then(|(_, segment, blocks)| Some((segment, *blocks.last()?)));
    Ok(last.map(|(segment, block)| (block.span(segment), block.last_seq)))
}

fn end(db: &Connection) -> rusqlite::Result<Position> {
    Ok(last_block(db)?.map(|(span, _)| span.end()).unwrap_or_default())
}

/// Throws the index away unless it fits the files. Returns where its last block starts.
pub(super) fn check(folder: &Path) -> Position {
    let check = || -> Result<Position> {
        let db = open(folder)?;
        // An index of another layout fails here.
        db.prepare("SELECT run, blocks FROM mentions")?;
        let Some((block, last_seq)) = last_block(&db)? else { return Ok(Position::default()) };
        let mut last = Vec::new();
        let end = files::read(folder, block, |line| {
            line.clone_into(&mut last);
            ControlFlow::Continue(())
        })?;
        let fits = end == block.end() && chain::unseal(&last).is_some_and(|record| record.seq == last_seq);
        if fits { Ok(block.start) } else { Err("it does not fit the log".into()) }
    };
    check().unwrap_or_else(|error| {
        discard(folder, &*error);
        Position::default()
    })
}

fn discard(folder: &Path, error: &dyn std::error::Error) {
    tracing::warn!("rebuilding the log's index: {error}");
    for suffix in ["", "-wal", "-shm"] {
        let _ = fs::remove_file(folder.join(format!("{FILE}{suffix}")));
    }
}

/// Indexes every whole block that was written since the last time.
pub(super) fn catch_up(folder: &Path) -> Result<()> {
    let (_hold, mut db) = (files::hold(folder)?, open(folder)?);
    let batch = db.transaction_with_behavior(Immediate)?;
    let (spans, mut last) = (files::spans_from(folder, end(&batch)?)?, last_run(&batch)?);
    for (number, span) in spans.iter().enumerate() {
        let begun = last.take().filter(|(_, segment, _)| *segment == span.start.segment);
        add(&batch, folder, *span, number + 1 < spans.len(), begun.map(|(id, _, blocks)| (id, blocks)))?;
    }
    Ok(batch.commit()?)
}

/// Follows a pruning, which has replaced the segments up to record `through` and may have cut one in two.
pub(super) fn follow_pruning(folder: &Path, through: u64) {
    let follow = || -> Result<()> {
        let mut db = open(folder)?;
        let batch = db.transaction_with_behavior(Immediate)?;
        batch.execute("DELETE FROM runs WHERE segment <= ?", [integer(through)])?;
        batch.execute("DELETE FROM changes WHERE segment <= ?", [integer(through)])?;
        batch.execute("DELETE FROM mentions WHERE run < ?", [integer((through + 1) << PLACE_BITS)])?;
        let first =
            batch.query_row("SELECT coalesce(min(segment), 0) FROM runs", [], |row| number(row, 0))?;
        for span in files::spans_from(folder, Position::default())? {
            if span.start.segment < first {
                add(&batch, folder, span, true, None)?;
            }
        }
        batch.commit()?;
        // An index that a power cut took back would name files that are gone.
        Ok(fs::File::open(folder.join(format!("{FILE}-wal")))?.sync_all()?)
    };
    follow().unwrap_or_else(|error| discard(folder, &*error));
}

/// Indexes the rest of one segment. `begun` is its last run so far.
fn add(
    db: &Connection,
    folder: &Path,
    mut rest: Span,
    is_closed: bool,
    begun: Option<(u64, Vec<Block>)>,
) -> Result<()> {
    let segment = rest.start.segment;
    let (mut id, mut blocks) = begun.unwrap_or((segment << PLACE_BITS, Vec::new()));
    while rest.len >= BLOCK_BYTES || is_closed {
        if blocks.len() >= run::BLOCKS {
            (id, blocks) = (id + 1, Vec::new());
        }
        let had = blocks.len();
        let Run { mentions, changes } = run::extend(&mut blocks, folder, rest, is_closed)?;
        let Some(end) = blocks[had..].last().map(|block| block.span(segment).end()) else { break };
        rest = Span { start: end, len: rest.end().offset - end.offset };

        let row = params![integer(id), integer(segment), run::pack(&blocks)];
        db.prepare_cached("REPLACE INTO runs VALUES (?, ?, ?)")?.execute(row)?;
        let sql = "INSERT INTO mentions VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET blocks = blocks | excluded.blocks";
        for (key, bits) in mentions {
            db.prepare_cached(sql)?.execute(params![key, integer(id), bits.cast_signed()])?;
        }
        for (seq, Span { start, len }) in changes {
            let row = [segment, start.offset, len, seq].map(integer);
            db.prepare_cached("INSERT INTO changes VALUES (?, ?, ?, ?)")?.execute(row)?;
        }
    }
    Ok(())
}

/// The indexed spans that may hold a record that matches, and where the index ends.
pub(super) fn find(folder: &Path, query: &Query) -> (Vec<Span>, Position) {
    let keys = [
        query.card.as_ref().map(|card| Key::Card(card.as_str())),
        query.arrow.map(|arrow| Key::Arrow(arrow.0)),
        query.tool.as_deref().map(Key::Tool),
        query.denied.then_some(Key::Denied),
        query.op.as_deref().map(Key::Op),
        query.workspace.as_ref().map(|name| Key::Workspace(name.as_str())),
    ];
    let keys = Vec::from_iter(keys.into_iter().flatten().map(Key::text));
    let each = |part: fn(usize) -> String| String::from_iter((0..keys.len()).map(part));
    // `+id` has no type. With one, SQLite could not look up `run`, and would go through all of a key's rows.
    let sql = format!(
        "SELECT segment, runs.blocks, -1 {} FROM runs {} ORDER BY id",
        each(|n| format!("& m{n}.blocks ")),
        each(|n| format!("CROSS JOIN mentions m{n} ON m{n}.key = ? AND m{n}.run = +id ")),
    );
    select(folder, &sql, rusqlite::params_from_iter(&keys), |row, spans| {
        let (segment, bits) = (number(row, 0)?, number(row, 2)?);
        let blocks = blocks(row, 1)?.into_iter().zip(0..run::BLOCKS);
        let wanted = blocks.filter(|(block, place)| (bits >> place) & 1 == 1 && block.is_in_range(query));
        spans.extend(wanted.map(|(block, _)| block.span(segment)));
        Ok(())
    })
}

/// The indexed lines that hold the changes after record `after`, up to record `end`, and where the index ends.
pub(super) fn changes(folder: &Path, after: u64, end: u64) -> (Vec<Span>, Position) {
    let sql = "SELECT segment, offset, len FROM changes WHERE seq > ? AND seq <= ? ORDER BY segment, offset";
    select(folder, sql, [after, end].map(integer), |row, spans| {
        let start = Position { segment: number(row, 0)?, offset: number(row, 1)? };
        spans.push(Span { start, len: number(row, 2)? });
        Ok(())
    })
}

fn select(
    folder: &Path,
    sql: &str,
    values: impl rusqlite::Params,
    take: impl Fn(&rusqlite::Row<'_>, &mut Vec<Span>) -> rusqlite::Result<()>,
) -> (Vec<Span>, Position) {
    let select = || -> Result<_> {
        let (mut db, mut spans) = (open(folder)?, Vec::new());
        let snapshot = db.transaction()?;
        let mut statement = snapshot.prepare(sql)?;
        let mut rows = statement.query(values)?;
        while let Some(row) = rows.next()? {
            take(row, &mut spans)?;
        }
        Ok((spans, end(&snapshot)?))
    };
    select().unwrap_or_default()
}
