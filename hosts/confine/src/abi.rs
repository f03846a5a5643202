//! Which version of Landlock is used. The one number both picks the rules and is shown on the card.

use std::sync::OnceLock;

use crate::sys;

/// How a hold passes to the spawner and the hosts. Their environment is built from nothing, and the kernel does
/// not read this variable, so setting it from outside does nothing.
const VARIABLE: &str = "QUIVER_HELD_LANDLOCK";

static HELD: OnceLock<u32> = OnceLock::new();

/// The version in use, or 0 if this Linux has no Landlock.
pub fn landlock_abi() -> u32 {
    sys::landlock_abi().min(HELD.get().copied().unwrap_or(u32::MAX))
}

/// Makes this process, and all that it starts, act as on an older Linux. Call it before anything is started.
pub fn hold_landlock(abi: u32) {
    let _ = HELD.set(abi);
}

pub(crate) fn pass_on() -> Option<(&'static str, String)> {
    HELD.get().map(|abi| (VARIABLE, abi.to_string()))
}

/// Only for the spawner and the hosts.
pub(crate) fn inherit() {
    if let Some(abi) = std::env::var(VARIABLE).ok().and_then(|abi| abi.parse().ok()) {
        hold_landlock(abi);
    }
}
