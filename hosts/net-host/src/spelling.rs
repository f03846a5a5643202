//! The forms that a secret takes in a request or an answer.

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use hyper::header::HeaderValue;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(crate) fn in_url(value: &str) -> String {
    utf8_percent_encode(value, RESERVED).to_string()
}

/// A secret as it is, and as a URL or JSON would have it.
pub(crate) fn spellings(value: &str) -> [String; 4] {
    let in_json = value.replace('\\', "\\\\").replace('"', "\\\"");
    [value.into(), in_url(value), in_json.replace('/', "\\/"), in_json]
}

/// The token of `Basic` credentials, and the `user:password` that it stands for.
pub(crate) fn basic_login(value: &HeaderValue) -> Option<(&str, Vec<u8>)> {
    let (scheme, token) = value.to_str().ok()?.split_once(' ')?;
    let login = BASE64.decode(token.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    Some((token.trim(), login))
}
