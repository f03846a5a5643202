//! Relays tool calls, with their progress and cancellation.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use bytes::Bytes;
use tokio::{
    sync::broadcast::{self, error::TryRecvError},
    task::AbortHandle,
};
use wire::{
    host::{Outcome, Up},
    ids::CallId,
    json::{Object, quote},
    link::{Frame, Sender},
};

use crate::{
    lock,
    server::{Reply, Request, Server},
};

/// So many of a call's progress notices pass as they come. After them only the newest does, once in each gap.
const PROGRESS_BURST: usize = 64;
const PROGRESS_GAP: Duration = Duration::from_millis(100);
/// How often a server may ask for one call to be sent again.
const ROUNDS: usize = 10;

#[derive(Clone)]
pub(crate) struct Calls(Arc<Shared>);

struct Shared {
    server: Arc<Server>,
    up: Sender<Up>,
    running: Mutex<HashMap<CallId, AbortHandle>>,
}

impl Calls {
    pub(crate) fn new(server: Arc<Server>, up: Sender<Up>) -> Self {
        Self(Arc::new(Shared { server, up, running: Mutex::default() }))
    }

    fn running(&self) -> MutexGuard<'_, HashMap<CallId, AbortHandle>> {
        lock(&self.0.running)
    }

    pub(crate) fn start(&self, id: CallId, tool: String, arguments: Bytes, wants_progress: bool) {
        let calls = self.clone();
        let mut running = self.running();
        let task = tokio::spawn(async move {
            let (outcome, payload) = match calls.call(id, &tool, arguments, wants_progress).await {
                Reply::Result(result) => (Outcome::Result, result),
                Reply::Error(error) => (Outcome::Error, error),
                Reply::Broken(why) => (Outcome::Failed, why.into()),
            };
            let _ = calls.0.up.send(Frame::new(Up::Reply { id, outcome }, payload)).await;
            calls.running().remove(&id);
            calls.0.server.called.notify_one();
        });
        running.insert(id, task.abort_handle());
    }

    pub(crate) fn cancel(&self, id: CallId) {
        if let Some(task) = self.running().remove(&id) {
            task.abort();
            self.0.server.called.notify_one();
        }
    }

    async fn call(&self, id: CallId, tool: &str, arguments: Bytes, wants_progress: bool) -> Reply {
        // Anything but one object could add members of its own to the request, such as another tool's name.
        if Object::from_bytes(&arguments).is_none() {
            return Reply::Broken("a tool's arguments must be one JSON object".into());
        }
        let server = &self.0.server;
        let name = Bytes::from(format!(r#""name":{},"arguments":"#, quote(tool)));
        let mut state = Bytes::new();
        for _ in 0..ROUNDS {
            let (sender, notices) = wants_progress.then(|| broadcast::channel(PROGRESS_BURST)).unzip();
            let params = vec![name.clone(), arguments.clone(), state];
            let mut request = server.request("tools/call", params, sender).await;
            let reply = match notices {
                Some(notices) => self.follow(id, request, notices).await,
                None => request.reply().await,
            };
            let result = match &reply {
                Reply::Result(result) if server.context.get().is_some() => Object::from_bytes(result),
                _ => None,
            };
            let Some(result) =
                result.filter(|result| result.get("resultType") == Some(r#""input_required""#))
            else {
                return reply;
            };
            let asks = result.object("inputRequests").is_some_and(|asked| !asked.members().is_empty());
            match result.get("requestState") {
                Some(next) if !asks => state = format!(r#","requestState":{next}"#).into(),
                _ => {
                    return Reply::Broken(
                        "the tool needs sampling, roots or elicitation, which Quiver lacks".into(),
                    );
                }
            }
        }
        Reply::Broken(format!("the server put the call off {ROUNDS} times; try again later"))
    }

    /// Passes progress on until the reply comes. The channel closes just then.
    async fn follow(
        &self,
        id: CallId,
        mut request: Request,
        mut notices: broadcast::Receiver<Bytes>,
    ) -> Reply {
        let (mut passed, mut reply) = (0, None);
        loop {
            let mut notice = match notices.recv().await {
                Ok(notice) => notice,
                Err(broadcast::error::RecvError::Lagged(_)) => continue,
                Err(broadcast::error::RecvError::Closed) => break,
            };
            passed += 1;
            if passed > PROGRESS_BURST {
                if reply.is_none() {
                    reply = tokio::time::timeout(PROGRESS_GAP, request.reply()).await.ok();
                }
                loop {
                    match notices.try_recv() {
                        Ok(newer) => notice = newer,
                        Err(TryRecvError::Lagged(_)) => {}
                        Err(_) => break,
                    }
                }
            }
            let _ = self.0.up.send(Frame::new(Up::Progress { id }, notice)).await;
        }
        match reply {
            Some(reply) => reply,
            None => request.reply().await,
        }
    }
}
