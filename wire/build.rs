//! Every crate of Quiver's needs this one, so here a build for another system stops before any of them fails.

use std::env;

/// scripts/windows sets this, to build the crates that need no Linux.
const PARTS_ONLY: &str = "QUIVER_PARTS_ONLY";

fn main() {
    println!("cargo::rerun-if-env-changed={PARTS_ONLY}");
    let system = env::var("CARGO_CFG_TARGET_OS").unwrap_or_default();
    let why = match system.as_str() {
        "linux" => return,
        "windows" => "its kernel and hosts have not been ported (see docs/windows.md)",
        _ => "it cannot confine a process there",
    };
    if env::var_os(PARTS_ONLY).is_none() {
        println!("cargo::error=Quiver does not run on {system}, because {why}; build it for Linux.");
    }
}
