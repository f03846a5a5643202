//! All that a host may call. Anything else fails with `EPERM`.

use libc::*;
use seccompiler::BpfProgram;
use wire::kind::Role;

use super::{Calls, NEW_NAMESPACES, SOCKET_TYPE, is, masked};
use crate::error::Result;

pub(crate) fn rules(role: Role) -> Result<BpfProgram> {
    let mut calls = Calls::default();
    if role == Role::Card {
        card(&mut calls)
    } else {
        runtime(&mut calls)
    }
    match role {
        Role::Mcp | Role::Card | Role::Browser => {}
        Role::Agent => {
            listeners(&mut calls);
            // The size and modes of its terminal, and which job is in front.
            for request in [TIOCSWINSZ, TIOCGWINSZ, TCGETS, TCGETS2, TIOCGPGRP, TIOCGSID] {
                calls.when(SYS_ioctl, [is(1, request as i32)]);
            }
        }
        Role::Net => {
            listeners(&mut calls);
            dialling(&mut calls);
        }
    }
    calls.allow_only()
}

/// A stranger's script runs in this process. It can use the descriptors that it is given, and make none.
fn card(calls: &mut Calls) {
    // Its link, its views, its pipes and its package.
    calls.always(&[SYS_read, SYS_write, SYS_recvfrom, SYS_recvmsg, SYS_pread64, SYS_close]);
    calls.when(SYS_sendto, [masked(3, MSG_FASTOPEN, 0)]);
    calls.when(SYS_sendmsg, [masked(2, MSG_FASTOPEN, 0)]);
    for command in [F_GETFD, F_GETFL, F_SETFL, F_DUPFD_CLOEXEC] {
        calls.when(SYS_fcntl, [is(1, command)]);
    }
    calls.when(SYS_ioctl, [is(1, FIONBIO as i32)]);
    // Waiting, and the time.
    calls.always(&[SYS_epoll_ctl, SYS_epoll_pwait, SYS_ppoll, SYS_futex, SYS_restart_syscall]);
    calls.always(&[SYS_clock_gettime, SYS_gettimeofday]);
    #[cfg(target_arch = "x86_64")]
    calls.always(&[SYS_epoll_wait]);
    // Memory that is not executable, and not shared, which its limit would not count.
    calls.always(&[SYS_brk, SYS_munmap, SYS_mremap]);
    calls.when(SYS_mmap, [masked(2, PROT_EXEC, 0), masked(3, MAP_SHARED | MAP_GROWSDOWN, 0)]);
    calls.always(&[SYS_getrandom, SYS_exit, SYS_exit_group, SYS_rt_sigreturn]);
    // Aborting. It can signal only itself.
    calls.always(&[SYS_getpid, SYS_gettid, SYS_rt_sigaction, SYS_rt_sigprocmask]);
    calls.when(SYS_tgkill, [is(0, std::process::id().cast_signed())]);
}

/// What a tokio program needs to work on the descriptors that it has.
fn runtime(calls: &mut Calls) {
    // Its link, pipes and streams.
    calls.always(&[SYS_read, SYS_readv, SYS_write, SYS_writev, SYS_recvfrom, SYS_recvmsg]);
    calls.always(&[SYS_shutdown, SYS_close, SYS_fstat]);
    // With Fast Open, a send is a connect.
    calls.when(SYS_sendto, [masked(3, MSG_FASTOPEN, 0)]);
    calls.when(SYS_sendmsg, [masked(2, MSG_FASTOPEN, 0)]);
    // Copying a descriptor and making it non-blocking; not `F_SETOWN`, which signals another process.
    for command in [F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_DUPFD_CLOEXEC] {
        calls.when(SYS_fcntl, [is(1, command)]);
    }
    for request in [FIONBIO, FIONREAD] {
        calls.when(SYS_ioctl, [is(1, request as i32)]);
    }
    // Waiting for events and timers.
    calls.always(&[SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_eventfd2]);
    calls.always(&[SYS_ppoll, SYS_futex, SYS_sched_yield, SYS_restart_syscall]);
    calls.always(&[SYS_clock_gettime, SYS_gettimeofday, SYS_clock_nanosleep]);
    #[cfg(target_arch = "x86_64")]
    calls.always(&[SYS_epoll_wait, SYS_poll]);
    // tokio's signal driver wakes itself through a pair. A stream pair cannot be pointed elsewhere.
    calls.when(SYS_socketpair, [is(0, AF_UNIX), masked(1, SOCKET_TYPE, SOCK_STREAM)]);
    // The allocator, which needs no executable memory.
    calls.always(&[SYS_brk, SYS_munmap, SYS_mremap, SYS_madvise]);
    calls.when(SYS_mmap, [masked(2, PROT_EXEC, 0)]);
    calls.when(SYS_mprotect, [masked(2, PROT_EXEC, 0)]);
    // Keys for hash maps and TLS.
    calls.always(&[SYS_getrandom]);
    // Exiting and aborting. It can signal only itself.
    calls.always(&[SYS_exit, SYS_exit_group, SYS_getpid, SYS_gettid]);
    calls.always(&[SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack]);
    calls.when(SYS_tgkill, [is(0, std::process::id().cast_signed())]);
}

/// Serving on listeners that it was given.
fn listeners(calls: &mut Calls) {
    calls.always(&[SYS_accept4, SYS_getsockname, SYS_getpeername, SYS_getsockopt, SYS_setsockopt]);
}

/// Resolving names and connecting.
fn dialling(calls: &mut Calls) {
    // TCP for tunnels, UDP for DNS.
    for family in [AF_INET, AF_INET6] {
        for (kind, protocol) in [(SOCK_STREAM, IPPROTO_TCP), (SOCK_DGRAM, IPPROTO_UDP)] {
            for protocol in [0, protocol] {
                calls.when(SYS_socket, [is(0, family), masked(1, SOCKET_TYPE, kind), is(2, protocol)]);
            }
        }
    }
    calls.always(&[SYS_connect]);
    calls.when(SYS_sendmmsg, [masked(3, MSG_FASTOPEN, 0)]);
    // A tunnel's bytes go through a pipe, which saves copying them.
    calls.always(&[SYS_pipe2, SYS_splice]);
    calls.when(SYS_fcntl, [is(1, F_SETPIPE_SZ)]);
    // `getaddrinfo` blocks, so it runs in a thread. A new process is still refused.
    let flags = NEW_NAMESPACES.into_iter().fold(CLONE_THREAD, |all, flag| all | flag);
    calls.when(SYS_clone, [masked(0, flags, CLONE_THREAD)]);
    calls.always(&[SYS_set_robust_list, SYS_rseq, SYS_sched_getaffinity]);
    calls.when(SYS_prctl, [is(0, PR_SET_NAME)]);
    // It reads its settings and the host's name, and loads modules. Landlock says which files. Before its
    // third version, Landlock would not stop an open that truncates.
    calls.when(SYS_openat, [masked(2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY)]);
    calls.always(&[SYS_newfstatat, SYS_lseek, SYS_pread64, SYS_uname, SYS_mmap]);
}
