//! `quiver diff`.

use std::path::PathBuf;

use wire::{ids::Name, view::CardView, work::Diff};

use super::{
    Sandbox, Worktree,
    inside::{Changes, Place, Step},
    origin::{Access, Origin},
    repository, show,
};
use crate::{Result, output, session::Session};

#[derive(clap::Args)]
pub(crate) struct Show {
    agent: Name,
    /// List the files, without their patches
    #[arg(long)]
    stat: bool,
}

impl Show {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let (card, patches) = (session.find(&self.agent).await?, !self.stat);
        let (folder, worktree, changes) = match Worktree::of(session, card.clone()) {
            Some(worktree) => {
                let step = Step::Changes { place: Place::Clone, within: None, patches };
                (worktree.repository.clone(), true, worktree.sandbox().ask(step).await?)
            }
            None => {
                let folder = shared_folder(session, &card).await?;
                (folder.clone(), false, shared_changes(session, card.name, folder, patches).await?)
            }
        };
        let Changes { branch, commits, committed, uncommitted, truncated } = changes;
        let diff =
            Diff { agent: self.agent, folder, worktree, branch, commits, committed, uncommitted, truncated };
        session.show(&diff, || print(&diff))
    }
}

/// The folder that the card starts in.
async fn shared_folder(session: &Session, card: &CardView) -> Result<PathBuf> {
    let status = session.canvas().await?;
    let arrows = status.arrows.iter().filter(|arrow| arrow.from == card.name);
    let folders = arrows.filter_map(|arrow| {
        Some((arrow.terms.read_only, status.cards.iter().find(|other| other.name == arrow.to)?.path.clone()?))
    });
    let (_, folder) = folders.min_by_key(|(read_only, _)| *read_only).ok_or_else(|| {
        format!("{} has neither a clone nor a folder, so there is nothing to compare", card.name)
    })?;
    Ok(folder)
}

async fn shared_changes(session: &Session, card: Name, folder: PathBuf, patches: bool) -> Result<Changes> {
    let top = repository::top(&folder)?;
    let step = Step::Changes { place: Place::Folder(top.into()), within: Some(folder.clone()), patches };
    if repository::folders(top)? == [folder.clone()] {
        return Sandbox(crate::errand::Sandbox { session, card }).ask(step).await;
    }
    Origin::with(session, top, Access::Read, async |origin| origin.sandbox.ask(step).await).await
}

fn print(diff: &Diff) {
    let Diff { agent, commits, committed, uncommitted, .. } = diff;
    let (folder, branch) = (diff.folder.display(), diff.branch.as_deref().unwrap_or("no branch"));
    if diff.worktree {
        output::line(format_args!("{agent}, on {branch} in its clone of {folder}"));
    } else {
        output::line(format_args!("{agent} shares {folder}, on {branch}; these changes may be anyone's"));
    }
    if !commits.is_empty() {
        output::line("");
        output::line(format_args!("{} not merged:", output::counted(commits.len(), "commit")));
        show::commits(commits);
        show::files(committed);
    }
    if !uncommitted.is_empty() {
        output::line("");
        output::line("not committed:");
        show::files(uncommitted);
    }
    if commits.is_empty() && uncommitted.is_empty() {
        output::line("no changes");
    }
    show::truncation(diff.truncated);
}
