use std::path::Path;

use wire::{
    ask::Topic,
    host::{PORT_MESSAGE, PORT_READ},
    site::Host,
};

use super::*;
use crate::{decide::*, testing::name};

fn refusal(world: &World, caller: &str, tool: &str, card: Option<&str>) -> Refusal {
    match call(&world.canvas, world.node(caller), tool, card, NOW) {
        Decision::Deny(refusal) => refusal,
        other => panic!("{other:?}"),
    }
}

fn verdict(world: &World, caller: &str, tool: &str, card: &str, now: Time) -> &'static str {
    match call(&world.canvas, world.node(caller), tool, Some(card), now) {
        Decision::Allow(..) => "allow",
        Decision::Ask(_) => "ask",
        Decision::Deny(_) => "deny",
    }
}

fn ends(world: &World, permit: &Permit) -> String {
    let name = |party| match party {
        Party::Card(id) => world.canvas.node(id).unwrap().name().as_str(),
        Party::User => "user",
    };
    format!("{}>{}", name(permit.from()), name(permit.to()))
}

fn host(text: &str) -> Host {
    text.parse().unwrap()
}

#[test]
fn a_refusal_is_explained_only_if_the_caller_can_see_the_tool() {
    let mut world = world();
    assert!(refusal(&world, "agent", "srv__echo", None).unseen);
    let arrow = Some(world.connect("agent", "srv", allowed()).id);
    let said = |world: &World| {
        let refusal = refusal(world, "agent", "srv__echo", None);
        (
            refusal.reason.split([' ', ';']).take(3).collect::<Vec<_>>().join(" "),
            refusal.arrow,
            refusal.unseen,
        )
    };
    world.canvas.hold(world.id("srv"), strings(&["echo"]));
    assert_eq!(said(&world), ("srv has changed".into(), arrow, false));
    world.canvas.hide(world.id("srv"), strings(&["echo"]));
    assert_eq!(said(&world), ("srv has no".into(), None, true));
    assert_eq!(verdict(&world, "agent", "srv__wipe", "srv", NOW), "allow");
    world.change("agent", |spec| spec.paused = true);
    assert_eq!(said(&world), ("the caller is".into(), arrow, false));
    world.change("srv", |spec| spec.paused = true);
    assert_eq!(said(&world), ("srv is paused".into(), arrow, false));
}

#[test]
fn a_refusal_names_the_likeliest_card() {
    let mut world = world();
    assert_eq!(refusal(&world, "agent", "run", None).callee, Some(world.id("shell")));
    assert_eq!(refusal(&world, "agent", "pad_write", None).callee, None);
    world.connect("agent", "pad2", read_only());
    assert_eq!(refusal(&world, "agent", "pad_write", None).callee, Some(world.id("pad2")));
}

#[test]
fn only_the_user_makes_the_users_calls_and_needs_no_arrow() {
    let mut world = world();
    world.connect("agent", "guest", allowed());
    let by = |caller, callee, tool: &str| {
        let route = Route { caller, callee: world.id(callee), tool: tool.into() };
        approved(&world.canvas, &route, NOW)
            .map(|permit| (ends(&world, &permit), permit.arrow()))
            .map_err(|it| it.reason)
    };
    assert_eq!(by(Party::User, "guest", "user.settings"), Ok(("user>guest".into(), None)));
    assert_eq!(by(Party::User, "pad", "pad_write"), Ok(("user>pad".into(), None)));
    assert_eq!(by(Party::User, "pad", "user.settings"), Err("pad has no such tool".into()));
    assert_eq!(by(Party::User, "guest", "other"), Err("guest has no such tool".into()));
    let agent = Party::Card(world.id("agent"));
    assert_eq!(by(agent, "guest", "user.settings"), Err("only the user can make this call".into()));
    assert!(by(agent, "guest", "pour").is_ok() && by(agent, "guest", PORT_MESSAGE).is_err());
}

