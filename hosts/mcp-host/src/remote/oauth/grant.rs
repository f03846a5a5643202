//! Registering as a client, and getting tokens.

use base64::{Engine, prelude::BASE64_STANDARD};
use hyper::{HeaderMap, Method, StatusCode, header::AUTHORIZATION};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::form_urlencoded::{Serializer, byte_serialize};
use wire::limits::SECRET_BYTES;

use super::{ANSWER_BYTES, Provider, STEP_TIME};
use crate::{
    remote::{
        http::{self, Client},
        parse_url,
    },
    server::excerpt,
};

const IN_BODY: &str = "client_secret_post";
const IN_HEADER: &str = "client_secret_basic";

/// All that a renewal needs but the secrets, and what the next login starts from.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Grant {
    pub issuer: String,
    pub token_endpoint: String,
    pub resource: String,
    pub scope: String,
    pub client_id: String,
    pub has_secret: bool,
    /// A client's secret goes in the form, and not in a header.
    pub secret_in_body: bool,
    /// The user registered the client, and Quiver did not.
    pub is_given: bool,
    pub callback_port: Option<u16>,
}

#[derive(Serialize, Deserialize)]
pub struct Registered {
    pub client_id: String,
    pub client_secret: Option<String>,
    pub secret_in_body: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Tokens {
    pub access_token: String,
    pub refresh_token: Option<String>,
}

pub(crate) enum Refusal {
    ForNow(String),
    ForGood(String),
}

impl Provider {
    pub fn wants_secret_in_body(&self) -> bool {
        self.offers(IN_BODY) && !self.offers(IN_HEADER)
    }

    fn offers(&self, method: &str) -> bool {
        self.methods.iter().any(|offered| offered == method)
    }
}

impl Grant {
    pub(crate) async fn ask(
        &self,
        client: &Client,
        secret: Option<&str>,
        form: &[(&str, &str)],
    ) -> Result<Tokens, Refusal> {
        let mut headers = http::headers([("content-type", "application/x-www-form-urlencoded")]);
        let mut pairs = [form, &[("resource", &self.resource)]].concat();
        match secret {
            Some(secret) if !self.secret_in_body => {
                let [id, secret] =
                    [&self.client_id, secret].map(|it| byte_serialize(it.as_bytes()).collect::<String>());
                let login = format!("Basic {}", BASE64_STANDARD.encode(format!("{id}:{secret}")));
                headers.extend(login.try_into().map(|value| (AUTHORIZATION, value)));
            }
            _ => pairs.extend(
                [("client_id", &*self.client_id)].into_iter().chain(secret.map(|it| ("client_secret", it))),
            ),
        }
        let body = Serializer::new(String::new()).extend_pairs(pairs).finish();
        let (status, answer) =
            post(client, &self.token_endpoint, headers, body).await.map_err(Refusal::ForNow)?;
        let token = |name: &str| answer[name].as_str().filter(|token| !token.is_empty()).map(String::from);
        let Some(access_token) = token("access_token").filter(|_| status.is_success()) else {
            let hidden = form.iter().skip(1).map(|pair| pair.1).chain(secret).collect::<Vec<_>>();
            let why = complaint(status, &answer, &hidden);
            return Err(if is_passing(status) { Refusal::ForNow(why) } else { Refusal::ForGood(why) });
        };
        let tokens = Tokens { access_token, refresh_token: token("refresh_token") };
        let is_fit = |token: &String| {
            SECRET_BYTES.contains(&token.len()) && token.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        };
        if !token("token_type").is_none_or(|kind| kind.eq_ignore_ascii_case("bearer"))
            || !tokens.refresh_token.iter().chain([&tokens.access_token]).all(is_fit)
        {
            return Err(Refusal::ForGood(
                "its token is not a bearer token of 6 to 8192 ASCII characters".into(),
            ));
        }
        Ok(tokens)
    }
}

/// The inner error is a refusal that will not pass.
pub(super) async fn register(
    client: &Client,
    provider: &Provider,
    redirect: &str,
    scope: &str,
) -> Result<Result<Registered, String>, String> {
    let Some(endpoint) = &provider.registration_endpoint else {
        return Ok(Err("it offers no registration".into()));
    };
    let method =
        ["none", IN_HEADER, IN_BODY].into_iter().find(|method| provider.offers(method)).unwrap_or("none");
    let mut wish = json!({
        "client_name": "Quiver",
        "application_type": "native",
        "redirect_uris": [redirect],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    });
    if !scope.is_empty() {
        wish["scope"] = scope.into();
    }
    let headers = http::headers([("content-type", "application/json")]);
    let (status, answer) = post(client, endpoint, headers, wish.to_string()).await?;
    let text = |name: &str| answer[name].as_str().filter(|text| !text.is_empty());
    let method = text("token_endpoint_auth_method");
    match text("client_id").filter(|id| status.is_success() && id.len() <= *SECRET_BYTES.end()) {
        Some(id) => Ok(Ok(Registered {
            client_id: id.into(),
            client_secret: text("client_secret").filter(|_| method != Some("none")).map(String::from),
            secret_in_body: method.map_or(provider.wants_secret_in_body(), |method| method == IN_BODY),
        })),
        None if is_passing(status) => Err(format!("registering failed: {}", complaint(status, &answer, &[]))),
        None => Ok(Err(complaint(status, &answer, &[]))),
    }
}

async fn post(
    client: &Client,
    url: &str,
    mut headers: HeaderMap,
    body: String,
) -> Result<(StatusCode, Value), String> {
    headers.extend(http::headers([("accept", "application/json")]));
    let answer = async {
        let response = client.send(Method::POST, &parse_url(url)?, &headers, body.into()).await?;
        let status = response.status();
        Ok((status, serde_json::from_slice(&http::read(response, ANSWER_BYTES).await?).unwrap_or_default()))
    };
    tokio::time::timeout(STEP_TIME, answer).await.map_err(|_| "it did not answer in time")?
}

fn is_passing(status: StatusCode) -> bool {
    status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS
}

fn complaint(status: StatusCode, answer: &Value, hidden: &[&str]) -> String {
    let said = ["error", "error_description"].into_iter().filter_map(|name| answer[name].as_str());
    let said = said.fold(format!("HTTP {}", status.as_u16()), |all, part| format!("{all}, {part}"));
    let said = excerpt(&hidden.iter().fold(said, |said, secret| said.replace(secret, "[hidden]")));
    if is_passing(status) { said + "; try again later" } else { said }
}
