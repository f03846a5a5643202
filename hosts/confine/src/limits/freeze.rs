//! Stopping all the processes of a sandbox where they stand, and letting them go on.
//!
//! A shell takes a job that it sees stop for one that the user suspended. So a parent is stopped before its
//! children, and goes on after them.

use std::{
    os::fd::OwnedFd,
    thread::sleep,
    time::{Duration, Instant},
};

use rustix::process::{Signal, pidfd_send_signal};

use super::proc::Proc;

/// How long a process has to stop. One that waits for a disk stops as soon as it has its answer.
const PATIENCE: Duration = Duration::from_millis(250);
const LONGEST: Duration = Duration::from_secs(10);

/// The processes that were stopped, in that order. Dropping it lets them go on.
pub struct Frozen(Vec<(u32, OwnedFd)>);

impl Frozen {
    /// Blocks until no process runs. One that was stopped already is left as it is.
    pub(super) fn new(proc: &Proc) -> Self {
        let (mut frozen, end) = (Self(Vec::new()), Instant::now() + LONGEST);
        loop {
            let mut running = proc.running();
            running.retain(|(pid, _)| frozen.0.iter().all(|(stopped, _)| stopped != pid));
            let eldest = running.iter().filter(|(_, parent)| running.iter().all(|(pid, _)| pid != parent));
            let eldest: Vec<_> = eldest.filter_map(|(pid, _)| Some((*pid, proc.handle(*pid)?))).collect();
            if running.is_empty() || Instant::now() > end {
                return frozen;
            }
            eldest.iter().for_each(|(_, process)| _ = pidfd_send_signal(process, Signal::STOP));
            let until = Instant::now() + PATIENCE;
            while eldest.iter().any(|(pid, _)| proc.parent_if_running(*pid).is_some())
                && Instant::now() < until
            {
                sleep(Duration::from_millis(1));
            }
            frozen.0.extend(eldest);
        }
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        self.0.iter().rev().for_each(|(_, process)| _ = pidfd_send_signal(process, Signal::CONT));
    }
}
