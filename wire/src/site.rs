//! Host names: what a site card lists, and what a program asks for.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    str::FromStr,
};

use serde::{Deserialize, Serialize};

/// The ports of a rule that names none.
pub const WEB_PORTS: [u16; 2] = [80, 443];

/// One host, in its only spelling: a lower-case name with no final dot, or an address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[cfg_attr(test, derive(ts_rs::TS), ts(type = "string"))]
pub enum Host {
    Name(String),
    Address(IpAddr),
}

/// One line of a site card: `example.org`, `*.example.org:8443`, `127.0.0.1:5432`, or `*` for any public site.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[cfg_attr(test, derive(ts_rs::TS), ts(type = "string"))]
pub struct Rule {
    pub host: Host,
    /// The rule covers the names below `host`, at any depth, and not `host` itself. `*` has the empty name.
    pub wildcard: bool,
    /// `None` stands for [`WEB_PORTS`].
    pub port: Option<u16>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not a host: {why}")]
pub struct BadHost {
    text: String,
    why: &'static str,
}

fn bad(text: &str, why: &'static str) -> BadHost {
    BadHost { text: crate::text::clip(text, 100).into_owned(), why }
}

impl Host {
    /// The addresses that this host names literally: itself, or the loopback for `localhost`.
    pub fn literal_addresses(&self) -> Vec<IpAddr> {
        match self {
            Self::Address(address) => vec![*address],
            Self::Name(name) if name == "localhost" => {
                vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
            }
            Self::Name(_) => Vec::new(),
        }
    }

    pub fn is_loopback(&self) -> bool {
        self.literal_addresses().iter().any(IpAddr::is_loopback)
    }

    /// What comes before `.localhost`.
    pub fn below_localhost(&self) -> Option<&str> {
        if let Self::Name(name) = self { name.strip_suffix(".localhost") } else { None }
    }

    /// Whether it can be a public site. Where a name leads is checked when it is resolved.
    fn may_be_public(&self) -> bool {
        let is_public = |address: &IpAddr| crate::address::objection(*address, &[]).is_none();
        self.below_localhost().is_none() && self.literal_addresses().iter().all(is_public)
    }
}

impl FromStr for Host {
    type Err = BadHost;

    fn from_str(text: &str) -> Result<Self, BadHost> {
        let bare = text.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).unwrap_or(text);
        let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        if let Ok(address) = bare.parse::<IpAddr>().or_else(|_| name.parse()) {
            return Ok(Self::Address(address.to_canonical()));
        }
        if !name.is_ascii() {
            return Err(bad(text, "write a name that is not ASCII in its xn-- form"));
        }
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
        };
        if name.len() > 253 || !name.split('.').all(is_label) {
            return Err(bad(text, "write it like example.org, *.example.org or 127.0.0.1:5432"));
        }
        // Resolvers read 127.1 and 0x7f000001 as addresses, so they must not pass for names.
        let last = name.rsplit('.').next().unwrap_or_default();
        if last.bytes().all(|b| b.is_ascii_digit()) || last.starts_with("0x") {
            return Err(bad(text, "write an address as four decimal numbers, like 127.0.0.1"));
        }
        Ok(Self::Name(name))
    }
}

impl Rule {
    /// The rule that covers just this host on this port.
    pub fn exact(host: Host, port: u16) -> Self {
        Self { host, wildcard: false, port: Some(port) }
    }

    pub fn is_any_public(&self) -> bool {
        self.wildcard && self.host == Host::Name(String::new())
    }

    /// For a reader, who should not have to know what `*` means.
    pub fn in_words(&self) -> String {
        match (self.is_any_public(), self.port) {
            (true, None) => "any public site".into(),
            (true, Some(port)) => format!("any public site on port {port}"),
            (false, _) => self.to_string(),
        }
    }

    pub fn covers(&self, host: &Host, port: u16) -> bool {
        self.covers_port(port)
            && match (&self.host, host) {
                _ if self.is_any_public() => host.may_be_public(),
                (Host::Name(parent), Host::Name(name)) if self.wildcard => {
                    name.strip_suffix(parent).is_some_and(|below| below.ends_with('.'))
                }
                (listed, asked) => {
                    let asked_addresses = asked.literal_addresses();
                    listed == asked || listed.literal_addresses().iter().any(|a| asked_addresses.contains(a))
                }
            }
    }

    pub fn covers_port(&self, port: u16) -> bool {
        self.ports().contains(&port)
    }

    pub fn ports(&self) -> &[u16] {
        self.port.as_ref().map_or(&WEB_PORTS, std::slice::from_ref)
    }
}

impl FromStr for Rule {
    type Err = BadHost;

