//! An HTTP client that keeps its connections for a moment, and stays within one origin.

use std::{
    io,
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::{
    HeaderMap, Method, Request,
    body::Incoming,
    client::conn::http1::{self, SendRequest},
    header::{self, HeaderValue},
};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    time::{Instant, sleep, timeout},
};
use url::{Origin, Position, Url};
use wire::{site::Rule, text::size};

use super::dial::{self, Tls, Trust};
use crate::{lock, server::excerpt};

pub(super) type Response = hyper::Response<Incoming>;
type Connection = SendRequest<Full<Bytes>>;

const CONNECT_TIME: Duration = Duration::from_secs(20);
/// Shorter than servers keep an idle connection, so that no request meets one as it closes.
const IDLE_TIME: Duration = Duration::from_secs(3);
const REDIRECTS: usize = 5;
const AGENT: &str = concat!("quiver/", env!("CARGO_PKG_VERSION"));

#[derive(Clone)]
pub(crate) struct Client(Arc<Shared>);

struct Shared {
    tls: Tls,
    idle: Mutex<Vec<(Origin, Instant, Connection)>>,
}

impl Client {
    pub(super) fn new(trust: Trust) -> Self {
        Self(Arc::new(Shared { tls: Tls::new(trust), idle: Mutex::default() }))
    }

    /// Follows redirects only within the origin, since the headers and the body may hold credentials.
    pub(super) async fn send(
        &self,
        method: Method,
        url: &Url,
        headers: &HeaderMap,
        body: Bytes,
    ) -> Result<Response, String> {
        let mut at = url.clone();
        for _ in 0..=REDIRECTS {
            let response = self.send_once(method.clone(), &at, headers, body.clone()).await?;
            let next = text(&response, "location").and_then(|location| at.join(location).ok());
            match next.filter(|_| matches!(response.status().as_u16(), 301..=303 | 307 | 308)) {
                Some(next) if next.origin() == url.origin() => at = next,
                Some(next) => {
                    let (from, to) =
                        (url.origin().ascii_serialization(), excerpt(&next[..Position::AfterPath]));
                    return Err(format!(
                        "{from} redirects to {to}, and Quiver follows no redirect to another origin; \
                         if you trust that address, add the card with it"
                    ));
                }
                None => return Ok(response),
            }
        }
        Err(format!("the server redirects more than {REDIRECTS} times"))
    }

    async fn send_once(
        &self,
        method: Method,
        url: &Url,
        headers: &HeaderMap,
        body: Bytes,
    ) -> Result<Response, String> {
        let site = super::site(url)?;
        let mut request = Request::builder()
            .method(method)
            .uri(&url[Position::BeforePath..Position::AfterQuery])
            .header(header::HOST, &url[Position::BeforeHost..Position::AfterPort])
            .body(Full::new(body))
            .map_err(|error| error.to_string())?;
        request.headers_mut().extend(headers.clone());
        request.headers_mut().entry(header::USER_AGENT).or_insert(HeaderValue::from_static(AGENT));

        let is_usable = |(origin, _, connection): &mut (_, _, Connection)| {
            *origin == url.origin() && connection.is_ready()
        };
        let kept = lock(&self.0.idle).extract_if(.., is_usable).next();
        let mut connection = match kept {
            Some((.., connection)) => connection,
            None => timeout(CONNECT_TIME, self.connect(url, &site))
                .await
                .unwrap_or_else(|_| Err(io::Error::other("no answer in time")))
                .map_err(|error| format!("cannot reach {site}: {error}"))?,
        };
        let response = connection.send_request(request).await.map_err(|error| {
            format!("{site} gave no answer ({error}); check that it runs, and that an arrow gives the card that site")
        })?;
        let (shared, origin) = (self.0.clone(), url.origin());
        tokio::spawn(async move {
            if connection.ready().await.is_ok() {
                lock(&shared.idle).push((origin, Instant::now(), connection));
                sleep(IDLE_TIME).await;
                lock(&shared.idle).retain(|(_, since, _)| since.elapsed() < IDLE_TIME);
            }
        });
        Ok(response)
    }

    async fn connect(&self, url: &Url, site: &Rule) -> io::Result<Connection> {
        let stream = dial::plain(site).await?;
        if url.scheme() == "http" {
            return speak(stream).await;
        }
        speak(self.0.tls.secure(&site.host, stream).await?).await
    }
}

async fn speak(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> io::Result<Connection> {
    let (requests, connection) = http1::handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
    tokio::spawn(connection);
    Ok(requests)
}

pub(super) fn text<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

pub(super) fn is_stream(response: &Response) -> bool {
    let kind = text(response, "content-type").unwrap_or_default().to_ascii_lowercase();
    response.status().is_success() && kind.starts_with("text/event-stream")
}

pub(super) fn headers<const N: usize>(pairs: [(&'static str, &'static str); N]) -> HeaderMap {
    let pair = |(name, value)| (header::HeaderName::from_static(name), HeaderValue::from_static(value));
    pairs.into_iter().map(pair).collect()
}

/// The headers of every message that is posted to an MCP server.
pub(super) fn message_headers() -> HeaderMap {
    headers([("accept", "application/json, text/event-stream"), ("content-type", "application/json")])
}

/// The whole body, without a byte order mark.
pub(super) async fn read(response: Response, limit: usize) -> Result<Bytes, String> {
    let body = Limited::new(response.into_body(), limit).collect().await.map_err(|error| {
        match error.is::<LengthLimitError>() {
            true => format!("the server's answer is over the size limit of {}", size(limit as u64)),
            false => format!("the server's answer broke off: {error}"),
        }
    });
    let body = body?.to_bytes();
    Ok(if body.starts_with("\u{feff}".as_bytes()) { body.slice(3..) } else { body })
}
