//! The model test, and the tests that need every kind of card.

mod canvas;
mod decide;
mod delegate;
mod edit;
mod model;
mod plan;
mod reach;
mod requests;
mod tools;

use std::time::Duration;

use wire::{
    canvas::{Change, Package, Program, Spec},
    control::Wish,
    credential::Credential,
    grant,
    outside::{FINGERPRINT, PUBLIC_KEY, SOCKET},
    time::Time,
};

use crate::testing::{NOW, World, tool};

/// When an arrow that was drawn [`briefly`] has just ended.
const LATER: Time = Time(NOW.0 + 5);

fn plain() -> Wish {
    Wish::default()
}

fn allowed() -> Wish {
    Wish { ask: Some(false), ..plain() }
}

fn asking() -> Wish {
    Wish { ask: Some(true), ..plain() }
}

fn read_only() -> Wish {
    Wish { read_only: true, ..plain() }
}

fn briefly() -> Wish {
    Wish { lasts: Some(Duration::from_millis(5)), ..plain() }
}

fn only(tools: &[&str]) -> Wish {
    Wish { tools: Some(strings(tools)), ..plain() }
}

fn strings<T: FromIterator<String>>(words: &[&str]) -> T {
    words.iter().map(ToString::to_string).collect()
}

fn package(name: &str) -> Option<Package> {
    Some(Package { name: name.into(), hash: format!("{name}-hash"), ..Package::default() })
}

fn hosts(rules: &[&str]) -> Spec {
    Spec { hosts: rules.iter().map(|rule| rule.parse().unwrap()).collect(), ..Spec::default() }
}

fn with_token(rules: &[&str]) -> Spec {
    Spec { credential: Some(Credential::default()), ..hosts(rules) }
}

fn settings(pairs: &[(&str, &str)]) -> Spec {
    Spec {
        settings: pairs.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect(),
        ..Spec::default()
    }
}

/// The small canvas, and the kinds that it lacks.
fn world() -> World {
    let mut world = World::new();
    let process = || Spec { program: Some(Program::default()), ..Spec::default() };
    let grants = ["see", "read", "write", grant::NETWORK, grant::FS_READ, grant::FS_WRITE];
    world.add("lead", "actor", Spec { canvas_mode: true, ..process() });
    world.add("viewer", "viewer", process());
    for (card, of) in [("guest", "tea-pot"), ("twin", "tea-pot"), ("clock", "clock")] {
        world.add(card, "guest", Spec { package: package(of), grants: strings(&grants), ..Spec::default() });
        world.canvas.apply(Change::Pin { card: world.id(card), tools: vec![tool("pour", "1")] });
    }
    world.add("book", "book", Spec { package: package("book"), ..Spec::default() });
    world.add("jobs", "jobs", Spec::default());
    world.add("key", "signer", settings(&[(PUBLIC_KEY, "one"), (FINGERPRINT, "print")]));
    world.add("key2", "signer", settings(&[(PUBLIC_KEY, "two")]));
    world.add("db", "hosts", settings(&[(SOCKET, "/made-up/db.sock")]));
    world.add("forge", "hosts", with_token(&["forge.test", "192.0.2.7"]));
    world
}

fn grant_only(world: &mut World, card: &str, grants: &[&str]) {
    world.change(card, |spec| spec.grants = strings(grants));
}
