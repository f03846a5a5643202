//! What the targets share.

use std::{
    collections::VecDeque,
    convert::Infallible,
    io::{self, Write},
    os::{fd::OwnedFd, unix::net::UnixStream},
    pin::Pin,
    sync::LazyLock,
    task::{Context, Poll},
};

use hyper::{Request, Response, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, ReadBuf},
    runtime::{Builder, Runtime},
};

/// Gives each input to this function. Built without the fuzzer, a target takes files as its arguments.
#[macro_export]
macro_rules! target {
    ($check:ident) => {
        #[cfg(fuzzing)]
        libfuzzer_sys::fuzz_target!(|data: &[u8]| $check(data));

        #[cfg(not(fuzzing))]
        fn main() {
            std::env::args_os().skip(1).for_each(|path| $check(&std::fs::read(path).unwrap()));
        }
    };
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
    RUNTIME.block_on(work)
}

/// The bytes in at most 64 pieces. Where they are cut depends on them, so that the fuzzer can steer it.
pub fn pieces(mut bytes: &[u8]) -> Vec<&[u8]> {
    let (mut all, longest) = (Vec::new(), 3 + bytes.len() / 16);
    while let Some(first) = bytes.first() {
        let length =
            if all.len() == 63 { usize::MAX } else { 1 + (usize::from(*first) + bytes.len()) % longest };
        all.extend(bytes.split_off(..length.min(bytes.len())));
    }
    all
}

/// Gives at most one piece to each read.
pub struct Trickle<'a>(VecDeque<&'a [u8]>);

impl<'a> Trickle<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(pieces(bytes).into())
    }
}

impl AsyncRead for Trickle<'_> {
    fn poll_read(mut self: Pin<&mut Self>, _: &mut Context, to: &mut ReadBuf) -> Poll<io::Result<()>> {
        if let Some(piece) = self.0.pop_front() {
            let (now, later) = piece.split_at(piece.len().min(to.remaining()));
            to.put_slice(now);
            if !later.is_empty() {
                self.0.push_front(later);
            }
        }
        Poll::Ready(Ok(()))
    }
}

/// One end of a socket pair, and what writes the bytes to it piece by piece. Poll that beside the reader.
pub fn trickling_socket(bytes: &[u8]) -> (OwnedFd, impl Future<Output = UnixStream>) {
    let (near, mut far) = UnixStream::pair().unwrap();
    let write = async move {
        for piece in pieces(bytes) {
            // The reader may have had enough.
            let _ = far.write_all(piece);
            tokio::task::yield_now().await;
        }
        let _ = far.shutdown(std::net::Shutdown::Write);
        far
    };
    (near.into(), write)
}

/// Hands over each request that hyper reads from these bytes, in memory.
pub async fn serve_http(bytes: &[u8], take: impl AsyncFn(Request<Incoming>)) {
    let (stream, take) = (TokioIo::new(tokio::io::join(bytes, tokio::io::sink())), &take);
    let service = service_fn(|request| async move {
        take(request).await;
        Ok::<_, Infallible>(Response::new(String::new()))
    });
    let _ = http1::Builder::new()
        .half_close(true)
        .auto_date_header(false)
        .serve_connection(stream, service)
        .await;
}

/// What `read` makes of an HTTP body that comes in these chunks.
pub async fn with_body<T>(chunks: &[&[u8]], read: impl AsyncFn(Incoming) -> T) -> T {
    let mut request = b"POST / HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n".to_vec();
    for chunk in chunks.iter().filter(|chunk| !chunk.is_empty()) {
        request.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    }
    request.extend(b"0\r\n\r\n");
    let made = std::cell::Cell::new(None);
    serve_http(&request, async |request| made.set(Some(read(request.into_body()).await))).await;
    made.into_inner().unwrap()
}

/// The first line, and the rest.
pub fn first_line(bytes: &[u8]) -> (&[u8], &[u8]) {
    memchr::memchr(b'\n', bytes).map_or((bytes, &[]), |at| (&bytes[..at], &bytes[at + 1..]))
}

pub fn contains(text: &[u8], part: &[u8]) -> bool {
    memchr::memmem::find(text, part).is_some()
}

#[track_caller]
pub fn assert_printable(text: &str) {
    assert!(!text.chars().any(wire::text::is_invisible), "{text:?} is not safe to print");
}

/// Written apart from the product's own rules for paths.
#[track_caller]
pub fn assert_stays_inside(path: &str) {
    let is_plain = |part| matches!(part, std::path::Component::Normal(_));
    assert!(std::path::Path::new(path).components().all(is_plain), "{path:?} leaves its folder");
    assert!(!path.is_empty() && !path.contains(['\\', '\0']), "{path:?} is no plain path");
}
