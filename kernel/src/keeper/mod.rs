//! Supervision. Each card with a host has one keeper: a task that starts it, watches it and starts it again.
//!
//! A keeper does one thing at a time, so an order that follows a change always sees every sandbox that was
//! planned before that change.

pub(crate) mod aides;
mod backoff;
mod cell;
mod files;
mod hint;
mod link;
mod network;
mod renewal;
mod run;
mod shelf;
mod tail;

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use aides::{Aides, Need};
use backoff::Backoff;
pub(crate) use cell::Cell;
use policy::plan::Standing;
use run::{Ending, Run};
pub(crate) use shelf::{Stock, remove as remove_shelf};
pub(crate) use tail::Tail;
use tokio::{
    sync::{mpsc, oneshot, watch},
    time::{Instant, sleep_until},
};
use wire::{
    ids::CardId,
    kind::{Gift, Kind},
    record::Verdict,
    view::{Problem, State},
};

use crate::{Shared, router::Due};

/// Dropped when the order has been carried out.
type Ticket = oneshot::Sender<()>;

pub(crate) enum Order {
    /// The canvas has changed: end what holds too much.
    Review(Ticket),
    /// With the reason, for the log.
    Restart(&'static str, Ticket),
    Stop(Ticket),
    /// A sandbox with just what the card's arrows give now: its own if that is so, or else a spare one.
    Lend(oneshot::Sender<Result<Arc<Cell>, String>>),
    Aide(Need),
}

/// What one card's parts share.
#[derive(Clone)]
struct Post {
    shared: Arc<Shared>,
    card: CardId,
    kind: Arc<Kind>,
    stderr: Tail,
}

impl Post {
    async fn due(&self) -> Result<Due, String> {
        let card = self.card;
        self.shared.router.with(move |router| router.due(card)).await
    }
}

struct Keeper {
    post: Post,
    orders: mpsc::UnboundedReceiver<Order>,
    state: watch::Receiver<State>,
    spares: Vec<Weak<Cell>>,
    backoff: Backoff,
    /// What its shelf holds, if that is known.
    shelved: Option<Stock>,
    aides: Aides,
}

/// Why a keeper stops watching or waiting.
enum Turn {
    Ended(Ending),
    Again(&'static str, Option<Ticket>),
    Stop(Option<Ticket>),
}

pub(crate) fn start(
    shared: Arc<Shared>,
    card: CardId,
    kind: Arc<Kind>,
    state: watch::Receiver<State>,
    stderr: Tail,
) -> mpsc::UnboundedSender<Order> {
    let (sender, orders) = mpsc::unbounded_channel();
    let post = Post { shared, card, kind, stderr };
    tokio::spawn(
        Keeper {
            post,
            orders,
            state,
            spares: Vec::new(),
            backoff: Backoff::default(),
            aides: Aides::default(),
            shelved: None,
        }
        .keep(),
    );
    sender
}

impl Keeper {
    async fn keep(mut self) {
        let mut ticket = None;
        loop {
            let card = self.post.card;
            self.post.shared.router.run(move |router| router.set_state(card, State::Starting)).await;
            drop(ticket.take());
            let (mut turn, ready_since) = self.run_once().await;
            if let Turn::Ended(ending) = turn {
                turn = self.recover(ending, ready_since.map(|since| since.elapsed())).await;
            }
            match turn {
                Turn::Again(_, next) => ticket = next,
                Turn::Ended(_) => {}
                Turn::Stop(_ticket) => {
                    self.end_spares(|_| true).await;
                    let home = self.post.shared.home.clone();
                    let _ = crate::blocking(move || Ok(shelf::remove(&home, card))).await;
                    return;
                }
            }
        }
    }

    /// A change that comes after the plan is made is followed by a review.
    async fn begin(&mut self) -> Result<Run, Ending> {
        let due = self.post.due().await.map_err(Ending::NotStarted)?;
        self.shelve(&due).await.map_err(Ending::NotStarted)?;
        let paused = due.card.spec.paused.then(|| "it is paused; `quiver resume` starts it".into());
        match due.card.spec.unfinished.clone().or(paused) {
            Some(reason) => Err(Ending::Unfinished(reason)),
            None => Run::start(&self.post, due).await.map_err(Ending::NotStarted),
        }
    }

