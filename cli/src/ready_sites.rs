//! Sites that need no typing. A package registry's hosts come from the user's own tool, so mirrors work.

mod cargo;
mod npm;
mod pip;

use std::{
    io::{ErrorKind, Read},
    process::{Command, Stdio},
    sync::mpsc,
    time::Duration,
};

use clap::ValueEnum;
use wire::{canvas::Toolchain, site::Rule};

use crate::{output, session::Session, toolchains};

const PATIENCE: Duration = Duration::from_secs(30);
const OUTPUT_BYTES: u64 = 1 << 20;

/// How the name of a mirror's toolchain ends.
const MIRROR: &str = "-mirror";

const GITHUB: [&str; 5] =
    ["github.com", "api.github.com", "codeload.github.com", "uploads.github.com", "*.githubusercontent.com"];

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum Ready {
    Github,
    Npm,
    Pip,
    Cargo,
}

#[derive(Debug, Default)]
pub(crate) struct Site {
    pub(crate) hosts: Vec<Rule>,
    /// What the user should know, in a sentence each.
    notes: Vec<String>,
    /// The settings that point the tool inside a sandbox at the user's mirror. Empty if there is none.
    pub(crate) mirror: Toolchain,
}

/// `quiver sites`.
pub(crate) fn list(session: &Session, only: Option<Ready>) -> crate::Result<()> {
    let wanted = only.as_ref().map_or(Ready::value_variants(), std::slice::from_ref);
    let (mut listed, mut rows) = (Vec::new(), Vec::new());
    for ready in wanted {
        let (site, error) =
            ready.find().map_or_else(|error| (Site::default(), Some(error)), |site| (site, None));
        rows.push([ready.name(), error.clone().unwrap_or_else(|| output::joined(&site.hosts, " "))]);
        rows.extend(site.notes.iter().map(|note| [String::new(), note.clone()]));
        listed.push(serde_json::json!({"name": ready.name(), "hosts": site.hosts, "notes": site.notes, "error": error}));
    }
    session.show(&listed, || {
        output::table(rows);
        output::line(format_args!("To add one: {}", session.command("add site NAME --ready npm")));
    })
}

pub(crate) fn is_mirror(toolchain: &Toolchain) -> bool {
    toolchain.name.ends_with(MIRROR)
}

impl Ready {
    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(crate) fn find(self) -> Result<Site, String> {
        let mut site = Site::default();
        site.mirror.name = self.name() + MIRROR;
        match self {
            Self::Github => GITHUB.iter().try_for_each(|host| site.add(host).map(drop)),
            Self::Npm => npm::fill(&mut site),
            Self::Pip => pip::fill(&mut site),
            Self::Cargo => cargo::fill(&mut site),
        }?;
        Ok(site)
    }
}

impl Site {
    /// Once the card is added: shows the notes, and offers to point sandboxes at the mirror.
    pub(crate) async fn follow_up(self, session: &Session) -> crate::Result<()> {
        self.notes.iter().for_each(|note| output::warn(format_args!("note: {note}")));
        if !self.has_mirror() {
            return Ok(());
        }
        let name = self.mirror.name.clone();
        let question =
            format!("Give terminals and agents the addresses of your mirrors, as the toolchain {name}?");
        let answer = session.offer(&question);
        let was_accepted = async || {
            let known = session.status(None, false).await?.toolchains;
            crate::Result::Ok(
                known.iter().any(|known| *known == Toolchain { accepted: true, ..self.mirror.clone() }),
            )
        };
        if answer.is_none() && was_accepted().await? {
            return Ok(());
        }
        let accepted = answer == Some(true);
        toolchains::put(session, &self.mirror, accepted).await?;
        output::warn(if accepted {
            format!("note: a card that is running gets {name} at its next start")
        } else {
            format!("note: sandboxes will not use your mirror until you run: quiver toolchains accept {name}")
        });
        Ok(())
    }

    fn has_mirror(&self) -> bool {
        !self.mirror.env.is_empty() || !self.mirror.files.is_empty()
    }

    /// Lists the URL's host. Returns the URL without its login and query, which may be credentials.
    fn add(&mut self, url: &str) -> Result<String, String> {
        let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let place = authority.rsplit('@').next().unwrap_or_default();
        let rule = format!("{}{place}", scheme.trim_start_matches("sparse+")).parse::<Rule>();
        // The parser's own message could quote part of a password.
        let rule = rule.map_err(|_| "one of its URLs names no web host; list the hosts yourself")?;
        if place != authority {
            self.note(format!("The login for {rule} stays outside the sandbox."));
        }
        let is_listed = |port: &u16| self.hosts.iter().any(|listed| listed.covers(&rule.host, *port));
        if !rule.ports().iter().all(is_listed) {
            self.hosts.push(rule);
        }
        Ok(format!("{scheme}{place}{}", path.split(['?', '#']).next().unwrap_or_default()))
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    fn note_unknown_downloads(&mut self) {
        let note = "If packages are downloaded from another host, the first refusal becomes a request: \
                    see `quiver approvals`.";
        self.note(note.into());
    }
}

/// What a tool prints. It runs in the root folder, so that no project's settings or scripts have a say.
fn ask(program: &str, arguments: &[&str], env: &[(&str, &str)]) -> Result<String, String> {
    let mut command = Command::new(program);
    command.args(arguments).envs(env.iter().copied()).current_dir("/");
    let started = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut child = started.map_err(|error| match error.kind() {
        ErrorKind::NotFound => format!("{program} is not on PATH; install it, or list the hosts yourself"),
        _ => format!("cannot run {program}: {error}"),
    })?;
    let pid = rustix::process::Pid::from_child(&child);
    let (sender, finished) = mpsc::channel();
    std::thread::spawn(move || {
        let mut output = Vec::new();
        child.stdout.take().map(|stdout| stdout.take(OUTPUT_BYTES).read_to_end(&mut output));
        sender.send(child.wait().is_ok_and(|status| status.success()).then_some(output))
    });
    let line = format!("{program} {}", arguments.join(" "));
    match finished.recv_timeout(PATIENCE) {
        Ok(Some(output)) => Ok(String::from_utf8_lossy(&output).into_owned()),
        Ok(None) => Err(format!("`{line}` failed; run it to see why")),
        Err(_) => {
            let _ = rustix::process::kill_process(pid, rustix::process::Signal::KILL);
            Err(format!("`{line}` did not finish in {} s; run it to see why", PATIENCE.as_secs()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_loses_its_credentials() {
        let mut site = Site::default();
        let url = site.add("sparse+https://me:p@ss@Mirror.test:8443/@scope/?token=1").unwrap();
        assert_eq!(url, "sparse+https://Mirror.test:8443/@scope/");
        assert_eq!(site.hosts, ["mirror.test:8443".parse().unwrap()]);
        assert!(!site.add("https://me:hunter2/x@mirror.test/").unwrap_err().contains("hunter2"));
    }
}
