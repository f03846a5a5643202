//! What a sandbox did to its files, found from outside it. Nothing here runs on the router's thread.
//!
//! A witness lists the writable folders before the first program starts. It lists them again when a turn or a
//! command ends, and once more when the sandbox is gone.

mod autorun;
mod listing;
mod transcripts;

use std::{
    path::PathBuf,
    sync::{Arc, Mutex},
    time::Duration,
};

use listing::{Change, Ground, Listing};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep_until, timeout},
};
use transcripts::Archive;
use wire::{
    canvas::Card,
    ids::{CardId, Name},
    plan::{HOME, Plan},
    record::{Entry, KERNEL, Verdict},
    time::Time,
};

use crate::{Shared, blocking, mutex::lock, vault::Secrets};

/// A file system that does not answer holds nothing up for longer.
const PATIENCE: Duration = Duration::from_secs(20);
/// After a look comes a pause of this many times its length, and at least so long.
const PAUSE: (u32, Duration) = (4, Duration::from_millis(500));
/// A CLI may say that its turn is over before it has written its transcript.
const WRITING: Duration = Duration::from_secs(1);
/// The news of a turn's start takes a moment, in which the agent already works.
const NEWS_MS: u64 = 1000;
/// A record's list fits in the content that the log keeps.
const LIST_BYTES: usize = 3500;
/// For each sort of change in one look.
const LISTS: usize = 16;

/// What a card leaves in its private home that is worth keeping track of. Both are relative to that home.
#[derive(Default)]
pub struct Traces {
    pub clone: Option<PathBuf>,
    pub transcripts: Vec<PathBuf>,
}

/// Nothing for a card that is not to be watched. It may block.
pub type FindTraces = fn(&Card, &wire::home::Home) -> Option<Traces>;

pub(crate) struct Witness {
    signals: Arc<Signals>,
    /// Its task holds a receiver until it has had its last look.
    closing: watch::Sender<bool>,
}

#[derive(Default)]
struct Signals {
    due: Notify,
    turn: Mutex<Turn>,
}

#[derive(Default)]
struct Turn {
    is_on: bool,
    /// The start of the first turn since the last look.
    began: Option<Time>,
}

struct Watch {
    shared: Arc<Shared>,
    card: (CardId, Name, Name),
    has_turns: bool,
    signals: Arc<Signals>,
    ground: Arc<Ground>,
    listing: Arc<Listing>,
    gap: Option<String>,
    archive: Arc<Mutex<Archive>>,
}

async fn patiently<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> Result<T, String> {
    let done = timeout(PATIENCE, blocking(move || Ok(job()))).await;
    done.unwrap_or_else(|_| Err("the file system did not answer".into()))
}

impl Witness {
    /// `sealed` are the `.git` entries that the sandbox cannot write.
    pub(crate) async fn open(
        shared: &Arc<Shared>,
        card: &Card,
        plan: &Plan,
        sealed: &[PathBuf],
        secrets: Arc<Secrets>,
    ) -> Option<Self> {
        let (find, subject, home) = (shared.traces, card.clone(), shared.home.clone());
        let traces = patiently(move || find(&subject, &home)).await.ok()??;
        let folders = plan.folders.iter().filter(|folder| folder.write).map(|folder| folder.path.clone());
        let ground = Arc::new(Ground {
            roots: folders.chain(traces.clone.iter().map(|clone| plan.home.join(clone))).collect(),
            passed_over: plan.hidden.iter().chain(sealed).cloned().collect(),
        });
        if ground.roots.is_empty() && traces.transcripts.is_empty() {
            return None;
        }
        let first = ground.clone();
        let listing =
            patiently(move || Listing::take(&first)).await.unwrap_or_else(|_| Listing::blind(&ground));
        let archive = Archive::new(&shared.home, card.id, &traces.transcripts, secrets);
        let (signals, (closing, closed)) = (Arc::new(Signals::default()), watch::channel(false));
        let watch = Watch {
            shared: shared.clone(),
            card: (card.id, card.workspace.clone(), card.name.clone()),
            has_turns: plan.env.contains_key(wire::plan::TOKEN_VARIABLE),
            signals: signals.clone(),
            ground,
            listing: Arc::new(listing),
            gap: None,
            archive: Arc::new(Mutex::new(archive)),
        };
        tokio::spawn(watch.keep(closed));
        Some(Self { signals, closing })
    }

    /// A turn begins, goes on, or ends.
    pub(crate) fn turn(&self, is_on: bool) {
        let mut turn = lock(&self.signals.turn);
        if is_on {
            turn.began.get_or_insert_with(Time::now);
        } else if turn.is_on {
            self.look_soon();
        }
        turn.is_on = is_on;
    }

    pub(crate) fn look_soon(&self) {
        self.signals.due.notify_one();
    }

    /// Returns after a last look. None of the sandbox's processes may be left.
    pub(crate) async fn close(&self) {
        self.closing.send_replace(true);
        self.closing.closed().await;
    }
}

