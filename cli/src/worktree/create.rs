//! `add agent --worktree`, and `quiver setup`.

use std::{
    fs::File,
    path::{Path, PathBuf},
    process::ExitCode,
};

use agent_host::adapter::setting::WORKDIR;
use wire::{control::Request, ids::Name, plan::HOME, view::CardView};

use super::{
    CLONE, Worktree,
    inside::{Place, Step, Survey},
    origin::{Access, Origin},
    repository, setting,
};
use crate::{
    Result, add::draft::Draft, console::exec::Exec, errand::scratch, lifecycle, output, session::Session,
    status,
};

#[derive(clap::Args)]
#[group(id = "clone")]
pub(crate) struct Options {
    /// Give it a private clone of the repository at --in, and no way to the folder itself
    #[arg(long, requires = "folder", conflicts_with_all = ["external", "project_server"])]
    pub(crate) worktree: bool,
    /// Copy the untracked or ignored files that match, as in .env or 'config/*.local.json'
    #[arg(long, value_name = "GLOB", requires = "worktree")]
    copy: Vec<String>,
    /// Run this shell command in the clone, confined, before the agent starts
    #[arg(long, value_name = "COMMAND", requires = "worktree")]
    setup: Option<String>,
}

impl Options {
    pub(crate) async fn add(self, session: &Session, name: Name, mut draft: Draft) -> Result<CardView> {
        let folder = draft.folder.take().ok_or("--worktree needs --in")?;
        let top = repository::top(&folder)?;
        let inner = folder.strip_prefix(top)?;
        if top != folder {
            let (folder, top) = (folder.display(), top.display());
            session.confirm(&[format!(
                "{folder} is part of the repository {top}, and the clone has all of that"
            )])?;
        }
        keep_away(session, &mut draft, top).await?;
        let (survey, bundle) = Origin::with(session, top, Access::Read, async |origin| {
            let step = Step::Survey { top: top.into(), copy: self.copy.clone() };
            let survey: Survey = origin.sandbox.ask(step).await?;
            let place = Place::Folder(top.into());
            let bundle = match survey.head.clone() {
                Some(head) => {
                    origin.sandbox.take(Step::Bundle { place, tips: vec![head], known: Vec::new() }).await?
                }
                None => scratch()?,
            };
            Ok((survey, bundle))
        })
        .await?;
        survey.notes.iter().for_each(|note| output::warn(format_args!("note: {note}")));
        let copies = archive(top, &survey.copies)?;

        let workdir = Path::new(CLONE).join(inner).display().to_string();
        let again = format!(
            "its clone is not made yet; if that was cut short, `{}`",
            session.command(&format!("rm {name}"))
        );
        let settings = [
            (setting::REPOSITORY, Some(top.display().to_string())),
            (setting::START, survey.head.clone()),
            (setting::SETUP, self.setup),
            (WORKDIR, Some(workdir.trim_end_matches('/').into())),
        ];
        draft.spec.unfinished = Some(again);
        draft
            .spec
            .settings
            .extend(settings.into_iter().filter_map(|(key, value)| Some((key.into(), value?))));
        let card = draft.add(session, name.clone(), "agent").await?;
        let worktree = Worktree { session, card, repository: top.into() };
        if let Err(error) = worktree.fill(survey, inner.into(), bundle, copies).await {
            session.ask(Request::Remove(session.card(name))).await?;
            return Err(format!("cannot clone {}: {error}", top.display()).into());
        }
        if !session.json {
            output::line(format_args!(
                "cloned {} for {name}, on the branch {}",
                top.display(),
                worktree.branch()
            ));
        }
        worktree.finish(worktree.card.settings.get(setting::SETUP)).await
    }
}

/// An arrow that `--like` would copy must not undo the clone.
async fn keep_away(session: &Session, draft: &mut Draft, top: &Path) -> Result<()> {
    let cards = session.canvas().await?.cards;
    let overlaps = |path: &PathBuf| top.starts_with(path) || path.starts_with(top);
    for card in cards.iter().filter(|card| card.path.as_ref().is_some_and(overlaps)) {
        for arrow in draft.copied.extract_if(.., |arrow| arrow.to == card.name) {
            output::warn(format_args!(
                "note: the arrow to {} is not copied: the clone stands in for it",
                arrow.to
            ));
        }
    }
    Ok(())
}

/// These are read here, since a sandbox has the ignored `.env` files masked. No link is followed.
fn archive(top: &Path, files: &[String]) -> Result<File> {
    let mut archive = tar::Builder::new(scratch()?);
    archive.follow_symlinks(false);
    for file in files {
        let path = top.join(file);
        let is_direct =
            path.parent().is_some_and(|folder| folder.canonicalize().is_ok_and(|real| real == folder));
        if !is_direct || !wire::plan::is_inner(file) {
            return Err(format!("cannot copy {file}: it is not inside {}", top.display()).into());
        }
        archive.append_path_with_name(&path, file).map_err(|error| format!("cannot copy {file}: {error}"))?;
    }
    Ok(archive.into_inner()?)
}

impl Worktree<'_> {
    async fn fill(&self, survey: Survey, inner: PathBuf, bundle: File, copies: File) -> Result<()> {
        let (sandbox, agent) = (self.sandbox(), self.card.name.clone());
        sandbox
            .give(Step::Plant { seed: survey.seed, head: survey.head, branch: self.branch(), agent }, bundle)
            .await?;
        sandbox.give(Step::Furnish { inner }, copies).await
    }

    /// Runs the set-up command, and lets the agent start if that succeeds.
    async fn finish(&self, setup: Option<&String>) -> Result<CardView> {
        let name = &self.card.name;
        let guard =
            format!("its clone may hold work that is not merged; `{}` looks first", self.command("rm", ""));
        self.set_guarded(Some(guard)).await?;
        if let Some(setup) = setup {
            let next = format!(
                "connect what it lacks and run `{}`, or start without it by `{}`",
                self.command("setup", ""),
                self.command("setup", "--skip")
            );
            self.set_unfinished(Some(format!(
                "its set-up command has not finished; if it was cut short, {next}"
            )))
            .await?;
            let workdir = format!("{HOME}/{}", self.card.settings.get(WORKDIR).map_or(CLONE, |path| path));
            let script = r#"cd "$1" && exec /bin/sh -c "$2" >&2"#;
            let command = ["/bin/sh", "-c", script, "setup", &workdir, setup].map(String::from).into();
            if (Exec { card: name.clone(), command }).run(self.session).await? != ExitCode::SUCCESS {
                let reason = format!("its set-up command `{setup}` failed; {next}");
                self.set_unfinished(Some(reason.clone())).await?;
                return Err(format!("{name} was added, but has not started: {reason}").into());
            }
        }
        self.set_unfinished(None).await?;
        lifecycle::settled(self.session, name).await
    }
}

#[derive(clap::Args)]
pub(crate) struct Setup {
    agent: Name,
    /// A shell command to use from now on, in place of the one that --setup gave
    command: Option<String>,
    /// Start the agent without it
    #[arg(long, conflicts_with = "command")]
    skip: bool,
}

impl Setup {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let worktree = Worktree::find(session, &self.agent).await?;
        if self.command.is_some() {
            worktree.set(setting::SETUP, self.command.clone()).await?;
        }
        let command = self.command.as_ref().or(worktree.card.settings.get(setting::SETUP));
        if command.is_none() && !self.skip {
            return Err(format!("{} has no set-up command; give one", self.agent).into());
        }
        status::report(session, "started", worktree.finish(command.filter(|_| !self.skip)).await?)
    }
}
