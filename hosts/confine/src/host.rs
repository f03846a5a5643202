//! How our own processes protect and confine themselves.

use std::{ffi::CStr, io};

use rustix::{
    process::{DumpableBehavior, Resource, Rlimit, getrlimit, set_dumpable_behavior, setrlimit},
    thread::{CapabilitySet, CapabilitySets, set_capabilities, set_name},
};
use wire::kind::Role;

use crate::{
    error::{Context, Result},
    filter, landlock,
};

/// Keeps debuggers and core dumps off the kernel, and lets it open as many files as the system allows.
pub fn shield() -> Result<()> {
    set_dumpable_behavior(DumpableBehavior::NotDumpable).cannot("protect the kernel's memory")?;
    let most = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most }).cannot("raise the open-file limit")
}

/// Leaves a host with the descriptors that it is given, and little else. Call it before any thread starts.
pub fn confine_host(role: Role) -> Result<()> {
    seclude(c"quiver-host").and_then(|()| drop_capabilities()).cannot("confine a host")?;
    if role == Role::Card {
        crate::card::limit()?;
    }
    crate::abi::inherit();
    landlock::confine_host(role, crate::landlock_abi())?;
    filter::install(&filter::host::rules(role)?)
}

/// The ROLE of `quiver internal host ROLE`.
pub(crate) fn name(role: Role) -> &'static str {
    match role {
        Role::Agent => "agent",
        Role::Mcp => "mcp",
        Role::Net => "net",
        Role::Card => "card",
        Role::Browser => "browser",
    }
}

/// Closes this process's memory and descriptors to others, and names it for `ps`.
pub(crate) fn seclude(name: &CStr) -> io::Result<()> {
    set_name(name)?;
    Ok(set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

pub(crate) fn drop_capabilities() -> io::Result<()> {
    let none = CapabilitySet::empty();
    Ok(set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?)
}