    /// Also takes a whole URL, of which the host and the port count.
    fn from_str(typed: &str) -> Result<Self, BadHost> {
        let text = typed.trim();
        let (scheme, rest) = text.split_once("://").unwrap_or(("", text));
        let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        if authority.contains('@') {
            // The text may hold a password, so it is not repeated.
            return Err(bad("…@…", "leave out the user name and password"));
        }
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if !host.contains(':') || host.ends_with(']') => {
                let port = port.parse().ok().filter(|port| *port != 0);
                (host, Some(port.ok_or_else(|| bad(text, "a port is a number from 1 to 65535"))?))
            }
            _ => (authority, None),
        };
        let port = match (port, scheme.to_ascii_lowercase().as_str()) {
            (Some(port), _) => Some(port),
            (None, "" | "http" | "https" | "ws" | "wss") => None,
            (None, "ssh") => Some(22),
            (None, _) => return Err(bad(text, "add the port, as in example.org:5432")),
        };
        if host == "*" {
            return Ok(Self { host: Host::Name(String::new()), wildcard: true, port });
        }
        let (wildcard, host) = host.strip_prefix("*.").map_or((false, host), |parent| (true, parent));
        let host: Host = host.parse().map_err(|error: BadHost| bad(text, error.why))?;
        if wildcard && !host.literal_addresses().is_empty() {
            return Err(bad(text, "a wildcard goes before a domain name, as in *.example.org"));
        }
        let is_prefix_length = path.strip_prefix('/').is_some_and(|bits| bits.parse::<u8>().is_ok());
        if scheme.is_empty() && matches!(host, Host::Address(_)) && is_prefix_length {
            return Err(bad(text, "a site cannot be a range of addresses; list each one"));
        }
        Ok(Self { host, wildcard, port })
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Address(IpAddr::V4(address)) => write!(f, "{address}"),
            Self::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let star = match (self.is_any_public(), self.wildcard) {
            (true, _) => "*",
            (false, true) => "*.",
            (false, false) => "",
        };
        write!(f, "{star}{}", self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

macro_rules! stored_as_text {
    ($type:ty) => {
        impl TryFrom<String> for $type {
            type Error = BadHost;

            fn try_from(text: String) -> Result<Self, BadHost> {
                text.parse()
            }
        }

        impl From<$type> for String {
            fn from(value: $type) -> Self {
                value.to_string()
            }
        }
    };
}

stored_as_text!(Host);
stored_as_text!(Rule);

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(rule: &str, host: &str, port: u16) -> bool {
        rule.parse::<Rule>().unwrap().covers(&host.parse().unwrap(), port)
    }

    #[test]
    fn every_way_to_type_a_site_has_one_spelling() {
        for (typed, stored) in [
            ("Example.TEST.", "example.test"),
            (" https://Example.test/a/b?c#d ", "example.test"),
            ("http://example.test.:8080/", "example.test:8080"),
            ("example.test/owner/repo", "example.test"),
            ("ssh://example.test", "example.test:22"),
            ("*.Example.test:8443", "*.example.test:8443"),
            ("*", "*"),
            ("*:8443", "*:8443"),
            ("::1", "[::1]"),
            ("[::1]:5432", "[::1]:5432"),
            ("[::ffff:127.0.0.1]:80", "127.0.0.1:80"),
        ] {
            let rule: Rule = typed.parse().unwrap();
            assert_eq!(rule.to_string(), stored);
            assert_eq!(stored.parse::<Rule>().unwrap(), rule);
        }
    }

    #[test]
    fn what_is_not_one_host_is_refused() {
        let cases = [
            "",
            "*.",
            "**",
            "a.*.test",
            "a..test",
            "a b",
            "a.test:0",
            "a.test:65536",
            "a.test:",
            "127.1",
            "0x7f000001",
            "2130706433",
            "0177.0.0.1",
            "*.127.0.0.1",
            "*.localhost",
            "10.0.0.0/8",
            "пример.test",
            "db://a.test",
        ];
        for typed in cases {
            assert!(typed.parse::<Rule>().is_err(), "{typed:?}");
        }
        let refusal = "https://me:hunter2@a.test".parse::<Rule>().unwrap_err();
        assert!(!refusal.to_string().contains("hunter2"));
    }

    #[test]
    fn a_wildcard_covers_only_names_below_it() {
        assert!(covers("*.example.test", "a.b.EXAMPLE.test.", 443));
        assert!(!covers("*.example.test", "example.test", 443));
        assert!(!covers("*.example.test", "badexample.test", 443));
        assert!(!covers("example.test", "a.example.test", 443));
    }

    #[test]
    fn any_public_site_covers_nothing_else() {
        assert!(["example.test", "11.0.0.1", "2a00::1"].iter().all(|host| covers("*", host, 443)));
        assert!(!covers("*", "example.test", 22) && covers("*:22", "example.test", 22));
        let others = "localhost LOCALHOST. app.localhost 127.0.0.1 127.9.9.9 ::1 0.0.0.0 10.0.0.1 172.16.0.1 \
            192.168.0.1 100.64.0.1 fd00::1 169.254.0.1 fe80::1 169.254.169.254 ::ffff:10.0.0.1 64:ff9b::a00:1";
        for host in others.split_whitespace() {
            assert!(!covers("*", host, 80), "{host}");
        }
    }

    #[test]
    fn a_rule_without_a_port_covers_the_web_ports() {
        assert!(covers("example.test", "example.test", 80));
        assert!(!covers("example.test", "example.test", 22));
        assert!(!covers("example.test:22", "example.test", 443));
    }

    #[test]
    fn localhost_and_its_addresses_are_one_host() {
        assert!(covers("localhost:5432", "127.0.0.1", 5432));
        assert!(covers("127.0.0.1:5432", "localhost", 5432));
        assert!(!covers("127.0.0.1:5432", "[::1]", 5432));
        assert!(!covers("localhost:5432", "127.0.0.2", 5432));
    }
}
