//! The spawner: the one process that is free to start others.
//!
//! Each child leads a process group, and the group is killed when its leader ends. That takes in the half-made
//! sandbox that a killed bubblewrap leaves behind, which would otherwise wait for ever.

use std::{
    collections::{HashMap, HashSet},
    io::{self, PipeReader},
    os::{fd::OwnedFd, unix::process::CommandExt},
    process::ExitCode,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::retry_on_intr,
    process::{
        Pid, PidfdFlags, Signal, WaitOptions, getpid, kill_process_group, pidfd_open, set_child_subreaper,
        setsid, wait, waitpid,
    },
};
use wire::kind::Role;

use super::{Request, bwrap::Bwrap, internal, outside};
use crate::{
    error::{Context, Result},
    host, packet,
    process::exit_code,
    sys,
};

/// `quiver internal spawner`. Its standard input is the kernel's socket.
pub fn spawner_main() -> ExitCode {
    let mut children = HashSet::new();
    let outcome = serve(&mut children);
    for &child in &children {
        let _ = kill_process_group(child, Signal::KILL);
    }
    outside::kill_adopted();
    while retry_on_intr(|| wait(WaitOptions::empty())).is_ok() {
        outside::kill_adopted();
    }
    crate::error::exit("spawner", outcome)
}

fn serve(children: &mut HashSet<Pid>) -> io::Result<()> {
    sys::close_inherited()?;
    crate::abi::inherit();
    host::seclude(c"quiver-spawner")?;
    // Nothing that it starts may have the user's terminal.
    setsid()?;
    set_child_subreaper(Some(getpid()))?;
    sys::default_signals();
    let (kernel, signals) = (rustix::stdio::stdin(), sys::child_signals()?);
    // Every init watches this pipe, and exits when the writing end closes with this process.
    let (lifeline, _held) = io::pipe()?;
    let mut bwrap = None;
    let mut waiters: HashMap<Pid, OwnedFd> = HashMap::new();
    loop {
        let mut ready = [PollFd::new(&kernel, PollFlags::IN), PollFd::new(&signals, PollFlags::IN)];
        retry_on_intr(|| poll(&mut ready, None))?;
        let _ = rustix::io::read(&signals, &mut [0; 128]);
        while let Some(pid) = sys::ended_child() {
            if children.remove(&pid) {
                let _ = kill_process_group(pid, Signal::KILL);
            }
            if let Some(((_, status), waiter)) =
                waitpid(Some(pid), WaitOptions::empty())?.zip(waiters.remove(&pid))
            {
                packet::tell(waiter, &exit_code(status));
            }
        }
        if ready[0].revents().contains(PollFlags::HUP) {
            return Ok(());
        }
        if ready[0].revents().is_empty() {
            continue;
        }
        let (request, descriptors) = packet::receive(kernel)?;
        let mut descriptors = descriptors.into_iter();
        let Some(reply) = descriptors.next() else { continue };
        let started = match request {
            Request::Host(role) => start_host("host", role, descriptors.collect()),
            Request::Probe(role) => start_host("probe", role, descriptors.collect()),
            Request::Sandbox => start_sandbox(&mut bwrap, &lifeline, descriptors.collect()),
            Request::Outside => outside::start(descriptors.collect()),
        };
        let waited =
            started.as_ref().ok().filter(|_| matches!(request, Request::Outside)).map(Pid::from_child);
        let held = started.and_then(|child| {
            let pid = Pid::from_child(&child);
            children.insert(pid);
            Ok((child.id(), vec![pidfd_open(pid, PidfdFlags::empty()).cannot("hold a new process")?]))
        });
        packet::answer(&reply, held);
        waiters.extend(waited.map(|pid| (pid, reply)));
    }
}

fn start_host(part: &str, role: Role, descriptors: Vec<OwnedFd>) -> Result<std::process::Child> {
    let [link] = packet::exactly(descriptors).cannot("start a host")?;
    let mut command = internal(&[part, host::name(role)], link);
    sys::die_with_parent(&mut command);
    command.process_group(0).spawn().cannot("start a host")
}

fn start_sandbox(
    known: &mut Option<Bwrap>,
    lifeline: &PipeReader,
    descriptors: Vec<OwnedFd>,
) -> Result<std::process::Child> {
    let bwrap = match known {
        Some(bwrap) => bwrap,
        None => known.insert(Bwrap::probe()?),
    };
    let start = || {
        let [control, complaints, parcel] = packet::exactly(descriptors)?;
        let (mut command, _inherited) = bwrap.command(packet::open(Some(parcel))?)?;
        super::devices::protect(&mut command);
        command.stdin(control).stdout(lifeline.try_clone()?).stderr(complaints).process_group(0).spawn()
    };
    start().cannot("start bubblewrap")
}
