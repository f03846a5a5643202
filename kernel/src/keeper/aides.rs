//! The two processes that work for a community card: its net-host, and the server of its folder.
//!
//! Each starts at its first use. It is ended when what it holds has changed, and the card itself runs on.

use std::{os::unix::net::UnixStream, sync::Arc, time::Duration};

use bytes::Bytes;
use tokio::{sync::oneshot, time::timeout};
use wire::{
    canvas::Card,
    grant,
    host::{Channel, Down, Kept, Network},
    link::Frame,
    plan::Folder,
};

use super::{Order, Post, files::FileServer, link::Link};
use crate::{
    Shared,
    asks::{Asker, Failure},
    blocking,
    router::{FileWish, PortId},
    vault::Secrets,
};

type Answer<T> = oneshot::Sender<Result<T, String>>;

pub(crate) enum Need {
    /// A net-host for the host on this port.
    Fetcher(PortId, Answer<()>),
    Files(Folder, Answer<Arc<FileServer>>),
}

#[derive(Default)]
pub(super) struct Aides {
    fetcher: Option<Fetcher>,
    files: Option<Arc<FileServer>>,
}

struct Fetcher {
    link: Link,
    serves: PortId,
    secrets: Arc<Secrets>,
}

async fn order<T>(shared: &Shared, asker: Asker, need: impl FnOnce(Answer<T>) -> Need) -> Result<T, String> {
    let (answer, answered) = oneshot::channel();
    let order = Order::Aide(need(answer));
    shared.router.run(move |router| router.order(asker.card, order)).await;
    answered.await.unwrap_or_else(|_| Err("the card is stopping".into()))
}

pub(crate) async fn fetcher(shared: &Shared, asker: Asker) -> Result<(), String> {
    order(shared, asker, |answer| Need::Fetcher(asker.port, answer)).await
}

/// Decides, records, has it done, and delivers the answer.
pub(crate) async fn file(shared: &Shared, wish: FileWish, request: Bytes) -> Result<(), Failure> {
    let (copy, content) = (wish.clone(), request.clone());
    let begun = shared.router.with(move |router| Ok(router.begin_file(&copy, &content))).await??;
    let server = order(shared, wish.asker, |answer| Need::Files(begun.0.clone(), answer)).await?;
    let answer = server.ask(wish.op, &wish.path, request).await?;
    shared.router.with(move |router| Ok(router.end_file(&wish, begun, answer))).await?
}

impl Aides {
    pub(super) async fn provide(&mut self, post: &Post, need: Need) {
        match need {
            Need::Fetcher(port, answer) => drop(answer.send(self.fetcher(post, port).await)),
            Need::Files(folder, answer) => drop(answer.send(self.files(post, folder).await)),
        }
    }

    async fn fetcher(&mut self, post: &Post, port: PortId) -> Result<(), String> {
        if let Some(fetcher) = &mut self.fetcher
            && fetcher.serves == port
            && timeout(Duration::ZERO, fetcher.link.ended()).await.is_err()
        {
            return Ok(());
        }
        self.end_fetcher().await;
        let card = post.due().await?.card;
        if !may_fetch(&card) {
            return Err("this card has no permission to use the network".into());
        }
        let (secrets, shared) = (secrets(post, &card).await?, &post.shared);
        let (id, known, certificates) = (card.id, secrets.clone(), shared.certificates);
        shared.router.run(move |router| router.ledger.learn_secrets(id, known)).await;
        let certificates = blocking(move || Ok(certificates())).await?;
        let network = Network { certificates, kept: Kept(secrets.values.clone()), ..shared.network.clone() };
        let (near, far) = UnixStream::pair().map_err(|error| error.to_string())?;
        let link = Link::open_net(post, card.name, network, secrets.clone()).await?;
        link.outbox.push(Frame::with_descriptors(Down::Give(Channel::Fetch), vec![far.into()]));
        shared.router.run(move |router| router.give_fetch(port, near.into())).await;
        self.fetcher = Some(Fetcher { link, serves: port, secrets });
        Ok(())
    }

    async fn files(&mut self, post: &Post, folder: Folder) -> Result<Arc<FileServer>, String> {
        if let Some(server) = self.files.as_ref().filter(|it| it.folder == folder && it.is_running()) {
            return Ok(server.clone());
        }
        if due_folder(post).await.as_ref() != Some(&folder) {
            return Err("the card's folder has changed".into());
        }
        self.end_files().await;
        Ok(self.files.insert(FileServer::start(post, folder).await?).clone())
    }

    /// Ends each that holds something other than what is due now.
    pub(super) async fn review(&mut self, post: &Post, card: &Card) {
        if let Some(server) = &self.files
            && due_folder(post).await.as_ref() != Some(&server.folder)
        {
            self.end_files().await;
        }
        if let Some(fetcher) = &self.fetcher
            && !(may_fetch(card)
                && secrets(post, card).await.is_ok_and(|due| due.values == fetcher.secrets.values))
        {
            self.end_fetcher().await;
        }
    }

    /// Returns when both are gone.
    pub(super) async fn end(&mut self) {
        self.end_files().await;
        self.end_fetcher().await;
    }

    async fn end_files(&mut self) {
        if let Some(server) = self.files.take() {
            server.end().await;
        }
    }

    /// Resolves when the net-host has gone or stopped answering. Safe to cancel.
    pub(super) async fn fetcher_ended(&mut self) {
        match &mut self.fetcher {
            Some(fetcher) => drop(fetcher.link.ended().await),
            None => std::future::pending().await,
        }
    }

    pub(super) async fn end_fetcher(&mut self) {
        if let Some(fetcher) = self.fetcher.take() {
            fetcher.link.close().await;
        }
    }
}

fn may_fetch(card: &Card) -> bool {
    [grant::NETWORK, grant::NETWORK_LOCAL].iter().any(|id| card.spec.grants.contains(*id))
}

async fn secrets(post: &Post, card: &Card) -> Result<Arc<Secrets>, String> {
    let (shared, card) = (post.shared.clone(), card.clone());
    blocking(move || Ok(Arc::new(Secrets::new(shared.vault.secrets(&card)?)))).await
}

async fn due_folder(post: &Post) -> Option<Folder> {
    let card = post.card;
    post.shared.router.with(move |router| Ok(router.folder_of(card))).await.ok().flatten()
}
