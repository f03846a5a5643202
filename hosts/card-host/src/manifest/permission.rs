//! What a card can ask for, how much each is worth to it, and the hosts that it may name.

use std::{collections::BTreeSet, fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize};
use wire::{
    grant::{
        AGENTS_OUTPUT, AGENTS_PROMPT, AGENTS_READ, CANVAS_SPAWN, CARDS_CONNECTED, FS_READ, FS_WRITE, NETWORK,
        NETWORK_LOCAL, TERMINALS_WRITE, USAGE_READ,
    },
    site::{Host, Rule},
};

use super::Text;

pub const CLIPBOARD_WRITE: &str = "clipboard.write";
pub const BACKGROUND: &str = "background";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    Low,
    Medium,
    High,
}

#[derive(Debug)]
pub struct Known {
    pub id: &'static str,
    pub risk: Risk,
    pub implies: Option<&'static str>,
    /// Completes "The card may …".
    pub allows: &'static str,
}

const fn row(id: &'static str, risk: Risk, implies: Option<&'static str>, allows: &'static str) -> Known {
    Known { id, risk, implies, allows }
}

pub static ALL: [Known; 13] = [
    row(AGENTS_READ, Risk::Low, None, "see the status of connected agents and terminals"),
    row(AGENTS_OUTPUT, Risk::High, Some(AGENTS_READ), "read what connected agents and terminals print"),
    row(AGENTS_PROMPT, Risk::High, Some(AGENTS_READ), "send prompts to connected agents"),
    row(TERMINALS_WRITE, Risk::High, Some(AGENTS_READ), "run commands in connected terminals"),
    row(CARDS_CONNECTED, Risk::Medium, None, "read and change connected notes, lists, boards and stickies"),
    row(NETWORK, Risk::Medium, None, "make HTTPS requests to the hosts that it lists"),
    row(NETWORK_LOCAL, Risk::High, None, "make requests to the ports of this machine that you name"),
    row(FS_READ, Risk::High, None, "read the files of a folder that you pick"),
    row(FS_WRITE, Risk::High, Some(FS_READ), "change the files of a folder that you pick"),
    row(CLIPBOARD_WRITE, Risk::Low, None, "put text on the clipboard"),
    row(CANVAS_SPAWN, Risk::Low, None, "add up to four cards beside itself"),
    row(BACKGROUND, Risk::Low, None, "keep working while it is out of sight"),
    row(USAGE_READ, Risk::Low, None, "see the tokens and cost of connected agents"),
];

pub fn known(id: &str) -> Option<&'static Known> {
    ALL.iter().find(|known| known.id == id)
}

/// These permissions and all that they imply.
pub fn implied<'a>(ids: impl IntoIterator<Item = &'a str>) -> BTreeSet<String> {
    let with_implied = |id| [Some(id), known(id).and_then(|known| known.implies)];
    ids.into_iter().flat_map(with_implied).flatten().map(str::to_owned).collect()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Permission {
    pub id: String,
    /// For `network` alone. [`Manifest::hosts`](super::Manifest::hosts) has them parsed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hosts: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Text>,
    pub optional: bool,
}

/// Reads a list in which a bare id stands for a required permission.
pub(super) fn entries<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Permission>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Entry {
        Bare(String),
        Full(Permission),
    }
    let full = |entry| match entry {
        Entry::Bare(id) => Permission { id, ..Permission::default() },
        Entry::Full(permission) => permission,
    };
    Ok(Vec::deserialize(from)?.into_iter().map(full).collect())
}

pub(super) fn merge(entries: &[Permission]) -> Vec<Permission> {
    let merged = |known: &Known| {
        let same: Vec<_> = entries.iter().filter(|entry| entry.id == known.id).collect();
        let hosts: BTreeSet<_> =
            same.iter().flat_map(|entry| entry.hosts.iter().flatten().cloned()).collect();
        (!same.is_empty()).then(|| Permission {
            id: known.id.into(),
            hosts: (!hosts.is_empty()).then(|| hosts.into_iter().collect()),
            reason: same.iter().find_map(|entry| entry.reason.clone()),
            optional: same.iter().all(|entry| entry.optional),
        })
    };
    ALL.iter().filter_map(merged).collect()
}

/// `api.example.org`, `*.example.org` or `example.org:8443`. With no port it means 443 alone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HostPattern(Rule);

impl HostPattern {
    /// The line of a site card that gives just this.
    pub fn rule(&self) -> Rule {
        self.0.clone()
    }
}

impl FromStr for HostPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, &'static str> {
        if text.contains(['/', '@', '?', '#']) {
            return Err("write the host alone, like api.example.org, with no scheme, path or user");
        }
        let (name, port) = text.rsplit_once(':').unwrap_or((text, "443"));
        let port = Some(port).filter(|port| port.bytes().all(|b| b.is_ascii_digit()));
        let port = port.and_then(|port| port.parse().ok()).filter(|port| *port != 0);
        let port = port.ok_or("a port is a number from 1 to 65535")?;
        let (wildcard, name) = name.strip_prefix("*.").map_or((false, name), |parent| (true, parent));
        let is_label = |label: &str| {
            label.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-')
                && !(label.is_empty() || label.starts_with('-') || label.ends_with('-'))
        };
        match name.parse() {
            Ok(Host::Address(_)) => {
                Err("name a host, not an address; for this machine ask for network.local")
            }
            _ if name.rsplit('.').next() == Some("localhost") => {
                Err("for this machine, ask for network.local")
            }
            Ok(host) if name.contains('.') && name.split('.').all(is_label) => {
                Ok(Self(Rule { host, wildcard, port: Some(port) }))
            }
            _ => Err("write a lower-case name of two or more parts, like api.example.org or *.example.org"),
        }
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let rule = self.0.to_string();
        f.write_str(rule.strip_suffix(":443").unwrap_or(&rule))
    }
}
