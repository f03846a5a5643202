//! The user's toolchains and git name, which terminals get without an arrow once the user has accepted them.

mod detect;
pub(crate) mod git;

use std::path::{Path, PathBuf};

use serde::Serialize;
use wire::{canvas::Toolchain, control::Request};

use crate::{Result, output, program::user::User, ready_sites::is_mirror, session::Session};

#[derive(clap::Args)]
pub(crate) struct Toolchains {
    #[command(subcommand)]
    decision: Option<Decision>,
}

#[derive(clap::Subcommand)]
enum Decision {
    /// Give them to every terminal, read-only and without their credential files
    Accept {
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
    },
    /// Keep them from every terminal. One that has them is restarted
    Decline {
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Answer {
    Undecided,
    Accepted,
    /// Accepted, but what is installed has changed since.
    Outdated,
    Declined,
}

/// A toolchain as it is now, or as it was stored if it is gone.
#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    toolchain: Toolchain,
    answer: Answer,
}

impl Toolchains {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let rows = known(session).await?;
        let (names, accepted) = match self.decision {
            Some(Decision::Accept { names }) => (names, true),
            Some(Decision::Decline { names }) => (names, false),
            None => return session.show(&rows, || list(&rows)),
        };
        let named = |name: &String| {
            rows.iter().map(|row| &row.toolchain).find(|toolchain| toolchain.name == *name).ok_or_else(|| {
                let found = output::joined(rows.iter().map(|row| &row.toolchain.name), ", ");
                let (name, found) =
                    (wire::text::visible(name), if found.is_empty() { "none" } else { &found });
                format!("there is no toolchain named {name} in your home folder; found here: {found}")
            })
        };
        let mut said = Vec::new();
        for toolchain in names.iter().map(named).collect::<std::result::Result<Vec<_>, _>>()? {
            said.extend(put(session, toolchain, accepted).await?);
        }
        session.said(&said)
    }
}

/// Asks about each toolchain that has no answer yet.
pub(crate) async fn offer(session: &Session) -> Result<()> {
    let mut unasked = Vec::new();
    for Row { toolchain, .. } in known(session).await?.iter().filter(|row| row.answer == Answer::Undecided) {
        let Some(accepted) =
            session.offer(&format!("Give terminals {} ({})?", toolchain.name, gives(toolchain)))
        else {
            unasked.push(toolchain.name.clone());
            continue;
        };
        put(session, toolchain, accepted).await?.iter().for_each(output::warn);
    }
    if !unasked.is_empty() {
        let names = unasked.join(" ");
        output::warn(format_args!(
            "note: for terminals to use your own tools, run `quiver toolchains accept {names}`"
        ));
    }
    Ok(())
}

pub(crate) async fn put(session: &Session, toolchain: &Toolchain, accepted: bool) -> Result<Vec<String>> {
    let request = Request::PutToolchain(Toolchain { accepted, ..toolchain.clone() });
    session.hear(request).await
}

async fn known(session: &Session) -> Result<Vec<Row>> {
    Ok(merge(detect::detect(&User::current()?), session.status(None, false).await?.toolchains))
}

fn merge(found: Vec<Toolchain>, mut stored: Vec<Toolchain>) -> Vec<Row> {
    let answer = |stored: &Toolchain, is_current| match (stored.accepted, is_current) {
        (false, _) => Answer::Declined,
        (true, true) => Answer::Accepted,
        (true, false) => Answer::Outdated,
    };
    let mut rows = Vec::new();
    for mut toolchain in found {
        let before = stored.extract_if(.., |before| before.name == toolchain.name).next();
        toolchain.accepted = before.as_ref().is_some_and(|before| before.accepted);
        let answer = before.map_or(Answer::Undecided, |before| answer(&before, before == toolchain));
        rows.push(Row { toolchain, answer });
    }
    let only_stored = |toolchain| Row { answer: answer(&toolchain, is_mirror(&toolchain)), toolchain };
    rows.extend(stored.into_iter().map(only_stored));
    rows
}

fn list(rows: &[Row]) {
    if rows.is_empty() {
        return output::line("No rustup, nvm, pyenv, uv, mise or git name was found in your home folder.");
    }
    let lines = rows.iter().map(|Row { toolchain, answer }| {
        [toolchain.name.clone(), format!("{answer:?}").to_lowercase(), gives(toolchain)]
    });
    output::table([["NAME", "ANSWER", "GIVES"].map(String::from)].into_iter().chain(lines));
}

/// What a toolchain gives, in a few words. `--json` has every path.
fn gives(toolchain: &Toolchain) -> String {
    if let Some(person) = git::person(toolchain) {
        return format!("your name and email: {person}");
    }
    if is_mirror(toolchain) {
        return "the addresses of your package mirrors".into();
    }
    let reads = &toolchain.reads;
    let shares = |folder: &&Path| reads.iter().all(|path| path.starts_with(folder));
    let common = reads.first().and_then(|first| first.ancestors().find(shares)).map(PathBuf::from);
    match common.filter(|_| reads.len() > 3) {
        Some(folder) => format!("read-only: the programs in {}", folder.display()),
        None => format!("read-only: {}", output::joined(reads.iter().map(|path| path.display()), ", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_outdated_when_what_was_accepted_has_changed_or_gone() {
        let one = |name: &str, path: &str, accepted| Toolchain {
            name: name.into(),
            accepted,
            reads: vec![path.into()],
            ..Toolchain::default()
        };
        let found = ["new", "same", "moved", "refused"].map(|name| one(name, "/2", false));
        let stored =
            [("same", "/2", true), ("moved", "/1", true), ("refused", "/1", false), ("gone", "/1", true)];
        let rows = merge(found.into(), stored.map(|(name, path, accepted)| one(name, path, accepted)).into());
        let answers: Vec<_> = rows.iter().map(|row| row.answer).collect();
        use Answer::*;
        assert_eq!(answers, [Undecided, Accepted, Outdated, Declined, Outdated]);
    }
}
