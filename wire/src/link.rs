//! Frames over a local stream socket.
//!
//! A frame is a postcard header, an opaque payload and, rarely, descriptors. On the wire it is the header's
//! length and the payload's (little-endian `u32`), the number of descriptors (`u8`), the header and the
//! payload. The payload stays outside the header so that nobody parses or copies it on the way.

use std::{
    cell::RefCell,
    collections::VecDeque,
    future::poll_fn,
    io::{self, ErrorKind, IoSlice, IoSliceMut},
    marker::PhantomData,
    mem::MaybeUninit,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    sync::Arc,
    time::Duration,
};

use bytes::{Buf, Bytes, BytesMut};
use rustix::{
    buffer::spare_capacity,
    net::{
        RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
        SendFlags,
    },
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{net::unix::pipe, sync::mpsc};

use crate::limits::{DESCRIPTORS, HEADER_BYTES, MESSAGE_BYTES};

const PREFIX: usize = 9;
/// How much is read at once, and the largest payload that is copied to share a write with others.
const CHUNK: usize = 16 << 10;
const ANCILLARY: usize = rustix::cmsg_space!(ScmRights(DESCRIPTORS));

thread_local! {
    /// What every link reads into. Clearing a new one for each message would empty half of the processor's cache.
    static SCRATCH: RefCell<Vec<u8>> = RefCell::new(vec![0; CHUNK]);
}

#[derive(Debug)]
pub struct Frame<H> {
    pub header: H,
    pub payload: Bytes,
    pub descriptors: Vec<OwnedFd>,
}

impl<H> Frame<H> {
    pub fn new(header: H, payload: impl Into<Bytes>) -> Self {
        Self { header, payload: payload.into(), descriptors: Vec::new() }
    }

    pub fn with_descriptors(header: H, descriptors: Vec<OwnedFd>) -> Self {
        Self { header, payload: Bytes::new(), descriptors }
    }
}

impl<H> From<H> for Frame<H> {
    fn from(header: H) -> Self {
        Self::new(header, Bytes::new())
    }
}

/// Whether the other end may pass descriptors. The kernel takes none from a host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Descriptors {
    Accept,
    Refuse,
}

/// Splits a connected stream socket. It closes when both halves are dropped. Needs a tokio runtime.
pub fn split<In, Out>(socket: OwnedFd, descriptors: Descriptors) -> io::Result<(Reader<In>, Writer<Out>)> {
    rustix::io::ioctl_fionbio(&socket, true)?;
    // As a pipe, it is watched for reading alone. Else it would wake us each time that the other end has read.
    let socket = Arc::new(pipe::Receiver::from_owned_fd_unchecked(socket)?);
    let source = Source { socket: socket.clone(), descriptors, received: VecDeque::new() };
    let reader = Reader { source, buffer: BytesMut::new(), large: Vec::new(), header: PhantomData };
    Ok((reader, Writer { socket, buffer: Vec::new(), header: PhantomData }))
}

pub struct Reader<H> {
    source: Source,
    buffer: BytesMut,
    /// The start of a frame that is larger than a chunk, with room for the rest. Its payload takes this with
    /// it, so that an idle link stays small.
    large: Vec<u8>,
    header: PhantomData<fn() -> H>,
}

struct Source {
    socket: Arc<pipe::Receiver>,
    descriptors: Descriptors,
    received: VecDeque<OwnedFd>,
}

/// What a frame's prefix says.
#[derive(Clone, Copy)]
struct Sizes {
    header: usize,
    payload: usize,
    descriptors: usize,
}

impl Sizes {
    fn read(bytes: &[u8]) -> io::Result<Option<Self>> {
        let Some(mut prefix) = bytes.get(..PREFIX) else { return Ok(None) };
        let (header, payload) = (prefix.get_u32_le() as usize, prefix.get_u32_le() as usize);
        let descriptors = prefix.get_u8().into();
        check_sizes(header, payload, descriptors)?;
        Ok(Some(Self { header, payload, descriptors }))
    }

    fn whole(self) -> usize {
        PREFIX + self.header + self.payload
    }
}

