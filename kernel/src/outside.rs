//! Cards whose calls run one of the user's own commands, unconfined. A run lasts no longer than its call.

mod tampering;

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    fs::File,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use policy::decide::Party;
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use sha2::{Digest, Sha256};
use tokio::{io::AsyncReadExt, net::unix::pipe, sync::oneshot, task::AbortHandle};
use wire::{
    canvas::Card,
    control::CardRef,
    host::{Down, Outcome, Up},
    ids::{CallId, CardId},
    link::Frame,
    outside::{Choice, Choose, Job, OUTPUT_BYTES, WATCHED},
    record::{Entry, Verdict},
};

use self::tampering::Stamps;
use crate::{Shared, outbox::Outbox, router::PortId};

const WATCHED_BYTES: u64 = 16 << 20;
/// As much as the log keeps of one record's content.
const RECORD_BYTES: usize = 4096;
/// Questions that are remembered. A call whose question was forgotten fails when it is approved.
const QUESTIONS: usize = 256;
/// How long output may still come after the command has ended.
const LAST_WORDS: Duration = Duration::from_millis(500);

type Hashes = BTreeMap<PathBuf, String>;

struct Desk {
    shared: Arc<Shared>,
    port: PortId,
    /// By the command's name. Dropping the sender ends the run.
    running: HashMap<String, (CallId, oneshot::Sender<()>)>,
    /// The calls that went back to the user, each with the files as they were then.
    asked: VecDeque<(CallId, Job, Hashes)>,
}

/// Serves a card's outbox until the handle is aborted, which ends its runs.
pub(crate) fn start(choose: Choose, shared: Arc<Shared>, port: PortId, outbox: Outbox) -> AbortHandle {
    let mut desk = Desk { shared, port, running: HashMap::new(), asked: VecDeque::new() };
    let serve = async move {
        let mut card = None;
        loop {
            let frame = outbox.next().await;
            match (frame.header, &card) {
                (Down::Own(own), _) => card = Some(own),
                (Down::Cancel { id }, _) => desk.running.retain(|_, (call, _)| *call != id),
                (Down::Call { id, tool, caller, .. }, Some(card)) => {
                    let asked = desk.asked.iter().position(|(call, ..)| *call == id);
                    let (choice, accepted) = match asked.and_then(|at| desk.asked.remove(at)) {
                        Some((_, job, hashes)) => (Ok(Choice::Run(job)), Some(hashes)),
                        None => (choose(card, &tool, &frame.payload), None),
                    };
                    let answer = match choice {
                        Ok(Choice::Say(text)) => Some(Ok(text)),
                        Ok(Choice::Run(job)) => {
                            desk.begin(card, (id, caller), job, accepted).await.err().map(Err)
                        }
                        Err(reason) => Some(Err(reason)),
                    };
                    if let Some(answer) = answer {
                        reply(&desk.shared, port, id, answer).await;
                    }
                }
                _ => {}
            }
        }
    };
    tokio::spawn(serve).abort_handle()
}

impl Desk {
    /// `accepted` is what the user has just said yes to.
    async fn begin(
        &mut self,
        card: &Card,
        (id, caller): (CallId, Option<CardId>),
        job: Job,
        accepted: Option<Hashes>,
    ) -> Result<(), String> {
        self.running.retain(|_, (_, stop)| !stop.is_closed());
        if self.running.contains_key(&job.name) {
            return Err(format!("{} is running already; wait for it to end", job.name));
        }
        let (shared, port) = (self.shared.clone(), self.port);
        let known: Hashes = match accepted {
            Some(accepted) => {
                let json = serde_json::to_string(&accepted).map_err(|error| error.to_string())?;
                let card = CardRef::from(card);
                shared.router.with(move |router| router.set(&card, WATCHED.into(), Some(json))).await?;
                accepted
            }
            None => serde_json::from_str(card.spec.settings.get(WATCHED).map_or("{}", String::as_str))
                .map_err(|error| format!("its watched files cannot be read: {error}; add the card again"))?,
        };
        let paths: Vec<_> = known.keys().cloned().collect();
        let (stamps, now) = crate::blocking(move || {
            // First, so that no change can fall between the two.
            let stamps = Stamps::of(&paths);
            let hashes = paths.into_iter().map(|path| hash_file(&path).map(|hash| (path, hash)));
            Ok((stamps, hashes.collect::<Result<Hashes, String>>()?))
        })
        .await?;
        let changed = now.iter().filter(|(path, hash)| known.get(*path) != Some(*hash));
        let changed: Vec<_> = changed.map(|(path, _)| path.display().to_string()).collect();
        if !changed.is_empty() {
            let doubt = format!("{} changed, and `{}` runs unconfined", changed.join(", "), job.line);
            let shown =
                serde_json::json!({"name": job.name, "runs_unconfined": job.line, "changed_files": changed});
            self.asked.push_back((id, job, now));
            self.asked.drain(..self.asked.len().saturating_sub(QUESTIONS));
            shared.router.run(move |router| router.ask_again(id, doubt, shown.to_string().into())).await;
            return Ok(());
        }

        let (own, name, line) = (card.id, job.name.clone(), job.line.clone());
        let recorded = shared.router.with(move |router| {
            let (by, arrow) = (caller.map_or(Party::User, Party::Card), router.arrow_of_call(id)?);
            let entry = router.entry(by, Party::Card(own), "command.run", Verdict::Allow);
            let entry = Entry { tool: Some(name), arrow, ..entry }.because(format!("unconfined: {line}"));
            let follows = Some(router.ledger.record(entry.clone(), line.as_bytes())?);
            Ok(Entry { follows, from: entry.to.clone(), to: entry.from.clone(), ..entry })
        });
        let (entry, (stop, mut stopped)) = (recorded.await?, oneshot::channel());
        self.running.insert(job.name.clone(), (id, stop));
        tokio::spawn(async move {
            let mut output = Output::default();
            let ending = run(&shared, job, &mut output, &mut stopped).await;
            drop(stopped);
            let (text, mut said) = (output.text(), ending.clone().unwrap_or_else(|reason| reason));
            for path in crate::blocking(move || Ok(stamps.changed())).await.unwrap_or_default() {
                said += &format!("; {} changed after it was checked", path.display());
            }
            let answer = format!("{said}\n{text}");
            let log = shared.router.run(move |router| {
                for part in router.ledger.masked(&text).as_bytes().chunks(RECORD_BYTES) {
                    router
                        .ledger
                        .note(Entry { op: "command.output".into(), reason: None, ..entry.clone() }, part);
                }
                router.ledger.note(Entry { op: "command.end".into(), ..entry }.because(said), &[]);
            });
            log.await;
            reply(&shared, port, id, if ending.is_ok() { Ok(answer) } else { Err(answer) }).await;
        });
        Ok(())
    }
}

