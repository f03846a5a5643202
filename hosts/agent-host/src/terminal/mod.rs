//! Terminal cards: a shell on a terminal that the user watches and agents use through tools.

pub(crate) mod pty;
mod shell;

use std::{
    collections::HashMap,
    io,
    os::fd::OwnedFd,
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use tokio::{
    sync::{mpsc, watch},
    task::AbortHandle,
};
use wire::{
    ask::Topic,
    grant,
    host::{Outcome, Up},
    ids::CallId,
    kind::{self, Console, Gift, Kind, Role, Runs},
    link::{Frame, Sender},
};

pub use self::pty::{
    filter::Filter,
    keys::encode as key,
    sequence::{Event, Query},
};
use self::{
    pty::Pty,
    shell::{Shell, tools::Tools},
};
use crate::lock;

/// After this long without a prompt the card is ready all the same, so that the user can attach and see why.
const PROMPT_WAIT: Duration = Duration::from_secs(15);

pub fn kind() -> Kind {
    Kind {
        name: "terminal",
        runs: Runs::Host {
            role: Role::Agent,
            console: Console::Terminal,
            prepare: Some(|card, plan| {
                plan.env.insert("QUIVER_CARD".into(), card.card.name.to_string());
                shell::dialect::integrate(plan);
                Ok(())
            }),
        },
        gives: Some(Gift::Tools),
        takes: &[Gift::Folder, Gift::Site, Gift::Key],
        tools: kind::Tools::Builtin(shell::tools::definitions()),
        toolchains: true,
        guard: Some(kind::Guard {
            see: grant::AGENTS_READ,
            read: grant::AGENTS_OUTPUT,
            write: grant::TERMINALS_WRITE,
        }),
        load: None,
    }
}

/// The schema of the argument by which a tool reads scrollback.
pub(crate) fn lines_argument() -> serde_json::Value {
    let about = "Return the last so many lines, scrollback included, in place of the screen.";
    serde_json::json!({"lines": {"type": "integer", "minimum": 1, "description": about}})
}

pub(crate) struct Terminal {
    tools: Arc<Tools>,
    up: Sender<Up>,
    calls: Mutex<HashMap<CallId, AbortHandle>>,
}

impl Terminal {
    /// Sends `Up::Ready` when the shell can take a command.
    pub(crate) fn start(master: OwnedFd, up: Sender<Up>) -> io::Result<Self> {
        let (exits, queue) = mpsc::channel(64);
        let (shell, watcher) = watch::channel(Shell::telling(exits));
        tokio::spawn(tell_exits(queue, up.clone()));
        let pty = Pty::start(master, shell.clone(), up.clone())?;
        tokio::spawn(announce(watcher, up.clone()));
        Ok(Self { tools: Arc::new(Tools::new(pty, shell)), up, calls: Mutex::default() })
    }

    pub(crate) fn call(&self, id: CallId, tool: &str, arguments: Bytes) {
        let (tools, up, tool) = (self.tools.clone(), self.up.clone(), tool.to_owned());
        let task = tokio::spawn(async move {
            let (outcome, text) = match tools.call(&tool, &arguments).await {
                Ok(text) => (Outcome::Text, text),
                Err(reason) => (Outcome::Failed, reason),
            };
            let _ = up.send(Frame::new(Up::Reply { id, outcome }, text)).await;
        });
        let mut calls = lock(&self.calls);
        calls.retain(|_, call| !call.is_finished());
        calls.insert(id, task.abort_handle());
    }

    /// Ends a call, and interrupts its command.
    pub(crate) fn cancel(&self, id: CallId) {
        if let Some(call) = lock(&self.calls).remove(&id) {
            call.abort();
        }
    }

    pub(crate) fn attach(&self, socket: OwnedFd) {
        self.tools.pty.attach(socket);
    }

    pub(crate) fn pty(&self) -> &Pty {
        &self.tools.pty
    }
}

async fn tell_exits(mut queue: mpsc::Receiver<String>, up: Sender<Up>) {
    while let Some(exit) = queue.recv().await {
        let _ = up.send(Frame::new(Up::Notice(Topic::Exit), exit)).await;
    }
}

async fn announce(mut shell: watch::Receiver<Shell>, up: Sender<Up>) {
    if tokio::time::timeout(PROMPT_WAIT, shell.wait_for(Shell::is_ready)).await.is_err() {
        let remark = "the shell has shown no prompt; `quiver attach` shows what it is doing";
        let _ = up.send(Up::Remark(remark.into()).into()).await;
    }
    let _ = up.send(Up::Ready.into()).await;
}