#[test]
fn port_messages_go_along_the_arrow_and_reads_against_it() {
    let mut world = world();
    world.connect("guest", "clock", Wish { ask: Some(true), ..briefly() });
    world.connect("guest", "pad", plain());
    let all = |now| {
        [("guest", "clock"), ("clock", "guest")]
            .map(|(a, b)| [PORT_MESSAGE, PORT_READ].map(|tool| verdict(&world, a, tool, b, now)))
    };
    assert_eq!(all(NOW), [["ask", "deny"], ["deny", "allow"]]);
    assert_eq!(all(LATER), [["deny"; 2]; 2]);
    assert_eq!(verdict(&world, "guest", PORT_MESSAGE, "pad", NOW), "deny");
}

#[test]
fn a_community_card_needs_the_permission_and_is_asked_only_about_writing() {
    let mut world = world();
    world.connect("pad", "guest", asking());
    let both =
        |world: &World| ["pad_read", "pad_write"].map(|tool| verdict(world, "guest", tool, "pad", NOW));
    assert_eq!(both(&world), ["allow", "ask"]);
    grant_only(&mut world, "guest", &["read"]);
    assert_eq!(both(&world), ["allow", "deny"]);
    assert_eq!(refusal(&world, "guest", "pad_write", Some("pad")).reason, "it lacks the permission");
}

#[test]
fn a_community_card_learns_only_over_a_live_arrow_that_lets_it_read() {
    let mut world = world();
    let learns = |world: &World, card, permission, now| {
        learn(&world.canvas, world.node(card), world.node("shell"), permission, now)
            .map(|it| ends(world, &it))
    };
    assert_eq!(learns(&world, "guest", None, NOW), Err(Lack::Arrow));
    world.connect("guest", "shell", briefly());
    world.connect("lead", "shell", plain());
    assert_eq!(learns(&world, "guest", Some("see"), NOW), Ok("shell>guest".into()));
    assert_eq!(learns(&world, "guest", Some("more"), NOW), Err(Lack::Permission("more")));
    assert_eq!(learns(&world, "guest", None, LATER), Err(Lack::Arrow));
    assert_eq!(learns(&world, "lead", None, NOW), Err(Lack::Arrow));
    world.connect("guest", "shell", only(&["run"]));
    assert_eq!(learns(&world, "guest", None, NOW), Err(Lack::Arrow));
}

#[test]
fn each_notice_has_its_own_condition() {
    let mut world = world();
    let tells = |world: &World, card, other, topic| {
        notice(&world.canvas, world.node(card), world.node(other), topic, NOW).is_some()
    };
    assert_eq!(
        ["twin", "guest", "clock"].map(|other| tells(&world, "guest", other, Topic::Stored)),
        [true, false, false]
    );
    assert!(!tells(&world, "pad", "pad2", Topic::Stored));
    world.connect("pad", "guest", plain());
    world.connect("guest", "pad2", plain());
    world.connect("guest", "shell", plain());
    grant_only(&mut world, "guest", &["see"]);
    assert_eq!(["pad", "pad2"].map(|other| tells(&world, "guest", other, Topic::State)), [true, false]);
    assert_eq!(
        [Topic::Activity, Topic::Output].map(|topic| tells(&world, "guest", "shell", topic)),
        [true, false]
    );
}

#[test]
fn a_community_card_writes_files_only_if_both_permission_and_arrow_allow_it() {
    let mut world = world();
    let both = |world: &World, card| {
        [false, true].map(|writes| folder(&world.canvas, world.node(card), writes, NOW).map(|it| it.1.write))
    };
    assert_eq!(both(&world, "guest"), [Err(Lack::Arrow), Err(Lack::Arrow)]);
    world.connect("guest", "work", read_only());
    assert_eq!(both(&world, "guest"), [Ok(false), Err(Lack::Arrow)]);
    world.connect("guest", "work", plain());
    assert_eq!(both(&world, "guest"), [Ok(true), Ok(true)]);
    grant_only(&mut world, "guest", &[grant::FS_READ]);
    assert_eq!(both(&world, "guest"), [Ok(false), Err(Lack::Permission(grant::FS_WRITE))]);
    world.connect("shell", "work", plain());
    assert_eq!(both(&world, "shell")[0], Err(Lack::Permission(grant::FS_READ)));
}

