//! The canvas as the user's clients are shown it.

use std::sync::Weak;

use policy::{Node, reach};
use wire::{
    canvas::Card,
    ids::Name,
    kind::{Role, Runs},
    time::Time,
    view::{CardView, Status},
};

use super::Router;
use crate::keeper::Cell;

impl Router {
    /// The status, with each card's sandbox for the caller to measure.
    pub(crate) fn status(&self, workspace: Option<&Name>) -> (Status, Vec<Weak<Cell>>) {
        let is_shown = |name: &Name| workspace.is_none_or(|shown| shown == name);
        let nodes = self.canvas.nodes().filter(|node| is_shown(&node.card.workspace));
        let (cards, cells) = nodes
            .filter_map(|node| Some((self.card_view(node)?, self.cards.get(&node.card.id)?.cell.clone())))
            .unzip();
        let arrows = self.canvas.arrows().filter_map(|arrow| reach::arrow_view(&self.canvas, arrow));
        let status = Status {
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION").into(),
            home: self.shared.home.path().into(),
            vault: String::new(),
            records: self.ledger.log.head().seq,
            trouble: self.ledger.trouble().cloned(),
            approvals: self.questions.len(),
            workspaces: self.canvas.workspaces().cloned().collect(),
            toolchains: self.canvas.toolchains().cloned().collect(),
            cards,
            arrows: arrows.filter(|arrow| is_shown(&arrow.workspace)).collect(),
        };
        (status, cells)
    }

    pub(crate) fn card_view(&self, node: &Node) -> Option<CardView> {
        let Card { id, workspace, name, kind, spec } = &node.card;
        let presence = self.cards.get(id)?;
        let (cell, program) = (presence.cell.upgrade(), spec.program.as_ref());
        let unlisted = policy::tools::unlisted_remark(&self.canvas, node, Time::now());
        Some(CardView {
            id: *id,
            name: name.clone(),
            workspace: workspace.clone(),
            kind: kind.clone(),
            state: *presence.state.borrow(),
            problem: presence.problem.clone(),
            restarts: presence.restarts,
            restart_owed: presence.restart_owed,
            unconfined: node.is_unconfined() || node.runs_outside(),
            confinement: match node.kind.runs {
                Runs::Host { role: Role::Card, .. } => {
                    (!presence.host_pids.is_empty()).then(confine::card_confinement)
                }
                _ => cell.as_ref().map(|cell| cell.sandbox.confinement().clone()),
            },
            usage: None,
            pid: cell.map(|cell| cell.sandbox.pid()),
            host_pids: presence.host_pids.iter().copied().collect(),
            ports: Vec::new(),
            command: program.map(|program| program.command.clone()).unwrap_or_default(),
            secrets: program
                .iter()
                .flat_map(|program| &program.secrets)
                .map(|secret| secret.name.clone())
                .chain(spec.kept_secrets.iter().cloned())
                .collect(),
            path: spec.folder.clone(),
            hosts: spec.hosts.clone(),
            credential: spec.credential.clone(),
            model_host: spec.model_host,
            muted: node.muted.clone(),
            tools: node.tools.iter().map(|entry| entry.public_name.clone()).collect(),
            stderr: presence.stderr.text(),
            remarks: presence.remarks.iter().cloned().chain(unlisted).collect(),
            settings: spec.settings.clone(),
            activity: presence.activity.clone(),
            place: presence.place,
            revision: presence.revision,
            server: presence.server.clone(),
            held: self.held(*id),
            temporary: spec.temporary,
            package: spec.package.clone(),
            previous_version: spec
                .previous
                .as_ref()
                .and_then(|it| Some(it.package.as_ref()?.version.clone())),
            grants: spec.grants.iter().cloned().collect(),
            face: presence.face.clone(),
            maker: spec.maker.and_then(|maker| self.canvas.node(maker)).map(|maker| maker.name().clone()),
            canvas_mode: spec.canvas_mode,
            paused: spec.paused,
            unfinished: spec.unfinished.clone(),
            guarded: spec.guarded.clone(),
        })
    }
}
