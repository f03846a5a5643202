//! The keys and values that community cards store. The kernel does not read the values.

use rusqlite::{Connection, OptionalExtension, params};
use wire::{
    ask::{Act, Denial, Drawer},
    canvas::{Card, Package},
    ids::CardId,
    limits, text,
};

use crate::{
    asks::Failure,
    store::{self, Store},
};

const KEY_BYTES: usize = 1024;

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        format!("the card's storage failed: {}", store::Error::from(error)).into()
    }
}

/// Returns the answer's payload. This blocks until a change is on the disk.
pub(crate) fn act(
    store: &Store,
    card: &Card,
    drawer: Drawer,
    act: &Act,
    value: &[u8],
) -> Result<String, Failure> {
    let (owner, quota) = match &card.spec.package {
        Some(package) if drawer.shared => (package.identity(), limits::SHARED_STORED_BYTES),
        _ => (card.id.0.to_string(), limits::STORED_BYTES),
    };
    let (db, settings) = (store.db(), drawer.settings);
    let run = |sql: &str, key: &str| db.execute(sql, params![owner, settings, key]).map(|_| String::new());
    let measure = |without: Option<&String>| {
        let sql =
            "SELECT total(size), count(*) FROM drawers WHERE owner = ? AND settings = ? AND key IS NOT ?";
        let row = |row: &rusqlite::Row<'_>| Ok((row.get::<_, f64>(0)? as u64, row.get::<_, u32>(1)?.into()));
        db.query_row::<(u64, u64), _, _>(sql, params![owner, settings, without], row)
    };
    Ok(match act {
        Act::Get(key) => {
            let sql = "SELECT value, sum FROM drawers WHERE owner = ? AND settings = ? AND key = ?";
            db.query_row(sql, params![owner, settings, key], store::checked).optional()?.unwrap_or_default()
        }
        Act::Set(key) => {
            let value = str::from_utf8(value).ok().filter(|_| key.len() <= KEY_BYTES);
            let value = value.ok_or("the key is too long, or the value is not text".to_owned())?;
            // As JavaScript counts.
            let size = key.encode_utf16().chain(value.encode_utf16()).count() as u64;
            let (bytes, keys) = measure(Some(key))?;
            if bytes + size > quota || keys >= limits::STORED_KEYS {
                let (quota, keys) = (text::size(quota), limits::STORED_KEYS);
                let reason = format!("the storage holds at most {quota} in {keys} keys; delete some first");
                return Err(Failure(Denial::Quota, reason));
            }
            let row = params![owner, settings, key, size.cast_signed(), value, store::sum(value.as_bytes())];
            db.execute("REPLACE INTO drawers VALUES (?, ?, ?, ?, ?, ?)", row).map(|_| String::new())?
        }
        Act::Delete(key) => run("DELETE FROM drawers WHERE owner = ? AND settings = ? AND key = ?", key)?,
        Act::Clear => run("DELETE FROM drawers WHERE owner = ? AND settings = ? AND key >= ?", "")?,
        Act::Keys(prefix) => {
            let mut all =
                db.prepare("SELECT key FROM drawers WHERE owner = ? AND settings = ? ORDER BY key")?;
            let mut keys: Vec<String> =
                all.query_map(params![owner, settings], |row| row.get(0))?.collect::<Result<_, _>>()?;
            keys.retain(|key| key.starts_with(prefix));
            serde_json::Value::from(keys).to_string()
        }
        Act::Measure => measure(None).map(|(bytes, keys)| format!("[{bytes},{keys}]"))?,
    })
}

pub(crate) fn forget_card(db: &Connection, card: CardId) -> rusqlite::Result<usize> {
    db.execute("DELETE FROM drawers WHERE owner = ?", [card.0.to_string()])
}

/// For when the last card of a package has gone.
pub(crate) fn forget_package(store: &Store, package: &Package) -> rusqlite::Result<usize> {
    store.db().execute("DELETE FROM drawers WHERE owner = ?", [package.identity()])
}
