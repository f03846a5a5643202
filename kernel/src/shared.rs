//! What the kernel's tasks share.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use confine::Spawner;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use tokio::sync::watch;
use wire::{
    canvas::{Card, Toolchain},
    home::Home,
    host::Network,
    ids::CardId,
    usage::{Meter, Prices},
};

use crate::{
    Config, control::lookout::Lookout, crowd::Crowd, logins::Logins, retention::Pruner, router::Handle,
    vault::Vault,
};

pub(crate) struct Shared {
    pub(crate) home: Home,
    pub(crate) ambient: Toolchain,
    pub(crate) network: Network,
    pub(crate) certificates: fn() -> String,
    pub(crate) equip: crate::Equip,
    pub(crate) meter: fn(&Card) -> Meter,
    pub(crate) prices: fn(&Home) -> Prices,
    pub(crate) copy_package: crate::CopyPackage,
    pub(crate) sweep_packages: crate::SweepPackages,
    pub(crate) draft: crate::Draft,
    pub(crate) search: crate::Search,
    pub(crate) traces: crate::FindTraces,
    pub(crate) router: Handle,
    pub(crate) vault: Vault,
    pub(crate) logins: Logins,
    pub(crate) pruner: Pruner,
    pub(crate) crowd: Crowd,
    pub(crate) lookout: Lookout,
    spawner: watch::Sender<Spawner>,
    /// Keyed with a secret of this launch, which is never stored.
    token_maker: Hmac<Sha256>,
    tokens_made: AtomicU64,
}

impl Shared {
    pub(crate) fn new(config: Config, router: Handle) -> Result<Self, String> {
        let Config { home, ambient, network, certificates, keyring, meter, prices, draft, search, .. } =
            config;
        Ok(Self {
            vault: Vault::open(home.secrets(), keyring)?,
            spawner: watch::Sender::new(Spawner::start().map_err(|error| error.to_string())?),
            token_maker: Hmac::new_from_slice(&crate::random::<32>()?).map_err(|error| error.to_string())?,
            tokens_made: AtomicU64::new(0),
            logins: Logins::new(home.clone(), router.clone()),
            pruner: Pruner::default(),
            crowd: Crowd::default(),
            lookout: Lookout::default(),
            home,
            ambient,
            network,
            certificates,
            meter,
            prices,
            copy_package: config.copy_package,
            equip: config.equip,
            sweep_packages: config.sweep_packages,
            draft,
            search,
            traces: config.traces,
            router,
        })
    }

    pub(crate) fn spawner(&self) -> Spawner {
        self.spawner.borrow().clone()
    }

    /// Replaces the spawner whenever it dies. All that it started dies with it, and the keepers start that again.
    pub(crate) async fn keep_spawner(&self) -> Result<(), String> {
        loop {
            self.spawner().ended().await;
            tracing::error!("the spawner ended; starting another");
            tokio::time::sleep(Duration::from_millis(100)).await;
            self.spawner.send_replace(Spawner::start().map_err(|error| error.to_string())?);
        }
    }

    /// A token that no other card, and no other start of this one, is given.
    pub(crate) fn fresh_token(&self, card: CardId) -> String {
        let made = self.token_maker.clone().chain_update(card.0.to_le_bytes());
        hex::encode(
            made.chain_update(self.tokens_made.fetch_add(1, Relaxed).to_le_bytes()).finalize().into_bytes(),
        )
    }

    /// The token of an agent that runs outside. It lasts until it is renewed.
    pub(crate) async fn lasting_token(self: &Arc<Self>, card: CardId, renew: bool) -> Result<String, String> {
        let shared = self.clone();
        crate::blocking(move || shared.vault.token(card, shared.fresh_token(card), renew)).await
    }
}
