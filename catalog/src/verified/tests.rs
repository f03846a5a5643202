use serde_json::json;
use wire::time::Time;

use super::{sources::Source, *};

fn row(id: &str, repo: &str) -> Value {
    json!({
        "id": id, "packageId": "tea", "name": {"en": "Tea"}, "description": {"en": "Brews"},
        "author": {"name": "A", "github": "a"}, "repo": repo, "path": "cards/tea", "version": "1.10.0",
        "commit": "c".repeat(40), "treeHash": "d".repeat(64), "permissions": [], "category": "fun",
        "license": "MIT", "official": false, "verifiedAt": "2030-01-01", "reviewer": "r", "added-later": 1,
    })
}

fn file(rows: &[Value]) -> Vec<u8> {
    json!({"schemaVersion": 1, "cards": rows}).to_string().into()
}

#[test]
fn a_verified_badge_needs_the_repository_the_commit_and_the_hash() {
    let entry = List::parse(&file(&[row("tea", "Owner/Cards")])).unwrap().entries.remove(0);
    let exact = || Package {
        name: "tea".into(),
        version: "1.10.0".into(),
        origin: "https://github.com/owner/cards".into(),
        folder: "cards/tea".into(),
        commit: Some("c".repeat(40)),
        hash: "d".repeat(64),
        ..Package::default()
    };
    assert!(entry.verifies(&exact()) && !entry.succeeds(&exact()));
    for other in [
        Package { origin: "https://github.com/fork/cards".into(), ..exact() },
        Package { origin: "https://git.test/owner/cards".into(), ..exact() },
        Package { folder: "tea".into(), ..exact() },
        Package { commit: Some("e".repeat(40)), ..exact() },
        Package { commit: None, ..exact() },
        Package { hash: "e".repeat(64), ..exact() },
    ] {
        assert!(!entry.verifies(&other), "{other:?}");
    }
    let succeeds = |version: &str| entry.succeeds(&Package { version: version.into(), ..exact() });
    assert_eq!(["1.9.0", "1.10.0-rc.1", "1.10.0+b", "2.0.0"].map(succeeds), [true, true, false, false]);
}

#[test]
fn a_bad_verified_entry_is_skipped_and_counted() {
    let rows = [row("tea", "o/r"), row("tea", "o/s"), row("B", "o/r"), row("cc", "file:///r"), json!(7)];
    let list = List::parse(&file(&rows)).unwrap();
    assert_eq!((list.entries.len(), list.skipped), (1, 4));
    assert!(List::parse(br#"{"schemaVersion": 2, "cards": []}"#).is_err());
}

#[test]
fn a_verified_list_from_afar_names_no_bare_address() {
    let rows = file(&[row("near", "http://127.0.0.1:81/r.git"), row("far", "https://git.test/r")]);
    let kept = |address| {
        let mut source = Source::new("ours", Some(address)).unwrap();
        source.accept(&rows, Time(0)).unwrap();
        source.list.entries.len()
    };
    assert_eq!([kept("https://list.test/v.json"), kept("http://127.0.0.1:81/v.json")], [1, 2]);
    assert!(Source::new("ours", Some("http://list.test/v.json")).is_err());
    assert!(Source::new("neuro-squad", Some("https://list.test/v.json")).is_err());
}
