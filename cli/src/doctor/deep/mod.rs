//! `quiver doctor --deep`: the confinement matrix. Each kind of process tries each way out.
//!
//! The work is done by `quiver internal matrix run`, whose home and state are a temporary folder, so it cannot
//! touch the user's. It starts a kernel there, and adds real cards to it.

mod cards;
mod report;
mod rows;
mod run;
mod stand_in;
mod targets;
mod verdict;

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use rustix::process::{self, Pid, PidfdFlags, Signal};
use tokio::signal::unix::{SignalKind, signal};

use self::report::Report;
use crate::{Result, block_on, output, session::Session};

const PATIENCE: Duration = Duration::from_secs(240);
/// What is left of a socket's address for the temporary folder.
const PATH_BYTES: usize = 80;

/// `quiver internal matrix`.
#[derive(clap::Subcommand)]
pub(crate) enum Part {
    Run { parent: i32, landlock: u32, root: PathBuf },
    Kernel { parent: i32, landlock: u32 },
    Bystander,
    Server,
    Browser,
}

impl Part {
    pub(crate) fn run(self, kernel: fn() -> Result<()>) -> Result<()> {
        match self {
            Self::Run { parent, landlock, root } => {
                begin(parent, landlock)?;
                output::json(&serde_json::to_string(&block_on(run::matrix(&root))?)?);
                Ok(())
            }
            Self::Kernel { parent, landlock } => begin(parent, landlock).and_then(|()| kernel()),
            Self::Bystander => stand_in::bystander(),
            Self::Server => stand_in::server(),
            Self::Browser => stand_in::browser(),
        }
    }
}

/// Ties this process's life to its parent's, and holds its Landlock.
fn begin(parent: i32, landlock: u32) -> Result<()> {
    process::set_parent_process_death_signal(Some(Signal::TERM))?;
    if Pid::as_raw(process::getppid()) != parent {
        return Err("only `quiver doctor --deep` can start this".into());
    }
    confine::hold_landlock(landlock);
    Ok(())
}

/// The command for a part that starts with [`begin`].
fn part(name: &str, landlock: u32) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.args(["internal", "matrix", name, &std::process::id().to_string(), &landlock.to_string()]);
    command.stdin(Stdio::null()).stdout(Stdio::piped());
    Ok(command)
}

pub(super) async fn run(session: &Session, landlock: Option<u32>) -> Result<()> {
    let native = confine::landlock_abi();
    if let Some(wanted) = landlock.filter(|wanted| *wanted > native) {
        return Err(format!(
            "this Linux has Landlock ABI {native}, so it cannot try {wanted}; give a lower one"
        )
        .into());
    }
    let [mut interrupt, mut terminate, mut hangup] =
        [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?];
    let scratch = Scratch::new()?;
    let mut command = part("run", landlock.unwrap_or(native))?;
    command.arg(&scratch.0).env_clear().envs(targets::environment(&scratch.0)).current_dir("/");
    let runner = command.stderr(Stdio::piped()).spawn()?;
    let handle = process::pidfd_open(Pid::from_child(&runner), PidfdFlags::empty())?;
    // Its kernel has the same standard error, so this waits for that too.
    let mut ended = tokio::task::spawn_blocking(|| runner.wait_with_output());
    let stopped = async {
        tokio::select! {
            () = tokio::time::sleep(PATIENCE) => {
                return format!("it took over {} s; try again when the machine is less busy", PATIENCE.as_secs());
            }
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
        "it was interrupted".into()
    };
    let done = tokio::select! {
        biased;
        why = stopped => {
            let _ = process::pidfd_send_signal(handle, Signal::KILL);
            let _ = tokio::time::timeout(Duration::from_secs(10), ended).await;
            return Err(format!("nothing was proven, as {why}").into());
        }
        done = &mut ended => done??,
    };
    drop(scratch);
    if !done.status.success() {
        let said = String::from_utf8_lossy(&done.stderr);
        let said = said.trim().trim_start_matches("quiver: ");
        return Err(
            format!("the matrix could not run, so nothing was proven; try `quiver doctor`\n{said}").into()
        );
    }
    let report: Report = serde_json::from_slice(&done.stdout)?;
    session.show(&report, || report.print())?;
    if report.ok {
        Ok(())
    } else {
        Err("a card is not confined as it says; report this as SECURITY.md describes".into())
    }
}

/// The temporary folder.
struct Scratch(PathBuf);

impl Scratch {
    fn new() -> Result<Self> {
        // Under /tmp, a sandbox's own /tmp would hide the targets whatever else it showed.
        let chosen = env::var_os("TMPDIR").filter(|path| !path.is_empty()).map(PathBuf::from);
        let mut builder = tempfile::Builder::new();
        builder.prefix("quiver-deep-").permissions(fs::Permissions::from_mode(0o700));
        let make = |place: &Path| builder.tempdir_in(place.canonicalize()?);
        let made = match &chosen {
            Some(place) => make(place),
            None => make("/var/tmp".as_ref()).or_else(|_| make("/tmp".as_ref())),
        };
        let next = "set TMPDIR to a writable folder with a short path";
        let made = made.map_err(|error| format!("cannot make a temporary folder: {error}; {next}"))?;
        if made.path().to_str().is_none_or(|path| path.len() > PATH_BYTES) {
            return Err(format!("sockets cannot be made in {}; {next}", made.path().display()).into());
        }
        Ok(Self(made.keep()))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::set_permissions(self.0.join(targets::CLOSED), fs::Permissions::from_mode(0o700));
        if let Err(error) = fs::remove_dir_all(&self.0) {
            output::warn(format_args!("note: cannot remove {}: {error}", self.0.display()));
        }
    }
}
