//! The init: pid 1 of a sandbox. When it exits, Linux kills all else inside.
//!
//! It handles no signal, so as pid 1 it gets none from inside, and it waits for nothing but its `poll`, so no
//! program can hold it up.

mod program;
mod setup;

use std::{collections::BTreeMap, io, os::fd::OwnedFd, path::PathBuf, process::ExitCode};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::retry_on_intr,
    net::{AddressFamily, SocketFlags, SocketType, socket_with},
    process::{Pid, WaitOptions, wait},
    stdio,
};
use serde::{Deserialize, Serialize};
use wire::plan::Limits;

pub(crate) use self::setup::{Expected, Identity, Setup};
use crate::{error::Context, host, packet, process::exit_code, sys};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stdio {
    Pipes,
    Terminal { rows: u16, columns: u16 },
}

/// A program to start in a sandbox.
#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    pub command: Vec<String>,
    /// The whole environment. Its `PATH` is searched for the program.
    pub env: BTreeMap<String, String>,
    pub workdir: PathBuf,
    pub stdio: Stdio,
}

/// The kernel's first message.
#[derive(Serialize, Deserialize)]
pub(crate) enum Begin {
    /// Comes with a parcel of a [`Setup`].
    Setup,
}

/// What the kernel asks once the init has answered its [`Setup`].
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// Comes with a parcel of a [`Run`]. The answer has the program's streams, then a pipe that closes once it
    /// runs or else tells why it does not. After that, signals go down the socket and the status comes up.
    Run,
    /// The answer is a new TCP socket. It stays in the sandbox's network wherever it is bound or connected.
    Socket { ipv6: bool },
    /// The answer is a Unix listener at this path. Only one that was made inside can be reached from inside.
    Listen(PathBuf),
}

/// `quiver internal init`. Its standard input is the kernel's socket, and its standard output the reading end
/// of a pipe that the spawner holds open.
pub fn init_main() -> ExitCode {
    crate::error::exit("init", start())
}

fn start() -> io::Result<()> {
    if !rustix::process::getpid().is_init() {
        return Err(io::Error::other("only the spawner can start it"));
    }
    host::seclude(c"quiver-init")?;
    sys::close_inherited()?;
    sys::default_signals();
    let signals = sys::child_signals()?;
    // The kernel sent this before the sandbox was started.
    let (Begin::Setup, mut parcel) = packet::receive(stdio::stdin())?;
    let setup: Setup = packet::open(parcel.pop())?;
    let outcome = setup.apply();
    let confined = outcome.is_ok();
    packet::answer(stdio::stdin(), outcome.map(|handles| ((), handles)));
    let limits = setup.limits;
    drop(setup);
    if confined { serve(&signals, limits) } else { Ok(()) }
}

/// A program, and the socket of whoever waits for it.
type Waited = (Pid, OwnedFd);

fn serve(signals: &OwnedFd, limits: Limits) -> io::Result<()> {
    let (kernel, lifeline) = (stdio::stdin(), stdio::stdout());
    let mut programs: Vec<Waited> = Vec::new();
    loop {
        let mut watched: Vec<_> =
            [kernel, lifeline].map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).into();
        watched.push(PollFd::new(signals, PollFlags::IN));
        watched.extend(programs.iter().map(|(_, socket)| PollFd::new(socket, PollFlags::IN)));
        retry_on_intr(|| poll(&mut watched, None))?;
        let events: Vec<_> = watched.iter().map(PollFd::revents).collect();
        if (events[0] | events[1]).contains(PollFlags::HUP) {
            return Ok(());
        }
        let mut spoke = events[3..].iter().map(|events| !events.is_empty());
        programs.retain(|(pid, socket)| {
            spoke.next() != Some(true)
                || packet::receive(socket).map(|(signal, _)| sys::signal_group(*pid, signal)).is_ok()
        });
        if !events[2].is_empty() {
            let _ = rustix::io::read(signals, &mut [0; 128]);
            reap(&mut programs);
        }
        if !events[0].is_empty() {
            let (request, descriptors) = packet::receive(kernel)?;
            programs.extend(obey(request, descriptors, limits));
        }
    }
}

fn reap(programs: &mut Vec<Waited>) {
    while let Ok(Some((ended, status))) = wait(WaitOptions::NOHANG) {
        for (_, socket) in programs.extract_if(.., |(pid, _)| *pid == ended) {
            packet::tell(socket, &exit_code(status));
        }
    }
}

fn obey(request: Request, descriptors: Vec<OwnedFd>, limits: Limits) -> Option<Waited> {
    let mut descriptors = descriptors.into_iter();
    let reply = descriptors.next()?;
    match request {
        Request::Socket { ipv6 } => {
            let family = if ipv6 { AddressFamily::INET6 } else { AddressFamily::INET };
            let socket = socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC, None);
            packet::answer(reply, socket.cannot("make a socket").map(|socket| ((), vec![socket])));
            None
        }
        Request::Listen(path) => {
            let listen = || {
                std::fs::create_dir_all(wire::outside::SOCKETS_REAL)?;
                path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
                let _ = std::fs::remove_file(&path);
                std::os::unix::net::UnixListener::bind(&path)
            };
            packet::answer(reply, listen().cannot("make a Unix socket").map(|it| ((), vec![it.into()])));
            None
        }
        Request::Run => {
            let started = packet::open(descriptors.next()).and_then(|run| program::start(&run, limits));
            let pid = started.as_ref().ok().map(|(pid, _)| *pid);
            packet::answer(&reply, started.cannot("start a program").map(|(_, streams)| ((), streams)));
            Some((pid?, reply))
        }
    }
}