async fn reply(shared: &Shared, port: PortId, id: CallId, answer: Result<String, String>) {
    let (outcome, text) = answer.map_or_else(|why| (Outcome::Failed, why), |text| (Outcome::Text, text));
    shared.router.hear(port, Frame::new(Up::Reply { id, outcome }, text)).await;
}

/// Says how it ended.
async fn run(
    shared: &Shared,
    job: Job,
    output: &mut Output,
    stop: &mut oneshot::Receiver<()>,
) -> Result<String, String> {
    let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        name.into_string().ok().zip(value.into_string().ok())
    };
    let mut env: BTreeMap<_, _> = std::env::vars_os().filter_map(text).chain(job.env).collect();
    let writable = shared.router.with(|router| Ok(tampering::writable_folders(&router.canvas))).await?;
    let path = env.remove("PATH").unwrap_or_default();
    let (path, left_out) = crate::blocking(move || Ok(tampering::safe_path(&path, &writable))).await?;
    env.insert("PATH".into(), path);
    for entry in left_out {
        output.kept.extend(format!("[{entry} is left out of PATH, since a card can write there]\n").bytes());
    }
    let run = confine::Run {
        command: vec!["/bin/sh".into(), "-c".into(), job.line],
        env,
        workdir: job.workdir,
        stdio: confine::Stdio::Pipes,
    };
    let (process, child, pipe) = shared.spawner().outside(&run).await.map_err(|error| error.to_string())?;
    let mut pipe = pipe::Receiver::from_owned_fd(pipe).map_err(|error| error.to_string())?;
    let ending = loop {
        tokio::select! {
            biased;
            _ = &mut *stop => break Err("it was stopped, since its call, its arrow or its card is gone".into()),
            status = child.exited() => break Ok(format!("exit status {status}")),
            true = output.read(&mut pipe) => {}
        }
    };
    process.kill().await;
    let _ = tokio::time::timeout(LAST_WORDS, async { while output.read(&mut pipe).await {} }).await;
    ending
}

/// The end of what a command printed.
#[derive(Default)]
struct Output {
    kept: VecDeque<u8>,
    dropped: u64,
}

impl Output {
    /// False at the end. Safe to cancel.
    async fn read(&mut self, pipe: &mut pipe::Receiver) -> bool {
        let mut buffer = Vec::with_capacity(OUTPUT_BYTES);
        let length = pipe.read_buf(&mut buffer).await.unwrap_or(0);
        self.kept.extend(&buffer);
        self.dropped += self.kept.drain(..self.kept.len().saturating_sub(OUTPUT_BYTES)).len() as u64;
        length > 0
    }

    fn text(mut self) -> String {
        let cut = if self.dropped > 0 {
            format!("[the first {} bytes are left out]\n", self.dropped)
        } else {
            String::new()
        };
        cut + &String::from_utf8_lossy(self.kept.make_contiguous())
    }
}

/// The hash of a watched file. One that is missing has its own, so that its return is a change too.
pub fn hash_file(path: &Path) -> Result<String, String> {
    let read = || {
        // Opening a pipe would wait for a writer. A link such as /proc/self/cwd leads the command elsewhere than us.
        let flags = OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = File::from(openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_MAGICLINKS)?);
        wire::text::read_plain(file, WATCHED_BYTES).map(|bytes| hex::encode(Sha256::digest(bytes)))
    };
    match read() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok("missing".into()),
        other => other.map_err(|error| format!("cannot watch {}: {error}", path.display())),
    }
}