impl<H: DeserializeOwned> Reader<H> {
    /// The next frame, or `None` once the other end has closed. Safe to cancel.
    pub async fn next(&mut self) -> io::Result<Option<Frame<H>>> {
        loop {
            let count = if let Some(sizes) = Sizes::read(&self.large)? {
                if self.large.len() == sizes.whole() {
                    let frame = std::mem::take(&mut self.large).into();
                    return self.source.open(sizes, frame).map(Some);
                }
                self.source.fill(&mut self.large).await?
            } else {
                match Sizes::read(&self.buffer)? {
                    Some(sizes) if self.buffer.len() >= sizes.whole() => {
                        let frame = Bytes::copy_from_slice(&self.buffer[..sizes.whole()]);
                        self.buffer.advance(sizes.whole());
                        return self.source.open(sizes, frame).map(Some);
                    }
                    Some(sizes) if sizes.whole() > CHUNK => {
                        self.large = Vec::with_capacity(sizes.whole());
                        self.large.extend_from_slice(&std::mem::take(&mut self.buffer));
                        continue;
                    }
                    _ => self.source.read(&mut self.buffer).await?,
                }
            };
            if count == 0 {
                let is_between = self.buffer.is_empty() && self.large.is_empty();
                return if is_between { Ok(None) } else { Err(ErrorKind::UnexpectedEof.into()) };
            }
        }
    }

    /// Reads another type of header from here on.
    pub fn retype<Next>(self) -> Reader<Next> {
        Reader { source: self.source, buffer: self.buffer, large: self.large, header: PhantomData }
    }
}

impl Source {
    fn open<H: DeserializeOwned>(&mut self, sizes: Sizes, mut frame: Bytes) -> io::Result<Frame<H>> {
        if sizes.descriptors > self.received.len() {
            return Err(invalid("a frame lacks its descriptors"));
        }
        let header = postcard::from_bytes(&frame[PREFIX..PREFIX + sizes.header]).map_err(invalid)?;
        frame.advance(PREFIX + sizes.header);
        Ok(Frame { header, payload: frame, descriptors: self.received.drain(..sizes.descriptors).collect() })
    }

    async fn read(&mut self, buffer: &mut BytesMut) -> io::Result<usize> {
        loop {
            poll_fn(|context| self.socket.poll_read_ready(context)).await?;
            if let Some(count) = SCRATCH.with_borrow_mut(|chunk| self.try_read(chunk, buffer))? {
                return Ok(count);
            }
        }
    }

    fn try_read(&mut self, chunk: &mut [u8], buffer: &mut BytesMut) -> io::Result<Option<usize>> {
        let mut drained_at = None;
        let attempt = self.socket.try_io(|| {
            let (count, passed) = receive(self.socket.as_fd(), chunk)?;
            if !passed.is_empty() {
                if self.descriptors == Descriptors::Refuse || self.received.len() > 2 * DESCRIPTORS {
                    return Err(invalid("descriptors were passed unasked"));
                }
                self.received.extend(passed);
            } else if 0 < count && count < CHUNK {
                // A short read has emptied the socket. Saying so saves the read that would find out.
                drained_at = Some(count);
                return Err(ErrorKind::WouldBlock.into());
            }
            Ok(count)
        });
        Ok(counted(drained_at.map_or(attempt, Ok))?
            .inspect(|count| buffer.extend_from_slice(&chunk[..*count])))
    }

    /// Reads straight into the room that is left. A frame's descriptors come with its first byte, not here.
    async fn fill(&mut self, frame: &mut Vec<u8>) -> io::Result<usize> {
        // Other links get a turn between its pieces.
        tokio::task::yield_now().await;
        loop {
            self.socket.readable().await?;
            let attempt = self.socket.try_io(|| Ok(rustix::io::read(&*self.socket, spare_capacity(frame))?));
            if let Some(count) = counted(attempt)? {
                return Ok(count);
            }
        }
    }
}

/// How much a read gave, or `None` if it must be tried again.
fn counted(attempt: io::Result<usize>) -> io::Result<Option<usize>> {
    match attempt {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        Err(error) if error.kind() == ErrorKind::ConnectionReset => Ok(Some(0)),
        attempt => attempt.map(Some),
    }
}

