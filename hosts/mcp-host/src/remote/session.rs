//! The session of a server that has a handshake, over streamable HTTP or the older HTTP+SSE.
//!
//! The host shakes hands once. When the server forgets the session, the bridge repeats that handshake itself.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use bytes::Bytes;
use hyper::{HeaderMap, StatusCode, header::HeaderValue};
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, timeout},
};
use url::Url;
use wire::json::Object;

use super::{
    bridge::{Bridge, Miss},
    events::Place,
    http::Response,
};
use crate::lock;

const ENDPOINT_TIME: Duration = Duration::from_secs(10);
const HANDSHAKE_TIME: Duration = Duration::from_secs(30);
const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
const PAUSES: (Duration, Duration) = (Duration::from_millis(500), Duration::from_secs(30));

#[derive(Default)]
pub(super) struct Session {
    /// Where the older transport takes messages.
    pub(super) endpoint: Option<Url>,
    /// The host's `initialize` and its id.
    opening: Option<(String, Bytes)>,
    id: OnceLock<HeaderValue>,
    version: OnceLock<HeaderValue>,
    is_over: watch::Sender<bool>,
}

impl Session {
    pub(super) fn is_open(&self) -> bool {
        self.version.get().is_some()
    }

    pub(super) fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        for (name, value) in [("mcp-session-id", &self.id), ("mcp-protocol-version", &self.version)] {
            value.get().map(|value| headers.insert(name, value.clone()));
        }
        headers
    }

    pub(super) fn learn_id(&self, response: &Response) {
        if let Some(id) =
            response.headers().get("mcp-session-id").filter(|_| self.opening.is_some() && !self.is_open())
        {
            let _ = self.id.set(id.clone());
        }
    }

    pub(super) async fn ended(&self) {
        let _ = self.is_over.subscribe().wait_for(|is_over| *is_over).await;
    }

    /// The specification says 404. Many servers say 400, and name the session.
    fn is_forgotten(&self, status: StatusCode, body: &[u8]) -> bool {
        let names_it = || String::from_utf8_lossy(body).to_lowercase().contains("session");
        (self.id.get().is_some() || self.endpoint.is_some())
            && (status == StatusCode::NOT_FOUND || status == StatusCode::BAD_REQUEST && names_it())
    }
}

/// The wait before a stream is opened again. Once it is long, only an answered request ends it.
#[derive(Default)]
pub(super) struct Pause(Duration);

impl Pause {
    pub(super) async fn after(&mut self, opened: Instant, answered: &Notify) {
        let (least, most) = PAUSES;
        self.0 = if opened.elapsed() > most { least } else { (self.0 * 2).max(least) };
        if self.0 > most {
            self.0 = most;
            return answered.notified().await;
        }
        sleep(self.0).await;
    }
}

impl Bridge {
    /// Shakes hands, over the older transport if the server does not know the newer. Returns the server's reply.
    pub(super) async fn open(self: &Arc<Self>, id: &str, line: Bytes) -> Result<Bytes, Miss> {
        let opening = Some((id.to_owned(), line.clone()));
        let mut session = Arc::new(Session { opening: opening.clone(), ..Session::default() });
        let reply = match self.exchange(&session, id, line.clone()).await {
            Err(Miss::Status(status, body))
                if matches!(status.as_u16(), 400 | 404 | 405) && !is_stateless(&body) =>
            {
                session = match timeout(ENDPOINT_TIME, self.open_older(opening)).await {
                    Ok(Ok(older)) => older,
                    Ok(Err(Miss::Other(why))) => return Err(why.into()),
                    _ => return Err(Miss::Status(status, body)),
                };
                self.exchange(&session, id, line).await
            }
            Err(Miss::Status(status, body))
                if status.is_server_error() || status == StatusCode::FORBIDDEN =>
            {
                Err(self.access.describe(status, &body).into())
            }
            reply => reply,
        };
        let result = reply.as_ref().ok().and_then(|reply| Object::from_bytes(reply)?.object("result"));
        match result.and_then(|result| result.string("protocolVersion")?.try_into().ok()) {
            Some(version) => {
                let _ = session.version.set(version);
                std::mem::replace(&mut *lock(&self.session), session).is_over.send_replace(true)
            }
            None => session.is_over.send_replace(true),
        };
        reply
    }

