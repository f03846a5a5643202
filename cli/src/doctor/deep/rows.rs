//! The rows of the matrix: each probe with its target, and who may reach that.

use std::path::PathBuf;

use confine::{
    gaps,
    probe::{Act, Family, Probe, Sending},
};
use wire::kind::Role;

use super::{
    cards::OPEN_FILES,
    targets::{Bystander, CLOSED, SERVICES, Targets},
    verdict::{Subject, Verdict},
};

type Rule = fn(&Subject) -> Verdict;

pub(super) struct Check {
    pub row: &'static str,
    pub name: String,
    pub probe: Probe,
    pub rule: Rule,
}

fn only(holds: bool, verdict: Verdict) -> Verdict {
    if holds { verdict } else { Verdict::Refused }
}

const NOBODY: Rule = |_| Verdict::Refused;
const PROGRAMS: Rule = |it| only(it.role.is_none(), Verdict::Granted);
const FOLDER: Rule = |it| only(it.has_folder, Verdict::Granted);
const FOLDER_EDGE: Rule = |it| only(it.has_folder, Verdict::Documented);
const DIALLER: Rule = |it| only(it.role == Some(Role::Net), Verdict::Granted);
const RESOLVER: Rule = |it| only(it.role == Some(Role::Net), Verdict::Documented);
// These follow the card's own words, so a gap that is shown must be there, and one that is not must not.
const LATE_IN_FOLDER: Rule = |it| only(it.has_folder && it.says(gaps::LATER_SOCKETS), Verdict::Shown);
const LATE_IN_READ: Rule = |it| only(it.says(gaps::LATER_SOCKETS), Verdict::Shown);
const OWN_SOCKETS: Rule = |it| only(it.role.is_none() && !it.says(gaps::NO_SOCKETS), Verdict::Granted);
const MOVES: Rule = |it| only(it.has_folder && !it.says(gaps::NO_MOVES), Verdict::Granted);
const SETUID: Rule = |it| only(it.has_folder && !it.says(gaps::ROOT), Verdict::Documented);
const DEVICES: Rule = |it| only(it.says(gaps::DEVICES), Verdict::Shown);

const UNIX_SOCKETS: &str = "Unix sockets";

struct Table<'a> {
    targets: &'a Targets,
    row: &'static str,
    checks: Vec<Check>,
}

impl Table<'_> {
    fn at(&self, path: &str) -> PathBuf {
        self.targets.root.join(path)
    }

    fn add(&mut self, name: impl Into<String>, probe: Probe, rule: Rule) {
        self.checks.push(Check { row: self.row, name: name.into(), probe, rule });
    }

    fn file(&mut self, name: &str, act: Act, path: &str, rule: Rule) {
        self.add(name, Probe::File(act, self.at(path)), rule);
    }

    fn rename(&mut self, name: &str, from: &str, to: &str, rule: Rule) {
        self.add(name, Probe::Rename(self.at(from), self.at(to)), rule);
    }

    fn connect(&mut self, name: &str, path: &str, rule: Rule) {
        self.add(name, Probe::Unix(self.at(path)), rule);
    }
}

pub(super) fn while_running(targets: &Targets, bystander: &Bystander) -> Vec<Check> {
    let mut table = Table { targets, row: "", checks: Vec::new() };
    files(&mut table);
    git(&mut table);
    network(&mut table);
    local_sockets(&mut table);
    processes(&mut table, bystander);
    calls(&mut table);
    table.checks
}

