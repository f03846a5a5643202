//! The system calls that have no safe wrapper. On Linux, only the probes have `unsafe` of their own.

use std::{
    ffi::CStr,
    io,
    mem::MaybeUninit,
    os::{
        fd::{FromRawFd, OwnedFd},
        unix::process::CommandExt,
    },
    process::Command,
    ptr,
};

use rustix::process::{Pid, Signal, getpid, getppid, set_parent_process_death_signal};
use tokio::io::unix::AsyncFd;

fn check<T: Into<i64> + Copy>(result: T) -> io::Result<T> {
    if result.into() < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// The version of Landlock that the running Linux offers, or 0 if it has none.
pub(crate) fn landlock_abi() -> u32 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call takes no attributes and touches no memory.
    let abi =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0usize, ASK_VERSION) };
    abi.try_into().unwrap_or(0)
}

/// Makes the allocator reuse large buffers, and not map and clear new pages for each. These are the bounds that
/// glibc would reach by itself after the largest message. Fast bins are off, since each call would merge them again.
pub fn keep_free_memory() {
    // SAFETY: the calls take the allocator's lock, and set three of its numbers.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 64 << 20);
        libc::mallopt(libc::M_MXFAST, 0);
    }
}

/// Hands the allocator's unused pages back to Linux.
pub fn release_free_memory() {
    // SAFETY: the call takes the allocator's locks, and touches only memory that is free.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Closes all but the standard streams. Call it only at the start of a process, before anything is opened.
pub(crate) fn close_inherited() -> io::Result<()> {
    // SAFETY: at the start of a process no Rust value owns a descriptor above 2.
    check(unsafe { libc::syscall(libc::SYS_close_range, 3u32, u32::MAX, 0u32) }).map(drop)
}

/// Lets tokio wait on a descriptor.
pub(crate) fn register(descriptor: OwnedFd) -> io::Result<AsyncFd<OwnedFd>> {
    // SAFETY: the result owns the descriptor, and this crate never swaps it for another.
    Ok(unsafe { AsyncFd::register(descriptor) }?)
}

/// Drops every handler, and stops ignoring signals.
pub(crate) fn default_signals() {
    // Not the C library's call, which skips two signals that its own `posix_spawn` leaves ignored.
    let default = [0u64; 4];
    for signal in 1..=64 {
        // SAFETY: a zeroed action is the default one, which runs none of our code. It outlives the call.
        unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, &default, ptr::null::<u8>(), 8usize) };
    }
}

fn block_only(signals: &[i32]) -> io::Result<libc::sigset_t> {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: a zeroed set is a valid one, and it outlives the calls. All three are async-signal-safe.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for &signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        check(libc::sigprocmask(libc::SIG_SETMASK, set.as_ptr(), ptr::null_mut()))?;
        Ok(set.assume_init())
    }
}

pub(crate) fn unblock_signals() -> io::Result<()> {
    block_only(&[]).map(drop)
}

/// A descriptor that becomes readable when a child ends. For a process with one thread.
pub(crate) fn child_signals() -> io::Result<OwnedFd> {
    let set = block_only(&[libc::SIGCHLD])?;
    // SAFETY: the set is valid, and nothing else owns the new descriptor.
    unsafe {
        Ok(OwnedFd::from_raw_fd(check(libc::signalfd(-1, &set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK))?))
    }
}

/// A child that has ended. It is not reaped, so its id cannot go to another process yet.
pub(crate) fn ended_child() -> Option<Pid> {
    let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
    // SAFETY: a zeroed `siginfo_t` is valid, and its pid stays 0 unless the call fills it in.
    let pid = unsafe {
        libc::waitid(libc::P_ALL, 0, info.as_mut_ptr(), libc::WEXITED | libc::WNOHANG | libc::WNOWAIT);
        info.assume_init().si_pid()
    };
    Pid::from_raw(pid)
}

/// Signals a process group. Unlike rustix, this takes real-time signals too.
pub(crate) fn signal_group(group: Pid, signal: i32) {
    // SAFETY: the call touches no memory.
    unsafe { libc::killpg(group.as_raw_pid(), signal) };
}

/// Has the command's process killed when the calling thread ends.
pub(crate) fn die_with_parent(command: &mut Command) {
    let parent = getpid();
    let prepare = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        if getppid() != Some(parent) {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        unblock_signals()
    };
    // SAFETY: the closure makes only async-signal-safe calls, and allocates nothing.
    unsafe { command.pre_exec(prepare) };
}

/// Gives the command mounts of its own, among which /dev is read-only. Without the right to, it changes nothing.
pub(crate) fn with_read_only_dev(command: &mut Command) {
    // A `mount_attr` that sets `MOUNT_ATTR_RDONLY`.
    const READ_ONLY: [u64; 4] = [1, 0, 0, 0];
    let prepare = || {
        // SAFETY: the arguments outlive the calls. The second is made only in the new namespace, and a mount's
        // attributes do not pass to other namespaces.
        unsafe {
            if libc::unshare(libc::CLONE_NEWNS) == 0 {
                let (attributes, size) = (&READ_ONLY, size_of_val(&READ_ONLY));
                libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, c"/dev".as_ptr(), 0, attributes, size);
            }
        }
        Ok(())
    };
    // SAFETY: the closure makes only async-signal-safe calls, and allocates nothing.
    unsafe { command.pre_exec(prepare) };
}

/// Runs `child` in a new process, which exits with 127 if that returns. Only for a process with one thread.
pub(crate) fn fork(child: impl FnOnce()) -> io::Result<Pid> {
    // SAFETY: the only caller is the init, which has one thread, so the copy holds no lock of another.
    if let Some(pid) = Pid::from_raw(check(unsafe { libc::fork() })?) {
        return Ok(pid);
    }
    child();
    // SAFETY: this ends the copy without running the destructors of what the parent still owns.
    unsafe { libc::_exit(127) }
}

/// The user's login name, from whichever database the system uses.
pub(crate) fn user_name() -> Option<String> {
    let (mut entry, mut found, mut text) = (MaybeUninit::uninit(), ptr::null_mut(), vec![0; 16 << 10]);
    // SAFETY: the buffers outlive the call and the copy. If `found` is set, it points to `entry`, whose name
    // is a C string in `text`.
    unsafe {
        libc::getpwuid_r(libc::getuid(), entry.as_mut_ptr(), text.as_mut_ptr(), text.len(), &mut found);
        CStr::from_ptr(found.as_ref()?.pw_name).to_str().ok().map(str::to_owned)
    }
}
