//! Searching. Entries are numbered in the order of their weight, so a search stops at its first few matches
//! and scores nothing, however common its words are.

use std::{cmp::Reverse, collections::HashMap};

use rusqlite::{Connection, params};
use serde::Serialize;

use super::{Catalog, Index, Result, Status, words};

pub const MAX_HITS: usize = 1000;
const QUERY_BYTES: usize = 1000;
const QUERY_WORDS: usize = 32;

/// The letter before each indexed word says where it stood.
const WHOLE_NAME: char = 'w';
const IN_NAME: char = 'n';
const ANYWHERE: char = 'a';

#[derive(Debug, Serialize)]
pub struct Hit {
    /// What `quiver add` takes.
    pub id: String,
    pub name: String,
    pub title: String,
    pub description: String,
    pub version: String,
    pub source: String,
    pub installs: Option<i64>,
    pub status: Status,
}

pub(super) fn table(catalog: Catalog) -> String {
    format!(
        "CREATE VIRTUAL TABLE words_{catalog} USING fts5(
            words, content = '', detail = none, columnsize = 0, tokenize = ascii, prefix = '2 3');"
    )
}

impl Index {
    /// How many entries a search can find.
    pub fn count(&mut self, catalog: Catalog) -> Result<u32> {
        let query = "SELECT stale, count FROM catalogs WHERE catalog = ?";
        let (stale, count): (bool, u32) =
            self.0.query_row(query, [catalog.name()], |row| Ok((row.get(0)?, row.get(1)?)))?;
        if !stale {
            return Ok(count);
        }
        let batch = self.batch(catalog, 0)?;
        let count = rebuild(&batch.db, catalog)?;
        batch.commit().map(|()| count)
    }

    /// The best matches first. An empty text matches everything.
    pub fn search(&mut self, catalog: Catalog, text: &str, limit: usize) -> Result<Vec<Hit>> {
        let (count, limit) = (self.count(catalog)?, limit.min(MAX_HITS));
        let db = self.0.transaction()?;
        let mut places: Vec<u32> =
            if text.trim().is_empty() { (1..=count).take(limit).collect() } else { Vec::new() };
        let mut find =
            db.prepare(&format!("SELECT rowid FROM words_{catalog}(?) ORDER BY rowid LIMIT {limit}"))?;
        for query in queries(text) {
            if places.len() < limit {
                let found =
                    find.query_map([query], |row| row.get(0))?.collect::<rusqlite::Result<Vec<u32>>>()?;
                let new: Vec<_> = found.into_iter().filter(|place| !places.contains(place)).collect();
                places.extend(new);
            }
        }
        let mut read = db.prepare(
            "SELECT id, name, title, description, version, source, installs, status
            FROM ranks JOIN entries ON number = entry WHERE ranks.catalog = ? AND place = ?",
        )?;
        let hit = |row: &rusqlite::Row| {
            Ok(Hit {
                id: row.get(0)?,
                name: row.get(1)?,
                title: row.get::<_, String>(2)?.lines().next().unwrap_or_default().into(),
                description: row.get(3)?,
                version: row.get(4)?,
                source: row.get(5)?,
                installs: row.get(6)?,
                status: Status::from_number(row.get(7)?),
            })
        };
        let mut hits = Vec::new();
        for place in places.into_iter().take(limit) {
            hits.extend(read.query_map(params![catalog.name(), place], hit)?.next().transpose()?);
        }
        Ok(hits)
    }
}

/// From the closest kind of match to the loosest: the whole name, its words, their starts, and starts anywhere.
fn queries(text: &str) -> Vec<String> {
    let text = &text[..text.floor_char_boundary(QUERY_BYTES)];
    let (folded, mut all) = (words::fold(text), Vec::new());
    words::each(&folded, false, |word| {
        if all.len() < QUERY_WORDS && !all.contains(&word) {
            all.push(word);
        }
    });
    let every =
        |term: &dyn Fn(&str) -> String| all.iter().map(|word| term(word)).collect::<Vec<_>>().join(" ");
    let queries = [
        format!("\"{WHOLE_NAME}{}\"", words::core(text)),
        every(&|word| format!("\"{IN_NAME}{word}\"")),
        every(&|word| format!("\"{IN_NAME}{}\"*", words::stem(word))),
        every(&|word| format!("\"{ANYWHERE}{}\"*", words::stem(word))),
    ];
    if all.is_empty() { Vec::new() } else { queries.into() }
}

