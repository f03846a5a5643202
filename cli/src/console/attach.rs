//! `quiver attach`: a card's live terminal in the user's own.

use std::{
    io::{self, IsTerminal},
    os::fd::OwnedFd,
    process::ExitCode,
    time::Duration,
};

use agent_host::terminal::Filter;
use tokio::{
    signal::unix::SignalKind,
    sync::mpsc,
    time::{Instant, sleep_until, timeout},
};
use wire::{
    client::Client,
    control::{CardRef, Request, Response},
    home::Home,
    host::Stream,
    ids::Name,
    link::{self, Descriptors, Frame, Reader},
    terminal::{Input, Output, Size},
    view::State,
};

use super::{
    descriptors,
    notice::Notice,
    user::{self, RawMode},
};
use crate::{Result, output, session::Session};

/// How long the detach key is shown, unless a key is pressed before.
const NOTICE: Duration = Duration::from_secs(4);
/// When piped input has ended, output is shown until it pauses this long, and for `LINGER` at most.
const QUIET: Duration = Duration::from_secs(1);
const LINGER: Duration = Duration::from_secs(10);
/// How long the user's terminal has to take the last output.
const LEAVING: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub(crate) struct Attach {
    name: Name,
    /// The key that leaves the terminal running and returns here: a control key, or `none`
    #[arg(long, env = "QUIVER_DETACH_KEY", default_value = "C-]", value_name = "KEY", value_parser = detach_key)]
    detach_key: DetachKey,
}

#[derive(Clone)]
struct DetachKey(Option<u8>);

fn detach_key(name: &str) -> std::result::Result<DetachKey, &'static str> {
    match agent_host::terminal::key(name, false).unwrap_or_default().as_bytes() {
        _ if name == "none" => Ok(DetachKey(None)),
        // Every arrow and function key starts with Escape.
        &[key @ ..0x20] if !b"\x1b\r\t".contains(&key) => Ok(DetachKey(Some(key))),
        _ => Err("name a control key, such as C-q or C-\\, or `none`"),
    }
}

enum Ending {
    Detached,
    Signal(i32),
    /// The host closed the stream.
    Closed,
    /// The same, before it had shown anything.
    TurnedAway,
}

