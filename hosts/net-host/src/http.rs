//! Serving HTTP to one client, as a proxy or as a service's local base URL.

use std::{io, sync::Arc};

use bytes::Bytes;
use hyper::{Request, Response, StatusCode, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{io::AsyncWriteExt, net::TcpStream, sync::Mutex};

use crate::{
    dial::{Caller, Target},
    download::Download,
    headers::{self, Body, HEAD_BYTES, HEAD_TIME},
    origin::{Origin, Unanswered},
    outward::Outward,
    proxy,
    relay::relay,
    service::Service,
    signed::Signed,
};

const LOGGED_PATH_BYTES: usize = 200;

pub(crate) enum Mode {
    Proxy,
    Service(Arc<Service>),
}

/// What a client's connection leads to.
#[derive(Default)]
pub(crate) enum Session {
    #[default]
    Nowhere,
    Requests(Origin),
    /// HTTP ends with the current answer, and bytes are relayed from then on.
    Switched(Outward, Bytes),
    /// The same, but we end the TLS that follows.
    Signed(Arc<Signed>),
    /// hyper is made to give up, and the answer is ours to write.
    Download(Download),
}

impl Session {
    /// The connection of the last request, if it leads to `target` and can take another. Any other is closed.
    pub(crate) async fn reuse(&mut self, target: &Target) -> Option<Origin> {
        let Self::Requests(mut origin) = std::mem::take(self) else { return None };
        (origin.target == *target && origin.requests.ready().await.is_ok()).then_some(origin)
    }
}

/// The settings with which a client's requests are read and answered.
pub(crate) fn server() -> http1::Builder {
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIME)
        .max_header_size(HEAD_BYTES)
        .max_buf_size(HEAD_BYTES)
        .title_case_headers(true)
        .auto_date_header(false);
    builder
}

pub(crate) async fn serve(client: &mut TcpStream, caller: &Caller, mode: Mode) -> io::Result<()> {
    let session = Mutex::new(Session::Nowhere);
    let mut connection = server().preserve_header_case(true).serve_connection(
        TokioIo::new(&mut *client),
        service_fn(|request| Box::pin(respond(request, caller, &mode, &session))),
    );
    // Not `without_shutdown`, which may return with the end of an answer still unwritten.
    let served = (&mut connection).await;
    let early = connection.into_parts().read_buf;
    let next = std::mem::take(&mut *session.lock().await);
    match served {
        Ok(()) => {}
        Err(_) if matches!(next, Session::Download(_)) => {}
        // hyper has answered a bad head itself, and an idle client has been sent all that it asked for.
        Err(error) if error.is_parse() || error.is_timeout() => return Ok(()),
        Err(error) => return Err(io::Error::other(error)),
    }
    let (mut outward, greeting) = match next {
        Session::Switched(outward, greeting) => (outward, greeting),
        Session::Signed(signed) => return signed.serve(client, early, caller).await,
        Session::Download(download) => return download.deliver(client).await,
        Session::Nowhere | Session::Requests(_) => return Ok(()),
    };
    tokio::try_join!(outward.write_all(&early), client.write_all(&greeting))?;
    relay(client, &outward).await
}

async fn respond(
    request: Request<Incoming>,
    caller: &Caller,
    mode: &Mode,
    session: &Mutex<Session>,
) -> io::Result<Response<Body>> {
    let session = &mut *session.lock().await;
    let answered = match mode {
        Mode::Proxy => proxy::forward(request, caller, session).await,
        Mode::Service(service) => service.forward(request, caller, session).await,
    };
    match answered {
        Ok(_) if matches!(session, Session::Download(_)) => Err(io::ErrorKind::Interrupted.into()),
        Ok(response) => Ok(response),
        Err(Unanswered::Trouble(trouble)) => Ok(trouble.into()),
        Err(Unanswered::Bad(text)) => Ok(headers::answer(StatusCode::BAD_REQUEST, &text)),
        Err(Unanswered::Stale) => Err(io::ErrorKind::ConnectionAborted.into()),
    }
}

/// The request, for the log. A query may hold a credential, so it is left out.
pub(crate) fn describe(request: &Request<Incoming>) -> String {
    wire::text::clip(&format!("{} {}", request.method(), request.uri().path()), LOGGED_PATH_BYTES)
        .into_owned()
}
