//! Requests to the server with the card's credentials: its headers, and a token that is renewed when refused.

use std::{
    env,
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use hyper::{
    HeaderMap, Method, StatusCode,
    header::{AUTHORIZATION, HeaderValue},
};
use tokio::sync::mpsc;
use url::Url;

use super::{
    KEEP, LOGIN_VARIABLE, NEEDS_LOGIN,
    http::{self, Client, Response},
    oauth::{self, ACCESS_TOKEN, Challenge, Grant, REFRESH_TOKEN, Refusal},
};
use crate::{lock, server::excerpt};

/// A request that is told to come back within this time does so, at most twice.
const PATIENCE: Duration = Duration::from_secs(5);
const RETRIES: usize = 2;

pub(super) struct Access {
    client: Client,
    headers: HeaderMap,
    grant: Option<Grant>,
    token: Mutex<Option<String>>,
    /// Held while it is spent, since a server may take a second use for theft.
    refresh_token: tokio::sync::Mutex<Option<String>>,
    out: mpsc::Sender<Bytes>,
}

impl Access {
    pub(super) fn new(client: Client, headers: HeaderMap, out: mpsc::Sender<Bytes>) -> Arc<Self> {
        let grant = env::var(oauth::GRANT).ok().and_then(|json| serde_json::from_str(&json).ok());
        let (token, refresh_token) =
            (env::var(ACCESS_TOKEN).ok().into(), env::var(REFRESH_TOKEN).ok().into());
        Arc::new(Self { client, headers, grant, token, refresh_token, out })
    }

    pub(super) async fn send(
        self: &Arc<Self>,
        method: Method,
        url: &Url,
        mut headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response, String> {
        headers.extend(self.headers.clone());
        let (mut is_renewed, mut retries) = (false, 0);
        loop {
            let token = lock(&self.token).clone();
            let bearer =
                token.as_ref().and_then(|token| HeaderValue::try_from(format!("Bearer {token}")).ok());
            // It takes the place of the last try's, which a server would read first.
            if let Some(bearer) = bearer {
                headers.insert(AUTHORIZATION, bearer);
            }
            let response = self.client.send(method.clone(), url, &headers, body.clone()).await?;
            match response.status() {
                StatusCode::UNAUTHORIZED if token.is_some() && !is_renewed => {
                    is_renewed = true;
                    // In a task of its own, so that a cancelled call cannot lose the new tokens.
                    let renewal = tokio::spawn(self.clone().renew(token));
                    renewal.await.map_err(|error| error.to_string())??;
                }
                StatusCode::UNAUTHORIZED if token.is_none() && self.headers.contains_key(AUTHORIZATION) => {
                    return Err("the server refused the card's Authorization header (HTTP 401); \
                                check the token, and whether `Bearer ` must stand before it"
                        .into());
                }
                StatusCode::UNAUTHORIZED => return Err(login("HTTP 401", "")),
                StatusCode::FORBIDDEN => {
                    return match Challenge::of(&response).lacking_scope() {
                        Some(scope) => {
                            Err(login("this one allows too little", &format!(" --scope '{scope}'")))
                        }
                        None => Ok(response),
                    };
                }
                StatusCode::TOO_MANY_REQUESTS => {
                    let told = http::text(&response, "retry-after").map(str::trim);
                    let wait = told.map_or(Some(1), |seconds| seconds.parse().ok()).map(Duration::from_secs);
                    let Some(wait) = wait.filter(|wait| *wait <= PATIENCE && retries < RETRIES) else {
                        let when = wait.map_or("later".into(), |wait| format!("in {} s", wait.as_secs()));
                        return Err(format!(
                            "the server has had too many requests (HTTP 429); try again {when}"
                        ));
                    };
                    retries += 1;
                    tokio::time::sleep(wait).await;
                }
                _ => return Ok(response),
            }
        }
    }

    async fn renew(self: Arc<Self>, refused: Option<String>) -> Result<(), String> {
        let mut refresh_token = self.refresh_token.lock().await;
        if *lock(&self.token) != refused {
            return Ok(());
        }
        let (Some(grant), Some(spent)) = (&self.grant, refresh_token.clone()) else {
            return Err(login("the last one has expired", ""));
        };
        let (secret, form) = (
            env::var(oauth::CLIENT_SECRET).ok(),
            [("grant_type", "refresh_token"), ("refresh_token", &spent)],
        );
        let tokens = match grant.ask(&self.client, secret.as_deref(), &form).await {
            Ok(tokens) => tokens,
            Err(Refusal::ForNow(why)) => {
                return Err(format!("the login could not be renewed just now: {why}"));
            }
            Err(Refusal::ForGood(why)) => {
                *refresh_token = None;
                return Err(login(&format!("the last one was not renewed: {why}"), ""));
            }
        };
        // The refresh token goes first: with it, the other can be had again.
        if let Some(next) = tokens.refresh_token.filter(|next| *next != spent) {
            let _ = self.out.send(format!("{KEEP}{REFRESH_TOKEN} {next}").into()).await;
            *refresh_token = Some(next);
        }
        let _ = self.out.send(format!("{KEEP}{ACCESS_TOKEN} {}", tokens.access_token).into()).await;
        *lock(&self.token) = Some(tokens.access_token);
        Ok(())
    }

    /// Why an answer is of no use. Credentials are taken out before it is cut, so that no part of one is left.
    pub(super) fn describe(&self, status: StatusCode, body: &[u8]) -> String {
        let mut said = String::from_utf8_lossy(body).into_owned();
        let token = lock(&self.token).clone();
        let values = self.headers.values().filter_map(|value| value.to_str().ok()?.rsplit(' ').next());
        for value in values.chain(token.as_deref()).filter(|value| value.len() >= 6) {
            said = said.replace(value, "[hidden]");
        }
        match said.trim() {
            "" => format!("the server answered HTTP {status}"),
            page if page.starts_with('<') => format!("the server answered HTTP {status} with a web page"),
            said => format!("the server answered HTTP {status}: {}", excerpt(said)),
        }
    }
}

fn login(why: &str, options: &str) -> String {
    let command = env::var(LOGIN_VARIABLE).unwrap_or_else(|_| "quiver login NAME".into());
    format!("the server {NEEDS_LOGIN} ({why}); run `{command}{options}`")
}
