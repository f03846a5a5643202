//! Work that Quiver does for the user with a stranger's data: it runs in a temporary card.
//!
//! ```ignore
//! let errand = Errand { hosts, ..Errand::named("fetch") };
//! errand.with(session, async |card| card.run(&Job::step("the download", &["fetch", url]), input, output).await).await
//! ```

mod job;

use std::{
    fs::File,
    path::PathBuf,
    sync::atomic::{AtomicU32, Ordering},
};

use wire::{
    canvas::{Program, Spec},
    client::Client,
    control::{NewCard, Request, Response, Wish},
    home::Home,
    ids::Name,
    site::Rule,
};

pub(crate) use self::job::{Job, Sandbox, progress};
use crate::{
    Result,
    session::{Session, unexpected},
    status,
};

/// What a temporary card is given. Like any terminal, it also has the toolchains that the user accepted.
pub(crate) struct Errand {
    /// How the names of its cards start, on the canvas and in the log.
    pub(crate) label: &'static str,
    pub(crate) hosts: Vec<Rule>,
    /// Real paths, each with the end of its card's name.
    pub(crate) folders: Vec<(&'static str, PathBuf, Wish)>,
    /// Its variables, reads, `PATH` and limits. The command is not used.
    pub(crate) program: Program,
}

impl Errand {
    /// One that reaches nothing.
    pub(crate) fn named(label: &'static str) -> Self {
        Self { label, hosts: Vec::new(), folders: Vec::new(), program: Program::default() }
    }

    /// The cards and the private home last as long as `work`. If this process is killed, the kernel removes them.
    pub(crate) async fn with<'a, T>(
        self,
        session: &'a Session,
        work: impl AsyncFnOnce(Sandbox<'a>) -> Result<T>,
    ) -> Result<T> {
        let (mut client, mut made) = (session.connect().await?, Vec::new());
        let outcome = async {
            let card = self.add_cards(session, &mut client, &mut made).await?;
            work(Sandbox { session, card }).await
        };
        let outcome = outcome.await;
        for card in made.into_iter().rev() {
            let _ = client.ask(Request::Remove(session.card(card))).await;
        }
        outcome
    }

    async fn add_cards(self, session: &Session, client: &mut Client, made: &mut Vec<Name>) -> Result<Name> {
        static EARLIER: AtomicU32 = AtomicU32::new(0);
        let mut add = async |name: String, kind: &str, spec: Spec, arrows| -> Result<_> {
            let (card, spec) = (session.card(name.parse()?), Spec { temporary: true, ..spec });
            let new = NewCard { card, kind: kind.into(), spec, secrets: Vec::new(), arrows, answers: None };
            let Response::Card(view) = client.ask(Request::Add(new.into())).await?.header else {
                return Err(unexpected());
            };
            made.push(view.name.clone());
            status::check_started(session, &view).map(|()| view.name)
        };
        let stem = match EARLIER.fetch_add(1, Ordering::Relaxed) {
            0 => format!("{}-{}", self.label, std::process::id()),
            earlier => format!("{}-{}-{earlier}", self.label, std::process::id()),
        };
        let mut arrows = Vec::new();
        for (part, folder, wish) in self.folders {
            let spec = Spec { folder: Some(folder), ..Spec::default() };
            arrows.push((add(format!("{stem}-{part}"), "folder", spec, Vec::new()).await?, wish));
        }
        if !self.hosts.is_empty() {
            let spec = Spec { hosts: self.hosts, ..Spec::default() };
            arrows.push((add(format!("{stem}-site"), "site", spec, Vec::new()).await?, Wish::default()));
        }
        let program = Program { command: vec!["/bin/sh".into()], ..self.program };
        add(stem, "terminal", Spec { program: Some(program), ..Spec::default() }, arrows).await
    }
}

/// A file without a name, which no interruption can leave behind. It is not in /tmp, which may be held in memory.
pub(crate) fn scratch() -> Result<File> {
    Ok(tempfile::tempfile_in(Home::find()?.path())?)
}
