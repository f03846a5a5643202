//! One card's only way to the network.
//!
//! The kernel hands over listeners that are inside the card's sandbox. Each connection to one of them is a
//! task that owns all its sockets, and reaches outward only through [`dial::Dialer`], which asks the kernel
//! first. A socket resets when it is dropped, unless its work ended well. So aborting the task cuts the
//! connection in a way that both ends notice, and so does the death of this process.

#![forbid(unsafe_code)]

mod dial;
mod download;
mod fetch;
#[doc(hidden)]
pub mod fuzzed;
mod gate;
mod headers;
mod http;
mod keys;
mod listen;
mod origin;
mod outward;
mod proxy;
mod relay;
mod service;
mod signed;
mod socks;
mod spelling;
mod swap;
mod tls;
mod unix;
mod upstream;

pub use signed::issue;
pub use tls::connector;
pub use wire::address::is_internal;

use std::{io, sync::Arc};

use tokio::task::JoinSet;
use wire::{
    host::{Channel, Down, Up},
    link::Frame,
    mutex::lock,
};

use crate::{
    dial::Dialer,
    fetch::Fetcher,
    gate::{Gate, Way},
    listen::{Door, Listeners},
    service::Service,
    upstream::Upstreams,
};

/// Serves the card until the kernel closes the link.
pub fn run() -> wire::host::Running {
    Box::pin(follow_link())
}

async fn follow_link() -> io::Result<()> {
    let (mut link, kernel) = wire::host::connect()?;
    let network = match link.next().await?.map(|frame| frame.header) {
        Some(Down::Start(start)) => start.network,
        Some(_) => return Err(io::Error::other("the kernel's first message was not Start")),
        None => return Ok(()),
    };
    let upstreams = Upstreams::parse(&network.proxy_variables);
    let keys = Arc::new(keys::Keys::new(kernel.clone()));
    let gate = Arc::new(Gate::new(kernel));
    for fault in upstreams.faults() {
        gate.tell(Up::Remark(fault.to_owned()));
    }
    let services = Service::all(network.clone());
    let dialer = Arc::new(Dialer::new(gate.clone(), upstreams, signed::Signed::all(&network)?));
    let listeners = Listeners::new(dialer.clone());
    let mut accepting = JoinSet::new();
    let mut loopbacks = Vec::new();

    while let Some(Frame { header, payload, mut descriptors }) = link.next().await? {
        match header {
            Down::Open { id, literal, resolve_here } => {
                gate.open(id, Way { literal, resolve_here, socket: descriptors.pop().into(), token: None })
            }
            Down::Signed { id, literal, token } => {
                gate.open(id, Way { literal, token: Some(token), ..Way::default() })
            }
            Down::Reply { id, outcome } if keys::Keys::owns(id) => keys.answer(id, outcome, &payload),
            Down::Reply { id, .. } => gate.refuse(id, String::from_utf8_lossy(&payload).into_owned()),
            Down::Cancel { id } => gate.cut(id),
            Down::Give(Channel::Proxy) => {
                accepting.spawn(listeners.serve(descriptors, Door::Proxy)?);
            }
            Down::Give(Channel::Fetch) => {
                let socket =
                    descriptors.pop().ok_or_else(|| io::Error::other("a channel came without its socket"))?;
                let serve = Fetcher::new(&network).serve(socket, dialer.clone());
                accepting.spawn(async move { drop(serve.await) });
            }
            Down::Give(Channel::Service(index)) => {
                let service = services.get(index).ok_or_else(|| io::Error::other("no such secret"))?;
                accepting.spawn(listeners.serve(descriptors, Door::Service(service.clone()))?);
            }
            Down::Give(Channel::Loopback { host, port }) => {
                let door = Door::Loopback(dial::Target { host, port });
                loopbacks.push((port, accepting.spawn(listeners.serve(descriptors, door)?)));
            }
            Down::Give(Channel::Keys) => {
                accepting.spawn(unix::serve(descriptors, unix::Door::Keys(keys.clone()))?);
            }
            Down::Give(Channel::Socket(site)) => {
                accepting.spawn(unix::serve(descriptors, unix::Door::Site(gate.clone(), site))?);
            }
            Down::Give(Channel::DropLoopback { port }) => {
                loopbacks.extract_if(.., |(held, _)| *held == port).for_each(|(_, task)| task.abort());
            }
            _ => {}
        }
        while accepting.try_join_next().is_some() {}
    }
    Ok(())
}