#[test]
fn a_literal_address_needs_its_own_permission_also_to_stay_open() {
    let mut world = world();
    let arrow = world.connect("guest", "web", briefly()).id;
    let way = |world: &World, to| {
        let literal =
            dial(&world.canvas, world.node("guest"), &host(to), 443, NOW).map(|it| it.literal.len());
        (literal, may_stay_open(&world.canvas, arrow, &host(to), 443, NOW))
    };
    assert_eq!(["a.web.test", "192.0.2.1"].map(|to| way(&world, to)), [(Some(0), true), (None, false)]);
    assert!(!may_stay_open(&world.canvas, arrow, &host("a.web.test"), 443, LATER));
    grant_only(&mut world, "guest", &[grant::NETWORK_LOCAL]);
    assert_eq!(["a.web.test", "192.0.2.1"].map(|to| way(&world, to)), [(None, false), (Some(1), true)]);
    world.change("guest", |spec| spec.paused = true);
    assert_eq!(way(&world, "192.0.2.1"), (None, true));
}

#[test]
fn a_site_that_names_the_host_is_preferred_to_any_public_site() {
    let mut world = world();
    world.add("any", "hosts", hosts(&["*"]));
    world.add("named", "hosts", hosts(&["b.test"]));
    world.add("any2", "hosts", hosts(&["*"]));
    ["any", "named", "any2"].iter().for_each(|site| drop(world.connect("shell", site, plain())));
    assert_eq!(
        dial(&world.canvas, world.node("shell"), &host("b.test"), 443, NOW).unwrap().site,
        world.id("named")
    );
}

#[test]
fn a_browser_reaches_the_ports_of_the_cards_that_it_has_arrows_to() {
    let mut world = world();
    let arrows = [world.connect("viewer", "shell", plain()).id, world.connect("lead", "viewer", plain()).id];
    world.connect("viewer", "web", plain());
    let found = |world: &World, to| {
        Vec::from_iter(
            servers(&world.canvas, world.node("viewer"), &host(to), NOW)
                .iter()
                .map(|it| ends(world, &it.permit)),
        )
    };
    assert_eq!(found(&world, "localhost"), ["viewer>shell", "viewer>lead"]);
    assert_eq!(found(&world, "shell.localhost"), ["viewer>shell"]);
    assert!(found(&world, "web.localhost").is_empty() && found(&world, "a.test").is_empty());
    for arrow in arrows {
        let stays = |to| may_stay_open(&world.canvas, arrow, &host(to), 3000, NOW);
        assert_eq!(["localhost", "a.test"].map(stays), [true, false]);
    }
    world.change("shell", |spec| spec.paused = true);
    assert_eq!(found(&world, "localhost"), ["viewer>lead"]);
    world.change("viewer", |spec| spec.paused = true);
    assert!(found(&world, "localhost").is_empty());
}

#[test]
fn a_socket_is_joined_only_over_an_arrow_to_its_site() {
    let mut world = world();
    let socket = Path::new("/made-up/db.sock");
    let joins = |world: &World, card, site| {
        join(&world.canvas, world.id(card), &name(site), NOW)
            .map(|(permit, path)| (ends(world, &permit), path))
    };
    assert_eq!(joins(&world, "shell", "db"), Err("there is no arrow"));
    let arrow = world.connect("shell", "db", briefly()).id;
    world.connect("shell", "web", plain());
    assert_eq!(joins(&world, "shell", "db"), Ok(("shell>db".into(), socket.into())));
    assert_eq!(joins(&world, "shell", "web"), Err("there is no arrow"));
    assert_eq!(joins(&world, "agent", "db"), Err("it runs no program"));
    let stays = |(path, now)| may_stay_joined(&world.canvas, arrow, path, now);
    assert_eq!([(socket, NOW), (socket, LATER), (Path::new("/other"), NOW)].map(stays), [true, false, false]);
    world.change("shell", |spec| spec.paused = true);
    assert_eq!(joins(&world, "shell", "db"), Err("it is paused"));
}
