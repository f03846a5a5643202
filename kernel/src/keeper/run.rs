//! One start of a card: its host, and its program if it has one.

use std::{
    fmt,
    net::{Ipv4Addr, TcpListener},
    os::fd::OwnedFd,
    sync::Arc,
    time::Duration,
};

use confine::{Child, Stdio};
use tokio::{task::JoinHandle, time::timeout};
use wire::{
    canvas::{Card, Package},
    host::{Channel, Down, Network, Start},
    kind::{Console, Gift, Runs},
    link::Frame,
    plan::{ENDPOINT_PORT, TOKEN_VARIABLE},
    record::{Entry, Verdict},
    terminal::Size,
    text,
    view::State,
};

use super::{Cell, Post, link::Link};
use crate::router::Due;

/// When one of a program and its host ends, how long the other has to say why.
const LAST_WORDS: Duration = Duration::from_millis(300);

/// How long a host has to hand over the screen of a terminal whose program is gone.
const LAST_OUTPUT: Duration = Duration::from_secs(3);

/// Why a card ended by itself.
#[derive(Clone, Debug)]
pub(super) enum Ending {
    NotStarted(String),
    /// It is not to be started yet.
    Unfinished(String),
    NeverReady,
    Exited(i32),
    Limit(String),
    HostEnded,
    Failed(String),
    /// Its host asks for another start at once.
    Retry(String),
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NeverReady => {
                write!(f, "it did not become ready within {} seconds", wire::limits::START.as_secs())
            }
            Self::Exited(status @ 129..=192) => write!(f, "it was ended by signal {}", status - 128),
            Self::Exited(status) => write!(f, "it exited with status {status}"),
            Self::HostEnded => f.write_str("Quiver's host for it ended"),
            Self::NotStarted(reason)
            | Self::Unfinished(reason)
            | Self::Limit(reason)
            | Self::Failed(reason)
            | Self::Retry(reason) => f.write_str(&text::clip(reason, 1000)),
        }
    }
}

pub(super) struct Run {
    post: Post,
    pub(super) cell: Option<Arc<Cell>>,
    pub(super) package: Option<Package>,
    child: Option<Child>,
    host: Option<Link>,
    stderr: Option<JoinHandle<()>>,
    /// The record of its start.
    entry: Option<Entry>,
}

impl Run {
    pub(super) async fn start(post: &Post, due: Due) -> Result<Self, String> {
        let mut run = Self {
            post: post.clone(),
            cell: None,
            package: None,
            child: None,
            host: None,
            stderr: None,
            entry: None,
        };
        match run.build(due).await {
            Ok(()) => Ok(run),
            Err(reason) => {
                run.end(reason.clone()).await;
                Err(reason)
            }
        }
    }

    async fn build(&mut self, due: Due) -> Result<(), String> {
        let post = self.post.clone();
        let Runs::Host { role, console, .. } = post.kind.runs else {
            return Err("this kind of card runs nothing".into());
        };
        let (card, memo) = (due.card.clone(), due.memo.clone());
        post.stderr.reset(Arc::default());
        self.package.clone_from(&card.spec.package);
        let (home, subject) = (post.shared.home.clone(), card.clone());
        let package = match post.kind.load {
            Some(load) => Some(crate::blocking(move || load(&subject, &home)).await?),
            None => None,
        };
        if due.plan.is_some() {
            self.cell = Some(Cell::open(&post, due).await?);
        }
        let secrets = self.cell.as_ref().map(|cell| cell.secrets.clone()).unwrap_or_default();
        post.stderr.reset(secrets.clone());
        let endpoint =
            if post.kind.takes.contains(&Gift::Tools) { Some(self.endpoint(&card).await?) } else { None };

        let (id, cell) = (card.id, self.cell.as_ref().map(Arc::downgrade).unwrap_or_default());
        let recorded = post.shared.router.with(move |router| {
            let presence = router.presence(id)?;
            (presence.cell, presence.restart_owed, presence.activity) = (cell, false, None);
            let entry = router.entry_from_kernel(id, "card.start", Verdict::Allow);
            let follows = Some(router.ledger.record(entry.clone(), &[])?);
            Ok(Entry { follows, ..entry })
        });
        self.entry = Some(recorded.await?);

        let (listener, token) = endpoint.unzip();
        let setup = self.cell.as_ref().map(|cell| cell.setup.clone()).unwrap_or_default();
        let start = Start { name: card.name, memo, setup, token, network: Network::default() };
        let outbox = self.host.insert(Link::open(&post, role, start, secrets).await?).outbox.clone();
        let give =
            |channel, descriptors| outbox.push(Frame::with_descriptors(Down::Give(channel), descriptors));
        if let Some(package) = package {
            give(Channel::Package, vec![package]);
        }
        if let Some(cell) = &self.cell {
            let (stdio, channel) = match console {
                Console::Pipes => (Stdio::Pipes, Channel::Pipes),
                Console::Terminal => (
                    Stdio::Terminal { rows: Size::FIRST.rows, columns: Size::FIRST.columns },
                    Channel::Terminal,
                ),
            };
            let (child, mut descriptors) = cell.run_program(stdio).await?;
            self.child = Some(child);
            let stderr = if console == Console::Pipes { descriptors.pop() } else { None };
            let changed = post.shared.router.with(|router| Ok(router.changed.clone())).await?;
            self.stderr = stderr.map(|pipe| tokio::spawn(post.stderr.clone().follow(pipe, changed)));
            give(channel, descriptors);
        }
        if let Some(listener) = listener {
            give(Channel::Endpoint, vec![listener]);
        }
        Ok(())
    }

