//! A process, held by a descriptor so that its id can never come to mean another.

use std::{io, os::fd::OwnedFd};

use rustix::process::{Signal, WaitStatus, pidfd_send_signal};
use tokio::io::unix::AsyncFd;

/// Dropping it kills the process.
pub struct Process {
    pid: u32,
    pidfd: AsyncFd<OwnedFd>,
}

impl Process {
    pub(crate) fn new(pid: u32, pidfd: OwnedFd) -> io::Result<Self> {
        Ok(Self { pid, pidfd: crate::sys::register(pidfd)? })
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub async fn ended(&self) {
        // This fails only while the runtime shuts down.
        let _ = self.pidfd.readable().await;
    }

    pub async fn kill(&self) {
        self.start_kill();
        self.ended().await;
    }

    /// Stops it where it stands, or lets it go on.
    pub fn pause(&self, paused: bool) {
        let _ = pidfd_send_signal(self.pidfd.get_ref(), if paused { Signal::STOP } else { Signal::CONT });
    }

    pub(crate) fn start_kill(&self) {
        // This fails only if it has ended already.
        let _ = pidfd_send_signal(self.pidfd.get_ref(), Signal::KILL);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.start_kill();
    }
}

/// The exit code, or 128 plus the signal that ended the process.
pub(crate) fn exit_code(status: WaitStatus) -> i32 {
    status.exit_status().unwrap_or_else(|| 128 + status.terminating_signal().unwrap_or(0))
}