struct Current {
    /// The version with the highest of these is the current one.
    newness: (bool, i64, i64),
    weight: i64,
    name: String,
    title: String,
    rest: String,
}

/// Indexes the current version of each entry afresh, and returns how many there are.
pub(super) fn rebuild(db: &Connection, catalog: Catalog) -> Result<u32> {
    let mut current = HashMap::<String, Current>::new();
    // The plus keeps SQLite off the index of ids, through which it would read the table out of order.
    let mut read = db.prepare(
        "SELECT id, latest, published, number, weight, name, title, description || ' ' || keywords
        FROM entries WHERE +catalog = ? AND status < 2",
    )?;
    let mut rows = read.query([catalog.name()])?;
    while let Some(row) = rows.next()? {
        let (id, newness) = (row.get(0)?, (row.get(1)?, row.get(2)?, row.get(3)?));
        if current.get(&id).is_none_or(|known| known.newness < newness) {
            let (weight, name, title, rest) = (row.get(4)?, row.get(5)?, row.get(6)?, row.get(7)?);
            current.insert(id, Current { newness, weight, name, title, rest });
        }
    }
    let mut ranked: Vec<_> = current.into_values().collect();
    ranked.sort_by_cached_key(|entry| (Reverse(entry.weight), entry.newness.2));

    db.execute_batch(&format!("DROP TABLE words_{catalog}; {}", table(catalog)))?;
    db.execute("DELETE FROM ranks WHERE catalog = ?", [catalog.name()])?;
    // Room for all the words, which then go to disk as one sorted run.
    db.execute(
        &format!("INSERT INTO words_{catalog} (words_{catalog}, rank) VALUES ('hashsize', 268435456)"),
        [],
    )?;
    let mut rank = db.prepare("INSERT INTO ranks VALUES (?, ?, ?)")?;
    for (place, entry) in (1u32..).zip(&ranked) {
        rank.execute(params![catalog.name(), place, entry.newness.2])?;
    }
    let mut insert = db.prepare(&format!("INSERT INTO words_{catalog} (rowid, words) VALUES (?, ?)"))?;
    for (place, entry) in (1u32..).zip(&ranked) {
        insert.execute(params![place, indexed(catalog, entry)])?;
    }
    let count = ranked.len() as u32;
    db.execute("UPDATE catalogs SET stale = 0, count = ? WHERE catalog = ?", params![count, catalog.name()])?;
    Ok(count)
}

fn indexed(catalog: Catalog, Current { name, title, rest, .. }: &Current) -> String {
    // A server's namespace is no part of its name, or half the registry would be called "github".
    let own = match (catalog, words::server_name(name)) {
        (Catalog::Mcp, (owner, own)) if words::core(own).is_empty() => format!("{owner} {own}"),
        (Catalog::Mcp, (_, own)) => own.into(),
        _ => name.clone(),
    };
    let mut all = String::with_capacity(2 * rest.len() + 256);
    let mut add = |tag, word: &str| {
        all.push(tag);
        all.push_str(word);
        all.push(' ');
    };
    for whole in [name.as_str(), &own].into_iter().chain(title.lines()).map(words::core) {
        if !whole.is_empty() {
            add(WHOLE_NAME, &whole);
        }
    }
    words::each(&words::fold(&format!("{own} {title}")), true, |word| add(IN_NAME, word));
    words::each(&words::fold(&format!("{name} {title} {rest}")), true, |word| add(ANYWHERE, word));
    all
}
