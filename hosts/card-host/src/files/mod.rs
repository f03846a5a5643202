//! The server of a card's folder: `quiver internal files`.
//!
//! It runs in a sandbox that holds that folder alone, and starts in it. The kernel passes on each operation that it
//! has allowed and recorded. The card's host is trusted no more than the card, so the rules for paths are applied here.

mod folder;
mod paths;
mod watch;

use std::{
    io::{self, ErrorKind, Write},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wire::{
    ask::FileOp,
    limits::MESSAGE_BYTES,
    lines::{Line, Lines},
};

pub(crate) use self::watch::WATCHES;
use self::{folder::Folder, watch::Watches};

/// Changes that come this close together are told together.
const GATHER: Duration = Duration::from_millis(50);
/// How the name of a file starts while it is being written.
const DRAFT: &str = ".quiver-draft-";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Fault {
    Denied,
    Missing,
    Invalid,
    TooLarge,
    Quota,
    Other,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) fault: Fault,
    pub(crate) message: String,
    pub(crate) data: Option<Value>,
}

type Outcome<T = Value> = Result<T, Failure>;

impl Fault {
    fn because(self, message: impl Into<String>) -> Failure {
        Failure { fault: self, message: message.into(), data: None }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => {
                Fault::Missing.because("there is no such file or folder")
            }
            _ => Fault::Other
                .because(error.to_string().split(" (os error").next().unwrap_or_default().to_lowercase()),
        }
    }
}

impl From<rustix::io::Errno> for Failure {
    fn from(error: rustix::io::Errno) -> Self {
        io::Error::from(error).into()
    }
}

/// Serves until standard input ends.
pub async fn serve() -> io::Result<()> {
    let folder = Folder::open(std::env::current_dir()?)?;
    let (mut lines, mut watches, mut asker) = (Lines::new(tokio::io::stdin()), Watches::default(), None);
    loop {
        if let Some(id) = asker.take_if(|_| watches.has_news()) {
            tokio::time::sleep(GATHER).await;
            watches.read(&folder);
            answer(id, Ok(watches.take_news()))?;
        }
        let line = tokio::select! {
            line = lines.next() => line?,
            () = watches.stirred() => {
                watches.read(&folder);
                continue;
            }
        };
        let Some(Line::Whole(line)) = line else { return Ok(()) };
        let (head, params) = line.split_at(line.iter().position(|byte| *byte == b'\t').unwrap_or_default());
        let (id, op, path): (u64, FileOp, String) = serde_json::from_slice(head)?;
        let params: Value = serde_json::from_slice(params).unwrap_or_default();
        if op == FileOp::Changes {
            watches.restore(&folder, &params);
            asker.replace(id).map_or(Ok(()), |earlier| answer(earlier, Ok(json!([]))))?;
            continue;
        }
        let outcome = paths::clean(&path).and_then(|path| match op {
            FileOp::Stat => folder.stat(&path),
            FileOp::List => folder.list(&path, &params),
            FileOp::Read => folder.read(&path, &params),
            FileOp::Write => folder.write(&path, &params),
            FileOp::Mkdir => folder.mkdir(&path),
            FileOp::Trash => folder.trash(&path),
            FileOp::Watch => watches.add(&folder, &path, &params),
            FileOp::Unwatch | FileOp::Changes => Ok(watches.remove(&params)),
        });
        answer(id, outcome)?;
    }
}

fn answer(id: u64, outcome: Outcome) -> io::Result<()> {
    let mut json = serde_json::to_string(&outcome)?;
    if json.len() > MESSAGE_BYTES - 32 {
        json = serde_json::to_string(&Outcome::<()>::Err(
            Fault::TooLarge.because("the answer is too large; ask for less"),
        ))?;
    }
    io::stdout().lock().write_all(format!("{id}\t{json}\n").as_bytes())
}
