//! Requests that read the log.

use std::{io, path::Path, sync::Arc};

use policy::reach;
use tokio::sync::mpsc;
use wire::{
    control::{Query, Response},
    history::{Anchor, LogHead},
    ids::Name,
    link::Frame,
    record::{Entry, KERNEL, USER, Verdict},
    view::{Past, PastCard, Verified},
};

use super::{Outcome, Session};
use crate::{
    Shared, blocking,
    ledger::Ledger,
    log::{
        Head, files,
        search::{self, Filter, Search},
        verify,
    },
};

const BATCH_BYTES: usize = 64 << 10;

fn unreadable(error: io::Error) -> String {
    format!("cannot read the log: {error}")
}

impl Session {
    pub(super) async fn records(&mut self, query: Query) -> Outcome {
        let log =
            self.shared.router.with(|router| Ok((router.ledger.log.watch(), router.ledger.log.head().seq)));
        let (mut written, mut seen) = log.await?;
        let follow = query.follow && query.first.is_none() && query.before.is_none();
        let (filter, mut position) = (Arc::new(Filter::new(query).map_err(|error| error.to_string())?), None);
        loop {
            let (sender, mut batches) = mpsc::channel(2);
            let (folder, filter) = (self.shared.home.log(), filter.clone());
            let reading = tokio::task::spawn_blocking(move || {
                let (mut batch, mut last) = (Vec::new(), seen);
                let found = |line: &[u8]| {
                    last = last.max(search::seq_of(line).unwrap_or(0));
                    batch.extend_from_slice(line);
                    if batch.len() >= BATCH_BYTES {
                        let _ = sender.blocking_send(std::mem::take(&mut batch));
                    }
                };
                let search = Search { folder: &folder, filter: &filter, is_wanted: &|| !sender.is_closed() };
                let end = match position {
                    None => search.run(found),
                    Some(from) => search.resume(from, seen, found),
                };
                if !batch.is_empty() {
                    let _ = sender.blocking_send(batch);
                }
                end.map(|end| (Some(end), last))
            });
            loop {
                tokio::select! {
                    batch = batches.recv() => match batch {
                        Some(batch) => self.send(Frame::new(Response::Records, batch)).await?,
                        None => break,
                    },
                    _ = self.reader.next() => return Ok(Response::Done.into()),
                }
            }
            (position, seen) = reading.await.map_err(|error| error.to_string())?.map_err(unreadable)?;
            tokio::select! {
                Ok(()) = written.changed(), if follow => {}
                _ = self.reader.next(), if follow => return Ok(Response::Done.into()),
                else => return Ok(Response::Done.into()),
            }
        }
    }
}

/// Runs `read` with the log's head, while nothing is pruned. `first` runs just before the head is taken.
async fn at_head<T: Send + 'static>(
    shared: &Shared,
    first: impl FnOnce(&mut Ledger) -> io::Result<()> + Send + 'static,
    read: impl FnOnce(&Path, Head) -> io::Result<T> + Send + 'static,
) -> Result<T, String> {
    let folder = shared.home.log();
    let (_hold, folder) = blocking(move || Ok((files::hold(&folder).map_err(unreadable)?, folder))).await?;
    let head = shared.router.with(|router| {
        first(&mut router.ledger).map_err(|error| format!("the log cannot be written: {error}"))?;
        Ok(router.ledger.log.head().clone())
    });
    let head = head.await?;
    blocking(move || read(&folder, head).map_err(unreadable)).await
}

pub(super) async fn verify(shared: &Shared, anchor: Option<Anchor>) -> Result<Verified, String> {
    at_head(shared, |_| Ok(()), move |folder, head| verify::against(folder, &head, anchor.as_ref())).await
}

/// A head must not name a record that a power cut could still take back.
pub(super) async fn head(shared: &Shared) -> Result<LogHead, String> {
    at_head(shared, |ledger| ledger.log.sync_chain(), verify::head).await
}

/// Logs a backup, and returns the head at which its log ends. It goes on with a full disk or a damaged log.
pub(super) async fn backup(shared: &Shared, secrets: bool) -> Result<LogHead, String> {
    let reason = if secrets { "with secrets and logins" } else { "without secrets or logins" };
    let note = move |ledger: &mut Ledger| {
        ledger.note(Entry::new(USER, KERNEL, "backup", Verdict::Allow).because(reason), &[]);
        Ok(())
    };
    at_head(shared, note, verify::head).await
}

/// Makes a workspace again from the log's changes, up to and with record `seq`.
pub(super) async fn past(shared: &Shared, workspace: Name, seq: u64) -> Result<Past, String> {
    let now = shared.router.with(|router| {
        Ok((router.canvas.emptied(), router.canvas.pruned.clone(), router.ledger.log.head().seq))
    });
    let ((mut canvas, pruned, head), folder) = (now.await?, shared.home.log());
    if !(1..=head).contains(&seq) {
        return Err(format!("there is no record {seq}; the log has records 1 to {head}"));
    }
    blocking(move || {
        let damaged = |seq| format!("record {seq} is damaged or missing; `quiver log verify` says more");
        let find = |query| search::one(&folder, query).map_err(unreadable);
        let time = match pruned.filter(|pruned| seq <= pruned.head.seq) {
            // The workspace has been so since the last change.
            Some(pruned) => find(Query { after: None, last: Some(1), ..Query::one(seq) })?
                .ok_or_else(|| format!("the canvas was empty at record {seq}; {pruned}"))?,
            None => find(Query::one(seq))?.ok_or_else(|| damaged(seq))?,
        }
        .time;
        for change in search::changes(&folder, 0, seq).map_err(unreadable)? {
            canvas.apply(change.map_err(damaged)?);
        }
        let gifts = canvas.nodes_in(&workspace).flat_map(|node| canvas.gifts(node, time));
        let mut arrows = Vec::from_iter(gifts.filter_map(|(arrow, _)| reach::arrow_view(&canvas, arrow)));
        arrows.sort_by_key(|arrow| arrow.id);
        let cards = canvas.nodes_in(&workspace).map(|node| PastCard::from(&node.card)).collect();
        Ok(Past { seq, time, cards, arrows })
    })
    .await
}
