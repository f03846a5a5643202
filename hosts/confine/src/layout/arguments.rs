//! Turns a layout into bubblewrap's arguments, and into what the init must then find.

use std::{
    ffi::OsStr,
    path::{Component, Path},
};

use wire::plan::{FILES, HOME, Limits, Plan};

use super::{Entry, Layout, system};
use crate::{
    error::{Error, Result, shown},
    init::{Expected, Setup},
    spawner::{BINARY, bwrap::Argument},
};

/// Where a sandbox sees Quiver's own binary.
const QUIVER: &str = "/run/quiver/bin/quiver";

#[derive(Default)]
struct Arguments(Vec<Argument>);

impl Arguments {
    fn add(&mut self, option: &str, values: &[&dyn AsRef<OsStr>]) {
        self.0.push(Argument::Word(option.into()));
        self.0.extend(values.iter().map(|value| Argument::Word(value.as_ref().as_encoded_bytes().into())));
    }

    fn add_data(&mut self, option: &str, mode: &str, data: impl Into<Vec<u8>>, path: impl AsRef<OsStr>) {
        self.add("--perms", &[&mode, &option]);
        self.0.extend([Argument::Data(data.into()), Argument::Word(path.as_ref().as_encoded_bytes().into())]);
    }
}

impl Layout {
    pub(crate) fn arguments(&self, plan: &Plan) -> Result<Vec<Argument>> {
        let mut list = Arguments::default();
        // Not `--die-with-parent` or `--new-session`. The first strands a sandbox that is half made, and the
        // second would take the init out of the process group that the spawner kills.
        for namespace in ["user", "pid", "net", "ipc", "uts", "cgroup-try"] {
            list.add(&format!("--unshare-{namespace}"), &[]);
        }
        // The seccomp filter refuses new user namespaces too.
        list.0.push(Argument::IfKnown(vec!["--disable-userns".into()]));
        list.add("--as-pid-1", &[]);
        list.add("--cap-drop", &[&"ALL"]);
        list.add("--hostname", &[&system::HOST_NAME]);
        list.add("--chdir", &[&"/"]);
        list.add("--proc", &[&"/proc"]);
        // This is a setting of the sandbox's own network, and only bubblewrap is still entitled to change it.
        list.add_data("--file", "0644", "0", "/proc/sys/net/ipv4/ip_unprivileged_port_start");
        list.add("--dev", &[&"/dev"]);
        for path in self.scratch() {
            list.0
                .push(Argument::IfKnown(vec!["--size".into(), plan.limits.memory_bytes.max(1).to_string()]));
            list.add("--perms", &[&"1777", &"--tmpfs", &path]);
        }
        own_files(&mut list, plan)?;
        for (path, entry) in &self.entries {
            match entry {
                Entry::Bind { write: true, .. } => list.add("--bind", &[path, path]),
                Entry::Bind { write: false, .. } => list.add("--ro-bind", &[path, path]),
                Entry::Link(target) => list.add("--symlink", &[target, path]),
                Entry::Passage => list.add("--dir", &[path]),
                Entry::Hide => list.add("--tmpfs", &[path, &"--remount-ro", path]),
                Entry::Mask => list.add_data("--ro-bind-data", "0644", "", path),
            }
        }
        for (path, text) in system::generated(plan) {
            if !self.entries.contains_key(Path::new(path)) {
                list.add_data("--file", "0644", text, path);
            }
        }
        for path in ["/proc", "/dev", "/"] {
            list.add("--remount-ro", &[&path]);
        }
        Ok(list.0)
    }

    pub(crate) fn setup(&self, limits: Limits) -> Setup {
        let mounts =
            self.entries.iter().filter(|(_, entry)| entry.is_mount()).map(|(path, entry)| match *entry {
                Entry::Bind { write, source } => Expected { path: path.into(), write, source: Some(source) },
                _ => Expected { path: path.into(), write: false, source: None },
            });
        let home = Expected { path: HOME.into(), write: true, source: Some(self.home) };
        let own = self.own.iter().map(|(at, source)| Expected {
            path: at.into(),
            write: false,
            source: Some(*source),
        });
        let scratch = self.scratch().map(String::from).collect();
        Setup {
            mounts: mounts.chain(own).chain([home]).collect(),
            scratch,
            unix_sockets: self.unix_sockets,
            setuid_files: self.setuid_files,
            landlock_abi: self.confinement.landlock_abi,
            limits,
        }
    }

    /// The private folders in memory. A card that was granted the real /tmp has that instead.
    fn scratch(&self) -> impl Iterator<Item = &'static str> {
        ["/tmp", "/dev/shm"].into_iter().filter(|path| self.mount_at(Path::new(path)).is_none())
    }
}

/// All that is under /run/quiver.
fn own_files(list: &mut Arguments, plan: &Plan) -> Result<()> {
    list.add("--bind", &[&plan.home, &HOME]);
    list.add("--symlink", &[&wire::outside::SOCKETS_REAL, &wire::outside::SOCKETS]);
    for (at, source) in &plan.mounts {
        list.add("--ro-bind", &[source, at]);
    }
    match Path::new(BINARY).canonicalize() {
        Ok(path) => list.add("--ro-bind", &[&path, &QUIVER]),
        // An upgrade has replaced the file, and a file without a name cannot be mounted.
        Err(_) => {
            list.add("--perms", &[&"0555", &"--file"]);
            list.0.extend([Argument::Binary, Argument::Word(QUIVER.into())]);
        }
    }
    for (name, text) in &plan.files {
        let is_absolute = name.starts_with("/.") || name.starts_with("/etc/ssh/");
        let (base, name) = if is_absolute { ("/", &name[1..]) } else { (FILES, &name[..]) };
        let name = Path::new(name);
        if name.file_name().is_none() || name.components().any(|part| !matches!(part, Component::Normal(_))) {
            return Err(Error::new(
                format_args!("{} is not inside {FILES}", shown(name)),
                "use a relative path",
            ));
        }
        list.add_data("--file", "0444", text.as_str(), Path::new(base).join(name));
    }
    Ok(())
}
