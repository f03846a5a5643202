//! The control socket, on which the user's clients make their requests.

pub(crate) mod cards;
mod change;
pub(crate) mod checks;
pub(crate) mod litter;
pub(crate) mod lookout;
mod put;
mod records;
mod streams;

use std::{io, os::fd::OwnedFd, sync::Arc, time::Duration};

use interprocess::local_socket::{GenericFilePath, ListenerOptions, ToFsName};
use policy::{edit, reach};
use rustix::fs::inotify;
use tokio::{
    io::AsyncReadExt,
    net::{UnixListener, unix::pipe},
};
use wire::{
    control::{Hello, PROTOCOL, Request, Response},
    home::Home,
    ids::CardId,
    link::{self, Descriptors, Frame, Reader, Writer},
    time::Time,
};

pub(crate) use self::cards::remove_temporary;
use crate::{
    Shared,
    router::{Effects, Origin, Router},
    store::Slot,
};

pub(crate) struct Socket(UnixListener);

impl Socket {
    /// Three things keep others out: the folder's mode, the socket's, and the check of each peer.
    pub(crate) fn bind(home: &Home) -> Result<Self, String> {
        use interprocess::os::unix::{local_socket::ListenerOptionsExt, uds_local_socket::Listener};
        let _ = std::fs::remove_file(home.socket());
        let bound = home.with_short_socket(|path| {
            let options = ListenerOptions::new()
                .name(path.to_fs_name::<GenericFilePath>()?)
                .reclaim_name(false)
                .mode(0o600);
            let listener = std::os::unix::net::UnixListener::from(options.create_sync_as::<Listener>()?);
            listener.set_nonblocking(true)?;
            UnixListener::from_std(listener)
        });
        bound.map(Self).map_err(|error| format!("cannot listen on {}: {error}", home.socket().display()))
    }

