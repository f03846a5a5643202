//! Requests to the server, under ids of our own.

use std::{
    collections::HashMap,
    os::fd::OwnedFd,
    sync::{Arc, Mutex, MutexGuard, OnceLock},
};

use bytes::Bytes;
use tokio::{
    net::unix::pipe,
    sync::{Notify, Semaphore, broadcast, mpsc, oneshot},
};
use wire::{json::Object, lines::write_line, text};

use crate::lock;

/// Lines that wait for the server to read them. Further requests wait in their own tasks.
const QUEUE: usize = 8;
/// Answers to the server's own requests that may wait for it to read.
const ANSWERS: usize = 64;

pub(crate) enum Reply {
    Result(Bytes),
    Error(Bytes),
    /// Why no reply can be had.
    Broken(String),
}

/// The message of a JSON-RPC error, safe to show.
pub(crate) fn describe(error: &[u8]) -> String {
    let message = Object::from_bytes(error).and_then(|error| error.string("message"));
    excerpt(&message.unwrap_or_else(|| String::from_utf8_lossy(error).into()))
}

/// The start of something that the server wrote, safe to show.
pub(crate) fn excerpt(said: &str) -> String {
    text::visible(&text::clip(said, 300)).into()
}

pub(crate) struct Server {
    input: mpsc::Sender<Vec<Bytes>>,
    /// The input pipe once more, to see how full it is.
    gauge: OwnedFd,
    answers: Arc<Semaphore>,
    state: Mutex<State>,
    /// The members that each request's `_meta` must have, if the server has no handshake.
    pub(crate) context: OnceLock<String>,
    /// The server said that its tools changed.
    pub(crate) changed: Notify,
    /// A call has ended.
    pub(crate) called: Notify,
}

#[derive(Default)]
struct State {
    last_id: u64,
    waiting: HashMap<u64, Waiter>,
    probed: bool,
    open: bool,
}

struct Waiter {
    reply: oneshot::Sender<Reply>,
    progress: Option<broadcast::Sender<Bytes>>,
}

impl Server {
    pub(crate) fn new(mut pipe: pipe::Sender, gauge: OwnedFd) -> Arc<Self> {
        let (input, mut queue) = mpsc::channel(QUEUE);
        tokio::spawn(async move {
            while let Some(line) = queue.recv().await
                && write_line(&mut pipe, line).await.is_ok()
            {}
        });
        Arc::new(Self {
            input,
            gauge,
            answers: Arc::new(Semaphore::new(ANSWERS)),
            state: Mutex::default(),
            context: OnceLock::new(),
            changed: Notify::new(),
            called: Notify::new(),
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub(crate) fn is_open(&self) -> bool {
        self.state().open
    }

    pub(crate) fn set_open(&self) {
        self.state().open = true;
    }

    pub(crate) fn has_unread_input(&self) -> bool {
        rustix::io::ioctl_fionread(&self.gauge).is_ok_and(|bytes| bytes > 0)
    }

    /// Whether it was sent `server/discover`.
    pub(crate) fn was_probed(&self) -> bool {
        self.state().probed
    }

    /// Sends a request. `params` are pieces of the members of its parameters, without the braces.
    pub(crate) async fn request(
        self: &Arc<Self>,
        method: &str,
        params: Vec<Bytes>,
        progress: Option<broadcast::Sender<Bytes>>,
    ) -> Request {
        let (sender, reply) = oneshot::channel();
        let room = self.input.reserve().await;
        let mut state = self.state();
        state.last_id += 1;
        state.probed |= method == "server/discover";
        let id = state.last_id;
        if let Ok(room) = room {
            let token = progress.as_ref().map(|_| format!(r#""progressToken":{id}"#));
            let meta: Vec<&str> = self.context.get().into_iter().chain(&token).map(String::as_str).collect();
            let comma = if params.is_empty() { "" } else { "," };
            let tail = match meta.join(",") {
                meta if meta.is_empty() => "}}".into(),
                meta => format!(r#"{comma}"_meta":{{{meta}}}}}}}"#),
            };
            let head = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{{"#);
            room.send([head.into()].into_iter().chain(params).chain([tail.into()]).collect());
            state.waiting.insert(id, Waiter { reply: sender, progress });
        }
        Request { server: self.clone(), id, reply }
    }

    /// Sends a whole message that gets no reply.
    pub(crate) async fn notify(&self, message: String) {
        let _ = self.input.send(vec![message.into()]).await;
    }

    /// Answers a request of the server's, unless it asks faster than it reads.
    pub(crate) fn answer(self: &Arc<Self>, message: String) {
        let Ok(place) = self.answers.clone().try_acquire_owned() else { return };
        let server = self.clone();
        tokio::spawn(async move {
            server.notify(message).await;
            drop(place);
        });
    }

    /// Returns whether a request was waiting for this.
    pub(crate) fn settle(&self, id: u64, reply: Reply) -> bool {
        self.state().waiting.remove(&id).is_some_and(|waiter| waiter.reply.send(reply).is_ok())
    }

    pub(crate) fn progress(&self, id: u64, params: impl FnOnce() -> Bytes) {
        if let Some(Waiter { progress: Some(progress), .. }) = self.state().waiting.get(&id) {
            let _ = progress.send(params());
        }
    }
}

/// A request in flight. Dropping it cancels it.
pub(crate) struct Request {
    server: Arc<Server>,
    id: u64,
    reply: oneshot::Receiver<Reply>,
}

impl Request {
    /// Safe to cancel. It must not be called again once it has returned.
    pub(crate) async fn reply(&mut self) -> Reply {
        match (&mut self.reply).await {
            Ok(reply) => reply,
            Err(_) if self.server.is_open() => Reply::Broken("the server has closed its input".into()),
            // A server that died at its start is reported when its output ends.
            Err(_) => std::future::pending().await,
        }
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        let mut state = self.server.state();
        // The protocol forbids cancelling the handshake.
        if state.waiting.remove(&self.id).is_some() && state.open {
            let params = serde_json::json!({"requestId": self.id});
            let notice =
                format!(r#"{{"jsonrpc":"2.0","method":"notifications/cancelled","params":{params}}}"#);
            let server = self.server.clone();
            tokio::spawn(async move { server.notify(notice).await });
        }
    }
}
