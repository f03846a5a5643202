use wire::credential::{Head, Scope};

use super::*;
use crate::{
    decide::{self, requests::*},
    scope,
};

fn scope(methods: Option<&[&str]>, paths: Option<&[&str]>) -> Scope {
    Scope { methods: methods.map(strings), paths: paths.map(strings) }
}

fn head(method: &str, query: &str) -> Head {
    Head { method: method.into(), path: "/a".into(), query: query.into(), ..Head::default() }
}

fn through(world: &World, method: &str, port: u16) -> Result<String, String> {
    let passage = request(
        &world.canvas,
        world.node("shell"),
        (&"forge.test".parse().unwrap(), port),
        &head(method, ""),
        NOW,
    );
    passage.map(|it| world.canvas.node(it.site).unwrap().name().to_string()).map_err(|it| it.reason)
}

#[test]
fn a_token_goes_with_the_oldest_arrow_that_allows_the_request() {
    let mut world = world();
    world.add("second", "hosts", with_token(&["forge.test"]));
    world.add("bare", "hosts", hosts(&["forge.test"]));
    let arrow = world.connect("shell", "second", Wish { read_only: true, ..briefly() }).id;
    assert_eq!(
        decide::dial(&world.canvas, world.node("shell"), &"forge.test".parse().unwrap(), 443, NOW),
        None
    );
    assert_eq!(through(&world, "GET", 80), Err("there is no arrow".into()));
    assert_eq!(through(&world, "PUT", 443), Err("the arrow to second is read-only".into()));
    let goes_on = |(method, now)| may_go_on(&world.canvas, arrow, &head(method, ""), now);
    assert_eq!([("GET", NOW), ("PUT", NOW), ("GET", LATER)].map(goes_on), [true, false, false]);

    world.connect("shell", "forge", Wish { scope: scope(Some(&["GET", "PUT"]), None), ..plain() });
    world.connect("shell", "bare", plain());
    assert_eq!(
        ["GET", "PUT", "POST"].map(|it| through(&world, it, 443).unwrap()),
        ["second", "forge", "bare"]
    );
    world.change("shell", |spec| spec.paused = true);
    assert_eq!(through(&world, "GET", 443), Err("shell is paused".into()));
}

#[test]
fn a_sites_own_narrowing_holds_for_every_arrow() {
    let mut world = world();
    world.change("forge", |spec| {
        spec.credential.as_mut().unwrap().scope = scope(Some(&["GET", "HEAD"]), None)
    });
    let arrow =
        world.connect("shell", "forge", Wish { scope: scope(Some(&["PUT"]), Some(&["/a"])), ..read_only() });
    assert_eq!(through(&world, "PUT", 443), Err("the site forge allows only GET or HEAD".into()));
    let words = |terms| scope::in_words(&world.node("forge").card.spec, terms).unwrap();
    assert_eq!(
        words(&arrow.terms),
        "requests to forge.test with its token, read-only, only nothing, only under /a"
    );
    assert_eq!(words(&Default::default()), "requests to forge.test with its token, only GET or HEAD");
}

#[test]
fn a_method_in_the_query_matters_only_where_methods_are_narrowed() {
    let objects = |scope| scope::objection(false, &scope, &head("GET", "_method=PUT")).is_some();
    assert_eq!([scope(None, None), scope(Some(&["GET"]), None)].map(objects), [false, true]);
}

#[test]
fn a_narrowing_has_plain_methods_and_paths_and_not_too_many() {
    let long = |bytes: usize| format!("/{}", "a".repeat(bytes - 1));
    let methods = |list: &[&str]| scope::check(&scope(Some(list), None)).is_ok();
    assert_eq!(
        [&["GET"; 32][..], &["GET"; 33], &[], &[""], &["get"]].map(methods),
        [true, false, false, false, false]
    );
    let path = |path: &str| scope::check(&scope(None, Some(&[path]))).is_ok();
    assert_eq!([&long(512), &long(513), "/a/*", "/a/../b"].map(path), [true, false, false, false]);
}

#[test]
fn a_token_is_for_one_host_and_has_a_plain_user_and_variables() {
    let is_one = |rules: &[&str]| scope::check_site(&with_token(rules)).is_ok();
    assert_eq!(
        [&["a.test", "192.0.2.1"][..], &["*.a.test"], &["a.test", "b.test"]].map(is_one),
        [true, false, false]
    );
    let fits =
        |credential| scope::check_site(&Spec { credential: Some(credential), ..hosts(&["a.test"]) }).is_ok();
    let user = |user: &str| fits(Credential { user: Some(user.into()), ..Credential::default() });
    assert_eq!([&"u".repeat(256), &"u".repeat(257), "a:b", "a\n"].map(user), [true, false, false, false]);
    let variable = |name| fits(Credential { variables: strings(&[name]), ..Credential::default() });
    assert_eq!(["A_1", "A=1"].map(variable), [true, false]);
    assert!(!fits(Credential { scope: scope(Some(&[]), None), ..Credential::default() }));
}