    /// Returns if the socket is deleted, since nobody could reach the kernel to stop it after that.
    pub(crate) async fn serve(&self, shared: &Arc<Shared>) {
        let accept = async {
            loop {
                if let Err(error) = self.accept(shared).await {
                    tracing::warn!("cannot accept a client: {error}");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        };
        tokio::select! {
            () = accept => {}
            Ok(()) = deleted(&shared.home) => tracing::warn!("the control socket was deleted; stopping"),
        }
    }

    async fn accept(&self, shared: &Arc<Shared>) -> io::Result<()> {
        let (stream, _) = self.0.accept().await?;
        if stream.peer_cred()?.uid() == rustix::process::geteuid().as_raw() {
            tokio::spawn(Session::serve(shared.clone(), stream.into_std()?.into()));
        }
        Ok(())
    }
}

async fn deleted(home: &Home) -> io::Result<()> {
    let watcher = inotify::init(inotify::CreateFlags::NONBLOCK | inotify::CreateFlags::CLOEXEC)?;
    inotify::add_watch(&watcher, home.path(), inotify::WatchFlags::DELETE | inotify::WatchFlags::MOVE_SELF)?;
    let mut events = pipe::Receiver::from_owned_fd_unchecked(watcher)?;
    while home.socket().exists() {
        let _ = events.read(&mut [0; 1024]).await?;
    }
    Ok(())
}

struct Session {
    shared: Arc<Shared>,
    reader: Reader<Request>,
    writer: Writer<Response>,
    /// The temporary cards that it added.
    temporary: Vec<CardId>,
}

/// The response that ends a request, or the cause of its failure.
type Outcome = Result<Frame<Response>, String>;

impl Session {
    async fn serve(shared: Arc<Shared>, socket: OwnedFd) -> io::Result<()> {
        let (mut reader, mut writer) = link::split::<Hello, Hello>(socket, Descriptors::Refuse)?;
        writer.send(Hello::ours()).await?;
        if reader.next().await?.is_none_or(|hello| hello.header.protocol != PROTOCOL) {
            return Ok(());
        }
        let mut session =
            Self { shared, reader: reader.retype(), writer: writer.retype(), temporary: Vec::new() };
        let outcome = session.converse().await;
        let Self { shared, temporary, .. } = session;
        if !temporary.is_empty() {
            remove_temporary(&shared, |card| temporary.contains(&card)).await;
        }
        outcome
    }

    async fn converse(&mut self) -> io::Result<()> {
        while let Some(request) = self.reader.next().await? {
            let response =
                self.answer(request).await.unwrap_or_else(|reason| Response::Failed(reason).into());
            self.writer.send(response).await?;
        }
        Ok(())
    }

    async fn answer(&mut self, request: Frame<Request>) -> Outcome {
        let shared = self.shared.clone();
        let response = match request.header {
            Request::Status { workspace, measure } => {
                Response::Status(cards::status(shared, workspace, measure).await?.into())
            }
            Request::Watch => return self.watch().await,
            Request::Place(places) => self.edit(|router| router.place(places)).await?,
            Request::Read(card) => {
                let read = shared.router.with(move |router| {
                    let card = edit::find(&router.canvas, &card)?.card.id;
                    router
                        .ledger
                        .store
                        .get(card, Slot::State)
                        .map_err(|error| format!("the card cannot be read: {error}"))
                });
                return Ok(Frame::new(Response::State, read.await?));
            }
            Request::Tools(card) => {
                let tools =
                    shared.router.with(move |router| Ok(edit::find(&router.canvas, &card)?.tools.views()));
                Response::Tools(tools.await?)
            }
            Request::Canvas => {
                let changes = shared.router.with(|router| Ok(router.canvas.outline())).await?;
                let json = serde_json::to_vec(&changes).map_err(|error| error.to_string())?;
                return Ok(Frame::new(Response::State, json));
            }
            Request::Set { card, key, value } => {
                self.edit(move |router| router.set(&card, key, value)).await?
            }
            Request::Unfinished { card, reason } => {
                self.edit(move |router| router.set_unfinished(&card, reason)).await?
            }
            Request::Guarded { card, reason } => {
                self.edit(move |router| router.set_guarded(&card, reason)).await?
            }
            Request::Spec(card) => Response::Spec(cards::find(&shared, card).await?.spec.into()),
            Request::Change { card, spec, reason } => {
                Response::Card(change::change(&shared, card, *spec, reason).await?.into())
            }
            Request::Secret { card, name } => {
                Response::Said(change::secret(shared, card, name, request.payload).await?)
            }
            Request::CanvasMode { card, on } => {
                self.edit(move |router| router.set_canvas_mode(&card, on)).await?
            }
            Request::Pause { workspace, card, paused } => {
                self.edit(move |router| router.pause(workspace, card, paused)).await?
            }
            Request::AddWorkspace(name) => self.edit(|router| router.add_workspace(name)).await?,
            Request::RemoveWorkspace(name) => self.edit(|router| router.remove_workspace(name)).await?,
            Request::Add(new) => {
                let origin = new.answers.clone().map_or(Origin::User, Origin::Approved);
                let card = cards::add(shared, *new, origin).await?;
                self.temporary.extend(card.temporary.then_some(card.id));
                Response::Card(card.into())
            }
            Request::Remove(card) => Response::Said(cards::remove(shared, card, None).await?),
            Request::Restart(card) => Response::Card(cards::restart(&shared, card).await?.into()),
            Request::Connect { from, to, wish, preview } => {
                Response::Connected(cards::connect(&shared, from, to, wish, preview).await?)
            }
            Request::ConnectAll(wishes) => {
                let (refusals, effects) = shared.router.connect_all(wishes).await?;
                effects.settled().await;
                Response::Refusals(refusals)
            }
            Request::Disconnect { from, to } => self.edit(move |router| router.disconnect(&from, to)).await?,
            Request::PutToolchain(toolchain) => self.edit(|router| router.put_toolchain(toolchain)).await?,
            Request::Endpoint { card, renew } => {
                Response::Endpoint(cards::endpoint(&shared, card, renew).await?)
            }
            Request::Open { card, stream } => return self.open(card, stream).await,
            Request::Call { card, tool } => return self.call(card, tool, request.payload).await,
            Request::Put { card, name } => {
                Response::Said(vec![put::put(&shared, card, name, request.payload).await?])
            }
            Request::Exec(exec) => return self.exec(exec).await,
            Request::Signal(_) => return Err("there is no command to signal".into()),
            Request::Dial { card, port } => return self.dial(card, port).await,
            Request::Approvals { workspace } => {
                // One to a frame, since each may be as large as a message.
                for approval in
                    shared.router.with(move |router| Ok(router.approvals(workspace.as_ref()))).await?
                {
                    self.send(Response::Approval(approval.into())).await?;
                }
                Response::Done
            }
            Request::Answer { id, answer } => self.edit(move |router| router.answer(&id, answer)).await?,
            Request::Mute(id) => self.edit(move |router| router.mute(&id)).await?,
            Request::Unmute { card, host } => self.edit(move |router| router.unmute(&card, &host)).await?,
            Request::Past { workspace, seq } => Response::Past(records::past(&shared, workspace, seq).await?),
            Request::Log(query) => return self.records(query).await,
            Request::Usage { workspace, agent, since_days, refresh } => {
                if refresh {
                    crate::meter::read_all(&shared, workspace.clone(), agent.clone()).await;
                }
                Response::Usage(
                    shared
                        .router
                        .with(move |router| router.usage(workspace, agent, since_days))
                        .await?
                        .into(),
                )
            }
            Request::Budget { workspace, budget } => {
                self.edit(move |router| router.set_budget(workspace, budget)).await?
            }
            Request::Verify => Response::Verified(records::verify(&shared, None).await?),
            Request::VerifyAgainst(anchor) => {
                Response::Verified(records::verify(&shared, Some(anchor)).await?)
            }
            Request::Head => Response::Head(records::head(&shared).await?),
            Request::Backup { secrets } => Response::Head(records::backup(&shared, secrets).await?),
            Request::Retention(new) => Response::Keeping(crate::retention::keeping(&shared, new).await?),
            Request::Why { from, to } => {
                let why = shared.router.with(move |router| {
                    let (from, to) = edit::find_both(&router.canvas, &from, to)?;
                    Ok(reach::why(&router.canvas, from, to, Time::now()))
                });
                Response::Why(why.await?)
            }
            Request::Reach(card) => {
                let reach = self.shared.router.with(move |router| {
                    Ok(reach::reach(
                        &router.canvas,
                        edit::find(&router.canvas, &card)?,
                        &shared.ambient,
                        Time::now(),
                    ))
                });
                Response::Reach(reach.await?)
            }
        };
        Ok(response.into())
    }

    async fn watch(&mut self) -> Outcome {
        let mut changed = self.shared.router.with(|router| Ok(router.changed.subscribe())).await?;
        loop {
            self.send(Response::Changed).await?;
            tokio::select! {
                Ok(()) = changed.changed() => {}
                _ = self.reader.next() => return Ok(Response::Done.into()),
            }
        }
    }

    /// Makes a change, and answers once it is in force.
    async fn edit(
        &self,
        edit: impl FnOnce(&mut Router) -> Result<Effects, String> + Send + 'static,
    ) -> Result<Response, String> {
        Ok(Response::Said(self.shared.router.with(edit).await?.settled().await))
    }

    /// Sends a response that does not end its request.
    async fn send(&mut self, response: impl Into<Frame<Response>>) -> Result<(), String> {
        self.writer.send(response).await.map_err(|error| error.to_string())
    }
}
