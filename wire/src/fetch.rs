//! What a community card's host and its net-host say to each other, on [`Channel::Fetch`](crate::host::Channel).

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub const REQUEST_BYTES: usize = 5 << 20;
/// The rest of a longer body is left out, unless it is a stream.
pub const RESPONSE_BYTES: usize = 10 << 20;
/// Requests that are under way at once. Further ones wait.
pub const CONCURRENT: usize = 6;
pub const STREAMS: usize = 4;

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    /// The payload is the body.
    Fetch(u64, Request),
    Abort(u64),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    pub method: String,
    pub url: String,
    /// `{{secret:KEY}}` in a value stands for that secret.
    pub headers: Vec<(String, String)>,
    /// For the whole answer, or for the head of a stream.
    pub time: Duration,
    pub is_stream: bool,
}

/// A request gets `Whole`, or `Head` and any `Chunk`s and `End`. `Failed` ends it at any point.
#[derive(Debug, Serialize, Deserialize)]
pub enum News {
    /// The payload is the body.
    Whole {
        head: Head,
        truncated: bool,
    },
    Head(Head),
    /// The payload is more of the body.
    Chunk,
    End,
    Failed(Fault, String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Head {
    pub status: u16,
    pub status_text: String,
    /// After any redirects.
    pub url: String,
    /// With names in lower case, each once.
    pub headers: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fault {
    Invalid,
    TooLarge,
    TooMany,
    NotAllowed,
    Network,
    Timeout,
}
