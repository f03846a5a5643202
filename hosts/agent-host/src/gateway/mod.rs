//! The MCP server that an agent talks to.
//!
//! It keeps nothing about a client between requests, so a client outlives a restart of the kernel. rmcp answers
//! the requests of the life cycle. Tool lists and calls pass as raw JSON, since its types would change them.

mod calls;
mod canvas;
mod catalog;
mod dispatch;
mod guard;
mod headers;
mod hooks;
mod http;
mod lifecycle;
mod listener;
mod message;
mod pair;
mod response;
mod skills;
mod stdio;

use std::{
    collections::HashMap,
    io,
    os::fd::OwnedFd,
    sync::{Arc, Mutex},
};

use bytes::Bytes;
use tokio::sync::watch;
use wire::{
    host::{Outcome, Peer, Up},
    ids::CallId,
    link::Sender,
};

pub use self::canvas::OWN_TOOL_REFUSAL;
use self::{
    calls::Calls,
    catalog::{Catalog, Set},
};
use crate::{agent::Agent, lock};

#[derive(Clone)]
pub(crate) struct Gateway {
    token: Option<Arc<str>>,
    up: Sender<Up>,
    catalog: watch::Sender<Arc<Catalog>>,
    /// For each set, the digest of the list that was last served.
    listed: Arc<Mutex<HashMap<Set, u64>>>,
    calls: Calls,
    has_pair: bool,
    /// The CLI that it serves, unless that runs outside Quiver. It is set before any client is served.
    pub(crate) agent: Option<Agent>,
}

impl Gateway {
    pub(crate) fn new(token: Option<String>, has_pair: bool, up: Sender<Up>) -> Self {
        let catalog = watch::Sender::new(Arc::new(Catalog::new(Vec::new(), has_pair, false)));
        Self {
            token: token.map(Arc::from),
            calls: Calls::new(up.clone()),
            up,
            catalog,
            listed: Arc::default(),
            has_pair,
            agent: None,
        }
    }

    pub(crate) fn show(&self, peers: Vec<Peer>, canvas_mode: bool) {
        self.catalog.send_replace(Arc::new(Catalog::new(peers, self.has_pair, canvas_mode)));
        self.note_staleness();
    }

    /// Tells the agent whether its CLI has yet to list a change. One with the fixed pair never needs to.
    fn note_staleness(&self) {
        let Some(agent) = self.agent.as_ref().filter(|_| !self.has_pair) else { return };
        let (listed, catalog) = (lock(&self.listed), self.catalog());
        agent.has_stale_tools(listed.iter().any(|(set, digest)| catalog.digest(*set) != *digest));
    }

    pub(crate) fn reply(&self, id: CallId, outcome: Outcome, payload: Bytes) {
        self.calls.reply(id, outcome, payload);
    }

    pub(crate) fn progress(&self, id: CallId, payload: Bytes) {
        self.calls.progress(id, payload);
    }

    pub(crate) fn serve_http(&self, socket: OwnedFd) -> io::Result<()> {
        let socket = std::net::TcpListener::from(socket);
        socket.set_nonblocking(true)?;
        tokio::spawn(listener::serve(self.clone(), tokio::net::TcpListener::from_std(socket)?));
        Ok(())
    }

    pub(crate) fn serve_stream(&self, socket: OwnedFd) -> io::Result<()> {
        let socket = std::os::unix::net::UnixStream::from(socket);
        socket.set_nonblocking(true)?;
        tokio::spawn(stdio::serve(self.clone(), tokio::net::UnixStream::from_std(socket)?));
        Ok(())
    }

    fn catalog(&self) -> Arc<Catalog> {
        self.catalog.borrow().clone()
    }
}
