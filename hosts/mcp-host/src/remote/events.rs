//! Server-sent events, read in bounded memory.

use std::{collections::VecDeque, mem::take, time::Duration};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use wire::{limits::MESSAGE_BYTES, lines::over_limit};

const ID_BYTES: usize = 1024;

#[derive(Debug, PartialEq)]
pub(super) struct Event {
    /// Empty for an ordinary message.
    pub(super) name: String,
    pub(super) data: Bytes,
}

/// Where a stream was, for taking it up again.
#[derive(Clone, Default)]
pub(super) struct Place {
    pub(super) id: Option<String>,
    pub(super) retry: Option<Duration>,
}

pub(super) struct Events {
    body: Incoming,
    parser: Parser,
}

impl Events {
    pub(super) fn new(body: Incoming, place: Place) -> Self {
        Self { body, parser: Parser { place, ..Parser::default() } }
    }

    pub(super) fn place(self) -> Place {
        self.parser.place
    }

    /// `None` when the stream has ended, in whatever way.
    pub(super) async fn next(&mut self) -> Result<Option<Event>, String> {
        while self.parser.ready.is_empty() {
            let Some(Ok(frame)) = self.body.frame().await else { break };
            self.parser.feed(&frame.into_data().unwrap_or_default())?;
        }
        Ok(self.parser.ready.pop_front())
    }
}

#[derive(Default)]
struct Parser {
    line: Vec<u8>,
    after_return: bool,
    name: String,
    data: Vec<u8>,
    id: Option<String>,
    place: Place,
    ready: VecDeque<Event>,
}

impl Parser {
    fn feed(&mut self, mut bytes: &[u8]) -> Result<(), String> {
        while let [first, rest @ ..] = bytes {
            if take(&mut self.after_return) && *first == b'\n' {
                bytes = rest;
                continue;
            }
            let end = memchr::memchr2(b'\r', b'\n', bytes);
            self.line.extend_from_slice(&bytes[..end.unwrap_or(bytes.len())]);
            if self.line.len() + self.data.len() > MESSAGE_BYTES {
                return Err(over_limit("the server's reply"));
            }
            let Some(end) = end else { break };
            (self.after_return, bytes) = (bytes[end] == b'\r', &bytes[end + 1..]);
            let line = take(&mut self.line);
            self.field(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line));
        }
        Ok(())
    }

    fn field(&mut self, line: &[u8]) {
        if line.is_empty() {
            self.place.id = self.id.take().or(self.place.id.take()).filter(|id| !id.is_empty());
            let (name, mut data) = (take(&mut self.name), take(&mut self.data));
            data.pop();
            if !data.is_empty() {
                let name = if name == "message" { String::new() } else { name };
                self.ready.push_back(Event { name, data: data.into() });
            }
            return;
        }
        let (name, value) =
            memchr::memchr(b':', line).map_or((line, &b""[..]), |at| (&line[..at], &line[at + 1..]));
        let value = value.strip_prefix(b" ").unwrap_or(value);
        let text = || String::from_utf8_lossy(&value[..value.len().min(ID_BYTES)]).into_owned();
        match name {
            b"data" => {
                self.data.extend_from_slice(value);
                self.data.push(b'\n');
            }
            b"event" => self.name = text(),
            b"id" => self.id = Some(text()),
            b"retry" => {
                self.place.retry = text().parse().ok().map(Duration::from_millis).or(self.place.retry)
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_wherever_the_stream_is_cut() {
        let text = "\u{feff}id: 1\r\ndata:\r\nretry: 50\r\n\r\n: hello\n\nevent: endpoint\rdata: /a\r\r\
                    event: message\ndata: {\ndata:}\n\nid: 2\ndata: unfinished\n";
        for size in 1..text.len() {
            let mut parser = Parser::default();
            text.as_bytes().chunks(size).for_each(|chunk| parser.feed(chunk).unwrap());
            let event = |name: &str, data: &'static str| Event { name: name.into(), data: data.into() };
            assert_eq!(parser.ready, [event("endpoint", "/a"), event("", "{\n}")]);
            assert_eq!((parser.place.id.unwrap(), parser.place.retry.unwrap().as_millis()), ("1".into(), 50));
        }
    }

    #[test]
    fn an_endless_event_is_an_error() {
        assert!(Parser::default().feed(&vec![b'a'; MESSAGE_BYTES + 1]).is_err());
    }
}
