//! Serves the page's files, and turns one request into the WebSocket.

use std::{convert::Infallible, sync::Arc, time::Duration};

use bytes::Bytes;
use http_body_util::{Either, Full};
use hyper::{
    Method, Request, StatusCode,
    body::Incoming,
    header::{self, HeaderName, HeaderValue},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{net::TcpStream, sync::OwnedSemaphorePermit};
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;

use super::{Server, export, frame, guard, page, socket};

type Response = hyper::Response<Either<Full<Bytes>, export::Body>>;

/// How long a connection may say nothing.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) async fn serve(server: Arc<Server>, stream: TcpStream, _seat: OwnedSemaphorePermit) {
    let _ = stream.set_nodelay(true);
    let service = service_fn(|request| std::future::ready(Ok::<_, Infallible>(answer(&server, request))));
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
    let _ = builder.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
}

fn answer(server: &Arc<Server>, request: Request<Incoming>) -> Response {
    let text = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let host = text(header::HOST).unwrap_or_default();
    if !guard::is_local(host, text(header::ORIGIN)) {
        return refusal(StatusCode::FORBIDDEN, "Only Quiver's own page, on this machine, may ask.");
    }
    if request.method() != Method::GET {
        return refusal(StatusCode::METHOD_NOT_ALLOWED, "Only GET is served.");
    }
    let has_token = guard::has_token(request.uri().query(), &server.token);
    match request.uri().path() {
        "/socket" if has_token => upgrade(server.clone(), request),
        "/" if has_token => file(server, host, page::INDEX, StatusCode::OK),
        // The page holds no data. After a reload it has the token still, and otherwise it says what to do.
        "/" => file(server, host, page::INDEX, StatusCode::UNAUTHORIZED),
        path if path.starts_with("/assets/") => file(server, host, &path[1..], StatusCode::OK),
        path if path.starts_with(frame::FOLDER) => mirror(server, path),
        path if path.starts_with(export::FOLDER) => download(path),
        _ if has_token => refusal(StatusCode::NOT_FOUND, "There is nothing here."),
        _ => refusal(StatusCode::UNAUTHORIZED, "Open the link that `quiver web` printed."),
    }
}

fn file(server: &Server, host: &str, name: &str, status: StatusCode) -> Response {
    let Some(content) = server.page.file(name) else {
        return refusal(StatusCode::NOT_FOUND, "There is no such file.");
    };
    // No other page can open the window. WebKitGTK would move it to a new process, and now and then leave it blank.
    let opener = if server.is_window { "unsafe-none" } else { "same-origin" };
    let headers = [
        ("content-type", page::media_type(name)),
        ("content-security-policy", &guard::content_policy(host)),
        ("cache-control", "no-store"),
        ("cross-origin-opener-policy", opener),
        ("cross-origin-resource-policy", "same-origin"),
        ("referrer-policy", "no-referrer"),
        ("x-content-type-options", "nosniff"),
    ];
    response(status, &headers, content)
}

fn mirror(server: &Server, path: &str) -> Response {
    let Some((document, policy)) = frame::document(&server.page, path) else {
        return refusal(StatusCode::NOT_FOUND, "There is no such frame.");
    };
    let headers = [
        ("content-type", page::media_type(page::INDEX)),
        ("content-security-policy", &policy),
        ("cache-control", "no-store"),
        ("referrer-policy", "no-referrer"),
        ("x-content-type-options", "nosniff"),
        ("x-dns-prefetch-control", "off"),
    ];
    response(StatusCode::OK, &headers, document.into())
}

fn download(path: &str) -> Response {
    let Some(body) = export::redeem(path) else {
        return refusal(StatusCode::NOT_FOUND, "This download is over. Export again.");
    };
    let headers = [
        ("content-type", "application/octet-stream"),
        ("content-disposition", "attachment"),
        ("cache-control", "no-store"),
    ];
    response(StatusCode::OK, &headers, Bytes::new()).map(|_| Either::Right(body))
}

fn refusal(status: StatusCode, reason: &'static str) -> Response {
    response(status, &[("content-type", "text/plain")], reason.into())
}

fn response(status: StatusCode, headers: &[(&'static str, &str)], body: Bytes) -> Response {
    let mut response = Response::new(Either::Left(body.into()));
    *response.status_mut() = status;
    for (name, value) in headers {
        response
            .headers_mut()
            .extend(HeaderValue::from_str(value).map(|value| (HeaderName::from_static(name), value)));
    }
    response
}

fn upgrade(server: Arc<Server>, request: Request<Incoming>) -> Response {
    let Ok(accepted) = create_response_with_body(&request, || Either::Left(Full::default())) else {
        return refusal(StatusCode::BAD_REQUEST, "This address is a WebSocket.");
    };
    tokio::spawn(async move {
        if let Ok(stream) = hyper::upgrade::on(request).await {
            socket::serve(server.home.clone(), TokioIo::new(stream)).await;
        }
    });
    accepted
}
