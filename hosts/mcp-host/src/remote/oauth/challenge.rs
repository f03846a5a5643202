//! What a `WWW-Authenticate` header says.

use std::collections::BTreeMap;

use crate::remote::http::Response;

/// The parameters of its `Bearer` challenge.
#[derive(Default)]
pub(crate) struct Challenge(BTreeMap<String, String>);

impl Challenge {
    pub(crate) fn of(response: &Response) -> Self {
        let values =
            response.headers().get_all("www-authenticate").iter().filter_map(|value| value.to_str().ok());
        Self::parse(&values.collect::<Vec<_>>().join(","))
    }

    fn parse(mut text: &str) -> Self {
        let (mut found, mut is_bearer) = (BTreeMap::new(), false);
        loop {
            text = text.trim_start_matches([' ', '\t', ',']);
            if text.is_empty() {
                return Self(found);
            }
            let (word, rest) = text.split_at(text.find([' ', '\t', ',', '=']).unwrap_or(text.len()));
            let Some(rest) = rest.trim_start().strip_prefix('=').map(str::trim_start) else {
                (is_bearer, text) = (word.eq_ignore_ascii_case("bearer"), rest);
                continue;
            };
            let value;
            (value, text) = take_value(rest);
            if is_bearer {
                found.insert(word.to_ascii_lowercase(), value);
            }
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The scope that a request lacked, if it is safe to show between quotes in a command.
    pub(crate) fn lacking_scope(&self) -> Option<&str> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || " :/._-".contains(c);
        let scope = self.get("scope").filter(|scope| scope.len() <= 200 && scope.chars().all(is_plain));
        scope.filter(|_| self.get("error") == Some("insufficient_scope"))
    }
}

fn take_value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (value, rest) = text.split_at(text.find([' ', ',']).unwrap_or(text.len()));
        return (value.into(), rest);
    };
    let (mut value, mut chars) = (String::new(), quoted.chars());
    while let Some(c) = chars.next().filter(|c| *c != '"') {
        value.extend(if c == '\\' { chars.next() } else { Some(c) });
    }
    (value, chars.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_bearer_challenge_counts() {
        let text = r#"Basic scope="no", Negotiate abc==, bearer note="a \"b\", scope=c", Scope = "x y",error=insufficient_scope, DPoP scope=z"#;
        assert_eq!(Challenge::parse(text).lacking_scope(), Some("x y"));
        assert_eq!(
            Challenge::parse(r#"Bearer error="insufficient_scope", scope="a'; rm""#).lacking_scope(),
            None
        );
        assert_eq!(Challenge::parse(r#"Bearer = "unclosed"#).get("scope"), None);
    }
}
