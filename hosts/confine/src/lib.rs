//! The spawner and the init: a plan goes in, a confined process comes out.
//!
//! Three processes run this code. The kernel holds a [`Spawner`] and its [`Sandbox`]es, and works out the
//! mounts. The spawner starts hosts and bubblewrap. The init is pid 1 of one sandbox: it checks the mounts,
//! confines itself, and starts programs, which inherit that confinement.

mod abi;
mod card;
mod error;
mod filter;
pub mod gaps;
mod host;
mod init;
mod landlock;
mod layout;
mod limits;
mod packet;
pub mod probe;
mod process;
mod sandbox;
mod spawner;
#[allow(unsafe_code, reason = "the system calls that have no safe wrapper")]
mod sys;

pub use self::landlock::GOVERNS_SOCKETS;
pub use abi::{hold_landlock, landlock_abi};
pub use card::{CARD_LIMITS, card_confinement, host_usage};
pub use error::Error;
pub use host::{confine_host, shield};
pub use init::{Run, Stdio, init_main};
pub use limits::Frozen;
pub use process::Process;
pub use sandbox::{Child, Sandbox};
pub use spawner::{Spawner, bwrap::find_bwrap, serve::spawner_main};
pub use sys::{keep_free_memory, release_free_memory};
