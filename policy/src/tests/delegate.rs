use wire::{
    canvas::{Arrow, Terms},
    limits,
};

use super::*;
use crate::{
    delegate::*,
    testing::{Stage, name},
};

fn with_helper() -> Stage {
    let mut stage = Stage::new(0);
    stage.spawn("lead", "helper", "actor", None).unwrap();
    stage
}

fn arrow(stage: &Stage, from: &str, to: &str) -> Option<Arrow> {
    stage.canvas.arrow_between(stage.node(from).card.id, stage.node(to).card.id).cloned()
}

fn ruling(stage: &mut Stage, a: &str, b: &str, wish: Wish) -> &'static str {
    match stage.rule("lead", a, b, &wish).unwrap() {
        Ruling::Draw(_) => "draw",
        Ruling::Exists(_) => "exists",
        Ruling::Ask(_) => "ask",
    }
}

#[test]
fn a_card_cannot_be_its_own_maker() {
    let mut stage = Stage::new(0);
    let id = stage.node("lead").card.id;
    stage.change("lead", |spec| spec.maker = Some(id));
    assert!(makers(&stage.canvas, stage.node("lead")).next().is_none());
}

#[test]
fn a_community_card_spawns_a_few_cards_if_it_has_the_permission() {
    let mut stage = Stage::new(0);
    assert!(may_spawn(stage.node("guest")).is_err() && may_edit(stage.node("shell")).is_err());
    stage.change("guest", |spec| spec.grants.extend([grant::CANVAS_SPAWN.into()]));
    let spawned = (0..10).take_while(|count| stage.spawn("guest", &format!("p{count}"), "pad", None).is_ok());
    assert_eq!(spawned.count(), limits::SPAWNED_BY_PACKAGE);
    stage.change("guest", |spec| spec.paused = true);
    assert!(may_spawn(stage.node("guest")).is_err());
}

#[test]
fn what_the_user_excused_is_neither_inherited_nor_held_against_an_arrow() {
    let excused = Terms { ask: true, excused: [("a".into(), None)].into(), ..Terms::default() };
    assert!(is_within(&excused, &Terms { ask: true, ..Terms::default() }));
    let mut stage = Stage::new(0);
    stage.user_connects("lead", "work", &plain());
    stage.apply(Change::PutArrow(Arrow { terms: excused, ..arrow(&stage, "lead", "work").unwrap() }));
    stage.spawn("lead", "mine", "shell", None).unwrap();
    let inherited = arrow(&stage, "mine", "work").unwrap();
    assert!(inherited.terms.excused.is_empty() && inherited.maker == Some(stage.node("lead").card.id));
}

#[test]
fn a_wish_is_met_on_the_held_terms_unless_it_names_more() {
    let mut stage = with_helper();
    stage.user_connects("lead", "srv", &Wish { ask: Some(false), ..only(&["a"]) });
    stage.user_connects("lead", "work", &briefly());
    stage.user_connects("lead", "pad", &asking());
    assert_eq!(ruling(&mut stage, "helper", "srv", only(&["b"])), "ask");
    assert_eq!(ruling(&mut stage, "helper", "work", Wish { git_write: true, ..plain() }), "ask");
    assert_eq!(ruling(&mut stage, "helper", "srv", only(&["a"])), "draw");
    assert!(!stage.terms("helper", "srv").unwrap().ask);
    assert_eq!(ruling(&mut stage, "helper", "work", read_only()), "draw");
    assert_eq!(ruling(&mut stage, "helper", "work", plain()), "draw");
    assert_eq!(stage.terms("helper", "work"), stage.terms("lead", "work"));
    assert_eq!(["work", "pad", "helper"].map(|to| ruling(&mut stage, "lead", to, plain())), ["exists"; 3]);
    assert_eq!(ruling(&mut stage, "lead", "pad", allowed()), "ask");
}

#[test]
fn a_wrong_tool_is_explained_only_for_cards_that_are_held() {
    let mut stage = Stage::new(0);
    stage.user_connects("lead", "pad", &plain());
    assert!(stage.rule("lead", "lead", "pad", &only(&["x"])).unwrap_err().contains("pad_read"));
    assert!(stage.rule("lead", "pad", "pad2", &plain()).unwrap_err().contains("would give nothing"));
}

#[test]
fn an_arrow_between_community_cards_can_be_asked_for_against_the_one_that_is_there() {
    let mut stage = Stage::new(0);
    let twin = stage.card("twin", "guest", None);
    stage.add(twin);
    stage.user_connects("guest", "twin", &plain());
    assert_eq!(
        [("guest", "twin"), ("twin", "guest")].map(|(a, b)| ruling(&mut stage, a, b, plain())),
        ["exists", "ask"]
    );
}

