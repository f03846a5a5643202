//! Finding the keys in a command, a variable or an address, and putting `${NAME}` in their place.

use catalog::server::{says_secret, variable_for};
use wire::{canvas::Secret, limits::SECRET_BYTES};

use super::launch::reference;

/// How the keys of some large services start.
const PREFIXES: [&str; 12] = [
    "sk-",
    "sk_live_",
    "sk_test_",
    "ghp_",
    "gho_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "AKIA",
    "AIza",
    "eyJ",
];

/// A card's secrets, with their values.
#[derive(Clone, Default)]
pub(crate) struct Keys(pub(crate) Vec<(Secret, String)>);

impl Keys {
    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(secret, _)| secret.name == name)
    }

    pub(crate) fn value(&self, name: &str) -> Option<String> {
        self.0.iter().find(|(secret, _)| secret.name == name).map(|(_, value)| value.clone())
    }

    /// Keeps a value under a free name like `stem`, and returns what stands for it. One that is too short to
    /// be masked stays as it is.
    pub(crate) fn keep(&mut self, stem: &str, value: &str) -> String {
        if !SECRET_BYTES.contains(&value.len()) || self.is_named_in(value) {
            return value.into();
        }
        if let Some((known, _)) = self.0.iter().find(|(_, known)| known == value) {
            return reference(&known.name);
        }
        let stem = variable_for(stem);
        let mut names = (1..).map(|count| if count == 1 { stem.clone() } else { format!("{stem}_{count}") });
        let name = names.find(|name| !self.has(name)).unwrap_or_default();
        self.0.push((Secret { name: name.clone(), service: None }, value.into()));
        reference(&name)
    }

    fn is_named_in(&self, text: &str) -> bool {
        self.0.iter().any(|(secret, _)| text.contains(&reference(&secret.name)))
    }

    /// The value of an option, a variable or a header of this name, without its keys.
    pub(crate) fn lift(&mut self, name: &str, value: &str) -> String {
        let is_path = value.starts_with(['/', '~']) && std::path::Path::new(value).exists();
        let holds_header =
            value.split_once(':').filter(|(header, _)| says_secret(header) && !header.contains(' '));
        if value.contains("://") && !value.contains(' ') && !says_secret(name) {
            self.lift_from_address(value)
        } else if let Some((header, rest)) = holds_header.filter(|_| !says_secret(name)) {
            format!("{header}: {}", self.keep(header, rest.trim()))
        } else if says_secret(name) && !is_path || holds_key(value) {
            self.keep(if name.is_empty() { "KEY" } else { name }, value)
        } else {
            value.into()
        }
    }

    fn lift_from_address(&mut self, address: &str) -> String {
        let (mut place, query) = address
            .split_once('?')
            .map_or((address.to_owned(), None), |(place, query)| (place.into(), Some(query)));
        if let Some((scheme, rest)) = place.split_once("://")
            && let Some((user, _)) = rest.split('/').next().and_then(|authority| authority.rsplit_once('@'))
            && !user.contains(':')
            && is_token(scheme, user)
        {
            place = format!("{scheme}://{}{}", self.keep("LOGIN", user), &rest[user.len()..]);
        } else if let Some((scheme, rest)) = place.split_once("://")
            && let Some((login, host)) = rest.rsplit_once('@')
            && let Some((user, password)) = login.split_once(':').filter(|(user, _)| !user.contains('/'))
            && !(password.contains('/') && password.starts_with(|c: char| c.is_ascii_digit()))
        {
            // A short password, or a plain word, would be masked where it means something else.
            let is_weak =
                password.len() < *SECRET_BYTES.start() || password.bytes().all(|it| it.is_ascii_lowercase());
            let login = match is_weak || is_token(scheme, user) {
                true => self.keep("LOGIN", login),
                false => format!("{user}:{}", self.keep("PASSWORD", password)),
            };
            place = format!("{scheme}://{login}@{host}");
        }
        // Some services give each user an address whose path is the key.
        let is_random = |part: &str| {
            part.len() >= 24
                && !part.contains(['.', ':'])
                && part.bytes().filter(u8::is_ascii_digit).count() >= 3
        };
        if place.starts_with("http") {
            let parts = place
                .split('/')
                .map(|part| if is_random(part) { self.keep("URL_KEY", part) } else { part.into() });
            place = parts.collect::<Vec<_>>().join("/");
        }
        let Some(query) = query else { return place };
        let mut pair = |pair: &str| match pair.split_once('=') {
            Some((name, value)) if says_secret(name) || holds_key(value) => {
                format!("{name}={}", self.keep(name, value))
            }
            _ => pair.into(),
        };
        format!("{place}?{}", query.split('&').map(&mut pair).collect::<Vec<_>>().join("&"))
    }

    /// A command's arguments, without their keys.
    pub(crate) fn lift_arguments(&mut self, arguments: &mut [String]) {
        let mut option = String::new();
        for word in arguments {
            let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
            let before = std::mem::take(&mut option);
            match word.split_once('=').filter(|(name, _)| is_name(name) && !says_secret(&before)) {
                Some((name, value)) => *word = format!("{name}={}", self.lift(name, value)),
                None if word.starts_with('-') => option.clone_from(word),
                None => *word = self.lift(&before, word),
            }
        }
    }

    /// A key that was found in one place may stand in another too.
    pub(crate) fn hide(&self, text: &mut String) {
        for (secret, value) in &self.0 {
            *text = text.replace(value, &reference(&secret.name));
        }
    }
}

