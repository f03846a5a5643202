//! `quiver merge`.

use std::collections::BTreeMap;

use wire::{
    ids::Name,
    work::{Merge, Preview},
};

use super::{
    Worktree,
    inside::{Inventory, Landing, Step},
    origin::{Access, Origin},
    show,
};
use crate::{Result, output, program::user::User, session::Session, toolchains};

#[derive(clap::Args)]
pub(crate) struct Options {
    agent: Name,
    /// Also take what the agent has not committed, as one more commit
    #[arg(long)]
    all: bool,
    /// Leave your branch alone, and keep the work as the branch quiver/AGENT
    #[arg(long)]
    branch: bool,
    /// Show the patches too
    #[arg(long, short)]
    patch: bool,
    /// Show what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Go on only if the agent's work is still at this commit, as an earlier preview showed it
    #[arg(long, value_name = "COMMIT", conflicts_with = "all")]
    expect: Option<String>,
}

impl Options {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let worktree = Worktree::find(session, &self.agent).await?;
        let inventory: Inventory = worktree.sandbox().ask(Step::Inventory { snapshot: self.all }).await?;
        let mut report = Merge { agent: self.agent.clone(), preview: None, merged: None, kept: None };
        let access = if self.dry_run { Access::Read } else { Access::Write };
        let merge = async |origin: &Origin<'_>| self.merge(&worktree, origin, &inventory, &mut report).await;
        let outcome = Origin::with(session, &worktree.repository, access, merge).await;
        if outcome.is_ok() || report.preview.is_some() {
            session.show(&report, || outcome.iter().for_each(output::line))?;
        }
        outcome.map(drop)
    }

    /// Returns what happened, in words.
    async fn merge(
        &self,
        worktree: &Worktree<'_>,
        origin: &Origin<'_>,
        inventory: &Inventory,
        report: &mut Merge,
    ) -> Result<String> {
        let (agent, session) = (&self.agent, worktree.session);
        let left_out = (!self.all && !inventory.uncommitted.is_empty()).then(|| {
            let files = output::counted(inventory.uncommitted.len(), "file");
            format!(
                "{agent} has not committed {files}; `{}` takes that too",
                worktree.command("merge", "--all")
            )
        });
        let nothing = || match &left_out {
            Some(why) => Err(format!("there is no commit to merge, but {why}").into()),
            None => Ok(format!("nothing to merge: you have all that {agent} has committed")),
        };
        let Some(tip) = inventory.snapshot.as_ref().or(inventory.head.as_ref()) else { return nothing() };
        origin.fetch(worktree, std::slice::from_ref(tip), inventory.base.as_ref()).await?;
        let (top, identity) = (origin.top.clone(), toolchains::git::settings(&User::current()?));
        let step = Step::Preview { top: top.clone(), tip: tip.clone(), identity, patches: self.patch };
        let mut preview: Preview = origin.sandbox.ask(step).await?;
        if self.expect.as_ref().is_some_and(|id| id.len() < 7 || !preview.tip.starts_with(id)) {
            let tip = show::short(&preview.tip);
            return Err(format!(
                "{agent}'s work is at {tip}, which is not what --expect names; preview it again"
            )
            .into());
        }
        let mark = Step::Merged { tip: preview.tip.clone(), adopt: inventory.snapshot.is_some() };
        if preview.commits.is_empty() {
            if !self.dry_run {
                worktree.sandbox().ask::<()>(mark).await?;
            }
            return nothing();
        }
        preview.notes.extend(left_out);
        report.preview = Some(preview.clone());
        if !session.json {
            self.print(worktree, &preview);
        }
        if self.dry_run {
            return Ok(preview
                .obstacle
                .map_or("nothing was changed".into(), |why| format!("it cannot land now: {why}")));
        }
        if self.branch || !preview.conflicts.is_empty() {
            return self.keep(worktree, origin, &preview, report).await;
        }
        let otherwise = |why| {
            format!(
                "nothing was merged: {why}; `{}` keeps the work as a branch",
                worktree.command("merge", "--branch")
            )
        };
        let Preview { branch: Some(branch), obstacle: None, head, tip, tree, author, .. } = preview else {
            return Err(otherwise(preview.obstacle.unwrap_or_default()).into());
        };
        session.agree(&format!("Merge this into {branch}?"))?;
        let message = format!("Merge branch '{}'", worktree.branch());
        let landing = Landing { branch: branch.clone(), head, tip, merge: tree.zip(author), message };
        let landed: String = origin
            .sandbox
            .ask(Step::Land { top, landing })
            .await
            .map_err(|error| otherwise(error.to_string()))?;
        let said = format!("merged {agent}'s work into {branch}, which is now at {}", show::short(&landed));
        report.merged = Some(landed);
        if let Err(error) = worktree.sandbox().ask::<()>(mark).await {
            output::warn(format_args!("note: `quiver diff` may still list this work: {error}"));
        }
        Ok(said)
    }

    async fn keep(
        &self,
        worktree: &Worktree<'_>,
        origin: &Origin<'_>,
        preview: &Preview,
        report: &mut Merge,
    ) -> Result<String> {
        worktree.session.agree("Keep this work as a branch in your repository?")?;
        let branches = BTreeMap::from([(worktree.branch(), preview.tip.clone())]);
        let kept: Vec<String> = origin.sandbox.ask(Step::Keep { top: origin.top.clone(), branches }).await?;
        let branch = report.kept.insert(kept.concat());
        let said = format!(
            "the work is on the branch {branch}; run `git merge {branch}` in {}",
            origin.top.display()
        );
        if self.branch {
            return Ok(said);
        }
        let files = output::counted(preview.conflicts.len(), "file");
        Err(format!("nothing was merged, as there are conflicts in {files}; {said}, and resolve them").into())
    }

    fn print(&self, worktree: &Worktree<'_>, preview: &Preview) {
        let (commits, folder) =
            (output::counted(preview.commits.len(), "commit"), worktree.repository.display());
        let branch = preview.branch.as_deref().unwrap_or("no branch");
        output::line(format_args!("{commits} from {}, for {branch} in {folder}:", self.agent));
        show::commits(&preview.commits);
        show::files(&preview.files);
        show::truncation(preview.truncated);
        preview.conflicts.iter().for_each(|path| output::line(format_args!("conflict: {path}")));
        if let Some(author) = preview.author.as_ref().filter(|_| preview.tree.is_some() && !self.branch) {
            output::line(format_args!("with a merge commit by {author}"));
        }
        preview.notes.iter().for_each(|note| output::line(format_args!("note: {note}")));
    }
}
