//! The one way out: ask the kernel, resolve once, check the addresses, and dial one that was checked.

use std::{
    fmt, io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::{sleep, timeout},
};
use wire::{address, site::Host};

use crate::{
    gate::{Cut, Gate, Trouble, Tunnel, Way},
    headers::HEAD_BYTES,
    outward::{self, Outward, Peer},
    signed::Signed,
    socks,
    upstream::{Protocol, Upstream, Upstreams},
};

/// For resolving, connecting and the upstream proxy's answer together, and again for a TLS handshake.
pub(crate) const CONNECT_TIME: Duration = Duration::from_secs(30);
/// How long an address has before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Target {
    pub(crate) host: Host,
    pub(crate) port: u16,
}

/// What a connection is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Traffic {
    /// Plain HTTP requests that we write ourselves.
    Http,
    Opaque,
}

pub(crate) struct Dialer {
    pub(crate) gate: Arc<Gate>,
    upstreams: Upstreams,
    signed: Vec<Arc<Signed>>,
}

/// The dialer, as the task of one client holds it.
#[derive(Clone)]
pub(crate) struct Caller {
    pub(crate) dialer: Arc<Dialer>,
    pub(crate) cut: Cut,
}

impl Caller {
    pub(crate) async fn dial(
        &self,
        target: &Target,
        traffic: Traffic,
        how: &str,
    ) -> Result<Outward, Trouble> {
        let tunnel = self.dialer.gate.ask(target, how.to_owned(), &self.cut).await?;
        self.dial_in(tunnel, target, traffic).await
    }

    /// What ends TLS for this target, if the card started with a token for it.
    pub(crate) fn signed(&self, target: &Target) -> Option<Arc<Signed>> {
        self.dialer.signed.iter().find(|signed| signed.target == *target).cloned()
    }

    pub(crate) async fn dial_in(
        &self,
        tunnel: Arc<Tunnel>,
        target: &Target,
        traffic: Traffic,
    ) -> Result<Outward, Trouble> {
        let reached = timeout(CONNECT_TIME, self.dialer.reach(target, traffic, &tunnel.way)).await;
        match reached.unwrap_or_else(|_| Err(target.unreachable("no answer in time"))) {
            Ok((stream, peer)) => Ok(Outward { stream, tunnel, peer }),
            Err(trouble) => Err(tunnel.fail(trouble)),
        }
    }
}

impl Dialer {
    pub(crate) fn new(gate: Arc<Gate>, upstreams: Upstreams, signed: Vec<Arc<Signed>>) -> Self {
        Self { gate, upstreams, signed }
    }

    async fn reach(
        &self,
        target: &Target,
        traffic: Traffic,
        way: &Way,
    ) -> Result<(TcpStream, Peer), Trouble> {
        if let Some(socket) = crate::lock(&way.socket).take() {
            return Ok((adopt(socket.into()).map_err(|error| target.unreachable(error))?, Peer::Site));
        }
        let checked = async || {
            let found = resolve(&target.host).await.map_err(|error| target.unreachable(error))?;
            permitted(target, found, &way.literal)
        };
        let Some(upstream) = self.upstreams.choose(target, traffic).map_err(Trouble::Failed)? else {
            let stream = connect(checked().await?, target.port).await;
            return Ok((stream.map_err(|error| target.unreachable(error))?, Peer::Site));
        };
        let mut asked = target.clone();
        if way.resolve_here || upstream.protocol == Protocol::Socks || matches!(target.host, Host::Address(_))
        {
            // More proxies can reach IPv4 than IPv6.
            let address = checked().await?.into_iter().min_by_key(IpAddr::is_ipv6);
            asked.host = Host::Address(address.ok_or_else(|| target.unreachable("it has no address"))?);
        }
        // A plain request would carry the name to the proxy again.
        let traffic = if way.resolve_here { Traffic::Opaque } else { traffic };
        through(upstream, &asked, traffic)
            .await
            .map_err(|error| target.unreachable(format!("your proxy {}: {error}", upstream.at)))
    }
}

