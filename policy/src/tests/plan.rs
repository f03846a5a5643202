use std::path::{Path, PathBuf};

use wire::{
    canvas::{Secret, Service, Toolchain},
    host::Channel,
    plan::{Folder, Plan},
};

use super::*;
use crate::{outside, plan::*, testing::name};

fn plan_of(world: &World, card: &str) -> Plan {
    let ambient = &Toolchain::default();
    let around =
        Surroundings { home: "/h".into(), hidden: "/q".as_ref(), package: &|hash| hash.into(), ambient };
    plan(&world.canvas, world.node(card), around, NOW).unwrap()
}

#[test]
fn a_secret_that_stays_outside_has_a_placeholder_and_a_local_address() {
    let mut world = world();
    let host = "api.test".parse().unwrap();
    let service = Service { url_variable: "URL".into(), tls: true, host, port: 443, path: "/v1".into() };
    let secrets = [("INSIDE", None), ("KEY", Some(service))]
        .map(|(name, service)| Secret { name: name.into(), service });
    world.change("srv", |spec| spec.program.as_mut().unwrap().secrets = secrets.into());
    let env = plan_of(&world, "srv").env;
    assert_eq!([&env["KEY"], &env["URL"]], ["quiver-KEY-placeholder", "http://127.0.0.1:23130/v1"]);
    assert!(!env.contains_key("INSIDE"));
}

#[test]
fn a_skills_files_come_only_with_an_arrow_that_is_not_narrowed() {
    let mut world = world();
    world.connect("lead", "guest", allowed());
    world.change("key", |spec| spec.package = package("key"));
    world.connect("lead", "key", plain());
    for wish in [asking(), only(&["index"])] {
        world.connect("lead", "book", wish);
        assert_eq!(shelf(&world.canvas, world.node("lead"), NOW), [].into());
    }
    world.connect("lead", "book", plain());
    assert_eq!(shelf(&world.canvas, world.node("lead"), NOW), [(name("book"), "book-hash".into())].into());
}

#[test]
fn a_sandbox_ends_when_a_folder_or_a_package_becomes_another() {
    let folder = |path: &str| Plan {
        folders: vec![Folder { path: path.into(), write: true, git_write: false }],
        ..Plan::default()
    };
    assert_eq!(standing(&folder("/a"), &folder("/b")), Standing::Revoked);
    let mounted = |source: &str| Plan { mounts: [(PACKAGE.into(), source.into())].into(), ..Plan::default() };
    assert_eq!(standing(&mounted("/a"), &mounted("/b")), Standing::Revoked);
    assert_eq!(
        standing(&mounted("/a"), &Plan { mounts: mounted("/a").mounts, ..folder("/a") }),
        Standing::Behind
    );
}

#[test]
fn keys_and_sockets_appear_with_their_arrows() {
    let mut world = world();
    let sockets = |world: &World| {
        let all = outside::sockets(&world.canvas, world.node("shell"), NOW).into_iter();
        Vec::from_iter(all.map(|(path, channel)| (path, matches!(channel, Channel::Keys))))
    };
    let at = |path, is_keys| -> (PathBuf, bool) { (Path::new("/run/quiver/sockets").join(path), is_keys) };
    world.connect("shell", "db", plain());
    assert_eq!(sockets(&world), [at("db/db.sock", false)]);
    assert!(!plan_of(&world, "shell").env.contains_key("SSH_AUTH_SOCK"));

    world.connect("shell", "key2", plain());
    world.connect("shell", "key", plain());
    let keys = outside::keys(&world.canvas, world.node("shell"), NOW);
    assert_eq!(keys, [(&name("key2"), &"two".into()), (&name("key"), &"one".into())]);
    assert_eq!(sockets(&world), [at(".ssh-agent", true), at("db/db.sock", false)]);
    let plan = plan_of(&world, "shell");
    assert_eq!(
        [&plan.env["SSH_AUTH_SOCK"], &plan.files["signing-key.pub"]],
        ["/run/quiver/sockets/.ssh-agent", "two\n"]
    );
    assert!(plan.files["gitconfig"].contains("format = ssh"));
}
