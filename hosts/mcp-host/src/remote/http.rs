//! HTTP from inside a sandbox: through the card's proxy, or straight to a port of its own loopback.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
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
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, ServerName, pem::PemObject},
};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpStream,
    time::{Instant, sleep, timeout},
};
use tokio_rustls::TlsConnector;
use url::{Origin, Position, Url};
use wire::{
    plan::PROXY_PORT,
    site::{Host, Rule},
    text::size,
};

use crate::server::excerpt;

pub(super) type Response = hyper::Response<Incoming>;
type Connection = SendRequest<Full<Bytes>>;

const CONNECT_TIME: Duration = Duration::from_secs(20);
/// Shorter than servers keep an idle connection, so that no request meets one as it closes.
const IDLE_TIME: Duration = Duration::from_secs(3);
const REDIRECTS: usize = 5;
const PROXY_HEAD_BYTES: usize = 16 << 10;
const AGENT: &str = concat!("quiver/", env!("CARGO_PKG_VERSION"));

#[derive(Clone)]
pub(crate) struct Client(Arc<Shared>);

struct Shared {
    certificates: fn() -> String,
    tls: OnceLock<Result<TlsConnector, String>>,
    idle: Mutex<Vec<(Origin, Instant, Connection)>>,
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Client {
    pub(super) fn new(certificates: fn() -> String) -> Self {
        Self(Arc::new(Shared { certificates, tls: OnceLock::new(), idle: Mutex::default() }))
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
        let stream = if site.host.is_loopback() { loopback(site).await? } else { tunnel(site).await? };
        stream.set_nodelay(true)?;
        if url.scheme() == "http" {
            return speak(stream).await;
        }
        let name = match &site.host {
            Host::Address(address) => ServerName::from(*address),
            Host::Name(name) => ServerName::try_from(name.clone()).map_err(io::Error::other)?,
        };
        let tls = self.0.tls.get_or_init(|| connector(&(self.0.certificates)())).clone();
        let secured =
            tls.map_err(io::Error::other)?.connect(name, stream).await.map_err(|error| {
                match error.kind() {
                    io::ErrorKind::InvalidData => io::Error::other(format!(
                        "{error}; a CA of your own must be in SSL_CERT_FILE when Quiver starts"
                    )),
                    _ => error,
                }
            })?;
        speak(secured).await
    }
}

async fn speak(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> io::Result<Connection> {
    let (requests, connection) = http1::handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
    tokio::spawn(connection);
    Ok(requests)
}

pub(super) async fn loopback(site: &Rule) -> io::Result<TcpStream> {
    let at = |address| SocketAddr::new(address, site.port.unwrap_or(80));
    TcpStream::connect(&site.host.literal_addresses().into_iter().map(at).collect::<Vec<_>>()[..]).await
}

async fn tunnel(site: &Rule) -> io::Result<TcpStream> {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, PROXY_PORT)).await?;
    stream.write_all(format!("CONNECT {site} HTTP/1.1\r\nHost: {site}\r\n\r\n").as_bytes()).await?;
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && head.len() < PROXY_HEAD_BYTES {
        head.push(stream.read_u8().await?);
    }
    let head = String::from_utf8_lossy(&head);
    match head.lines().next().unwrap_or_default().splitn(3, ' ').collect::<Vec<_>>()[..] {
        [_, "200", ..] => Ok(stream),
        [.., reason] => {
            let own = format!("cannot reach {site}: ");
            Err(io::Error::other(reason.trim_start_matches("Quiver: ").trim_start_matches(&own).to_owned()))
        }
        [] => Err(io::ErrorKind::InvalidData.into()),
    }
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds in seconds and needs no CMake"
)]
fn connector(certificates: &str) -> Result<TlsConnector, String> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(certificates.as_bytes()).flatten());
    if roots.is_empty() {
        return Err("no trusted certificates were found; install ca-certificates or set SSL_CERT_FILE".into());
    }
    let config = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?;
    Ok(Arc::new(config.with_root_certificates(roots).with_no_client_auth()).into())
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
