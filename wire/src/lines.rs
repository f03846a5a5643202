//! Newline-delimited JSON-RPC, read in bounded memory.

use std::io;

use bytes::{Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::{json::one_line, limits::MESSAGE_BYTES, text::size};

const CHUNK: usize = 16 << 10;
/// A line this long is taken to be endless.
const ENDLESS: usize = 16 * MESSAGE_BYTES;
/// The longest key or id that an [`Outline`] keeps.
const WORD: usize = 256;

pub enum Line {
    Whole(Bytes),
    /// It was past the size limit, and only this is known of it.
    TooLong(Outline),
}

/// Says that something is too large to pass, by the limit's name.
pub fn over_limit(what: &str) -> String {
    format!("{what} is over the message size limit of {}", size(MESSAGE_BYTES as u64))
}

pub struct Lines<R> {
    source: R,
    buffer: BytesMut,
    /// So much of the buffer holds no line break.
    searched: usize,
    /// The line that is being skipped, and its length so far.
    skipping: Option<(Outline, usize)>,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(source: R) -> Self {
        Self { source, buffer: BytesMut::new(), searched: 0, skipping: None }
    }

    /// The next line, or `None` at the end of the input. Safe to cancel.
    pub async fn next(&mut self) -> io::Result<Option<Line>> {
        loop {
            if let Some(at) = memchr::memchr(b'\n', &self.buffer[self.searched..]) {
                return Ok(Some(self.take(self.searched + at)));
            }
            if self.skipping.is_some() || self.buffer.len() > MESSAGE_BYTES {
                let (outline, length) = self.skipping.get_or_insert_default();
                outline.feed(&self.buffer);
                *length += std::mem::take(&mut self.buffer).len();
                if *length > ENDLESS {
                    return Err(io::Error::other(over_limit("a line without end")));
                }
            }
            self.searched = self.buffer.len();
            // Asking for a whole chunk each time would allocate one for each line.
            if self.buffer.capacity() - self.buffer.len() < CHUNK / 4 {
                self.buffer.reserve(CHUNK);
            }
            if self.source.read_buf(&mut self.buffer).await? == 0 {
                if self.buffer.is_empty() && self.skipping.is_none() {
                    return Ok(None);
                }
                self.buffer.extend_from_slice(b"\n");
            }
        }
    }

    fn take(&mut self, length: usize) -> Line {
        let mut line = self.buffer.split_to(length + 1);
        line.truncate(length);
        self.searched = 0;
        if length > CHUNK {
            // The line takes the allocation with it, so that an idle reader stays small.
            self.buffer = BytesMut::from(&self.buffer[..]);
        }
        if self.skipping.is_none() && length <= MESSAGE_BYTES {
            return Line::Whole(line.freeze());
        }
        let (mut outline, _) = self.skipping.take().unwrap_or_default();
        outline.feed(&line);
        Line::TooLong(outline)
    }
}

/// Writes pieces of JSON as one line. Only small pieces are copied.
pub async fn write_line(sink: &mut (impl AsyncWrite + Unpin), pieces: Vec<Bytes>) -> io::Result<()> {
    let mut small = Vec::with_capacity(512);
    for piece in pieces.into_iter().map(one_line) {
        if piece.len() > CHUNK {
            sink.write_all(&std::mem::take(&mut small)).await?;
            sink.write_all(&piece).await?;
        } else {
            small.extend_from_slice(&piece);
        }
    }
    small.push(b'\n');
    sink.write_all(&small).await
}

/// Finds whom a message is for when it cannot be parsed, so that this one request can fail.
#[derive(Default)]
pub struct Outline {
    /// The message's own `id`, wherever in it that stands.
    pub id: Option<serde_json::Value>,
    /// Whether it has a `result` or an `error`.
    pub is_reply: bool,
    depth: usize,
    in_string: bool,
    escaped: bool,
    ended: bool,
    key: Vec<u8>,
    word: Vec<u8>,
}

impl Outline {
    pub fn feed(&mut self, mut bytes: &[u8]) {
        while let Some((&byte, rest)) = bytes.split_first().filter(|_| !self.ended) {
            bytes = rest;
            if self.in_string {
                self.keep(byte);
                self.in_string = self.escaped || byte != b'"';
                self.escaped = !self.escaped && byte == b'\\';
                if self.in_string && !self.escaped && (self.depth > 1 || self.word.len() == WORD) {
                    bytes = &bytes[memchr::memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len())..];
                }
            } else if !byte.is_ascii_whitespace() {
                self.step(byte);
            }
        }
    }

    fn step(&mut self, byte: u8) {
        match (byte, self.depth) {
            (b'{', _) | (b'[', 1..) => self.depth += 1,
            (_, 0) => self.ended = true,
            (b':', 1) => {
                self.key = std::mem::take(&mut self.word);
                self.is_reply |= matches!(&self.key[..], br#""result""# | br#""error""#);
            }
            (b',' | b'}', 1) => {
                if self.key == br#""id""# {
                    self.id = serde_json::from_slice(&self.word).ok();
                }
                self.word.clear();
                self.ended = byte == b'}';
            }
            (b'}' | b']', 2..) => self.depth -= 1,
            _ => {
                self.keep(byte);
                self.in_string = byte == b'"';
            }
        }
    }

    fn keep(&mut self, byte: u8) {
        if self.depth == 1 && self.word.len() < WORD {
            self.word.push(byte);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outline_finds_the_outermost_id_however_the_line_is_cut() {
        let line = br#"{"result": {"id": 1, "text": "\"},\"id\":2,\\", "n": [NaN]}, "id" : 3}"#;
        for step in 1..line.len() {
            let mut outline = Outline::default();
            line.chunks(step).for_each(|chunk| outline.feed(chunk));
            assert_eq!((outline.id, outline.is_reply), (Some(3.into()), true));
        }
    }

    #[test]
    fn a_message_quoted_in_a_log_line_has_no_outline() {
        let mut outline = Outline::default();
        outline.feed(br#"got {"id":1,"result":{}}"#);
        assert_eq!(outline.id, None);
    }

    #[tokio::test]
    async fn reading_goes_on_after_a_line_past_the_limit() {
        let fits = "x".repeat(MESSAGE_BYTES);
        let input = format!("{fits}\n{{\"result\":\"{fits}{fits}\",\"id\":\"a\"}}\nlast");
        let mut lines = Lines::new(input.as_bytes());
        assert!(matches!(lines.next().await, Ok(Some(Line::Whole(line))) if line == fits));
        assert!(matches!(lines.next().await, Ok(Some(Line::TooLong(line))) if line.id == Some("a".into())));
        assert!(matches!(lines.next().await, Ok(Some(Line::Whole(line))) if line == "last"));
        assert!(matches!(lines.next().await, Ok(None)));
    }
}
