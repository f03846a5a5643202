//! The DevTools protocol over two pipes: JSON messages that end with a zero byte.

use std::{
    collections::HashMap,
    io::{self, ErrorKind},
    os::fd::OwnedFd,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::unix::pipe,
    sync::{mpsc, oneshot},
};

use crate::{Result, line, lock};

/// A longer message is dropped.
const MESSAGE_BYTES: u64 = 32 << 20;
const QUEUED: usize = 1024;
pub(crate) const PATIENCE: Duration = Duration::from_secs(45);
pub(crate) const NO_ANSWER: &str = "the page did not answer in time";

pub(crate) type Output = BufReader<pipe::Receiver>;
/// The session that was asked, and who waits.
type Waiting = (String, oneshot::Sender<Result<Value>>);

/// The empty session is the browser itself.
pub(crate) struct DevTools {
    queue: mpsc::Sender<Vec<u8>>,
    last_id: AtomicU64,
    waiting: Mutex<HashMap<u64, Waiting>>,
}

impl DevTools {
    pub(crate) fn open(pipes: Vec<OwnedFd>) -> io::Result<(Self, Output)> {
        let [input, output] = <[OwnedFd; 2]>::try_from(pipes).map_err(|_| ErrorKind::InvalidData)?;
        for pipe in [&input, &output] {
            rustix::io::ioctl_fionbio(pipe, true)?;
        }
        // The checking forms use a kind of `stat` that a host may not call.
        let mut input = pipe::Sender::from_owned_fd_unchecked(input)?;
        let output = BufReader::with_capacity(64 << 10, pipe::Receiver::from_owned_fd_unchecked(output)?);
        let (queue, mut queued) = mpsc::channel::<Vec<u8>>(QUEUED);
        tokio::spawn(async move {
            while let Some(message) = queued.recv().await
                && input.write_all(&message).await.is_ok()
            {}
        });
        Ok((Self { queue, last_id: AtomicU64::new(0), waiting: Mutex::default() }, output))
    }

    /// Sends a command and does not wait. It is lost if Chromium has stopped reading.
    pub(crate) fn tell(&self, session: &str, method: &str, params: Value) -> u64 {
        let id = self.last_id.fetch_add(1, Relaxed) + 1;
        let mut message = json!({"id": id, "method": method, "params": params});
        if !session.is_empty() {
            message["sessionId"] = session.into();
        }
        let _ = self.queue.try_send(format!("{message}\0").into_bytes());
        id
    }

    pub(crate) async fn ask(&self, session: &str, method: &str, params: Value) -> Result<Value> {
        let (answer, answered) = oneshot::channel();
        {
            let mut waiting = lock(&self.waiting);
            waiting.retain(|_, (_, answer)| !answer.is_closed());
            waiting.insert(self.tell(session, method, params), (session.into(), answer));
        }
        let answer = tokio::time::timeout(PATIENCE, answered).await.map_err(|_| NO_ANSWER)?;
        answer.map_err(|_| "the browser has ended")?
    }

    /// Fails all that a session has been asked.
    pub(crate) fn abandon(&self, session: &str, reason: &str) {
        for (_, (_, answer)) in lock(&self.waiting).extract_if(|_, (asked, _)| asked == session) {
            let _ = answer.send(Err(reason.into()));
        }
    }

    /// Passes answers to those who wait, and returns the next event. Nothing, once the pipe has closed.
    pub(crate) async fn next_event(&self, output: &mut Output) -> Option<Value> {
        let mut is_rest = false;
        loop {
            let mut bytes = Vec::new();
            (&mut *output).take(MESSAGE_BYTES).read_until(0, &mut bytes).await.ok()?;
            let is_cut = bytes.pop()? != 0;
            if std::mem::replace(&mut is_rest, is_cut) || is_cut {
                continue;
            }
            let Some(Value::Object(mut message)) = parse(&bytes) else { continue };
            let Some(id) = message.get("id").and_then(Value::as_u64) else { return Some(message.into()) };
            if let Some((_, answer)) = lock(&self.waiting).remove(&id) {
                let _ = answer.send(match message.get("error") {
                    Some(error) => Err(line(&error["message"], 300)),
                    None => Ok(message.remove("result").unwrap_or_default()),
                });
            }
        }
    }
}

/// A page's strings may hold half of a surrogate pair, which Rust's cannot.
fn parse(bytes: &[u8]) -> Option<Value> {
    serde_json::from_slice(bytes).ok().or_else(|| {
        let text = String::from_utf8_lossy(bytes);
        let mend = |part: &str| {
            let mut pieces = part.split("\\ud");
            let first = pieces.next().unwrap_or_default().to_owned();
            pieces.fold(first, |all, piece| match piece.starts_with(|c| c >= '8') {
                true => all + "\\ufffd" + piece.get(3..).unwrap_or_default(),
                false => all + "\\ud" + piece,
            })
        };
        serde_json::from_str(&text.split("\\\\").map(mend).collect::<Vec<_>>().join("\\\\")).ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_of_a_surrogate_pair_does_not_lose_the_message() {
        assert_eq!(parse(br#""a\ud83d \\ud83d \ud55c""#).unwrap(), "a\u{fffd} \\ud83d \u{d55c}");
    }
}
