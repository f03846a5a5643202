use serde_json::{Value, json};

use super::{Code, HostPattern, Manifest, Problem, Size};

fn parse(changes: &Value) -> Result<Manifest, Vec<Problem>> {
    let mut all = json!({"manifestVersion": 1, "name": "tea-timer", "displayName": "Tea", "version": "1.0.0", "protocol": 1});
    all.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    Manifest::parse(all.to_string().as_bytes())
}

fn with(base: Value, more: Value) -> Value {
    base.as_object()
        .into_iter()
        .chain(more.as_object())
        .flatten()
        .map(|(k, v)| (k.clone(), v.clone()))
        .collect()
}

fn setting(more: Value) -> Value {
    json!({"settings": [with(json!({"key": "k", "type": "string", "label": "K"}), more)]})
}

fn port(more: Value) -> Value {
    with(json!({"id": "p", "type": "ns:text", "label": "P"}), more)
}

fn tool(more: Value) -> Value {
    json!({"tools": [with(json!({"name": "t", "description": "T", "inputSchema": {"type": "object"}}), more)]})
}

#[test]
fn defaults_are_filled_in_and_survive_a_round_trip() {
    let ports = json!({"ports": {"inputs": [port(json!({}))], "outputs": [port(json!({}))]}});
    let sizes =
        json!({"card": {"minSize": {"w": 300.0, "h": 120}}, "displayName": {"en": "Tea", "ru": "Чай"}});
    let manifest = parse(&with(with(tool(json!({})), setting(json!({}))), with(ports, sizes))).unwrap();
    assert_eq!((manifest.entry.as_str(), manifest.tools[0].timeout_ms), ("index.html", 30_000));
    assert_eq!((manifest.card.default_size, manifest.card.min_size.w), (Size { w: 420, h: 320 }, 300));
    assert_eq!((manifest.display_name.get("ru"), manifest.display_name.get("zh")), ("Чай", "Tea"));
    assert_eq!(Manifest::parse(&serde_json::to_vec(&manifest).unwrap()), Ok(manifest));
}

#[test]
fn each_broken_rule_is_one_problem_at_its_pointer() {
    let input = |more| json!({"ports": {"inputs": [port(more)]}});
    let defaults = [port(json!({"default": true})), port(json!({"id": "q", "default": true}))];
    for (changes, path) in [
        (json!({"colour": 1}), "/colour"),
        (json!({"manifestVersion": 2}), "/manifestVersion"),
        (json!({"name": "Tea"}), "/name"),
        (json!({"name": "note"}), "/name"),
        (json!({"version": "1.02.0"}), "/version"),
        (json!({"displayName": {"ru": "Чай"}}), "/displayName/en"),
        (json!({"displayName": {"en": "a\u{202e}b"}}), "/displayName/en"),
        (json!({"description": "a\r\nb"}), "/description"),
        (json!({"homepage": "http://example.org"}), "/homepage"),
        (json!({"entry": "../index.html"}), "/entry"),
        (json!({"entry": "__NS/index.html"}), "/entry"),
        (json!({"icon": "com1.png"}), "/icon"),
        (json!({"icon": "icon.svg"}), "/icon"),
        (json!({"keywords": ["a", "a"]}), "/keywords/1"),
        (json!({"card": {"minSize": {"w": 500, "h": 120}}}), "/card/defaultSize/w"),
        (json!({"permissions": ["root"]}), "/permissions/0"),
        (json!({"permissions": ["network"]}), "/permissions/0"),
        (json!({"permissions": [{"id": "fs.read", "hosts": []}]}), "/permissions/0/hosts"),
        (json!({"permissions": [{"id": "network", "hosts": ["*.org"]}]}), "/permissions/0/hosts/0"),
        (setting(json!({"key": "_k"})), "/settings/0/key"),
        (setting(json!({"type": "secret", "default": "x"})), "/settings/0/default"),
        (setting(json!({"type": "select"})), "/settings/0/options"),
        (setting(json!({"type": "number", "min": 1, "default": 0})), "/settings/0/default"),
        (setting(json!({"type": "number", "min": 1, "max": 0})), "/settings/0/min"),
        (setting(json!({"maxLength": 1, "default": "😀"})), "/settings/0/default"),
        (input(json!({"label": " "})), "/ports/inputs/0/label"),
        (input(json!({"type": "ns:cake"})), "/ports/inputs/0/type"),
        (input(json!({"type": "tea-timer/cup"})), "/ports/inputs/0/schema"),
        (input(json!({"mode": "request"})), "/ports/inputs/0/response"),
        (input(json!({"response": {"type": "ns:text"}})), "/ports/inputs/0/response"),
        (input(json!({"retain": true})), "/ports/inputs/0/retain"),
        (json!({"ports": {"inputs": defaults}}), "/ports/inputs/1/default"),
        (json!({"ports": {"outputs": [port(json!({})), port(json!({}))]}}), "/ports/outputs/1/id"),
        (tool(json!({"name": "a__b"})), "/tools/0/name"),
        (with(tool(json!({"name": "file"})), json!({"name": "skill-read"})), "/tools/0/name"),
        (tool(json!({"timeoutMs": 10})), "/tools/0/timeoutMs"),
        (tool(json!({"inputSchema": {}})), "/tools/0/inputSchema/type"),
        (tool(json!({"inputSchema": {"type": "object", "not": {}}})), "/tools/0/inputSchema/not"),
        (
            tool(json!({"inputSchema": {"type": "object", "properties": {"card": {}}}})),
            "/tools/0/inputSchema/properties/card",
        ),
    ] {
        let problems = parse(&changes).expect_err(path);
        assert_eq!(problems.iter().map(|p| p.path.as_str()).collect::<Vec<_>>(), [path], "{problems:?}");
    }
}

