//! Keeps a page up to date with the canvas, the approvals and the traffic, whichever kernel is running.

use std::{collections::BTreeSet, time::Duration};

use rustix::fs::inotify;
use tokio::{
    io::AsyncReadExt,
    net::unix::pipe,
    time::{Instant, sleep, sleep_until},
};
use wire::{
    client::{self, Client},
    control::{Query, Request, Response},
    home::Home,
    record::{Entry, Verdict},
    web::{Event, Pulse},
};

use super::{folders::Folders, socket::Out};
use crate::{Result, approvals, lifecycle, session::unexpected};

/// The least time between two states, and between two lists of pulses.
const STATE_PAUSE: Duration = Duration::from_millis(40);
const PULSE_PAUSE: Duration = Duration::from_millis(200);
/// Pulses in one list. Refused hosts could make any number.
const PULSES: usize = 256;
const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// Never starts a kernel: the user may have stopped it on purpose.
pub(super) async fn serve(home: Home, page: Out) -> Result<()> {
    loop {
        let outcome = tokio::select! {
            outcome = show_state(&home, &page) => outcome,
            outcome = show_pulses(&home, &page) => outcome,
        };
        let reason = outcome
            .err()
            .filter(|error| matches!(error.downcast_ref(), Some(client::Error::OtherVersion(_))));
        page.send(Event::KernelGone(reason.map(|error| error.to_string()))).await?;
        await_kernel(&home).await?;
    }
}

async fn await_kernel(home: &Home) -> Result<()> {
    let watcher = inotify::init(inotify::CreateFlags::NONBLOCK | inotify::CreateFlags::CLOEXEC)?;
    inotify::add_watch(&watcher, home.path(), inotify::WatchFlags::CREATE)?;
    let mut created = pipe::Receiver::from_owned_fd_unchecked(watcher)?;
    loop {
        sleep(RETRY_PAUSE).await;
        match Client::connect(home).await {
            Ok(_) => return Ok(()),
            // It is starting or stopping.
            Err(client::Error::NotRunning) if lifecycle::is_locked(home) => {}
            Err(_) => drop(created.read(&mut [0; 4096]).await?),
        }
    }
}

async fn show_state(home: &Home, page: &Out) -> Result<()> {
    let (mut watch, mut client) = (Client::connect(home).await?, Client::connect(home).await?);
    watch.writer.send(Request::Watch).await?;
    let (mut shown_approvals, mut last_mark) = (None, None);
    let mut folders = Folders::default();
    loop {
        tokio::select! {
            changed = watch.next() => drop(changed?),
            () = folders.changed() => {}
        }
        // One look answers every change that is already waiting.
        while let Some(changed) = futures_util::FutureExt::now_or_never(watch.next()) {
            changed?;
        }
        let request = Request::Status { workspace: None, measure: false };
        let Response::Status(status) = client.ask(request).await?.header else { return Err(unexpected()) };
        folders.follow(status.cards.iter().filter_map(|card| card.path.clone()).collect());
        // Each new question is a record, so the questions are the same for as long as this is.
        let mark = Some((status.approvals, if status.approvals == 0 { 0 } else { status.records }));
        page.send(Event::Status(status)).await?;

        if mark != last_mark {
            let approvals = approvals::all(&mut client, None).await?;
            // If some came or went since the status, the mark does not stand for these.
            last_mark = mark.filter(|(count, _)| *count == approvals.len());
            let ids = Some(Vec::from_iter(approvals.iter().map(|approval| approval.id.clone())));
            if ids != shown_approvals {
                shown_approvals = ids;
                page.send(Event::Approvals(approvals)).await?;
            }
        }
        sleep(STATE_PAUSE).await;
    }
}

async fn show_pulses(home: &Home, page: &Out) -> Result<()> {
    let mut log = Client::connect(home).await?;
    log.writer.send(Request::Log(Query { last: Some(0), follow: true, ..Query::default() })).await?;
    let (mut pulses, mut next_turn) = (BTreeSet::new(), Instant::now());
    loop {
        tokio::select! {
            records = log.next() => {
                let records = records?.payload;
                let entries = records.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
                for pulse in entries.filter_map(pulse) {
                    if pulses.len() < PULSES {
                        pulses.insert(pulse);
                    }
                }
            }
            () = sleep_until(next_turn), if !pulses.is_empty() => {
                page.send(Event::Pulses(Vec::from_iter(std::mem::take(&mut pulses)))).await?;
                next_turn = Instant::now() + PULSE_PAUSE;
            }
        }
    }
}

fn pulse(Entry { workspace, from, to, arrow, verdict, change, .. }: Entry) -> Option<Pulse> {
    let denied = verdict == Verdict::Deny;
    (change.is_none() && (denied || arrow.is_some())).then_some(Pulse { workspace, from, to, arrow, denied })
}
