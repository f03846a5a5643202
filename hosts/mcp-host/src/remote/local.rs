//! A server that runs beside the bridge, and listens on the sandbox's own loopback.

use std::{
    io,
    os::unix::process::ExitStatusExt,
    process::{self, Command, Stdio},
    thread,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};
use url::Url;

use super::dial;

/// Linux tells nobody when a program starts to listen.
const PAUSE: Duration = Duration::from_millis(50);

/// Dropping it asks the server to end.
pub(super) struct Running(Pid);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = kill_process(self.0, Signal::TERM);
    }
}

/// Returns once the URL's port answers. When the server exits, so does this process, with the same status.
pub(super) async fn start(command: &[String], url: &Url) -> Result<Option<Running>, String> {
    let Some((program, arguments)) = command.split_first() else { return Ok(None) };
    let site = super::site(url)?;
    if !site.host.is_loopback() {
        return Err(format!("a server that runs in the sandbox is reached at 127.0.0.1, and not at {site}"));
    }
    let started = Command::new(program).args(arguments).stdin(Stdio::null()).stdout(io::stderr()).spawn();
    let mut child = started.map_err(|error| format!("cannot start {program}: {error}"))?;
    let running = Running(Pid::from_child(&child));
    thread::spawn(move || {
        let status =
            child.wait().ok().and_then(|status| status.code().or(status.signal().map(|it| 128 + it)));
        process::exit(status.unwrap_or(1))
    });
    while dial::loopback(&site).await.is_err() {
        tokio::time::sleep(PAUSE).await;
    }
    Ok(Some(running))
}
