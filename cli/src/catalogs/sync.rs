//! `quiver catalog sync`. Each download runs in a temporary card that has only its source's host.

use std::{
    fs::{File, TryLockError},
    io,
    time::Duration,
};

use catalog::{
    index::{Catalog, Index},
    sync::{Intake, Progress, download},
};
use wire::home::Home;

use super::{Outcome, sources};
use crate::{
    Result,
    errand::{self, Errand, Job},
    output,
    session::Session,
};

const PATIENCE: Duration = Duration::from_secs(3600);
const OUTPUT_BYTES: u64 = 2 << 30;

/// One catalog's failure does not stop the others.
pub(super) async fn run(session: &Session, home: &Home, chosen: &[Catalog]) -> Result<()> {
    let (mut outcomes, mut failures) = (Vec::new(), Vec::new());
    for catalog in Catalog::ALL {
        if chosen.contains(&catalog) || chosen.is_empty() && sources::get(home, catalog)?.is_some() {
            match one(session, home, catalog).await {
                Ok(outcome) => outcomes.push(outcome),
                Err(error) => failures.push(error.to_string()),
            }
        }
    }
    session.show(&outcomes, || outcomes.iter().map(Outcome::sentence).for_each(output::line))?;
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}

pub(super) async fn one(session: &Session, home: &Home, catalog: Catalog) -> Result<Outcome> {
    if catalog == Catalog::Cards {
        return super::cards::sync(session, home).await;
    }
    let off = || format!("{catalog} has no source; `quiver catalog source {catalog} default` gives it one");
    let source = sources::get(home, catalog)?.ok_or_else(off)?;
    let lock = File::create(home.path().join(format!("catalog-{catalog}.lock")))?;
    if let Err(TryLockError::WouldBlock) = lock.try_lock() {
        return Err(format!("another sync of {catalog} is running; wait for it").into());
    }
    let mut index = Index::open(home)?;
    let progress = Progress::of(&index, catalog)?.resume(&source);
    let job = Job::step("the sync", &["sync-catalog", catalog.name(), &serde_json::to_string(&progress)?]);
    let job = Job { output_bytes: OUTPUT_BYTES, patience: PATIENCE, ..job };
    let errand = Errand { hosts: sources::hosts(&source)?, ..Errand::named("sync") };
    let mut intake = Intake::new(&mut index, catalog, progress);
    let ran = errand.with(session, async |card| card.run(&job, io::empty(), &mut intake).await).await;
    let outcome = Outcome { catalog, tally: intake.tally, entries: index.count(catalog)? };
    outcome.warn();
    if let Err(error) = ran {
        let next = format!("what came is kept, and `quiver catalog sync {catalog}` goes on from there");
        return Err(format!("{catalog} was not synced to its end: {error}\n  {next}").into());
    }
    Ok(outcome)
}

/// `quiver internal sync-catalog`, inside the sandbox.
pub(crate) fn inside(catalog: Catalog, progress: &str) -> Result<()> {
    let news = |rows| errand::progress(format_args!("{catalog}: {rows} rows so far"));
    Ok(download(catalog, &serde_json::from_str(progress)?, io::stdout().lock(), news)?)
}
