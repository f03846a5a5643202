//! JSON without the insides of its long strings, such as an image's, which a parser would only crawl through.
//!
//! It is valid exactly when the whole text is: what is left out lies inside a string, and has no quote,
//! backslash or control character.

const LONG: usize = 4 << 10;
/// So much of a run stays, since it may start with the digits of an escape.
const KEPT: usize = 8;
/// The search ends once it has met more quotes and backslashes than this, and one for each `LONG` of the way.
const PATIENCE: usize = 256;

pub(crate) struct Abridged<'a> {
    whole: &'a str,
    pub(crate) text: String,
    /// Where in `text` each gap is, and how much is left out up to there.
    gaps: Vec<(usize, usize)>,
}

impl<'a> Abridged<'a> {
    /// `None` if there is nothing to leave out.
    pub(crate) fn of(whole: &'a str) -> Option<Self> {
        let bytes = Some(whole.as_bytes()).filter(|bytes| bytes.len() > LONG)?;
        let (mut text, mut gaps) = (String::new(), Vec::new());
        let (mut copied, mut from, mut met, mut in_string) = (0, 0, 0, false);
        while met < PATIENCE + from / LONG
            && let Some(run) = bytes.get(from..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
        {
            let end = from + run;
            if in_string && run > LONG && !has_control(&bytes[from..end]) {
                text += &whole[copied..whole.ceil_char_boundary(from + KEPT)];
                gaps.push((text.len(), end - text.len()));
                copied = end;
            }
            let is_quote = bytes[end] == b'"';
            (from, met, in_string) = (end + if is_quote { 1 } else { 2 }, met + 1, in_string != is_quote);
        }
        (!gaps.is_empty()).then(|| Self { whole, text: text + &whole[copied..], gaps })
    }

    /// What a key or a value in `text` stands for.
    pub(crate) fn restore(&self, part: &str) -> &'a str {
        let place = |at: usize| {
            let before = &self.gaps[..self.gaps.partition_point(|(gap, _)| *gap < at)];
            at + before.last().map_or(0, |(_, left_out)| *left_out)
        };
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        &self.whole[place(start)..place(start + part.len())]
    }
}

/// Eight bytes at a time, since a release build is linked for size and gets no vector instructions.
fn has_control(bytes: &[u8]) -> bool {
    const EACH: u64 = u64::MAX / 0xff;
    let (words, rest) = bytes.as_chunks::<8>();
    let mut borrowed = 0;
    for word in words {
        // Taking a space from each byte sets a top bit that was clear only if some byte is less than a space.
        let word = u64::from_le_bytes(*word);
        borrowed |= word.wrapping_sub(EACH * 0x20) & !word;
    }
    borrowed & (EACH * 0x80) != 0 || rest.iter().any(|byte| *byte < b' ')
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::value::RawValue;

    use super::*;
    use crate::json::Object;

    #[test]
    fn a_control_byte_is_found_at_any_place_and_no_other_byte_is() {
        for around in [b' ', b'x', 0x80, 0xa0, 0xff] {
            for (byte, at) in (0..=255).flat_map(|byte| (0..19).map(move |at| (byte, at))) {
                let mut bytes = [around; 19];
                bytes[at] = byte;
                assert_eq!(has_control(&bytes), byte < b' ', "{bytes:?}");
            }
        }
    }

    #[test]
    fn it_parses_as_the_whole_does_whatever_stands_around_a_long_run() {
        let runs = ["x".repeat(LONG + 9), "é".repeat(LONG), "1,".repeat(LONG), " ".repeat(2 * LONG)];
        let bits =
            ["", "\"", "\\", "\\\"", "\\\\", "\\u", "\\u00e", "\\é", "\n", "\",\"c\":[", "1],\"d\":\""];
        let (mut valid, mut abridged) = (0, 0);
        for run in &runs {
            for (before, after) in bits.iter().flat_map(|a| bits.iter().map(move |b| (a, b))) {
                let whole = format!(r#"{{"a":"{before}{run}{after}{run}", "b" : ["{run}"], "z":1}}"#);
                let expected = serde_json::from_str::<BTreeMap<String, &RawValue>>(&whole).ok();
                let object = Object::parse(&whole);
                assert_eq!(object.is_some(), expected.is_some(), "{before} {after}");
                for (key, value) in expected.iter().flatten() {
                    assert!(object.as_ref().unwrap().get(key) == Some(value.get()), "{before} {after}");
                }
                valid += usize::from(expected.is_some());
                abridged += usize::from(Abridged::of(&whole).is_some());
            }
        }
        assert!(0 < valid && valid < abridged, "{valid} were valid, and {abridged} abridged");
    }
}
