//! The Landlock rules of a host and of a sandbox.

use std::{
    os::fd::{AsFd, OwnedFd},
    path::Path,
};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetStatus, Scope, path_beneath_rules,
};
use wire::kind::Role;

use crate::error::{Context, Error, Result};

/// The newest version whose rights are handled. An older Linux enforces those that it knows.
const TESTED: ABI = ABI::V9;
/// The first version that governs connections to Unix sockets by path.
pub const GOVERNS_SOCKETS: u32 = 9;

/// What the C library reads to resolve a name. The folders under /run hold files that get replaced.
const RESOLVER: [&str; 13] = [
    "/etc/resolv.conf",
    "/etc/hosts",
    "/etc/host.conf",
    "/etc/nsswitch.conf",
    "/etc/gai.conf",
    "/run/systemd/resolve",
    "/run/resolvconf",
    "/run/NetworkManager/resolv.conf",
    // The modules that nsswitch.conf names.
    "/etc/ld.so.cache",
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
];

pub(crate) fn confine_host(role: Role) -> Result<()> {
    let (network, readable) = match role {
        Role::Net => (AccessNet::BindTcp.into(), &RESOLVER[..]),
        Role::Agent | Role::Mcp | Role::Card | Role::Browser => (AccessNet::from_all(TESTED), &[][..]),
    };
    let ruleset = deny_all()?.handle_access(network).and_then(Ruleset::create).cannot(ACT)?;
    enforce(ruleset.add_rules(path_beneath_rules(readable, AccessFs::ReadFile)).cannot(ACT)?)
}

/// Confines an init, and so all that it starts.
///
/// They share one domain, in which they can signal each other and connect to each other's sockets wherever
/// those lie. So no rule needs to give `ResolveUnix`, and a socket made outside is never reachable.
pub(crate) fn confine_sandbox(writable: &[OwnedFd]) -> Result<()> {
    let devices = AccessFs::WriteFile | AccessFs::Truncate | AccessFs::IoctlDev;
    let write = AccessFs::from_all(TESTED)
        & !(AccessFs::ResolveUnix | AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev);
    let open = |path| PathFd::new(Path::new(path)).cannot(ACT);
    let mut ruleset = deny_all()?.create().cannot(ACT)?;
    // This root is the sandbox's own, and holds only what was granted.
    ruleset = allow(ruleset, open("/")?, AccessFs::from_read(TESTED))?;
    ruleset = allow(ruleset, open("/dev")?, devices)?;
    for folder in writable {
        ruleset = allow(ruleset, folder, write)?;
    }
    enforce(ruleset)
}

const ACT: &str = "apply Landlock rules";

fn deny_all() -> Result<Ruleset> {
    let files = Ruleset::default().handle_access(AccessFs::from_all(TESTED));
    files.and_then(|ruleset| ruleset.scope(Scope::from_all(TESTED))).cannot(ACT)
}

fn allow(ruleset: RulesetCreated, path: impl AsFd, access: BitFlags<AccessFs>) -> Result<RulesetCreated> {
    ruleset.add_rule(PathBeneath::new(path, access)).cannot(ACT)
}

fn enforce(ruleset: RulesetCreated) -> Result<()> {
    if ruleset.restrict_self().cannot(ACT)?.ruleset == RulesetStatus::NotEnforced {
        return Err(Error::system("this Linux has no Landlock, so nothing can be confined"));
    }
    Ok(())
}