    /// Returns once all of the run's processes are gone, with the time at which it had become ready.
    async fn run_once(&mut self) -> (Turn, Option<Instant>) {
        let mut run = match self.begin().await {
            Ok(run) => run,
            Err(ending) => return (Turn::Ended(ending), None),
        };
        let (deadline, mut ready_since) = (Instant::now() + wire::limits::START, None);
        let turn = loop {
            let is_ready = async { self.state.wait_for(|state| *state == State::Ready).await.is_ok() };
            tokio::select! {
                biased;
                true = is_ready, if ready_since.is_none() => ready_since = Some(Instant::now()),
                order = self.orders.recv() => if let Some(turn) = self.obey(order, Some(&run)).await { break turn },
                ending = run.ended() => break Turn::Ended(ending),
                () = self.aides.fetcher_ended() => self.aides.end_fetcher().await,
                () = sleep_until(deadline), if ready_since.is_none() => break Turn::Ended(Ending::NeverReady),
            }
        };
        let reason = match &turn {
            Turn::Ended(ending) => ending.to_string(),
            Turn::Again(reason, _) => reason.to_string(),
            Turn::Stop(_) => "it was stopped".into(),
        };
        self.aides.end().await;
        run.end(reason).await;
        (turn, ready_since)
    }

    /// Reports why the card ended, and waits out the pause before its next start.
    async fn recover(&mut self, ending: Ending, was_ready_for: Option<Duration>) -> Turn {
        if matches!(ending, Ending::Retry(_)) && self.backoff.may_retry() {
            return Turn::Again("", None);
        }
        let is_unfinished = matches!(ending, Ending::Unfinished(_));
        let pause = self.backoff.after_ending(was_ready_for).filter(|_| !is_unfinished);
        let (card, stderr) = (self.post.card, self.post.stderr.text());
        let report = self.post.shared.router.with(move |router| {
            if let Ending::NotStarted(reason) = &ending {
                let entry = router.entry_from_kernel(card, "card.start", Verdict::Deny);
                router.ledger.note(entry.because(reason), &[]);
            }
            // The hints are about programs, and a community card has none.
            let node = router.canvas.node(card).filter(|node| !node.is_guest());
            let hint = node.and_then(|node| hint::likely_cause(node.name(), &ending, &stderr));
            let presence = router.presence(card)?;
            presence.problem = Some(Problem { reason: ending.to_string(), hint, stderr });
            presence.failing = was_ready_for.is_none();
            presence.restarts += u32::from(pause.is_some());
            router.set_state(card, if pause.is_some() { State::Restarting } else { State::Failed });
            Ok(())
        });
        let _ = report.await;
        let until = Instant::now() + pause.unwrap_or_default();
        loop {
            tokio::select! {
                biased;
                order = self.orders.recv() => if let Some(turn) = self.obey(order, None).await { return turn },
                () = sleep_until(until), if pause.is_some() => return Turn::Again("", None),
            }
        }
    }

