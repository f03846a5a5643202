//! Keeping secrets out of what leaves a card.
//!
//! This catches a value that is repeated as it is, or in the encodings that programs apply in passing. A
//! program that means to leak its secret can always disguise it.

use std::{borrow::Cow, collections::BTreeMap};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use bytes::Bytes;
use wire::limits::SECRET_BYTES;

/// Building the fastest kind of finder takes time that grows with the square of this.
const FAST_BYTES: usize = 4 << 10;

#[derive(Default)]
pub(crate) struct Masker {
    finder: Option<AhoCorasick>,
    masks: Vec<String>,
}

impl Masker {
    /// Takes the name and the value of each secret.
    pub(crate) fn new<'a>(secrets: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut masks = BTreeMap::new();
        for (name, value) in secrets {
            for spelling in
                spellings(value).into_iter().filter(|spelling| spelling.len() >= *SECRET_BYTES.start())
            {
                // Digits may stand in JSON as a number, where only other digits keep it valid.
                let is_number = spelling.bytes().all(|byte| byte.is_ascii_digit());
                masks.insert(spelling, if is_number { "99999".into() } else { format!("[secret {name}]") });
            }
        }
        if masks.is_empty() {
            return Self::default();
        }
        let is_long = masks.keys().map(String::len).sum::<usize>() > FAST_BYTES;
        #[expect(
            clippy::expect_used,
            reason = "it fails only past 2^31 states, and secrets are limited in size"
        )]
        let finder = AhoCorasick::builder()
            .kind(is_long.then_some(AhoCorasickKind::ContiguousNFA))
            .match_kind(MatchKind::LeftmostLongest)
            .build(masks.keys())
            .expect("few patterns");
        Self { finder: Some(finder), masks: masks.into_values().collect() }
    }

    pub(crate) fn bytes(&self, bytes: Bytes) -> Bytes {
        match &self.finder {
            Some(finder) if finder.is_match(&bytes[..]) => {
                finder.replace_all_bytes(&bytes, &self.masks).into()
            }
            _ => bytes,
        }
    }

    pub(crate) fn text(&self, text: &str) -> String {
        self.finder.as_ref().map_or_else(|| text.into(), |finder| finder.replace_all(text, &self.masks))
    }

    /// The first `len` bytes, with a secret masked even where it reaches past them.
    pub(crate) fn start_of<'a>(&self, bytes: &'a [u8], len: usize) -> Cow<'a, [u8]> {
        let len = len.min(bytes.len());
        let Some(finder) = &self.finder else { return bytes[..len].into() };
        let (mut start, mut copied) = (Vec::new(), 0);
        let window = &bytes[..bytes.len().min(len + finder.max_pattern_len())];
        for found in finder.find_iter(window).take_while(|found| found.start() < len) {
            start.extend_from_slice(&bytes[copied..found.start()]);
            start.extend_from_slice(self.masks[found.pattern().as_usize()].as_bytes());
            copied = found.end();
        }
        start.extend_from_slice(bytes.get(copied..len).unwrap_or_default());
        start.truncate(if len < bytes.len() { len } else { len + 256 });
        start.into()
    }
}

fn spellings(value: &str) -> Vec<String> {
    let mut all = vec![value.to_string(), percent_encoded(value)];
    // Base64 spells a value in three ways, by where in a group it starts. The ends depend on its neighbours.
    for skip in 0..3 {
        let rest = value.as_bytes().get(skip..).unwrap_or_default();
        all.push(BASE64_STANDARD_NO_PAD.encode(&rest[..rest.len() / 3 * 3]));
    }
    // A tool's text is often JSON itself, so it is escaped twice.
    for _ in 0..2 {
        let escaped: Vec<_> = all.iter().flat_map(|text| json_spellings(text)).collect();
        all.extend(escaped);
        all.sort();
        all.dedup();
    }
    all
}

/// As written by JavaScript, Python, Go and PHP.
fn json_spellings(text: &str) -> [String; 4] {
    let quoted = serde_json::Value::from(text).to_string();
    let plain = &quoted[1..quoted.len() - 1];
    let escape = |must: fn(char) -> bool| -> String {
        let units =
            |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
        plain.chars().map(|c| if must(c) { units(c) } else { c.to_string() }).collect()
    };
    let ascii = escape(|c| !c.is_ascii());
    [plain.into(), ascii.replace('/', "\\/"), ascii, escape(|c| "<>&".contains(c))]
}

fn percent_encoded(value: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte);
    value
        .bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") })
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const VALUE: &str = "p\"ä/ss<w\\ord";

    #[test]
    fn a_secret_is_masked_inside_json_inside_json() {
        let masker = Masker::new([("KEY", VALUE)]);
        let result = |value| json!({"text": json!({"KEY": value}).to_string()}).to_string();
        assert_eq!(masker.text(&result(VALUE)), result("[secret KEY]"));
        for spelling in [r#"p\"\u00e4/ss<w\\ord"#, r#"p\"ä/ss\u003cw\\ord"#, "p%22%C3%A4%2Fss%3Cw%5Cord"] {
            assert_eq!(masker.text(spelling), "[secret KEY]");
        }
    }

    #[test]
    fn a_secret_is_masked_in_base64_wherever_it_starts() {
        let masker = Masker::new([("KEY", VALUE)]);
        for before in ["", "a", "ab"] {
            assert!(
                masker
                    .text(&BASE64_STANDARD_NO_PAD.encode(format!("{before}{VALUE}!")))
                    .contains("[secret KEY]")
            );
        }
    }

    #[test]
    fn a_secret_that_is_a_number_leaves_valid_json() {
        let masked = Masker::new([("PIN", "12345678")]).bytes(r#"{"pin":12345678}"#.into());
        assert_eq!(serde_json::from_slice::<serde_json::Value>(&masked).unwrap(), json!({"pin": 99999}));
    }
}
