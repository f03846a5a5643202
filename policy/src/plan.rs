//! From a card's arrows to its confinement.

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    path::{Path, PathBuf},
};

use wire::{
    canvas::{Program, Secret, Service, Toolchain},
    ids::Name,
    kind::{Gift, Runs},
    plan::{FIRST_SERVICE_PORT, Folder, HOME, PROXY_PORT, Plan},
    site::Host,
    time::Time,
};

use crate::{Canvas, Node};

/// Where a card's program sees the files of its package.
pub const PACKAGE: &str = "/run/quiver/package";
/// Where an agent sees the files of its [`shelf`], each under its card's name.
pub const SKILLS: &str = "/run/quiver/skills";

const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// What a plan needs from outside the canvas.
pub struct Surroundings<'a> {
    /// The card's private home.
    pub home: PathBuf,
    /// Quiver's own folder.
    pub hidden: &'a Path,
    /// The folder of the package with a hash.
    pub package: &'a dyn Fn(&str) -> PathBuf,
    /// What every program gets: the user's name, language and certificates.
    pub ambient: &'a Toolchain,
}

/// The plan of a card that has a program. The values of its secrets are not in it.
pub fn plan(canvas: &Canvas, node: &Node, around: Surroundings<'_>, now: Time) -> Option<Plan> {
    let program = node.card.spec.program.as_ref()?;
    let accepted = canvas.toolchains().filter(|toolchain| toolchain.accepted && node.kind.toolchains);
    let given: Vec<_> = [around.ambient].into_iter().chain(accepted).collect();

    let mut gifts: Vec<_> = canvas.gifts(node, now).collect();
    gifts.sort_by_key(|(arrow, _)| arrow.id);
    let folders: Vec<_> = (gifts.iter())
        .filter_map(|(arrow, peer)| {
            let path = peer.card.spec.folder.clone()?;
            Some(Folder { path, write: !arrow.terms.read_only, git_write: arrow.terms.git_write })
        })
        .collect();
    let first = folders.iter().find(|folder| folder.write).or(folders.first());

    let package =
        node.card.spec.package.iter().map(|package| (PACKAGE.into(), (around.package)(&package.hash)));

    let mut plan = Plan {
        command: program.command.clone(),
        env: environment(program, &given),
        workdir: first.map_or(HOME.into(), |folder| folder.path.clone()),
        home: around.home,
        reads: program
            .reads
            .iter()
            .chain(given.iter().flat_map(|toolchain| &toolchain.reads))
            .cloned()
            .collect(),
        folders,
        mounts: package.collect(),
        hidden: vec![around.hidden.into()],
        files: given.iter().flat_map(|toolchain| toolchain.files.clone()).collect(),
        limits: program.limits,
        runs_only_ours: false,
    };
    crate::outside::add_keys(canvas, node, &mut plan, now);
    Some(plan)
}

/// Built from nothing. Later entries win, so the user's own `--env` comes after our defaults.
fn environment(program: &Program, given: &[&Toolchain]) -> BTreeMap<String, String> {
    let first = program.path.iter().chain(given.iter().flat_map(|toolchain| &toolchain.path));
    let path: String = first.map(|folder| format!("{}:", folder.display())).collect();
    let mut env = BTreeMap::from([
        ("HOME".into(), HOME.into()),
        ("PATH".into(), format!("{path}{SYSTEM_PATH}:{HOME}/.local/bin")),
        ("TERM".into(), "xterm-256color".into()),
        ("NODE_USE_ENV_PROXY".into(), "1".into()),
    ]);
    let proxy = format!("http://127.0.0.1:{PROXY_PORT}");
    for (name, value) in
        [("http_proxy", &*proxy), ("https_proxy", &proxy), ("no_proxy", "localhost,127.0.0.1,::1")]
    {
        env.extend([name.into(), name.to_uppercase()].map(|name: String| (name, value.into())));
    }
    env.extend(given.iter().flat_map(|toolchain| toolchain.env.clone()));
    env.extend(program.env.clone());
    for (port, secret, service) in services(program) {
        env.insert(secret.name.clone(), placeholder(secret));
        env.insert(service.url_variable.clone(), format!("http://127.0.0.1:{port}{}", service.path));
    }
    env
}

/// The secrets that stay outside, each with the port of its local base URL.
pub fn services(program: &Program) -> impl Iterator<Item = (u16, &Secret, &Service)> {
    let held = program.secrets.iter().filter_map(|secret| Some((secret, secret.service.as_ref()?)));
    (FIRST_SERVICE_PORT..=u16::MAX).zip(held).map(|(port, (secret, service))| (port, secret, service))
}

/// What the program holds in place of a secret that stays outside. No placeholder is the start of another.
pub fn placeholder(secret: &Secret) -> String {
    format!("quiver-{}-placeholder", secret.name)
}

