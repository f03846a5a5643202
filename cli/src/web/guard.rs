//! Who may talk to the server.
//!
//! There is no cookie: a browser would send it to every port of this host, a card's forwarded server included.

use sha2::{Digest, Sha256};

/// Whether a request names this machine literally, and comes from no page but ours. The port may be any, so
/// that an SSH tunnel works.
pub(super) fn is_local(host: &str, origin: Option<&str>) -> bool {
    let (name, port) = host.split_once(':').unwrap_or((host, "80"));
    matches!(name, "127.0.0.1" | "localhost")
        && port.parse::<u16>().is_ok()
        && origin.is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
}

/// Hashes are compared, so that the time taken says nothing of the token.
pub(super) fn has_token(query: Option<&str>, token: &str) -> bool {
    let given = query.and_then(|query| query.split('&').find_map(|pair| pair.strip_prefix("token=")));
    given.is_some_and(|given| Sha256::digest(given) == Sha256::digest(token))
}

/// Styles may be inline, because the terminal writes its own. Nothing is loaded from elsewhere.
pub(super) fn content_policy(host: &str) -> String {
    format!(
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; font-src 'self'; \
         img-src 'self' data:; connect-src ws://{host}; frame-src http://{host}/frame/; base-uri 'none'; \
         form-action 'none'; frame-ancestors 'none'"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_literal_loopback_host_is_served() {
        assert!(is_local("127.0.0.1:4000", None) && is_local("localhost:4000", None));
        for host in
            ["", "example.org:4000", "localhost.example.org", "localhost:1; script-src *", "localhost:"]
        {
            assert!(!is_local(host, None), "{host}");
        }
    }

    #[test]
    fn a_page_on_another_port_is_a_stranger() {
        assert!(is_local("localhost:4000", Some("http://localhost:4000")));
        for origin in ["http://localhost:3000", "https://localhost:4000", "http://example.org", "null", ""] {
            assert!(!is_local("localhost:4000", Some(origin)), "{origin}");
        }
    }

    #[test]
    fn the_whole_token_is_needed() {
        assert!(has_token(Some("a=b&token=abc"), "abc"));
        for query in
            [None, Some(""), Some("token="), Some("token=ab"), Some("token=abcd"), Some("xtoken=abc")]
        {
            assert!(!has_token(query, "abc"), "{query:?}");
        }
    }
}
