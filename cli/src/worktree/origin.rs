//! The temporary card that has the user's repository. It has no network.

use std::path::{Path, PathBuf};

use wire::control::Wish;

use super::{
    Sandbox, Worktree,
    inside::{Place, Step},
    repository, setting,
};
use crate::{Result, errand::Errand, session::Session};

pub(super) struct Origin<'a> {
    pub(super) sandbox: Sandbox<'a>,
    pub(super) top: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    Write,
}

impl<'a> Origin<'a> {
    pub(super) async fn with<T>(
        session: &'a Session,
        top: &Path,
        access: Access,
        work: impl AsyncFnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let wish =
            Wish { read_only: access == Access::Read, git_write: access == Access::Write, ..Wish::default() };
        let folders = repository::folders(top)?.into_iter().zip(["folder", "store"]);
        let folders = folders.map(|(folder, part)| (part, folder, wish.clone())).collect();
        let errand = Errand { folders, ..Errand::named("git") };
        errand.with(session, async |card| work(&Self { sandbox: Sandbox(card), top: top.into() }).await).await
    }

    /// Brings the agent's commits beside the repository. Only what the repository lacks is sent.
    pub(super) async fn fetch(
        &self,
        from: &Worktree<'_>,
        tips: &[String],
        base: Option<&String>,
    ) -> Result<()> {
        let older = base.into_iter().chain(from.card.settings.get(setting::START));
        let commits = tips.iter().chain(older).cloned().collect();
        let known: Vec<String> = self.sandbox.ask(Step::Known { top: self.top.clone(), commits }).await?;
        let tips: Vec<_> = tips.iter().filter(|tip| !known.contains(tip)).cloned().collect();
        if tips.is_empty() {
            return Ok(());
        }
        let bundle = from.sandbox().take(Step::Bundle { place: Place::Clone, tips, known }).await?;
        self.sandbox.give(Step::Receive { top: self.top.clone() }, bundle).await
    }
}
