//! Lists of reviewed cards, in NeuroSquad's `verified.json` format, and the badge that they give.

mod rules;
pub mod sources;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wire::{canvas::Package, text};

pub use self::rules::{Fault, review};
use crate::source::{Address, is_same_repository};

pub const MAX_BYTES: u64 = 32 << 20;
const MAX_ENTRIES: usize = 5000;

/// The keys are in the order that the file must have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub id: String,
    /// The manifest's `name`.
    pub package_id: String,
    pub name: Words,
    pub description: Words,
    pub author: Author,
    /// `owner/repo` on GitHub. A list that is not NeuroSquad's may also give a git URL.
    pub repo: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    pub version: String,
    pub commit: String,
    pub tree_hash: String,
    pub permissions: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub optional_permissions: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network_hosts: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<String>>,
    pub category: String,
    pub license: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub homepage: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub icon: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub screenshots: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_app_version: Option<String>,
    pub official: bool,
    pub verified_at: String,
    pub reviewer: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notes: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Words {
    pub en: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ru: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zh: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Author {
    pub name: String,
    pub github: String,
}

/// One list, as a reader takes it: unknown keys are ignored, and a bad entry is left out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct List {
    pub entries: Vec<Entry>,
    pub skipped: usize,
}

/// An entry, and whose word it is.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Listed {
    /// The user's name for the list.
    pub catalog: String,
    /// Where the list is from.
    pub catalog_address: String,
    #[serde(flatten)]
    pub entry: Entry,
}

impl List {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = text::decode(bytes)?;
        let json: Value = serde_json::from_str(&text)
            .map_err(|error| format!("it is not plain JSON: {}", text::json_fault(&text, &error)))?;
        let rows = json["cards"].as_array().filter(|_| json["schemaVersion"].as_f64() == Some(1.0));
        let rows =
            rows.ok_or("it is not a verified.json, which has \"schemaVersion\": 1 and a list of \"cards\"")?;
        if rows.len() > MAX_ENTRIES {
            return Err(format!("it lists more than {MAX_ENTRIES} cards"));
        }
        let mut ids = BTreeSet::new();
        let entries = rows.iter().filter_map(|row| Entry::deserialize(row).ok());
        let entries: Vec<_> =
            entries.filter(|entry| rules::is_usable(entry) && ids.insert(entry.id.clone())).collect();
        Ok(Self { skipped: rows.len() - entries.len(), entries })
    }
}

impl Entry {
    /// The reviewed commit.
    pub fn address(&self) -> Result<Address, String> {
        let plain = Address::parse(&self.repo)?;
        if !plain.folder.is_empty() || plain.reference.is_some() || plain.local().is_some() {
            return Err("must name a repository alone, as owner/repo does".into());
        }
        Ok(Address {
            folder: self.path.clone().unwrap_or_default(),
            reference: Some(self.commit.clone()),
            ..plain
        })
    }

    /// Whether this is some version of the package. A local folder never is.
    pub fn lists(&self, package: &Package) -> bool {
        package.commit.is_some()
            && self.package_id == package.name
            && self.path.as_deref().unwrap_or_default() == package.folder
            && is_same_repository(&self.repo, &package.origin)
    }

    /// The badge: that repository, that commit and that hash.
    pub fn verifies(&self, package: &Package) -> bool {
        self.lists(package)
            && package.commit.as_ref() == Some(&self.commit)
            && package.hash == self.tree_hash
            && package.version == self.version
    }

    /// Whether this is a later version of the package.
    pub fn succeeds(&self, package: &Package) -> bool {
        self.lists(package) && is_later(&self.version, &package.version)
    }
}

pub fn is_later(version: &str, than: &str) -> bool {
    let both = semver::Version::parse(version).ok().zip(semver::Version::parse(than).ok());
    both.is_some_and(|(version, than)| version.cmp_precedence(&than).is_gt())
}

/// What the lists say of an installed package.
#[derive(Debug, Default, Serialize)]
pub struct Standing<'a> {
    /// The first list that verifies it.
    pub badge: Option<&'a Listed>,
    /// The latest verified version, if that is later than its own.
    pub offer: Option<&'a Listed>,
}

pub fn standing<'a>(all: &'a [Listed], package: &Package) -> Standing<'a> {
    let later = all.iter().filter(|listed| listed.entry.succeeds(package));
    Standing {
        badge: all.iter().find(|listed| listed.entry.verifies(package)),
        offer: later.reduce(
            |best, next| if is_later(&next.entry.version, &best.entry.version) { next } else { best },
        ),
    }
}
