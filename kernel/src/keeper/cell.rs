//! One sandbox of a card, with its way to the network.

use std::{collections::BTreeMap, net::SocketAddr, os::fd::OwnedFd, path::PathBuf, sync::Arc};

use confine::{Child, Sandbox, Stdio};
use policy::plan::{Standing, standing};
use wire::{
    canvas::{Card, Spec},
    ids::CardId,
    kind::{Gift, Launch, Runs},
    plan::{ENDPOINT_PORT, HOME, Plan, TOKEN_VARIABLE, URL_VARIABLE},
    site::Host,
};

use super::{Order, Post, network::Network};
use crate::{Shared, logins::Share, router::Due, vault::Secrets, witness::Witness};

pub(crate) struct Cell {
    pub(crate) sandbox: Arc<Sandbox>,
    /// What the canvas gave when it was made.
    plan: Plan,
    /// The same, with what the card's kind added and the secrets that go in as variables, and without its files.
    launch: Plan,
    spec: Spec,
    /// The sites with a token whose certificates it trusts.
    signers: Vec<CardId>,
    pub(super) setup: String,
    pub(super) secrets: Arc<Secrets>,
    network: Network,
    login: Option<Share>,
    pub(crate) witness: Option<Witness>,
    frozen: tokio::sync::Mutex<Option<confine::Frozen>>,
}

impl Cell {
    pub(super) async fn open(post: &Post, due: Due) -> Result<Arc<Self>, String> {
        let Due { card, memo, plan, loopbacks, sockets, signers: sites, .. } = due;
        let plan = plan.ok_or_else(|| {
            format!("{} runs no program, so it has no sandbox; use a terminal card", card.name)
        })?;
        let (preparer, subject, bare) = (post.clone(), card.clone(), plan.clone());
        let signers = sites.iter().map(|site| site.id).collect();
        let prepared = crate::blocking(move || {
            let (mut launch, setup, secrets) = prepare(&preparer, &subject, &memo, bare)?;
            sites.iter().try_for_each(|site| preparer.shared.vault.secrets(site).map(drop))?;
            let fronts =
                if sites.is_empty() { Vec::new() } else { (preparer.shared.equip)(&sites, &mut launch)? };
            Ok((launch, setup, secrets, fronts))
        });
        let (mut launch, setup, secrets, fronts) = prepared.await?;
        let (id, known) = (card.id, secrets.clone());
        post.shared.router.run(move |router| router.ledger.learn_secrets(id, known)).await;
        let login = post.shared.logins.join(&card).await?;

        let sandbox =
            Arc::new(post.shared.spawner().sandbox(&launch).await.map_err(|error| error.to_string())?);
        launch.files.clear();
        let network = match Network::open(post, &card, sandbox.clone(), secrets.clone(), fronts).await {
            Ok(network) => network,
            Err(reason) => {
                sandbox.kill().await;
                return Err(reason);
            }
        };
        network.set_listeners(loopbacks, sockets).await;
        for secret in card
            .spec
            .program
            .iter()
            .flat_map(|program| &program.secrets)
            .filter(|secret| secret.service.is_none())
        {
            launch
                .env
                .extend(secrets.values.get(&secret.name).map(|value| (secret.name.clone(), value.clone())));
        }
        let sealed = &sandbox.confinement().read_only_git;
        let witness = Witness::open(&post.shared, &card, &launch, sealed, secrets.clone()).await;
        Ok(Arc::new(Self {
            sandbox,
            plan,
            launch,
            spec: card.spec,
            signers,
            setup,
            secrets,
            network,
            login,
            witness,
            frozen: None.into(),
        }))
    }

    /// A sandbox in which to run a command beside the card's program. Nothing, if the card has no keeper.
    pub(crate) async fn borrow(shared: &Shared, card: CardId) -> Option<Result<Arc<Self>, String>> {
        let (borrower, lent) = tokio::sync::oneshot::channel();
        shared.router.run(move |router| router.order(card, Order::Lend(borrower))).await;
        lent.await.ok()
    }

    /// A spare sandbox has no other holder, and ends with its command.
    pub(crate) async fn give_back(self: Arc<Self>) {
        if Arc::strong_count(&self) == 1 {
            self.close().await;
        }
    }

    /// What one of its programs printed, without the card's secrets.
    pub(crate) fn mask(&self, printed: &[u8]) -> String {
        self.secrets.masker.text(&String::from_utf8_lossy(printed))
    }

