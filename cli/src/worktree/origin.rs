//! The temporary card that has the user's repository. It has no network.

use std::path::{Path, PathBuf};

use wire::{
    canvas::{Program, Spec},
    client::Client,
    control::{NewCard, Request, Response, Wish},
    ids::Name,
};

use super::{
    Sandbox, Worktree,
    inside::{Place, Step},
    repository, setting,
};
use crate::{
    Result,
    session::{Session, unexpected},
    status,
};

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
    /// The cards last as long as `work`. If this process is killed, the kernel removes them.
    pub(super) async fn with<T>(
        session: &'a Session,
        top: &Path,
        access: Access,
        work: impl AsyncFnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let (mut client, mut made) = (session.connect().await?, Vec::new());
        let outcome = async {
            let card = add_cards(session, &mut client, top, access, &mut made).await?;
            work(&Self { sandbox: Sandbox { session, card }, top: top.into() }).await
        };
        let outcome = outcome.await;
        for card in made.into_iter().rev() {
            let _ = client.ask(Request::Remove(session.card(card))).await;
        }
        outcome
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

async fn add_cards(
    session: &Session,
    client: &mut Client,
    top: &Path,
    access: Access,
    made: &mut Vec<Name>,
) -> Result<Name> {
    let mut add = async |name: String, kind: &str, spec: Spec, arrows| -> Result<_> {
        let (card, spec) = (session.card(name.parse()?), Spec { temporary: true, ..spec });
        let new = NewCard { card, kind: kind.into(), spec, secrets: Vec::new(), arrows, answers: None };
        let Response::Card(view) = client.ask(Request::Add(new.into())).await?.header else {
            return Err(unexpected());
        };
        made.push(view.name.clone());
        status::check_started(session, &view).map(|()| view.name)
    };
    let stem = format!("git-{}", std::process::id());
    let wish =
        Wish { read_only: access == Access::Read, git_write: access == Access::Write, ..Wish::default() };
    let mut arrows = Vec::new();
    for (folder, part) in repository::folders(top)?.into_iter().zip(["folder", "store"]) {
        let spec = Spec { folder: Some(folder), ..Spec::default() };
        arrows.push((add(format!("{stem}-{part}"), "folder", spec, Vec::new()).await?, wish.clone()));
    }
    let program = Program { command: vec!["/bin/sh".into()], ..Program::default() };
    add(stem, "terminal", Spec { program: Some(program), ..Spec::default() }, arrows).await
}
