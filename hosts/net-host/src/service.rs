//! A secret that stays outside the sandbox: a reverse proxy to its one service, which puts the real value
//! into requests and takes it out of answers.

use std::sync::Arc;

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use http_body_util::BodyExt;
use hyper::{
    HeaderMap, Method, Request, Response, StatusCode,
    body::{Body as _, Incoming},
    header::{self, HeaderValue},
};
use tokio_rustls::TlsConnector;
use wire::host::{HeldSecret, Network};

use crate::{
    dial::{Caller, Target, Traffic},
    gate::Trouble,
    headers::{self, Body},
    http::{Session, describe},
    origin::{Origin, Unanswered, authority},
    spelling::{basic_login, in_url, spellings},
    swap::{Swap, Swapped},
    tls::{connector, secure},
};

pub(crate) struct Service {
    target: Target,
    tls: Option<Result<TlsConnector, String>>,
    placeholder: String,
    value: String,
}

impl Service {
    pub(crate) fn all(network: Network) -> Vec<Arc<Self>> {
        let connector = std::cell::LazyCell::new(|| connector(&network.certificates));
        let make = |HeldSecret { placeholder, value, service }| {
            let tls = service.tls.then(|| (*connector).clone());
            Arc::new(Self {
                target: Target { host: service.host, port: service.port },
                tls,
                placeholder,
                value,
            })
        };
        network.secrets.into_iter().map(make).collect()
    }

    pub(crate) async fn forward(
        &self,
        mut request: Request<Incoming>,
        caller: &Caller,
        session: &mut Session,
    ) -> Result<Response<Body>, Unanswered> {
        if request.method() == Method::CONNECT || request.uri().authority().is_some() {
            return Err(Unanswered::Bad(format!("this is the base URL of {}, not a proxy", self.target)));
        }
        let mut origin = match session.reuse(&self.target).await {
            Some(origin) => origin,
            None => self.connect(caller, &describe(&request)).await?,
        };
        let mask = self.fill_headers(request.headers_mut())?;
        let query = request.uri().query().map(|query| self.fill_query(query)).unwrap_or_default();
        let path = format!("{}{query}", request.uri().path());

        let (mut head, body) = origin.send(request, &path, self.scheme().1).await?.into_parts();
        let is_packed = headers::is_packed(&head.headers);
        if head.status == StatusCode::SWITCHING_PROTOCOLS || (is_packed && !body.is_end_stream()) {
            return Err(origin.fail("its answer is encoded, so the secret could not be kept out of it"));
        }
        *session = Session::Requests(origin);
        headers::strip(&mut head.headers);
        if !body.is_end_stream() {
            head.headers.remove(header::CONTENT_LENGTH);
        }
        // A new response, so that the service's own reason phrase and spelling of names stay behind.
        let headers = self.mask_headers(&head.headers, &mask);
        let mut response = Response::new(Swapped::new(body, mask).boxed_unsync());
        *response.status_mut() = head.status;
        *response.headers_mut() = headers;
        Ok(response)
    }

    fn scheme(&self) -> (&'static str, u16) {
        if self.tls.is_some() { ("https", 443) } else { ("http", 80) }
    }

    async fn connect(&self, caller: &Caller, how: &str) -> Result<Origin, Trouble> {
        let target = &self.target;
        let Some(tls) = &self.tls else {
            return Origin::start(target, caller.dial(target, Traffic::Http, how).await?).await;
        };
        let outward = caller.dial(target, Traffic::Opaque, how).await?;
        Origin::start(target, secure(tls, &target.host, target, outward).await?).await
    }

    fn fill_query(&self, query: &str) -> String {
        format!("?{}", query.replace(&self.placeholder, &in_url(&self.value)))
    }

    /// Puts the real value in. Returns what takes each spelling of it out again.
    fn fill_headers(&self, headers: &mut HeaderMap) -> Result<Swap, Trouble> {
        headers::strip(headers);
        // An answer that is compressed, or comes in slices, could not be searched.
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        headers.remove(header::RANGE);

        let (mut fill, mut mask) = (Swap::default(), Swap::default());
        fill.add(&*self.placeholder, &*self.value);
        for spelling in spellings(&self.value) {
            mask.add(spelling, &*self.placeholder);
        }
        for value in headers.values_mut() {
            let filled = match basic_login(value) {
                Some((token, login)) if fill.whole(&login) != login => {
                    let real = BASE64.encode(fill.whole(&login));
                    mask.add(real.trim_end_matches('='), token.trim_end_matches('='));
                    mask.add(&*real, token);
                    format!("Basic {real}").into_bytes()
                }
                _ => fill.whole(value.as_bytes()),
            };
            *value = HeaderValue::try_from(filled).map_err(|_| {
                Trouble::Failed("the secret has a character that a header cannot hold; add it again".into())
            })?;
        }
        Ok(mask)
    }

    fn mask_headers(&self, headers: &HeaderMap, mask: &Swap) -> HeaderMap {
        let (scheme, usual_port) = self.scheme();
        let base = format!("{scheme}://{}", authority(&self.target, usual_port));
        let lower_case = self.value.to_ascii_lowercase();
        let mut masked = HeaderMap::new();
        for (name, value) in headers.iter().filter(|(name, _)| !name.as_str().contains(&lower_case)) {
            let mut value = value.as_bytes();
            // A redirect within the service should lead back to its local base URL.
            if name == header::LOCATION
                && let Some(path) = value.strip_prefix(base.as_bytes())
                && path.starts_with(b"/")
                && !path.starts_with(b"//")
            {
                value = path;
            }
            if let Ok(value) = HeaderValue::try_from(mask.whole(value)) {
                masked.append(name, value);
            }
        }
        masked
    }
}
