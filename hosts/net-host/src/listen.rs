//! Accepting the card's connections, and the life of each.

use std::{io, os::fd::OwnedFd, sync::Arc, time::Duration};

use rustix::net::SendFlags;
use tokio::{
    io::AsyncWriteExt,
    net::{TcpListener, TcpStream},
    sync::Semaphore,
    time::{sleep, timeout},
};
use wire::limits::TUNNELS;

use crate::{
    dial::{Caller, Dialer, Target, Traffic},
    gate::Cut,
    headers::HEAD_TIME,
    http::{self, Mode},
    outward::{arm, disarm},
    relay::relay,
    service::Service,
    socks,
};

/// How long a client that is still sending gets to read our last answer.
const PARTING: Duration = Duration::from_secs(2);
/// The pause after `accept` fails, as it does when descriptors run out.
pub(crate) const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// What a listener stands for.
#[derive(Clone)]
pub(crate) enum Door {
    Proxy,
    Loopback(Target),
    Service(Arc<Service>),
}

#[derive(Clone)]
pub(crate) struct Listeners {
    dialer: Arc<Dialer>,
    places: Arc<Semaphore>,
}

impl Listeners {
    pub(crate) fn new(dialer: Arc<Dialer>) -> Self {
        Self { dialer, places: Arc::new(Semaphore::new(TUNNELS)) }
    }

    /// Dropping the future closes the listener, and leaves its connections alone.
    pub(crate) fn serve(
        &self,
        mut given: Vec<OwnedFd>,
        door: Door,
    ) -> io::Result<impl Future<Output = ()> + use<>> {
        let listener =
            given.pop().ok_or_else(|| io::Error::other("a listener came without its descriptor"))?;
        let listener = std::net::TcpListener::from(listener);
        listener.set_nonblocking(true)?;
        Ok(self.clone().accept(TcpListener::from_std(listener)?, door))
    }

    async fn accept(self, listener: TcpListener, door: Door) {
        loop {
            let Ok((client, _)) = listener.accept().await else {
                sleep(ACCEPT_PAUSE).await;
                continue;
            };
            let Ok(place) = self.places.clone().try_acquire_owned() else {
                self.turn_away(client, &door).await;
                continue;
            };
            let (door, caller) = (door.clone(), Caller { dialer: self.dialer.clone(), cut: Cut::default() });
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    () = caller.cut.notified() => {}
                    _ = attend(client, door, &caller) => {}
                }
                drop(place);
            });
        }
    }

    async fn turn_away(&self, client: TcpStream, door: &Door) {
        let reason = format!("this card has {TUNNELS} connections open, which is the limit; close some");
        self.dialer.gate.report(reason.clone()).await;
        if matches!(door, Door::Loopback(_)) {
            let _ = arm(&client);
        } else {
            let answer =
                format!("HTTP/1.1 503 Quiver: {reason}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
            let _ = rustix::net::send(&client, answer.as_bytes(), SendFlags::NOSIGNAL);
        }
    }
}

async fn attend(mut client: TcpStream, door: Door, caller: &Caller) -> io::Result<()> {
    arm(&client)?;
    match door {
        Door::Proxy => {
            let mut first = [0];
            timeout(HEAD_TIME, client.peek(&mut first)).await??;
            match first {
                [socks::VERSION] => socks::serve(&mut client, caller).await?,
                _ => http::serve(&mut client, caller, Mode::Proxy).await?,
            }
        }
        Door::Service(service) => http::serve(&mut client, caller, Mode::Service(service)).await?,
        Door::Loopback(target) => match caller.signed(&target) {
            Some(signed) => signed.serve(&mut client, bytes::Bytes::new(), caller).await?,
            None => match caller.dial(&target, Traffic::Opaque, "TCP").await {
                Ok(outward) => relay(&client, &outward).await?,
                // Only the reset can tell the program. The cause is in the log.
                Err(_) => return Ok(()),
            },
        },
    }
    disarm(&client);
    client.shutdown().await?;
    // Closing with input unread would reset the connection after all.
    timeout(PARTING, tokio::io::copy(&mut client, &mut tokio::io::sink())).await?.map(drop)
}
