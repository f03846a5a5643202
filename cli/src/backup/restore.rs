//! `quiver restore`: unpack beside the state, check all, ask, and only then change places.

use std::{
    fs::File,
    io::{self, BufReader, IsTerminal, Read},
    path::{Path, PathBuf},
};

use serde_json::json;
use wire::{home::Home, text};

use super::{scratch::Scratch, unpack};
use crate::{Result, keyring, lifecycle, output, session::Session, version};

#[derive(clap::Args)]
pub(crate) struct Restore {
    /// As `quiver backup` wrote it, or - for standard input. Its cards will run with its arrows, so it must be your own
    file: PathBuf,
    /// Go on although the log was damaged when the backup was made
    #[arg(long)]
    damaged_log: bool,
    /// Go on although a newer version made the backup. What only that version knows of may be lost
    #[arg(long)]
    downgrade: bool,
}

impl Restore {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let (home, name) = (Home::find()?, self.file.display());
        let refused =
            |why: &dyn std::fmt::Display| format!("cannot restore {name}: {why}. Nothing was changed");
        let input = self.open().map_err(|why| refused(&why))?;
        let turn = File::create(home.path().join("restore.lock"))?;
        turn.try_lock().map_err(|_| refused(&"another restore is under way"))?;
        let state = Scratch::new(home.path())?;
        let label = unpack::unpack(BufReader::with_capacity(256 << 10, input), state.path());
        let label = label.map_err(|why| refused(&why))?;
        if version::is_newer(&label.version) && !self.downgrade {
            let why = format!(
                "it is Quiver {}'s, and this program is the older {}; use the newer one, or add --downgrade",
                text::visible(&text::clip(&label.version, 64)),
                version::OURS
            );
            return Err(refused(&why).into());
        }
        let unpacked = state.uninterrupted(Home::open)?;
        let log = kernel::backup::check(&unpacked, &label.head).map_err(|why| refused(&why))?;
        if let Some(problem) = log.problem.filter(|_| !self.damaged_log) {
            let at = log.first_bad.map(|seq| format!(" at record {seq}")).unwrap_or_default();
            return Err(
                refused(&format!("its log is bad{at}: {problem}; --damaged-log takes it as it is")).into()
            );
        }

        let is_used = kernel::backup::is_used(&home);
        if is_used {
            output::warn(format_args!(
                "warning: {} is in use. Its cards will be stopped and set aside for those of {}, with every arrow that there was then",
                home.path().display(),
                label.made
            ));
            session.agree("Replace it?")?;
        }
        let missing =
            kernel::backup::separate_secrets(&unpacked, keyring::find).map_err(|why| refused(&why))?;
        lifecycle::stop(&home).await?;
        let lock = kernel::backup::lock(&home);
        if lock.is_err() || !is_used && kernel::backup::is_used(&home) {
            return Err(refused(&"another command is using Quiver; try again").into());
        }
        let reason = format!("the backup of {}, which ends at record {}", label.made, label.head.seq);
        let earlier =
            state.uninterrupted(|state| kernel::backup::replace(&home, state, &reason)).map_err(|error| {
                format!("the restore did not end: {error}. Nothing is lost; put that right, and run it again")
            })?;
        // If the disk is too full for this, the next start does it.
        let _ = version::claim_state(&home);

        let mut said = vec![format!("restored {}, as of {}", label.contents(), label.made)];
        said.extend(
            earlier
                .iter()
                .map(|path| format!("the earlier state is in {}, until you delete it", path.display())),
        );
        if !label.secrets {
            said.push("it has no secrets or logins, and external agents have new tokens".into());
            if !label.need_secrets.is_empty() {
                let cards = output::joined(&label.need_secrets, ", ");
                said.push(format!(
                    "give these cards their secrets again, with `quiver secret CARD NAME`: {cards}"
                ));
            }
        }
        if missing > 0 {
            said.push(format!(
                "{missing} of its secrets were in a keyring, and are not found in one here. Restore it again in that desktop session, or give each with `quiver secret CARD NAME`"
            ));
        }
        said.push("`quiver up` starts its cards".into());
        let report = json!({"head": label.head.to_string(), "secrets": label.secrets, "earlier": earlier, "said": said});
        session.show(&report, || said.iter().for_each(output::line))
    }

    fn open(&self) -> Result<Box<dyn Read>> {
        if self.file != Path::new("-") {
            let file = File::open(&self.file).map_err(|error| format!("{error}; check the path"))?;
            let is_folder = file.metadata()?.is_dir();
            if is_folder { Err("it is a folder; name the backup's file".into()) } else { Ok(Box::new(file)) }
        } else if io::stdin().is_terminal() {
            Err("standard input is a terminal; name a file, or pipe the backup in".into())
        } else {
            Ok(Box::new(io::stdin().lock()))
        }
    }
}
