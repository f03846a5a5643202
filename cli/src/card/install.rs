//! `quiver add card`: fetch once, show, ask, and install those very bytes.

use catalog::{source::Source, store};
use wire::{canvas::Spec, grant::NETWORK, home::Home, ids::Name, view::CardView};

use super::{
    CATALOG,
    access::{self, Places, Want},
    catalogs,
    inspect::Candidate,
    review,
};
use crate::{Result, fetch::fetch, session::Session, update};

#[derive(clap::Args)]
pub(crate) struct Install {
    name: Name,
    /// A folder, a git URL, owner/repo[/folder][@ref], or an id from `quiver search cards`
    #[arg(required_unless_present = "verified")]
    source: Option<String>,
    /// Install what a catalog has verified under this id, as `quiver search cards` lists it
    #[arg(long, value_name = "[CATALOG:]ID", conflicts_with = "source")]
    verified: Option<String>,
    #[command(flatten)]
    places: Places,
    /// Go on without asking if the files have this tree hash, as `quiver check` showed it, and refuse any other
    #[arg(long, value_name = "REVIEWED")]
    hash: Option<String>,
    /// Grant an optional permission from the start
    #[arg(long = "grant", value_name = "PERMISSION", value_delimiter = ',')]
    grants: Vec<String>,
}

impl Install {
    pub(crate) async fn run(self, session: &Session) -> Result<CardView> {
        let (name, home) = (&self.name, Home::find()?);
        if session.lookup(name).await?.is_some() {
            let update = session.command(&format!("update {name}"));
            return Err(
                format!("there is already a card named {name}; choose another name, or `{update}`").into()
            );
        }
        let mut spec = Spec::default();
        let candidate =
            match self.verified.as_ref().or(self.source.as_ref().filter(|word| catalogs::is_id(word))) {
                Some(id) => {
                    let listed = catalogs::find(session, id).await?;
                    spec.settings.insert(CATALOG.into(), listed.catalog.clone());
                    catalogs::fetch_verified(session, &listed, listed.entry.address()?).await?
                }
                None => Candidate::new(
                    fetch(session, &Source::parse(self.source.as_deref().unwrap_or_default())?).await?,
                )?,
            };
        candidate.check_claims()?;
        update::check_reviewed(self.hash.as_deref(), &candidate.package.hash)?;
        spec.grants = candidate.grants(&self.grants, &[])?;

        review::say(session, candidate.review(&spec.grants)?);
        let Candidate { tree, package, manifest, warnings } = candidate;
        review::warn(&warnings);
        let mut wants = self.places.wants(session, &spec.grants)?;
        wants.extend(spec.grants.contains(NETWORK).then(|| Want::hosts(name, &manifest)));
        review::say(session, wants.iter().map(Want::describe));
        // A folder of the user's own that is given nothing leaves nothing to agree to.
        if self.hash.is_none() && (package.commit.is_some() || !spec.grants.is_empty()) {
            session.agree("Install it?")?;
        }

        let _held = store::put(&home, &tree)?;
        let grants = spec.grants.clone();
        let view = access::add(session, name, Spec { package: Some(package), ..spec }, wants).await?;
        access::note_idle(session, name, &grants).await?;
        Ok(view)
    }
}
