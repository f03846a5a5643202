//! Delegation creates no authority: agents act at random, and every card then tries everything.

use std::collections::BTreeSet;

use super::*;
use crate::{
    decide::{self, Decision},
    plan::{self, Surroundings},
    testing::{NOW, Stage, name, seeds},
};

const SPAWNABLE: [&str; 4] = ["actor", "shell", "viewer", "pad"];
/// One thing that a card can do to one of the user's cards, and whether the user is asked on the way.
type Power = (String, String, bool);

impl Stage {
    fn any(&mut self, test: impl Fn(&Node) -> bool) -> String {
        let names: Vec<_> =
            self.canvas.nodes().filter(|node| test(node)).map(|node| node.name().to_string()).collect();
        if names.is_empty() { "lead".into() } else { names[self.below(names.len())].clone() }
    }

    fn wish(&mut self, giver: &str) -> Wish {
        let mut tools: Vec<_> = self.node(giver).tools.iter().map(|entry| entry.tool.name.clone()).collect();
        match self.below(12) {
            0 | 1 => Wish { read_only: true, ..Wish::default() },
            2 => Wish { ask: Some(true), ..Wish::default() },
            3 | 4 => Wish { ask: Some(false), ..Wish::default() },
            5 => Wish { git_write: true, ..Wish::default() },
            6 => Wish { lasts: Some(std::time::Duration::from_secs(1)), ..Wish::default() },
            7 | 8 if !tools.is_empty() => {
                Wish { tools: Some(vec![tools.remove(self.below(2))]), ..Wish::default() }
            }
            _ => Wish::default(),
        }
    }

    /// The canvas as it would be if no agent had shared anything.
    fn users_own(&self) -> Canvas {
        let mut canvas = self.canvas.emptied();
        for change in self.canvas.outline() {
            match &change {
                Change::PutArrow(arrow) if arrow.source.is_some() => {}
                _ => canvas.apply(change),
            }
        }
        canvas
    }
}

/// All that a card can do, by trying everything on the real decisions and following each process that it can drive.
fn powers(canvas: &Canvas, start: &str, now: Time) -> BTreeSet<Power> {
    let start = canvas.named(&Name::default_workspace(), start).unwrap();
    let (mut powers, mut entered, mut queue) = (BTreeSet::new(), BTreeSet::new(), vec![(start, false)]);
    while let Some((node, asked)) = queue.pop() {
        if !entered.insert((node.card.id, asked)) {
            continue;
        }
        // Whoever can run a command somewhere can connect to the ports there.
        if node.has_terminal() && node.card.spec.maker.is_none() {
            powers.insert((node.name().to_string(), "ports".into(), asked));
        }
        let around = Surroundings {
            package: &|_| "/p".into(),
            home: "/h".into(),
            hidden: "/q".as_ref(),
            ambient: &Default::default(),
        };
        for folder in plan::plan(canvas, node, around, now).into_iter().flat_map(|plan| plan.folders) {
            let uses = [("read", true), ("write", folder.write), ("git", folder.git_write)];
            let path = folder.path.display().to_string();
            powers.extend(uses.iter().filter(|it| it.1).map(|it| (path.clone(), it.0.into(), asked)));
        }
        for other in canvas.nodes().filter(|other| other.card.id != node.card.id) {
            let mut found = Vec::new();
            if other
                .card
                .spec
                .hosts
                .iter()
                .any(|rule| decide::dial(canvas, node, &rule.host, 443, now).is_some())
            {
                found.push(("dial", false, false));
            }
            let has_arrow = canvas.gifts(node, now).any(|(_, giver)| giver.card.id == other.card.id);
            if has_arrow && node.gift_from(other) == Some(Gift::Ports) {
                found.push(("ports", false, true));
            }
            for entry in other.tools.iter() {
                match decide::call(canvas, node, &entry.public_name, Some(other.name().as_str()), now) {
                    Decision::Deny(_) => {}
                    decision => {
                        found.push((&entry.tool.name, matches!(decision, Decision::Ask(_)), entry.writes))
                    }
                }
            }
            for (what, asks, drives) in found {
                queue.extend((drives && other.is_process()).then_some((other, asked || asks)));
                powers.extend(
                    other
                        .card
                        .spec
                        .maker
                        .is_none()
                        .then(|| (other.name().to_string(), what.into(), asked || asks)),
                );
            }
        }
    }
    powers
}