    async fn obey(&mut self, order: Option<Order>, run: Option<&Run>) -> Option<Turn> {
        let card = self.post.card;
        match order {
            None => Some(Turn::Stop(None)),
            Some(Order::Stop(ticket)) => Some(Turn::Stop(Some(ticket))),
            Some(Order::Restart(reason, ticket)) => {
                self.end_spares(|_| true).await;
                Some(self.afresh(reason, ticket).await)
            }
            Some(Order::Review(ticket)) => {
                let Ok(due) = self.post.due().await else { return Some(Turn::Stop(Some(ticket))) };
                self.aides.review(&self.post, &due.card).await;
                if self.shelve(&due).await.is_err() {
                    self.end_spares(|_| true).await;
                    return Some(self.afresh("files that it lost could not be deleted", ticket).await);
                }
                let stands = |cell: &Cell| cell.standing(&due);
                self.end_spares(|cell| stands(cell) == Standing::Revoked).await;
                let own = run.and_then(|run| run.cell.clone());
                let own_standing = own.as_deref().map(stands);
                if own_standing == Some(Standing::Revoked) {
                    return Some(self.afresh("it lost a folder", ticket).await);
                }
                if run.is_some_and(|run| run.package != due.card.spec.package) {
                    self.end_spares(|_| true).await;
                    return Some(self.afresh("it was updated", ticket).await);
                }
                if due.card.spec.unfinished.is_some() {
                    return Some(self.afresh("it is not to run for now", ticket).await);
                }
                for cell in self.spares.iter().filter_map(Weak::upgrade).chain(own) {
                    cell.set_listeners(due.loopbacks.clone(), due.sockets.clone()).await;
                    cell.pause(due.card.spec.paused).await;
                }
                run.inspect(|run| run.pause_host(due.card.spec.paused));
                let is_behind = own_standing == Some(Standing::Behind);
                // A card that is down, or not up yet, has nothing to lose, and the change may be what it lacked.
                if run.is_none() || (is_behind && *self.state.borrow() != State::Ready) {
                    return Some(self.afresh("it was given more", ticket).await);
                }
                let _ = self
                    .post
                    .shared
                    .router
                    .with(move |router| router.presence(card).map(|it| it.restart_owed = is_behind))
                    .await;
                None
            }
            Some(Order::Aide(need)) => {
                if run.is_some() {
                    self.aides.provide(&self.post, need).await;
                }
                None
            }
            Some(Order::Lend(borrower)) => {
                let _ = borrower.send(self.lend(run).await);
                None
            }
        }
    }

    /// Brings an agent's shelf in line with its arrows. After a failure, none of its sandboxes may run.
    async fn shelve(&mut self, due: &Due) -> Result<(), String> {
        let has_shelf = due.plan.is_some() && self.post.kind.takes.contains(&Gift::Tools);
        if !has_shelf || self.shelved.as_ref() == Some(&due.shelf) {
            return Ok(());
        }
        let (shared, card, wanted) = (self.post.shared.clone(), self.post.card, due.shelf.clone());
        let mut held = self.shelved.take().unwrap_or_default();
        let arranged = crate::blocking(move || {
            let troubles = shelf::arrange(&shared.home, card, shared.copy_package, &mut held, &wanted);
            Ok((
                held,
                troubles.map_err(|error| format!("the folder for its skills cannot be arranged: {error}"))?,
            ))
        });
        let (held, troubles) = arranged.await?;
        self.shelved = Some(held);
        self.post
            .shared
            .router
            .run(move |router| troubles.iter().for_each(|it| router.remark(card, it)))
            .await;
        Ok(())
    }

    /// The next start is one that the user caused, so earlier failures are forgotten.
    async fn afresh(&mut self, reason: &'static str, ticket: Ticket) -> Turn {
        self.backoff = Backoff::default();
        let card = self.post.card;
        let forget = self.post.shared.router.with(move |router| {
            let presence = router.presence(card)?;
            (presence.problem, presence.failing, presence.offered) = (None, false, None);
            Ok(())
        });
        let _ = forget.await;
        Turn::Again(reason, Some(ticket))
    }

    async fn lend(&mut self, run: Option<&Run>) -> Result<Arc<Cell>, String> {
        let due = self.post.due().await?;
        if let Some(cell) =
            run.and_then(|run| run.cell.as_ref()).filter(|cell| cell.standing(&due) == Standing::Current)
        {
            return Ok(cell.clone());
        }
        let cell = Cell::open(&self.post, due).await?;
        self.spares.retain(|spare| spare.strong_count() > 0);
        self.spares.push(Arc::downgrade(&cell));
        Ok(cell)
    }

    async fn end_spares(&self, test: impl Fn(&Cell) -> bool) {
        for cell in self.spares.iter().filter_map(Weak::upgrade).filter(|cell| test(cell)).collect::<Vec<_>>()
        {
            cell.close().await;
        }
    }
}
