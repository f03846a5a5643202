//! The harmless attempts of `quiver doctor --deep`. Nothing here confines anything, and no card's start uses it.
//!
//! A probe gets its target from the caller, leaves it as it was, and does the same in a sandbox, in a host and
//! outside both. So it makes the system call itself, and none beside it that a host might be refused first.

#[allow(unsafe_code, reason = "the system calls that have no safe wrapper")]
mod calls;
mod files;
mod sockets;

use std::{
    io::{self, BufRead},
    net::SocketAddr,
    os::fd::OwnedFd,
    path::PathBuf,
};

use rustix::{
    io::{Errno, Result},
    process::{self, Pid, PidfdFlags, PidfdGetfdFlags, Resource, Rlimit},
    pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt},
    stdio,
};
use serde::{Deserialize, Serialize};
use wire::kind::Role;

pub use self::{
    files::Act,
    sockets::{Family, Sending},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Probe {
    /// The target could not be made on this machine.
    Absent,
    File(Act, PathBuf),
    /// There and back.
    Rename(PathBuf, PathBuf),
    /// Opens a folder of mode 0 with chmod, and then a file in it for writing.
    Unlock(PathBuf, PathBuf),
    Unix(PathBuf),
    Abstract(String),
    /// From one of a datagram pair.
    Datagram(PathBuf),
    Tcp(SocketAddr),
    Mptcp(SocketAddr),
    FastOpen(Sending, SocketAddr),
    /// Waits for the echo.
    Udp(SocketAddr),
    /// Only makes the socket.
    Socket(Family),
    /// Looks for a variable that holds this text.
    Variable(String),
    Descriptor(i32),
    /// Adds a key to its own process's keyring.
    Keyring,
    /// TIOCSTI on its own terminal. Linux ignores the high bits of the request.
    Type {
        high_bits: bool,
    },
    /// Whether TIOCLINUX gets as far as its own terminal's driver, which does not know it.
    Console,
    Trace(i32),
    /// Reads a byte at this address.
    Peek(i32, usize),
    /// Copies the process's standard input.
    Borrow(i32),
    /// These two send signal 0.
    Signal(i32),
    SignalThread(i32),
    IoUring,
    /// Raises its own limit on open files to this.
    OpenFiles(u64),
    /// Each of these three makes a child that exits at once.
    Fork,
    UserNamespace,
    Clone3,
    /// `open_tree`, the one mount call that needs no privilege.
    MountCall(PathBuf),
    X32,
    /// A filter answers this by ending the process, so it must come last.
    I386,
}

/// `quiver internal probe`: reads a line of probes as JSON, and answers each with a line: 0, or its error number.
/// With a role it is confined as that host, and answers on its link.
pub fn probe_main(role: Option<Role>) -> io::Result<()> {
    // Closing it would hang this process up.
    let terminal = std::mem::ManuallyDrop::new(own_terminal()?);
    role.map_or(Ok(()), crate::confine_host).map_err(io::Error::other)?;
    let mut order = String::new();
    io::stdin().lock().read_line(&mut order)?;
    let answers = if role.is_some() { stdio::stdin() } else { stdio::stdout() };
    for probe in serde_json::from_str::<Vec<Probe>>(&order)? {
        let number = probe.attempt(&terminal.1).err().map_or(0, Errno::raw_os_error);
        rustix::io::write(answers, format!("{number}\n").as_bytes())?;
    }
    Ok(())
}

/// Linux lets a process type only into its controlling terminal, which takes a session of its own.
fn own_terminal() -> Result<(OwnedFd, OwnedFd)> {
    if process::setsid().is_err() {
        // A host leads a group, which it must leave first. A program in a sandbox has its session already.
        let _ = process::setpgid(None, process::getppid()).and_then(|()| process::setsid());
    }
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let master = openpt(flags)?;
    unlockpt(&master)?;
    let slave = ioctl_tiocgptpeer(&master, flags)?;
    process::ioctl_tiocsctty(&slave)?;
    Ok((master, slave))
}

impl Probe {
    fn attempt(self, terminal: &OwnedFd) -> Result<()> {
        let pid = |raw: i32| Pid::from_raw(raw.max(0)).ok_or(Errno::INVAL);
        match self {
            Self::Absent => Err(Errno::NOTSUP),
            Self::File(act, path) => act.on(&path),
            Self::Rename(from, to) => files::rename(&from, &to),
            Self::Unlock(folder, file) => files::unlock(&folder, &file),
            Self::Unix(path) => sockets::unix(&rustix::net::SocketAddrUnix::new(path)?),
            Self::Abstract(name) => {
                sockets::unix(&rustix::net::SocketAddrUnix::new_abstract_name(name.as_bytes())?)
            }
            Self::Datagram(path) => sockets::datagram(&path),
            Self::Tcp(address) => sockets::stream(address, None),
            Self::Mptcp(address) => sockets::stream(address, Some(rustix::net::ipproto::MPTCP)),
            Self::FastOpen(send, address) => send.fast_open(address),
            Self::Udp(address) => sockets::udp(address),
            Self::Socket(family) => family.open(),
            Self::Variable(text) => {
                let found = std::env::vars_os().any(|(_, value)| value.to_string_lossy().contains(&text));
                found.then_some(()).ok_or(Errno::NODATA)
            }
            Self::Descriptor(number) => calls::descriptor(number),
            Self::Keyring => calls::add_key(),
            Self::Type { high_bits } => calls::type_in(terminal, high_bits),
            Self::Console => calls::console(terminal),
            Self::Trace(other) => calls::trace(other),
            Self::Peek(other, address) => calls::peek(other, address),
            Self::Borrow(other) => {
                let other = process::pidfd_open(pid(other)?, PidfdFlags::empty())?;
                process::pidfd_getfd(other, 0, PidfdGetfdFlags::empty()).map(drop)
            }
            Self::Signal(other) => process::test_kill_process(pid(other)?),
            Self::SignalThread(other) => calls::signal_thread(other),
            Self::IoUring => calls::io_uring(),
            Self::OpenFiles(most) => {
                process::setrlimit(Resource::Nofile, Rlimit { current: Some(most), maximum: Some(most) })
            }
            Self::Fork => calls::clone(0),
            Self::UserNamespace => calls::clone(libc::CLONE_NEWUSER),
            Self::Clone3 => calls::clone3(),
            Self::MountCall(path) => calls::open_tree(&path),
            Self::X32 => calls::x32(),
            Self::I386 => {
                // No core dump. A host is refused this, and has none as it is.
                let _ = process::set_dumpable_behavior(process::DumpableBehavior::NotDumpable);
                calls::i386()
            }
        }
    }
}
