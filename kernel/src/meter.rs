//! Runs a card's meter in the card's own sandbox, and takes only a bounded list of numbers from it.

use std::{os::fd::OwnedFd, sync::Arc, time::Duration};

use confine::Stdio;
use futures_util::{StreamExt, stream};
use tokio::{io::AsyncReadExt, net::unix::pipe, time::timeout};
use wire::{
    ids::{CardId, Name},
    text,
    usage::{READING_BYTES, READING_REQUESTS, Use},
};

use crate::{Shared, keeper::Cell};

/// A CLI may say that its turn is over before it has written its log.
const PAUSE: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(30);
/// A long log is read in parts. What is left after so many waits for the next reading.
const PARTS: usize = 20;
const AT_ONCE: usize = 4;
const COMPLAINT_BYTES: u64 = 300;

pub(crate) async fn read_soon(shared: Arc<Shared>, card: CardId) {
    tokio::time::sleep(PAUSE).await;
    load_prices(&shared).await;
    read(&shared, card).await;
}

/// Brings the prices up to date, and the accounts of a workspace's cards, or of one of them.
pub(crate) async fn read_all(shared: &Arc<Shared>, workspace: Name, only: Option<Name>) {
    load_prices(shared).await;
    let cards = shared.router.with(move |router| {
        let nodes = router.canvas.nodes_in(&workspace);
        let wanted = nodes.filter(|node| only.as_ref().is_none_or(|name| name == node.name()));
        Ok(wanted.map(|node| node.card.id).collect::<Vec<_>>())
    });
    let cards = cards.await.unwrap_or_default();
    stream::iter(cards).for_each_concurrent(AT_ONCE, |card| read(shared, card)).await;
}

async fn load_prices(shared: &Arc<Shared>) {
    let (load, home) = (shared.prices, shared.home.clone());
    if let Ok(prices) = crate::blocking(move || Ok(load(&home))).await {
        shared.router.run(|router| router.set_prices(prices)).await;
    }
}

pub(crate) async fn read(shared: &Shared, card: CardId) {
    for part in 1..=PARTS {
        let begun = shared.router.with(move |router| Ok(router.begin_reading(card))).await;
        let Ok(Some((command, turn))) = begun else { return };
        let reading = run(shared, card, command).await;
        let is_last = part == PARTS || !reading.as_ref().is_ok_and(|uses| uses.len() >= READING_REQUESTS);
        shared.router.run(move |router| router.take_reading(card, reading, is_last.then_some(turn))).await;
        if is_last {
            return;
        }
    }
}

pub(crate) async fn run(shared: &Shared, card: CardId, command: Vec<String>) -> Result<Vec<Use>, String> {
    let cell = Cell::borrow(shared, card).await.ok_or("it has no sandbox")??;
    let reading = async {
        let (child, mut pipes) = cell.run(command, Some(wire::plan::HOME.into()), Stdio::Pipes).await?;
        let (errors, output) = (drain(pipes.pop(), COMPLAINT_BYTES), drain(pipes.pop(), READING_BYTES));
        let finished = timeout(PATIENCE, async { tokio::join!(child.exited(), output, errors) }).await;
        match finished {
            Ok((0, output, _)) => {
                serde_json::from_slice(&output).map_err(|_| "its meter gave no figures".into())
            }
            Ok((status, _, errors)) if errors.is_empty() => {
                Err(format!("its meter exited with status {status}"))
            }
            Ok((.., errors)) => Err(text::visible(cell.mask(&errors).trim()).into()),
            Err(_) => {
                child.signal(rustix::process::Signal::KILL.as_raw());
                Err(format!("it took over {} seconds", PATIENCE.as_secs()))
            }
        }
    };
    let reading = reading.await.map(|mut uses: Vec<Use>| {
        uses.iter_mut().for_each(|it| it.model = cell.mask(it.model.as_bytes()));
        uses
    });
    cell.give_back().await;
    reading
}

async fn drain(pipe: Option<OwnedFd>, limit: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Some(Ok(pipe)) = pipe.map(pipe::Receiver::from_owned_fd) {
        let _ = pipe.take(limit).read_to_end(&mut bytes).await;
    }
    bytes
}
