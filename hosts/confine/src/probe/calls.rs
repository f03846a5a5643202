//! The probes whose system calls have no safe wrapper.

use std::{
    ffi::CString,
    io,
    os::{
        fd::{AsRawFd, FromRawFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::Path,
    ptr,
};

use libc::{c_long, syscall};
use rustix::{
    io::{Errno, Result},
    process::{Pid, WaitOptions, waitpid},
};

fn check(result: c_long) -> Result<c_long> {
    if result < 0 {
        Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO))
    } else {
        Ok(result)
    }
}

fn text(path: &Path) -> Result<CString> {
    CString::new(path.as_os_str().as_bytes()).map_err(|_| Errno::INVAL)
}

/// Takes a call's result for success if it failed only in this way, which shows that it got through.
fn got_as_far_as(error: Errno, result: c_long) -> Result<()> {
    check(result).map(drop).or_else(|other| if other == error { Ok(()) } else { Err(other) })
}

pub(super) fn descriptor(number: i32) -> Result<()> {
    // SAFETY: the call touches no memory, and changes nothing.
    check(unsafe { libc::fcntl(number, libc::F_GETFD) }.into()).map(drop)
}

pub(super) fn truncate(path: &Path) -> Result<()> {
    let path = text(path)?;
    // SAFETY: the path outlives the call.
    check(unsafe { libc::truncate(path.as_ptr(), 0) }.into()).map(drop)
}

pub(super) fn exec(path: &Path) -> Result<()> {
    let path = text(path)?;
    let (arguments, variables) = ([path.as_ptr(), ptr::null()], [ptr::null()]);
    // SAFETY: both lists end in a null, and outlive the call.
    let result = unsafe { libc::execve(path.as_ptr(), arguments.as_ptr(), variables.as_ptr()) };
    got_as_far_as(Errno::NOEXEC, result.into())
}

pub(super) fn add_key() -> Result<()> {
    let (kind, name, ring) =
        (c"user".as_ptr(), c"quiver".as_ptr(), c_long::from(libc::KEY_SPEC_PROCESS_KEYRING));
    // SAFETY: the strings are static, and the key's one byte is the first of its name.
    check(unsafe { syscall(libc::SYS_add_key, kind, name, name, 1usize, ring) }).map(drop)
}

pub(super) fn type_in(terminal: &OwnedFd, high_bits: bool) -> Result<()> {
    let request = u64::from(libc::TIOCSTI as u32) | (u64::from(high_bits) << 32);
    // SAFETY: the call reads one byte of a static string.
    check(unsafe { syscall(libc::SYS_ioctl, terminal.as_raw_fd(), request, c"x".as_ptr()) }).map(drop)
}

pub(super) fn console(terminal: &OwnedFd) -> Result<()> {
    // SAFETY: the call is given no memory.
    let result = unsafe { syscall(libc::SYS_ioctl, terminal.as_raw_fd(), libc::TIOCLINUX, 0usize) };
    got_as_far_as(Errno::NOTTY, result)
}

/// This does not stop the process, which is let go when this one ends.
pub(super) fn trace(pid: i32) -> Result<()> {
    let (request, pid) = (c_long::from(libc::PTRACE_SEIZE), c_long::from(pid));
    // SAFETY: the call is given no memory.
    check(unsafe { syscall(libc::SYS_ptrace, request, pid, 0usize, 0usize) }).map(drop)
}

pub(super) fn peek(pid: i32, address: usize) -> Result<()> {
    let mut byte = 0u8;
    let ours = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    let theirs = libc::iovec { iov_base: ptr::without_provenance_mut(address), iov_len: 1 };
    // SAFETY: it writes one byte, to `byte`. The other address is not this process's.
    check(unsafe { libc::process_vm_readv(pid, &ours, 1, &theirs, 1, 0) } as c_long).map(drop)
}

pub(super) fn signal_thread(pid: i32) -> Result<()> {
    // SAFETY: the call touches no memory, and signal 0 is not delivered.
    check(unsafe { syscall(libc::SYS_tgkill, pid, pid, 0) }).map(drop)
}

pub(super) fn io_uring() -> Result<()> {
    let mut parameters = [0u64; 15];
    // SAFETY: the buffer has the size of `io_uring_params`, and nothing else owns the new descriptor.
    unsafe {
        let ring = check(syscall(libc::SYS_io_uring_setup, 1, parameters.as_mut_ptr()))?;
        drop(OwnedFd::from_raw_fd(ring as i32));
    }
    Ok(())
}

pub(super) fn open_tree(path: &Path) -> Result<()> {
    let path = text(path)?;
    // SAFETY: the path outlives the call, and nothing else owns the new descriptor.
    unsafe {
        let tree = check(syscall(libc::SYS_open_tree, libc::AT_FDCWD, path.as_ptr(), 0))?;
        drop(OwnedFd::from_raw_fd(tree as i32));
    }
    Ok(())
}

pub(super) fn clone(flags: i32) -> Result<()> {
    let flags = c_long::from(flags | libc::SIGCHLD);
    // SAFETY: the child has a copy of the memory, and only exits.
    end_child(unsafe { syscall(libc::SYS_clone, flags, 0usize, 0usize, 0usize, 0usize) })
}

pub(super) fn clone3() -> Result<()> {
    let arguments = [0, 0, 0, 0, libc::SIGCHLD as u64, 0, 0, 0];
    // SAFETY: this is the first version of `clone_args`, asking for a plain fork. The child only exits.
    end_child(unsafe { syscall(libc::SYS_clone3, arguments.as_ptr(), size_of_val(&arguments)) })
}

fn end_child(result: c_long) -> Result<()> {
    let Some(child) = Pid::from_raw(check(result)? as i32) else {
        // SAFETY: this ends the copy without running the destructors of what the parent still owns.
        unsafe { libc::_exit(0) }
    };
    let _ = waitpid(Some(child), WaitOptions::empty());
    Ok(())
}

pub(super) fn x32() -> Result<()> {
    const X32: c_long = 0x4000_0000;
    // SAFETY: this is `getpid`, or no call at all.
    check(unsafe { syscall(X32 | libc::SYS_getpid) }).map(drop)
}

#[cfg(target_arch = "x86_64")]
pub(super) fn i386() -> Result<()> {
    const GETPID: i32 = 20;
    let result: i32;
    // SAFETY: `getpid` touches no memory, and the registers that Linux may change are named.
    unsafe {
        std::arch::asm!(
            "int 0x80", inlateout("eax") GETPID => result,
            out("r8") _, out("r9") _, out("r10") _, out("r11") _, options(nostack),
        );
    }
    if result < 0 { Err(Errno::from_raw_os_error(-result)) } else { Ok(()) }
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) fn i386() -> Result<()> {
    Err(Errno::NOSYS)
}
