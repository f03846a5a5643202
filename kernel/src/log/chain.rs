//! One line of the chain.
//!
//! A line is a JSON object whose last field is `hash`: the SHA-256 of all the bytes before `,"hash"`. Those
//! include `prev`, the hash of the line before.

use std::sync::LazyLock;

use memchr::memmem::FinderRev;
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize, de::value::StrDeserializer};
use wire::{
    record::{Entry, Kept, Record},
    time::Time,
};

const HASH_FIELD: &[u8] = br#","hash":""#;
pub(super) const TIME_BYTES: usize = "2000-01-01T00:00:00.000Z".len();
const LINE_END: &[u8] = b"\"}\n";

/// The last record of a chain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Head {
    pub(crate) seq: u64,
    pub(crate) hash: String,
}

impl Default for Head {
    fn default() -> Self {
        Self { seq: 0, hash: "0".repeat(64) }
    }
}

/// A record without its hash.
#[derive(Serialize)]
pub(super) struct Unsealed<'a> {
    pub(super) seq: u64,
    pub(super) time: Time,
    #[serde(flatten)]
    pub(super) entry: &'a Entry,
    pub(super) size: u64,
    pub(super) sha256: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) kept: Option<Kept>,
    pub(super) prev: &'a str,
}

impl Unsealed<'_> {
    /// The whole line, and the head that it makes.
    pub(super) fn seal(&self) -> serde_json::Result<(Vec<u8>, Head)> {
        let mut line = Vec::with_capacity(512);
        serde_json::to_writer(&mut line, self)?;
        line.pop();
        let hash = sha256(&line);
        for part in [HASH_FIELD, hash.as_bytes(), LINE_END] {
            line.extend_from_slice(part);
        }
        Ok((line, Head { seq: self.seq, hash }))
    }
}

/// The record on a line, if the line matches its own hash.
pub(super) fn unseal(line: &[u8]) -> Option<Record> {
    let (rest, hash) = line.strip_suffix(LINE_END)?.split_last_chunk::<64>()?;
    let sound = sha256(rest.strip_suffix(HASH_FIELD)?).as_bytes() == hash;
    serde_json::from_slice(line).ok().filter(|_| sound)
}

/// The number and the time with which a line starts, read without parsing the rest.
pub(super) fn start_of(line: &[u8]) -> Option<(u64, &[u8])> {
    split(line).map(|(seq, time, _)| (seq, &time[..]))
}

/// The same, with the fields that follow.
pub(super) fn split(line: &[u8]) -> Option<(u64, &[u8; TIME_BYTES], &[u8])> {
    let (seq, rest) = number(line.strip_prefix(br#"{"seq":"#)?)?;
    let (time, rest) = rest.strip_prefix(br#","time":""#)?.split_first_chunk()?;
    Some((seq, time, rest.get(2..)?))
}

pub(super) fn time(text: &[u8]) -> Option<Time> {
    Time::deserialize(StrDeserializer::<serde_json::Error>::new(str::from_utf8(text).ok()?)).ok()
}

/// Where the line's content is, without its hash.
pub(super) fn kept(line: &[u8]) -> Option<Kept> {
    static FIELD: LazyLock<FinderRev<'static>> = LazyLock::new(|| FinderRev::new(br#","kept":{"at":"#));
    let (at, rest) = number(&line[FIELD.rfind(line)? + FIELD.needle().len()..])?;
    let (len, _) = number(rest.strip_prefix(br#","len":"#)?)?;
    Some(Kept { at, len, sha256: None })
}

/// The line's number, if it holds a change of authority. Inside a string the quotes would be escaped.
pub(super) fn changing(line: &[u8]) -> Option<u64> {
    memchr::memmem::find(line, br#","change":"#).and(start_of(line)).map(|(seq, _)| seq)
}

/// The number with which the bytes start, and the rest of them.
pub(super) fn number(mut bytes: &[u8]) -> Option<(u64, &[u8])> {
    let mut number = 0_u64;
    while let [digit @ b'0'..=b'9', rest @ ..] = bytes {
        (number, bytes) = (number.checked_mul(10)?.checked_add(u64::from(digit - b'0'))?, rest);
    }
    Some((number, bytes))
}

/// By ring, which has vector code for processors without SHA instructions; sha2 has none.
pub(crate) fn sha256(bytes: &[u8]) -> String {
    let mut digits = vec![0; 64];
    // `hex::encode` would push a character at a time. Neither step can fail.
    let _ = hex::encode_to_slice(digest(&SHA256, bytes), &mut digits);
    String::from_utf8(digits).unwrap_or_default()
}
