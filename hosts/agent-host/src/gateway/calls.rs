//! Requests in flight: calls that wait for the kernel, and streams of notices.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use bytes::Bytes;
use tokio::sync::{
    broadcast::{self, error::RecvError},
    mpsc::error::TrySendError,
    oneshot,
};
use wire::{
    ask::Ask,
    host::{Outcome, Up},
    ids::CallId,
    link::{Frame, Sender},
};

use crate::lock;

/// Progress notices that wait for a slow client. Older ones give way.
const PROGRESS_QUEUE: usize = 128;

/// The client within which request ids mean something.
#[derive(Clone, PartialEq)]
pub(super) enum Scope {
    Session(Arc<str>),
    Stream(u64),
    /// An HTTP request without a session. Only closing it cancels it.
    Alone,
}

#[derive(Clone)]
pub(super) struct Calls(Arc<Shared>);

struct Shared {
    up: Sender<Up>,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    last: u64,
    open: HashMap<CallId, Entry>,
}

struct Entry {
    scope: Scope,
    /// The client's own id for it.
    request: String,
    reply: oneshot::Sender<(Outcome, Bytes)>,
    progress: Option<broadcast::Sender<Bytes>>,
}

impl Calls {
    pub(super) fn new(up: Sender<Up>) -> Self {
        Self(Arc::new(Shared { up, table: Mutex::default() }))
    }

    /// A number that was never given before.
    pub(super) fn number(&self) -> u64 {
        let mut table = lock(&self.0.table);
        table.last += 1;
        table.last
    }

    /// Registers a request, so that the client can cancel it.
    pub(super) fn open(&self, scope: &Scope, request: &str, wants_progress: bool) -> Pending {
        let id = self.number();
        let (sender, reply) = oneshot::channel();
        let (progress, notices) = wants_progress.then(|| broadcast::channel(PROGRESS_QUEUE)).unzip();
        let entry = Entry { scope: scope.clone(), request: request.into(), reply: sender, progress };
        lock(&self.0.table).open.insert(id, entry);
        Pending { calls: self.clone(), id, reply, notices, with_kernel: false }
    }

    pub(super) fn reply(&self, id: CallId, outcome: Outcome, payload: Bytes) {
        if let Some(entry) = lock(&self.0.table).open.remove(&id) {
            let _ = entry.reply.send((outcome, payload));
        }
    }

    pub(super) fn progress(&self, id: CallId, payload: Bytes) {
        if let Some(Entry { progress: Some(progress), .. }) = lock(&self.0.table).open.get(&id) {
            let _ = progress.send(payload);
        }
    }

    /// Ends the request with this id. If the client gave the id to two, nobody knows which, and neither ends.
    pub(super) fn cancel(&self, scope: &Scope, request: &str) {
        let open = &mut lock(&self.0.table).open;
        let mut named = open.iter().filter(|(_, entry)| entry.scope == *scope && entry.request == request);
        if let (Some((&id, _)), None) = (named.next(), named.next())
            && *scope != Scope::Alone
        {
            open.remove(&id);
        }
    }

    pub(super) fn cancel_all(&self, scope: &Scope) {
        lock(&self.0.table).open.retain(|_, entry| entry.scope != *scope);
    }
}

pub(super) enum Step {
    Progress(Bytes),
    Done(Outcome, Bytes),
    Cancelled,
}

/// An open request. Dropping it cancels its call.
pub(super) struct Pending {
    calls: Calls,
    id: CallId,
    reply: oneshot::Receiver<(Outcome, Bytes)>,
    notices: Option<broadcast::Receiver<Bytes>>,
    with_kernel: bool,
}

impl Pending {
    pub(super) async fn call(&mut self, tool: String, card: Option<String>, arguments: Bytes) {
        let call = Up::Call { id: self.id, tool, card, wants_progress: self.notices.is_some() };
        self.with_kernel = self.calls.0.up.send(Frame::new(call, arguments)).await.is_ok();
    }

    /// The kernel carries an ask out even if the client gives up.
    pub(super) async fn ask(&mut self, ask: Ask) {
        let _ = self.calls.0.up.send(Up::Ask { id: self.id, ask }.into()).await;
    }

    /// Safe to cancel. Only after `Progress` may it be called again.
    pub(super) async fn next(&mut self) -> Step {
        // The channel closes when the request ends, so all progress comes before the reply.
        while let Some(notices) = &mut self.notices {
            match notices.recv().await {
                Ok(notice) => return Step::Progress(notice),
                Err(RecvError::Lagged(_)) => {}
                Err(RecvError::Closed) => self.notices = None,
            }
        }
        let Ok((outcome, payload)) = (&mut self.reply).await else { return Step::Cancelled };
        self.with_kernel = false;
        Step::Done(outcome, payload)
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        let Shared { up, table } = &*self.calls.0;
        lock(table).open.remove(&self.id);
        if self.with_kernel
            && let Err(TrySendError::Full(cancel)) = up.try_send(Up::Cancel { id: self.id }.into())
        {
            let up = up.clone();
            tokio::spawn(async move { up.send(cancel).await });
        }
    }
}
