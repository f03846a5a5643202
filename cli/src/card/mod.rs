//! Community cards: checking, installing, granting, updating, and the catalogs that verify them.

mod access;
pub(crate) mod catalogs;
mod changes;
mod grant;
mod inspect;
mod install;
mod review;
mod settings;
mod submission;
mod update;

use std::os::fd::OwnedFd;

use card_host::manifest::Manifest;
use wire::{
    canvas::{Card, Package, Spec},
    home::Home,
    ids::Name,
};

pub(crate) use self::{
    grant::{Grant, Revoke},
    inspect::{Candidate, check, check_listed, check_manifest, key_warnings},
    install::Install,
    review::source,
    settings::Settings,
    update::update,
};
use crate::{Result, output, session::Session};

pub(crate) const KIND: &str = "card";
/// A card with this setting came from the catalog that it names, and takes its updates from there.
const CATALOG: &str = "catalog";

/// The kind's `Load`. The host gets the bytes that were just hashed, and never the folder.
pub(crate) fn load(card: &Card, home: &Home) -> std::result::Result<OwnedFd, String> {
    let package = card.spec.package.as_ref().ok_or("it has no package")?;
    let update = policy::edit::command(&card.workspace, &format!("update {}", card.name));
    let tree = catalog::store::read(home, &package.hash)
        .map_err(|why| format!("{why}; `{update}` fetches them again"))?;
    card_host::pack::write(tree.files())
}

/// A community card on the canvas.
struct Installed {
    name: Name,
    spec: Spec,
    package: Package,
    manifest: Manifest,
}

impl Installed {
    async fn find(session: &Session, name: &Name) -> Result<Self> {
        let (kind, spec) = (session.find(name).await?.kind, crate::update::spec(session, name).await?);
        let package = spec.package.clone().filter(|_| kind == KIND);
        let package =
            package.ok_or_else(|| format!("{name} is a {kind} card; this is for community cards"))?;
        let manifest = Manifest::parse(package.about.as_bytes()).map_err(|problems| {
            format!("{name}'s manifest cannot be read: {}", output::joined(problems, "; "))
        })?;
        Ok(Self { name: name.clone(), spec, package, manifest })
    }
}