    /// The listener and the token of a card that takes tools.
    async fn endpoint(&self, card: &Card) -> Result<(OwnedFd, String), String> {
        if let Some(cell) = &self.cell {
            let listener = cell
                .sandbox
                .listen((Ipv4Addr::LOCALHOST, ENDPOINT_PORT).into())
                .await
                .map_err(|error| error.to_string())?;
            return Ok((listener, cell.secrets.values.get(TOKEN_VARIABLE).ok_or("it has no token")?.clone()));
        }
        let port = card.spec.port.ok_or("it has no port for its endpoints")?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            format!("cannot listen on 127.0.0.1:{port}: {error}; `quiver endpoint {} --renew` moves it to another port", card.name)
        })?;
        Ok((listener.into(), self.post.shared.lasting_token(card.id, false).await?))
    }

    /// A community card's code runs in its host. Any other host goes on, and serves the screen.
    pub(super) fn pause_host(&self, paused: bool) {
        let runs_code = self.post.kind.takes.contains(&Gift::Messages);
        self.host.iter().filter(|_| runs_code).for_each(|host| host.pause(paused));
    }

    /// Resolves when the card can no longer work. Safe to cancel.
    pub(super) async fn ended(&mut self) -> Ending {
        let Some(host) = &mut self.host else { return Ending::HostEnded };
        let (Some(cell), Some(child)) = (&self.cell, &self.child) else { return host.ended().await };
        tokio::select! {
            _ = child.exited() => {}
            _ = host.ended() => {}
        }
        let (status, said) =
            tokio::join!(timeout(LAST_WORDS, child.exited()), timeout(LAST_WORDS, host.ended()));
        let limit = if status == Ok(128 + 9) {
            timeout(LAST_WORDS, cell.sandbox.ended()).await.ok().flatten()
        } else {
            None
        };
        let masked = |reason: String| cell.secrets.masker.text(&reason);
        match (limit, status, said) {
            (Some(limit), ..) => Ending::Limit(limit),
            (_, _, Ok(Ending::Retry(reason))) => Ending::Retry(masked(reason)),
            // A program exits quietly when its host closes its input, and then the host knows more.
            (_, Ok(0) | Err(_), Ok(Ending::Failed(reason))) => Ending::Failed(masked(reason)),
            (_, Ok(status), _) => Ending::Exited(status),
            _ => Ending::HostEnded,
        }
    }

    /// Returns when all of its processes are gone.
    pub(super) async fn end(self, reason: String) {
        let (router, card) = (&self.post.shared.router, self.post.card);
        // From here on, calls wait for the next start.
        router.run(move |router| router.set_state(card, State::Starting)).await;
        if let Some(cell) = &self.cell {
            cell.close().await;
        }
        if let Some(mut host) = self.host {
            let on_terminal = matches!(self.post.kind.runs, Runs::Host { console: Console::Terminal, .. });
            if on_terminal
                && self.child.is_some()
                && let Ok(Ok(text)) = timeout(LAST_OUTPUT, &mut host.last_output).await
            {
                self.post.stderr.push(text.as_bytes());
            }
            host.close().await;
        }
        if let Some(mut stderr) = self.stderr {
            let _ = timeout(LAST_WORDS, &mut stderr).await;
            stderr.abort();
        }
        let stopped = self.entry.map(|entry| Entry { op: "card.stop".into(), ..entry }.because(reason));
        let forget = router.with(move |router| {
            if let Some(entry) = stopped {
                router.ledger.note(entry, &[]);
            }
            router.presence(card).map(|presence| presence.cell = Default::default())
        });
        let _ = forget.await;
    }
}
