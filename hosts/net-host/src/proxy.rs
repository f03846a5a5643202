//! One request to the HTTP proxy.

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::{
    Method, Request, Response, StatusCode, Uri,
    body::{Body as _, Incoming},
};
use wire::site::Rule;

use crate::{
    dial::{Caller, Target, Traffic},
    download::Download,
    headers::{self, Body},
    http::{Session, describe},
    origin::{Origin, Unanswered},
};

pub(crate) async fn forward(
    mut request: Request<Incoming>,
    caller: &Caller,
    session: &mut Session,
) -> Result<Response<Body>, Unanswered> {
    let target = target(request.method(), request.uri()).map_err(Unanswered::Bad)?;
    if request.method() == Method::CONNECT {
        *session = Session::Nowhere;
        *session = match caller.signed(&target) {
            Some(signed) => Session::Signed(signed),
            None => Session::Switched(caller.dial(&target, Traffic::Opaque, "CONNECT").await?, Bytes::new()),
        };
        return Ok(Response::new(headers::body(String::new())));
    }
    // Else hyper may still hold a part of an earlier answer, or of this request.
    let is_alone = matches!(session, Session::Nowhere) && request.body().is_end_stream();
    let mut origin = match session.reuse(&target).await {
        Some(origin) => origin,
        None => {
            Origin::start(&target, caller.dial(&target, Traffic::Http, &describe(&request)).await?).await?
        }
    };
    // An upgrade to HTTP/2 would need a header that has just been removed.
    let wanted = headers::strip(request.headers_mut()).filter(|protocol| protocol != "h2c");
    if let Some(protocol) = wanted.clone() {
        headers::set_upgrade(request.headers_mut(), protocol);
    }
    let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
    let path = format!("{}{query}", request.uri().path());

    let mut response = origin.send(request, &path, 80).await?;
    let agreed = headers::strip(response.headers_mut());
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        let protocol = wanted.and(agreed).ok_or_else(|| origin.fail("it switched protocols unasked"))?;
        headers::set_upgrade(response.headers_mut(), protocol);
        let (outward, greeting) = origin.into_socket().await.map_err(|error| target.unreachable(error))?;
        *session = Session::Switched(outward, greeting);
    } else if is_alone && let Some(length) = Download::length(&response) {
        let download = Download::take(origin, response, length).await;
        *session = Session::Download(download.map_err(|error| target.unreachable(error))?);
        return Ok(Response::new(headers::body(String::new())));
    } else {
        *session = Session::Requests(origin);
    }
    Ok(response.map(BodyExt::boxed_unsync))
}

/// Where a request goes. Only its first line counts, never its `Host`.
pub(crate) fn target(method: &Method, uri: &Uri) -> Result<Target, String> {
    let Some(authority) = uri.authority() else {
        return Err("this is the card's proxy; a request to it needs a whole URL".into());
    };
    let usual_port = match uri.scheme_str() {
        _ if method == Method::CONNECT => None,
        Some("http" | "ws") => Some(80),
        _ => return Err("only http:// URLs can be sent to the proxy; use CONNECT for the rest".into()),
    };
    let place = authority.as_str().rsplit('@').next().unwrap_or_default();
    let Rule { host, wildcard, port } = place.parse::<Rule>().map_err(|error| error.to_string())?;
    match port.or(usual_port) {
        Some(port) if !wildcard => Ok(Target { host, port }),
        _ => Err("name one host and its port, as in example.org:443".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(method: Method, uri: &str) -> Option<String> {
        target(&method, &uri.parse().unwrap()).ok().map(|target| target.to_string())
    }

    #[test]
    fn a_request_names_one_host_in_one_spelling() {
        assert_eq!(read(Method::GET, "http://Site.TEST./a?b").unwrap(), "site.test:80");
        assert_eq!(read(Method::GET, "http://one.test:1@two.test:81/").unwrap(), "two.test:81");
        assert_eq!(read(Method::CONNECT, "[::ffff:127.0.0.1]:443").unwrap(), "127.0.0.1:443");
    }

    #[test]
    fn a_request_that_does_not_is_refused() {
        for uri in
            ["/path", "https://site.test/", "http://*.site.test/", "http://127.1/", "http://site.test:0/"]
        {
            assert_eq!(read(Method::GET, uri), None, "{uri}");
        }
        assert_eq!(read(Method::CONNECT, "site.test"), None);
    }
}
