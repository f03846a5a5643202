use serde_json::{Value, json};

use super::{bundle::Manifest, *};

fn way(package: Value) -> Way {
    let entry = json!({"server": {"name": "a/b", "repository": {}, "packages": [package]}});
    Server::parse(&entry.to_string()).unwrap().ways().remove(0)
}

fn answers(pairs: &[(&str, &[&str])]) -> Answers {
    pairs
        .iter()
        .map(|(key, values)| (key.to_string(), values.iter().map(|it| it.to_string()).collect()))
        .collect()
}

#[test]
fn variables_are_secret_by_flag_or_name_and_odd_names_do_no_harm() {
    let variables = json!([
        {"name": "A_TOKEN", "default": "your-token"}, {"name": "B", "is_secret": "true"}, {"name": "HOME"}, {"name": ""},
        {"name": "x-api-key"}, {"name": "USE_TOKEN", "format": "boolean"}, {"name": "FIXED", "value": 1}, 7,
    ]);
    let form = way(json!({"registry_name": "npm", "name": "p", "environment_variables": variables})).form;
    let secrets: Vec<_> = form.fields.iter().map(|field| field.secret.as_deref()).collect();
    assert_eq!(secrets, [Some("A_TOKEN"), Some("B"), Some("X_API_KEY"), None]);
    let filled = form.fill(&answers(&[("B", &["${B}"])]));
    assert_eq!(filled.variables, [("FIXED".into(), "1".into())].into());
}

#[test]
fn arguments_lose_what_belongs_to_the_launcher() {
    let way = way(json!({
        "registryType": "pypi", "identifier": "p", "version": "v1.0",
        "transport": {"type": "sse", "url": "http://127.0.0.1:{port}/sse"},
        "runtimeArguments": [{"value": "p@1.0", "type": "positional"}, {"value": "-m", "type": ""}, {"value": "p.main"}],
        "packageArguments": [
            {"type": "named", "name": "port", "default": "80"}, {"type": "named", "name": "--quiet"},
            {"type": "named", "name": "--unused"}, {"type": "named", "name": "-d", "isRepeated": true},
            {"type": "named", "name": "--db", "value": "db:{where}", "variables": {"where": {"isRequired": true}}},
            {"type": "positional", "value": "{\"a\": 1}"},
        ],
    }));
    assert_eq!(way.command, ["uvx", "--from", "p==1.0", "python", "-m", "p.main"]);
    assert_eq!(way.form.missing(&Answers::new())[0].key, "where");
    let filled = way.form.fill(&answers(&[("quiet", &["true"]), ("d", &["a", "b"]), ("where", &["x"])]));
    assert_eq!(filled.arguments.join(" "), "--port 80 --quiet -d a -d b --db db:x {\"a\": 1}");
    assert_eq!(filled.url.unwrap(), "http://127.0.0.1:80/sse");
}

#[test]
fn an_entry_cannot_name_another_source_or_an_option() {
    for (kind, identifier, version) in [
        ("npm", "--global", "1.0.0"),
        ("npm", "owner/repository", "1.0.0"),
        ("npm", "p", "1.0.0 || 2"),
        ("pypi", "p @ https://a.test/p.zip", "1"),
        ("mcpb", "https://a.test/p.mcpb", "1"),
        ("oci", "p", "1"),
    ] {
        let way = way(json!({"registryType": kind, "identifier": identifier, "version": version}));
        assert!(way.obstacle.is_some() && way.command.is_empty(), "{identifier}");
    }
}

#[test]
fn a_bundles_settings_become_its_arguments() {
    let manifest = json!({
        "server": {"entry_point": "s.js", "mcp_config": {
            "command": "node.exe", "platform_overrides": {"linux": {"command": "node"}},
            "args": ["s.js", "${user_config.folders}", "${user_config.unset}", "${__dirname}/x"],
            "env": {"AUTH": "Bearer ${user_config.key}", "PATH": "/"},
        }},
        "user_config": {"folders": {"type": "directory", "multiple": true}, "key": {"sensitive": true}, "unset": {}},
    });
    let Manifest { program, form, .. } = Manifest::parse(&manifest.to_string(), "/p").unwrap();
    let filled = form.fill(&answers(&[("folders", &["/a", "/b"]), ("key", &["${KEY}"])]));
    assert_eq!(format!("{program} {}", filled.arguments.join(" ")), "node /p/s.js /a /b /p/x");
    assert_eq!(filled.variables, [("AUTH".into(), "Bearer ${KEY}".into())].into());
}

#[test]
fn every_real_entry_has_its_ways() {
    let Some(corpus) = std::env::var_os("QUIVER_CORPUS") else { return };
    let file = std::fs::File::open(std::path::Path::new(&corpus).join("mcp/registry-2026-01-04.jsonl.zst"));
    let rows =
        std::io::read_to_string(ruzstd::decoding::StreamingDecoder::new(file.unwrap()).unwrap()).unwrap();
    let (mut all, mut blocked) = (0, 0);
    for way in rows.lines().flat_map(|row| Server::parse(row).unwrap().ways()) {
        let answers = way.form.fields.iter().map(|field| (field.key.clone(), vec!["1".into()])).collect();
        let filled = way.form.fill(&answers);
        assert!(filled.variables.keys().all(|name| wire::plan::is_variable(name) && !is_reserved(name)));
        if ["npm", "pypi"].contains(&&*way.kind) {
            all += 1;
            blocked += usize::from(way.obstacle.is_some());
            assert!(way.obstacle.is_some() || way.transport == "stdio" || filled.url.is_some(), "{way:?}");
        }
    }
    assert!(blocked * 50 < all, "{blocked} of {all}");
}

#[test]
fn long_keys_that_start_alike_each_get_their_own_and_a_form_has_an_end() {
    let form = |variables| {
        way(json!({"registry_name": "npm", "name": "p", "environment_variables": variables})).form
    };
    let long = form(Value::from_iter(["A", "B", "C"].map(|end| json!({"name": "K".repeat(100) + end}))));
    let keys: std::collections::BTreeSet<_> = long.fields.iter().map(|it| variable_for(&it.key)).collect();
    assert_eq!(keys.len(), 3);
    let value: String = (0..300).map(|at| format!("{{a{at}}}")).collect();
    assert_eq!(form(json!([{"name": "A", "value": value}])).fields.len(), 200);
}
