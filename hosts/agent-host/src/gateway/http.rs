//! Streamable HTTP, on one endpoint for our tools and one for strangers'.

use std::{
    collections::VecDeque,
    hash::{BuildHasher, RandomState},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::{
    HeaderMap, Method, Request, StatusCode,
    body::{Body, Incoming},
    header::{ACCEPT, ALLOW, CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE},
};
use rmcp::{
    model::{ErrorData, ProtocolVersion},
    transport::common::http_header::{EVENT_STREAM_MIME_TYPE, JSON_MIME_TYPE},
};
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};
use wire::{
    host::{BUILTIN_PATH, THIRD_PARTY_PATH, Up},
    limits::MESSAGE_BYTES,
    quota::Quota,
};

use super::{
    Gateway,
    calls::Scope,
    catalog::Set,
    dispatch::{Client, is_batch},
    guard, headers,
    hooks::Hooks,
    message::{self, Era, Event, Events, Message},
    response::{self, NOTICE_SILENCE, Response, refusal},
};
use crate::{
    agent::{GATE_EVENT, HOOK_PATH},
    lock,
};

const REPORTS: (u32, Duration) = (20, Duration::from_secs(10));
const BODY_TIMEOUT: Duration = Duration::from_secs(60);
/// So many bodies over `LARGE_BYTES` are read at once.
const LARGE_BODIES: usize = 4;
const LARGE_BYTES: usize = 256 << 10;
/// So many of the sessions that clients ended are remembered, to answer 404.
const ENDED_SESSIONS: usize = 256;
const SESSION_HEADER: &str = "mcp-session-id";
const SESSION_BYTES: usize = 128;

pub(super) struct Endpoints {
    gateway: Gateway,
    hooks: Option<Hooks>,
    reports: Mutex<Quota>,
    large_bodies: Semaphore,
    ended: Mutex<VecDeque<Arc<str>>>,
}

impl Endpoints {
    pub(super) fn new(gateway: Gateway) -> Self {
        let reports = Mutex::new(Quota::new(REPORTS.0, REPORTS.1));
        let hooks = gateway.agent.clone().map(Hooks::new);
        Self { gateway, hooks, reports, large_bodies: Semaphore::new(LARGE_BODIES), ended: Mutex::default() }
    }

    /// Puts a refusal in the log, unless there is a flood of them.
    pub(super) async fn report(&self, reason: String) {
        let reason = lock(&self.reports).admit(Instant::now(), || reason);
        if let Some(reason) = reason {
            let _ = self.gateway.up.send(Up::Refused { op: "request".into(), reason }.into()).await;
        }
    }

    pub(super) async fn handle(&self, request: Request<Incoming>, admitted: &AtomicBool) -> Response {
        let (head, mut body) = request.into_parts();
        let headers = &head.headers;
        let hook = self.hooks.as_ref().zip(head.uri.path().strip_prefix(HOOK_PATH));
        let response = match self
            .admit(if hook.is_some() { BUILTIN_PATH } else { head.uri.path() }, headers)
            .await
        {
            Ok(client) => {
                admitted.store(true, Ordering::Relaxed);
                match (&head.method, hook) {
                    (&Method::POST, Some((_, GATE_EVENT))) if self.gateway.catalog().canvas_mode => {
                        self.report("its own shell and web tools are off in canvas mode".into()).await;
                        refusal(StatusCode::FORBIDDEN, super::OWN_TOOL_REFUSAL)
                    }
                    (&Method::POST, Some((hooks, event))) => match hooks.post(event, &mut body).await {
                        Ok(()) => response::empty(StatusCode::NO_CONTENT),
                        Err((status, why)) => {
                            self.report(why.clone()).await;
                            refusal(status, why)
                        }
                    },
                    (_, Some(_)) => not_allowed("POST"),
                    (&Method::POST, None) => self.post(&client, headers, &mut body).await,
                    (&Method::GET | &Method::DELETE, None) => self.on_session(&client, &head.method, headers),
                    _ => not_allowed("GET, POST, DELETE"),
                }
            }
            Err(response) => *response,
        };
        // Closing a socket with unread input resets it, and the client would never see why.
        if response.status().is_client_error() && !body.is_end_stream() {
            let _ = timeout(BODY_TIMEOUT, async { while let Some(Ok(_)) = body.frame().await {} }).await;
        }
        response
    }

    async fn admit(&self, path: &str, headers: &HeaderMap) -> Result<Client, Box<Response>> {
        let set = match path.trim_end_matches('/') {
            BUILTIN_PATH => Set::Builtin,
            THIRD_PARTY_PATH => Set::ThirdParty,
            _ => {
                let why = format!("the endpoints are {BUILTIN_PATH} and {THIRD_PARTY_PATH}");
                return Err(refusal(StatusCode::NOT_FOUND, why).into());
            }
        };
        if let Err((status, reason)) = guard::check(headers, self.gateway.token.as_deref()) {
            self.report(reason.clone()).await;
            let mut response = refusal(status, reason);
            if status == StatusCode::UNAUTHORIZED {
                response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            }
            return Err(response.into());
        }
        let session = headers.get(SESSION_HEADER).and_then(|id| id.to_str().ok());
        if session
            .is_some_and(|id| id.len() > SESSION_BYTES || lock(&self.ended).iter().any(|it| **it == *id))
        {
            return Err(refusal(StatusCode::NOT_FOUND, "this session has ended; initialize a new one").into());
        }
        Ok(Client { set, scope: session.map_or(Scope::Alone, |id| Scope::Session(id.into())) })
    }

