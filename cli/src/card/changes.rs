//! What another version of a card would change.

use std::collections::BTreeSet;

use card_host::manifest::{Manifest, Tool, permission};
use serde::Serialize;

use super::review::{self, Asked};
use crate::output;

#[derive(Serialize)]
pub(super) struct Changes {
    /// All that the card would have.
    pub grants: BTreeSet<String>,
    /// What it would gain, riskiest first.
    granted: Vec<Asked>,
    revoked: Vec<String>,
    /// What it could newly ask for.
    optional: Vec<Asked>,
    pub hosts_added: Vec<String>,
    pub hosts_removed: Vec<String>,
    tools_added: Vec<Tool>,
    tools_changed: Vec<Tool>,
    tools_removed: Vec<String>,
}

impl Changes {
    /// A permission is granted if it is newly required. One that the user revoked or never gave stays so.
    pub(super) fn new(old: &Manifest, held: &BTreeSet<String>, new: &Manifest) -> Self {
        let grantable = old.grantable();
        let grants = &(held & &new.grantable()) | &(&new.required() - &old.required());
        let grants = permission::implied(grants.iter().map(String::as_str));
        let asked = || review::permissions(new).into_iter();
        let hosts =
            |manifest: &Manifest| BTreeSet::from_iter(manifest.hosts().iter().map(ToString::to_string));
        let tools = |test: &dyn Fn(Option<&Tool>, &Tool) -> bool| {
            new.tools.iter().filter(|tool| test(old.tool(&tool.name), tool)).cloned().collect()
        };
        Self {
            granted: asked().filter(|it| grants.contains(it.id) && !held.contains(it.id)).collect(),
            revoked: held.difference(&grants).cloned().collect(),
            optional: asked().filter(|it| !grants.contains(it.id) && !grantable.contains(it.id)).collect(),
            hosts_added: hosts(new).difference(&hosts(old)).cloned().collect(),
            hosts_removed: hosts(old).difference(&hosts(new)).cloned().collect(),
            tools_added: tools(&|before, _| before.is_none()),
            tools_changed: tools(&|before, now| before.is_some_and(|before| before != now)),
            tools_removed: old
                .tools
                .iter()
                .map(|tool| tool.name.clone())
                .filter(|name| new.tool(name).is_none())
                .collect(),
            grants,
        }
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let mut section = |heading: &str, body: Vec<String>| {
            lines.extend((!body.is_empty()).then(|| heading.to_owned()).into_iter().chain(body));
        };
        let named = |names: &[String]| {
            Vec::from_iter((!names.is_empty()).then(|| format!("  {}", output::joined(names, ", "))))
        };
        let described = |tools: &[Tool]| {
            tools.iter().map(|tool| format!("  {}: {}", tool.name, tool.description)).collect()
        };
        section("It gains these permissions:", self.granted.iter().flat_map(Asked::lines).collect());
        section("It loses these permissions:", named(&self.revoked));
        section("It may now also ask for:", self.optional.iter().flat_map(Asked::lines).collect());
        section("New hosts, to which it can also send its secret settings:", named(&self.hosts_added));
        section("Hosts that it no longer lists:", named(&self.hosts_removed));
        section("New tools:", described(&self.tools_added));
        section("Changed tools:", described(&self.tools_changed));
        section("Removed tools:", named(&self.tools_removed));
        if lines.is_empty() {
            lines.push("Its permissions, hosts and tools stay the same.".into());
        }
        lines
    }
}
