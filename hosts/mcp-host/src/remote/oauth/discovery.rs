//! Finding a server's authorization server: RFC 9728, then RFC 8414 or OpenID Connect.

use bytes::Bytes;
use hyper::{Method, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::{Position, Url};
use wire::site::Rule;

use super::{ANSWER_BYTES, Challenge};
use crate::{
    remote::{
        Address,
        http::{self, Client},
        parse_url, site,
    },
    server::excerpt,
};

const PROBE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#;

#[derive(Serialize, Deserialize)]
pub enum Found {
    /// To go on, the card needs these sites too.
    Needs(Vec<Rule>),
    /// The server describes no login.
    Nothing,
    Provider(Box<Provider>),
}

/// An authorization server, and what to ask of it for one MCP server.
#[derive(Clone, Serialize, Deserialize)]
pub struct Provider {
    pub issuer: String,
    pub resource: String,
    pub scopes: Vec<String>,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    pub registration_endpoint: Option<String>,
    /// How a client may prove itself at the token endpoint.
    pub methods: Vec<String>,
    /// Its redirects say who sent them.
    pub names_itself: bool,
}

enum Stop {
    Needs(Vec<Rule>),
    Failed(String),
}

impl From<String> for Stop {
    fn from(why: String) -> Self {
        Self::Failed(why)
    }
}

struct Search<'a> {
    client: &'a Client,
    sites: &'a [Rule],
}

pub(super) async fn discover(client: &Client, address: &Address, sites: &[Rule]) -> Result<Found, String> {
    match (Search { client, sites }).provider(address).await {
        Ok(provider) => Ok(provider.map_or(Found::Nothing, |provider| Found::Provider(provider.into()))),
        Err(Stop::Needs(sites)) => Ok(Found::Needs(sites)),
        Err(Stop::Failed(why)) => Err(why),
    }
}

impl Search<'_> {
    async fn provider(&self, address: &Address) -> Result<Option<Provider>, Stop> {
        let (url, mut headers) = address.resolve()?;
        secure(url.as_str())?;
        headers.extend(http::message_headers());
        let mut response = self.client.send(Method::POST, &url, &headers, PROBE.into()).await?;
        if matches!(response.status().as_u16(), 404 | 405) {
            response = self.client.send(Method::GET, &url, &headers, Bytes::new()).await?;
        }
        let challenge = Challenge::of(&response);
        drop(response);

        let (origin, path) = (&url[..Position::BeforePath], url.path().trim_end_matches('/'));
        let usual = [path, ""].map(|path| format!("{origin}/.well-known/oauth-protected-resource{path}"));
        let places = challenge.get("resource_metadata").map(String::from).into_iter().chain(usual);
        // A server of 2025-03-26 has no such document, and is its own authorization server.
        let about = self.first(places).await?.unwrap_or_default();
        let own = url[..Position::AfterPath].trim_end_matches('/');
        let resource = about["resource"].as_str().unwrap_or(own);
        if !stands_for(resource, &url) {
            let why = format!(
                "the server says that its tokens are for {}, which is not its own address",
                excerpt(resource)
            );
            return Err(why.into());
        }
        let issuer = about["authorization_servers"][0].as_str().unwrap_or(origin);
        let Some(server) = self.first(metadata_places(&secure(issuer)?)).await? else {
            return match about.is_null() {
                true => Ok(None),
                false => {
                    Err(format!("the authorization server {} does not describe itself", excerpt(issuer))
                        .into())
                }
            };
        };
        let mut provider = read(&server, issuer, resource)?;
        provider.scopes = match challenge.get("scope") {
            Some(scope) => scope.split_whitespace().map(String::from).collect(),
            None => words(&about["scopes_supported"]),
        };
        if !provider.scopes.is_empty() {
            provider
                .scopes
                .extend(words(&server["scopes_supported"]).into_iter().find(|it| it == "offline_access"));
        }
        self.may_reach([&provider.token_endpoint].into_iter().chain(&provider.registration_endpoint))?;
        Ok(Some(provider))
    }

    fn may_reach<'a>(&self, urls: impl IntoIterator<Item = &'a String>) -> Result<(), Stop> {
        let mut needed = urls.into_iter().map(|url| site(&secure(url)?)).collect::<Result<Vec<_>, _>>()?;
        needed.retain(|it| !self.sites.iter().any(|held| held.covers(&it.host, it.port.unwrap_or_default())));
        needed.dedup();
        if needed.is_empty() { Ok(()) } else { Err(Stop::Needs(needed)) }
    }

    /// The first of these places that has a JSON object.
    async fn first(&self, places: impl IntoIterator<Item = String>) -> Result<Option<Value>, Stop> {
        let headers = http::headers([("accept", "application/json")]);
        let mut trouble = None;
        for place in places {
            self.may_reach([&place])?;
            let url = secure(&place)?;
            match self.client.send(Method::GET, &url, &headers, Bytes::new()).await {
                Ok(response) if response.status().is_success() && !http::is_stream(&response) => {
                    // A site may answer any address with a long page of its own.
                    let kind = response.headers().get("content-type");
                    let is_json = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
                    let body = http::read(response, ANSWER_BYTES).await.unwrap_or_else(|why| {
                        trouble = is_json.then_some(why).or(trouble.take());
                        Bytes::new()
                    });
                    if let Ok(document @ Value::Object(_)) = serde_json::from_slice(&body) {
                        return Ok(Some(document));
                    }
                }
                Ok(response)
                    if response.status().is_server_error()
                        || response.status() == StatusCode::TOO_MANY_REQUESTS =>
                {
                    trouble =
                        Some(format!("{} answered HTTP {}; try again later", site(&url)?, response.status()));
                }
                Ok(_) => {}
                Err(why) => trouble = Some(why),
            }
        }
        trouble.map_or(Ok(None), |why| Err(why.into()))
    }
}

