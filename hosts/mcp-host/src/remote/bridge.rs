//! Carries each message of the host to the server, and what the server says back.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use hyper::{Method, StatusCode};
use tokio::{
    io::AsyncRead,
    sync::{Notify, mpsc, oneshot},
    task::AbortHandle,
    time::{Instant, sleep, timeout},
};
use url::Url;
use wire::{
    json::{self, Object, quote},
    limits::MESSAGE_BYTES,
    lines::{Line, Lines},
};

use super::{
    FAIL,
    access::Access,
    events::{Events, Place},
    http::{self, Response},
    mirror::{self, Mirrors},
    session::{Pause, Session},
};
use crate::lock;

const NOTICE_TIME: Duration = Duration::from_secs(10);
const ERROR_BYTES: usize = 64 << 10;
/// How often a reply's stream is taken up again without anything new on it.
const RESUMPTIONS: usize = 5;
const RESUME_PAUSE: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(30));
const LIST_CHANGED: &str = r#"{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}"#;

pub(super) struct Bridge {
    pub(super) url: Url,
    pub(super) access: Arc<Access>,
    pub(super) session: Mutex<Arc<Session>>,
    /// Held while a session is replaced.
    pub(super) renewing: tokio::sync::Mutex<()>,
    /// A request has been answered, so the server is there.
    pub(super) answered: Notify,
    out: mpsc::Sender<Bytes>,
    mirrors: Mutex<Mirrors>,
    waiting: Mutex<HashMap<String, oneshot::Sender<Bytes>>>,
}

/// Why a request has no reply.
pub(super) enum Miss {
    /// The server did not take it in. It gave this status and body.
    Status(StatusCode, Bytes),
    Other(String),
}

impl From<String> for Miss {
    fn from(why: String) -> Self {
        Self::Other(why)
    }
}

/// Some servers send a number back as a string.
fn key(id: &str) -> String {
    id.trim_matches('"').into()
}

impl Bridge {
    pub(super) fn new(url: Url, access: Arc<Access>, out: mpsc::Sender<Bytes>) -> Self {
        let (session, renewing, answered, mirrors, waiting) = Default::default();
        Self { url, access, session, renewing, answered, out, mirrors, waiting }
    }