impl Watch {
    async fn keep(mut self, mut closed: watch::Receiver<bool>) {
        let (mut rested, mut written) = (Instant::now(), None);
        loop {
            let signals = self.signals.clone();
            let is_due = async {
                sleep_until(rested).await;
                signals.due.notified().await;
            };
            let (files, is_last) = tokio::select! {
                biased;
                _ = closed.wait_for(|closed| *closed) => (true, true),
                () = sleep_until(written.unwrap_or(rested)), if written.is_some() => (false, false),
                () = is_due => (true, false),
            };
            let start = Instant::now();
            if files {
                self.look().await;
                written.get_or_insert(start + WRITING);
            }
            if !files || is_last {
                self.copy_transcripts().await;
                written = None;
            }
            if is_last {
                return;
            }
            rested = Instant::now() + (start.elapsed() * PAUSE.0).max(PAUSE.1);
        }
    }

    fn entry(&self, op: &str, reason: impl ToString) -> Entry {
        let (_, workspace, name) = &self.card;
        Entry::new(KERNEL, name, op, Verdict::Allow).within(workspace).because(reason)
    }

    async fn look(&mut self) {
        let began = {
            let mut turn = lock(&self.signals.turn);
            if turn.is_on { turn.began } else { turn.began.take() }
        };
        let (ground, before) = (self.ground.clone(), self.listing.clone());
        let looked = patiently(move || {
            let now = Listing::take(&ground);
            (now.changes_since(&before), now)
        });
        let (changes, now) = match looked.await {
            Ok(looked) => looked,
            Err(why) => {
                return self.write(vec![(self.entry("observed.gap", why), String::new())], None).await;
            }
        };
        // It is told for each turn, and otherwise when it is news.
        let gap = now.gap().filter(|gap| began.is_some() || self.gap.as_ref() != Some(gap));
        let hidden = now.closed.difference(&self.listing.closed).next().map(|folder| {
            let folder = wire::text::visible(&folder.to_string_lossy()).into_owned();
            format!(
                "a folder that {} can write was closed to listing, so changes in it go unseen: {folder}",
                self.card.2
            )
        });
        (self.gap, self.listing) = (now.gap(), Arc::new(now));

        let home = self.shared.home.card(self.card.0);
        let runs = |change: &&Change| change.is_run && !change.path.starts_with(&home);
        let when = |change: &Change| match began {
            _ if !self.has_turns => "while it could write there",
            Some(began) if change.time.is_none_or(|time| time.0 + NEWS_MS >= began.0) => "during a turn",
            _ => "outside its turns",
        };
        let line = |change: &Change| {
            let inner = change.path.strip_prefix(&home).map(|inner| PathBuf::from(HOME).join(inner));
            let path = inner.as_ref().unwrap_or(&change.path).to_string_lossy();
            format!("{} {}\n", change.how, wire::text::clip(&wire::text::visible(&path), LIST_BYTES / 2))
        };
        let mut sorts = std::collections::BTreeMap::<_, Vec<&Change>>::new();
        for change in &changes {
            let op = if runs(&change) { "observed.autorun" } else { "observed.files" };
            sorts.entry((op, when(change))).or_default().push(change);
        }
        let mut records = Vec::new();
        for ((op, when), changes) in sorts {
            let (lists, left_out) = lists(changes.into_iter().map(line));
            records.extend(lists.into_iter().map(|list| (self.entry(op, when), list)));
            let unlisted = format!("{left_out} more files changed {when}, and are not listed");
            records.extend((left_out > 0).then(|| (self.entry("observed.gap", unlisted), String::new())));
        }
        records.extend(gap.map(|gap| (self.entry("observed.gap", gap), String::new())));
        let alarming: Vec<_> = changes.iter().filter(runs).map(|change| change.path.as_path()).collect();
        self.write(records, autorun::notice(&self.card.2, &alarming)).await;
        self.write(Vec::new(), hidden).await;
    }

    async fn copy_transcripts(&self) {
        let archive = self.archive.clone();
        let copies = patiently(move || lock(&archive).update()).await.unwrap_or_else(|why| vec![Err(why)]);
        let record = |copy: Result<transcripts::Copy, String>| match copy {
            Ok(copy) => (self.entry("transcript.keep", &copy), copy.json()),
            Err(why) => (self.entry("transcript.gap", why), String::new()),
        };
        self.write(copies.into_iter().map(record).collect(), None).await;
    }

    async fn write(&self, records: Vec<(Entry, String)>, notice: Option<String>) {
        let card = self.card.0;
        if records.is_empty() && notice.is_none() {
            return;
        }
        let written = self.shared.router.run(move |router| {
            records.into_iter().for_each(|(entry, content)| router.ledger.note(entry, content.as_bytes()));
            if let Some(notice) = notice.filter(|_| router.canvas.node(card).is_some()) {
                let notice = router.ledger.masked(&notice);
                router.notice(card, &notice);
            }
        });
        written.await;
    }
}

/// Packs lines into the contents of records, and counts those that do not fit.
fn lists(mut lines: impl ExactSizeIterator<Item = String>) -> (Vec<String>, usize) {
    let mut lists: Vec<String> = Vec::new();
    while let Some(line) = lines.next() {
        let is_full = lists.len() == LISTS;
        match lists.last_mut().filter(|list| list.len() + line.len() <= LIST_BYTES) {
            Some(list) => list.push_str(&line),
            None if is_full => return (lists, lines.len() + 1),
            None => lists.push(line),
        }
    }
    (lists, 0)
}
