//! Moving bytes both ways between two sockets, without looking at them.

use std::{
    io::{self, ErrorKind},
    os::fd::OwnedFd,
    pin::pin,
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::BufMut;
use futures_util::future::{Either, select};
use rustix::{
    net::{SendFlags, Shutdown},
    pipe::{PipeFlags, SpliceFlags, splice},
};
use tokio::{
    io::Interest,
    net::TcpStream,
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

use crate::{gate::Trouble, lock, outward::Outward};

/// Large pipes count against a quota that all the user's programs share, so there are few. A pipe is held
/// only while it has bytes in it, and whoever finds none free copies through a buffer.
static PIPE_PLACES: Semaphore = Semaphore::const_new(4);
static IDLE_PIPES: Mutex<Vec<Pipe>> = Mutex::new(Vec::new());
const PIPE_BYTES: usize = 512 << 10;
const BUFFER_BYTES: usize = 64 << 10;
/// How long the last words of a side that has stopped listening may take to arrive.
const LAST_WORDS: Duration = Duration::from_secs(2);

enum Fault {
    Read(io::Error),
    Write(io::Error),
}

/// Returns when both sides have finished sending. An error means that both sockets should be reset.
pub(crate) async fn relay(client: &TcpStream, outward: &Outward) -> io::Result<()> {
    let tunnel = &outward.tunnel;
    let up = pin!(carry(client, &outward.stream, &tunnel.sent, u64::MAX, &tunnel.broken));
    let down = pin!(carry(&outward.stream, client, &tunnel.received, u64::MAX, &tunnel.broken));
    let (first, other) = match select(up, down).await {
        Either::Left((ended, down)) => (ended, Either::Left(down)),
        Either::Right((ended, up)) => {
            if let Err(Fault::Read(error)) = &ended {
                tunnel.fail(Trouble::Failed(error.to_string()));
            }
            (ended, Either::Right(up))
        }
    };
    let outcome = match first {
        Ok(()) => other.await,
        Err(Fault::Write(_)) => {
            let _ = timeout(LAST_WORDS, other).await;
            first
        }
        Err(Fault::Read(_)) => first,
    };
    outcome.map_err(|(Fault::Read(error) | Fault::Write(error))| error)
}

/// Moves so many bytes to the client, and none from it. Returns early if the client leaves.
pub(crate) async fn relay_down(client: &mut TcpStream, outward: &Outward, length: u64) -> io::Result<()> {
    let (tunnel, (mut words, client)) = (&outward.tunnel, client.split());
    let mut nowhere = tokio::io::sink();
    tokio::select! {
        biased;
        carried = carry(&outward.stream, client.as_ref(), &tunnel.received, length, &tunnel.broken) => {
            if let Err(Fault::Read(error)) = &carried {
                tunnel.fail(Trouble::Failed(error.to_string()));
            }
            carried.map_err(|(Fault::Read(error) | Fault::Write(error))| error)
        }
        left = tokio::io::copy(&mut words, &mut nowhere) => left.map(drop),
    }
}

/// One direction, to its end or until no bytes are `left`. The end of a broken connection is not passed on as an orderly one.
async fn carry(
    from: &TcpStream,
    to: &TcpStream,
    count: &AtomicU64,
    mut left: u64,
    broken: &AtomicBool,
) -> Result<(), Fault> {
    let fault = loop {
        if left == 0 {
            return Ok(());
        }
        tokio::task::coop::consume_budget().await;
        if let Err(error) = from.readable().await {
            break Fault::Read(error);
        }
        let most = left.min(PIPE_BYTES as u64) as usize;
        let moved = match Pipe::take() {
            Some(pipe) => pipe.carry(from, to, count, most).await,
            None => copy(from, to, count, most).await,
        };
        match moved {
            Ok(0) if broken.load(Relaxed) => break Fault::Read(ErrorKind::ConnectionReset.into()),
            Ok(0) => match rustix::net::shutdown(to, Shutdown::Write) {
                Ok(()) => return Ok(()),
                Err(error) => break Fault::Write(error.into()),
            },
            Ok(moved) => left -= moved as u64,
            Err(Fault::Read(error)) if error.kind() == ErrorKind::WouldBlock => {}
            Err(fault) => break fault,
        }
    };
    broken.store(true, Relaxed);
    Err(fault)
}

async fn copy(from: &TcpStream, to: &TcpStream, count: &AtomicU64, most: usize) -> Result<usize, Fault> {
    let mut buffer = Vec::with_capacity(BUFFER_BYTES);
    let length = from.try_read_buf(&mut (&mut buffer).limit(most)).map_err(Fault::Read)?;
    deliver(to, length, count, |done| rustix::net::send(to, &buffer[done..], SendFlags::NOSIGNAL)).await
}

/// Calls `write` with the number of bytes that are done, until all are.
async fn deliver(
    to: &TcpStream,
    length: usize,
    count: &AtomicU64,
    write: impl Fn(usize) -> rustix::io::Result<usize>,
) -> Result<usize, Fault> {
    let mut done = 0;
    while done < length {
        let written = to.async_io(Interest::WRITABLE, || Ok(write(done)?)).await.map_err(Fault::Write)?;
        count.fetch_add(written as u64, Relaxed);
        done += written;
    }
    Ok(length)
}

struct Pipe {
    out: OwnedFd,
    into: OwnedFd,
    _place: SemaphorePermit<'static>,
}

impl Pipe {
    fn take() -> Option<Self> {
        lock(&IDLE_PIPES).pop().or_else(|| {
            let _place = PIPE_PLACES.try_acquire().ok()?;
            let (out, into) = rustix::pipe::pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK).ok()?;
            // Past the quota the pipe stays small, and still works.
            let _ = rustix::pipe::fcntl_setpipe_size(&into, PIPE_BYTES);
            Some(Self { out, into, _place })
        })
    }

    /// The pipe goes back only if it is empty, so no connection can get another's bytes.
    async fn carry(
        self,
        from: &TcpStream,
        to: &TcpStream,
        count: &AtomicU64,
        most: usize,
    ) -> Result<usize, Fault> {
        let flags = SpliceFlags::NONBLOCK | SpliceFlags::MOVE;
        let filled =
            from.try_io(Interest::READABLE, || Ok(splice(from, None, &self.into, None, most, flags)?));
        if let Ok(length) = filled {
            deliver(to, length, count, |done| splice(&self.out, None, to, None, length - done, flags))
                .await?;
        }
        lock(&IDLE_PIPES).push(self);
        filled.map_err(Fault::Read)
    }
}
