//! What `fuzz/` needs of this crate: the reading of requests. Nothing here dials.

use std::io;

use hyper::{HeaderMap, Method, Response, StatusCode, Uri};
use tokio::io::{AsyncRead, AsyncWrite};
use wire::site::Host;

use crate::{headers, proxy, socks};

pub fn http_target(method: &Method, uri: &Uri) -> Result<(Host, u16), String> {
    proxy::target(method, uri).map(|target| (target.host, target.port))
}

pub async fn socks_target(
    client: &mut (impl AsyncRead + AsyncWrite + Unpin),
) -> io::Result<Option<(Host, u16)>> {
    Ok(socks::read_request(client).await?.ok().map(|target| (target.host, target.port)))
}

pub fn strip(headers: &mut HeaderMap) {
    headers::strip(headers);
}

pub fn refusal(text: &str) -> Response<()> {
    headers::answer(StatusCode::BAD_REQUEST, text).map(drop)
}
