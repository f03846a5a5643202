//! `quiver add skill`: fetch once, show, ask, and install those very bytes.

use catalog::{skill, store};
use wire::{canvas::Spec, home::Home, ids::Name, view::CardView};

use super::{KIND, review::Candidate};
use crate::{
    Result,
    add::draft::Draft,
    fetch::{Seek, seek},
    session::Session,
    update::check_reviewed,
};

#[derive(clap::Args)]
pub(crate) struct Install {
    /// Agents load it by this name
    name: Name,
    /// A folder, a git URL, owner/repo[/folder][@ref], or an id from `quiver search skills`
    source: String,
    /// Go on without asking if the files have this hash, as `quiver check` showed it, and refuse any other
    #[arg(long, value_name = "REVIEWED")]
    hash: Option<String>,
}

impl Install {
    pub(crate) async fn run(self, session: &Session) -> Result<CardView> {
        if session.find(&self.name).await.is_ok() {
            return Err(format!("there is already a card named {}; choose another name", self.name).into());
        }
        let candidate = Candidate::new(seek(session, &skill::source(&self.source)?, Seek::Skill).await?)?;
        check_reviewed(self.hash.as_deref(), &candidate.package.hash)?;
        // The user's own folder leaves only its keys to agree to: a skill does nothing until an arrow is drawn.
        let asks = self.hash.is_none() && (candidate.package.commit.is_some() || candidate.may_hold_keys);
        candidate.show(session, asks);
        if asks {
            session.agree("Add it?")?;
        }
        let _held = store::put(&Home::find()?, &candidate.tree)?;
        Draft::new(Spec { package: Some(candidate.package), ..Spec::default() })
            .add(session, self.name, KIND)
            .await
    }
}
