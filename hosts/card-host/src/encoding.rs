//! Bytes as the text that a card reads and writes, for files and fetches alike.

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};

/// How much of these bytes is left without a character that is cut off at their end.
pub(crate) fn whole_text(bytes: &[u8]) -> usize {
    let rest = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    bytes.len()
        - if str::from_utf8(rest).is_err_and(|error| error.error_len().is_none()) { rest.len() } else { 0 }
}

/// With or without padding and line breaks.
pub(crate) fn from_base64(text: &str) -> Option<Vec<u8>> {
    let bare: Vec<u8> =
        text.trim_end().trim_end_matches('=').bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    BASE64_STANDARD_NO_PAD.decode(bare).ok()
}
