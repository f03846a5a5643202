//! What a proxy does to the head of a message, and the answers that it writes itself.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};
use hyper::{
    HeaderMap, Response, StatusCode,
    ext::ReasonPhrase,
    header::{self, HeaderName, HeaderValue},
};
use wire::text::{clip, visible};

use crate::gate::Trouble;

/// Also the size of each of a connection's buffers, which hyper would otherwise grow to 408 KiB.
pub(crate) const HEAD_BYTES: usize = 64 << 10;
/// How long a client has for a request's head, and so how long it may sit idle between two.
pub(crate) const HEAD_TIME: Duration = Duration::from_secs(30);
const REASON_BYTES: usize = 1000;

pub(crate) type Body = UnsyncBoxBody<Bytes, hyper::Error>;

/// `Transfer-Encoding` is not among them: hyper frames each hop anew, and reads from it how.
const HOP_BY_HOP: [&str; 8] = [
    "connection",
    "expect",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "upgrade",
];

/// The words of a header that is a list, in lower case.
pub(crate) fn words(headers: &HeaderMap, name: HeaderName) -> Vec<String> {
    let lists = headers.get_all(name).into_iter().map(|list| String::from_utf8_lossy(list.as_bytes()));
    let lists = lists.collect::<Vec<_>>().join(",").to_ascii_lowercase();
    lists.split(',').map(str::trim).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Whether the body is encoded, and so cannot be searched for a secret.
pub(crate) fn is_packed(headers: &HeaderMap) -> bool {
    let codings = [header::CONTENT_ENCODING, header::TRANSFER_ENCODING].map(|name| words(headers, name));
    codings.iter().flatten().any(|coding| coding != "identity" && coding != "chunked")
}

/// Removes what was meant for this hop alone. Returns the protocol that the message wanted to switch to.
pub(crate) fn strip(headers: &mut HeaderMap) -> Option<HeaderValue> {
    let named = words(headers, header::CONNECTION);
    let upgrade = headers.remove(header::UPGRADE).filter(|_| named.iter().any(|name| name == "upgrade"));
    if headers.contains_key(header::TRANSFER_ENCODING) {
        headers.remove(header::CONTENT_LENGTH);
    }
    for name in named.iter().map(String::as_str).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
    upgrade
}

pub(crate) fn set_upgrade(headers: &mut HeaderMap, protocol: HeaderValue) {
    headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(header::UPGRADE, protocol);
}

pub(crate) fn body(text: String) -> Body {
    Full::from(text).map_err(|never| match never {}).boxed_unsync()
}

/// Our own answer. Clients hide the body of an answer to CONNECT, so the head has the text too.
pub(crate) fn answer(status: StatusCode, text: &str) -> Response<Body> {
    let text = format!("Quiver: {}", visible(&text.trim().trim_start_matches("Quiver: ").replace('\n', " ")));
    let line = clip(&text, REASON_BYTES).replace(|c: char| !c.is_ascii(), "?");
    let mut response = Response::new(body(text + "\n"));
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
    if let (Ok(value), Ok(phrase)) = (HeaderValue::from_str(&line), ReasonPhrase::try_from(line)) {
        headers.insert("quiver-reason", value);
        response.extensions_mut().insert(phrase);
    }
    response
}

impl From<Trouble> for Response<Body> {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Refused(text) => answer(StatusCode::FORBIDDEN, &text),
            Trouble::Failed(text) => answer(StatusCode::BAD_GATEWAY, &text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_cannot_break_out_of_its_line() {
        let response = answer(StatusCode::FORBIDDEN, "no\r\nSet-Cookie: я\u{1b}");
        let expected = r"Quiver: no\r Set-Cookie: ?\u{1b}";
        assert_eq!(response.headers()["quiver-reason"], expected);
        assert_eq!(response.extensions().get::<ReasonPhrase>().unwrap().as_bytes(), expected.as_bytes());
    }
}
