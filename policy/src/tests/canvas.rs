use wire::{
    canvas::{Card, Toolchain},
    ids::{CardId, Name},
    kind::Gift,
    usage::{Budget, Limit, Period},
};

use super::*;
use crate::testing::name;

#[test]
fn what_a_card_takes_and_gives_depends_on_who_runs_it() {
    let world = world();
    let gift = |taker, giver| world.node(taker).gift_from(world.node(giver));
    assert_eq!(
        [gift("lead", "work"), gift("agent", "work"), gift("lead", "agent")],
        [Some(Gift::Folder), None, None]
    );
    assert_eq!(
        [gift("viewer", "shell"), gift("viewer", "srv"), gift("viewer", "agent")],
        [Some(Gift::Ports), None, None]
    );
    assert_eq!(
        [gift("guest", "pad"), gift("guest", "srv"), gift("srv", "pad")],
        [Some(Gift::Messages), None, None]
    );
    let is_process = |card| world.node(card).is_process();
    assert_eq!(["lead", "guest", "agent", "pad"].map(is_process), [true, true, false, false]);
    assert_eq!(world.canvas.kind_that_gives(Gift::Site).unwrap().name, "hosts");
}

#[test]
fn a_card_of_an_unknown_kind_stays_and_gives_nothing() {
    let mut world = world();
    let card =
        Card { id: CardId(99), name: name("odd"), kind: "odd".into(), ..world.node("pad").card.clone() };
    world.canvas.apply(Change::PutCard(card.into()));
    assert_eq!(world.node("agent").gift_from(world.node("odd")), None);
}

#[test]
fn a_removed_card_frees_its_name_and_takes_its_arrows() {
    let mut world = world();
    world.connect("lead", "shell", plain());
    world.connect("shell", "work", plain());
    assert_eq!(world.canvas.arrows_at(world.id("shell")).count(), 2);
    world.canvas.apply(Change::RemoveCard(world.id("shell")));
    assert!(world.canvas.named(&Name::default_workspace(), "shell").is_none());
    assert_eq!(world.canvas.arrows().count(), 0);
}

#[test]
fn a_budget_goes_with_its_workspace() {
    let (mut canvas, other) = (world().canvas, name("other"));
    let budget = Some(Budget { limit: Limit::Tokens(5), per: Period::Day });
    canvas.apply(Change::AddWorkspace(other.clone()));
    canvas.apply(Change::PutBudget { workspace: other.clone(), budget });
    assert_eq!((canvas.budget(&other), canvas.budget(&Name::default_workspace())), (budget, None));
    assert_eq!(canvas.nodes_in(&other).count(), 0);
    canvas.apply(Change::RemoveWorkspace(other.clone()));
    assert_eq!((canvas.budget(&other), canvas.workspaces().count()), (None, 1));
}

#[test]
fn an_outline_pins_only_the_strangers_tools_that_are_known() {
    let mut world = world();
    world.add("new", "server", world.node("srv").card.spec.clone());
    world.canvas.apply(Change::PutToolchain(Toolchain::default()));
    let mut copy = world.canvas.emptied();
    world.canvas.outline().into_iter().for_each(|change| copy.apply(change));
    let node = |card| copy.node(world.id(card)).unwrap();
    assert!(node("srv").tools.by_public_name("srv__echo").is_some() && !node("new").tools.known);
    assert!(node("pad").tools.by_public_name("pad_read").is_some());
    assert_eq!(copy.toolchains().count(), 1);
}

#[test]
fn the_index_of_tools_follows_pins_removals_and_expiry() {
    let mut world = world();
    for giver in ["srv", "pad", "shell"] {
        world.connect("lead", giver, briefly());
    }
    let found = |world: &World, tool, now| world.canvas.gifts_with(world.node("lead"), tool, now).len();
    assert_eq!([NOW, LATER].map(|now| found(&world, "srv__echo", now)), [1, 0]);
    world.canvas.apply(Change::Pin { card: world.id("srv"), tools: vec![tool("new", "1")] });
    world.canvas.apply(Change::RemoveCard(world.id("pad2")));
    assert_eq!(["srv__echo", "srv__new", "pad_read"].map(|tool| found(&world, tool, NOW)), [0, 1, 1]);
}