impl Attach {
    pub(crate) async fn run(self, session: &Session) -> Result<ExitCode> {
        let card = session.card(self.name);
        let open = Request::Open { card: card.clone(), stream: Stream::Terminal };
        let [socket] = descriptors(session.connect().await?.ask(open).await?)?;
        // From a pipe, the key is data like any other.
        let key = self.detach_key.0.filter(|_| io::stdin().is_terminal());
        let hint = key.map(|key| format!("{}: Ctrl-{} detaches", card.name, char::from(key | 0x40)));
        let ending = watch(socket, key, hint).await?;
        match ending {
            Ending::Detached if key.is_some() => {
                output::warn(format_args!("Detached from {}, which goes on running.", card.name))
            }
            Ending::Detached => {}
            Ending::Signal(signal) => return Ok(user::exit_code(128 + signal)),
            Ending::Closed => output::warn(why_closed(session, card, false).await?),
            Ending::TurnedAway => output::warn(why_closed(session, card, true).await?),
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn why_closed(session: &Session, card: CardRef, at_once: bool) -> Result<String> {
    let CardRef { workspace, name } = card;
    let again = session.command(&format!("attach {name}"));
    // A kernel that is stopping still answers its old connections, but takes no new one.
    let home = Home::find()?;
    let request = Request::Status { workspace: Some(workspace), measure: false };
    let answer = async { Client::connect(&home).await?.ask(request).await };
    let Ok(Frame { header: Response::Status(status), .. }) = answer.await else {
        return Err(format!("the kernel has stopped, and {name} with it; `{again}` starts both").into());
    };
    match status.cards.into_iter().find(|card| card.name == name).map(|card| card.state) {
        None => Ok(format!("{name} was removed.")),
        Some(State::Failed) => Err(format!("{name} has ended; `quiver status` says why").into()),
        Some(State::Ready) if at_once => Err(format!(
            "{name} has 32 viewers, which is the limit, or has just restarted; close one, and try again"
        )
        .into()),
        Some(_) => Ok(format!("{name} has ended, and is restarting. `{again}` joins it again.")),
    }
}

/// The user's terminal is as it was when this returns.
async fn watch(socket: OwnedFd, detach: Option<u8>, hint: Option<String>) -> io::Result<Ending> {
    let (reader, writer) = link::split::<Output, Input>(socket, Descriptors::Refuse)?;
    let mut endings = user::signals(&user::ENDING)?;
    let mut resizes = user::signals(&[SignalKind::window_change()])?;
    let _raw = io::stdin().is_terminal().then(RawMode::enter).transpose()?;
    let host = writer.share();
    let _ = host.send(Input::Open(user::size()).into()).await;

    let (pressed, mut presses) = mpsc::channel(1);
    let keys_to_host = host.clone();
    user::read_input(move |keys| {
        let end = keys.iter().position(|&key| Some(key) == detach);
        let _ = pressed.try_send(());
        let frame = Frame::new(Input::Keys, keys[..end.unwrap_or(keys.len())].to_vec());
        match end {
            None => drop(keys_to_host.blocking_send(frame)),
            Some(1..) => drop(keys_to_host.try_send(frame)),
            Some(0) => {}
        }
        end.is_none()
    })?;

    let mut display = Display::new(hint);
    let ending = tokio::select! {
        ending = display.follow(reader, &mut presses) => ending,
        Some(signal) = endings.recv() => Ok(Ending::Signal(signal)),
        () = async {
            loop {
                resizes.recv().await;
                if let Some(size) = user::size() {
                    let _ = host.send(Input::Resize(size).into()).await;
                }
            }
        } => Ok(Ending::Closed),
    };
    // The last keys get their turn to be written.
    tokio::task::yield_now().await;
    // If the user's terminal has gone or stalled, there is nothing to put right.
    let _ = timeout(LEAVING, display.leave()).await;
    match ending {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(Ending::Detached),
        other => other,
    }
}

/// What is shown on standard output.
struct Display {
    /// The host has filtered already, but a host is trusted no more than its card.
    filter: Filter,
    hint: Option<String>,
    notice: Option<Notice>,
    started: bool,
}

impl Display {
    fn new(hint: Option<String>) -> Self {
        Self { filter: Filter::default(), hint, notice: None, started: false }
    }

    /// `presses` closes at the detach key, and at the end of input.
    async fn follow(
        &mut self,
        mut reader: Reader<Output>,
        presses: &mut mpsc::Receiver<()>,
    ) -> io::Result<Ending> {
        let notice_ends = Instant::now() + NOTICE;
        let mut linger_ends = None;
        loop {
            let leave_at = linger_ends.map(|latest: Instant| latest.min(Instant::now() + QUIET));
            tokio::select! {
                frame = reader.next() => match frame {
                    Ok(Some(frame)) => self.show(frame).await?,
                    Ok(None) | Err(_) if self.started => return Ok(Ending::Closed),
                    Ok(None) | Err(_) => return Ok(Ending::TurnedAway),
                },
                press = presses.recv(), if linger_ends.is_none() => match press {
                    Some(()) => self.hide_notice().await?,
                    None if io::stdin().is_terminal() => return Ok(Ending::Detached),
                    None => linger_ends = Some(Instant::now() + LINGER),
                },
                () = sleep_until(notice_ends), if self.notice.is_some() => self.hide_notice().await?,
                () = sleep_until(leave_at.unwrap_or(notice_ends)), if leave_at.is_some() && self.started => {
                    return Ok(Ending::Detached);
                }
            }
        }
    }

    async fn show(&mut self, frame: Frame<Output>) -> io::Result<()> {
        let mut before = self.notice.as_ref().map(Notice::hide).unwrap_or_default();
        self.notice.take_if(|notice| notice.is_stale() || matches!(frame.header, Output::Resized(_)));
        if let Output::Screen(size) = frame.header {
            before.extend(self.filter.undo());
            self.notice = None;
            if let (false, Some(Size { rows, .. })) = (self.started, user::size()) {
                // What the user had on the screen goes into their scrollback.
                before.extend(b"\r\n".repeat(usize::from(rows) - 1));
                self.notice = self.hint.take().and_then(|hint| Notice::new(&hint, size));
            }
            self.started = true;
        }
        let (mut output, mut drawn) = (&frame.payload[..], Vec::new());
        while self.filter.next(&mut output, &mut drawn).is_some() {}
        before.extend(match &mut self.notice {
            Some(notice) => notice.over(&drawn),
            None => drawn,
        });
        user::print(before).await
    }

    async fn hide_notice(&mut self) -> io::Result<()> {
        user::print(self.notice.take().as_ref().map(Notice::hide).unwrap_or_default()).await
    }

    async fn leave(mut self) -> io::Result<()> {
        self.hide_notice().await?;
        let new_line: &[u8] = if self.started { b"\r\n\x1b[J" } else { b"" };
        user::print([&self.filter.undo(), new_line].concat()).await
    }
}
