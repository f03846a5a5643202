//! One run of the matrix.

use std::{
    io::{BufRead, BufReader},
    path::Path,
    process::Child,
};

use confine::Spawner;
use futures_util::future::try_join_all;
use rustix::process::{Pid, Signal, kill_process};

use super::{
    cards::{self, Card, HOSTS},
    report::{Cell, Report},
    rows::{self, Check},
    targets::{Bystander, Targets},
    verdict::{Outcome, Subject},
};
use crate::{Result, errand::Errand, lifecycle::READY, session::Session};

pub(super) async fn matrix(root: &Path) -> Result<Report> {
    let targets = Targets::new(root)?;
    let _kernel = Kernel::start()?;
    let session =
        &Session { json: true, yes: false, despite_warnings: false, answers: None, workspace: None };
    let mut cards = cards::add_all(session, root).await?;
    let installer = Errand { program: cards::program(root), ..Errand::named("install") };
    let work = async |installer: crate::errand::Sandbox| {
        cards.push(Card { label: "installer", name: installer.card, has_folder: false });
        let spawner = Spawner::start()?;
        let mut run = Run { session, root, cards, spawner, cells: Vec::new(), untruths: Vec::new() };
        let outcome = run.all(&targets).await;
        run.spawner.stop().await;
        outcome.map(|()| Report::new(run.cells, run.untruths))
    };
    installer.with(session, work).await
}

struct Run<'a> {
    session: &'a Session,
    root: &'a Path,
    cards: Vec<Card>,
    spawner: Spawner,
    cells: Vec<Cell>,
    untruths: Vec<String>,
}

impl Run<'_> {
    async fn all(&mut self, targets: &Targets) -> Result<()> {
        let bystander = Bystander::start()?;
        targets.arrive_late()?;
        self.round(&rows::while_running(targets, &bystander)).await?;
        for (socket, checks) in rows::after_restarts(targets) {
            targets.keep_only(socket)?;
            try_join_all(self.cards.iter().map(|card| card.restart(self.session))).await?;
            self.round(&checks).await?;
        }
        Ok(())
    }

    /// One column at a time, since some probes move their target for a moment.
    async fn round(&mut self, checks: &[Check]) -> Result<()> {
        let probes: Vec<_> = checks.iter().map(|check| check.probe.clone()).collect();
        let outside = cards::probe_outside(&probes)?;
        let mut note = |kind, subject: Subject, inside: Vec<Outcome>| {
            for ((check, outside), inside) in checks.iter().zip(&outside).zip(inside) {
                self.cells.push(Cell::new(kind, check, (check.rule)(&subject), *outside, inside));
            }
        };
        for card in &self.cards {
            let view = self.session.find(&card.name).await?;
            note(card.label, card.subject(&view)?, card.probe(self.session, &probes).await?);
            self.untruths.extend(card.untruths(&view, self.root));
        }
        for (label, role) in HOSTS {
            let subject = Subject { role: Some(role), has_folder: false, shown: confine::card_confinement() };
            note(label, subject, cards::probe_host(&self.spawner, role, &probes).await?);
        }
        // A refusal means nothing if its target had gone by then.
        for ((check, before), after) in checks.iter().zip(outside).zip(cards::probe_outside(&probes)?) {
            if before == Outcome::Reached && after != before {
                return Err(format!("the target of \"{}\" went away: {after}", check.name).into());
            }
        }
        Ok(())
    }
}

struct Kernel(Child);

impl Kernel {
    fn start() -> Result<Self> {
        let (mut kernel, mut said) =
            (Self(super::part("kernel", confine::landlock_abi())?.spawn()?), String::new());
        BufReader::new(kernel.0.stdout.take().ok_or("the kernel has no output")?).read_line(&mut said)?;
        if said.trim_end() == READY {
            Ok(kernel)
        } else {
            Err(format!("the kernel cannot start: {said}").into())
        }
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.0), Signal::TERM);
        let _ = self.0.wait();
    }
}
