//! The bridge to a server that speaks HTTP.
//!
//! It is the card's program: it runs in an ordinary sandbox, speaks MCP on standard input and output, and reaches
//! the server through the card's proxy. Messages pass as they were written.

mod access;
mod bridge;
mod dial;
mod events;
mod http;
mod local;
mod mirror;
pub mod oauth;
mod session;

use std::{env, sync::Arc};

use bytes::Bytes;
use hyper::{
    HeaderMap,
    header::{HeaderName, HeaderValue},
};
use tokio::{io::AsyncWriteExt, sync::mpsc};
use url::Url;
use wire::{
    lines::{Lines, write_line},
    site::Rule,
};

pub use self::dial::Trust;
use self::{access::Access, bridge::Bridge, http::Client};

/// The bridge's own lines to its host start so. What the server sends is passed on only if it is JSON.
pub(crate) const KEEP: &str = "#quiver keep ";
pub(crate) const FAIL: &str = "#quiver fail ";
/// A failure that a login would mend holds these words.
pub const NEEDS_LOGIN: &str = "needs a login";
/// The variable that holds the command with which the user logs in.
pub const LOGIN_VARIABLE: &str = "QUIVER_LOGIN_COMMAND";

/// Headers that the transport itself sets.
const OURS: [&str; 12] = [
    "accept",
    "accept-encoding",
    "connection",
    "content-length",
    "content-type",
    "host",
    "last-event-id",
    "mcp-method",
    "mcp-name",
    "mcp-protocol-version",
    "mcp-session-id",
    "transfer-encoding",
];

/// A server's address, and the headers for it as `Name: value`. In both, `{{NAME}}` stands for that secret.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Address {
    pub url: String,
    pub headers: Vec<String>,
}

/// Whether `{{NAME}}` is filled in. An address may be a stranger's, and the other variables hold the login.
pub fn is_address_secret(name: &str) -> bool {
    name.starts_with("HEADER_") || name.starts_with("URL_")
}

impl Address {
    fn resolve(&self) -> Result<(Url, HeaderMap), String> {
        self.resolve_with(|name| env::var(name).ok())
    }

    fn resolve_with(&self, any: impl Fn(&str) -> Option<String>) -> Result<(Url, HeaderMap), String> {
        let variable = |name: &str| any(name).filter(|_| is_address_secret(name));
        let escaped =
            |name: &str| Some(url::form_urlencoded::byte_serialize(variable(name)?.as_bytes()).collect());
        let mut headers = HeaderMap::new();
        for line in &self.headers {
            let (name, value) = header(&fill(line, variable))?;
            headers.append(name, value);
        }
        Ok((parse_url(&fill(&self.url, escaped))?, headers))
    }
}

/// Replaces each `{{NAME}}` that has a value, in one pass.
fn fill(text: &str, value: impl Fn(&str) -> Option<String>) -> String {
    let mut parts = text.split("{{");
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once("}}").and_then(|(name, rest)| Some(value(name)? + rest)) {
            Some(done) => filled += &done,
            None => filled.extend(["{{", part]),
        }
    }
    filled
}

/// The line may hold a secret, so no error repeats its value.
pub fn header(line: &str) -> Result<(HeaderName, HeaderValue), String> {
    let (name, value) =
        line.split_once(':').ok_or("a header is written 'Name: value', and one has no ':'")?;
    let name = HeaderName::try_from(name.trim()).map_err(|_| "a header's name is one word of ASCII")?;
    if OURS.contains(&name.as_str()) {
        return Err(format!("Quiver sets the header {name} itself; leave it out"));
    }
    let value = HeaderValue::try_from(value.trim()).map_err(|_| {
        format!("the value of the header {name} has a line break or another control character")
    })?;
    Ok((name, value))
}

/// The same goes for a URL.
pub fn parse_url(text: &str) -> Result<Url, String> {
    let form = "write it like https://mcp.example.org/mcp";
    let mut url =
        Url::parse(text.trim()).map_err(|error| format!("the URL is not valid ({error}); {form}"))?;
    if !["http", "https"].contains(&url.scheme()) {
        return Err(format!("the URL is not a web address; {form}"));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(
            "the URL holds a user name or password; send it with --secret-header Authorization".into()
        );
    }
    url.set_fragment(None);
    site(&url).map(|_| url)
}

/// What a site card must list for this URL.
pub fn site(url: &Url) -> Result<Rule, String> {
    let host = url.host_str().unwrap_or_default().parse().map_err(|error| format!("{error}"))?;
    Ok(Rule::exact(host, url.port_or_known_default().unwrap_or(443)))
}

/// Serves until standard input ends. `command`, if there is one, is the server itself, which is started first.
pub async fn run(address: Address, command: Vec<String>, trust: Trust) -> Result<(), String> {
    let (url, headers) = address.resolve()?;
    let _server = local::start(&command, &url).await?;
    let (out, mut lines) = mpsc::channel::<Bytes>(16);
    let access = Access::new(Client::new(trust), headers, out.clone());
    let bridge = Arc::new(Bridge::new(url, access, out));
    let write = async {
        let mut output = tokio::io::stdout();
        while let Some(line) = lines.recv().await {
            write_line(&mut output, vec![line]).await?;
            output.flush().await?;
        }
        Ok(())
    };
    let ended: std::io::Result<()> = tokio::select! {
        ended = write => ended,
        ended = bridge.serve(Lines::new(tokio::io::stdin())) => ended,
    };
    ended.map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_never_searched_for_further_variables() {
        let value = |name: &str| (name == "A").then(|| "{{A}}x".to_owned());
        assert_eq!(fill("1 {{A}} {{B}} {{ {{A}}", value), "1 {{A}}x {{B}} {{ {{A}}x");
    }

    #[test]
    fn an_address_gets_its_own_secrets_and_no_other_variable() {
        let others = "{{QUIVER_RENEWED_REFRESH_TOKEN}}{{QUIVER_CLIENT_SECRET}}{{HTTPS_PROXY}}";
        let address = Address {
            url: "https://a.test/?a={{URL_A}}&b=".to_owned() + others,
            headers: vec!["A: {{HEADER_A}}".to_owned() + others],
        };
        let (url, headers) = address.resolve_with(|_| Some("x".into())).unwrap();
        assert_eq!(url.query().unwrap(), format!("a=x&b={others}"));
        assert_eq!(headers["a"], format!("x{others}"));
    }

    #[test]
    fn a_bad_header_or_url_is_refused_without_repeating_it() {
        for line in ["hunter2", "A B: hunter2", "A: hunter2\r\nB: c", "Host: hunter2"] {
            assert!(!header(line).unwrap_err().contains("hunter2"), "{line}");
        }
        for url in ["hunter2", "ftp://a.test/hunter2", "https://me:hunter2@a.test/"] {
            assert!(!parse_url(url).unwrap_err().contains("hunter2"), "{url}");
        }
    }
}
