//! What to try when a server's login is closed to Quiver.

use catalog::index::{Catalog, Index, Status};
use serde_json::Value;
use wire::{
    home::Home,
    site::{Host, Rule},
    text,
};

const SEARCHED: usize = 100;
const SHOWN: usize = 5;

/// How to use a token instead, and the catalog's servers for the same service that take one.
pub(super) fn with_token(server: &Rule) -> String {
    let mut said =
        "If the service gives out tokens, add the card again with --secret-header 'Authorization: Bearer'."
            .to_owned();
    let Some(service) = service(&server.host) else { return said };
    let found = search(service).unwrap_or_default();
    if found.is_empty() {
        return said
            + &format!("\n`quiver search mcp {service}` may find another server that takes a token.");
    }
    said += &format!(
        "\nThese servers in the catalog mention {service} and take a token. Anyone can publish there, so check who did:"
    );
    found.iter().fold(said, |said, line| format!("{said}\n  {}", text::visible(line)))
}

/// `acme`, of `mcp.acme.com` or `acme.co.uk`.
fn service(host: &Host) -> Option<&str> {
    let Host::Name(name) = host else { return None };
    name.rsplit('.').skip(1).find(|label| !["ac", "co", "com", "net", "org"].contains(label))
}

fn search(service: &str) -> Option<Vec<String>> {
    let mut index = Index::open(&Home::find().ok()?).ok()?;
    let hits = index.search(Catalog::Mcp, service, SEARCHED).ok()?;
    let usable = hits.into_iter().filter(|hit| {
        let entry = index
            .lookup(Catalog::Mcp, &hit.id, None)
            .ok()
            .flatten()
            .filter(|(_, status)| *status == Status::Active);
        entry.is_some_and(|(json, _)| serde_json::from_str(&json).is_ok_and(|entry| takes_token(&entry)))
    });
    Some(
        usable
            .take(SHOWN)
            .map(|hit| format!("--registry {}: {}", hit.id, text::clip(&hit.description, 100)))
            .collect(),
    )
}

fn takes_token(entry: &Value) -> bool {
    let items = |list: &'_ Value| list.as_array().cloned().unwrap_or_default();
    let has_secret = |inputs: &Value| items(inputs).iter().any(|input| input["isSecret"] == true);
    let can_run = |package: &Value| matches!(package["registryType"].as_str(), Some("npm" | "pypi" | "mcpb"));
    items(&entry["packages"]).iter().any(|it| can_run(it) && has_secret(&it["environmentVariables"]))
        || items(&entry["remotes"]).iter().any(|it| has_secret(&it["headers"]))
}
