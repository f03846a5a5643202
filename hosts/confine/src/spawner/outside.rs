//! The user's own commands, which nothing confines. Like all that the spawner starts, each leads a process group.

use std::{
    io,
    os::{fd::OwnedFd, unix::process::CommandExt},
    process::{Command, Stdio},
};

use rustix::process::{Pid, Signal, getpid, kill_process};

use super::{Request, Spawner};
use crate::{
    Child, Process, Run,
    error::{Context, Error, Result, shown},
    packet, sys,
};

const ACT: &str = "start a command";

impl Spawner {
    /// Starts a command with no input. The descriptor is its output and its errors together.
    pub async fn outside(&self, run: &Run) -> Result<(Process, Child, OwnedFd)> {
        let (output, far) = io::pipe().cannot(ACT)?;
        let descriptors = vec![packet::wrap(run).cannot(ACT)?, far.into()];
        let reply = self.0.socket.ask(&Request::Outside, descriptors).await.cannot(ACT)?;
        let (pid, descriptors) = reply.answer(ACT).await?;
        let process =
            packet::exactly(descriptors).and_then(|[pidfd]| Process::new(pid, pidfd)).cannot(ACT)?;
        Ok((process, Child::new(reply), output.into()))
    }
}

pub(super) fn start(descriptors: Vec<OwnedFd>) -> Result<std::process::Child> {
    let [parcel, output] = packet::exactly(descriptors).cannot(ACT)?;
    let run: Run = packet::open(Some(parcel)).cannot(ACT)?;
    let (program, arguments) = run.command.split_first().ok_or("it is empty").cannot(ACT)?;
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(&run.env).current_dir(&run.workdir).process_group(0);
    command.stdin(Stdio::null()).stdout(output.try_clone().cannot(ACT)?).stderr(output);
    sys::die_with_parent(&mut command);
    command.spawn().map_err(|error| {
        Error::new(
            format_args!("cannot run it in {}: {error}", shown(&run.workdir)),
            "check that the folder is there",
        )
    })
}

/// Kills the processes that left their group and fell to the spawner, which would otherwise wait for them.
pub(super) fn kill_adopted() {
    let list = format!("/proc/self/task/{}/children", getpid().as_raw_pid());
    let children = std::fs::read_to_string(list).unwrap_or_default();
    for child in children.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?)) {
        let _ = kill_process(child, Signal::KILL);
    }
}
