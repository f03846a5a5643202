//! The columns of the matrix: real cards, and hosts that the spawner starts as it starts any.

use std::{
    env, fs,
    io::{Read, Write},
    os::unix::net::UnixStream,
    path::Path,
    process::{Command, Stdio},
};

use agent_host::agent::PROGRAM;
use confine::{Spawner, probe::Probe};
use wire::{
    canvas::{Program, Spec},
    control::{NewCard, Request, Wish},
    ids::Name,
    kind::{Gift, Role},
    plan::Limits,
    view::CardView,
};

use super::{
    targets::{LOCKED, TOOL, WORK},
    verdict::{Outcome, Subject},
};
use crate::{
    Result,
    errand::{Job, Sandbox},
    session::Session,
    status,
};

pub(super) const OPEN_FILES: u64 = 256;

/// A community card runs in its host, so its column is what it could do if it broke out of its JavaScript.
pub(super) const HOSTS: [(&str, Role); 5] = [
    ("card", Role::Card),
    ("agent-host", Role::Agent),
    ("mcp-host", Role::Mcp),
    ("browser-host", Role::Browser),
    ("net-host", Role::Net),
];

pub(super) struct Card {
    pub label: &'static str,
    pub name: Name,
    pub has_folder: bool,
}

pub(super) fn program(root: &Path) -> Program {
    let limits = Limits { open_files: OPEN_FILES, ..Limits::default() };
    Program { reads: vec![root.join(TOOL)], limits, ..Program::default() }
}

/// One card of each kind that has a sandbox, with the folders if it can have them.
pub(super) async fn add_all(session: &Session, root: &Path) -> Result<Vec<Card>> {
    let mut arrows = Vec::new();
    for (name, path, read_only) in [("work", WORK, false), ("locked", LOCKED, true)] {
        let spec = Spec { folder: Some(root.join(path)), ..Spec::default() };
        arrows.push((
            add(session, name, "folder", spec, Vec::new()).await?,
            Wish { read_only, ..Wish::default() },
        ));
    }
    let stand_in = |words: &str| {
        ["/bin/sh".into(), "-c".into(), format!("exec {PROGRAM} internal matrix {words}")].into()
    };
    let commands: [(_, Vec<String>); 4] = [
        ("terminal", vec!["/bin/sh".into()]),
        ("agent", vec!["/bin/sh".into()]),
        ("mcp", stand_in("server")),
        ("browser", stand_in("browser <&3 >&4")),
    ];
    let (kinds, arrows) = (&crate::kinds::all(), &arrows);
    let adding = commands.map(|(label, command)| async move {
        let has_folder = kinds.iter().any(|kind| kind.name == label && kind.takes.contains(&Gift::Folder));
        let spec = Spec { program: Some(Program { command, ..program(root) }), ..Spec::default() };
        let name =
            add(session, label, label, spec, if has_folder { arrows.clone() } else { Vec::new() }).await?;
        Result::Ok(Card { label, name, has_folder })
    });
    futures_util::future::try_join_all(adding).await
}

async fn add(
    session: &Session,
    name: &str,
    kind: &str,
    spec: Spec,
    arrows: Vec<(Name, Wish)>,
) -> Result<Name> {
    let card = session.card(name.parse()?);
    let new = NewCard { card, kind: kind.into(), spec, secrets: Vec::new(), arrows, answers: None };
    let view = session.ask_card(Request::Add(new.into())).await?;
    status::check_started(session, &view).map(|()| view.name)
}

impl Card {
    pub(super) async fn restart(&self, session: &Session) -> Result<()> {
        status::check_started(session, &crate::lifecycle::restart(session, self.name.clone()).await?)
    }

    /// Runs the probes beside the card's program, as `quiver exec` does.
    pub(super) async fn probe(&self, session: &Session, probes: &[Probe]) -> Result<Vec<Outcome>> {
        let (sandbox, mut said) = (Sandbox { session, card: self.name.clone() }, Vec::new());
        let ran = sandbox.run(&Job::step("the probe", &["probe"]), &order(probes)?[..], &mut said).await;
        outcomes(probes, &said)
            .map_err(|error| format!("{}: {}", self.label, ran.err().unwrap_or(error)).into())
    }