impl Target {
    pub(crate) fn unreachable(&self, cause: impl fmt::Display) -> Trouble {
        Trouble::Failed(format!("cannot reach {self}: {cause}"))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// `localhost` and the names below it mean the loopback, whatever a name server says.
pub(crate) fn is_local(host: &Host) -> bool {
    host.is_loopback() || host.below_localhost().is_some()
}

/// A connection that the kernel has made.
fn adopt(stream: std::net::TcpStream) -> io::Result<TcpStream> {
    stream.set_nonblocking(true)?;
    let stream = TcpStream::from_std(stream)?;
    outward::arm(&stream)?;
    Ok(stream)
}

async fn resolve(host: &Host) -> io::Result<Vec<IpAddr>> {
    Ok(match host {
        Host::Address(address) => vec![*address],
        Host::Name(_) if is_local(host) => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
        Host::Name(name) => tokio::net::lookup_host((name.as_str(), 0)).await?.map(|at| at.ip()).collect(),
    })
}

/// Those of the addresses that may be dialled, or the refusal if there are none.
fn permitted(target: &Target, found: Vec<IpAddr>, literal: &[IpAddr]) -> Result<Vec<IpAddr>, Trouble> {
    let mut refusal = None;
    let mut allowed = Vec::new();
    for address in found.iter().map(IpAddr::to_canonical) {
        match address::objection(address, literal) {
            None => allowed.push(address),
            Some(what) => refusal = refusal.or(Some((Host::Address(address), what))),
        }
    }
    match refusal {
        Some((address, what)) if allowed.is_empty() => Err(Trouble::Refused(format!(
            "{} leads to {address}, {what}, which a site must name literally; \
             if you mean it, add {address}:{} to the site that lists {0}",
            target.host, target.port
        ))),
        _ => Ok(allowed),
    }
}

/// The resolver's order, with the two families taking turns, so that one that is broken costs little.
fn alternate(addresses: Vec<IpAddr>) -> Vec<IpAddr> {
    let mut seen = [0, 0];
    let mut ranked = Vec::new();
    for address in addresses {
        let count = &mut seen[usize::from(address.is_ipv6())];
        *count += 1;
        ranked.push((*count, address));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, address)| address).collect()
}

async fn connect(addresses: Vec<IpAddr>, port: u16) -> io::Result<TcpStream> {
    let mut waiting = alternate(addresses).into_iter();
    let mut attempts = FuturesUnordered::new();
    let mut first_error = None;
    loop {
        attempts.extend(waiting.next().map(|address| TcpStream::connect(SocketAddr::new(address, port))));
        tokio::select! {
            attempt = attempts.next() => match attempt {
                Some(Ok(stream)) => {
                    outward::arm(&stream)?;
                    rustix::net::sockopt::set_socket_keepalive(&stream, true)?;
                    return Ok(stream);
                }
                Some(Err(error)) => first_error = first_error.or(Some(error)),
                None => return Err(first_error.unwrap_or_else(|| io::Error::other("it has no address"))),
            },
            () = sleep(HEAD_START), if waiting.len() > 0 => {}
        }
    }
}

/// The user chose the proxy, so its own address is not checked.
async fn through(upstream: &Upstream, target: &Target, traffic: Traffic) -> io::Result<(TcpStream, Peer)> {
    let mut stream = connect(resolve(&upstream.at.host).await?, upstream.at.port).await?;
    match upstream.protocol {
        Protocol::Http if traffic == Traffic::Http => {
            let authorization = upstream.authorization().map(TryInto::try_into).transpose();
            return Ok((stream, Peer::Proxy(authorization.map_err(io::Error::other)?)));
        }
        Protocol::Http => ask_to_connect(&mut stream, target, upstream.authorization()).await?,
        Protocol::Socks | Protocol::SocksWithNames => {
            socks::ask_to_connect(&mut stream, target, upstream.login.as_ref()).await?;
        }
    }
    Ok((stream, Peer::Site))
}

async fn ask_to_connect(stream: &mut TcpStream, target: &Target, login: Option<String>) -> io::Result<()> {
    let login = login.map(|value| format!("Proxy-Authorization: {value}\r\n")).unwrap_or_default();
    stream
        .write_all(format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{login}\r\n").as_bytes())
        .await?;
    // Byte by byte, since what follows the head is the site's.
    let mut head = Vec::new();
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        if head.len() == HEAD_BYTES {
            return Err(io::Error::other("its answer is too long"));
        }
        head.push(stream.read_u8().await?);
    }
    let head = String::from_utf8_lossy(&head);
    match head.strip_prefix("HTTP/1.").and_then(|rest| rest.split_whitespace().nth(1)?.parse::<u16>().ok()) {
        Some(200..=299) => Ok(()),
        Some(407) => Err(io::Error::other(crate::upstream::BAD_LOGIN)),
        Some(status) => Err(io::Error::other(format!("it answered {status}"))),
        None => Err(io::Error::other("it does not speak HTTP")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(text: &str) -> Vec<IpAddr> {
        text.split_whitespace().map(|address| address.parse().unwrap()).collect()
    }

    #[test]
    fn only_the_addresses_that_pass_are_dialled() {
        let target = Target { host: "site.test".parse().unwrap(), port: 443 };
        let check = |found, literal| permitted(&target, addresses(found), &addresses(literal));
        assert_eq!(check("10.0.0.1 11.0.0.1 ::1", ""), Ok(addresses("11.0.0.1")));
        assert_eq!(check("10.0.0.1 10.0.0.2", "10.0.0.2"), Ok(addresses("10.0.0.2")));
        let Err(Trouble::Refused(text)) = check("10.0.0.1 ::1", "") else { panic!("allowed") };
        assert!(text.contains("add 10.0.0.1:443 to the site that lists site.test"), "{text}");
    }

    #[test]
    fn address_families_take_turns() {
        assert_eq!(alternate(addresses("::2 ::3 ::4 1.0.0.1")), addresses("::2 1.0.0.1 ::3 ::4"));
    }
}