#[test]
fn a_card_for_a_newer_host_is_told_so() {
    for changes in [json!({"protocol": 2, "widgets": []}), json!({"minAppVersion": "0.2.0"})] {
        assert_eq!(parse(&changes).unwrap_err().iter().map(|p| p.code).collect::<Vec<_>>(), [Code::Protocol]);
    }
    assert!(parse(&json!({"minAppVersion": "0.1.254", "version": "1.0.0-rc.1+b-2"})).is_ok());
}

#[test]
fn repeated_permissions_merge_and_imply() {
    let manifest = parse(&json!({"permissions": [
        {"id": "fs.write", "optional": true},
        {"id": "network", "hosts": ["b.org"], "optional": true, "reason": "first"},
        {"id": "network", "hosts": ["a.org", "b.org"], "reason": "second"},
        "agents.prompt",
    ]}))
    .unwrap();
    let merged = json!([
        {"id": "agents.prompt", "optional": false},
        {"id": "network", "hosts": ["a.org", "b.org"], "reason": "first", "optional": false},
        {"id": "fs.write", "optional": true},
    ]);
    assert_eq!(json!(manifest.permissions), merged);
    assert_eq!(json!(manifest.required()), json!(["agents.prompt", "agents.read", "network"]));
    assert!(manifest.grantable().contains("fs.read"));
}

#[test]
fn a_host_pattern_is_a_public_name_and_one_port() {
    let below = "*.example.org".parse::<HostPattern>().unwrap().rule();
    let covers = |host: &str, port| below.covers(&host.parse().unwrap(), port);
    assert!(covers("a.b.EXAMPLE.org.", 443));
    assert!(!covers("example.org", 443) && !covers("a.example.org", 80));
    assert!(!covers("badexample.org", 443));
    let refused =
        "localhost a.localhost 10.0.0.1 [::1]:80 a.1 A.org a.org. https://a.org a.org:0 a.org:+1 * u@a.org";
    for text in refused.split(' ') {
        assert!(text.parse::<HostPattern>().is_err(), "{text}");
    }
}

#[test]
fn a_claim_to_be_official_is_a_warning() {
    let manifest = parse(&json!({"author": {"name": "Ｎeuro-Squad"}})).unwrap();
    assert_eq!(manifest.warnings().iter().map(|w| w.path.as_str()).collect::<Vec<_>>(), ["/author/name"]);
}
