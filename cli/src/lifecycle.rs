//! Starting and stopping the kernel, and restarting cards.

use std::{
    fs::File,
    io::{BufRead, BufReader},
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
    control::{Request, Response},
    home::Home,
    ids::Name,
    view::CardView,
};

use crate::{
    Result, output,
    session::{Session, unexpected},
};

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
            other => return Ok(other?),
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

fn start(home: &Home) -> Result<()> {
    let diagnostics = File::options().append(true).create(true).open(home.diagnostics())?;
    if diagnostics.metadata()?.len() > DIAGNOSTICS_BYTES {
        diagnostics.set_len(0)?;
    }
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["internal", "kernel"]).env("QUIVER_HOME", home.path()).current_dir("/");
    let mut kernel = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(diagnostics).spawn()?;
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

pub(crate) async fn up(session: &Session) -> Result<()> {
    let pid = session.connect().await?.kernel.pid;
    session.show(&json!({"pid": pid}), || output::line(format_args!("the kernel is running (pid {pid})")))
}

pub(crate) async fn down(session: &Session) -> Result<()> {
    let stopped = stop(&Home::find()?).await?;
    let words = if stopped { "the kernel has stopped" } else { "the kernel was not running" };
    session.show(&json!({"stopped": stopped}), || output::line(words))
}

/// Says whether one was running. This uses a signal and not a request, so that it works on a kernel of any version.
pub(crate) async fn stop(home: &Home) -> Result<bool> {
    let began = Instant::now();
    let pid = loop {
        match tokio::time::timeout(PATIENCE, Client::connect(home))
            .await
            .map_err(|_| "the kernel does not answer")?
        {
            Ok(Client { kernel, .. }) | Err(client::Error::OtherVersion(kernel)) => break Some(kernel.pid),
            Err(client::Error::NotRunning) if !is_locked(home) => break None,
            Err(client::Error::NotRunning) if began.elapsed() < PATIENCE => {
                tokio::time::sleep(Duration::from_millis(20)).await
            }
            Err(error) => return Err(error.into()),
        }
    };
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
    let Response::Card(view) = session.ask(Request::Restart(session.card(card))).await? else {
        return Err(unexpected());
    };
    Ok(*view)
}
