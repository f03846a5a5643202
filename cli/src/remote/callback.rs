//! The port of the user's loopback to which the browser brings the end of a login.

use std::{collections::BTreeMap, convert::Infallible, net::Ipv4Addr};

use http_body_util::Full;
use hyper::{
    Request, Response, StatusCode, body::Incoming, header, server::conn::http1, service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

use crate::Result;

const PATH: &str = "/callback";
const CONNECTIONS: usize = 64;

pub(super) type Query = BTreeMap<String, String>;

pub(super) struct Callback(TcpListener);

impl Callback {
    pub(super) async fn listen(port: Option<u16>) -> Result<Self> {
        let port = port.unwrap_or(0);
        let failed = |error| {
            format!(
                "your browser could not call back, as port {port} is not free ({error}); free it and try again"
            )
        };
        Ok(Self(TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(failed)?))
    }

    pub(super) fn url(&self) -> Result<String> {
        Ok(format!("http://{}{PATH}", self.0.local_addr()?))
    }

    /// The query of the first request with this `state`. Any page can call here, so all others change nothing.
    pub(super) async fn wait(self, state: &str) -> Result<Query> {
        let mut visits = JoinSet::new();
        loop {
            tokio::select! {
                accepted = self.0.accept(), if visits.len() < CONNECTIONS => drop(visits.spawn(visit(accepted?.0, state.into()))),
                Some(visited) = visits.join_next() => if let Ok(Some(query)) = visited { return Ok(query) },
            }
        }
    }
}

async fn visit(stream: TcpStream, state: String) -> Option<Query> {
    let found = std::sync::OnceLock::new();
    let respond = |request: Request<Incoming>| {
        let query: Query = url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes())
            .into_owned()
            .collect();
        let is_ours = request.uri().path() == PATH && query.get("state") == Some(&state);
        let (status, text) = match is_ours {
            true => (
                StatusCode::OK,
                "Quiver has the server's answer. You can close this tab, and go back to Quiver.\n",
            ),
            false => (
                StatusCode::BAD_REQUEST,
                "This is not the login that Quiver waits for. Open the newest link.\n",
            ),
        };
        if is_ours {
            let _ = found.set(query);
        }
        let mut response = Response::new(Full::new(text.as_bytes()));
        *response.status_mut() = status;
        response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static("text/plain"));
        std::future::ready(Ok::<_, Infallible>(response))
    };
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .keep_alive(false)
        .serve_connection(TokioIo::new(stream), service_fn(respond));
    let _ = connection.await;
    found.into_inner()
}
