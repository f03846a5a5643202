//! One command in a card's sandbox, with limits on its output and its time.

use std::{
    fmt::Display,
    io::{self, Read, Write},
    os::fd::OwnedFd,
    time::Duration,
};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::unix::pipe,
};
use wire::{
    control::{Exec, Request, Response},
    ids::Name,
    text,
};

use crate::{
    Result,
    console::descriptors,
    output,
    session::{Session, unexpected},
};

/// How a line of progress starts on standard error. All other lines are kept for the case of a failure.
const PROGRESS: &str = "\u{1e}";
const PROGRESS_LINES: usize = 1000;
const LINE_BYTES: u64 = 2 << 10;
const COMPLAINT_BYTES: usize = 16 << 10;

/// Called inside the sandbox: tells the user how far a step is.
pub(crate) fn progress(line: impl Display) {
    let _ = writeln!(io::stderr(), "{PROGRESS}{}", text::visible(&line.to_string()));
}

pub(crate) struct Job {
    /// What to call it in an error, as in "git" or "the download".
    pub(crate) what: &'static str,
    pub(crate) command: Vec<String>,
    /// The most that it may print.
    pub(crate) output_bytes: u64,
    pub(crate) patience: Duration,
}

impl Job {
    pub(crate) fn new(what: &'static str, command: Vec<String>) -> Self {
        Self { what, command, output_bytes: 64 << 20, patience: Duration::from_secs(600) }
    }

    /// `quiver internal WORDS`.
    pub(crate) fn step(what: &'static str, words: &[&str]) -> Self {
        let command = [agent_host::agent::PROGRAM, "internal"].iter().chain(words);
        Self::new(what, command.map(ToString::to_string).collect())
    }
}

pub(crate) struct Sandbox<'a> {
    pub(crate) session: &'a Session,
    pub(crate) card: Name,
}

impl Sandbox<'_> {
    /// Runs in the card's home. A failure's text is the end of what the command said on standard error.
    pub(crate) async fn run(&self, job: &Job, input: impl Read, output: impl Write) -> Result<()> {
        let exec = Exec {
            card: self.session.card(self.card.clone()),
            command: job.command.clone(),
            workdir: Some(wire::plan::HOME.into()),
            terminal: None,
        };
        let mut client = self.session.connect().await?;
        let [stdin, stdout, stderr] = descriptors(client.ask(Request::Exec(exec)).await?)?;
        let all = async {
            tokio::try_join!(
                async { Result::Ok(client.next().await?.header) },
                feed(input, stdin),
                drain(stdout, output, job),
                listen(stderr),
            )
        };
        let slow = |_| format!("{} took over {} seconds", job.what, job.patience.as_secs());
        let (ending, (), (), complaint) = tokio::time::timeout(job.patience, all).await.map_err(slow)??;
        match ending {
            Response::Exited(0) => Ok(()),
            Response::Exited(status) if complaint.trim().is_empty() => {
                Err(format!("{} ended with status {status}", job.what).into())
            }
            Response::Exited(_) => Err(complaint.trim().into()),
            _ => Err(unexpected()),
        }
    }
}

/// A command that stops reading says why by itself.
async fn feed(mut from: impl Read, to: OwnedFd) -> Result<()> {
    let (mut to, mut chunk) = (pipe::Sender::from_owned_fd(to)?, vec![0; 64 << 10]);
    loop {
        let count = from.read(&mut chunk)?;
        if count == 0 || to.write_all(&chunk[..count]).await.is_err() {
            return Ok(());
        }
    }
}

async fn drain(from: OwnedFd, mut to: impl Write, job: &Job) -> Result<()> {
    let (mut from, mut chunk, mut total) = (pipe::Receiver::from_owned_fd(from)?, vec![0; 64 << 10], 0);
    loop {
        let count = from.read(&mut chunk).await?;
        total += count as u64;
        match count {
            0 => return Ok(()),
            _ if total > job.output_bytes => {
                return Err(format!("{}'s output is over {}", job.what, text::size(job.output_bytes)).into());
            }
            _ => to.write_all(&chunk[..count])?,
        }
    }
}

/// Shows the lines of progress, and returns the last of the others. All but the first of those are indented.
async fn listen(from: OwnedFd) -> Result<String> {
    let mut from = BufReader::new(pipe::Receiver::from_owned_fd(from)?);
    let (mut complaint, mut shown) = (String::new(), 0);
    loop {
        let mut line = Vec::new();
        if (&mut from).take(LINE_BYTES).read_until(b'\n', &mut line).await? == 0 {
            return Ok(complaint);
        }
        let line = String::from_utf8_lossy(&line);
        match line.trim_end().strip_prefix(PROGRESS) {
            Some(news) if shown < PROGRESS_LINES => {
                shown += 1;
                output::warn(format_args!("  {}", text::visible(news)));
            }
            Some(_) => {}
            None => complaint.push_str(&output::quoted("  ", line.trim_start_matches("quiver: "))),
        }
        while complaint.len() > COMPLAINT_BYTES {
            complaint.drain(..complaint.find('\n').map_or(complaint.len(), |end| end + 1));
        }
    }
}
