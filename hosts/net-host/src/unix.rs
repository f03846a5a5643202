//! The Unix sockets inside a sandbox: its ssh-agent, and those that stand for a site's. This process can open
//! none, so the kernel connects and hands the connection over.

use std::{
    io,
    os::{fd::OwnedFd, unix::net},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        UnixListener, UnixStream,
        unix::{ReadHalf, WriteHalf},
    },
    sync::Semaphore,
};
use wire::{host::Up, ids::Name, limits::TUNNELS};

use crate::{
    gate::{Cut, Gate, Trouble},
    keys::Keys,
    listen::ACCEPT_PAUSE,
    lock,
};

static PLACES: Semaphore = Semaphore::const_new(TUNNELS);
const BUFFER_BYTES: usize = 32 << 10;

#[derive(Clone)]
pub(crate) enum Door {
    Keys(Arc<Keys>),
    Site(Arc<Gate>, Name),
}

/// Past the limit, further clients wait to be accepted.
pub(crate) fn serve(mut given: Vec<OwnedFd>, door: Door) -> io::Result<impl Future<Output = ()>> {
    let listener = given.pop().ok_or_else(|| io::Error::other("a listener came without its descriptor"))?;
    let listener = net::UnixListener::from(listener);
    listener.set_nonblocking(true)?;
    let listener = UnixListener::from_std(listener)?;
    Ok(async move {
        loop {
            let Ok((client, _)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            let (place, door) = (PLACES.acquire().await, door.clone());
            tokio::spawn(async move {
                match door {
                    Door::Keys(keys) => drop(keys.serve(client).await),
                    Door::Site(gate, site) => join(client, &gate, site).await,
                }
                drop(place);
            });
        }
    })
}

/// Only the closing can tell the program of a refusal. The cause is in the log.
async fn join(client: UnixStream, gate: &Gate, site: Name) {
    let cut = Cut::default();
    let Ok(tunnel) = gate.ask_with(|id| Up::Join { id, site }, &cut).await else { return };
    let socket = lock(&tunnel.way.socket).take();
    let relay = async {
        let server = net::UnixStream::from(socket.ok_or(io::ErrorKind::NotConnected)?);
        let (mut client, mut server) = (client, UnixStream::from_std(server)?);
        let ((asks, hears), (says, takes)) = (client.split(), server.split());
        let (up, down) = tokio::join!(carry(asks, takes, &tunnel.sent), carry(says, hears, &tunnel.received));
        up.and(down)
    };
    tokio::select! {
        biased;
        () = cut.notified() => {}
        ended = relay => if let Err(error) = ended {
            tunnel.fail(Trouble::Failed(error.to_string()));
        },
    }
}

/// One direction. However it ends, the other side is told.
async fn carry(mut from: ReadHalf<'_>, mut to: WriteHalf<'_>, count: &AtomicU64) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER_BYTES];
    let copied = async {
        while let length @ 1.. = from.read(&mut buffer).await? {
            to.write_all(&buffer[..length]).await?;
            count.fetch_add(length as u64, Relaxed);
        }
        io::Result::Ok(())
    };
    let copied = copied.await;
    let _ = to.shutdown().await;
    let _ = rustix::net::shutdown(from.as_ref(), rustix::net::Shutdown::Read);
    copied
}
