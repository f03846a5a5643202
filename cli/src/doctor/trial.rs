//! Looks at the machine, and tries a real confined launch.

use std::{fs, path::Path};

use confine::{Run, Spawner, Stdio};
use wire::{
    limits::START,
    plan::{Confinement, HOME, Plan},
};

use super::checks::Restriction;

/// Exits with 0 only if it is filtered, can write its home, and cannot see the path that it is given.
const SCRIPT: &str = r#"grep -q '^Seccomp:.2' /proc/self/status && : >written && ! test -e "$1""#;

pub(super) fn has_seccomp() -> bool {
    fs::read_to_string("/proc/self/status").is_ok_and(|status| status.contains("\nSeccomp_filters:"))
}

pub(super) fn restriction() -> Option<Restriction> {
    let is = |name: &str, wanted| {
        fs::read_to_string(Path::new("/proc/sys").join(name.replace('.', "/")))
            .is_ok_and(|value| value.trim() == wanted)
    };
    let settings = [("user.max_user_namespaces", 16384), ("kernel.unprivileged_userns_clone", 1)];
    let off = settings.into_iter().find(|(name, _)| is(name, "0"));
    off.map(|(name, value)| Restriction::Setting(name, value))
        .or_else(|| is("kernel.apparmor_restrict_unprivileged_userns", "1").then_some(Restriction::AppArmor))
}

/// How the name of a trial's home starts, in the state folder.
pub(crate) const TRIAL: &str = ".quiver-trial-";

/// It uses a spawner of its own, so that it needs no kernel and sees a fix at once.
pub(super) async fn launch(state: &Path) -> Result<Confinement, String> {
    let home = state.join(format!("{TRIAL}{}", std::process::id()));
    let spawner = Spawner::start().map_err(|error| error.to_string())?;
    let outcome = tokio::time::timeout(START, run(&spawner, &home)).await;
    spawner.stop().await;
    let _ = fs::remove_dir_all(&home);
    match outcome {
        Ok(Ok((0, confinement))) => Ok(confinement),
        Ok(Ok((status, _))) => Err(format!("the test program exited with {status}; report this as a fault")),
        Ok(Err(error)) => Err(error.to_string()),
        Err(_) => Err(format!("it took over {} s; try again when the machine is less busy", START.as_secs())),
    }
}

async fn run(spawner: &Spawner, home: &Path) -> Result<(i32, Confinement), confine::Error> {
    let sandbox = spawner.sandbox(&Plan { home: home.into(), ..Plan::default() }).await?;
    let command = ["/bin/sh", "-c", SCRIPT, "sh", &home.to_string_lossy()].map(String::from).into();
    let env = [("PATH".into(), "/usr/bin:/bin".into())].into();
    let (child, _streams) =
        sandbox.run(Run { command, env, workdir: HOME.into(), stdio: Stdio::Pipes }).await?;
    Ok((child.exited().await, sandbox.confinement().clone()))
}