fn read(server: &Value, issuer: &str, resource: &str) -> Result<Provider, String> {
    let named = server["issuer"].as_str().unwrap_or_default();
    if named.trim_end_matches('/') != issuer.trim_end_matches('/') {
        let (issuer, named) = (excerpt(issuer), excerpt(named));
        return Err(format!(
            "the authorization server {issuer} calls itself \"{named}\", so it cannot be trusted"
        ));
    }
    if !words(&server["code_challenge_methods_supported"]).iter().any(|method| method == "S256") {
        return Err(
            "the authorization server does not offer PKCE with S256, without which a login is not safe"
                .into(),
        );
    }
    let endpoint = |name: &str| server[name].as_str().map(|url| secure(url).map(String::from)).transpose();
    let required = |name| endpoint(name)?.ok_or_else(|| format!("the authorization server names no {name}"));
    Ok(Provider {
        issuer: named.into(),
        resource: resource.into(),
        scopes: Vec::new(),
        authorization_endpoint: required("authorization_endpoint")?,
        token_endpoint: required("token_endpoint")?,
        registration_endpoint: endpoint("registration_endpoint")?,
        methods: words(&server["token_endpoint_auth_methods_supported"]),
        names_itself: server["authorization_response_iss_parameter_supported"] == true,
    })
}

fn words(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(String::from).collect()
}

fn secure(text: &str) -> Result<Url, String> {
    let url = parse_url(text)
        .map_err(|_| format!("the login would use {}, which is no web address", excerpt(text)))?;
    if url.scheme() != "https" && !site(&url)?.host.is_loopback() {
        return Err(format!(
            "the login would use {}, which is not HTTPS",
            excerpt(&url[..Position::AfterPath])
        ));
    }
    Ok(url)
}

/// Otherwise a server could have the user fetch it a token that is good for another.
fn stands_for(resource: &str, url: &Url) -> bool {
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    // Servers with both transports often name only one of the two paths.
    let twin = |url: &Url| folder(url).replace("/sse/", "/mcp/");
    Url::parse(resource).is_ok_and(|it| it.origin() == url.origin() && twin(url).starts_with(&twin(&it)))
}

fn metadata_places(issuer: &Url) -> Vec<String> {
    let (origin, path) = (&issuer[..Position::BeforePath], issuer.path().trim_end_matches('/'));
    let mut places = vec![
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    places.dedup();
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_is_the_server_or_a_path_above_it() {
        let url = Url::parse("https://a.test/team/mcp?x=1").unwrap();
        for good in ["https://a.test", "https://A.test:443/team/", "https://a.test/team/mcp"] {
            assert!(stands_for(good, &url), "{good}");
        }
        for bad in
            ["https://b.test/team/mcp", "http://a.test", "https://a.test/tea", "https://a.test/other", "a"]
        {
            assert!(!stands_for(bad, &url), "{bad}");
        }
    }

    #[test]
    fn a_login_uses_https_or_the_loopback() {
        assert!(secure("https://a.test/x").is_ok() && secure("http://localhost:1/").is_ok());
        for bad in ["http://a.test/", "javascript:alert(1)", "file:///etc/passwd", "https://me@a.test/"] {
            assert!(secure(bad).is_err(), "{bad}");
        }
    }
}
