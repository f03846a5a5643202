//! TLS, to a site and from a program whose site we stand in for.

use std::sync::Arc;

use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName, pem::PemObject},
};
use tokio::time::timeout;
use tokio_rustls::{TlsAcceptor, TlsConnector, client::TlsStream};
use wire::{credential::Front, site::Host};

use crate::{
    dial::{CONNECT_TIME, Target},
    gate::Trouble,
    outward::Outward,
};

/// Starts TLS, and checks that the certificate is for `named`.
pub(crate) async fn secure(
    tls: &Result<TlsConnector, String>,
    named: &Host,
    target: &Target,
    outward: Outward,
) -> Result<TlsStream<Outward>, Trouble> {
    let tunnel = outward.tunnel.clone();
    let secured = async {
        let name = match named {
            Host::Address(address) => ServerName::from(*address),
            Host::Name(name) => ServerName::try_from(name.clone()).map_err(|error| error.to_string())?,
        };
        let handshake = timeout(CONNECT_TIME, tls.clone()?.connect(name, outward)).await;
        handshake
            .map_err(|_| "no TLS handshake in time".to_owned())?
            .map_err(|error| format!("{error}; a CA of your own must be in SSL_CERT_FILE when Quiver starts"))
    };
    secured.await.map_err(|cause| tunnel.fail(target.unreachable(cause)))
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds in seconds and needs no CMake"
)]
pub fn connector(certificates: &str) -> Result<TlsConnector, String> {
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

#[expect(deprecated, reason = "the same provider as for outward connections")]
pub(crate) fn acceptor(front: &Front) -> Result<TlsAcceptor, rustls::Error> {
    let chain = vec![CertificateDer::from(front.certificate.clone())];
    let config = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivatePkcs8KeyDer::from(front.key.clone()).into())?;
    Ok(Arc::new(config).into())
}
