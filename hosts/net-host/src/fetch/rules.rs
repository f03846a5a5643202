//! What a card may send, and what becomes of a request at a redirect. Nothing here does I/O.

use std::{collections::BTreeMap, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use bytes::Bytes;
use hyper::{
    HeaderMap, Method,
    header::{self, HeaderName, HeaderValue},
};
use url::Url;
use wire::{
    fetch::{Fault, REQUEST_BYTES, Request},
    site::Host,
    text::{clip, size},
};

use crate::{
    dial::{Target, is_local},
    spelling::spellings,
    swap::Swap,
};

pub(super) const LONGEST: Duration = Duration::from_secs(120);
const URL_BYTES: usize = 4 * 8192;
const HEADERS: usize = 64;
const NAME_BYTES: usize = 128;
const VALUE_BYTES: usize = 4 * 8192;
const METHODS: [Method; 6] =
    [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];
const REFUSED: &str = "host connection content-length transfer-encoding keep-alive upgrade te trailer expect cookie \
    cookie2 origin referer user-agent via forwarded x-forwarded-for x-forwarded-host x-forwarded-proto x-real-ip \
    cf-connecting-ip dnt";
const SECRET: &str = "{{secret:";

pub(super) type Failure = (Fault, String);

pub(super) struct Checked {
    pub(super) method: Method,
    pub(super) url: Url,
    pub(super) target: Target,
    /// Those that hold a secret are marked as sensitive.
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
}

fn invalid(why: impl Into<String>) -> Failure {
    (Fault::Invalid, why.into())
}

impl Checked {
    pub(super) fn new(
        request: Request,
        body: Bytes,
        secrets: &BTreeMap<String, String>,
    ) -> Result<Self, Failure> {
        let method = METHODS
            .into_iter()
            .find(|known| *known == *request.method)
            .ok_or(invalid("there is no such method"))?;
        let url = Url::parse(&request.url).ok().filter(|_| request.url.len() <= URL_BYTES);
        let (url, target) = place(url.ok_or(invalid("the URL is not valid"))?)?;
        if body.len() > REQUEST_BYTES {
            return Err((Fault::TooLarge, format!("the body is over {}", size(REQUEST_BYTES as u64))));
        }
        if !body.is_empty() && [Method::GET, Method::HEAD].contains(&method) {
            return Err(invalid(format!("a {method} request cannot have a body")));
        }
        if request.headers.len() > HEADERS {
            return Err(invalid(format!("a request has up to {HEADERS} headers")));
        }
        let mut headers = HeaderMap::new();
        for (name, value) in &request.headers {
            headers.append(header_name(name)?, header_value(name, value, secrets)?);
        }
        // An answer that is compressed, or comes in slices, could not be searched for secrets.
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if !secrets.is_empty() {
            headers.remove(header::RANGE);
        }
        headers.insert(
            header::USER_AGENT,
            HeaderValue::from_static(concat!("quiver/", env!("CARGO_PKG_VERSION"))),
        );
        headers.entry(header::ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        Ok(Self { method, url, target, headers, body })
    }

    /// As a browser does it. Secrets and `Authorization` stay with the origin that the card named.
    pub(super) fn redirect(mut self, status: u16, location: &str) -> Result<Self, Failure> {
        let next = self
            .url
            .join(location)
            .map_err(|_| (Fault::Network, "a redirect leads to no valid URL".into()))?;
        let (url, target) = place(next)?;
        if is_local(&target.host) && !is_local(&self.target.host) {
            return Err((Fault::NotAllowed, format!("{} redirects to this machine", self.target.host)));
        }
        if url.origin() != self.url.origin() {
            let is_kept = |(name, value): &(&HeaderName, &HeaderValue)| {
                !value.is_sensitive() && *name != header::AUTHORIZATION
            };
            self.headers = self
                .headers
                .iter()
                .filter(is_kept)
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect();
        }
        if status == 303 && self.method != Method::HEAD || status < 303 && self.method == Method::POST {
            (self.method, self.body) = (Method::GET, Bytes::new());
            self.headers.remove(header::CONTENT_TYPE);
        }
        Ok(Self { url, target, ..self })
    }
}

/// Every name below `localhost` is dialled as that, so that one rule decides for all.
fn place(mut url: Url) -> Result<(Url, Target), Failure> {
    let refused = |why: &str| (Fault::NotAllowed, why.to_owned());
    if !url.username().is_empty() || url.password().is_some() {
        return Err(refused("a URL cannot hold a user name or password"));
    }
    let host = url.host_str().and_then(|host| host.parse::<Host>().ok());
    let host = host.filter(|host| url.scheme() == "https" || url.scheme() == "http" && is_local(host));
    let host = match host
        .ok_or_else(|| refused("only https:// URLs can be fetched, and http:// on this machine"))?
    {
        name @ Host::Name(_) if is_local(&name) => Host::Name("localhost".into()),
        host => host,
    };
    url.set_fragment(None);
    let port = url.port_or_known_default().unwrap_or(443);
    Ok((url, Target { host, port }))
}

fn header_name(name: &str) -> Result<HeaderName, Failure> {
    let parsed = HeaderName::try_from(name).ok().filter(|_| name.len() <= NAME_BYTES);
    let parsed =
        parsed.ok_or_else(|| invalid(format!("{:?} is not a header's name", clip(name, NAME_BYTES))))?;
    let name = parsed.as_str();
    if REFUSED.split(' ').any(|refused| refused == name)
        || name.starts_with("sec-")
        || name.starts_with("proxy-")
    {
        return Err(invalid(format!("a card cannot set the header {name}")));
    }
    Ok(parsed)
}

fn header_value(name: &str, value: &str, secrets: &BTreeMap<String, String>) -> Result<HeaderValue, Failure> {
    let mut parts = value.split(SECRET);
    let (mut filled, mut has_secret) = (parts.next().unwrap_or_default().to_owned(), false);
    for part in parts {
        let (key, rest) =
            part.split_once("}}").ok_or_else(|| invalid(format!("a secret in {name} lacks its }}}}")))?;
        let secret =
            secrets.get(key).ok_or_else(|| invalid(format!("the secret {:?} is not set", clip(key, 64))))?;
        filled.extend([secret, rest]);
        has_secret = true;
        if filled.len() > VALUE_BYTES {
            break;
        }
    }
    let parsed = HeaderValue::try_from(filled.trim()).ok().filter(|_| filled.len() <= VALUE_BYTES);
    let mut parsed = parsed
        .ok_or_else(|| invalid(format!("the value of {name} is too long, or has a control character")))?;
    parsed.set_sensitive(has_secret);
    Ok(parsed)
}

/// What takes each secret out of an answer.
pub(super) fn mask(secrets: &BTreeMap<String, String>) -> Swap {
    let mut mask = Swap::default();
    for (key, value) in secrets {
        for spelling in
            spellings(value).into_iter().chain([STANDARD_NO_PAD.encode(value), value.to_lowercase()])
        {
            mask.add(spelling, format!("{SECRET}{key}}}}}"));
        }
    }
    mask
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(method: &str, url: &str, headers: &[(&str, &str)]) -> Result<Checked, Failure> {
        let headers = headers.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let request =
            Request { method: method.into(), url: url.into(), headers, time: LONGEST, is_stream: false };
        Checked::new(request, Bytes::new(), &[("key".into(), "hunter2".into())].into())
    }

    #[test]
    fn plain_http_is_only_for_this_machine() {
        let target = |url| check("GET", url, &[]).map(|it| it.target.to_string()).map_err(|it| it.0);
        assert_eq!(target("https://A.test./x").unwrap(), "a.test:443");
        assert_eq!(target("http://app.localhost:81/").unwrap(), "localhost:81");
        assert_eq!(target("http://0x7f.1:81/").unwrap(), "127.0.0.1:81");
        for url in [
            "http://a.test/",
            "http://10.0.0.1/",
            "http://localhost.a.test/",
            "file:///a",
            "https://me@a.test/",
        ] {
            assert_eq!(target(url), Err(Fault::NotAllowed), "{url}");
        }
    }

    #[test]
    fn a_redirect_takes_no_secret_elsewhere_and_never_leads_home() {
        let headers = [("x-key", "a {{secret:key}}"), ("authorization", "plain"), ("x-other", "b")];
        let after = |status, to| check("POST", "https://a.test/", &headers).unwrap().redirect(status, to);
        let same = after(307, "/next").unwrap();
        assert_eq!((same.method, same.headers["x-key"].to_str().unwrap()), (Method::POST, "a hunter2"));
        for to in ["https://b.test/", "https://a.test:444/"] {
            let other = after(302, to).unwrap();
            assert_eq!(
                (other.method, headers.map(|(name, _)| other.headers.contains_key(name))),
                (Method::GET, [false, false, true])
            );
        }
        for to in ["http://a.test/", "http://localhost:81/", "https://127.0.0.1/"] {
            assert_eq!(after(302, to).err().unwrap().0, Fault::NotAllowed, "{to}");
        }
    }
}
