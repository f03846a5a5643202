//! `quiver catalog check`: whether a catalog's file keeps its rules, and says the truth about its cards.

use std::path::PathBuf;

use card_host::manifest::{claims_authority, permission};
use catalog::{
    source::Source,
    verified::{self, Entry, Fault, MAX_BYTES},
};
use serde_json::json;
use wire::{canvas::Package, text};

use super::inspect::Candidate;
use crate::{Result, fetch::fetch, output, session::Session};

#[derive(clap::Args)]
pub(crate) struct Submission {
    /// The whole verified.json
    file: PathBuf,
    /// The entries to fetch and compare. Without any, all
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Check the file alone, and fetch nothing
    #[arg(long, conflicts_with = "ids")]
    offline: bool,
}

/// An entry's key, and what is wrong with its value.
type Difference = (&'static str, String);

impl Submission {
    pub(super) async fn run(self, session: &Session) -> Result<()> {
        let content = text::read_file(&self.file, MAX_BYTES);
        let content = content.map_err(|error| format!("cannot read {}: {error}", self.file.display()))?;
        let (entries, mut faults) = verified::review(&content);
        if let Some(id) =
            self.ids.iter().find(|id| faults.is_empty() && entries.iter().all(|entry| entry.id != **id))
        {
            return Err(format!("the file has no entry {id:?}").into());
        }
        let mut compared = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            let mut found = claims(entry);
            if let Ok(address) = entry.address()
                && !self.offline
                && (self.ids.is_empty() || self.ids.contains(&entry.id))
            {
                match fetch(session, &Source::Git(address)).await.and_then(Candidate::new) {
                    Ok(candidate) => found.extend(differences(entry, &candidate)),
                    Err(why) => found.push(("commit", why.to_string().replace('\n', " "))),
                }
                compared.push(&entry.id);
            }
            faults.extend(
                found
                    .into_iter()
                    .map(|(key, message)| Fault { path: format!("/cards/{index}/{key}"), message }),
            );
        }
        let report = json!({"ok": faults.is_empty(), "entries": entries.len(), "compared": compared, "problems": faults});
        session.show(&report, || {
            output::line(format_args!(
                "entries: {}; compared with their repositories: {}",
                entries.len(),
                compared.len()
            ));
        })?;
        let line = |Fault { path, message }: &Fault| {
            format!("\n  {}", text::visible(format!("{path}: {message}").trim_start_matches(": ")))
        };
        match faults.iter().map(line).collect::<String>() {
            lines if lines.is_empty() => Ok(()),
            lines => Err(format!("{} breaks the catalog's rules:{lines}", self.file.display()).into()),
        }
    }
}

fn claims(entry: &Entry) -> Vec<Difference> {
    let ids = entry.permissions.iter().chain(entry.optional_permissions.iter().flatten());
    let unknown = ids
        .filter(|id| permission::known(id).is_none())
        .map(|id| ("permissions", format!("{id:?} is not a permission")));
    let is_pretending = !entry.official && claims_authority(&entry.author.name);
    unknown
        .chain(is_pretending.then(|| {
            ("author/name", "only an official card may say NeuroSquad, official or verified".into())
        }))
        .collect()
}

/// What an install from the catalog is refused for.
pub(super) fn pin_differences(entry: &Entry, package: &Package) -> Vec<Difference> {
    unequal([
        ("packageId", entry.package_id.clone(), package.name.clone()),
        ("version", entry.version.clone(), package.version.clone()),
        ("commit", entry.commit.clone(), package.commit.clone().unwrap_or_default()),
        ("treeHash", entry.tree_hash.clone(), package.hash.clone()),
    ])
}

fn differences(entry: &Entry, candidate: &Candidate) -> Vec<Difference> {
    let Candidate { tree, package, manifest, .. } = candidate;
    let list = |mut items: Vec<String>| {
        items.sort();
        format!("{items:?}")
    };
    let ids = |optional| {
        list(
            manifest
                .permissions
                .iter()
                .filter(|it| it.optional == optional)
                .map(|it| it.id.clone())
                .collect(),
        )
    };
    let hosts = manifest.permissions.iter().flat_map(|it| it.hosts.clone().unwrap_or_default()).collect();
    let mut found = pin_differences(entry, package);
    found.extend(unequal([
        ("permissions", list(entry.permissions.clone()), ids(false)),
        ("optionalPermissions", list(entry.optional_permissions.clone().unwrap_or_default()), ids(true)),
        ("networkHosts", list(entry.network_hosts.clone().unwrap_or_default()), list(hosts)),
        ("license", entry.license.clone(), manifest.license.clone().unwrap_or(entry.license.clone())),
    ]));
    if let Some(needed) = &manifest.min_app_version
        && entry.min_app_version.as_ref().is_none_or(|said| verified::is_later(needed, said))
    {
        found.push(("minAppVersion", format!("must be at least the manifest's {needed}")));
    }
    let pictures = entry
        .icon
        .iter()
        .map(|path| ("icon", path))
        .chain(entry.screenshots.iter().flatten().map(|path| ("screenshots", path)));
    found.extend(
        pictures
            .filter(|(_, path)| tree.get(path).is_none())
            .map(|(key, path)| (key, format!("the package has no {path}"))),
    );
    if tree.files().any(|(path, _)| path.split('/').any(|part| part == "node_modules")) {
        found.push(("commit", "the package has a node_modules folder; take it out of the repository".into()));
    }
    found.extend(candidate.check_claims().err().map(|why| ("commit", why.to_string())));
    found
}

fn unequal(pairs: impl IntoIterator<Item = (&'static str, String, String)>) -> Vec<Difference> {
    let differing = pairs.into_iter().filter(|(_, said, real)| said != real);
    differing.map(|(key, said, real)| (key, format!("is {said}, but the package has {real}"))).collect()
}
