//! `quiver doctor`: whether cards can be confined here, and what to do if not.

mod apparmor;
mod checks;
pub(crate) mod deep;
mod trial;

use serde_json::json;
use wire::home::Home;

pub(crate) use self::trial::TRIAL;
use self::{
    apparmor::Profile,
    checks::{Facts, Level},
};
use crate::{Result, output, session::Session};

#[derive(clap::Args)]
pub(crate) struct Doctor {
    /// Where AppArmor refuses user namespaces, as on Ubuntu 24.04, ask and then install a profile with sudo
    #[arg(long)]
    fix: bool,
    /// Only print that profile
    #[arg(long, conflicts_with = "fix")]
    profile: bool,
    /// Have each kind of process try each way out of its confinement, in a temporary state of its own
    #[arg(long, conflicts_with_all = ["fix", "profile"])]
    deep: bool,
    /// With --deep, use no more of Landlock than this version has, as on an older Linux
    #[arg(long, value_name = "ABI", requires = "deep", value_parser = clap::value_parser!(u32).range(1..))]
    landlock: Option<u32>,
}

impl Doctor {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        if self.deep {
            return deep::run(session, self.landlock).await;
        }
        let profile = || -> Result<_> { Ok(Profile::new(&std::env::current_exe()?)?) };
        if self.profile {
            output::write(profile()?.text.as_bytes());
            return Ok(());
        }
        let mut facts = examine(session).await;
        if self.fix && facts.needs_profile() {
            let profile = profile()?;
            output::warn(&profile.text);
            session.confirm(&profile.warnings())?;
            profile.install()?;
            output::warn(
                "The profile is loaded. Run `quiver down`, so that the kernel starts again with it.",
            );
            facts = examine(session).await;
        } else if self.fix {
            output::warn("AppArmor is not in the way, so --fix has nothing to do.");
        }
        let checks = facts.checks();
        let ok = checks.iter().all(|check| check.level != Level::Fail);
        session.show(&json!({"ok": ok, "checks": checks}), || {
            checks.iter().for_each(|check| check.to_string().lines().for_each(output::line));
        })?;
        if ok { Ok(()) } else { Err("cards cannot run here; the fix is under each failed check".into()) }
    }
}

async fn examine(session: &Session) -> Facts {
    let state = Home::find().map(|home| home.path().to_owned()).map_err(|error| error.to_string());
    Facts {
        bwrap: confine::find_bwrap().map_err(|error| error.to_string()),
        landlock_abi: confine::landlock_abi(),
        seccomp: trial::has_seccomp(),
        restriction: trial::restriction(),
        vault: session.status(None, true).await.map(|status| status.vault).map_err(|error| error.to_string()),
        launch: match &state {
            Ok(state) => trial::launch(state).await,
            Err(_) => Err("it needs the state folder; fix that first".into()),
        },
        state,
    }
}