#[test]
fn ports_are_shared_only_from_a_card_that_is_held_without_narrowing() {
    for (wish, due) in [(plain(), "draw"), (read_only(), "ask"), (asking(), "ask"), (only(&["run"]), "ask")] {
        let mut stage = Stage::new(0);
        stage.spawn("lead", "window", "viewer", None).unwrap();
        stage.user_connects("lead", "shell", &wish);
        assert_eq!(ruling(&mut stage, "window", "shell", plain()), due, "{wish:?}");
    }
}

#[test]
fn an_arrow_that_the_user_draws_over_a_derived_one_is_not_lost_at_once() {
    let mut stage = with_helper();
    stage.user_connects("lead", "viewer", &plain());
    stage.user_connects("lead", "helper", &briefly());
    assert_eq!(
        [plain(), briefly()].map(|wish| ruling(&mut stage, "helper", "viewer", wish)),
        ["ask", "draw"]
    );
    stage.user_connects("helper", "viewer", &briefly());
    assert!(arrow(&stage, "helper", "viewer").unwrap().source.is_some());
    stage.user_connects("helper", "viewer", &plain());
    assert!(arrow(&stage, "helper", "viewer").unwrap().source.is_none());
}

#[test]
fn a_derived_arrow_goes_when_another_arrow_takes_its_sources_place() {
    let mut stage = with_helper();
    stage.user_connects("guest", "lead", &allowed());
    assert_eq!(ruling(&mut stage, "helper", "guest", plain()), "draw");
    stage.user_connects("lead", "guest", &only(&["a"]));
    assert_eq!(stage.terms("helper", "guest"), None);
}

#[test]
fn an_agent_removes_only_the_arrows_that_it_drew() {
    let mut stage = with_helper();
    stage.user_connects("lead", "pad", &plain());
    let may = |to| disconnect(&stage.canvas, stage.node("lead"), stage.node("lead"), stage.node(to)).is_ok();
    assert_eq!(["helper", "pad"].map(may), [true, false]);
}

#[test]
fn an_agent_removes_a_card_only_if_the_user_has_narrowed_no_arrow_on_the_way() {
    let going = |narrowed: Option<(&str, &str, Wish)>, card| {
        let mut stage = with_helper();
        stage.spawn("helper", "notes", "pad", None).unwrap();
        narrowed.inspect(|(a, b, wish)| stage.user_connects(a, b, wish));
        let going = remove(&stage.canvas, stage.node("lead"), stage.node(card)).unwrap_or_default();
        going.iter().map(|node| node.name().as_str()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        ["helper", "notes", "pad", "lead"].map(|card| going(None, card)),
        ["notes helper", "notes", "", ""]
    );
    for card in ["helper", "notes"] {
        for wish in [read_only(), only(&["pad_read"]), asking()] {
            assert_eq!(going(Some(("helper", "notes", wish)), card), "");
        }
        assert_eq!(going(Some(("lead", "helper", read_only())), card), "");
    }
}

#[test]
fn a_survey_tells_what_a_card_gives_only_if_it_is_held() {
    let mut stage = with_helper();
    stage.user_connects("lead", "work", &plain());
    stage.user_connects("other", "private", &plain());
    stage.user_connects("shell", "web", &plain());
    stage.change("shell", |spec| spec.temporary = true);
    let survey = survey(&stage.canvas, stage.node("lead"), NOW).unwrap();
    let seen = |card| survey.cards.iter().find(|it| it.name == name(card));
    assert_eq!(seen("work").unwrap().gives_you.as_deref(), Some("the folder /work (read-write)"));
    assert!(seen("private").unwrap().gives_you.is_none() && seen("shell").is_none());
    assert_eq!(seen("helper").unwrap().spawned_by, Some(name("lead")));
    let mut arrows =
        Vec::from_iter(survey.arrows.iter().map(|it| format!("{}>{} {}", it.from, it.to, it.drawn_by_you)));
    arrows.sort();
    assert_eq!(arrows, ["lead>helper true", "lead>work false", "other>private false"]);
}

#[test]
fn a_new_card_inherits_only_what_its_kind_can_use() {
    let mut world = world();
    for place in ["work", "web", "forge"] {
        world.connect("lead", place, plain());
    }
    let arrows = inherited(&world.canvas, world.node("lead"), &world.node("viewer").card, None, NOW).unwrap();
    assert_eq!(Vec::from_iter(arrows.iter().map(|arrow| arrow.to)), [world.id("web")]);
}

#[test]
fn an_arrow_from_a_community_card_gives_an_agent_its_tools_already() {
    let mut stage = Stage::new(0);
    stage.user_connects("guest", "lead", &plain());
    assert_eq!(ruling(&mut stage, "lead", "guest", plain()), "exists");
}
