//! An HTTP connection to one site, kept for as long as a client's requests go there.

use std::{io, sync::Arc};

use bytes::Bytes;
use hyper::{
    Request, Response, StatusCode, Uri, Version,
    body::Incoming,
    client::conn::http1,
    header::{self, HeaderValue},
};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::oneshot,
    task::JoinSet,
};

use crate::{
    dial::Target,
    gate::{Trouble, Tunnel},
    headers::HEAD_BYTES,
    outward::{Outward, Peer},
    upstream::BAD_LOGIN,
};

pub(crate) struct Origin {
    pub(crate) target: Target,
    pub(crate) requests: http1::SendRequest<Incoming>,
    /// Held after the site has closed too: its answer may still be on the way to the client.
    tunnel: Arc<Tunnel>,
    peer: Peer,
    /// Dropping it ends the connection. It yields the socket, and what was read ahead, when HTTP is over.
    driver: JoinSet<Option<(Outward, Bytes)>>,
    /// Dropping it tells the driver that HTTP is over.
    speaking: oneshot::Sender<()>,
    answered: bool,
}

/// Why a request got no answer from its site.
pub(crate) enum Unanswered {
    Trouble(Trouble),
    /// The request itself is at fault.
    Bad(String),
    /// The site closed a connection that had been idle. Closing the client's too makes it try again, if
    /// it knows that to be safe.
    Stale,
}

impl From<Trouble> for Unanswered {
    fn from(trouble: Trouble) -> Self {
        Self::Trouble(trouble)
    }
}

/// A connection, with or without TLS.
pub(crate) trait Carrier: AsyncRead + AsyncWrite + Send + Unpin + 'static {
    fn outward(&self) -> &Outward;
    fn into_plain(self) -> Option<Outward>;
}

impl Carrier for Outward {
    fn outward(&self) -> &Outward {
        self
    }

    fn into_plain(self) -> Option<Outward> {
        Some(self)
    }
}

impl Carrier for tokio_rustls::client::TlsStream<Outward> {
    fn outward(&self) -> &Outward {
        self.get_ref().0
    }

    fn into_plain(self) -> Option<Outward> {
        None
    }
}

impl Origin {
    pub(crate) async fn start(target: &Target, carrier: impl Carrier) -> Result<Self, Trouble> {
        let (tunnel, peer) = (carrier.outward().tunnel.clone(), carrier.outward().peer.clone());
        let handshake = http1::Builder::new()
            .max_header_size(HEAD_BYTES)
            .max_buf_size(HEAD_BYTES)
            .preserve_header_case(true)
            .title_case_headers(true)
            .handshake(TokioIo::new(carrier));
        let (requests, connection) =
            handshake.await.map_err(|error| tunnel.fail(target.unreachable(error)))?;
        let (mut driver, (speaking, over)) = (JoinSet::new(), oneshot::channel());
        driver.spawn(async move {
            let mut connection = connection;
            tokio::select! {
                biased;
                _ = over => {}
                ended = std::future::poll_fn(|cx| connection.poll_without_shutdown(cx)) => ended.ok()?,
            }
            let parts = connection.into_parts();
            Some((parts.io.into_inner().into_plain()?, parts.read_buf))
        });
        Ok(Self { target: target.clone(), requests, tunnel, peer, driver, speaking, answered: false })
    }

    /// Sends the request to `path` at this site, whatever its own head says.
    pub(crate) async fn send(
        &mut self,
        mut request: Request<Incoming>,
        path: &str,
        usual_port: u16,
    ) -> Result<Response<Incoming>, Unanswered> {
        let authority = authority(&self.target, usual_port);
        let uri = match &self.peer {
            Peer::Site => path.parse::<Uri>(),
            Peer::Proxy(login) => {
                request.headers_mut().extend(login.clone().map(|login| (header::PROXY_AUTHORIZATION, login)));
                format!("http://{authority}{path}").parse()
            }
        };
        let (Ok(uri), Ok(host)) = (uri, HeaderValue::try_from(authority)) else {
            return Err(Unanswered::Bad("the request's URL is not valid".into()));
        };
        *request.uri_mut() = uri;
        *request.version_mut() = Version::HTTP_11;
        request.headers_mut().insert(header::HOST, host);

        let mut response = match self.requests.send_request(request).await {
            Ok(response) => response,
            Err(error) if self.answered && !error.is_parse() => return Err(Unanswered::Stale),
            Err(error) => return Err(self.fail(error)),
        };
        if matches!(self.peer, Peer::Proxy(_))
            && response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED
        {
            return Err(self.fail(format!("your proxy: {BAD_LOGIN}")));
        }
        self.answered = true;
        *response.version_mut() = Version::HTTP_11;
        Ok(response)
    }

    pub(crate) fn fail(&self, cause: impl std::fmt::Display) -> Unanswered {
        self.tunnel.fail(self.target.unreachable(cause)).into()
    }

    /// The bare socket, and what was read ahead. An answer's body ends where it stands.
    pub(crate) async fn into_socket(mut self) -> io::Result<(Outward, Bytes)> {
        drop(self.speaking);
        let parts = self.driver.join_next().await.and_then(Result::ok).flatten();
        parts.ok_or_else(|| io::ErrorKind::ConnectionAborted.into())
    }
}

/// As `Host` and URLs spell it.
pub(crate) fn authority(target: &Target, usual_port: u16) -> String {
    if target.port == usual_port { target.host.to_string() } else { target.to_string() }
}
