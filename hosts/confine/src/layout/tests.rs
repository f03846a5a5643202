use std::{
    fs,
    os::unix::{fs::symlink, net::UnixListener},
};

use super::*;
use crate::{gaps, landlock::GOVERNS_SOCKETS};

const NEW: u32 = GOVERNS_SOCKETS;

struct World {
    _folder: tempfile::TempDir,
    root: PathBuf,
    plan: Plan,
}

impl World {
    fn new(folders: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        folders.iter().for_each(|path| fs::create_dir_all(root.join(path)).unwrap());
        Self { _folder: folder, plan: Plan { home: root.join("home"), ..Plan::default() }, root }
    }

    fn grant(&mut self, path: &str, write: bool) -> &mut Self {
        self.plan.folders.push(Folder { path: self.root.join(path), write, git_write: false });
        self
    }

    fn read(&mut self, path: &str) -> &mut Self {
        self.plan.reads.push(self.root.join(path));
        self
    }

    fn layout(&self, abi: u32) -> Layout {
        Layout::new(&self.plan, abi).unwrap()
    }

    /// What the sandbox holds of this world, as "PATH HOW".
    fn entries(&self) -> Vec<String> {
        let describe = |(path, entry): (PathBuf, Entry)| {
            let how = match entry {
                Entry::Bind { write: true, .. } => "write",
                Entry::Bind { write: false, .. } => "read",
                Entry::Link(_) => "link",
                Entry::Passage => "passage",
                Entry::Hide => "hide",
                Entry::Mask => "mask",
            };
            Some(format!("{} {how}", path.strip_prefix(&self.root).ok()?.display()))
        };
        self.layout(NEW).entries.into_iter().filter_map(describe).collect()
    }

    fn refusal(&self) -> String {
        Layout::new(&self.plan, NEW).err().unwrap().to_string()
    }
}

#[test]
fn the_inner_folder_decides_in_whatever_order_they_come() {
    let mut world = World::new(&["a/b/c/d"]);
    world.grant("a/b/c/d", true).grant("a", true).grant("a/b/c", false);
    assert_eq!(world.entries(), ["a write", "a/b write", "a/b/c read", "a/b/c/d write"]);
}

#[test]
fn grants_of_one_path_add_up_and_a_read_narrows_nothing() {
    let mut world = World::new(&["a/b"]);
    world.grant("a/", true).grant("a", false).read("a/b").read("a").read("gone");
    assert_eq!(world.entries(), ["a write"]);
}

#[test]
fn a_read_brings_the_links_and_folders_on_its_way_and_no_more() {
    let mut world = World::new(&["bin", "lib/v1/tool", "lib/v1/other"]);
    symlink("../lib/current/tool", world.root.join("bin/tool")).unwrap();
    symlink("v1", world.root.join("lib/current")).unwrap();
    symlink("loop", world.root.join("loop")).unwrap();
    assert_eq!(world.read("bin/tool").read("loop").entries(), [""; 0], "a link alone grants nothing");
    world.read("lib/v1/tool");
    assert_eq!(world.entries(), ["bin passage", "bin/tool link", "lib/current link", "lib/v1/tool read"]);
}

#[test]
fn hidden_folders_are_covered_and_their_parents_pinned() {
    let mut world = World::new(&["a/b/state/log"]);
    world.plan.hidden.push(world.root.join("a/b/state"));
    assert_eq!(world.entries(), [""; 0]);
    assert_eq!(world.read("a/b").entries(), ["a/b read", "a/b/state hide"]);
    assert_eq!(world.grant("a", true).entries(), ["a write", "a/b write", "a/b/state hide"]);
    assert!(world.read("a/b/state/log").refusal().contains("Quiver's own state"));
}

#[test]
fn what_each_sandbox_has_its_own_of_cannot_be_granted() {
    for path in ["/", "/etc", "/run", "/proc/1", "/dev"] {
        assert!(World::new(&[]).grant(path, false).refusal().contains("has its own"), "{path}");
    }
    assert!(World::new(&[]).read("/").refusal().contains("has its own"));
    assert!(World::new(&[]).grant("/usr", true).refusal().contains("--read-only"));
    World::new(&[]).grant("/usr/bin", false).layout(NEW);
}

#[test]
fn an_old_landlock_costs_all_unix_sockets_only_where_a_folder_holds_one() {
    let mut world = World::new(&["a"]);
    let told = |layout: &Layout| layout.confinement.gaps.iter().any(|gap| gap.contains("Unix sockets"));
    let layout = world.layout(NEW - 1);
    assert!(layout.unix_sockets && !told(&layout));
    let layout = world.grant("a", false).layout(NEW - 1);
    assert!(layout.unix_sockets && told(&layout));
    let _listener = UnixListener::bind(world.root.join("a/socket")).unwrap();
    let layout = world.layout(NEW - 1);
    assert!(!layout.unix_sockets && told(&layout));
    let layout = world.layout(NEW);
    assert!(layout.unix_sockets && !told(&layout));
}

#[test]
fn an_old_landlock_shows_its_gap_for_a_read_only_if_that_can_hold_a_socket() {
    let mut world = World::new(&["tool"]);
    fs::write(world.root.join("file"), "").unwrap();
    let told = |layout: Layout, gap| layout.confinement.gaps.iter().any(|shown| shown.contains(gap));
    assert!(!told(world.read("file").layout(NEW - 1), gaps::OLD_SOCKETS));
    assert!(told(world.read("tool").layout(NEW - 1), gaps::LATER_SOCKETS));
    let _listener = UnixListener::bind(world.root.join("socket")).unwrap();
    assert!(told(world.read("socket").layout(NEW - 1), gaps::NO_SOCKETS));
}

#[test]
fn the_folders_above_a_repository_are_held_in_place_or_the_card_says_that_they_are_not() {
    let mut world = World::new(&["a/b/c/.git"]);
    assert_eq!(world.grant("a", true).entries(), ["a write", "a/b write", "a/b/c write", "a/b/c/.git read"]);
    let told = |world: &World| world.layout(NEW).confinement.gaps.iter().any(|gap| gap.contains("swapped"));
    let add = |number| fs::create_dir_all(world.root.join(format!("a/{number}/d/.git"))).unwrap();
    (1..scan::GUARDS / 2).for_each(add);
    assert!(!told(&world));
    add(0);
    assert!(told(&world));
}

#[test]
fn the_init_accepts_no_mount_but_the_one_that_was_meant() {
    let expected = |path: &str, write, source: &str| {
        let source = Some(Identity::open(Path::new(source)).and_then(Identity::of).unwrap());
        crate::init::Expected { path: path.into(), write, source }.open().is_some()
    };
    assert!(expected("/proc", true, "/proc"));
    assert!(!expected("/proc", true, "/dev"), "another folder");
    assert!(!expected("/proc", false, "/proc"), "not read-only");
    assert!(!expected("/proc/1", true, "/proc/1"), "not a mount");
    assert!(!expected("/proc/self/root/proc", true, "/proc"), "through a link");
}
