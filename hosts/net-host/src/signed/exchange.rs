//! One request to a site with a token: the token goes in, and is kept out of the answer.

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use http_body_util::BodyExt;
use hyper::{
    HeaderMap, Method, Request, Response, StatusCode,
    body::{Body as _, Incoming},
    header::{self, HeaderValue},
};
use wire::{
    credential::{Head, PLACEHOLDER, Token},
    host::Up,
    site::Rule,
};

use super::Signed;
use crate::{
    dial::{Caller, Traffic},
    gate::Trouble,
    headers::{self, Body},
    origin::{Origin, Unanswered},
    spelling::{basic_login, spellings},
    swap::{Swap, Swapped},
    tls::secure,
};

/// With these a server could act for another account, or on another method, path or host than was decided.
/// A slice of an answer could not be searched for the token.
const LEFT_OUT: [&str; 13] = [
    "cookie",
    "forwarded",
    "job-token",
    "private-token",
    "range",
    "x-forwarded-host",
    "x-forwarded-prefix",
    "x-host",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];
/// Git servers want a `Basic` login, and most take any name with a token.
const GIT_USER: &str = "x-access-token";

impl Signed {
    pub(super) async fn exchange(
        &self,
        mut request: Request<Incoming>,
        caller: &Caller,
    ) -> Result<Response<Body>, Trouble> {
        let (target, gate) = (&self.target, &caller.dialer.gate);
        if !self.is_meant(&request) {
            let reason = format!("a request on a connection to {target} named another host");
            gate.report(reason.clone()).await;
            return Ok(headers::answer(StatusCode::MISDIRECTED_REQUEST, &reason));
        }
        headers::strip(request.headers_mut());
        let head = head(&request);
        let path = match request.uri().query() {
            Some(query) => format!("{}?{query}", head.path),
            None => head.path.clone(),
        };
        let (host, port) = (target.host.clone(), target.port);
        let tunnel = gate.ask_with(|id| Up::Request { id, host, port, head }, &caller.cut).await?;
        let token = tunnel.way.token.clone();
        let outward = caller.dial_in(tunnel.clone(), target, Traffic::Opaque).await?;
        let secured = secure(&self.outward, &target.host, target, outward).await?;
        let mut origin = Origin::start(target, secured).await?;

        let mask = token.as_ref().map(|token| sign(&mut request, token)).transpose();
        let mask = mask.map_err(|trouble| tunnel.fail(trouble))?;
        let (mut answer, body) = match origin.send(request, &path, 443).await {
            Ok(response) => response.into_parts(),
            Err(Unanswered::Trouble(trouble)) => return Err(trouble),
            Err(Unanswered::Bad(text)) => return Ok(headers::answer(StatusCode::BAD_REQUEST, &text)),
            Err(Unanswered::Stale) => return Err(tunnel.fail(target.unreachable("it hung up"))),
        };
        if let Some((token, mask)) = token.as_ref().zip(mask.as_ref()) {
            if answer.status == StatusCode::UNAUTHORIZED {
                let reason = format!(
                    "{target} answered 401: its token has expired, was revoked or is wrong; the user can replace it with `{}`",
                    token.renewal
                );
                tunnel.fail(Trouble::Failed(reason.clone()));
                gate.tell(Up::Remark(reason.clone()));
                // At a 401 a program would ask for a password, and not show the cause.
                return Err(Trouble::Refused(reason));
            }
            if !body.is_end_stream() {
                if headers::is_packed(&answer.headers) {
                    let why = "its answer is encoded, so the token could not be kept out of it";
                    return Err(tunnel.fail(target.unreachable(why)));
                }
                answer.headers.remove(header::CONTENT_LENGTH);
            }
            answer.headers = masked(&answer.headers, token, mask);
        }
        if answer.status == StatusCode::SWITCHING_PROTOCOLS {
            return Err(tunnel.fail(target.unreachable("it switched protocols unasked")));
        }
        headers::strip(&mut answer.headers);
        // The connection lasts as long as the body.
        let body = Swapped::new(body, mask.unwrap_or_default()).map_frame(move |frame| {
            let _held = &origin;
            frame
        });
        // A new response, so that the site's own reason phrase and spelling of names stay behind.
        let mut response = Response::new(body.boxed_unsync());
        (*response.status_mut(), *response.headers_mut()) = (answer.status, answer.headers);
        Ok(response)
    }

    /// Whether the request names this host, and no other.
    fn is_meant(&self, request: &Request<Incoming>) -> bool {
        let ours = Rule::exact(self.target.host.clone(), self.target.port);
        let is_ours = |named: &str| {
            let rule = named.parse::<Rule>().ok().filter(|_| !named.contains(['/', '@']));
            rule.is_some_and(|rule| Rule { port: rule.port.or(Some(443)), ..rule } == ours)
        };
        let hosts = request.headers().get_all(header::HOST);
        request.method() != Method::CONNECT
            && hosts.iter().count() == 1
            && hosts.iter().all(|host| host.to_str().is_ok_and(is_ours))
            && request.uri().authority().is_none_or(|authority| is_ours(authority.as_str()))
    }
}

fn head(request: &Request<Incoming>) -> Head {
    Head {
        method: request.method().to_string(),
        path: request.uri().path().into(),
        query: request.uri().query().unwrap_or_default().into(),
        content_type: headers::words(request.headers(), header::CONTENT_TYPE).join(","),
    }
}

/// Puts the token in place of any login that the request has. Returns what takes it out of an answer.
fn sign(request: &mut Request<Incoming>, token: &Token) -> Result<Swap, Trouble> {
    let path = request.uri().path();
    let is_git =
        ["/info/refs", "/git-upload-pack", "/git-receive-pack"].iter().any(|end| path.ends_with(end))
            || path.contains("/info/lfs/");
    let headers = request.headers_mut();
    let is_basic = headers.get(header::AUTHORIZATION).and_then(basic_login).is_some();
    let user = token.user.as_deref().or((is_git || is_basic).then_some(GIT_USER));

    let mut mask = Swap::default();
    for spelling in spellings(&token.value) {
        mask.add(spelling, PLACEHOLDER);
    }
    let login = match user {
        Some(user) => {
            let [real, shown] = [&*token.value, PLACEHOLDER].map(|it| BASE64.encode(format!("{user}:{it}")));
            for (real, shown) in spellings(&real).into_iter().zip(spellings(&shown)) {
                mask.add(real, shown);
            }
            mask.add(real.trim_end_matches('='), shown.trim_end_matches('='));
            format!("Basic {real}")
        }
        None => format!("Bearer {}", token.value),
    };
    let login = HeaderValue::try_from(login).map_err(|_| {
        Trouble::Failed(format!("a header cannot hold the token; replace it with `{}`", token.renewal))
    })?;
    for name in LEFT_OUT {
        headers.remove(name);
    }
    headers.insert(header::AUTHORIZATION, login);
    headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    Ok(mask)
}

/// A session's cookie would be as good as the token.
fn masked(headers: &HeaderMap, token: &Token, mask: &Swap) -> HeaderMap {
    let lower_case = token.value.to_ascii_lowercase();
    (headers.iter())
        .filter(|(name, _)| *name != header::SET_COOKIE && !name.as_str().contains(&lower_case))
        .filter_map(|(name, value)| Some((name.clone(), mask.whole(value.as_bytes()).try_into().ok()?)))
        .collect()
}
