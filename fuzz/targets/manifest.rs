//! What a stranger says of a package: a card's manifest, a bundle's, a registry's `server.json`, and `verified.json`.

#![cfg_attr(fuzzing, no_main)]

use card_host::manifest::{Manifest, permission, schema};
use catalog::{
    server::{Server, bundle},
    verified,
};
use quiver_fuzz::{assert_stays_inside, contains};

quiver_fuzz::target!(check);

fn check(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    if contains(data, b"schemaVersion") {
        list(data, &text);
    } else if contains(data, b"mcp_config") {
        let _ = bundle::Manifest::parse(&text, "/package");
    } else if contains(data, b"registryType") {
        let _ = Server::parse(&text);
    } else {
        match Manifest::parse(data) {
            Ok(manifest) => card(&manifest),
            Err(problems) => assert!(!problems.is_empty(), "it is refused without a cause"),
        }
    }
}

fn card(manifest: &Manifest) {
    // The user reviews what was parsed, and the card's host parses what was stored of that.
    let stored = Manifest::parse(&serde_json::to_vec(manifest).unwrap()).unwrap();
    assert_eq!((&stored.name, &stored.permissions), (&manifest.name, &manifest.permissions));
    assert_eq!((stored.tools.len(), stored.settings.len()), (manifest.tools.len(), manifest.settings.len()));

    [&manifest.entry].into_iter().chain(&manifest.icon).for_each(|path| assert_stays_inside(path));
    assert!(manifest.required().is_subset(&manifest.grantable()));
    assert!(manifest.grantable().iter().all(|id| permission::known(id).is_some()));
    for rule in manifest.hosts().iter().map(|host| host.rule()) {
        assert!(!rule.is_any_public() && rule.host.literal_addresses().is_empty(), "it may ask for {rule}");
    }
    for tool in &manifest.tools {
        let name = manifest.exposed_name(&tool.name);
        assert!(name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'), "{name:?}");
        // A schema that was accepted can judge any value, itself included.
        schema::validate(&tool.input_schema, &tool.input_schema);
    }
    manifest.warnings();
}

fn list(data: &[u8], text: &str) {
    let (reviewed, faults) = verified::review(text);
    let Ok(list) = verified::List::parse(data) else { return };
    assert!(!faults.is_empty() || list.entries == reviewed, "a list without faults lost an entry");
    for entry in list.entries {
        let address = entry.address().unwrap();
        assert!(address.local().is_none(), "a list names a folder of this machine");
        entry.path.iter().filter(|path| !path.is_empty()).for_each(|path| assert_stays_inside(path));
    }
}
