//! `quiver rm`. A card's home goes with it, so a clone's work is looked for first.
//!
//! `--yes` keeps the work as branches. Only `--discard`, or an answer in person, loses any.

use std::collections::BTreeMap;

use wire::{
    control::Request,
    ids::Name,
    view::{AgentStatus, CardView},
};

use super::{
    Worktree,
    inside::{Inventory, Step},
    origin::{Access, Origin},
    setting, show,
};
use crate::{Result, output, session::Session};

/// How many uncommitted files are named.
const NAMED: usize = 20;
const APART: &str = "what is in another repository or worktree cannot be kept as a branch";

#[derive(clap::Args)]
pub(crate) struct Remove {
    name: Name,
    /// Delete an agent's private clone, even if it has work that is not merged
    #[arg(long)]
    discard: bool,
}

/// What only the clone has.
struct Work {
    inventory: Inventory,
    /// The commits that no ref of the user's leads to, each under the name that it would be kept by.
    branches: BTreeMap<String, String>,
}

impl Work {
    fn lines(&self) -> Vec<String> {
        let Inventory { uncommitted, apart, .. } = &self.inventory;
        let branches = self.branches.iter();
        branches
            .map(|(branch, tip)| format!("not merged: {branch}, at {}", show::short(tip)))
            .chain(uncommitted.iter().take(NAMED).map(|path| format!("not committed: {path}")))
            .chain((uncommitted.len() > NAMED).then(|| format!("and {} more", uncommitted.len() - NAMED)))
            .chain(apart.iter().map(|path| format!("another repository or worktree: {path}")))
            .collect()
    }
}

/// What only this card's clone has, a line each, and why not all of it can be seen or kept.
pub(crate) async fn unmerged(session: &Session, card: CardView) -> (Vec<String>, Option<String>) {
    let Some(worktree) = Worktree::of(session, card) else { return (Vec::new(), None) };
    match worktree.look().await {
        Ok(work) => (work.lines(), work.inventory.apart.first().map(|_| APART.into())),
        Err(why) => (Vec::new(), Some(why)),
    }
}

/// Stops the agent, and keeps that work as branches.
pub(crate) async fn keep(session: &Session, card: CardView) -> Result<Vec<String>> {
    match Worktree::of(session, card) {
        Some(worktree) => worktree.stop_and_keep().await,
        None => Ok(Vec::new()),
    }
}

impl Remove {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let card = session.find(&self.name).await.ok().filter(|card| card.guarded.is_some());
        let mut said = Vec::new();
        if let Some(worktree) = card.and_then(|card| Worktree::of(session, card)) {
            if !self.discard {
                said = worktree.rescue().await?;
            }
            worktree.set_guarded(None).await?;
        }
        let more = session.hear(Request::Remove(session.card(self.name))).await?;
        session.said(&[said, more].concat())
    }
}

impl Worktree<'_> {
    /// Succeeds if the card may go.
    async fn rescue(&self) -> Result<Vec<String>> {
        let name = &self.card.name;
        let work = match self.look().await {
            Ok(work) => work,
            Err(why) => return self.risk(&why),
        };
        let status = self.card.activity.as_ref().map(|activity| activity.status);
        let is_busy = matches!(status, Some(AgentStatus::Working | AgentStatus::NeedsInput));
        let found = work.lines();
        if !found.is_empty() {
            output::warn(format_args!("{name}'s clone has work that {} lacks:", self.repository.display()));
            found.iter().for_each(|line| output::warn(format_args!("  {}", wire::text::visible(line))));
            if !work.inventory.apart.is_empty() {
                return self.risk(APART);
            }
            self.session.agree(&format!("Keep it there as a branch, and remove {name}?")).map_err(
                |error| {
                    format!(
                        "{error}, which keeps it as a branch; `{}` deletes it",
                        self.command("rm", "--discard")
                    )
                },
            )?;
        } else if !is_busy {
            return Ok(Vec::new());
        }
        self.stop_and_keep().await
    }

    async fn look(&self) -> std::result::Result<Work, String> {
        let work =
            Origin::with(self.session, &self.repository, Access::Read, async |it| self.work(it, false).await);
        work.await.map_err(|error| {
            format!("cannot tell whether {} has work that is not merged: {error}", self.card.name)
        })
    }

    /// Nothing may be written between the last look and the removal.
    async fn stop_and_keep(&self) -> Result<Vec<String>> {
        let name = &self.card.name;
        let before = self.card.unfinished.clone();
        let stopped =
            format!("it was stopped, to be removed; `{}` starts it", self.command("setup", "--skip"));
        self.set_unfinished(Some(stopped)).await?;
        let kept =
            Origin::with(self.session, &self.repository, Access::Write, async |it| self.keep(it).await).await;
        if kept.is_err() {
            self.set_unfinished(before).await?;
        }
        Ok(kept.map_err(|error| format!("{name} was not removed, as its work could not be kept: {error}"))?)
    }

    fn risk(&self, why: &str) -> Result<Vec<String>> {
        output::warn(format_args!("warning: {why}"));
        match self.session.ask_in_person(&format!("Remove {} and delete its clone?", self.card.name)) {
            Some(true) => Ok(Vec::new()),
            _ => Err(format!(
                "nothing was changed; `{}` deletes its clone all the same",
                self.command("rm", "--discard")
            )
            .into()),
        }
    }

    async fn work(&self, origin: &Origin<'_>, snapshot: bool) -> Result<Work> {
        let inventory: Inventory = self.sandbox().ask(Step::Inventory { snapshot }).await?;
        let head = inventory.snapshot.clone().or(inventory.head.clone());
        let plain = |name: &str| {
            name.replace(|c: char| !c.is_alphanumeric(), "-").chars().take(64).collect::<String>()
        };
        let mut branches = BTreeMap::from_iter(head.map(|head| (self.branch(), head)));
        for (number, (name, tip)) in inventory.others.iter().enumerate() {
            let name = format!("{}-{}", self.branch(), plain(name));
            branches.insert(
                if branches.contains_key(&name) { format!("{name}-{number}") } else { name },
                tip.clone(),
            );
        }
        let commits = branches.values().cloned().collect();
        let reached: Vec<String> =
            origin.sandbox.ask(Step::Reached { top: origin.top.clone(), commits }).await?;
        branches
            .retain(|_, tip| !reached.contains(tip) && Some(&*tip) != self.card.settings.get(setting::START));
        Ok(Work { inventory, branches })
    }

    async fn keep(&self, origin: &Origin<'_>) -> Result<Vec<String>> {
        let Work { inventory, branches } = self.work(origin, true).await?;
        if let Some(path) = inventory.apart.first() {
            return Err(format!("{path} is another repository or worktree").into());
        }
        origin.fetch(self, &Vec::from_iter(branches.values().cloned()), inventory.base.as_ref()).await?;
        let kept: Vec<String> = origin.sandbox.ask(Step::Keep { top: origin.top.clone(), branches }).await?;
        Ok(kept
            .iter()
            .map(|branch| format!("kept its work as the branch {branch} in {}", origin.top.display()))
            .collect())
    }
}
