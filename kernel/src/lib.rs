//! The kernel: it knows cards, arrows, messages, approvals, storage and the log, and parses nothing foreign.
//!
//! Read [`router`] first. [`keeper`] supervises the cards, [`control`] serves the user's clients, and
//! [`ledger`] keeps the log and the store in step.

#![forbid(unsafe_code)]

mod asks;
pub mod backup;
mod clock;
mod control;
mod crowd;
mod drawers;
mod keeper;
mod ledger;
mod log;
mod logins;
mod mask;
mod meter;
mod outbox;
mod outside;
mod packages;
mod plugin;
mod retention;
mod router;
mod shared;
mod snapshot;
mod store;
mod tombstones;
mod vault;
mod witness;

use std::{
    fs::{self, File, TryLockError},
    pin::Pin,
    sync::Arc,
    time::Duration,
};

pub use control::checks::{check_paths, check_secrets};
pub use outside::hash_file;
pub use packages::{CopyPackage, SweepPackages};
use policy::Canvas;
pub use router::check_socket;
use tokio::signal::unix::{SignalKind, signal};
pub use vault::{FindKeyring, Keyring};
use wire::{
    ask::Wanted,
    canvas::{Card, Spec, Toolchain},
    home::Home,
    host::Network,
    kind::Kind,
    mutex,
    record::{Entry, KERNEL, Verdict},
    time::Time,
    usage::{Meter, Prices},
};
pub use witness::{FindTraces, Traces};

use crate::{
    ledger::Ledger,
    router::{Handle, Router},
    shared::Shared,
};

/// Readies a sandbox's plan for its sites that have a token, and makes their certificates.
pub type Equip = fn(&[Card], &mut wire::plan::Plan) -> Result<Vec<wire::credential::Front>, String>;

pub struct Config {
    pub home: Home,
    pub kinds: Vec<Kind>,
    /// What every program gets: the user's name, language and certificates.
    pub ambient: Toolchain,
    /// The user's proxy settings.
    pub network: Network,
    /// Reads the certificates that the user trusts, as PEM.
    pub certificates: fn() -> String,
    pub equip: Equip,
    pub keyring: FindKeyring,
    pub meter: fn(&Card) -> Meter,
    /// Reads the price list as it is now.
    pub prices: fn(&Home) -> Prices,
    pub copy_package: CopyPackage,
    pub sweep_packages: SweepPackages,
    pub draft: Draft,
    pub search: Search,
    pub traces: FindTraces,
}

/// The spec of a card that `maker` wants, which must hold no more than `maker` does, or nothing if only the user
/// can add it. The secrets that it names are copied from `maker`. It may block.
pub type Draft = fn(&Home, maker: &Card, &Wanted) -> Result<Option<Spec>, String>;
/// What a catalog has for a text, as JSON. It may block.
pub type Search = fn(&Home, catalog: &str, query: &str) -> Result<String, String>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("another kernel is using this state folder")]
    Taken,
    #[error("{0}")]
    Failed(String),
}

impl From<String> for Error {
    fn from(reason: String) -> Self {
        Self::Failed(reason)
    }
}

/// Serves until SIGTERM or SIGINT, and returns when every process is gone. `ready` is called once clients can
/// connect.
///
/// It is boxed for the reason that [`wire::host::Running`] gives.
pub fn run<'a>(
    config: Config,
    ready: Box<dyn FnOnce() + 'a>,
) -> Pin<Box<dyn Future<Output = Result<(), Error>> + 'a>> {
    Box::pin(serve(config, ready))
}

async fn serve(mut config: Config, ready: impl FnOnce()) -> Result<(), Error> {
    let home = config.home.clone();
    let _lock = lock(&home)?;
    confine::shield().map_err(|error| error.to_string())?;
    let on = |kind| signal(kind).map_err(|error| format!("cannot handle signals: {error}"));
    let (mut terminate, mut interrupt) = (on(SignalKind::terminate())?, on(SignalKind::interrupt())?);
    // With a handler, a write past a file size limit is an error like a full disk, and does not end the kernel.
    let _too_large = on(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;

    let mut canvas = Canvas::new(std::mem::take(&mut config.kinds));
    backup::finish(&home)
        .map_err(|error| format!("cannot complete a restore in {}: {error}", home.path().display()))?;
    let (ledger, changes) = Ledger::open(&home)?;
    changes.into_iter().for_each(|change| canvas.apply(change));
    let (handle, prepared) = Handle::prepare();
    let shared = Arc::new(Shared::new(config, handle.clone())?);
    let socket = control::Socket::bind(&home)?;
    let mut actor = prepared.spawn(Router::new(shared.clone(), canvas, ledger));
    control::remove_temporary(&shared, |_| true).await;
    if let Err(error) = control::litter::sweep(&shared).await {
        tracing::warn!("cannot delete what is left of removed cards: {error}");
    }
    packages::sweep(&shared);
    ready();

    let outcome = tokio::select! {
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
        () = socket.serve(&shared) => Ok(()),
        failure = expire_arrows(&handle) => failure,
        failure = retention::enforce(shared.clone()) => failure,
        failure = shared.keep_spawner() => failure,
        _ = &mut actor => Err("the policy actor ended, and nothing may run without it".into()),
    };
    drop(socket);
    let _ = fs::remove_file(home.socket());
    if let Ok(effects) = handle.with(|router| Ok(router.stop_all())).await {
        let _ = tokio::time::timeout(Duration::from_secs(5), effects.settled()).await;
    }
    shared.spawner().stop().await;
    let close = handle.with(|router| {
        router.ledger.note(Entry::new(KERNEL, KERNEL, "kernel.stop", Verdict::Allow), &[]);
        router.ledger.save();
        router.ledger.log.flush().map_err(|error| format!("cannot flush the log: {error}"))
    });
    Ok(outcome.and(close.await)?)
}

/// Clients look at the file. The folder is locked too, since the file could be deleted.
fn lock(home: &Home) -> Result<[File; 2], Error> {
    let failed = |error| Error::Failed(format!("cannot lock {}: {error}", home.lock().display()));
    let file = File::options().write(true).create(true).truncate(false).open(home.lock()).map_err(failed)?;
    let both = [File::open(home.path()).map_err(failed)?, file];
    match both.iter().try_for_each(File::try_lock) {
        Ok(()) => Ok(both),
        Err(TryLockError::WouldBlock) => Err(Error::Taken),
        Err(TryLockError::Error(error)) => Err(failed(error)),
    }
}

async fn expire_arrows(router: &Handle) -> Result<(), String> {
    // Timers stand still while the machine sleeps, and the clock may be set, so a long wait is made of short ones.
    const LONGEST_WAIT: Duration = Duration::from_secs(10);
    let mut expiry = router.with(|router| Ok(router.expiry.subscribe())).await?;
    loop {
        let wait = expiry.borrow_and_update().map(|next| Time::now().until(next).min(LONGEST_WAIT));
        tokio::select! {
            changed = expiry.changed() => changed.map_err(|_| "the policy actor ended")?,
            () = tokio::time::sleep(wait.unwrap_or_default()), if wait.is_some() => router.run(Router::expire).await,
        }
    }
}

/// Runs something that may block, away from the router's thread.
async fn blocking<T: Send + 'static>(
    job: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    tokio::task::spawn_blocking(job).await.unwrap_or_else(|error| Err(format!("a fault in Quiver: {error}")))
}

fn random<const BYTES: usize>() -> Result<[u8; BYTES], String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(|error| format!("the system has no random numbers: {error}"))?;
    Ok(bytes)
}
