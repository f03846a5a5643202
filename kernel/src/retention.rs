//! Holds the log to the user's limits. It looks only after records were written, so an idle kernel stays asleep.

use std::{
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::sync::{Mutex, Notify};
use wire::{
    canvas::Change,
    history::{Keeping, Retention},
    record::{Entry, KERNEL, USER, Verdict},
    time::Time,
};

use crate::{
    Shared, blocking,
    log::{excess, files, prune},
};

const PAUSE: Duration = Duration::from_secs(1);
/// Between two looks at the records' age, and after a failure.
const LONG_PAUSE: Duration = Duration::from_secs(450);

#[derive(Default)]
pub(crate) struct Pruner {
    /// When the age was last looked at. Whoever prunes holds this.
    turn: Mutex<Option<Instant>>,
    problem: Mutex<Option<String>>,
    wake: Notify,
}

impl Pruner {
    /// Has it look now, also in the pause after a failure.
    pub(crate) fn wake(&self) {
        self.wake.notify_one();
    }
}

pub(crate) async fn enforce(shared: Arc<Shared>) -> Result<(), String> {
    let mut written = shared.router.with(|router| Ok(router.ledger.log.watch())).await?;
    loop {
        if shared.router.with(|router| Ok(router.canvas.retention)).await? == Retention::default() {
            shared.pruner.wake.notified().await;
            continue;
        }
        written.mark_unchanged();
        let pause = if prune(&shared).await { PAUSE } else { LONG_PAUSE };
        let due = async {
            let written = written.changed().await;
            tokio::time::sleep(pause).await;
            written
        };
        tokio::select! {
            due = due => due.map_err(|_| "the log is closed")?,
            () = shared.pruner.wake.notified() => {}
        }
    }
}

/// Shows the setting, or changes it and prunes what is over it.
pub(crate) async fn keeping(shared: &Shared, new: Option<Retention>) -> Result<Keeping, String> {
    if let Some(retention) = new {
        retention.check()?;
        let entry = Entry::new(USER, KERNEL, "log.retention", Verdict::Allow);
        let entry = entry.because(format!("keep {retention}"));
        let mut turn = shared.pruner.turn.lock().await;
        shared.router.with(move |router| router.commit(entry, Change::PutRetention(retention))).await?;
        *turn = None;
        drop(turn);
        shared.pruner.wake();
        prune(shared).await;
    }
    let now = shared.router.with(|router| Ok((router.canvas.retention, router.canvas.pruned.clone())));
    let ((retention, pruned), folder) = (now.await?, shared.home.log());
    let size = move || files::hold(&folder).and_then(|_hold| excess::size(&folder));
    let bytes = blocking(move || size().map_err(|error| format!("cannot read the log: {error}"))).await?;
    Ok(Keeping { retention, bytes, pruned, problem: shared.pruner.problem.lock().await.clone() })
}

/// Says whether it went well.
async fn prune(shared: &Shared) -> bool {
    let mut aged = shared.pruner.turn.lock().await;
    let problem = try_prune(shared, &mut aged).await.err();
    let problem = problem.inspect(|problem| tracing::error!("cannot prune the log: {problem}"));
    *aged = aged.filter(|_| problem.is_none());
    let mut shown = shared.pruner.problem.lock().await;
    *shown = problem;
    shown.is_none()
}

async fn try_prune(shared: &Shared, aged: &mut Option<Instant>) -> Result<(), String> {
    let now = shared.router.with(|router| {
        Ok((router.canvas.retention, router.canvas.pruned.clone(), router.ledger.log.head().seq))
    });
    let (Retention { seconds, bytes }, before, head) = now.await?;
    let seconds = seconds.filter(|_| aged.is_none_or(|then| then.elapsed() >= LONG_PAUSE));
    *aged = seconds.map(|_| Instant::now()).or(*aged);
    let over = on_files(shared, move |folder| {
        if !prune::unfinished(folder).is_empty() {
            files::hold_alone(folder).and_then(|_hold| prune::recover(folder))?;
        }
        let by_size = bytes.map(|bytes| excess::by_size(folder, bytes)).transpose()?;
        let by_age = seconds.map(|seconds| excess::by_age(folder, seconds, Time::now())).transpose()?;
        Ok(by_size.flatten().max(by_age.flatten()))
    });
    let done = before.as_ref().map_or(0, |before| before.head.seq);
    let Some(through) = over.await?.map(|seq| seq.min(head)).filter(|seq| *seq > done) else { return Ok(()) };
    let through = on_files(shared, move |folder| prune::within_room(folder, done, through)).await?;

    shared.router.run(move |router| router.ledger.log.close_file_of(through)).await;
    let logged = async {
        let prepared = on_files(shared, move |folder| {
            Ok((prune::prepare(folder, before.as_ref(), through)?, files::hold_alone(folder)?))
        });
        let (pruned, hold) = prepared.await?;
        let entry = Entry::new(KERNEL, KERNEL, "log.prune", Verdict::Allow).because(&pruned);
        shared.router.with(|router| router.commit(entry, Change::Prune(pruned))).await.map(|_| hold)
    };
    let logged = logged.await;
    on_files(shared, move |folder| match logged {
        Ok(_hold) => prune::finish(folder, through),
        Err(reason) => {
            prune::abandon(folder, through);
            Err(io::Error::other(reason))
        }
    })
    .await
}

async fn on_files<T: Send + 'static>(
    shared: &Shared,
    job: impl FnOnce(&std::path::Path) -> io::Result<T> + Send + 'static,
) -> Result<T, String> {
    let folder = shared.home.log();
    blocking(move || job(&folder).map_err(|error| error.to_string())).await
}
