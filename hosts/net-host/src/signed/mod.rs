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
use hyper::{Response, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivatePkcs8KeyDer},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};
use tokio_rustls::{TlsAcceptor, TlsConnector};
use wire::{credential::Front, host::Network};

use crate::{
    dial::{Caller, Target},
    headers::{HEAD_BYTES, HEAD_TIME},
    service::connector,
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
        let served = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_TIME)
            .max_header_size(HEAD_BYTES)
            .title_case_headers(true)
            .auto_date_header(false)
            .serve_connection(TokioIo::new(&mut secured), service_fn(respond))
            .await;
        match served {
            Err(error) if !error.is_parse() && !error.is_timeout() => Err(io::Error::other(error)),
            _ => secured.flush().await,
        }
    }
}

#[expect(deprecated, reason = "the same provider as for outward connections")]
fn acceptor(front: &Front) -> Result<TlsAcceptor, rustls::Error> {
    let chain = vec![CertificateDer::from(front.certificate.clone())];
    let config = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivatePkcs8KeyDer::from(front.key.clone()).into())?;
    Ok(Arc::new(config).into())
}
