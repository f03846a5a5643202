//! One request and its redirects, each on a connection that the kernel has allowed.

use std::{
    collections::BTreeMap,
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use http_body_util::Full;
use hyper::{
    Request, Response,
    body::{Body, Incoming},
    client::conn::http1,
    header,
};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    task::JoinSet,
};
use url::Position;
use wire::{
    fetch::{Fault, Head},
    site::Host,
};

use super::{
    Fetcher,
    rules::{self, Checked, Failure},
};
use crate::{
    dial::{Caller, Traffic},
    gate::{Trouble, Tunnel},
    headers::{self, HEAD_BYTES},
    origin::Carrier,
    swap::Swapped,
    tls::secure,
};

const REDIRECTS: usize = 5;
const LOGGED_BYTES: usize = 200;

/// Dropping it ends the connection. Until then the kernel can cut it, also after the site has closed its end.
pub(super) struct Connection {
    _task: JoinSet<hyper::Result<()>>,
    _tunnel: Arc<Tunnel>,
}

impl Fetcher {
    /// The last answer, without the card's secrets.
    pub(super) async fn follow(
        &self,
        mut request: Checked,
        caller: &Caller,
    ) -> Result<(Head, Swapped, Connection), Failure> {
        let mask = rules::mask(&self.secrets);
        let text = |bytes: &[u8]| String::from_utf8_lossy(&mask.whole(bytes)).into_owned();
        for _ in 0..=REDIRECTS {
            let (response, connection) =
                self.send(&request, caller).await.map_err(|trouble| match trouble {
                    Trouble::Refused(why) => (Fault::NotAllowed, why),
                    Trouble::Failed(why) => (Fault::Network, why),
                })?;
            let (answer, body) = response.into_parts();
            let status = answer.status.as_u16();
            if let (301..=303 | 307 | 308, Some(location)) = (status, answer.headers.get(header::LOCATION)) {
                request = request.redirect(status, &text(location.as_bytes()))?;
                continue;
            }
            if !body.is_end_stream() && headers::is_packed(&answer.headers) {
                return Err((Fault::Network, "the answer is compressed, which was not asked for".into()));
            }
            let mut joined = BTreeMap::<String, String>::new();
            for (name, value) in
                answer.headers.iter().filter(|(name, _)| !name.as_str().starts_with("set-cookie"))
            {
                let all = joined.entry(text(name.as_ref())).or_default();
                let comma = if all.is_empty() { "" } else { ", " };
                all.extend([comma, &text(value.as_bytes())]);
            }
            // The server's own phrase is left out, since it could hold a secret.
            let status_text = answer.status.canonical_reason().unwrap_or_default().into();
            let head =
                Head { status, status_text, url: request.url.into(), headers: joined.into_iter().collect() };
            return Ok((head, Swapped::new(body, mask), connection));
        }
        Err((Fault::Network, format!("there are more than {REDIRECTS} redirects")))
    }

    async fn send(
        &self,
        request: &Checked,
        caller: &Caller,
    ) -> Result<(Response<Incoming>, Connection), Trouble> {
        // A query may hold a credential, so the log does not get it.
        let how = format!("{} {}", request.method, wire::text::clip(request.url.path(), LOGGED_BYTES));
        let outward = caller.dial(&request.target, Traffic::Opaque, &how).await?;
        if request.url.scheme() == "http" {
            return speak(request, outward).await;
        }
        let named = request.url.host_str().and_then(|host| host.parse::<Host>().ok());
        let named = named.as_ref().unwrap_or(&request.target.host);
        speak(request, secure(&self.tls, named, &request.target, outward).await?).await
    }
}

async fn speak(
    checked: &Checked,
    carrier: impl Carrier,
) -> Result<(Response<Incoming>, Connection), Trouble> {
    let tunnel = carrier.outward().tunnel.clone();
    let answer = async {
        let mut request = Request::builder()
            .method(&checked.method)
            .uri(&checked.url[Position::BeforePath..Position::AfterQuery])
            .header(header::HOST, &checked.url[Position::BeforeHost..Position::AfterPort]);
        if !checked.method.is_safe() {
            request = request.header(header::CONTENT_LENGTH, checked.body.len());
        }
        let mut request = request.body(Full::new(checked.body.clone()))?;
        request.headers_mut().extend(checked.headers.clone());
        let handshake =
            http1::Builder::new().max_buf_size(HEAD_BYTES).handshake(TokioIo::new(Lenient(carrier)));
        let (mut requests, driver) = handshake.await?;
        let mut task = JoinSet::new();
        task.spawn(driver);
        let connection = Connection { _task: task, _tunnel: tunnel.clone() };
        Ok::<_, Box<dyn std::error::Error + Send + Sync>>((requests.send_request(request).await?, connection))
    };
    answer.await.map_err(|error| tunnel.fail(checked.target.unreachable(error)))
}

/// Many servers close without ending TLS first, which browsers accept. A body with a length or with chunks is
/// still known to be short.
struct Lenient<C>(C);

impl<C: Carrier> AsyncRead for Lenient<C> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        match Pin::new(&mut self.0).poll_read(cx, buffer) {
            Poll::Ready(Err(error)) if error.kind() == io::ErrorKind::UnexpectedEof => Poll::Ready(Ok(())),
            other => other,
        }
    }
}

impl<C: Carrier> AsyncWrite for Lenient<C> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, data: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, data)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
