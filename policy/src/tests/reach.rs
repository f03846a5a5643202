use wire::{
    canvas::{Login, Toolchain},
    ids::Name,
    view::{Reach, Reached},
};

use super::*;
use crate::{reach::*, testing::name};

fn gives(world: &mut World, a: &str, b: &str, wish: Wish) -> String {
    let arrow = world.propose(a, b, wish);
    arrow_view(&world.canvas, &arrow).unwrap().gives
}

fn paths(steps: &[Reached]) -> Vec<String> {
    steps.iter().map(|step| step.path.iter().map(Name::as_str).collect::<Vec<_>>().join(">")).collect()
}

fn reach_of(world: &World, card: &str) -> Reach {
    reach(&world.canvas, world.node(card), &Toolchain::default(), NOW)
}

fn joined(arrows: &[(&str, &str)]) -> World {
    let mut world = world();
    arrows.iter().for_each(|(a, b)| drop(world.connect(a, b, plain())));
    world
}

#[test]
fn each_gift_has_its_words() {
    let mut world = world();
    grant_only(&mut world, "twin", &["see"]);
    grant_only(&mut world, "clock", &[]);
    for (a, b, wish, words) in [
        ("lead", "pad", plain(), "the tools pad_read, pad_write"),
        ("lead", "pad", read_only(), "the tool pad_read"),
        (
            "lead",
            "pad",
            Wish { read_only: true, ..briefly() },
            "the tool pad_read, until 1970-01-01T00:00:01.005Z",
        ),
        ("lead", "viewer", read_only(), "the tool shot; viewer gets the ports that lead listens on"),
        (
            "lead",
            "work",
            Wish { git_write: true, ..plain() },
            "the folder /project (read-write, git folders too)",
        ),
        ("lead", "web", plain(), "connections to *.web.test, 192.0.2.1, localhost:6000"),
        ("lead", "forge", plain(), "requests to forge.test with its token"),
        (
            "lead",
            "db",
            plain(),
            "connections to the socket /made-up/db.sock, at /run/quiver/sockets/db/db.sock",
        ),
        ("lead", "key", asking(), "signatures by the key print, asking before each call"),
        ("lead", "jobs", read_only(), "commands that run unconfined, by job_list"),
        (
            "lead",
            "clock",
            allowed(),
            "the tool clock_pour; clock gets no use of lead until it has a permission for that",
        ),
        ("guest", "clock", plain(), "port messages to it"),
        ("guest", "shell", read_only(), "by its permissions, look"),
        ("twin", "shell", plain(), "the status of shell"),
        (
            "pad",
            "guest",
            plain(),
            "its content, whenever that changes; guest gets by its permissions, pad_read, pad_write",
        ),
    ] {
        assert_eq!(gives(&mut world, a, b, wish), words);
    }
    let mut arrow = world.propose("lead", "srv", only(&["echo"]));
    arrow.terms.excused.insert("echo".into(), None);
    let words = describe(&arrow, world.node("lead"), world.node("srv"));
    assert_eq!(words, "the tool srv__echo, asking before each call except to echo");
}

#[test]
fn many_tools_are_counted_unless_the_arrow_names_them() {
    let (mut world, all) = (world(), ["a", "b", "c", "d", "e", "f"]);
    world.add("s", "server", world.node("srv").card.spec.clone());
    assert_eq!(gives(&mut world, "lead", "s", allowed()), "all of its tools");
    for (count, words) in [
        (0, "its tools, of which it has none now"),
        (4, "the tools s__a, s__b, s__c, s__d"),
        (6, "its 6 tools"),
    ] {
        let tools = all[..count].iter().map(|name| tool(name, "1")).collect();
        world.canvas.apply(Change::Pin { card: world.id("s"), tools });
        assert_eq!(gives(&mut world, "lead", "s", allowed()), words);
    }
    assert!(gives(&mut world, "lead", "s", only(&all)).starts_with("the tools s__a"));
}

#[test]
fn a_community_card_is_lent_only_what_it_can_drive() {
    let mut world = joined(&[("guest", "clock"), ("clock", "pad"), ("guest", "shell"), ("shell", "web")]);
    assert_eq!(
        paths(&reach_of(&world, "guest").reaches),
        ["guest>shell", "guest>clock", "guest>shell>web", "guest>clock>pad"]
    );
    let reaches = reach_of(&world, "clock").reaches;
    assert_eq!(
        (paths(&reaches), &*reaches[1].gives),
        (strings(&["clock>pad", "clock>guest"]), "its port messages")
    );
    grant_only(&mut world, "guest", &["read"]);
    assert_eq!(paths(&reach_of(&world, "guest").reaches), ["guest>shell", "guest>clock", "guest>clock>pad"]);
}

