//! Private clones: how an agent gets one, and how its work comes back.
//!
//! Git runs only in sandboxes. The code in [`inside`] does that, either in the agent's own or in a temporary card
//! that has the user's repository. Commits cross between the two as bundles. What the agent's side says is never
//! trusted: all that decides a merge is worked out on the user's side.

pub(crate) mod create;
pub(crate) mod diff;
pub(crate) mod inside;
pub(crate) mod merge;
mod origin;
pub(crate) mod remove;
mod repository;
mod sandbox;
mod show;

use std::path::PathBuf;

use wire::{control::Request, ids::Name, view::CardView};

use self::sandbox::Sandbox;
use crate::{Result, errand, session::Session};

/// The clone's folder in the agent's home.
pub(crate) const CLONE: &str = "work";

/// The settings of an agent with a clone.
mod setting {
    /// The top folder of the user's repository.
    pub(super) const REPOSITORY: &str = "worktree";
    /// The commit that the clone started from, if there was one.
    pub(super) const START: &str = "worktree_start";
    pub(super) const SETUP: &str = "worktree_setup";
}

/// Where a card's clone is in its home, if it has one.
pub(crate) fn clone_of(card: &wire::canvas::Card) -> Option<PathBuf> {
    card.spec.settings.contains_key(setting::REPOSITORY).then(|| CLONE.into())
}

/// An agent that has a clone.
struct Worktree<'a> {
    session: &'a Session,
    card: CardView,
    repository: PathBuf,
}

impl<'a> Worktree<'a> {
    fn of(session: &'a Session, card: CardView) -> Option<Self> {
        Some(Self { session, repository: card.settings.get(setting::REPOSITORY)?.into(), card })
    }

    async fn find(session: &'a Session, name: &Name) -> Result<Self> {
        Self::of(session, session.find(name).await?).ok_or_else(|| {
            format!("{name} has no private clone; `quiver add agent NAME --in REPO --worktree` gives one")
                .into()
        })
    }

    fn sandbox(&self) -> Sandbox<'a> {
        Sandbox(errand::Sandbox { session: self.session, card: self.card.name.clone() })
    }

    /// A name that git accepts, whatever the card's is.
    fn branch(&self) -> String {
        format!("quiver/{}", self.card.name.as_str().replace('.', "-"))
    }

    /// A `quiver` command about this agent.
    fn command(&self, verb: &str, more: &str) -> String {
        self.session.command(format!("{verb} {} {more}", self.card.name).trim_end())
    }

    async fn set(&self, key: &str, value: Option<String>) -> Result<()> {
        let card = self.session.card(self.card.name.clone());
        self.session.ask(Request::Set { card, key: key.into(), value }).await.map(drop)
    }

    async fn set_unfinished(&self, reason: Option<String>) -> Result<()> {
        let card = self.session.card(self.card.name.clone());
        self.session.ask(Request::Unfinished { card, reason }).await.map(drop)
    }

    async fn set_guarded(&self, reason: Option<String>) -> Result<()> {
        let card = self.session.card(self.card.name.clone());
        self.session.ask(Request::Guarded { card, reason }).await.map(drop)
    }
}
