//! A copy of the database as it is at one moment, made from outside the kernel.

use std::{
    error::Error,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, ErrorCode, OpenFlags};
use wire::home::Home;

const PATIENCE: Duration = Duration::from_millis(250);
const TRIES: usize = 10;

/// Makes the copy in a folder of the caller's own. It needs no room in the state folder.
pub fn copy_database(home: &Home, folder: &Path) -> Result<File, String> {
    let (from, to) = (home.database(), folder.join("snapshot.db"));
    let copy = || -> Result<File, Box<dyn Error>> {
        match compact(&from, &to) {
            // A kernel that started on a full disk shares the database with nobody.
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                compact(&copy_files(&from, folder)?, &to)?
            }
            other => other?,
        }
        Ok(File::open(&to)?)
    };
    copy().map_err(|error| format!("cannot copy {}: {error}", from.display()))
}

fn compact(from: &Path, to: &Path) -> rusqlite::Result<()> {
    let db = Connection::open_with_flags(from, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    db.busy_timeout(PATIENCE)?;
    db.execute("VACUUM INTO CAST(? AS TEXT)", [to.as_os_str().as_encoded_bytes()]).map(drop)
}

/// Copies the database and its write-ahead file until neither has changed meanwhile. They are then as a crash would
/// have left them, which SQLite mends.
fn copy_files(from: &Path, folder: &Path) -> io::Result<PathBuf> {
    let to = folder.join("locked.db");
    let ahead = |database: &Path| database.with_extension("db-wal");
    for _ in 0..TRIES {
        fs::copy(from, &to)?;
        fs::copy(ahead(from), ahead(&to))?;
        if is_same(from, &to)? && is_same(&ahead(from), &ahead(&to))? {
            return Ok(to);
        }
    }
    Err(io::Error::other("it is locked and keeps changing; run `quiver down`, then try again"))
}

fn is_same(one: &Path, other: &Path) -> io::Result<bool> {
    let (one, other) = (File::open(one)?, File::open(other)?);
    let next = |file: &File| {
        let mut part = Vec::new();
        file.take(1 << 20).read_to_end(&mut part).map(|_| part)
    };
    loop {
        let (ours, theirs) = (next(&one)?, next(&other)?);
        if ours != theirs || ours.is_empty() {
            return Ok(ours == theirs);
        }
    }
}