#[test]
fn an_arrow_opens_only_what_was_not_reached_on_the_same_terms() {
    let mut world =
        joined(&[("shell", "work"), ("shell", "web"), ("lead", "web"), ("lead", "pad"), ("shell", "key")]);
    world.connect("lead", "work", read_only());
    let arrow = world.propose("lead", "shell", plain());
    assert_eq!(paths(&lent_by(&world.canvas, &arrow, NOW)), ["lead>shell>work", "lead>shell>key"]);
    assert_eq!(
        paths(&opened_by(&world.canvas, &arrow, NOW)),
        ["lead>shell", "lead>shell>work", "lead>shell>key"]
    );
    let arrow = world.propose("lead", "pad2", plain());
    assert_eq!(paths(&opened_by(&world.canvas, &arrow, NOW)), ["lead>pad2"]);

    let mut world = joined(&[("lead", "pad"), ("lead", "shell"), ("shell", "web")]);
    let arrow = world.propose("lead", "viewer", plain());
    let opened =
        ["lead>viewer", "viewer>lead", "viewer>lead>shell", "viewer>lead>pad", "viewer>lead>shell>web"];
    assert_eq!(paths(&opened_by(&world.canvas, &arrow, NOW)), opened);
}

#[test]
fn what_is_lent_is_told_apart_by_card_and_not_only_by_its_words() {
    let mut world = joined(&[("agent", "pad"), ("lead", "pad2")]);
    let arrow = world.propose("agent", "lead", plain());
    assert_eq!(paths(&lent_by(&world.canvas, &arrow, NOW)), ["agent>lead>pad2"]);
}

#[test]
fn a_warning_needs_both_a_folder_and_a_way_out() {
    let warnings = |arrows: &[(&str, &str)]| {
        let mut world = joined(arrows);
        world.change("forge", |spec| spec.model_host = true);
        reach_of(&world, "lead").warnings
    };
    assert!(
        warnings(&[("lead", "work")]).is_empty()
            && warnings(&[("lead", "web"), ("lead", "forge")]).is_empty()
    );
    assert_eq!(
        warnings(&[("lead", "work"), ("lead", "forge")]),
        ["what lead reads in a private folder (work) can go to a model host (forge)"]
    );
    assert!(warnings(&[("lead", "jobs")])[0].starts_with("the commands of jobs run unconfined"));
    assert_eq!(
        ["agent", "jobs", "lead"].map(|card| reach_of(&world(), card).unconfined),
        [true, true, false]
    );
}

#[test]
fn what_is_given_without_an_arrow_is_listed() {
    let mut world = world();
    let toolchain = |name: &str| Toolchain { name: name.into(), accepted: true, ..Toolchain::default() };
    for toolchain in [
        Toolchain { reads: vec!["/a".into()], ..toolchain("a") },
        Toolchain { files: [("gitconfig".into(), String::new())].into(), ..toolchain("b") },
        Toolchain { env: [("C".into(), String::new())].into(), ..toolchain("c") },
        Toolchain { accepted: false, ..toolchain("d") },
    ] {
        world.canvas.apply(Change::PutToolchain(toolchain));
    }
    let login = Some(Login { name: name("cli"), files: strings(&[".auth"]) });
    world.change("lead", |spec| {
        spec.program = Some(Program { login, reads: vec!["/p".into()], ..Program::default() })
    });
    let given = |card| reach_of(&world, card).given;
    assert_eq!(
        given("shell")[2..],
        ["a: /a (read-only)", "b: a gitconfig that Quiver wrote", "c: the variables C"]
    );
    assert_eq!(
        given("lead")[2..],
        ["/p (read-only)", "the login that all cli agents share: .auth (read-write)"]
    );
    assert_eq!(given("guest")[2], "the storage that all cards of the package tea-pot share");
    assert!(given("book").is_empty());
}

#[test]
fn why_tells_of_a_shared_folder_and_of_an_arrow_that_points_the_other_way() {
    let world = joined(&[("shell", "work"), ("srv", "inner"), ("lead", "pad")]);
    let last = |a, b| why(&world.canvas, world.node(a), world.node(b), NOW).because.pop().unwrap();
    assert!(why(&world.canvas, world.node("shell"), world.node("work"), NOW).reaches);
    assert_eq!(last("shell", "work"), "an arrow to work gives shell the folder /project (read-write)");
    assert_eq!(
        last("shell", "srv"),
        "shell and srv share whatever passes through the folder work, which both have"
    );
    assert_eq!(last("pad", "lead"), "the arrow between them lets lead use pad, and gives pad nothing");
    assert_eq!(last("pad2", "lead"), "there is no arrow between them, and one would only let lead use pad2");
    assert!(last("viewer", "lead").ends_with("`quiver connect viewer lead` draws one"));
    let world = joined(&[("lead", "shell"), ("shell", "web")]);
    let because = why(&world.canvas, world.node("lead"), world.node("web"), NOW).because;
    assert!(because.iter().all(|sentence| sentence.starts_with("an arrow to")));
}
