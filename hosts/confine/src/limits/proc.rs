//! Reads a sandbox's own /proc, which lists its processes and no others.

use std::{collections::BTreeSet, fs::File, io::Read, os::fd::OwnedFd};

use rustix::{
    fs::{Dir, Mode, OFlags, fstatvfs, openat},
    param::{clock_ticks_per_second, page_size},
};

pub(crate) struct Proc {
    root: OwnedFd,
    /// The folders whose files take up memory.
    scratch: Vec<OwnedFd>,
}

/// What is cheap to find out. The init is not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Sample {
    pub processes: u64,
    pub threads: u64,
    pub cpu_ms: u64,
    /// Counts a shared page once for each process that has it.
    pub memory_at_most: u64,
}

impl Proc {
    pub(super) fn new(root: OwnedFd, scratch: Vec<OwnedFd>) -> Self {
        Self { root, scratch }
    }

    pub(super) fn sample(&self) -> Sample {
        let mut sample = Sample { memory_at_most: self.scratch_bytes(), ..Sample::default() };
        let mut ticks = 0;
        for pid in self.list(".") {
            let Some(stat) = self.stat(&pid.to_string()) else { continue };
            ticks += stat.ticks;
            if pid != 1 {
                sample.processes += 1;
                sample.threads += stat.threads;
                sample.memory_at_most += self.resident(pid, stat).map_or(0, |(_, bytes)| bytes);
            }
        }
        Sample { cpu_ms: ticks * 1000 / clock_ticks_per_second(), ..sample }
    }

    /// The memory that Linux cannot take back, with each shared page counted once. Slower than a sample.
    pub(super) fn memory(&self) -> u64 {
        let of = |pid: u32| {
            let (task, resident) = self.resident(pid, self.stat(&pid.to_string())?)?;
            let shares = self.read(&format!("{task}/smaps_rollup"));
            Some(shares.as_deref().and_then(own_bytes).unwrap_or(resident))
        };
        self.scratch_bytes() + self.list(".").into_iter().filter_map(of).sum::<u64>()
    }

    /// Each process but the init that is neither stopped nor dead, with its parent.
    pub(super) fn running(&self) -> Vec<(u32, u32)> {
        let pids = self.list(".").into_iter().filter(|pid| *pid != 1);
        pids.filter_map(|pid| Some((pid, self.parent_if_running(pid)?))).collect()
    }

    pub(super) fn parent_if_running(&self, pid: u32) -> Option<u32> {
        // The first thread may have exited, and left the others to run.
        self.list(&format!("{pid}/task")).into_iter().find_map(|task| {
            let stat = self.read(&format!("{pid}/task/{task}/stat"))?;
            let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
            fields.next().filter(|state| !["T", "t", "Z", "X"].contains(state))?;
            fields.next()?.parse().ok()
        })
    }

    /// A process's folder, through which it can be signalled.
    pub(super) fn handle(&self, pid: u32) -> Option<OwnedFd> {
        self.open(&pid.to_string())
    }

    pub(crate) fn ports(&self) -> Vec<u16> {
        let tables = ["1/net/tcp", "1/net/tcp6"].map(|table| self.read(table).unwrap_or_default());
        let ports: BTreeSet<_> =
            tables.iter().flat_map(|table| table.lines()).filter_map(listening).collect();
        ports.into_iter().collect()
    }

    /// A thread that shows the process's memory, and how much that is. The first shows none once it has exited.
    fn resident(&self, pid: u32, first: Stat) -> Option<(String, u64)> {
        let bytes = |stat: Stat| stat.pages * page_size() as u64;
        if first.pages > 0 || first.threads < 2 {
            return Some((pid.to_string(), bytes(first)));
        }
        let tasks = self.list(&format!("{pid}/task")).into_iter().map(|task| format!("{pid}/task/{task}"));
        tasks
            .filter_map(|task| self.stat(&task).map(|stat| (task, bytes(stat))))
            .find(|(_, bytes)| *bytes > 0)
    }

    fn scratch_bytes(&self) -> u64 {
        let folders = self.scratch.iter().filter_map(|folder| fstatvfs(folder).ok());
        folders.map(|about| about.f_blocks.saturating_sub(about.f_bfree) * about.f_frsize).sum()
    }

    fn stat(&self, task: &str) -> Option<Stat> {
        Stat::parse(&self.read(&format!("{task}/stat"))?)
    }

    fn open(&self, path: &str) -> Option<OwnedFd> {
        openat(&self.root, path, OFlags::CLOEXEC, Mode::empty()).ok()
    }

    fn list(&self, path: &str) -> Vec<u32> {
        let entries = self.open(path).and_then(|folder| Dir::new(folder).ok()).into_iter().flatten();
        entries
            .map_while(Result::ok)
            .filter_map(|entry| entry.file_name().to_str().ok()?.parse().ok())
            .collect()
    }

    /// A process names itself, with any bytes.
    fn read(&self, path: &str) -> Option<String> {
        let mut bytes = Vec::with_capacity(1024);
        File::from(self.open(path)?).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Stat {
    /// With those of the children that it has reaped.
    ticks: u64,
    threads: u64,
    pages: u64,
}

impl Stat {
    fn parse(text: &str) -> Option<Self> {
        let fields: Vec<_> = text.rsplit_once(')')?.1.split_whitespace().collect();
        // Numbered as in proc_pid_stat(5).
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        Some(Self { ticks: (14..=17).map(field).sum::<Option<_>>()?, threads: field(20)?, pages: field(24)? })
    }
}

fn own_bytes(rollup: &str) -> Option<u64> {
    let kib = |name| {
        rollup
            .lines()
            .find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse::<u64>().ok())
    };
    Some(["Pss_Anon:", "Pss_Shmem:", "SwapPss:"].into_iter().map(kib).sum::<Option<u64>>()? << 10)
}

fn listening(line: &str) -> Option<u16> {
    let mut fields = line.split_whitespace();
    let (local, state) = (fields.nth(1)?, fields.nth(1)?);
    u16::from_str_radix(local.rsplit_once(':')?.1, 16).ok().filter(|_| state == "0A")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_cannot_forge_its_figures_by_its_name() {
        let text = "7 (a) R 0 0\n0 0) S 1 7 7 0 -1 4194304 90 0 0 0 3 4 5 6 20 0 2 0 100 5000 321 9 1 1";
        assert_eq!(Stat::parse(text), Some(Stat { ticks: 18, threads: 2, pages: 321 }));
    }

    #[test]
    fn only_listeners_are_ports() {
        assert_eq!(listening("0: 0100007F:1F90 00000000:0000 0A 0:0"), Some(8080));
        assert_eq!(listening("1: 0100007F:1F90 0100007F:A000 01 0:0"), None);
        assert_eq!(listening("sl local_address rem_address st"), None);
    }
}
