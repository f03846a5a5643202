//! A card in words, for the user to agree to.

use std::cmp::Reverse;

use card_host::manifest::{Manifest, Problem, Risk, Text, permission};
use catalog::{source::Source, verified::Listed};
use serde::Serialize;
use wire::{canvas::Package, text::visible};

use crate::{output, session::Session};

/// A permission that a card asks for, by name or by implication.
#[derive(Clone, Serialize)]
pub(super) struct Asked {
    pub id: &'static str,
    pub risk: Risk,
    pub optional: bool,
    allows: &'static str,
    hosts: Vec<String>,
    reason: Option<Text>,
}

/// The riskiest first.
pub(super) fn permissions(manifest: &Manifest) -> Vec<Asked> {
    let (grantable, required) = (manifest.grantable(), manifest.required());
    let asked = permission::ALL.iter().filter(|known| grantable.contains(known.id)).map(|known| {
        let entry = manifest.permission(known.id).cloned().unwrap_or_default();
        let (hosts, optional) = (entry.hosts.unwrap_or_default(), !required.contains(known.id));
        Asked { id: known.id, risk: known.risk, optional, allows: known.allows, hosts, reason: entry.reason }
    });
    let mut asked: Vec<_> = asked.collect();
    asked.sort_by_key(|asked| Reverse(asked.risk));
    asked
}

impl Asked {
    pub(super) fn lines(&self) -> Vec<String> {
        let risk = match self.risk {
            Risk::High => "high risk",
            Risk::Medium => "medium risk",
            Risk::Low => "low risk",
        };
        let mut lines = vec![format!("  {risk:<12} {:<16} {}", self.id, self.allows)];
        lines.extend((!self.hosts.is_empty()).then(|| format!("{:15}hosts: {}", "", self.hosts.join(", "))));
        lines.extend(self.reason.iter().map(|reason| format!("{:15}its reason: {}", "", reason.en())));
        lines
    }
}

pub(super) fn lines(manifest: &Manifest, package: Option<&Package>, badge: Option<&Listed>) -> Vec<String> {
    let Manifest { name, version, display_name, author, description, .. } = manifest;
    let by = author.as_ref().map(|author| format!(", by {}", author.name)).unwrap_or_default();
    let mut lines = vec![format!("{name} {version}: {:?}{by}", display_name.en())];
    lines.extend(description.iter().flat_map(|text| text.en().lines()).map(|line| format!("  | {line}")));
    lines.extend(package.map(|package| origin(package, badge)).unwrap_or_default());
    let asked = permissions(manifest);
    for (optional, heading) in [(false, "It needs these permissions:"), (true, "It may ask later for:")] {
        let some: Vec<_> =
            asked.iter().filter(|asked| asked.optional == optional).flat_map(Asked::lines).collect();
        lines.extend((!some.is_empty()).then(|| heading.into()).into_iter().chain(some));
    }
    lines.extend(asked.is_empty().then(|| "It asks for no permission.".into()));
    if !manifest.tools.is_empty() {
        let names = manifest.tools.iter().map(|tool| manifest.exposed_name(&tool.name));
        lines.push(format!("Its tools, for agents that you connect: {}", output::joined(names, ", ")));
    }
    lines
}

pub(super) fn origin(package: &Package, badge: Option<&Listed>) -> Vec<String> {
    let unverified = if package.commit.is_some() {
        "not verified by any catalog"
    } else {
        "a local folder, so not verified"
    };
    let badge = badge.map_or(unverified.into(), |listed| {
        format!("verified by the catalog {} ({})", listed.catalog, listed.catalog_address)
    });
    vec![format!("  from {}", source(package)), format!("  tree hash {}", package.hash), format!("  {badge}")]
}

/// The source that gives this very version again.
pub(crate) fn source(package: &Package) -> String {
    match Source::of(&Package { follows: package.commit.clone(), ..package.clone() }) {
        Source::Folder(path) => path.display().to_string(),
        Source::Git(address) => address.to_string(),
    }
}

pub(super) fn say(session: &Session, lines: impl IntoIterator<Item = String>) {
    lines.into_iter().for_each(|line| session.say(&line));
}

pub(super) fn warn(warnings: &[Problem]) {
    warnings
        .iter()
        .for_each(|warning| output::warn(format_args!("warning: {}", visible(&warning.to_string()))));
}