    pub(super) async fn serve(self: &Arc<Self>, mut lines: Lines<impl AsyncRead + Unpin>) -> io::Result<()> {
        let mut running = HashMap::<String, AbortHandle>::new();
        while let Some(line) = lines.next().await? {
            running.retain(|_, task| !task.is_finished());
            let line = match line {
                Line::Whole(line) => line,
                Line::TooLong(outline) => {
                    let why = Miss::Other(wire::lines::over_limit("the request"));
                    self.say(self.error(&outline.id.unwrap_or_default().to_string(), why)).await;
                    continue;
                }
            };
            let Some(message) = Object::from_bytes(&line) else { continue };
            let (bridge, session, copy) = (self.clone(), self.session(), line.clone());
            match (message.string("method"), message.get("id")) {
                (Some(method), Some(id)) => {
                    let task = tokio::spawn(bridge.request(method, id.into(), copy));
                    running.insert(key(id), task.abort_handle());
                }
                // The requests that follow must not overtake it.
                (Some(method), None) if method == "notifications/initialized" => self.begin(&session).await,
                _ => {
                    let cancelled = message.object("params").and_then(|params| params.get("requestId"));
                    cancelled.and_then(|id| running.remove(&key(id))).inspect(|task| task.abort());
                    // Without a handshake, the closed connection says it all.
                    if session.is_open() {
                        tokio::spawn(async move { bridge.notify(&session, copy).await });
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn session(&self) -> Arc<Session> {
        lock(&self.session).clone()
    }

    async fn say(&self, line: impl Into<Bytes>) {
        let _ = self.out.send(line.into()).await;
    }

    /// Makes the host list the tools again, after a time in which a notice may have been missed.
    pub(super) async fn doubt_tools(&self) {
        self.say(LIST_CHANGED).await;
    }

    async fn request(self: Arc<Self>, method: String, id: String, line: Bytes) {
        let is_stateless =
            Object::from_bytes(&line).is_some_and(|message| mirror::version(&message).is_some());
        let reply = match method.as_str() {
            "initialize" => match self.open(&id, line).await {
                Err(Miss::Other(why)) => return self.say(format!("{FAIL}{why}")).await,
                reply => reply,
            },
            "subscriptions/listen" => self.subscribe(&id, line).await,
            _ if is_stateless => self.exchange(&Session::default(), &id, line).await,
            _ => self.ask_in_session(&id, line).await,
        };
        let reply = match reply {
            Ok(reply) if is_stateless && method == "tools/list" => {
                lock(&self.mirrors).learn(&reply).unwrap_or(reply)
            }
            Ok(reply) => reply,
            Err(miss) => return self.say(self.error(&id, miss)).await,
        };
        self.answered.notify_waiters();
        self.say(reply).await;
    }

    /// The server's own JSON-RPC error if it gave one, which often lacks the id, and otherwise ours.
    fn error(&self, id: &str, miss: Miss) -> String {
        let ours = |why: &str| format!(r#"{{"code":-32000,"message":{}}}"#, quote(why));
        let error = match miss {
            Miss::Other(why) => ours(&why),
            Miss::Status(status, body) => Object::from_bytes(&body)
                .and_then(|reply| reply.get("jsonrpc").and(reply.get("error")))
                .filter(|error| error.starts_with('{'))
                .map_or_else(|| ours(&self.access.describe(status, &body)), String::from),
        };
        format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#)
    }

    /// Listens again whenever the stream ends, until the server refuses.
    async fn subscribe(&self, id: &str, line: Bytes) -> Result<Bytes, Miss> {
        let mut pause = Pause::default();
        loop {
            let since = Instant::now();
            match self.exchange(&Session::default(), id, line.clone()).await {
                Ok(reply) if Object::from_bytes(&reply).is_some_and(|it| it.get("error").is_some()) => {
                    return Ok(reply);
                }
                Err(Miss::Status(status, body)) if status.is_client_error() => {
                    return Err(Miss::Status(status, body));
                }
                _ => pause.after(since, &self.answered).await,
            }
            self.doubt_tools().await;
        }
    }

    pub(super) async fn notify(&self, session: &Session, line: Bytes) {
        let _ = timeout(NOTICE_TIME, self.post(session, line)).await;
    }

    async fn post(&self, session: &Session, line: Bytes) -> Result<Response, Miss> {
        let mut headers = session.headers();
        headers.extend(http::message_headers());
        if let Some(message) = Object::from_bytes(&line) {
            headers.extend(lock(&self.mirrors).headers(&message));
        }
        let url = session.endpoint.as_ref().unwrap_or(&self.url);
        successful(self.access.send(Method::POST, url, headers, line).await?).await
    }

    /// Opens the stream on which the server speaks unasked, or takes up another where it broke off.
    pub(super) async fn get(&self, mut headers: hyper::HeaderMap, place: Place) -> Result<Events, Miss> {
        headers.extend(http::headers([("accept", "text/event-stream")]));
        if let Some(id) = place.id.as_deref().and_then(|id| id.try_into().ok()) {
            headers.insert("last-event-id", id);
        }
        let response =
            successful(self.access.send(Method::GET, &self.url, headers, Bytes::new()).await?).await?;
        match http::is_stream(&response) {
            true => Ok(Events::new(response.into_body(), place)),
            false => Err(Miss::Status(StatusCode::METHOD_NOT_ALLOWED, Bytes::new())),
        }
    }

    /// Sends one request, and returns its reply from whichever stream brings it.
    pub(super) async fn exchange(&self, session: &Session, id: &str, line: Bytes) -> Result<Bytes, Miss> {
        let (sender, mut reply) = oneshot::channel();
        {
            let mut waiting = lock(&self.waiting);
            waiting.retain(|_, waiter| !waiter.is_closed());
            waiting.insert(key(id), sender);
        }
        let miss = tokio::select! {
            biased;
            Ok(reply) = &mut reply => return Ok(reply),
            Err(miss) = self.carry(session, line) => miss,
        };
        reply.try_recv().map_err(|_| miss)
    }

    /// Returns only when nothing more can come for this request.
    async fn carry(&self, session: &Session, line: Bytes) -> Result<std::convert::Infallible, Miss> {
        let cut = || {
            Miss::Other(
                "the connection ended before the server replied; the call may have been carried out".into(),
            )
        };
        let response = self.post(session, line).await?;
        session.learn_id(&response);
        if session.endpoint.is_some() {
            session.ended().await;
            return Err(cut());
        }
        if !http::is_stream(&response) {
            let (status, body) = (response.status(), http::read(response, MESSAGE_BYTES).await?);
            self.hear(body.clone()).await;
            let what = self.access.describe(status, &body[..body.len().min(ERROR_BYTES)]);
            return Err(format!("{what}, which is no MCP reply; check the URL").into());
        }
        let (mut events, mut last, mut barren) =
            (Events::new(response.into_body(), Place::default()), None, 0);
        loop {
            self.follow(&mut events).await?;
            let place = events.place();
            barren = if place.id == last { barren + 1 } else { 0 };
            if place.id.is_none() || barren == RESUMPTIONS || !session.is_open() {
                return Err(cut());
            }
            last = place.id.clone();
            sleep(place.retry.unwrap_or(Duration::from_secs(1)).clamp(RESUME_PAUSE.0, RESUME_PAUSE.1)).await;
            events = self.get(session.headers(), place).await.map_err(|_| cut())?;
        }
    }

    pub(super) async fn follow(&self, events: &mut Events) -> Result<(), String> {
        while let Some(event) = events.next().await? {
            if event.name.is_empty() && self.hear(event.data).await {
                // The one who waits for this reply goes first, and may end the stream.
                tokio::task::yield_now().await;
            }
        }
        Ok(())
    }

    /// Hands each reply to its request, and all else to the host. Returns whether there was a reply.
    async fn hear(&self, data: Bytes) -> bool {
        let Ok(text) = str::from_utf8(&data) else { return false };
        let batch = text.trim_start().starts_with('[').then(|| json::items(text)).flatten();
        let mut replied = false;
        for text in batch.unwrap_or_else(|| vec![text]) {
            let Some(message) = Object::parse(text) else { continue };
            let line = data.slice_ref(text.as_bytes());
            match (message.get("method"), message.get("id")) {
                (Some(_), _) => self.say(line).await,
                (None, Some(id)) => {
                    replied |= lock(&self.waiting).remove(&key(id)).is_some_and(|it| it.send(line).is_ok())
                }
                (None, None) => {}
            }
        }
        replied
    }
}

async fn successful(response: Response) -> Result<Response, Miss> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let body = timeout(NOTICE_TIME, http::read(response, ERROR_BYTES)).await;
    Err(Miss::Status(status, body.ok().and_then(Result::ok).unwrap_or_default()))
}
