//! Connections from inside a sandbox: through the card's proxy, or straight to a port of its own loopback.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::OnceLock,
};

use rustls::pki_types::ServerName;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tokio_rustls::{TlsConnector, client::TlsStream};
use wire::{
    plan::PROXY_PORT,
    site::{Host, Rule},
};

const PROXY_HEAD_BYTES: usize = 16 << 10;

/// Reads the certificates that the user trusts, and makes a connector of them.
pub type Trust = fn() -> Result<TlsConnector, String>;

/// It reads the certificates at its first use.
pub(super) struct Tls {
    trust: Trust,
    connector: OnceLock<Result<TlsConnector, String>>,
}

impl Tls {
    pub(super) fn new(trust: Trust) -> Self {
        Self { trust, connector: OnceLock::new() }
    }

    pub(super) async fn secure(&self, host: &Host, stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        let name = match host {
            Host::Address(address) => ServerName::from(*address),
            Host::Name(name) => ServerName::try_from(name.clone()).map_err(io::Error::other)?,
        };
        let tls = self.connector.get_or_init(self.trust).clone();
        tls.map_err(io::Error::other)?.connect(name, stream).await.map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData => io::Error::other(format!(
                "{error}; a CA of your own must be in SSL_CERT_FILE when Quiver starts"
            )),
            _ => error,
        })
    }
}

pub(super) async fn plain(site: &Rule) -> io::Result<TcpStream> {
    let stream = if site.host.is_loopback() { loopback(site).await? } else { tunnel(site).await? };
    stream.set_nodelay(true)?;
    Ok(stream)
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
