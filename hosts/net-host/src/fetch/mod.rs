//! A community card's `net.fetch`. Its host is trusted no more than the card, so every rule is applied here.

mod exchange;
mod rules;

use std::{
    collections::{BTreeMap, HashMap},
    io,
    os::fd::OwnedFd,
    sync::Arc,
};

use bytes::Bytes;
use http_body_util::BodyExt;
use tokio::{
    sync::Semaphore,
    task::{AbortHandle, JoinSet},
    time::{Instant, timeout_at},
};
use tokio_rustls::TlsConnector;
use wire::{
    fetch::{CONCURRENT, Fault, News, Order, RESPONSE_BYTES, Request, STREAMS},
    host::Network,
    limits::CALLS_IN_FLIGHT,
    link::{self, Descriptors, Frame, Sender},
};

use self::rules::{Checked, Failure};
use crate::{
    dial::{Caller, Dialer},
    gate::Cut,
    tls::connector,
};

pub(crate) struct Fetcher {
    secrets: BTreeMap<String, String>,
    tls: Result<TlsConnector, String>,
    requests: Semaphore,
    streams: Semaphore,
}

/// The way back to the card, for one request.
struct Line {
    id: u64,
    host: Sender<(u64, News)>,
}

impl Line {
    async fn send(&self, news: News, payload: impl Into<Bytes>) {
        let _ = self.host.send(Frame::new((self.id, news), payload)).await;
    }
}

impl Fetcher {
    pub(crate) fn new(network: &Network) -> Arc<Self> {
        let (secrets, tls) = (network.kept.0.clone(), connector(&network.certificates));
        Arc::new(Self {
            secrets,
            tls,
            requests: Semaphore::new(CONCURRENT),
            streams: Semaphore::new(STREAMS),
        })
    }

    pub(crate) async fn serve(self: Arc<Self>, socket: OwnedFd, dialer: Arc<Dialer>) -> io::Result<()> {
        let (mut orders, host) = link::split::<Order, (u64, News)>(socket, Descriptors::Refuse)?;
        let (host, mut tasks, mut running) =
            (host.share(), JoinSet::new(), HashMap::<u64, AbortHandle>::new());
        while let Some(Frame { header, payload, .. }) = orders.next().await? {
            while tasks.try_join_next().is_some() {}
            running.retain(|_, task| !task.is_finished());
            let (id, request) = match header {
                Order::Fetch(id, request) => (id, Some(request)),
                Order::Abort(id) => (id, None),
            };
            running.remove(&id).inspect(|task| task.abort());
            let (Some(request), line) = (request, Line { id, host: host.clone() }) else { continue };
            if running.len() >= CALLS_IN_FLIGHT + STREAMS {
                line.send(News::Failed(Fault::TooMany, "too many requests are waiting".into()), "").await;
                continue;
            }
            let (fetcher, caller) = (self.clone(), Caller { dialer: dialer.clone(), cut: Cut::default() });
            let task = tasks.spawn(async move {
                let outcome = tokio::select! {
                    biased;
                    () = caller.cut.notified() => Err((Fault::NotAllowed, "the card may no longer reach that host".into())),
                    outcome = fetcher.fetch(request, payload, &caller, &line) => outcome,
                };
                if let Err((fault, why)) = outcome {
                    let why = rules::mask(&fetcher.secrets).whole(why.as_bytes());
                    line.send(News::Failed(fault, String::from_utf8_lossy(&why).into()), "").await;
                }
            });
            running.insert(id, task);
        }
        Ok(())
    }

    async fn fetch(
        &self,
        request: Request,
        body: Bytes,
        caller: &Caller,
        line: &Line,
    ) -> Result<(), Failure> {
        let (time, is_stream) = (request.time.min(rules::LONGEST), request.is_stream);
        let checked = match Checked::new(request, body, &self.secrets) {
            Err((Fault::NotAllowed, why)) => {
                caller.dialer.gate.report(why.clone()).await;
                return Err((Fault::NotAllowed, why));
            }
            checked => checked?,
        };
        let too_many = |_| (Fault::TooMany, format!("a card can have {STREAMS} streams open; abort one"));
        let _place = match is_stream {
            true => Some(self.streams.try_acquire().map_err(too_many)?),
            false => self.requests.acquire().await.ok(),
        };
        let (deadline, late) = (Instant::now() + time, |_| {
            (Fault::Timeout, format!("no answer came within {} ms", time.as_millis()))
        });
        let broken = |error: hyper::Error| (Fault::Network, format!("the answer broke off: {error}"));
        let (head, mut body, _connection) =
            timeout_at(deadline, self.follow(checked, caller)).await.map_err(late)??;
        if is_stream {
            line.send(News::Head(head), "").await;
            while let Some(frame) = body.frame().await {
                line.send(News::Chunk, frame.map_err(broken)?.into_data().unwrap_or_default()).await;
            }
            line.send(News::End, "").await;
            return Ok(());
        }
        let mut whole = Vec::new();
        while whole.len() <= RESPONSE_BYTES
            && let Some(frame) = timeout_at(deadline, body.frame()).await.map_err(late)?
        {
            whole.extend_from_slice(&frame.map_err(broken)?.into_data().unwrap_or_default());
        }
        let truncated = whole.len() > RESPONSE_BYTES;
        whole.truncate(RESPONSE_BYTES);
        line.send(News::Whole { head, truncated }, whole).await;
        Ok(())
    }
}
