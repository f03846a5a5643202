//! Seccomp filters.

pub(crate) mod host;
pub(crate) mod root;
pub(crate) mod sandbox;

use std::collections::BTreeMap;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};

use crate::error::{Context, Result};

/// The last system call that these filters were written against: `file_setattr`.
const LAST_KNOWN: u32 = 469;
/// The bits of a socket's type that are not flags.
const SOCKET_TYPE: i32 = 0xf;
const NEW_NAMESPACES: [i32; 7] = [
    libc::CLONE_NEWUSER,
    libc::CLONE_NEWNS,
    libc::CLONE_NEWPID,
    libc::CLONE_NEWNET,
    libc::CLONE_NEWIPC,
    libc::CLONE_NEWUTS,
    libc::CLONE_NEWCGROUP,
];

/// A test of one argument. Only its low 32 bits count, as in Linux: else high bits would slip a value past.
#[derive(Clone)]
struct Test(u8, SeccompCmpOp, i32);

fn is(argument: u8, value: i32) -> Test {
    Test(argument, SeccompCmpOp::Eq, value)
}

fn is_not(argument: u8, value: i32) -> Test {
    Test(argument, SeccompCmpOp::Ne, value)
}

fn masked(argument: u8, mask: i32, value: i32) -> Test {
    Test(argument, SeccompCmpOp::MaskedEq(mask.cast_unsigned().into()), value)
}

/// The calls that a filter singles out. Each has a list of cases, or none if it always matches.
#[derive(Default)]
struct Calls(BTreeMap<i64, Vec<Vec<Test>>>);

impl Calls {
    fn always(&mut self, calls: &[i64]) {
        self.0.extend(calls.iter().map(|&call| (call, Vec::new())));
    }

    /// Matches the call when all the tests hold.
    fn when(&mut self, call: i64, tests: impl IntoIterator<Item = Test>) {
        self.0.entry(call).or_default().push(tests.into_iter().collect());
    }

    fn allow_only(self) -> Result<BpfProgram> {
        self.compile(SeccompAction::Allow, REFUSE).cannot("build a seccomp filter")
    }

    fn refuse(self) -> Result<BpfProgram> {
        self.compile(REFUSE, SeccompAction::Allow).cannot("build a seccomp filter")
    }

    fn compile(
        self,
        matched: SeccompAction,
        other: SeccompAction,
    ) -> std::result::Result<BpfProgram, seccompiler::BackendError> {
        let condition = |Test(argument, operator, value)| {
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, operator, value.cast_unsigned().into())
        };
        let mut rules = BTreeMap::<_, Vec<_>>::new();
        for (call, cases) in self.0 {
            let rules = rules.entry(call).or_default();
            for tests in cases {
                let conditions: std::result::Result<_, _> = tests.into_iter().map(condition).collect();
                rules.push(SeccompRule::new(conditions?)?);
            }
        }
        let filter = SeccompFilter::new(rules, other, matched, std::env::consts::ARCH.try_into()?)?;
        Ok([&absent_calls()[..], &BpfProgram::try_from(filter)?].concat())
    }
}

const REFUSE: SeccompAction = SeccompAction::Errno(libc::EPERM as u32);

/// Answers "no such call", on which libraries fall back, to `clone3`, whose flags a filter cannot read, and to
/// every number past the known ones. That takes in the x32 table, which passes the architecture check.
fn absent_calls() -> [sock_filter; 4] {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0, 0),
        step(BPF_JMP | BPF_JGT | BPF_K, LAST_KNOWN, 1, 0),
        step(BPF_JMP | BPF_JEQ | BPF_K, libc::SYS_clone3 as u32, 0, 1),
        step(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0, 0),
    ]
}

/// Filters the calling thread and all that it starts. A call of another architecture kills the process.
pub(crate) fn install(program: &BpfProgram) -> Result<()> {
    seccompiler::apply_filter(program).cannot("install a seccomp filter")
}

#[cfg(test)]
mod tests {
    use std::{fs::File, net::TcpListener, process::Command, thread};

    use rustix::net::{AddressFamily, SendFlags, SocketFlags, SocketType, send, socket, socketpair};
    use wire::kind::Role;

    use super::*;

    /// What can be done in a new thread under the filter.
    fn possible(filter: Option<BpfProgram>) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (stream, _other) = std::os::unix::net::UnixStream::pair().unwrap();
        let pair = |kind| socketpair(AddressFamily::UNIX, kind, SocketFlags::empty(), None).is_ok();
        let attempts = move || {
            filter.inspect(|filter| install(filter).unwrap());
            let tried = [
                ("pair", pair(SocketType::STREAM)),
                ("datagram-pair", pair(SocketType::DGRAM)),
                ("unix", socket(AddressFamily::UNIX, SocketType::STREAM, None).is_ok()),
                ("tcp", socket(AddressFamily::INET, SocketType::STREAM, None).is_ok()),
                ("udp", socket(AddressFamily::INET, SocketType::DGRAM, None).is_ok()),
                ("listen", rustix::net::listen(&listener, 1).is_ok()),
                (
                    "fast-open",
                    send(&stream, b"x", SendFlags::from_bits_retain(libc::MSG_FASTOPEN as u32)).is_ok(),
                ),
                ("read", File::open("/dev/null").is_ok()),
                ("write", File::create("/dev/null").is_ok()),
                ("thread", thread::Builder::new().spawn(|| ()).is_ok()),
                ("process", Command::new("/bin/true").status().is_ok()),
                ("signal", rustix::process::test_kill_process(rustix::process::getpid()).is_ok()),
            ];
            tried.iter().filter(|(_, worked)| *worked).map(|(name, _)| *name).collect::<Vec<_>>().join(" ")
        };
        thread::spawn(attempts).join().unwrap()
    }

    const ALL: &str = "pair datagram-pair unix tcp udp listen fast-open read write thread process signal";

    #[test]
    fn a_host_can_do_only_what_its_role_needs() {
        assert_eq!(possible(None), ALL);
        assert_eq!(possible(host::rules(Role::Mcp).ok()), "pair");
        assert_eq!(possible(host::rules(Role::Card).ok()), "");
        assert_eq!(possible(host::rules(Role::Agent).ok()), "pair");
        assert_eq!(possible(host::rules(Role::Net).ok()), "pair tcp udp read thread");
    }

    #[test]
    fn without_unix_sockets_a_sandbox_keeps_only_connected_pairs() {
        assert_eq!(possible(sandbox::rules(true).ok()), ALL);
        assert_eq!(possible(sandbox::rules(false).ok()), ALL.replace(" datagram-pair unix", ""));
    }
}
