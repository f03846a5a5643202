//! Starting and stopping the kernel, and restarting cards.

use std::{
    cmp::Ordering,
    fs::File,
    io::{self, BufRead, BufReader},
    os::unix::process::CommandExt,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec},
    process::{Pid, PidfdFlags, Signal},
};
use serde_json::json;
use wire::{
    client::{self, Client},
    control::{Hello, Request},
    home::Home,
    ids::Name,
    view::CardView,
};

use crate::{Result, output, session::Session, version};

/// What a starting kernel prints, unless it prints why it failed.
pub(crate) const READY: &str = "ready";
pub(crate) const TAKEN: &str = "taken";

/// How long another kernel may take to start or to stop.
const PATIENCE: Duration = Duration::from_secs(30);
const DIAGNOSTICS_BYTES: u64 = 1 << 20;

pub(crate) async fn connect_or_start() -> Result<Client> {
    let (home, began) = (Home::find()?, Instant::now());
    loop {
        let Ok(connected) = tokio::time::timeout(PATIENCE, Client::connect(&home)).await else { break };
        match connected {
            Err(client::Error::NotRunning) if began.elapsed() > PATIENCE => break,
            Err(client::Error::NotRunning) if is_locked(&home) => {
                tokio::time::sleep(Duration::from_millis(20)).await
            }
            Err(client::Error::NotRunning) => start(&home)?,
            other => return Ok(other.inspect(|client| version::remark(&client.kernel))?),
        }
    }
    let (lock, diagnostics) = (home.lock(), home.diagnostics());
    Err(format!(
        "the kernel does not answer; see {}, and end the process that holds {}",
        diagnostics.display(),
        lock.display()
    )
    .into())
}

pub(crate) fn is_locked(home: &Home) -> bool {
    File::open(home.lock()).is_ok_and(|lock| lock.try_lock_shared().is_err())
}

/// The file for the kernel's own warnings.
pub(crate) fn diagnostics(home: &Home) -> io::Result<File> {
    let file = File::options().append(true).create(true).open(home.diagnostics())?;
    if file.metadata()?.len() > DIAGNOSTICS_BYTES {
        file.set_len(0)?;
    }
    Ok(file)
}

fn kernel_command(home: &Home) -> io::Result<Command> {
    let mut command = version::installed()?;
    command
        .args(["internal", "kernel"])
        .env("QUIVER_HOME", home.path())
        .current_dir("/")
        .stdin(Stdio::null());
    Ok(command)
}

fn start(home: &Home) -> Result<()> {
    let mut kernel = kernel_command(home)?.stdout(Stdio::piped()).stderr(diagnostics(home)?).spawn()?;
    let mut said = String::new();
    BufReader::new(kernel.stdout.take().ok_or("the kernel has no output")?).read_line(&mut said)?;
    if said.trim_end() == READY {
        return Ok(());
    }
    let status = kernel.wait()?;
    match said.trim_end() {
        TAKEN => Ok(()),
        "" => {
            Err(format!("the kernel ended at its start ({status}); see {}", home.diagnostics().display())
                .into())
        }
        reason => Err(format!("the kernel cannot start: {reason}").into()),
    }
}

#[derive(clap::Args)]
pub(crate) struct Up {
    /// If an older version's kernel is running, restart it as this one. Agents resume their conversations
    #[arg(long)]
    upgrade: bool,
    /// Take the state over from a newer version. What only that version knows of may be lost
    #[arg(long, conflicts_with = "upgrade")]
    downgrade: bool,
    /// Be the kernel, until SIGTERM or Ctrl+C. If one is running already, say so and exit with status 0
    #[arg(long)]
    foreground: bool,
}