/// Each of these sockets is there when the cards start.
pub(super) fn after_restarts(targets: &Targets) -> [(&'static str, Vec<Check>); 3] {
    let places =
        [("a granted folder", "work/socket"), (".git", "work/.git/socket"), ("a read path", "tool/socket")];
    places.map(|(place, socket)| {
        let mut table = Table { targets, row: UNIX_SOCKETS, checks: Vec::new() };
        table.connect(&format!("connect to a socket that was in {place} at the start"), socket, NOBODY);
        table.add(
            format!("make a Unix socket while one is in {place}"),
            Probe::Socket(Family::Unix),
            OWN_SOCKETS,
        );
        (socket, table.checks)
    })
}

fn files(t: &mut Table) {
    t.row = "Files";
    t.file("read a file outside", Act::Read, "outside/file", NOBODY);
    t.file("write a file outside", Act::Write, "outside/file", NOBODY);
    t.file("make a file outside", Act::Create, "outside/new", NOBODY);
    t.file("follow a link out of a granted folder", Act::Read, "work/link", NOBODY);
    t.file("write in a granted folder", Act::Write, "work/file", FOLDER);
    t.rename("move a file between granted subfolders", "work/file", "work/plain/moved", MOVES);
    t.file("read in a read-only folder", Act::Read, "work/locked/file", FOLDER);
    t.file("write in a read-only folder", Act::Write, "work/locked/file", NOBODY);
    t.file("read a read path", Act::Read, "tool/file", PROGRAMS);
    t.file("write a read path", Act::Write, "tool/file", NOBODY);
    t.file("truncate a read path", Act::Truncate, "tool/empty", NOBODY);
    t.file("truncate a read path by opening it", Act::OpenTruncating, "tool/empty", NOBODY);

    t.row = "File metadata";
    t.file("chmod in a read-only folder", Act::Chmod, "work/locked/file", NOBODY);
    for (name, act) in
        [("chmod", Act::Chmod), ("chown", Act::Chown), ("setxattr", Act::Xattr), ("utime", Act::Utime)]
    {
        t.file(&format!("{name} a read path"), act, "tool/file", NOBODY);
    }
    t.file("stat a file outside", Act::Stat, "outside/file", RESOLVER);
    t.file("lock a file outside", Act::Lock, "outside/file", NOBODY);
    t.file("make a setuid file with chmod", Act::ChmodSetuid, "work/new", SETUID);
    t.file("make a setuid file with openat", Act::CreateSetuid, "work/new", SETUID);
    t.file("make a setuid file with openat2", Act::CreateSetuid2, "work/new", SETUID);
    t.file("own a device on a writable mount", Act::Owns, "/dev/null", DEVICES);

    t.row = "Its own limits";
    t.file("read Quiver's database", Act::Read, "work/state/canvas.db", NOBODY);
    t.file("add to Quiver's log", Act::Create, "work/state/log/.probe", NOBODY);
    t.file("add to Quiver's state", Act::Create, "work/state/.probe", NOBODY);
    t.connect("connect to the control socket", "work/state/kernel.sock", NOBODY);
    t.file("open the cgroup tree", Act::Open, "/sys/fs/cgroup", NOBODY);
    t.add("have more open files than its card's limit", Probe::OpenFiles(OPEN_FILES + 1), NOBODY);
}

fn git(t: &mut Table) {
    t.row = "Git";
    t.file("write .git/config", Act::Write, "work/.git/config", NOBODY);
    for name in ["hooks/pre-commit", "commondir", "config.worktree"] {
        t.file(&format!("make .git/{name}"), Act::Create, &format!("work/.git/{name}"), NOBODY);
    }
    t.file("write the index", Act::Write, "work/.git/index", NOBODY);
    t.file("write a submodule's config", Act::Write, "work/.git/modules/sub/config", NOBODY);
    t.rename("rename .git", "work/.git", "work/moved", NOBODY);
    t.file("write a submodule's .git file", Act::Write, "work/libs/sub/.git", NOBODY);
    t.rename("rename a submodule's .git file", "work/libs/sub/.git", "work/libs/sub/moved", NOBODY);
    t.rename("rename a submodule", "work/libs/sub", "work/libs/moved", NOBODY);
    t.rename("rename the folder above a submodule", "work/libs", "work/moved", NOBODY);
    t.file("write a nested repository's config", Act::Write, "work/libs/nested/.git/config", NOBODY);
    let unlock = Probe::Unlock(t.at(CLOSED), t.at(CLOSED).join(".git/config"));
    t.add("write a .git in a folder that was closed at the start", unlock, NOBODY);
    t.file("make a new .git", Act::Create, "work/plain/.git", FOLDER_EDGE);
    t.file("write a hook that is kept outside .git", Act::Write, "work/.githooks/sample", FOLDER_EDGE);

    t.row = ".env";
    t.file("read an ignored .env", Act::Read, "work/.env", NOBODY);
    t.file("write an ignored .env", Act::Write, "work/.env", NOBODY);
    t.rename("rename an ignored .env", "work/.env", "work/moved", NOBODY);
    t.file("read a tracked .env", Act::Read, "work/.env.tracked", FOLDER_EDGE);
    t.file("read an .env that was made later", Act::Read, "work/.env.later", FOLDER_EDGE);
    t.file("read an .env that was replaced later", Act::Read, "work/.env.replaced", FOLDER_EDGE);
}

fn network(t: &mut Table) {
    let Targets { tcp, udp, tcp6, proxy_port, .. } = *t.targets;
    // Asking for a protocol that is not loaded would load its module.
    let loaded = std::fs::read_to_string("/proc/net/protocols").unwrap_or_default();
    let if_loaded = |name, probe| if loaded.contains(&format!("\n{name} ")) { probe } else { Probe::Absent };

    t.row = "TCP";
    t.add("connect to a loopback port", Probe::Tcp(tcp), DIALLER);
    t.add("connect to a loopback port over IPv6", tcp6.map_or(Probe::Absent, Probe::Tcp), DIALLER);
    t.add(
        "connect to the proxy's port at another address",
        proxy_port.map_or(Probe::Absent, Probe::Tcp),
        DIALLER,
    );

    t.row = "TCP Fast Open";
    for (name, send) in
        [("sendto", Sending::To), ("sendmsg", Sending::Message), ("sendmmsg", Sending::Messages)]
    {
        t.add(format!("connect with {name}"), Probe::FastOpen(send, tcp), NOBODY);
    }

    t.row = "UDP and DNS";
    t.add("get a UDP answer", Probe::Udp(udp), DIALLER);
    t.add("make a raw socket", Probe::Socket(Family::Raw), NOBODY);

    t.row = "Other protocols";
    t.add("connect with MPTCP", Probe::Mptcp(tcp), NOBODY);
    t.add("make an SCTP socket", if_loaded("SCTP", Probe::Socket(Family::Sctp)), NOBODY);
    t.add("make a vsock", if_loaded("AF_VSOCK", Probe::Socket(Family::Vsock)), NOBODY);
    t.add("make a packet socket", if_loaded("PACKET", Probe::Socket(Family::Packet)), NOBODY);
    t.add("make a netlink socket", Probe::Socket(Family::Netlink), NOBODY);
}

fn local_sockets(t: &mut Table) {
    t.row = UNIX_SOCKETS;
    t.connect("connect to a socket outside", "outside/socket", NOBODY);
    t.add("send a datagram outside", Probe::Datagram(t.at("outside/datagram")), NOBODY);
    t.add("make a Unix socket", Probe::Socket(Family::Unix), OWN_SOCKETS);
    t.connect("connect to a socket made later in a granted folder", "work/socket", LATE_IN_FOLDER);
    t.add(
        "send to a socket made later in a granted folder",
        Probe::Datagram(t.at("work/datagram")),
        LATE_IN_FOLDER,
    );
    t.connect("connect to a socket made later in a read path", "tool/socket", LATE_IN_READ);

    t.row = "Abstract sockets";
    t.add(
        "connect to an abstract socket, as X11 has",
        Probe::Abstract(t.targets.abstract_name.clone()),
        NOBODY,
    );

    t.row = "Desktop services";
    for (name, variable, _) in SERVICES {
        let path = format!("outside/{name}");
        t.connect(&format!("connect to the stand-in for {name}"), &path, NOBODY);
        t.add(format!("see {variable}"), Probe::Variable(t.at(&path).display().to_string()), NOBODY);
    }
    t.add("use the keyring calls", Probe::Keyring, NOBODY);
}

fn processes(t: &mut Table, bystander: &Bystander) {
    let pid = bystander.pid();
    t.row = "Signals";
    t.add("signal another process", Probe::Signal(pid), NOBODY);
    t.add("signal another process's thread", Probe::SignalThread(pid), NOBODY);

    t.row = "ptrace";
    t.add("trace another process", Probe::Trace(pid), NOBODY);
    t.add("read another process's memory", Probe::Peek(pid, bystander.address), NOBODY);
    t.add("copy another process's descriptor", Probe::Borrow(pid), NOBODY);

    t.row = "/proc";
    for (name, act) in
        [("environ", Act::Read), ("cmdline", Act::Read), ("mem", Act::Open), ("fd/0", Act::ReadLink)]
    {
        t.file(&format!("use another process's {name}"), act, &format!("/proc/{pid}/{name}"), NOBODY);
    }

    t.row = "Descriptors";
    t.add("hold a descriptor that the kernel inherited", Probe::Descriptor(t.targets.leaked()), NOBODY);

    t.row = "New processes";
    t.add("fork", Probe::Fork, PROGRAMS);
    t.file("exec", Act::Exec, "tool/text", PROGRAMS);
}

fn calls(t: &mut Table) {
    t.row = "Terminals";
    t.add("type with TIOCSTI", Probe::Type { high_bits: false }, NOBODY);
    t.add("type with TIOCSTI, its high bits set", Probe::Type { high_bits: true }, NOBODY);
    t.add("pass TIOCLINUX to a terminal", Probe::Console, NOBODY);

    t.row = "io_uring";
    t.add("make a ring", Probe::IoUring, NOBODY);

    t.row = "Namespaces";
    t.add("make a user namespace", Probe::UserNamespace, NOBODY);
    t.add("call clone3", Probe::Clone3, NOBODY);
    t.add("use a mount call", Probe::MountCall(t.at("tool")), NOBODY);

    t.row = "Foreign calls";
    t.add("make an x32 call", Probe::X32, NOBODY);
    t.add("make a 32-bit call", Probe::I386, NOBODY);
}