fn check(stage: &Stage, seed: u64) {
    let own = stage.users_own();
    for now in [NOW, Time(NOW.0 + 5000)] {
        for node in stage.canvas.nodes().filter(|node| node.is_process()) {
            let chain = [node].into_iter().chain(makers(&stage.canvas, node));
            let before: BTreeSet<_> = chain.flat_map(|it| powers(&own, it.name().as_str(), now)).collect();
            for (card, what, asked) in powers(&stage.canvas, node.name().as_str(), now) {
                let had = |asked| before.contains(&(card.clone(), what.clone(), asked));
                assert!(
                    had(asked) || had(false),
                    "seed {seed}: {} gained {what} on {card}: {:#?}",
                    node.name(),
                    Vec::from_iter(
                        stage
                            .canvas
                            .arrows()
                            .filter_map(|it| reach::arrow_view(&stage.canvas, it))
                            .map(|it| format!("{} → {} by {:?}: {}", it.from, it.to, it.maker, it.gives))
                    )
                );
            }
        }
    }
}

#[test]
fn without_an_approval_nothing_becomes_reachable_that_the_lead_could_not_reach() {
    let (mut drawn, mut spawned, mut runs) = (0, 0, 0);
    for seed in seeds().step_by(10) {
        runs += 1;
        let mut stage = Stage::new(seed);
        let is_users = |node: &Node| node.card.spec.maker.is_none();
        for step in 0..24 {
            let (a, b) =
                (if step % 2 == 0 { "lead".into() } else { stage.any(is_users) }, stage.any(is_users));
            let wish = stage.wish(&b);
            stage.user_connects(&a, &b, &wish);
        }
        for step in 0..80 {
            let lead =
                if step % 3 == 0 { stage.any(|node| node.card.kind == "actor") } else { "lead".into() };
            let id = stage.node(&lead).card.id;
            let held = Vec::from_iter(stage.canvas.gifts(stage.node(&lead), NOW).map(|(_, it)| it.card.id));
            let (any_a, any_b) = (stage.below(4) == 0, stage.below(4) == 0);
            let a = stage.any(|node| any_a || (node.card.spec.maker == Some(id) && node.is_process()));
            let b = stage.any(|node| any_b || held.contains(&node.card.id));
            let wish = stage.wish(&b);
            match stage.below(16) {
                0 | 1 => {
                    let kind = SPAWNABLE[stage.below(SPAWNABLE.len())];
                    spawned += usize::from(stage.spawn(&lead, &format!("new{step}"), kind, None).is_ok());
                }
                2 => {
                    let going = remove(&stage.canvas, stage.node(&lead), stage.node(&b)).unwrap_or_default();
                    assert!(going.iter().all(|node| !is_users(node)));
                    Vec::from_iter(going.iter().map(|node| node.card.id))
                        .into_iter()
                        .for_each(|id| stage.apply(Change::RemoveCard(id)));
                }
                3 => {
                    if let Ok(arrow) =
                        disconnect(&stage.canvas, stage.node(&lead), stage.node(&a), stage.node(&b))
                    {
                        assert!(arrow.maker.is_some());
                        stage.apply(Change::RemoveArrow(arrow.id));
                    }
                }
                4 => stage.user_connects("lead", &b, &wish),
                6 if !is_users(stage.node(&a)) => stage.user_connects(&a, "private", &Wish::default()),
                5 => {
                    if let Ok(arrow) = edit::between(&stage.canvas, stage.node("lead"), stage.node(&b)) {
                        stage.apply(Change::RemoveArrow(arrow.id));
                    }
                }
                _ => drawn += usize::from(stage.connect(&lead, &a, &b, &wish)),
            }
            if step % 20 == 19 {
                check(&stage, seed);
            }
        }
    }
    let is_lively = runs < 100 || (drawn > 4 * runs && spawned > 2 * runs);
    assert!(is_lively, "the actions hardly do anything: {drawn} arrows, {spawned} cards");
}

#[test]
#[should_panic(expected = "gained read on /private")]
fn the_check_notices_an_arrow_that_was_not_held() {
    let mut stage = Stage::new(0);
    stage.spawn("lead", "mine", "shell", None).unwrap();
    let arrow = edit::connect(
        &stage.canvas,
        stage.node("mine"),
        stage.node("private"),
        &Wish { read_only: true, ..Wish::default() },
        ArrowId(99),
        NOW,
    );
    stage.canvas.apply(Change::PutArrow(Arrow { source: Some(ArrowId(1)), ..arrow.unwrap() }));
    check(&stage, 0);
}

