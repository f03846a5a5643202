//! A large answer of known length, passed from socket to socket. hyper would copy each byte twice.

use std::io;

use http_body_util::BodyExt;
use hyper::{
    Response,
    body::{Body, Incoming},
    header::{self, HeaderValue},
    http::response::Parts,
};
use tokio::{io::AsyncWriteExt, net::TcpStream};

use crate::{origin::Origin, outward::Outward, relay::relay_down};

/// Below this, keeping the connection is worth more than the copies cost.
const LARGE: u64 = 4 << 20;

/// The last thing that its client's connection carries.
pub(crate) struct Download {
    outward: Outward,
    /// The head, and as much of the body as hyper had read.
    start: Vec<u8>,
    left: u64,
}

impl Download {
    pub(crate) fn length(response: &Response<Incoming>) -> Option<u64> {
        response.body().size_hint().exact().filter(|length| *length >= LARGE)
    }

    pub(crate) async fn take(origin: Origin, response: Response<Incoming>, length: u64) -> io::Result<Self> {
        let (outward, read_ahead) = origin.into_socket().await?;
        let (head, mut body) = response.into_parts();
        let mut early = Vec::new();
        while let Some(Ok(frame)) = body.frame().await {
            early.extend(frame.into_data().unwrap_or_default());
        }
        early.extend(read_ahead);
        let left = length.checked_sub(early.len() as u64).ok_or(io::ErrorKind::InvalidData)?;
        Ok(Self { outward, start: [written(head, length), early].concat(), left })
    }

    pub(crate) async fn deliver(self, client: &mut TcpStream) -> io::Result<()> {
        client.write_all(&self.start).await?;
        relay_down(client, &self.outward, self.left).await
    }
}

fn written(Parts { status, mut headers, .. }: Parts, length: u64) -> Vec<u8> {
    headers.insert(header::CONTENT_LENGTH, length.into());
    headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
    let mut head =
        format!("HTTP/1.1 {} {}\r\n", status.as_str(), status.canonical_reason().unwrap_or_default())
            .into_bytes();
    for (name, value) in &headers {
        head.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
    }
    head.extend(b"\r\n");
    head
}
