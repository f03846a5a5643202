//! The work in agents' clones, of every workspace. As with `quiver rm`, `--yes` keeps it as branches, and only
//! `--discard` or an answer in person loses any.

use std::{io::ErrorKind, path::PathBuf};

use serde::Serialize;
use wire::{home::Home, text, view::CardView};

use crate::{
    Result, output,
    session::Session,
    status,
    worktree::{CLONE, remove},
};

#[derive(Serialize)]
pub(super) struct Unmerged {
    /// An agent, or a folder that no card is known for.
    name: String,
    work: Vec<String>,
    /// Why not all of it can be seen or kept.
    doubt: Option<String>,
}

#[derive(Default)]
pub(super) struct Clones {
    pub(super) unmerged: Vec<Unmerged>,
    /// Those whose work can be kept, also what they do from now on.
    sound: Vec<CardView>,
    /// The homes in which there was a clone to look at.
    seen: Vec<PathBuf>,
}

impl Clones {
    /// Starts the kernel if any card has a home, since git runs only confined.
    pub(super) async fn survey(session: &Session, home: &Home, homes: &[PathBuf]) -> Self {
        let mut clones = Self { seen: homes.iter().filter(has_clone).cloned().collect(), ..Self::default() };
        if homes.is_empty() {
            return clones;
        }
        let (cards, why) = match session.status(None, false).await {
            Ok(status) => (status.cards, "no card on the canvas has it".to_owned()),
            Err(error) => (Vec::new(), error.to_string()),
        };
        let is_stray = |folder: &&PathBuf| cards.iter().all(|card| home.card(card.id) != **folder);
        for clone in clones.seen.iter().filter(is_stray).map(|folder| folder.join(CLONE)) {
            let doubt = Some(format!("it may be an agent's clone, and cannot be looked into: {why}"));
            clones.unmerged.push(Unmerged { name: clone.display().to_string(), work: Vec::new(), doubt });
        }
        for card in cards.into_iter().filter(|card| card.guarded.is_some()) {
            let (work, doubt) = remove::unmerged(&session.within(card.workspace.clone()), card.clone()).await;
            let name = status::full_name(&card);
            clones.sound.extend(doubt.is_none().then_some(card));
            if doubt.is_some() || !work.is_empty() {
                clones.unmerged.push(Unmerged { name, work, doubt });
            }
        }
        clones
    }

    pub(super) fn show(&self) {
        for Unmerged { name, work, doubt } in &self.unmerged {
            output::warn(format_args!("{}:", text::visible(name)));
            work.iter().chain(doubt).for_each(|line| output::warn(format_args!("  {}", text::visible(line))));
        }
    }

    pub(super) fn has_work_to_keep(&self) -> bool {
        self.unmerged.iter().any(|clone| clone.doubt.is_none())
    }

    /// Fails if work could be lost, unless the user agrees to that in person.
    pub(super) fn accept_doubts(&self, session: &Session) -> Result<()> {
        let doubtful = self.unmerged.iter().filter(|clone| clone.doubt.is_some()).map(|clone| &clone.name);
        let names = output::joined(doubtful, ", ");
        if names.is_empty()
            || session.ask_in_person(&format!("Delete {names}, with any work there?")) == Some(true)
        {
            return Ok(());
        }
        Err(format!("the work of {names} cannot be kept; copy out what you need, and then add --discard")
            .into())
    }

    /// An agent may have been added while the question waited.
    pub(super) fn check_none_is_new(&self, homes: &[PathBuf]) -> Result<()> {
        match homes.iter().filter(has_clone).all(|home| self.seen.contains(home)) {
            true => Ok(()),
            false => Err("an agent with a clone was added meanwhile; run this again, to see its work".into()),
        }
    }

    /// Stops each agent, and makes branches of what its repository lacks.
    pub(super) async fn keep(&self, session: &Session) -> Result<Vec<String>> {
        let mut said = Vec::new();
        for card in &self.sound {
            let kept = remove::keep(&session.within(card.workspace.clone()), card.clone()).await?;
            said.extend(kept.iter().map(|line| format!("{}: {line}", status::full_name(card))));
        }
        Ok(said)
    }
}

/// In doubt, it has.
fn has_clone(home: &&PathBuf) -> bool {
    !home.join(CLONE).symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound)
}
