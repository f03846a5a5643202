//! Sites with a token. TLS ends here, so that the kernel can decide each request and the token can be added.

mod authority;
mod exchange;

use std::{
    convert::Infallible,
    io::{self, Cursor},
    sync::Arc,
};

pub use authority::issue;
use bytes::Bytes;
use hyper::{Response, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};
use tokio_rustls::{TlsAcceptor, TlsConnector};
use wire::{credential::Front, host::Network};

use crate::{
    dial::{Caller, Target},
    headers::HEAD_TIME,
    http,
    tls::{acceptor, connector},
};

/// One host that we stand in for.
pub(crate) struct Signed {
    pub(crate) target: Target,
    inward: TlsAcceptor,
    outward: Result<TlsConnector, String>,
}

impl Signed {
    pub(crate) fn all(network: &Network) -> io::Result<Vec<Arc<Self>>> {
        let outward = std::cell::LazyCell::new(|| connector(&network.certificates));
        let make = |front: &Front| {
            let target = Target { host: front.host.clone(), port: front.port };
            let inward = acceptor(front).map_err(io::Error::other)?;
            Ok(Arc::new(Self { target, inward, outward: (*outward).clone() }))
        };
        network.fronts.iter().map(make).collect()
    }

    /// Serves one client. `early` is what has been read from it already.
    pub(crate) async fn serve(
        &self,
        client: &mut TcpStream,
        early: Bytes,
        caller: &Caller,
    ) -> io::Result<()> {
        let (reader, writer) = client.split();
        let stream = tokio::io::join(Cursor::new(early).chain(reader), writer);
        let mut secured = match timeout(HEAD_TIME, self.inward.accept(stream)).await? {
            Ok(secured) => secured,
            Err(error) => {
                let why = "the program must speak TLS and trust the certificates in SSL_CERT_FILE";
                caller.dialer.gate.report(format!("no TLS for {}: {error}; {why}", self.target)).await;
                return Ok(());
            }
        };
        let respond = |request| {
            Box::pin(async move {
                Ok::<_, Infallible>(self.exchange(request, caller).await.unwrap_or_else(Response::from))
            })
        };
        let served = http::server().serve_connection(TokioIo::new(&mut secured), service_fn(respond)).await;
        match served {
            Err(error) if !error.is_parse() && !error.is_timeout() => Err(io::Error::other(error)),
            _ => secured.flush().await,
        }
    }
}