    /// A session id is only a label, so it is as good after a restart. It starts with the digest of the tools
    /// at the time, by which a stream that opens later can tell that it has missed a change.
    fn new_session(&self, set: Set) -> Option<HeaderValue> {
        let random = || RandomState::new().hash_one(self.gateway.calls.number());
        format!("{:016x}-{:016x}{:016x}", self.gateway.catalog().digest(set), random(), random()).parse().ok()
    }

    /// Opens the session's stream of notices, or ends the session.
    fn on_session(&self, client: &Client, method: &Method, headers: &HeaderMap) -> Response {
        match headers::version(headers) {
            Err(why) => return response::last(Event::Rejection(why, None)),
            Ok(version) if version.map(Era::of) == Some(Era::Stateless) => return not_allowed("POST"),
            Ok(_) => {}
        }
        let Scope::Session(session) = &client.scope else { return not_allowed("POST") };
        if method == Method::DELETE {
            self.gateway.calls.cancel_all(&client.scope);
            let mut ended = lock(&self.ended);
            ended.truncate(ENDED_SESSIONS - 1);
            ended.push_front(session.clone());
            return response::empty(StatusCode::OK);
        }
        if !takes_stream(headers) {
            return refusal(StatusCode::NOT_ACCEPTABLE, format!("GET must accept {EVENT_STREAM_MIME_TYPE}"));
        }
        // A notice goes to one stream only, so this one takes the place of the last.
        self.gateway.calls.cancel(&client.scope, "");
        let known = session.split_once('-').and_then(|(digest, _)| u64::from_str_radix(digest, 16).ok());
        response::event_stream(self.gateway.changes(client, None, known.unwrap_or_default()), NOTICE_SILENCE)
    }

    async fn post(&self, client: &Client, headers: &HeaderMap, body: &mut Incoming) -> Response {
        let content_type =
            headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        if !content_type.split(';').next().is_some_and(|it| it.trim().eq_ignore_ascii_case(JSON_MIME_TYPE)) {
            return refusal(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                format!("Content-Type must be {JSON_MIME_TYPE}"),
            );
        }
        let (source, place) = match timeout(BODY_TIMEOUT, self.read(body)).await {
            Ok(Ok(Some(read))) => read,
            Ok(Ok(None)) => {
                let why = message::too_large().message.into_owned();
                self.report(why.clone()).await;
                return refusal(StatusCode::PAYLOAD_TOO_LARGE, why);
            }
            _ => {
                return refusal(
                    StatusCode::REQUEST_TIMEOUT,
                    "the request's body did not arrive whole in time",
                );
            }
        };
        let started = self.start(client, headers, &source).await;
        drop((source, place));
        let (events, method) = match started {
            Ok((Some(events), method)) => (events, method),
            Ok((None, _)) => return response::empty(StatusCode::ACCEPTED),
            Err(rejection) => return response::last(rejection),
        };
        let is_subscription = method == "subscriptions/listen";
        let mut response =
            response::answer(events, takes_stream(headers) || is_subscription, is_subscription).await;
        if method == "initialize"
            && let Some(session) = self.new_session(client.set)
        {
            response.headers_mut().insert(SESSION_HEADER, session);
        }
        response
    }

    /// The body, unless it is past the size limit.
    async fn read(&self, body: &mut Incoming) -> hyper::Result<Option<(Bytes, Option<SemaphorePermit<'_>>)>> {
        let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        let (mut whole, mut place) = (Vec::new(), None);
        while let Some(frame) = body.frame().await {
            let Ok(data) = frame?.into_data() else { continue };
            let length = announced.max(whole.len() + data.len());
            if length > MESSAGE_BYTES {
                return Ok(None);
            }
            if length > LARGE_BYTES && place.is_none() {
                place = self.large_bodies.acquire().await.ok();
            }
            whole.reserve(length - whole.len());
            whole.extend_from_slice(&data);
        }
        Ok(Some((whole.into(), place)))
    }

    /// Acts on the body, and returns what it leads to and its method.
    async fn start(
        &self,
        client: &Client,
        headers: &HeaderMap,
        source: &Bytes,
    ) -> Result<(Option<Events>, String), Event> {
        let reject = |why| Event::Rejection(why, None);
        let text = str::from_utf8(source)
            .map_err(|_| reject(ErrorData::parse_error("the body is not UTF-8", None)))?;
        if is_batch(text) {
            if headers::version(headers).map_err(reject)? > Some(ProtocolVersion::V_2025_03_26.as_str()) {
                return Err(reject(ErrorData::invalid_request(
                    "revisions after 2025-03-26 have no batches",
                    None,
                )));
            }
            return Ok((self.gateway.dispatch_batch(client, source, text).await, String::new()));
        }
        let Some(message) = Message::parse(text)? else { return Ok((None, String::new())) };
        headers::check(headers, &message, &self.gateway.catalog())
            .map_err(|why| Event::Rejection(why, message.id.map(Into::into)))?;
        Ok((self.gateway.dispatch(client, source, &message).await, message.method))
    }
}

fn takes_stream(headers: &HeaderMap) -> bool {
    let mut accepted = headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok());
    accepted.any(|types| types.contains(EVENT_STREAM_MIME_TYPE))
}

fn not_allowed(allowed: &'static str) -> Response {
    let mut response = refusal(StatusCode::METHOD_NOT_ALLOWED, format!("this request must use {allowed}"));
    response.headers_mut().insert(ALLOW, HeaderValue::from_static(allowed));
    response
}
