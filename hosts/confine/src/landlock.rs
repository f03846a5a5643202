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

pub(crate) fn confine_host(role: Role, abi: u32) -> Result<()> {
    let (network, readable) = match role {
        Role::Net => (AccessNet::BindTcp.into(), &RESOLVER[..]),
        Role::Agent | Role::Mcp | Role::Card | Role::Browser => (AccessNet::from_all(TESTED), &[][..]),
    };
    let ruleset = deny_all(version(abi)?, network)?;
    enforce(ruleset.add_rules(path_beneath_rules(readable, AccessFs::ReadFile)).cannot(ACT)?)
}

/// Confines an init, and so all that it starts.
///
/// They share one domain, in which they can signal each other and connect to each other's sockets wherever
/// those lie. So no rule needs to give `ResolveUnix`, and a socket made outside is never reachable.
pub(crate) fn confine_sandbox(writable: &[OwnedFd], abi: u32) -> Result<()> {
    let abi = version(abi)?;
    let devices = AccessFs::from_all(abi) & (AccessFs::WriteFile | AccessFs::Truncate | AccessFs::IoctlDev);
    let write = AccessFs::from_all(abi)
        & !(AccessFs::ResolveUnix | AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev);
    let open = |path| PathFd::new(Path::new(path)).cannot(ACT);
    let mut ruleset = deny_all(abi, BitFlags::EMPTY)?;
    // This root is the sandbox's own, and holds only what was granted.
    ruleset = allow(ruleset, open("/")?, AccessFs::from_read(abi))?;
    ruleset = allow(ruleset, open("/dev")?, devices)?;
    for folder in writable {
        ruleset = allow(ruleset, folder, write)?;
    }
    enforce(ruleset)
}

const ACT: &str = "apply Landlock rules";
const ABSENT: &str = "this Linux has no Landlock, so nothing can be confined";

/// Never past the tested one, so a newer Linux changes nothing.
fn version(abi: u32) -> Result<ABI> {
    let version = ABI::from(abi.min(TESTED as u32).cast_signed());
    if version == ABI::Unsupported { Err(Error::system(ABSENT)) } else { Ok(version) }
}

/// Handles every file right and scope of this version, and as much of `network` as it has.
fn deny_all(abi: ABI, network: BitFlags<AccessNet>) -> Result<RulesetCreated> {
    let (network, scopes) = (network & AccessNet::from_all(abi), Scope::from_all(abi));
    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(abi)).cannot(ACT)?;
    if !network.is_empty() {
        ruleset = ruleset.handle_access(network).cannot(ACT)?;
    }
    if !scopes.is_empty() {
        ruleset = ruleset.scope(scopes).cannot(ACT)?;
    }
    ruleset.create().cannot(ACT)
}

fn allow(ruleset: RulesetCreated, path: impl AsFd, access: BitFlags<AccessFs>) -> Result<RulesetCreated> {
    ruleset.add_rule(PathBeneath::new(path, access)).cannot(ACT)
}

fn enforce(ruleset: RulesetCreated) -> Result<()> {
    if ruleset.restrict_self().cannot(ACT)?.ruleset == RulesetStatus::NotEnforced {
        return Err(Error::system(ABSENT));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use rustix::process::{Pid, test_kill_process};

    use super::*;

    /// Seccomp refuses all of this too, so the matrix cannot see what a hold takes from a host.
    #[test]
    fn a_held_version_leaves_out_the_rights_of_later_ones() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut other = std::process::Command::new("sleep").arg("60").spawn().unwrap();
        let (address, pid) = (listener.local_addr().unwrap(), Pid::from_child(&other));
        let possible = |abi| {
            let attempts = move || {
                confine_host(Role::Mcp, abi).unwrap();
                let read = std::fs::File::open("/dev/null").is_ok();
                [read, TcpStream::connect(address).is_ok(), test_kill_process(pid).is_ok()]
            };
            std::thread::spawn(attempts).join().unwrap()
        };
        let found = [1, 4, 6].map(possible);
        other.kill().and_then(|()| other.wait()).unwrap();
        assert_eq!(found, [[false, true, true], [false, false, true], [false, false, false]]);
        assert!(confine_host(Role::Mcp, 0).is_err());
    }
}
