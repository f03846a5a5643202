//! The listeners inside a sandbox, and the net-host that is started when one of them is first used.

use std::{
    collections::{BTreeMap, BTreeSet},
    future::poll_fn,
    io::ErrorKind,
    net::{Ipv4Addr, SocketAddr},
    os::fd::AsFd,
    sync::Arc,
    task::Poll,
    time::Duration,
};

use confine::Sandbox;
use rustix::event::{PollFd, PollFlags, Timespec};
use tokio::{
    net::unix::pipe,
    sync::{mpsc, oneshot, watch},
};
use wire::{
    canvas::Card,
    credential::Front,
    host::{Channel, Down, HeldSecret},
    ids::Name,
    link::Frame,
    plan::PROXY_PORT,
    site::Host,
};

use super::{Post, link::Link};
use crate::vault::Secrets;

/// Between two starts of net-host, and between two tries at a port that it has yet to let go of.
const PAUSE: Duration = Duration::from_millis(100);

type Loopbacks = BTreeMap<SocketAddr, Host>;
pub(super) type Sockets = BTreeMap<std::path::PathBuf, Channel>;

/// Dropping this ends the net-host.
pub(super) struct Network {
    /// `None` asks it to end.
    orders: mpsc::UnboundedSender<Option<(Loopbacks, Sockets, oneshot::Sender<()>)>>,
    ports: watch::Receiver<BTreeSet<u16>>,
}

struct Gate {
    post: Post,
    name: Name,
    sandbox: Arc<Sandbox>,
    secrets: Arc<Secrets>,
    held: Vec<HeldSecret>,
    fronts: Vec<Front>,
    /// The kernel only waits for these to be readable, which tokio's pipe type can do without accepting.
    listeners: BTreeMap<SocketAddr, (Channel, pipe::Receiver)>,
    /// These stay when their arrow goes, so that each later try is refused and logged.
    sockets: BTreeMap<std::path::PathBuf, (Channel, pipe::Receiver)>,
    ports: watch::Sender<BTreeSet<u16>>,
    host: Option<Link>,
}

impl Network {
    pub(super) async fn open(
        post: &Post,
        card: &Card,
        sandbox: Arc<Sandbox>,
        secrets: Arc<Secrets>,
        fronts: Vec<Front>,
    ) -> Result<Self, String> {
        let (post, name, ports) = (post.clone(), card.name.clone(), watch::Sender::default());
        let mut gate = Gate {
            post,
            name,
            sandbox,
            secrets,
            held: Vec::new(),
            fronts,
            listeners: BTreeMap::new(),
            sockets: BTreeMap::new(),
            ports,
            host: None,
        };
        gate.listen((Ipv4Addr::LOCALHOST, PROXY_PORT).into(), Channel::Proxy).await?;
        for (port, secret, service) in card.spec.program.iter().flat_map(policy::plan::services) {
            gate.listen((Ipv4Addr::LOCALHOST, port).into(), Channel::Service(gate.held.len())).await?;
            let value = gate.secrets.values.get(&secret.name).cloned().unwrap_or_default();
            gate.held.push(HeldSecret {
                placeholder: policy::plan::placeholder(secret),
                value,
                service: service.clone(),
            });
        }
        let ((orders, mut inbox), ports) = (mpsc::unbounded_channel(), gate.ports.subscribe());
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    order = inbox.recv() => match order {
                        Some(Some((ports, sockets, _ticket))) => {
                            gate.set_loopbacks(ports).await;
                            gate.add_sockets(sockets).await;
                        }
                        _ => break,
                    },
                    () = gate.next_event() => gate.toggle_host().await,
                }
            }
            if let Some(host) = gate.host {
                host.close().await;
            }
        });
        Ok(Self { orders, ports })
    }

    pub(super) async fn set_listeners(&self, ports: Loopbacks, sockets: Sockets) {
        let (ticket, done) = oneshot::channel();
        let _ = self.orders.send(Some((ports, sockets, ticket)));
        let _ = done.await;
    }

    pub(super) fn has_port(&self, port: u16) -> bool {
        self.ports.borrow().contains(&port)
    }

    pub(super) async fn close(&self) {
        let _ = self.orders.send(None);
        self.orders.closed().await;
    }
}

impl Gate {
    async fn listen(&mut self, address: SocketAddr, channel: Channel) -> Result<(), String> {
        let listener = self.sandbox.listen(address).await.map_err(|error| error.to_string())?;
        let listener =
            pipe::Receiver::from_owned_fd_unchecked(listener).map_err(|error| error.to_string())?;
        self.listeners.insert(address, (channel, listener));
        self.ports.send_modify(|ports| _ = ports.insert(address.port()));
        self.give(|at| at == address);
        Ok(())
    }

