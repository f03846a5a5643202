use wire::{
    canvas::Card,
    control::CardRef,
    credential::Scope,
    ids::{ArrowId, CardId, Name},
    limits,
};

use super::*;
use crate::{edit::*, testing::name};

fn refusal(world: &World, a: &str, b: &str, wish: Wish) -> String {
    connect(&world.canvas, world.node(a), world.node(b), &wish, ArrowId(99), NOW).err().unwrap_or_default()
}

fn card(card: &str, kind: &str, spec: Spec) -> Card {
    Card {
        id: CardId(100_000),
        workspace: Name::default_workspace(),
        name: name(card),
        kind: kind.into(),
        spec,
    }
}

#[test]
fn a_missing_card_is_looked_for_in_other_workspaces() {
    let world = world();
    let at = |workspace, card| CardRef { workspace: name(workspace), name: name(card) };
    let (a, b) = find_both(&world.canvas, &at("default", "pad"), name("srv")).unwrap();
    assert_eq!((a.card.id, b.card.id), (world.id("pad"), world.id("srv")));
    let miss = |workspace, card| find(&world.canvas, &at(workspace, card)).err().unwrap();
    assert!(miss("w", "pad").ends_with("try --workspace default"));
    assert!(
        miss("default", "x").contains("`quiver ls`") && miss("w", "x").contains("`quiver ls --workspace w`")
    );
}

#[test]
fn a_free_name_is_plain_and_leaves_room_for_its_number() {
    let free = |stem: &str| free_name(stem, |name| ["pad", "pad-2"].contains(&name)).to_string();
    assert_eq!(["pad", "(my notes_v1.2)", "***"].map(free), ["pad-3", "my-notes_v1.2", "card"]);
    assert_eq!(free(&"n".repeat(100)).len(), 56);
}

#[test]
fn a_workspace_is_added_once_and_removed_only_when_empty() {
    let (mut canvas, w) = (world().canvas, name("w"));
    assert!(check_new_workspace(&canvas, &w).is_ok());
    assert!(check_workspace_removal(&canvas, &w).unwrap_err().contains("no workspace named w"));
    canvas.apply(Change::AddWorkspace(w.clone()));
    assert!(check_new_workspace(&canvas, &w).is_err() && check_workspace_removal(&canvas, &w).is_ok());
    canvas
        .apply(Change::PutCard(Card { workspace: w.clone(), ..card("pad", "pad", Spec::default()) }.into()));
    assert!(check_workspace_removal(&canvas, &w).unwrap_err().contains("still has cards"));
    assert!(
        check_workspace_removal(&canvas, &Name::default_workspace())
            .unwrap_err()
            .contains("cannot be removed")
    );
}

#[test]
fn a_new_card_is_checked_by_its_kind() {
    let world = world();
    let fault =
        |name, kind, spec| check_new(&world.canvas, &card(name, kind, spec)).err().unwrap_or_default();
    assert!(fault("pad", "pad", Spec::default()).contains("already a pad card"));
    assert!(fault("a.b", "server", Spec::default()).contains("cannot prefix"));
    assert_eq!(fault("a.b", "pad", Spec::default()), "");
    assert!(
        fault("x", "place", Spec { folder: Some("here".into()), ..Spec::default() }).contains("absolute")
    );
    assert!(fault("x", "hosts", with_token(&["*"])).contains("one host"));
    let many = || hosts(&["a.test"; limits::HOSTS + 1]);
    for spec in [hosts(&[]), many(), Spec { hosts: many().hosts, ..settings(&[(SOCKET, "/s")]) }] {
        assert!(fault("x", "hosts", spec).contains("1 to 256 hosts"));
    }
}

#[test]
fn an_arrow_that_a_card_could_not_use_is_refused() {
    let world = world();
    assert!(refusal(&world, "db", "guest", plain()).contains("is a Unix socket"));
    for card in ["guest", "viewer"] {
        assert!(refusal(&world, card, "forge", plain()).contains("cannot use a site with a token"));
    }
    let scoped = || Wish { scope: Scope { methods: Some(strings(&["GET"])), paths: None }, ..plain() };
    assert!(refusal(&world, "shell", "web", scoped()).contains("no site with a token"));
    assert_eq!(refusal(&world, "shell", "forge", scoped()) + &refusal(&world, "shell", "key", asking()), "");
    assert!(refusal(&world, "shell", "web", Wish { git_write: true, ..plain() }).contains("writable folder"));
}

#[test]
fn only_the_tools_that_an_arrow_gives_can_be_named() {
    let mut world = world();
    world.add("new", "server", world.node("srv").card.spec.clone());
    assert!(refusal(&world, "lead", "new", only(&["x"])).starts_with("new has not listed its tools yet"));
    world.canvas.apply(Change::Pin { card: world.id("new"), tools: Vec::new() });
    assert_eq!(refusal(&world, "lead", "new", only(&["x"])), "new has no tools");
    assert_eq!(refusal(&world, "lead", "work", only(&["x"])), "work has no tools");
    assert!(refusal(&world, "viewer", "shell", only(&["run"])).contains("gives no tools"));
    assert!(refusal(&world, "guest", "clock", only(&["pour"])).contains("gives no tools"));
    assert!(refusal(&world, "lead", "viewer", only(&["prompt"])).contains("viewer has no tool"));
    assert_eq!(
        refusal(&world, "lead", "guest", only(&["prompt", "pour"]))
            + &refusal(&world, "lead", "new", plain()),
        ""
    );
}
