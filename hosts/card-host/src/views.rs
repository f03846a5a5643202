//! The pages that show the card, each on a `Stream::View`. ui/src/mirror/messages.ts says what they carry.
//!
//! Nothing here waits for a page, but for a question about layout, whose answer a script needs at once.

use std::{
    collections::{BTreeMap, VecDeque},
    io::{self, ErrorKind},
    os::fd::OwnedFd,
    task::{Context, Poll},
    time::{Duration, Instant},
};

use bytes::{Buf, BufMut, BytesMut};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    net::{RecvFlags, SendFlags, recv, send},
};
use serde_json::Value;
use tokio::{io::Interest, net::UnixStream};
use wire::limits::MESSAGE_BYTES;

use crate::protocol::Viewer;

const VIEWS: usize = 16;
/// A page that is this far behind is let go. It starts again from a whole picture.
const BACKLOG_BYTES: usize = 48 << 20;
/// How long a script waits for an answer about layout.
const ANSWER: Duration = Duration::from_secs(2);

pub(crate) enum Heard {
    App(Viewer, Value),
    /// JSON from the frame, for the runtime.
    Input(Viewer, String),
    Closed(Viewer),
}

#[derive(Default)]
pub(crate) struct Views {
    open: BTreeMap<Viewer, View>,
    last: Viewer,
    heard: VecDeque<Heard>,
}

struct View {
    socket: UnixStream,
    incoming: BytesMut,
    outgoing: BytesMut,
    /// It has had its first picture, and so gets the changes.
    is_drawn: bool,
    /// Until it has answered, it is not asked again.
    is_asked: bool,
    answer: Option<String>,
}

impl Views {
    pub(crate) fn add(&mut self, socket: OwnedFd) -> io::Result<()> {
        let socket = std::os::unix::net::UnixStream::from(socket);
        socket.set_nonblocking(true)?;
        if self.open.len() < VIEWS {
            let (socket, incoming, outgoing) =
                (UnixStream::from_std(socket)?, BytesMut::new(), BytesMut::new());
            self.last += 1;
            let view = View { socket, incoming, outgoing, is_drawn: false, is_asked: false, answer: None };
            self.open.insert(self.last, view);
        }
        Ok(())
    }

    pub(crate) fn take(&mut self) -> VecDeque<Heard> {
        std::mem::take(&mut self.heard)
    }

    pub(crate) fn app(&mut self, viewer: Viewer, message: &Value) {
        self.with(viewer, |view, _| view.send("app", &message.to_string()));
    }

    /// The wrapping is ours, so whatever a script draws, it cannot pass for a message of the protocol.
    pub(crate) fn draw(&mut self, viewer: Viewer, ops: &str) {
        let is_meant = |id: Viewer, view: &View| id == viewer || (viewer == 0 && view.is_drawn);
        for id in self.open.iter().filter(|it| is_meant(*it.0, it.1)).map(|it| *it.0).collect::<Vec<_>>() {
            self.with(id, |view, _| {
                view.is_drawn = true;
                view.send("ops", ops)
            });
        }
    }

    pub(crate) fn ask(&mut self, viewer: Viewer, ops: &str) -> Option<String> {
        let answer = self.with(viewer, |view, heard| {
            if std::mem::replace(&mut view.is_asked, true) {
                return Ok(None);
            }
            view.send("ops", ops)?;
            let deadline = Instant::now() + ANSWER;
            while let Some(left) = deadline.checked_duration_since(Instant::now()).filter(|_| view.is_asked) {
                let writing = if view.outgoing.is_empty() { PollFlags::empty() } else { PollFlags::OUT };
                let left = Timespec::try_from(left).map_err(io::Error::other)?;
                let _ = poll(&mut [PollFd::new(&view.socket, PollFlags::IN | writing)], Some(&left));
                unless_blocked(write(&view.socket, &mut view.outgoing))?;
                unless_blocked(read(&view.socket, &mut view.incoming))?;
                view.parse(viewer, heard)?;
            }
            Ok(view.answer.take().filter(|_| !view.is_asked))
        });
        answer.flatten()
    }