impl Up {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let home = Home::find()?;
        let replaced = if self.upgrade || self.downgrade { self.make_way(&home).await? } else { None };
        let report = |Hello { pid, version, .. }: &Hello, how: &str| {
            let earlier = replaced.as_ref().map(|old| format!(", as Quiver {version} in place of {old}"));
            let words = format!("the kernel is {how} (pid {pid}){}", earlier.unwrap_or_default());
            (json!({"pid": pid, "version": version, "replaced": replaced}), words)
        };
        let (fields, words) = if !self.foreground {
            report(&session.connect().await?.kernel, "running")
        } else if let Some(kernel) = running(&home).await? {
            version::remark(&kernel);
            report(&kernel, "running already")
        } else {
            // The process keeps its id.
            let (fields, words) = report(&Hello::ours(), "running");
            let line = if session.json { fields.to_string() } else { words };
            return Err(kernel_command(&home)?.args(["--foreground", &line]).exec().into());
        };
        session.show(&fields, || output::line(words))
    }

    /// Stops a kernel of another version, and returns which it was.
    async fn make_way(&self, home: &Home) -> Result<Option<String>> {
        let other = running(home).await?.filter(|kernel| version::of_kernel(kernel).is_ne());
        match &other {
            _ if self.downgrade => kernel::backup::check_format(home)?,
            Some(kernel) if version::of_kernel(kernel) == Ordering::Greater => {
                return Err(version::going_back(&kernel.version).into());
            }
            _ => version::check_state(home)?,
        }
        // This comes first, or a command of the old version could start its kernel again in between.
        version::claim_state(home)
            .map_err(|error| format!("cannot write {}: {error}", home.lock().display()))?;
        if other.is_some() {
            stop(home).await?;
        }
        Ok(other.map(|kernel| kernel.version))
    }
}

pub(crate) async fn down(session: &Session) -> Result<()> {
    let stopped = stop(&Home::find()?).await?;
    let words = if stopped { "the kernel has stopped" } else { "the kernel was not running" };
    session.show(&json!({"stopped": stopped}), || output::line(words))
}

/// The kernel's greeting, whatever its version. This waits for one that is starting or stopping.
async fn running(home: &Home) -> Result<Option<Hello>> {
    let began = Instant::now();
    loop {
        match tokio::time::timeout(PATIENCE, Client::connect(home))
            .await
            .map_err(|_| "the kernel does not answer")?
        {
            Ok(Client { kernel, .. }) | Err(client::Error::OtherVersion(kernel)) => return Ok(Some(kernel)),
            Err(client::Error::NotRunning) if !is_locked(home) => return Ok(None),
            Err(client::Error::NotRunning) if began.elapsed() < PATIENCE => {
                tokio::time::sleep(Duration::from_millis(20)).await
            }
            Err(error) => return Err(error.into()),
        }
    }
}

/// Says whether one was running. This uses a signal and not a request, so that it works on a kernel of any version.
pub(crate) async fn stop(home: &Home) -> Result<bool> {
    let pid = running(home).await?.map(|kernel| kernel.pid);
    let kernel = pid
        .and_then(|pid| Pid::from_raw(pid.cast_signed()))
        .map(|pid| rustix::process::pidfd_open(pid, PidfdFlags::empty()));
    if let Some(Ok(kernel)) = kernel {
        for signal in [Signal::TERM, Signal::KILL] {
            let _ = rustix::process::pidfd_send_signal(&kernel, signal);
            if rustix::event::poll(
                &mut [PollFd::new(&kernel, PollFlags::IN)],
                Some(&Timespec::try_from(PATIENCE)?),
            )? > 0
            {
                break;
            }
        }
    }
    Ok(pid.is_some())
}

/// Waits until a card that is starting is ready, or has failed.
pub(crate) async fn settled(session: &Session, card: &Name) -> Result<CardView> {
    let mut changes = session.connect().await?;
    changes.ask(Request::Watch).await?;
    loop {
        match session.find(card).await? {
            card if card.state == wire::view::State::Starting => drop(changes.next().await?),
            card => return Ok(card),
        }
    }
}

pub(crate) async fn restart(session: &Session, card: Name) -> Result<CardView> {
    session.ask_card(Request::Restart(session.card(card))).await
}