    async fn open_older(self: &Arc<Self>, opening: Option<(String, Bytes)>) -> Result<Arc<Session>, Miss> {
        let mut events = self.get(HeaderMap::new(), Place::default()).await?;
        let endpoint = loop {
            let event = events.next().await?.ok_or(Miss::Status(StatusCode::NOT_FOUND, Bytes::new()))?;
            if event.name == "endpoint" {
                break self.url.join(String::from_utf8_lossy(&event.data).trim()).ok();
            }
        };
        let Some(endpoint) = endpoint.filter(|endpoint| endpoint.origin() == self.url.origin()) else {
            return Err("the server wants its messages sent to another origin, which Quiver refuses"
                .to_owned()
                .into());
        };
        let session = Arc::new(Session { endpoint: Some(endpoint), opening, ..Session::default() });
        let (bridge, held) = (self.clone(), session.clone());
        tokio::spawn(async move {
            tokio::select! {
                _ = bridge.follow(&mut events) => held.is_over.send_modify(|is_over| *is_over = true),
                () = held.ended() => {}
            }
        });
        Ok(session)
    }

    /// Ends the handshake, and listens for what the server says unasked.
    pub(super) async fn begin(self: &Arc<Self>, session: &Arc<Session>) {
        self.notify(session, INITIALIZED.into()).await;
        if session.endpoint.is_none() {
            let (bridge, session) = (self.clone(), session.clone());
            tokio::spawn(async move {
                tokio::select! {
                    () = bridge.listen(&session) => {}
                    () = session.ended() => {}
                }
            });
        }
    }

    async fn listen(&self, session: &Session) {
        let (mut pause, mut is_first) = (Pause::default(), true);
        loop {
            let since = Instant::now();
            match self.get(session.headers(), Place::default()).await {
                Ok(mut events) => {
                    if !is_first {
                        self.doubt_tools().await;
                    }
                    let _ = self.follow(&mut events).await;
                }
                // 409 says that the server has yet to notice the end of the last stream.
                Err(Miss::Status(status, _))
                    if status.is_client_error() && status != StatusCode::CONFLICT =>
                {
                    return;
                }
                Err(_) => {}
            }
            is_first = false;
            pause.after(since, &self.answered).await;
        }
    }

    /// A request is sent again only if the server has said that it did not take it in.
    pub(super) async fn ask_in_session(self: &Arc<Self>, id: &str, line: Bytes) -> Result<Bytes, Miss> {
        let session = {
            let _turn = self.renewing.lock().await;
            self.session()
        };
        if !*session.is_over.borrow() {
            match self.exchange(&session, id, line.clone()).await {
                Err(Miss::Status(status, body)) if session.is_forgotten(status, &body) => {}
                reply => return reply,
            }
        }
        // In a task of its own, so that a cancelled call leaves no handshake half done.
        let renewed =
            tokio::spawn(self.clone().renew(session)).await.map_err(|error| error.to_string())??;
        self.exchange(&renewed, id, line).await
    }

    async fn renew(self: Arc<Self>, old: Arc<Session>) -> Result<Arc<Session>, Miss> {
        let _turn = self.renewing.lock().await;
        if let Some((id, line)) = old.opening.as_ref().filter(|_| Arc::ptr_eq(&old, &self.session())) {
            let opened = timeout(HANDSHAKE_TIME, self.open(id, line.clone())).await;
            opened.map_err(|_| "the server did not answer a new handshake".to_owned())??;
            if Arc::ptr_eq(&old, &self.session()) {
                return Err("the server forgot its session, and refused a new one".to_owned().into());
            }
            self.begin(&self.session()).await;
            self.doubt_tools().await;
        }
        Ok(self.session())
    }
}

/// Whether an error is one that only a server without a handshake gives.
fn is_stateless(body: &[u8]) -> bool {
    let code = Object::from_bytes(body).and_then(|reply| reply.object("error")?.get("code"));
    matches!(code, Some("-32020" | "-32021" | "-32022" | "-32601"))
}
