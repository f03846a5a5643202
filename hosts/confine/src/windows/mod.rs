//! What holds a process on Windows. Nothing in `quiver` uses it yet: see docs/windows.md.
//!
//! The decisions are pure, and are tested on every system. `api` makes the calls.

#[cfg(windows)]
#[allow(unsafe_code, reason = "the Windows calls that have no safe wrapper")]
mod api;
pub mod command;
pub mod environment;
pub mod level;

#[cfg(windows)]
pub use api::{
    pipe,
    process::{Console, Process, Start},
    terminal::Terminal,
};