fn receive(socket: BorrowedFd<'_>, chunk: &mut [u8]) -> io::Result<(usize, Vec<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); ANCILLARY];
    let mut ancillary = RecvAncillaryBuffer::new(&mut space);
    let got =
        rustix::net::recvmsg(socket, &mut [IoSliceMut::new(chunk)], &mut ancillary, RecvFlags::CMSG_CLOEXEC)?;
    let mut passed = Vec::new();
    for message in ancillary.drain() {
        if let RecvAncillaryMessage::ScmRights(descriptors) = message {
            passed.extend(descriptors);
        }
    }
    Ok((got.bytes, passed))
}

pub struct Writer<H> {
    socket: Arc<pipe::Receiver>,
    buffer: Vec<u8>,
    header: PhantomData<fn(H)>,
}

impl<H: Serialize> Writer<H> {
    /// Writes one frame. If this is cancelled or fails, the link is of no further use.
    pub async fn send(&mut self, frame: impl Into<Frame<H>>) -> io::Result<()> {
        self.feed(frame.into()).await?;
        self.flush().await
    }

    /// Writes a frame, or keeps a small one for [`flush`](Self::flush) to write with its neighbours.
    pub async fn feed(&mut self, frame: Frame<H>) -> io::Result<()> {
        let Frame { header, payload, descriptors } = frame;
        let header = postcard::to_extend(&header, Vec::with_capacity(64)).map_err(invalid)?;
        check_sizes(header.len(), payload.len(), descriptors.len())?;
        self.buffer.extend((header.len() as u32).to_le_bytes());
        self.buffer.extend((payload.len() as u32).to_le_bytes());
        self.buffer.push(descriptors.len() as u8);
        self.buffer.extend_from_slice(&header);
        if descriptors.is_empty() && self.buffer.len() + payload.len() <= CHUNK {
            self.buffer.extend_from_slice(&payload);
            return Ok(());
        }
        self.write(&payload, descriptors.iter().map(AsFd::as_fd).collect()).await
    }

    pub async fn flush(&mut self) -> io::Result<()> {
        self.write(&[], Vec::new()).await
    }

    /// Writes another type of header from here on.
    pub fn retype<Next>(self) -> Writer<Next> {
        Writer { socket: self.socket, buffer: self.buffer, header: PhantomData }
    }

    async fn write(&mut self, tail: &[u8], mut descriptors: Vec<BorrowedFd<'_>>) -> io::Result<()> {
        let mut left = self.buffer.len() + tail.len();
        let mut parts = &mut [IoSlice::new(&self.buffer), IoSlice::new(tail)][..];
        let mut watched = None;
        while left > 0 {
            tokio::task::coop::consume_budget().await;
            let written = match transmit(self.socket.as_fd(), parts, &descriptors) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    wait_for_room(self.socket.as_fd(), &mut watched).await?;
                    continue;
                }
                written => written?,
            };
            descriptors.clear();
            left -= written;
            IoSlice::advance_slices(&mut parts, written);
        }
        self.buffer.clear();
        self.buffer.shrink_to(CHUNK);
        Ok(())
    }
}

impl<H: Serialize + Send + 'static> Writer<H> {
    /// Hands the writer to a task, so that many can send. The channel closes when the link fails.
    pub fn share(mut self) -> Sender<H> {
        let (sender, mut queue) = mpsc::channel(64);
        tokio::spawn(async move {
            while let Some(frame) = queue.recv().await {
                self.feed(frame).await?;
                if queue.is_empty() {
                    self.flush().await?;
                }
            }
            io::Result::Ok(())
        });
        sender
    }
}

/// Watches a copy of the socket, which is kept in `watched` for as long as the write lasts.
async fn wait_for_room(socket: BorrowedFd<'_>, watched: &mut Option<pipe::Sender>) -> io::Result<()> {
    if watched.is_none() {
        *watched = socket.try_clone_to_owned().and_then(pipe::Sender::from_owned_fd_unchecked).ok();
    }
    match watched {
        Some(copy) => {
            copy.writable().await?;
            let _cleared = copy.try_io(|| io::Result::<()>::Err(ErrorKind::WouldBlock.into()));
        }
        // There is no descriptor to spare, which must not end the link.
        None => tokio::time::sleep(Duration::from_millis(10)).await,
    }
    Ok(())
}

pub type Sender<H> = mpsc::Sender<Frame<H>>;