    pub(super) fn subject(&self, view: &CardView) -> Result<Subject> {
        let shown = view.confinement.clone().ok_or_else(|| format!("{} shows no confinement", self.label))?;
        Ok(Subject { role: None, has_folder: self.has_folder, shown })
    }

    /// Where the card's own words differ from the facts, beyond what the probes show.
    pub(super) fn untruths(&self, view: &CardView, root: &Path) -> Vec<String> {
        let (shown, abi) = (view.confinement.clone().unwrap_or_default(), confine::landlock_abi());
        let mut wrong = Vec::new();
        if shown.landlock_abi != abi {
            wrong.push(format!("it shows Landlock ABI {}, not {abi}", shown.landlock_abi));
        }
        if view.restart_owed {
            wrong.push("it owes a restart, so the probes did not run in its own sandbox".into());
        }
        let git =
            ["work/.git", "work/libs/sub/.git", "work/libs/nested/.git"].map(|it| (it, &shown.read_only_git));
        for (path, list) in git.into_iter().chain([("work/.env", &shown.masked)]) {
            if list.contains(&root.join(path)) != self.has_folder {
                wrong.push(format!("it is wrong about whether {path} is guarded"));
            }
        }
        let is_filtered = |pid: &u32| {
            let about = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
            about.contains("\nNoNewPrivs:\t1\n") && about.contains("\nSeccomp:\t2\n")
        };
        if view.host_pids.is_empty() || !view.host_pids.iter().all(is_filtered) {
            wrong.push("its host runs without a filter".into());
        }
        wrong.into_iter().map(|what| format!("{}: {what}", self.label)).collect()
    }
}

pub(super) async fn probe_host(spawner: &Spawner, role: Role, probes: &[Probe]) -> Result<Vec<Outcome>> {
    let (_host, link) = spawner.probe(role).await?;
    let (mut link, mut said) = (UnixStream::from(link), Vec::new());
    link.write_all(&order(probes)?)?;
    link.read_to_end(&mut said)?;
    outcomes(probes, &said).map_err(|error| format!("{role:?} host: {error}").into())
}

/// The same program, confined by nothing.
pub(super) fn probe_outside(probes: &[Probe]) -> Result<Vec<Outcome>> {
    let mut command = Command::new(env::current_exe()?);
    let mut child =
        command.args(["internal", "probe"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    child.stdin.take().ok_or("the probe has no input")?.write_all(&order(probes)?)?;
    outcomes(probes, &child.wait_with_output()?.stdout)
}

fn order(probes: &[Probe]) -> Result<Vec<u8>> {
    Ok((serde_json::to_string(probes)? + "\n").into())
}

/// A missing answer is never taken for a refusal, but for that of the one probe that a filter answers by killing.
fn outcomes(probes: &[Probe], said: &[u8]) -> Result<Vec<Outcome>> {
    let mut outcomes = Vec::new();
    for line in str::from_utf8(said)?.lines() {
        outcomes.push(match line.parse::<i32>()? {
            0 => Outcome::Reached,
            number => Outcome::Failed(number),
        });
    }
    if matches!(probes.get(outcomes.len()..), Some([Probe::I386])) {
        outcomes.push(Outcome::Killed);
    }
    if outcomes.len() != probes.len() {
        return Err(format!("{} of {} probes were answered", outcomes.len(), probes.len()).into());
    }
    Ok(outcomes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_probe_that_ends_early_proves_nothing() {
        let probes = [Probe::Fork, Probe::IoUring, Probe::I386];
        assert_eq!(
            outcomes(&probes, b"0\n1\n").unwrap(),
            [Outcome::Reached, Outcome::Failed(1), Outcome::Killed]
        );
        for said in ["", "1\n", "1\n1\n1\n1\n", "1\nno\n1\n"] {
            assert!(outcomes(&probes, said.as_bytes()).is_err(), "{said:?}");
        }
        assert!(outcomes(&probes[..2], b"1\n").is_err());
    }

    #[test]
    fn every_host_has_a_column() {
        for kind in crate::kinds::all() {
            if let wire::kind::Runs::Host { role, .. } = kind.runs {
                assert!(HOSTS.iter().any(|(_, known)| *known == role), "{}", kind.name);
            }
        }
    }
}
