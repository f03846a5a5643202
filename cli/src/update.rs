//! `quiver update`: each kind of card that has a package says what its next version is.

use wire::{
    canvas::Spec,
    control::{Request, Response},
    ids::Name,
    view::CardView,
};

use crate::{
    Result, card,
    session::{Session, unexpected},
};

#[derive(clap::Args)]
pub(crate) struct Update {
    pub(crate) name: Name,
    /// Show what would change, and change nothing
    #[arg(long)]
    pub(crate) preview: bool,
    /// Go on without asking if the new version has this hash, as a preview showed it, and refuse any other
    #[arg(long, value_name = "REVIEWED")]
    pub(crate) hash: Option<String>,
    /// Go back to the version before the last update
    #[arg(long, conflicts_with_all = ["to", "verified"])]
    pub(crate) rollback: bool,
    /// Take this branch, tag or commit
    #[arg(long, value_name = "REF")]
    pub(crate) to: Option<String>,
    /// Take the version that a catalog has verified. This is the default for a card that came from one
    #[arg(long, conflicts_with = "to")]
    pub(crate) verified: bool,
}

impl Update {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let view = session.find(&self.name).await?;
        match view.kind.as_str() {
            crate::skill::KIND => crate::skill::update(session, &self).await,
            card::KIND => card::update(session, &self).await,
            "mcp" => crate::server::update::update(session, &self).await,
            _ => Err(format!("{} was not installed from a package, so it has no updates", self.name).into()),
        }
    }
}

pub(crate) async fn spec(session: &Session, name: &Name) -> Result<Spec> {
    let Response::Spec(spec) = session.ask(Request::Spec(session.card(name.clone()))).await? else {
        return Err(unexpected());
    };
    Ok(*spec)
}

/// One step, which happens whole or not at all. `reason` is for the log.
pub(crate) async fn change(session: &Session, name: &Name, spec: Spec, reason: String) -> Result<CardView> {
    let request = Request::Change { card: session.card(name.clone()), spec: spec.into(), reason };
    session.ask_card(request).await
}

/// Fails if the user reviewed other files than those that have this hash.
pub(crate) fn check_reviewed(reviewed: Option<&str>, hash: &str) -> Result<()> {
    match reviewed {
        Some(reviewed) if !reviewed.eq_ignore_ascii_case(hash) => Err(format!(
            "the files are not the ones that were reviewed: their hash is now {hash}; nothing was changed, so review them again"
        )
        .into()),
        _ => Ok(()),
    }
}
