//! One of our hosts, joined to the router.

use std::{sync::Arc, time::Duration};

use confine::Process;
use policy::decide::Party;
use tokio::{
    sync::{Semaphore, oneshot},
    task::{JoinHandle, JoinSet},
    time::Instant,
};
use wire::{
    ask::Ask,
    host::{Down, Network, Start, Up},
    ids::{CardId, Name},
    kind::Role,
    link::{self, Descriptors, Reader, Writer},
};

use super::{Post, renewal, run::Ending};
use crate::{
    Shared,
    asks::{self, Asker},
    outbox::Outbox,
    router::{Duty, PortId},
    vault::Secrets,
};

/// Messages that are not part of a call's two ends come at most this often, after a burst.
const CHATTER_INTERVAL: Duration = Duration::from_millis(5);
const CHATTER_BURST: Duration = Duration::from_secs(5);

/// Asks that are served at a time. Further ones hold up their host.
const ASKS: usize = 8;

pub(super) struct Link {
    post: Post,
    process: Process,
    port: PortId,
    pub(super) outbox: Outbox,
    pump: JoinHandle<Ending>,
    ending: Option<Ending>,
    pub(super) last_output: oneshot::Receiver<String>,
}

impl Link {
    pub(super) async fn open(
        post: &Post,
        role: Role,
        start: Start,
        secrets: Arc<Secrets>,
    ) -> Result<Self, String> {
        let (process, socket) = post.shared.spawner().host(role).await.map_err(|error| error.to_string())?;
        let (reader, writer) = link::split(socket, Descriptors::Refuse).map_err(|error| error.to_string())?;
        let outbox = Outbox::default();
        outbox.push(Down::Start(start.into()));
        let duty = if role == Role::Net { Duty::Tunnels } else { Duty::Calls };
        let (card, pid, router, queue) =
            (post.card, process.pid(), post.shared.router.clone(), outbox.clone());
        let port = router.with(move |router| {
            router.presence(card)?.host_pids.insert(pid);
            Ok(router.open_port(Party::Card(card), duty, queue, secrets))
        });
        let (port, queue, shared) = (port.await?, outbox.clone(), post.shared.clone());
        let (output, last_output) = oneshot::channel();
        let pump = tokio::spawn(async move {
            let listening = listen(reader, shared.clone(), (card, role), port, output);
            // A task of its own, so that a message one way does not poll the other. It ends with this one.
            let mut speaking = JoinSet::new();
            speaking.spawn(async move {
                tokio::select! {
                    biased;
                    () = speak(writer, &queue, |bytes| shared.crowd.replied(card, bytes)) => Ending::HostEnded,
                    () = queue.closed() => Ending::Failed("Quiver's host for it stopped answering".into()),
                }
            });
            tokio::select! {
                biased;
                ending = listening => ending,
                ending = speaking.join_next() => ending.and_then(Result::ok).unwrap_or(Ending::HostEnded),
            }
        });
        Ok(Self { post: post.clone(), process, port, outbox, pump, ending: None, last_output })
    }

    /// Starts a net-host for the card of this name.
    pub(super) async fn open_net(
        post: &Post,
        name: Name,
        network: Network,
        secrets: Arc<Secrets>,
    ) -> Result<Self, String> {
        let start = Start { name, memo: String::new(), setup: String::new(), token: None, network };
        Self::open(post, Role::Net, start, secrets).await
    }

    pub(super) fn pause(&self, paused: bool) {
        self.process.pause(paused);
    }

    /// Safe to cancel, and to call again.
    pub(super) async fn ended(&mut self) -> Ending {
        if self.ending.is_none() {
            self.ending = Some((&mut self.pump).await.unwrap_or(Ending::HostEnded));
        }
        self.ending.clone().unwrap_or(Ending::HostEnded)
    }

    /// Returns when the host is gone and the router has ended all that it was doing.
    pub(super) async fn close(self) {
        self.process.kill().await;
        self.pump.abort();
        let (card, port, pid) = (self.post.card, self.port, self.process.pid());
        let forget = self.post.shared.router.with(move |router| {
            router.close_port(port);
            router.presence(card).map(|presence| presence.host_pids.remove(&pid))
        });
        let _ = forget.await;
    }
}

async fn listen(
    mut reader: Reader<Up>,
    shared: Arc<Shared>,
    (card, role): (CardId, Role),
    port: PortId,
    output: oneshot::Sender<String>,
) -> Ending {
    let (mut paid_until, mut output) = (Instant::now(), Some(output));
    let room = Arc::new(Semaphore::new(ASKS));
    loop {
        let frame = match reader.next().await {
            Ok(Some(frame)) => frame,
            Ok(None) => return Ending::HostEnded,
            Err(error) => return Ending::Failed(format!("Quiver's host for it broke its link: {error}")),
        };
        match frame.header {
            Up::Fail { reason, retry: true } => return Ending::Retry(reason),
            Up::Fail { reason, retry: false } => return Ending::Failed(reason),
            Up::LastOutput(text) if output.is_some() => {
                let _ = output.take().map(|output| output.send(text));
                continue;
            }
            Up::Call { .. } => shared.crowd.admit(card, frame.payload.len()).await,
            Up::Reply { .. }
            | Up::Cancel { .. }
            | Up::Dial { .. }
            | Up::Join { .. }
            | Up::Request { .. }
            | Up::Closed { .. } => {}
            _ => {
                paid_until = paid_until.max(Instant::now()) + CHATTER_INTERVAL;
                if let Some(excess) = (paid_until - Instant::now()).checked_sub(CHATTER_BURST) {
                    tokio::time::sleep(excess).await;
                }
            }
        }
        match frame.header {
            // Before the next message is read, which may hold the new value.
            Up::Keep(name) if role == Role::Mcp => {
                if let Err(why) = renewal::keep(&shared, card, port, name, &frame.payload).await {
                    let remark = format!("a renewed secret was not stored: {why}");
                    shared.router.run(move |router| router.remark(card, &remark)).await;
                }
            }
            Up::Ask { id, ask } if role != Role::Net => {
                let is_ordered = matches!(ask, Ask::Store(..));
                let (turn, asker) = (room.clone().acquire_owned().await, Asker { card, port, id });
                let serve = asks::serve(shared.clone(), asker, ask, frame.payload);
                // In a task of its own, so that it is not left half done when the host ends.
                let served = tokio::spawn(async move { drop((serve.await, turn)) });
                if is_ordered {
                    let _ = served.await;
                }
            }
            _ => shared.router.hear(port, frame).await,
        }
    }
}

/// Returns only for a frame that cannot be sent. If the host has gone, `listen` still reads its last words.
async fn speak(mut writer: Writer<Down>, outbox: &Outbox, replied: impl Fn(usize)) {
    let error = loop {
        let frame = match outbox.pop() {
            Some(frame) => frame,
            None => match writer.flush().await {
                Ok(()) => outbox.next().await,
                Err(error) => break error,
            },
        };
        if matches!(frame.header, Down::Reply { .. }) {
            replied(frame.payload.len());
        }
        if let Err(error) = writer.feed(frame).await {
            break error;
        }
    };
    if matches!(error.kind(), std::io::ErrorKind::BrokenPipe | std::io::ErrorKind::ConnectionReset) {
        std::future::pending().await
    }
    tracing::error!("cannot write to a host: {error}");
}