/// The loopback addresses that a card's sites name. Programs bypass the proxy for these, so each needs a
/// listener at the same address inside the sandbox.
pub fn loopbacks(canvas: &Canvas, node: &Node, now: Time) -> BTreeMap<SocketAddr, Host> {
    let mut wanted = BTreeMap::new();
    for rule in canvas.gifts(node, now).flat_map(|(_, site)| &site.card.spec.hosts) {
        for address in rule.host.literal_addresses().into_iter().filter(|address| address.is_loopback()) {
            wanted
                .extend(rule.ports().iter().map(|port| (SocketAddr::new(address, *port), rule.host.clone())));
        }
    }
    wanted
}

/// The packages whose files a card's program may read, by the names of their cards. Reading a file asks nobody
/// and needs no tool, so an arrow that asks, or that leaves a tool out, gives none.
pub fn shelf(canvas: &Canvas, node: &Node, now: Time) -> BTreeMap<Name, String> {
    let whole = canvas.gifts(node, now).filter(|(arrow, peer)| {
        matches!(peer.kind.runs, Runs::Reader(_))
            && node.gift_from(peer) == Some(Gift::Tools)
            && !arrow.terms.ask
            && peer.tools.iter().all(|tool| tool.is_within(&arrow.terms))
    });
    whole
        .filter_map(|(_, peer)| Some((peer.name().clone(), peer.card.spec.package.as_ref()?.hash.clone())))
        .collect()
}

/// How a running sandbox stands against the canvas. Its file rules cannot change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Current,
    /// It lacks something that it would get at its next start.
    Behind,
    /// It holds something that it may no longer have, and must end.
    Revoked,
}

pub fn standing(running: &Plan, due: &Plan) -> Standing {
    let is_kept = |held: &Folder| {
        (due.folders.iter())
            .any(|f| f.path == held.path && f.write >= held.write && f.git_write >= held.git_write)
    };
    if running == due {
        Standing::Current
    } else if running.folders.iter().all(is_kept)
        && running.reads.iter().all(|path| due.reads.contains(path))
        && running.mounts.iter().all(|(at, source)| due.mounts.get(at) == Some(source))
    {
        Standing::Behind
    } else {
        Standing::Revoked
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use wire::{canvas::Change, control::Wish};

    use super::*;
    use crate::testing::{NOW, World};

    fn plan_of(world: &World, card: &str, now: Time) -> Plan {
        let around = Surroundings {
            home: "/q/homes/1".into(),
            hidden: "/q".as_ref(),
            package: &|hash| Path::new("/q/packages").join(hash),
            ambient: &Toolchain::default(),
        };
        plan(&world.canvas, world.node(card), around, now).unwrap()
    }

    #[test]
    fn gaining_a_folder_owes_a_restart_and_losing_any_of_it_ends_the_sandbox() {
        let mut world = World::new();
        let bare = plan_of(&world, "shell", NOW);
        assert_eq!((bare.folders.len(), bare.workdir.to_str()), (0, Some(HOME)));
        let wishes = [
            Wish { read_only: true, ..Wish::default() },
            Wish::default(),
            Wish { git_write: true, lasts: Some(Duration::from_millis(5)), ..Wish::default() },
        ];
        let mut narrower = bare.clone();
        for wish in wishes {
            world.connect("shell", "work", wish);
            let wider = plan_of(&world, "shell", NOW);
            assert_eq!(standing(&narrower, &wider), Standing::Behind);
            assert_eq!(standing(&wider, &narrower), Standing::Revoked);
            assert_eq!(wider.workdir, Path::new("/project"));
            narrower = wider;
        }
        assert_eq!(plan_of(&world, "shell", Time(NOW.0 + 5)), bare);
    }

    #[test]
    fn a_site_changes_no_plan_and_its_loopback_ports_get_listeners() {
        let mut world = World::new();
        let before = plan_of(&world, "shell", NOW);
        world.connect("shell", "web", Wish::default());
        assert_eq!(standing(&before, &plan_of(&world, "shell", NOW)), Standing::Current);
        let addresses: Vec<_> =
            loopbacks(&world.canvas, world.node("shell"), NOW).keys().map(ToString::to_string).collect();
        assert_eq!(addresses, ["127.0.0.1:6000", "[::1]:6000"]);
    }

    #[test]
    fn toolchains_go_only_where_they_were_accepted_and_never_to_a_server() {
        let mut world = World::new();
        let toolchain = Toolchain {
            name: "t".into(),
            reads: vec!["/t".into()],
            path: vec!["/t/bin".into()],
            ..Default::default()
        };
        world.canvas.apply(Change::PutToolchain(toolchain.clone()));
        let declined = plan_of(&world, "shell", NOW);
        assert!(declined.reads.is_empty());
        world.canvas.apply(Change::PutToolchain(Toolchain { accepted: true, ..toolchain }));
        let accepted = plan_of(&world, "shell", NOW);
        assert!(accepted.env["PATH"].starts_with("/t/bin:/usr/local/sbin:"));
        assert_eq!(standing(&accepted, &declined), Standing::Revoked);
        assert!(plan_of(&world, "srv", NOW).reads.is_empty());
    }
}