    /// Hands some listeners to the net-host, if it runs. The kernel keeps them too, for the next one.
    fn give(&self, test: impl Fn(SocketAddr) -> bool) {
        self.hand_over(self.listeners.iter().filter(|(address, _)| test(**address)).map(|(_, held)| held));
    }

    fn hand_over<'a>(&self, listeners: impl IntoIterator<Item = &'a (Channel, pipe::Receiver)>) {
        for (channel, listener) in listeners {
            if let (Some(host), Ok(copy)) = (&self.host, listener.as_fd().try_clone_to_owned()) {
                host.outbox.push(Frame::with_descriptors(Down::Give(channel.clone()), vec![copy]));
            }
        }
    }

    async fn add_sockets(&mut self, mut wanted: Sockets) {
        wanted.retain(|path, _| !self.sockets.contains_key(path));
        for (path, channel) in wanted {
            let made = self.sandbox.listen_at(&path).await.map_err(|error| error.to_string());
            match made
                .and_then(|it| pipe::Receiver::from_owned_fd_unchecked(it).map_err(|error| error.to_string()))
            {
                Ok(listener) => {
                    self.sockets.insert(path.clone(), (channel, listener));
                    self.hand_over(self.sockets.get(&path));
                }
                Err(reason) => {
                    self.remark(format!("{} cannot appear inside: {reason}", path.display())).await
                }
            }
        }
    }

    async fn set_loopbacks(&mut self, wanted: Loopbacks) {
        let is_stale = |address: &SocketAddr, (channel, _): &mut (Channel, _)| {
            matches!(channel, Channel::Loopback { .. }) && !wanted.contains_key(address)
        };
        let stale: BTreeSet<_> =
            self.listeners.extract_if(.., is_stale).map(|(address, _)| address.port()).collect();
        for port in stale {
            if let Some(host) = &self.host {
                host.outbox.push(Down::Give(Channel::DropLoopback { port }));
            }
            self.give(|address| address.port() == port);
        }
        self.ports.send_replace(self.listeners.keys().map(SocketAddr::port).collect());

        for (address, host) in wanted {
            // The site may spell the host differently now; every spelling is decided alike.
            if matches!(self.listeners.get(&address), Some((Channel::Loopback { .. }, _))) {
                continue;
            }
            let channel = Channel::Loopback { host: host.clone(), port: address.port() };
            let mut opened = self.listen(address, channel.clone()).await;
            if opened.is_err() && self.host.is_some() {
                tokio::time::sleep(PAUSE).await;
                opened = self.listen(address, channel).await;
            }
            // `localhost` works without its IPv6 half.
            if let (Err(reason), false) = (opened, address.is_ipv6() && matches!(host, Host::Name(_))) {
                self.remark(format!("the site {address} cannot appear at that port inside: {reason}")).await;
            }
        }
    }

    /// Resolves when the net-host has ended, or when there is none and a connection waits.
    async fn next_event(&mut self) {
        if let Some(host) = &mut self.host {
            host.ended().await;
            return;
        }
        poll_fn(|context| {
            for (_, listener) in self.listeners.values().chain(self.sockets.values()) {
                // The connection that made it ready may have been taken by the last net-host.
                let probe = || match rustix::event::poll(
                    &mut [PollFd::new(listener, PollFlags::IN)],
                    Some(&Timespec::default()),
                ) {
                    Ok(0) => Err(ErrorKind::WouldBlock.into()),
                    _ => Ok(()),
                };
                while let Poll::Ready(Ok(())) = listener.poll_read_ready(context) {
                    if listener.try_io(probe).is_ok() {
                        return Poll::Ready(());
                    }
                }
            }
            Poll::Pending
        })
        .await;
    }

    async fn toggle_host(&mut self) {
        if let Some(host) = self.host.take() {
            host.close().await;
            return tokio::time::sleep(PAUSE).await;
        }
        let mut network = self.post.shared.network.clone();
        network.secrets = self.held.clone();
        network.fronts = self.fronts.clone();
        if !self.fronts.is_empty() || self.held.iter().any(|secret| secret.service.tls) {
            let read = self.post.shared.certificates;
            network.certificates = crate::blocking(move || Ok(read())).await.unwrap_or_default();
        }
        match Link::open_net(&self.post, self.name.clone(), network, self.secrets.clone()).await {
            Ok(host) => {
                self.host = Some(host);
                self.give(|_| true);
                self.hand_over(self.sockets.values());
            }
            Err(reason) => {
                self.remark(format!("its proxy cannot start: {reason}")).await;
                tokio::time::sleep(PAUSE).await;
            }
        }
    }

    async fn remark(&self, remark: String) {
        let card = self.post.card;
        self.post.shared.router.run(move |router| router.remark(card, &remark)).await;
    }
}