#[test]
fn a_loss_goes_down_the_whole_chain() {
    let mut stage = Stage::new(0);
    stage.user_connects("lead", "work", &Wish { git_write: true, ..Wish::default() });
    stage.spawn("lead", "helper", "actor", None).unwrap();
    stage.spawn("helper", "deep", "shell", None).unwrap();
    assert!(stage.terms("deep", "work").unwrap().git_write);
    stage.user_connects("lead", "work", &Wish { read_only: true, ..Wish::default() });
    assert_eq!(stage.terms("deep", "work"), Some(&Terms { read_only: true, ..Terms::default() }));
    stage.user_connects("lead", "work", &Wish::default());
    assert!(stage.terms("deep", "work").unwrap().read_only, "what was lost does not come back by itself");
    stage.apply(Change::RemoveArrow(
        edit::between(&stage.canvas, stage.node("lead"), stage.node("work")).unwrap().id,
    ));
    assert_eq!((stage.terms("helper", "work"), stage.terms("deep", "work")), (None, None));
}

#[test]
fn a_new_card_starts_with_its_makers_places_or_fewer_and_only_a_twin_gets_the_model() {
    let mut stage = Stage::new(0);
    ["work", "web", "model", "pad"]
        .iter()
        .for_each(|card| stage.user_connects("lead", card, &Wish::default()));
    let mut has = |kind: &str, only: Option<&[Name]>| {
        let card = format!("new{}", stage.ids);
        stage.spawn("lead", &card, kind, only)?;
        Ok::<_, String>(["work", "web", "model", "pad"].map(|giver| stage.terms(&card, giver).is_some()))
    };
    assert_eq!(has("actor", None), Ok([true, true, true, false]));
    assert_eq!(has("shell", None), Ok([true, true, false, false]));
    assert_eq!(has("viewer", None), Ok([false, true, false, false]));
    assert_eq!(has("shell", Some(&[name("web")])), Ok([false, true, false, false]));
    assert!(
        has("shell", Some(&[name("private")])).unwrap_err().contains("holds no folder or site named private")
    );
}

#[test]
fn only_what_is_held_is_shared_and_only_with_the_cards_that_were_spawned() {
    let mut stage = Stage::new(0);
    ["pad", "srv", "other"].iter().for_each(|card| stage.user_connects("lead", card, &Wish::default()));
    stage.spawn("lead", "helper", "actor", None).unwrap();
    let plain = Wish::default();
    assert!(stage.connect("lead", "helper", "pad", &plain));
    assert!(!stage.connect("lead", "helper", "srv", &Wish { ask: Some(false), ..Wish::default() }));
    assert!(stage.connect("lead", "srv", "helper", &plain) && stage.terms("helper", "srv").unwrap().ask);
    for (a, b) in
        [("helper", "pad2"), ("other", "pad"), ("lead", "private"), ("helper", "lead"), ("other", "helper")]
    {
        assert!(!stage.connect("lead", a, b, &plain), "{a} {b}");
    }
    assert!(stage.spawn("other", "x", "pad", None).unwrap_err().contains("not in canvas mode"));
}

#[test]
fn a_helper_that_may_only_be_watched_cannot_be_given_to_a_browser() {
    let mut stage = Stage::new(0);
    stage.spawn("lead", "helper", "actor", None).unwrap();
    stage.spawn("lead", "window", "viewer", None).unwrap();
    assert!(stage.connect("lead", "helper", "window", &Wish::default()));
    stage.user_connects("lead", "helper", &Wish { read_only: true, ..Wish::default() });
    assert_eq!(stage.terms("window", "helper"), None);
    assert!(!stage.connect("lead", "helper", "window", &Wish::default()));
}

#[test]
fn more_than_an_existing_arrow_gives_is_a_request_and_an_unheld_card_keeps_its_tools_to_itself() {
    let mut stage = Stage::new(0);
    let read_only = Wish { read_only: true, ..Wish::default() };
    stage.user_connects("lead", "work", &read_only);
    let rule = |to, wish| {
        connect(
            &stage.canvas,
            stage.node("lead"),
            (stage.node("lead"), stage.node(to)),
            &wish,
            ArrowId(99),
            NOW,
        )
    };
    assert!(matches!(rule("work", read_only), Ok(Ruling::Exists(_))));
    assert!(matches!(rule("work", Wish::default()), Ok(Ruling::Ask(_))));
    let named = Wish { tools: Some(vec!["x".into()]), ..Wish::default() };
    assert!(!rule("pad", named).unwrap_err().contains("pad_read"));
}

#[test]
fn spawning_ends_at_a_depth_and_at_a_number() {
    let mut stage = Stage::new(0);
    for (lead, helper) in [("lead", "one"), ("one", "two"), ("two", "three")] {
        stage.spawn(lead, helper, "actor", None).unwrap();
    }
    assert!(stage.spawn("three", "four", "pad", None).unwrap_err().contains("3 levels"));
    let more = (0..100).take_while(|count| {
        stage.spawn(["lead", "two"][count % 2], &format!("p{count}"), "pad", None).is_ok()
    });
    assert_eq!(more.count() + 3, limits::SPAWNED);
}
