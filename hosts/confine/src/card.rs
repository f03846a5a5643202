//! What holds a community card, which runs inside its host and has no sandbox.

use std::fs;

use rustix::{
    param::clock_ticks_per_second,
    process::{Resource, Rlimit, setrlimit},
};
use wire::plan::{Confinement, Limits, Usage};

use crate::error::{Context, Result};

/// Its seccomp filter is what keeps it to one process.
pub const CARD_LIMITS: Limits = Limits { memory_bytes: 512 << 20, processes: 1, open_files: 64 };

pub(crate) fn limit() -> Result<()> {
    let set = |resource, most| setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    set(Resource::Data, CARD_LIMITS.memory_bytes)
        .and_then(|()| set(Resource::Nofile, CARD_LIMITS.open_files))
        .cannot("limit a card's host")
}

/// A host that cannot get all of this does not start.
pub fn card_confinement() -> Confinement {
    Confinement {
        layers: vec!["landlock".into(), "seccomp".into()],
        landlock_abi: crate::landlock_abi(),
        limits: CARD_LIMITS,
        limits_by: "rlimit".into(),
        ..Confinement::default()
    }
}

/// What these hosts use together. The pages of the binary, which all of Quiver shares, are not counted.
pub fn host_usage(pids: &[u32]) -> Usage {
    let of = |pid: &u32| {
        let read = |name| fs::read_to_string(format!("/proc/{pid}/{name}")).ok();
        let (status, stat) = (read("status")?, read("stat")?);
        let kib: u64 = status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse().ok()?;
        let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
        Some((kib << 10, times.filter_map(|ticks| ticks.parse::<u64>().ok()).sum::<u64>()))
    };
    pids.iter().filter_map(of).fold(Usage::default(), |sum, (bytes, ticks)| Usage {
        memory_bytes: sum.memory_bytes + bytes,
        cpu_ms: sum.cpu_ms + ticks * 1000 / clock_ticks_per_second(),
        processes: sum.processes + 1,
    })
}
