//! `quiver purge`. Every question comes before the first change, and all that can be kept is kept before the first
//! deletion.

mod clones;
mod export;
mod files;
mod vault;

use std::{
    env,
    fs::{self, File},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use serde::Serialize;
use wire::{home::Home, text};

use self::{
    clones::{Clones, Unmerged},
    files::Contents,
};
use crate::{Result, keyring, lifecycle, output, session::Session};

/// Of the files that are left, so many are named.
const NAMED: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Purge {
    /// First copy the log into this new folder
    #[arg(long, value_name = "FOLDER")]
    export_log: Option<PathBuf>,
    /// Delete agents' private clones, even if they have work that is not merged
    #[arg(long)]
    discard: bool,
    /// Leave the secrets in the keyring, as when it cannot be reached
    #[arg(long)]
    keep_keyring: bool,
}

#[derive(Default, Serialize)]
struct Report {
    /// Whether there was a state to remove.
    removed: bool,
    unmerged: Vec<Unmerged>,
    log: Option<PathBuf>,
    keyring_entries: usize,
    /// What was in the folder and is not Quiver's.
    left: Vec<PathBuf>,
    said: Vec<String>,
}

impl Purge {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        if session.workspace.is_some() {
            return Err("purge removes every workspace; leave out --workspace, or use `quiver rm`".into());
        }
        let place = Home::place()?;
        let has_state = match fs::read_dir(&place) {
            Ok(_) => !Home::is_chosen() || wire::home::is_state(&place),
            Err(error) if error.kind() == ErrorKind::NotFound => false,
            Err(error) => {
                return Err(format!("cannot read {}: {error}; check its path", place.display()).into());
            }
        };
        let mut report = Report::default();
        if has_state {
            self.purge(session, &Home::find()?, &mut report).await?;
            // This leaves a folder that has other files, and one that is reached through a link.
            let _ = fs::remove_dir(&place);
        } else {
            report.said.push(format!("there is no state of Quiver's in {}", place.display()));
        }
        report.said.extend(self.elsewhere());
        session.show(&report, || report.said.iter().for_each(output::line))
    }

    async fn purge(&self, session: &Session, home: &Home, report: &mut Report) -> Result<()> {
        let path = home.path().display();
        let untouched = |why: crate::Error| format!("{path} was not removed: {why}");
        let (clones, log) = self.ask(session, home).await.map_err(untouched)?;
        if !self.discard {
            report.said = clones.keep(session).await.map_err(untouched)?;
        }
        let _lock = stop(home).await.map_err(untouched)?;
        let contents = contents(home).map_err(untouched)?;
        if !self.discard {
            clones.check_none_is_new(&contents.homes).map_err(untouched)?;
        }
        report.unmerged = clones.unmerged;
        if let Some(folder) = &log {
            export::copy(home, folder).map_err(|error| {
                untouched(
                    format!("cannot copy the log to {}: {error}; name another folder", folder.display())
                        .into(),
                )
            })?;
            report.said.push(format!("exported the log to {}", folder.display()));
        }

        let keys = self.keys(&contents).map_err(untouched)?;
        keys.iter().try_for_each(|key| keyring::delete(key)).map_err(|why| untouched(why.into()))?;
        contents
            .delete(&home.lock())
            .map_err(|error| format!("cannot delete {error}; put that right, and run this again"))?;

        report.said.push(format!("removed Quiver's state in {path}"));
        report
            .said
            .extend((!keys.is_empty()).then(|| format!("removed its keyring entries ({})", keys.len())));
        let left = &contents.others;
        report
            .said
            .extend(left.iter().take(NAMED).map(|it| format!("left, as not Quiver's: {}", it.display())));
        report.said.extend((left.len() > NAMED).then(|| format!("and {} more", left.len() - NAMED)));
        (report.removed, report.log, report.keyring_entries, report.left) =
            (true, log, keys.len(), contents.others);
        Ok(())
    }

    /// Shows what would go, and fails unless the user agrees. Returns the clones, and the folder for the log.
    async fn ask(&self, session: &Session, home: &Home) -> Result<(Clones, Option<PathBuf>)> {
        let contents = contents(home)?;
        self.keys(&contents)?;
        let clones = Clones::survey(session, home, &contents.homes).await;
        clones.show();
        output::warn(format_args!(
            "warning: this stops every card, and deletes for good the cards of all workspaces in {}, with their content, homes, transcripts, secrets and logins, your adapters and prices, and the log",
            home.path().display()
        ));
        for state in &contents.earlier {
            output::warn(format_args!(
                "warning: the earlier state in {} goes too, and its log is not exported; move it elsewhere to keep it",
                text::visible(&state.to_string_lossy())
            ));
        }
        if !self.discard {
            clones.accept_doubts(session)?;
        }
        if self.discard && !clones.unmerged.is_empty() {
            output::warn("warning: the work above is deleted too");
        } else if clones.has_work_to_keep() {
            output::warn(
                "The work above is first kept as branches of its repository, unless you add --discard.",
            );
        }
        let log = export::target(session, home, self.export_log.as_deref())?;
        if log.is_none() {
            output::warn("To keep the log, add --export-log FOLDER.");
        }
        session.agree("Remove everything?").map(|()| (clones, log))
    }

    fn keys(&self, contents: &Contents) -> Result<Vec<String>> {
        if self.keep_keyring { Ok(Vec::new()) } else { vault::keys(&contents.ours) }
    }

    /// What is not this command's to remove, and how the user does.
    fn elsewhere(&self) -> Vec<String> {
        let mut said = Vec::new();
        if self.keep_keyring || keyring::keys().is_ok_and(|keys| !keys.is_empty()) {
            let next = "`secret-tool clear application quiver` removes those of every state folder";
            said.push(format!("entries of Quiver's may be left in the keyring; {next}"));
        }
        let config = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
        let config = config.or_else(|| Some(env::home_dir()?.join(".config"))).unwrap_or_default();
        if config.join("systemd/user/default.target.wants/quiver.service").is_symlink() {
            said.push("it still starts at login; `systemctl --user disable quiver` ends that".into());
        }
        // The package's own is a link, and goes with the package.
        for (profile, kind) in files::list(Path::new("/etc/apparmor.d")).unwrap_or_default() {
            let name = profile.display().to_string();
            if kind.is_file() && name.ends_with(".quiver") {
                said.push(format!(
                    "only root can remove its AppArmor profile: `apparmor_parser -R {name} && rm {name}`"
                ));
            }
        }
        said
    }
}

fn contents(home: &Home) -> Result<Contents> {
    let is_cli = |name: &str| agent_host::adapter::find(home, name).is_ok();
    Ok(Contents::of(home.path(), &is_cli).map_err(|error| format!("cannot read {error}; put that right"))?)
}

/// No kernel starts while the returned file is open.
async fn stop(home: &Home) -> Result<File> {
    lifecycle::stop(home).await?;
    let folder = File::open(home.path())?;
    folder.try_lock().map_err(|_| "another command is using Quiver; end it, and try again")?;
    Ok(folder)
}
