//! Holds a sandbox to its limits on memory and processes.

mod cgroup;
mod freeze;
mod proc;
mod watch;

use std::{
    os::fd::OwnedFd,
    sync::{Arc, OnceLock},
};

use wire::{
    plan::{Limits, Usage},
    text::size,
};

pub use self::freeze::Frozen;
use self::{cgroup::Cgroup, proc::Proc};
use crate::{Process, error::Result};

/// All the processes of one sandbox.
pub(crate) struct Tree {
    pub init: Process,
    pub proc: Proc,
    limits: Limits,
    /// Without one, the tree is watched.
    cgroup: Option<Cgroup>,
    /// Why a limit ended it.
    verdict: OnceLock<String>,
}

impl Tree {
    /// Call it before any program runs. May block.
    pub(crate) fn hold(init: Process, proc: OwnedFd, scratch: Vec<OwnedFd>, limits: Limits) -> Arc<Self> {
        let (proc, cgroup) = (Proc::new(proc, scratch), Cgroup::hold(init.pid(), limits));
        Arc::new(Self { init, proc, limits, cgroup, verdict: OnceLock::new() })
    }

    pub(crate) fn limited_by(&self) -> &'static str {
        if self.cgroup.is_some() { "cgroup" } else { "rlimit+watch" }
    }

    /// A program is about to start, so the tree is worth a look soon.
    pub(crate) fn stir(self: &Arc<Self>) -> Result<()> {
        if self.cgroup.is_some() { Ok(()) } else { watch::watch(self) }
    }

    pub(crate) fn freeze(&self) -> Frozen {
        Frozen::new(&self.proc)
    }

    pub(crate) fn usage(&self) -> Usage {
        let sample = self.proc.sample();
        Usage { memory_bytes: self.proc.memory(), cpu_ms: sample.cpu_ms, processes: sample.processes }
    }

    pub(crate) fn verdict(&self) -> Option<String> {
        let killed = self.cgroup.as_ref().is_some_and(Cgroup::ran_out_of_memory);
        self.verdict.get().cloned().or_else(|| killed.then(|| self.out_of_memory()))
    }

    /// Ends the tree if it is over a limit. Returns what it saw.
    fn police(&self) -> proc::Sample {
        let (sample, Limits { memory_bytes, processes, .. }) = (self.proc.sample(), self.limits);
        // Linux does not hold root to `RLIMIT_NPROC`.
        let verdict = if sample.threads > processes && rustix::process::getuid().is_root() {
            format!(
                "it went over its limit of {processes} processes and threads; raise it with `--processes`"
            )
        } else if sample.memory_at_most > memory_bytes && self.proc.memory() > memory_bytes {
            self.out_of_memory()
        } else {
            return sample;
        };
        let _ = self.verdict.set(verdict);
        self.init.start_kill();
        sample
    }

    fn out_of_memory(&self) -> String {
        format!(
            "it went over its memory limit of {}; raise it with `--memory`",
            size(self.limits.memory_bytes)
        )
    }
}
