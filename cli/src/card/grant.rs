//! `quiver grant` and `revoke`.

use std::collections::BTreeSet;

use card_host::manifest::{Manifest, permission};
use wire::{canvas::Spec, grant::NETWORK, ids::Name, view::CardView};

use super::{
    Installed,
    access::{self, Places, Want},
};
use crate::{Result, output, session::Session};

#[derive(clap::Args)]
pub(crate) struct Grant {
    name: Name,
    /// As `quiver check` lists them
    #[arg(required = true, value_name = "PERMISSION", value_delimiter = ',')]
    permissions: Vec<String>,
    #[command(flatten)]
    places: Places,
}

#[derive(clap::Args)]
pub(crate) struct Revoke {
    name: Name,
    /// As `quiver status NAME` lists them
    #[arg(required = true, value_name = "PERMISSION", value_delimiter = ',')]
    permissions: Vec<String>,
}

impl Grant {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let card = Installed::find(session, &self.name).await?;
        let granted = asked_for(&card.manifest, &self.permissions)?;
        let mut wants = self.places.wants(session, &granted)?;
        wants.extend(granted.contains(NETWORK).then(|| Want::hosts(&card.name, &card.manifest)));
        let spec = Spec { grants: &card.spec.grants | &granted, ..card.spec.clone() };
        let reason = format!("granted {}", output::joined(&granted, ", "));
        let view = access::change(session, &card, spec, wants, reason).await?;
        access::note_idle(session, &card.name, &granted).await?;
        report(session, &view)
    }
}

impl Revoke {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let card = Installed::find(session, &self.name).await?;
        asked_for(&card.manifest, &self.permissions)?;
        let grants = without(&card.manifest, &card.spec.grants, &self.permissions);
        let lost = &card.spec.grants - &grants;
        if lost.is_empty() {
            return report(session, &session.find(&card.name).await?);
        }
        let reason = format!("revoked {}", output::joined(&lost, ", "));
        let view =
            access::change(session, &card, Spec { grants, ..card.spec.clone() }, Vec::new(), reason).await?;
        for id in &lost & &card.manifest.required() {
            output::warn(format_args!("note: {} requires {id}, and may not work without it", card.name));
        }
        report(session, &view)
    }
}

/// These permissions with what they imply, if the manifest asks for them.
pub(super) fn asked_for(manifest: &Manifest, ids: &[String]) -> Result<BTreeSet<String>> {
    let grantable = manifest.grantable();
    match ids.iter().find(|id| !grantable.contains(*id)) {
        Some(id) => {
            Err(format!("{} does not ask for {id:?}; it asks for {}", manifest.name, listed(&grantable))
                .into())
        }
        None => Ok(permission::implied(ids.iter().map(String::as_str))),
    }
}

/// What implies a revoked permission goes with it, and so does what was only implied.
pub(super) fn without(
    manifest: &Manifest,
    grants: &BTreeSet<String>,
    revoked: &[String],
) -> BTreeSet<String> {
    let is_lost = |id: &str| permission::implied([id]).iter().any(|id| revoked.contains(id));
    let lost = permission::implied(grants.iter().map(String::as_str).filter(|id| is_lost(id)));
    let stays = |id: &&str| !is_lost(id) && (manifest.permission(id).is_some() || !lost.contains(*id));
    permission::implied(grants.iter().map(String::as_str).filter(stays))
}

pub(super) fn listed<'a>(ids: impl IntoIterator<Item = &'a String>) -> String {
    Some(output::joined(ids, ", ")).filter(|ids| !ids.is_empty()).unwrap_or("no permission".into())
}

fn report(session: &Session, card: &CardView) -> Result<()> {
    session.show(card, || output::line(format_args!("{} has {}", card.name, listed(&card.grants))))
}
