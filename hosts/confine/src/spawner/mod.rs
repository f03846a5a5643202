//! The kernel's handle on the spawner.

pub(crate) mod bwrap;
pub(crate) mod devices;
mod outside;
pub(crate) mod serve;

use std::{
    os::{
        fd::OwnedFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    process::{Command, Stdio},
    sync::{Arc, Mutex},
};

use rustix::{
    net::{Shutdown, shutdown},
    process::{Pid, PidfdFlags, pidfd_open},
};
use serde::{Deserialize, Serialize};
use tokio::io::unix::AsyncFd;
use wire::{kind::Role, plan::Plan};

use crate::{
    Process, Sandbox,
    error::{Context, Result},
    packet::{self, Socket},
};

/// Each is answered with the new process's id and pidfd.
#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// Comes with the host's end of its link.
    Host(Role),
    /// The same, for a host that runs [probes](crate::probe) in place of its work.
    Probe(Role),
    /// Comes with the init's control socket, a pipe for bubblewrap's complaints, and a parcel of its arguments.
    Sandbox,
    /// Comes with a parcel of a `Run`, and a pipe for its output. Its exit status follows the answer.
    Outside,
}

/// The spawner ends, with all that it started, when the last clone is dropped.
#[derive(Clone)]
pub struct Spawner(Arc<Shared>);

struct Shared {
    socket: Socket,
    pidfd: AsyncFd<OwnedFd>,
    child: Mutex<std::process::Child>,
}

impl Spawner {
    /// Needs a tokio runtime.
    pub fn start() -> Result<Self> {
        let start = || {
            let (socket, far) = Socket::pair()?;
            let child = internal(&["spawner"], far).spawn()?;
            let pidfd = pidfd_open(Pid::from_child(&child), PidfdFlags::empty())?;
            let pidfd = crate::sys::register(pidfd)?;
            std::io::Result::Ok(Self(Arc::new(Shared { socket, pidfd, child: Mutex::new(child) })))
        };
        start().cannot("start the spawner")
    }

    /// Starts a host. The descriptor is its link, whose other end is its standard input.
    pub async fn host(&self, role: Role) -> Result<(Process, OwnedFd)> {
        self.linked(Request::Host(role)).await
    }

    /// The same, for `quiver doctor --deep`.
    pub async fn probe(&self, role: Role) -> Result<(Process, OwnedFd)> {
        self.linked(Request::Probe(role)).await
    }

    async fn linked(&self, request: Request) -> Result<(Process, OwnedFd)> {
        let (near, far) = UnixStream::pair().cannot("make a host's link")?;
        Ok((self.spawn(request, vec![far.into()]).await?, near.into()))
    }

    /// Starts a sandbox, which runs nothing yet.
    pub async fn sandbox(&self, plan: &Plan) -> Result<Sandbox> {
        Sandbox::start(self, plan).await
    }

    /// Resolves when the spawner is gone.
    pub async fn ended(&self) {
        let _ = self.0.pidfd.readable().await;
        if let Ok(mut child) = self.0.child.lock() {
            let _ = child.try_wait();
        }
    }

    /// Returns when the spawner and all that it started are gone.
    pub async fn stop(&self) {
        let _ = shutdown(&self.0.socket, Shutdown::Both);
        self.ended().await;
    }

    pub(crate) async fn spawn(&self, request: Request, descriptors: Vec<OwnedFd>) -> Result<Process> {
        const ACT: &str = "reach the spawner";
        let reply = self.0.socket.ask(&request, descriptors).await.cannot(ACT)?;
        let (pid, descriptors) = reply.answer(ACT).await?;
        packet::exactly(descriptors).and_then(|[pidfd]| Process::new(pid, pidfd)).cannot(ACT)
    }
}

/// The running binary, even after an upgrade has replaced its file.
pub(crate) const BINARY: &str = "/proc/self/exe";

/// `quiver internal WORDS…`, with nothing of this process but its standard error, time zone and Landlock hold.
fn internal(words: &[&str], stdin: OwnedFd) -> Command {
    let mut command = Command::new(BINARY);
    command.arg0("quiver").arg("internal").args(words);
    command.env_clear().current_dir("/").stdin(stdin).stdout(Stdio::null());
    command.envs(std::env::var_os("TZ").map(|zone| ("TZ", zone))).envs(crate::abi::pass_on());
    command
}
