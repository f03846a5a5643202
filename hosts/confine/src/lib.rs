//! The spawner and the init: a plan goes in, a confined process comes out.
//!
//! Three processes run this code. The kernel holds a [`Spawner`] and its [`Sandbox`]es, and works out the
//! mounts. The spawner starts hosts and bubblewrap. The init is pid 1 of one sandbox: it checks the mounts,
//! confines itself, and starts programs, which inherit that confinement.
//!
//! All of that is Linux's. Windows has a layer of its own, and any other system has only a refusal.

#[cfg(target_os = "linux")]
mod abi;
#[cfg(target_os = "linux")]
mod card;
#[cfg(not(any(target_os = "linux", windows)))]
mod elsewhere;
#[cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "parts of it serve only the spawner and the init")
)]
mod error;
#[cfg(target_os = "linux")]
mod filter;
#[cfg(target_os = "linux")]
pub mod gaps;
#[cfg(target_os = "linux")]
mod host;
#[cfg(target_os = "linux")]
mod init;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod layout;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod packet;
#[cfg(target_os = "linux")]
pub mod probe;
#[cfg(target_os = "linux")]
mod process;
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(target_os = "linux")]
mod spawner;
#[allow(unsafe_code, reason = "the system calls that have no safe wrapper")]
#[cfg(target_os = "linux")]
mod sys;
#[cfg(any(windows, test))]
pub mod windows;

#[cfg(not(any(target_os = "linux", windows)))]
pub use self::elsewhere::Spawner;
pub use self::error::Error;
#[cfg(target_os = "linux")]
pub use self::{
    abi::{hold_landlock, landlock_abi},
    card::{CARD_LIMITS, card_confinement, host_usage},
    host::{confine_host, shield},
    init::{Run, Stdio, init_main},
    landlock::GOVERNS_SOCKETS,
    limits::Frozen,
    process::Process,
    sandbox::{Child, Sandbox},
    spawner::{Spawner, bwrap::find_bwrap, serve::spawner_main},
    sys::{keep_free_memory, release_free_memory},
};
