//! Asking the kernel for a tunnel, and telling it when the tunnel is over.

use std::{
    collections::HashMap,
    net::IpAddr,
    os::fd::OwnedFd,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use tokio::sync::{Notify, mpsc::error::TrySendError, oneshot};
use wire::{
    host::{End, Up},
    ids::CallId,
    link::Sender,
};

use crate::{dial::Target, lock};

/// Why a connection was not made, in words for the program that wanted it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Trouble {
    Refused(String),
    Failed(String),
}

/// Fires to abort the task of one client.
pub(crate) type Cut = Arc<Notify>;

pub(crate) struct Gate {
    kernel: Sender<Up>,
    last_id: AtomicU64,
    asked: Mutex<HashMap<CallId, Asked>>,
    open: Mutex<HashMap<CallId, Weak<Tunnel>>>,
}

struct Asked {
    answer: oneshot::Sender<Result<Arc<Tunnel>, Trouble>>,
    cut: Cut,
}

/// How the kernel allows a connection: see `Down::Open`.
#[derive(Default)]
pub(crate) struct Way {
    pub(crate) literal: Vec<IpAddr>,
    pub(crate) resolve_here: bool,
    pub(crate) socket: Mutex<Option<OwnedFd>>,
    pub(crate) token: Option<wire::credential::Token>,
}

/// Leave to connect once. The kernel gets its `Closed` when the last holder, the outward socket among them,
/// is gone.
pub(crate) struct Tunnel {
    gate: Arc<Gate>,
    id: CallId,
    cut: Cut,
    trouble: Mutex<Option<Trouble>>,
    /// The outward socket is to be reset, not closed.
    pub(crate) broken: AtomicBool,
    pub(crate) way: Way,
    pub(crate) sent: AtomicU64,
    pub(crate) received: AtomicU64,
}

impl Gate {
    pub(crate) fn new(kernel: Sender<Up>) -> Self {
        Self { kernel, last_id: AtomicU64::new(0), asked: Mutex::default(), open: Mutex::default() }
    }

    /// Safe to cancel: a tunnel that nobody waits for is closed as soon as it is allowed.
    pub(crate) async fn ask(&self, target: &Target, how: String, cut: &Cut) -> Result<Arc<Tunnel>, Trouble> {
        self.ask_with(|id| Up::Dial { id, host: target.host.clone(), port: target.port, how }, cut).await
    }

    pub(crate) async fn ask_with(
        &self,
        question: impl FnOnce(CallId) -> Up,
        cut: &Cut,
    ) -> Result<Arc<Tunnel>, Trouble> {
        let gone = || Trouble::Failed("the card is stopping".into());
        let place = self.kernel.reserve().await.map_err(|_| gone())?;
        let id = self.last_id.fetch_add(1, Relaxed) + 1;
        let (answer, answered) = oneshot::channel();
        lock(&self.asked).insert(id, Asked { answer, cut: cut.clone() });
        place.send(question(id).into());
        answered.await.map_err(|_| gone())?
    }

    pub(crate) fn open(self: &Arc<Self>, id: CallId, way: Way) {
        let Some(Asked { answer, cut }) = lock(&self.asked).remove(&id) else { return };
        let tunnel = Arc::new(Tunnel {
            gate: self.clone(),
            id,
            cut,
            trouble: Mutex::default(),
            broken: AtomicBool::new(false),
            way,
            sent: AtomicU64::new(0),
            received: AtomicU64::new(0),
        });
        lock(&self.open).insert(id, Arc::downgrade(&tunnel));
        let _ = answer.send(Ok(tunnel));
    }

    pub(crate) fn refuse(&self, id: CallId, reason: String) {
        if let Some(asked) = lock(&self.asked).remove(&id) {
            let _ = asked.answer.send(Err(Trouble::Refused(reason)));
        }
    }

    pub(crate) fn cut(&self, id: CallId) {
        let tunnel = lock(&self.open).get(&id).and_then(Weak::upgrade);
        if let Some(tunnel) = tunnel {
            tunnel.fail(Trouble::Failed("cut short".into()));
            tunnel.cut.notify_one();
        }
    }

    /// Never waits, and loses nothing.
    pub(crate) fn tell(&self, message: Up) {
        if let Err(TrySendError::Full(frame)) = self.kernel.try_send(message.into())
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let kernel = self.kernel.clone();
            runtime.spawn(async move { kernel.send(frame).await });
        }
    }

    /// Logs a refusal of our own. Waiting here is what slows a flood of them.
    pub(crate) async fn report(&self, reason: String) {
        let _ = self.kernel.send(Up::Refused { op: "tunnel.open".into(), reason }.into()).await;
    }
}

impl Tunnel {
    /// Notes how the tunnel ends. The first cause counts.
    pub(crate) fn fail(&self, trouble: Trouble) -> Trouble {
        self.broken.store(true, Relaxed);
        lock(&self.trouble).get_or_insert(trouble).clone()
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        lock(&self.gate.open).remove(&self.id);
        let end = match lock(&self.trouble).take() {
            None => End::Done,
            Some(Trouble::Refused(why)) => End::Refused(why),
            Some(Trouble::Failed(why)) => End::Failed(why),
        };
        let (sent, received) = (self.sent.load(Relaxed), self.received.load(Relaxed));
        self.gate.tell(Up::Closed { id: self.id, sent, received, end });
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::sync::mpsc;

    use super::*;

    #[tokio::test]
    async fn a_tunnel_whose_client_has_left_is_closed_once_even_if_the_link_is_full() {
        let (kernel, mut heard) = mpsc::channel(1);
        let gate = Arc::new(Gate::new(kernel));
        let target = Target { host: "site.test".parse().unwrap(), port: 80 };
        assert!(gate.ask(&target, "CONNECT".into(), &Cut::default()).now_or_never().is_none());
        gate.open(1, Way::default());
        gate.cut(1);
        drop(gate);
        assert!(matches!(heard.recv().await.unwrap().header, Up::Dial { id: 1, .. }));
        assert!(matches!(heard.recv().await.unwrap().header, Up::Closed { id: 1, .. }));
        assert!(heard.recv().await.is_none());
    }
}