/// Whether an address's user is more likely a key than a name such as `git` or `postgres`.
fn is_token(scheme: &str, user: &str) -> bool {
    let is_word = user.bytes().all(|it| it.is_ascii_lowercase() || b"-_.".contains(&it));
    !user.starts_with("${") && (user.len() >= 20 || scheme.contains("http") && user.len() >= 8 && !is_word)
}

/// By its look alone: a well-known prefix, a bearer token, or settings in one string that name a key.
fn holds_key(value: &str) -> bool {
    let is_token =
        value.len() >= 20 && !value.contains([' ', '/']) && PREFIXES.iter().any(|it| value.starts_with(it));
    let is_settings = value.starts_with('{') || value.contains(';');
    let names = value.split([':', '=']).rev().skip(1);
    let mut names =
        names.filter_map(|before| before.trim_end_matches(['"', ' ']).rsplit(['"', ';', ' ', '{']).next());
    is_token || value.starts_with("Bearer ") || (is_settings && names.any(says_secret))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_leave_a_command_and_all_else_stays() {
        for (typed, kept) in [
            ("--api-key|hunter22", "--api-key|${API_KEY}"),
            ("--token=hunter22==", "--token=${TOKEN}"),
            ("--token|hunter22==", "--token|${TOKEN}"),
            ("-e|GITHUB_PAT=hunter22", "-e|GITHUB_PAT=${GITHUB_PAT}"),
            ("--header|Authorization: Bearer hunter22", "--header|Authorization: ${AUTHORIZATION}"),
            ("pg://me:hunter22@db/x", "pg://me:${PASSWORD}@db/x"),
            ("https://a.test/?a=1&api_key=hunter22", "https://a.test/?a=1&api_key=${API_KEY}"),
            ("--config|{\"apiKey\": \"hunter22\"}", "--config|${CONFIG}"),
            ("--db|Server=a;Password=hunter22", "--db|Server=${SERVER}"),
            ("pg://pg:postgres@db/x", "pg://${LOGIN}@db/x"),
            ("https://a.test/s/Zm9vYmFy0MTIz4NDU2Nzg5MGFi/mcp", "https://a.test/s/${URL_KEY}/mcp"),
            ("ghp_hunter22hunter22hunter22", "${KEY}"),
            ("https://ghp_hunter22hunter22hunter22@a.test/", "https://${LOGIN}@a.test/"),
            ("--repo=git+https://hunter22@a.test:81/b@v1", "--repo=git+https://${LOGIN}@a.test:81/b@v1"),
            ("https://ghp_hunter22hunter22hunter22:x-oauth-basic@a.test", "https://${LOGIN}@a.test"),
            ("nats://hunter22hunter22hunter22@a.test", "nats://${LOGIN}@a.test"),
            ("ssh://git@a.test/b|pg://postgres@db/x", "ssh://git@a.test/b|pg://postgres@db/x"),
            (
                "--max-tokens|100000|--no-key|--x|https://a.test:80/@b",
                "--max-tokens|100000|--no-key|--x|https://a.test:80/@b",
            ),
        ] {
            let mut words: Vec<_> = typed.split('|').map(String::from).collect();
            Keys::default().lift_arguments(&mut words);
            assert_eq!(words.join("|"), kept);
        }
    }
}