fn transmit(
    socket: BorrowedFd<'_>,
    parts: &[IoSlice<'_>],
    descriptors: &[BorrowedFd<'_>],
) -> io::Result<usize> {
    // The usual frame needs only the cheaper call.
    if let ([whole, tail], []) = (parts, descriptors)
        && tail.is_empty()
    {
        return Ok(rustix::net::send(socket, whole, SendFlags::NOSIGNAL)?);
    }
    let mut space = [MaybeUninit::uninit(); ANCILLARY];
    let mut ancillary = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() {
        ancillary.push(SendAncillaryMessage::ScmRights(descriptors));
    }
    Ok(rustix::net::sendmsg(socket, parts, &mut ancillary, SendFlags::NOSIGNAL)?)
}

fn check_sizes(header: usize, payload: usize, descriptors: usize) -> io::Result<()> {
    if header > HEADER_BYTES || payload > MESSAGE_BYTES || descriptors > DESCRIPTORS {
        let limit = crate::text::size(MESSAGE_BYTES as u64);
        return Err(invalid(format!("a frame is over the message size limit of {limit}")));
    }
    Ok(())
}

fn invalid(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, error)
}

#[cfg(test)]
mod tests {
    use std::{
        io::{Read, Write},
        os::unix::net::UnixStream,
    };

    use super::*;

    fn pair(descriptors: Descriptors) -> (Writer<u32>, Reader<u32>) {
        let (a, b) = UnixStream::pair().unwrap();
        let (_, writer) = split::<u32, u32>(a.into(), descriptors).unwrap();
        let (reader, _) = split::<u32, u32>(b.into(), descriptors).unwrap();
        (writer, reader)
    }

    #[tokio::test]
    async fn frames_of_every_size_arrive_whole_and_in_order() {
        let sizes = [0, 1, CHUNK - 10, CHUNK, CHUNK + 1, 3, 5 << 20, 7, MESSAGE_BYTES, 0];
        let body = |size: usize| (0..size).map(|at| (at % 251) as u8).collect::<Vec<u8>>();
        let (writer, mut reader) = pair(Descriptors::Refuse);
        let sender = writer.share();
        for (index, size) in sizes.into_iter().enumerate() {
            sender.send(Frame::new(index as u32, body(size))).await.unwrap();
        }
        drop(sender);
        for (index, size) in sizes.into_iter().enumerate() {
            let frame = reader.next().await.unwrap().unwrap();
            assert_eq!(frame.header, index as u32);
            assert!(frame.payload == body(size));
        }
        assert!(reader.next().await.unwrap().is_none());
    }

    #[tokio::test]
    async fn descriptors_arrive_with_their_own_frame() {
        let (mut writer, mut reader) = pair(Descriptors::Accept);
        let (mut near, far) = UnixStream::pair().unwrap();
        writer.feed(1.into()).await.unwrap();
        writer.send(Frame::with_descriptors(2, vec![far.into()])).await.unwrap();
        writer.send(3).await.unwrap();
        assert!(reader.next().await.unwrap().unwrap().descriptors.is_empty());
        let far = reader.next().await.unwrap().unwrap().descriptors.pop().unwrap();
        assert_eq!(reader.next().await.unwrap().unwrap().header, 3);
        UnixStream::from(far).write_all(b"hi").unwrap();
        let mut said = String::new();
        near.read_to_string(&mut said).unwrap();
        assert_eq!(said, "hi");
    }

    #[tokio::test]
    async fn descriptors_that_nobody_asked_for_end_the_link() {
        let (mut writer, mut reader) = pair(Descriptors::Refuse);
        let (_, far) = UnixStream::pair().unwrap();
        writer.send(Frame::with_descriptors(1, vec![far.into()])).await.unwrap();
        assert_eq!(reader.next().await.unwrap_err().kind(), ErrorKind::InvalidData);
    }

    #[tokio::test]
    async fn a_length_past_the_limit_is_refused_before_anything_is_allocated() {
        let (mut a, b) = UnixStream::pair().unwrap();
        let (mut reader, _writer) = split::<u32, u32>(b.into(), Descriptors::Refuse).unwrap();
        a.write_all(&[1, 0, 0, 0, 255, 255, 255, 255, 0]).unwrap();
        assert!(reader.next().await.unwrap_err().to_string().contains("16 MiB"));
    }
}
