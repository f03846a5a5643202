//! A small blocking HTTP client. It runs only inside a sandbox, whose proxy decides what it reaches.

use std::{
    env, fs,
    io::{self, Read, Write},
    sync::Arc,
    thread,
    time::Duration,
};

use ureq::{
    Agent, Body,
    http::Response,
    tls::{PemItem, RootCerts, TlsConfig, parse_pem},
};
use wire::text::{clip, size, visible};

/// Where the Debian, Fedora, SUSE and Alpine families keep their certificates.
pub const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];
const TRIES: u32 = 4;
const SILENCE: Duration = Duration::from_secs(60);
const LONGEST_REQUEST: Duration = Duration::from_secs(600);
/// A server that asks for a longer pause is not waited for.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The status, if the server answered with a failure.
    pub status: Option<u16>,
    /// Safe to print.
    pub message: String,
}

pub struct Client(Agent);

impl Default for Client {
    fn default() -> Self {
        Self::new()
    }
}

impl Client {
    /// Takes its proxy from `https_proxy` and `no_proxy`, and its certificates from `SSL_CERT_FILE` or the system.
    pub fn new() -> Self {
        #[expect(deprecated, reason = "ring builds without cmake, and net-host uses it too")]
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .root_certs(roots());
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .user_agent(concat!("quiver/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(SILENCE))
            .timeout_per_read(Some(SILENCE))
            .timeout_global(Some(LONGEST_REQUEST));
        Self(config.build().new_agent())
    }

    /// A body of at most `limit` bytes.
    pub fn get(&self, url: &str, limit: u64) -> Result<Vec<u8>, Error> {
        let mut body = Vec::new();
        self.download(url, limit, &mut body).map(|_| body)
    }

    /// Copies a body of at most `limit` bytes, and returns its size. Redirects are followed. A request that
    /// meets 429, a server's error or a broken connection is tried four times, until its body begins.
    pub fn download(&self, url: &str, limit: u64, to: &mut dyn Write) -> Result<u64, Error> {
        let body = self.open(url)?.into_body().into_reader();
        match io::copy(&mut body.take(limit.saturating_add(1)), to) {
            Ok(count) if count <= limit => Ok(count),
            Ok(_) => Err(failure(url, None, format!("the answer is larger than {}", size(limit)))),
            Err(error) => Err(failure(url, None, format!("the answer broke off: {error}"))),
        }
    }

    fn open(&self, url: &str) -> Result<Response<Body>, Error> {
        let mut tries = 0;
        loop {
            tries += 1;
            let usual = Duration::from_millis(125 << tries);
            let (error, pause) = match self.0.get(url).call() {
                Ok(answer) if answer.status().is_success() => return Ok(answer),
                Ok(answer) => {
                    let status = answer.status();
                    let asked = answer.headers().get("retry-after").and_then(|value| value.to_str().ok());
                    let asked = asked.and_then(|value| retry_after(value, jiff::Timestamp::now()));
                    let mut why = format!("the server answered {status}");
                    if let Some(reason) = answer.headers().get("quiver-reason") {
                        why = String::from_utf8_lossy(reason.as_bytes()).into_owned();
                    } else if let Some(pause) = asked {
                        why += &format!(", and asks for a pause of {} s", pause.as_secs());
                    }
                    let passing = status.as_u16() == 429 || status.is_server_error();
                    (failure(url, Some(status.as_u16()), why), passing.then(|| asked.unwrap_or(usual)))
                }
                Err(error @ ureq::Error::Io(_)) => (failure(url, None, error.to_string()), Some(usual)),
                Err(error) => (failure(url, None, error.to_string()), None),
            };
            match pause {
                Some(pause) if tries < TRIES && pause <= LONGEST_PAUSE => thread::sleep(pause),
                _ => return Err(error),
            }
        }
    }
}

/// `Retry-After` is a number of seconds or a date.
fn retry_after(value: &str, now: jiff::Timestamp) -> Option<Duration> {
    value.trim().parse().ok().map(Duration::from_secs).or_else(|| {
        let then = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value.trim()).ok()?;
        Some(Duration::from_secs(u64::try_from(then.as_second() - now.as_second()).unwrap_or(0)))
    })
}

/// The query is left out, since it can hold a token.
fn failure(url: &str, status: Option<u16>, why: String) -> Error {
    let place = url.split('?').next().unwrap_or_default();
    Error { status, message: format!("{}: {}", visible(&clip(place, 200)), visible(&clip(&why, 400))) }
}

fn roots() -> RootCerts {
    let pem = match env::var_os("SSL_CERT_FILE") {
        Some(file) => fs::read(file).ok(),
        None => SYSTEM_BUNDLES.into_iter().find_map(|file| fs::read(file).ok()),
    };
    let pem = pem.unwrap_or_default();
    let certificates = parse_pem(&pem).filter_map(|item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    });
    RootCerts::from(certificates)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2026-01-01T00:00:00Z".parse().unwrap();
        let seconds = |value| retry_after(value, now).map(|pause| pause.as_secs());
        assert_eq!(seconds(" 7"), Some(7));
        assert_eq!(seconds("Thu, 01 Jan 2026 00:00:30 GMT"), Some(30));
        assert_eq!(seconds("Wed, 31 Dec 2025 00:00:30 GMT"), Some(0));
        assert_eq!(seconds("-1"), None);
    }
}