    pub(super) fn standing(&self, due: &Due) -> Standing {
        match due.plan.as_ref().map_or(Standing::Revoked, |plan| standing(&self.plan, plan)) {
            Standing::Current if launched_with(&self.spec) != launched_with(&due.card.spec) => {
                Standing::Behind
            }
            Standing::Current if due.signers.iter().any(|site| !self.signers.contains(&site.id)) => {
                Standing::Behind
            }
            other => other,
        }
    }

    /// Starts the card's own program.
    pub(super) async fn run_program(&self, stdio: Stdio) -> Result<(Child, Vec<OwnedFd>), String> {
        self.run(self.launch.command.clone(), None, stdio).await
    }

    /// Starts a command, in `workdir` if that is its home or the card has that folder.
    pub(crate) async fn run(
        &self,
        command: Vec<String>,
        workdir: Option<PathBuf>,
        stdio: Stdio,
    ) -> Result<(Child, Vec<OwnedFd>), String> {
        let is_granted = |path: &PathBuf| {
            path.as_os_str() == HOME
                || self.launch.folders.iter().any(|folder| path.starts_with(&folder.path))
        };
        let workdir = workdir.filter(is_granted).unwrap_or_else(|| self.launch.workdir.clone());
        let run = confine::Run { command, env: self.launch.env.clone(), workdir, stdio };
        self.sandbox.run(run).await.map_err(|error| error.to_string())
    }

    pub(super) async fn pause(&self, paused: bool) {
        let (mut frozen, sandbox) = (self.frozen.lock().await, self.sandbox.clone());
        if paused != frozen.is_some() {
            *frozen = crate::blocking(move || Ok(paused.then(|| sandbox.freeze()))).await.unwrap_or_default();
        }
    }

    pub(super) async fn set_listeners(
        &self,
        ports: BTreeMap<SocketAddr, Host>,
        sockets: super::network::Sockets,
    ) {
        self.network.set_listeners(ports, sockets).await;
    }

    /// The ports that its programs listen on. This may block.
    pub(crate) fn ports(&self) -> Vec<u16> {
        self.sandbox.ports().into_iter().filter(|port| !self.is_ours(*port)).collect()
    }

    /// Whether Quiver itself listens on this port inside.
    pub(crate) fn is_ours(&self, port: u16) -> bool {
        port == ENDPOINT_PORT || self.network.has_port(port)
    }

    /// Returns when its whole tree and its net-host are gone.
    pub(crate) async fn close(&self) {
        self.sandbox.kill().await;
        self.network.close().await;
        if let Some(login) = &self.login {
            login.leave().await;
        }
        if let Some(witness) = &self.witness {
            witness.close().await;
        }
    }
}

/// The parts of a spec that a program gets only at its start.
fn launched_with(spec: &Spec) -> Spec {
    let has_cli = spec.settings.contains_key(wire::canvas::CLI);
    Spec { paused: false, guarded: None, canvas_mode: spec.canvas_mode && has_cli, ..spec.clone() }
}

/// Adds the token and what the card's kind wants to a plan, and fetches the secrets. This blocks.
fn prepare(
    post: &Post,
    card: &Card,
    memo: &str,
    mut plan: Plan,
) -> Result<(Plan, String, Arc<Secrets>), String> {
    wire::home::private_folder(&plan.home).map_err(|error| format!("cannot make its home: {error}"))?;
    let mut values = post.shared.vault.secrets(card)?;
    if post.kind.takes.contains(&Gift::Tools) {
        plan.mounts.insert(policy::plan::SKILLS.into(), super::shelf::folder(&post.shared.home, card.id));
        let token = post.shared.fresh_token(card.id);
        plan.env.insert(URL_VARIABLE.into(), format!("http://127.0.0.1:{ENDPOINT_PORT}"));
        plan.env.insert(TOKEN_VARIABLE.into(), token.clone());
        values.insert(TOKEN_VARIABLE.into(), token);
    }
    if let Some(known) = plan.files.get_mut(wire::outside::KNOWN_HOSTS) {
        let own = std::env::home_dir().map(|home| home.join(".ssh/known_hosts"));
        let files = own.into_iter().chain([wire::outside::KNOWN_HOSTS.into()]);
        known.extend(
            files.filter_map(|file| wire::text::read_file(&file, 4 << 20).ok()).map(|text| text + "\n"),
        );
    }
    let mut launch = Launch { card, home: &post.shared.home, memo, setup: String::new() };
    if let Runs::Host { prepare: Some(prepare), .. } = post.kind.runs {
        prepare(&mut launch, &mut plan)?;
    }
    Ok((plan, launch.setup, Arc::new(Secrets::new(values))))
}