    pub(crate) fn are_congested(&self) -> bool {
        let mut drawn = self.open.values().filter(|view| view.is_drawn).peekable();
        drawn.peek().is_some() && drawn.all(|view| !view.outgoing.is_empty())
    }

    /// Reads and writes what it can. Ready when there is something to take, or a page has caught up.
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let was_congested = self.are_congested();
        for id in self.open.keys().copied().collect::<Vec<_>>() {
            self.with(id, |view, heard| {
                let socket = &view.socket;
                while !view.outgoing.is_empty() && socket.poll_write_ready(cx)?.is_ready() {
                    unless_blocked(socket.try_io(Interest::WRITABLE, || write(socket, &mut view.outgoing)))?;
                }
                while heard.is_empty() && view.socket.poll_read_ready(cx)?.is_ready() {
                    let socket = &view.socket;
                    unless_blocked(socket.try_io(Interest::READABLE, || read(socket, &mut view.incoming)))?;
                    view.parse(id, heard)?;
                }
                Ok(())
            });
        }
        let has_news = !self.heard.is_empty() || was_congested != self.are_congested();
        if has_news { Poll::Ready(()) } else { Poll::Pending }
    }

    /// A view for which the act fails is closed.
    fn with<T>(
        &mut self,
        viewer: Viewer,
        act: impl FnOnce(&mut View, &mut VecDeque<Heard>) -> io::Result<T>,
    ) -> Option<T> {
        let outcome = act(self.open.get_mut(&viewer)?, &mut self.heard).ok();
        if outcome.is_none() {
            self.open.remove(&viewer);
            self.heard.push_back(Heard::Closed(viewer));
        }
        outcome
    }
}

impl View {
    fn send(&mut self, key: &str, json: &str) -> io::Result<()> {
        let parts = ["{\"", key, "\":", json, "}"];
        let length: usize = parts.iter().map(|part| part.len()).sum();
        if length > MESSAGE_BYTES || self.outgoing.len() + length > BACKLOG_BYTES {
            return Err(ErrorKind::QuotaExceeded.into());
        }
        self.outgoing.put_u32_le(length as u32);
        parts.iter().for_each(|part| self.outgoing.put_slice(part.as_bytes()));
        unless_blocked(write(&self.socket, &mut self.outgoing))
    }

    fn parse(&mut self, viewer: Viewer, heard: &mut VecDeque<Heard>) -> io::Result<()> {
        while let Some(length) = self.incoming.get(..4).map(|mut prefix| prefix.get_u32_le() as usize) {
            if length > MESSAGE_BYTES {
                return Err(ErrorKind::InvalidData.into());
            }
            let Some(message) = self.incoming.get(4..4 + length) else { break };
            let fields: BTreeMap<&str, &serde_json::value::RawValue> = serde_json::from_slice(message)?;
            for (key, json) in fields {
                match key {
                    "app" => heard.push_back(Heard::App(viewer, serde_json::from_str(json.get())?)),
                    "input" => heard.push_back(Heard::Input(viewer, json.get().into())),
                    "answer" => (self.answer, self.is_asked) = (Some(json.get().into()), false),
                    _ => {}
                }
            }
            self.incoming.advance(4 + length);
        }
        Ok(())
    }
}

fn read(socket: &UnixStream, incoming: &mut BytesMut) -> io::Result<()> {
    let mut chunk = [0; 16 << 10];
    let (count, _) = recv(socket, &mut chunk, RecvFlags::empty())?;
    incoming.put_slice(&chunk[..count]);
    if count == 0 { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
}

fn write(socket: &UnixStream, outgoing: &mut BytesMut) -> io::Result<()> {
    while !outgoing.is_empty() {
        let count = send(socket, outgoing, SendFlags::NOSIGNAL)?;
        outgoing.advance(count);
    }
    // So that one large picture does not keep its memory.
    *outgoing = BytesMut::new();
    Ok(())
}

fn unless_blocked(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == ErrorKind::WouldBlock { Ok(()) } else { Err(error) })
}
