//! The `fs.*` methods. Their parameters, permissions and rates are checked before this.
//!
//! The kernel decides and records each, and the [server of the folder](crate::files) carries it out.

use std::collections::BTreeMap;

use serde_json::{Value, json, value::RawValue};
use wire::{
    ask::{Ask, FileOp},
    grant::FS_READ,
    limits::MESSAGE_BYTES,
};

use super::{
    Protocol,
    envelope::Request,
    error::{Answer, Code, Error, Reply, result},
    kernel::{Heard, parse, sentence},
};
use crate::files::{Failure, Fault, WATCHES};

/// So many waits for changes may fail in a row, as one does when the folder's server is replaced.
const FAILURES: u8 = 3;

#[derive(Default)]
pub(super) struct Watches {
    last: u64,
    /// What each was made with, for a new server to take up.
    open: BTreeMap<u64, Value>,
    is_waiting: bool,
    failures: u8,
}

impl Protocol {
    pub(super) fn files(&mut self, request: &Request) -> Answer {
        let (id, path) = (request.id, request.text("path").to_owned());
        let op = match request.method.as_str() {
            "fs.stat" => FileOp::Stat,
            "fs.list" => FileOp::List,
            "fs.read" => FileOp::Read,
            "fs.write" => FileOp::Write,
            "fs.mkdir" => FileOp::Mkdir,
            "fs.trash" => FileOp::Trash,
            "fs.watch" => return self.watch(request),
            _ => return self.unwatch(request),
        };
        let params = request.params.to_string();
        if params.len() + 6 * path.len() > MESSAGE_BYTES - 64 {
            return Err(Code::TooLarge.because("The data is too large; write it as base64."));
        }
        self.ask(Ask::File { op, path: path.clone() }, &params, move |protocol, heard| {
            let reply = |json: String| if op == FileOp::Trash { Reply::Done } else { Reply::Json(json) };
            protocol.answer(id, outcome(heard, &path).map(reply));
        });
        Ok(Reply::Later)
    }

    fn watch(&mut self, request: &Request) -> Answer {
        if self.watches.open.len() >= WATCHES {
            return Err(
                Code::QuotaExceeded.because(format!("A card can have {WATCHES} watches. End one first."))
            );
        }
        self.watches.last += 1;
        let (asker, id, path) = (request.id, self.watches.last, request.text("path").to_owned());
        let watch = json!({"id": id, "path": path, "recursive": request.params["recursive"]});
        self.ask(
            Ask::File { op: FileOp::Watch, path: path.clone() },
            &watch.to_string(),
            move |protocol, heard| {
                let made = outcome(heard, &path).map(|_| protocol.watches.open.insert(id, watch));
                protocol.answer(asker, made.and_then(|_| result(json!({"watchId": format!("w{id}")}))));
                protocol.review_watches();
            },
        );
        Ok(Reply::Later)
    }

    /// It ends here whatever the kernel says, and one that has ended already is no error.
    fn unwatch(&mut self, request: &Request) -> Answer {
        let id = request.text("watchId").strip_prefix('w').and_then(|id| id.parse().ok());
        let Some(watch) = id.and_then(|id: u64| self.watches.open.remove(&id)) else {
            return Ok(Reply::Done);
        };
        let (asker, path) = (request.id, watch["path"].as_str().unwrap_or_default().into());
        let ask = Ask::File { op: FileOp::Unwatch, path };
        self.ask(ask, &watch.to_string(), move |protocol, _| protocol.answer(asker, Ok(Reply::Done)));
        Ok(Reply::Later)
    }

    /// Watches rest while the card lacks its folder or the permission, and go on when it has both again.
    pub(super) fn review_watches(&mut self) {
        self.watches.failures = 0;
        self.await_changes();
    }

    fn await_changes(&mut self) {
        let has_folder = self.may(FS_READ) && self.peers.iter().any(|peer| peer.folder.is_some());
        let watches = &mut self.watches;
        if !has_folder || watches.is_waiting || watches.open.is_empty() || watches.failures >= FAILURES {
            return;
        }
        watches.is_waiting = true;
        let all = json!(watches.open.values().collect::<Vec<_>>()).to_string();
        self.ask(Ask::File { op: FileOp::Changes, path: String::new() }, &all, |protocol, heard| {
            let changes = outcome(heard, "").and_then(|json| parse::<Vec<(u64, String)>>(json.as_bytes()));
            protocol.watches.is_waiting = false;
            protocol.watches.failures = if changes.is_ok() { 0 } else { protocol.watches.failures + 1 };
            for (id, path) in changes.unwrap_or_default() {
                if protocol.watches.open.contains_key(&id) {
                    protocol.event(
                        "fs.changed",
                        json!({"watchId": format!("w{id}"), "path": path, "type": "change"}),
                    );
                }
            }
            protocol.await_changes();
        });
    }
}

/// The JSON of the result. Protocol 1 knows no arrow to a folder, so its cards expect `FS_DENIED` for the lack of one.
fn outcome(heard: Heard, path: &str) -> Result<String, Error> {
    let answer = heard.map_err(|error| match error.code {
        Code::NotConnected => Error { code: Code::FsDenied, ..error },
        Code::Unavailable => Error { code: Code::FsError, ..error },
        _ => error,
    })?;
    let Failure { fault, message, data } = match parse::<Result<Box<RawValue>, Failure>>(&answer)? {
        Ok(json) => return Ok(json.get().into()),
        Err(failure) => failure,
    };
    let code = match fault {
        Fault::Denied => Code::FsDenied,
        Fault::Missing => Code::NotFound,
        Fault::Invalid => Code::InvalidParams,
        Fault::TooLarge => Code::TooLarge,
        Fault::Quota => Code::QuotaExceeded,
        Fault::Other => Code::FsError,
    };
    Err(Error { data, ..code.because(sentence(&format!("{path:?}: {message}"))) })
}
