//! The messages between a card and its host, and the first five checks on a request.

use std::borrow::Cow;

use serde_json::{Value, json};
use wire::json::{Object, quote};

use super::error::{Code, Error};

/// Counted as JavaScript counts the length of the JSON text.
pub(super) const MESSAGE_UNITS: usize = 1 << 20;
pub(super) const LARGE_MESSAGE_UNITS: usize = 12 << 20;
const DEPTH: usize = 64;
const NODES: usize = 200_000;
const SAFE_INTEGER: u64 = (1 << 53) - 1;

#[derive(Debug)]
pub(super) struct Request {
    pub(super) id: u64,
    pub(super) method: String,
    pub(super) params: Value,
    source: String,
}

impl Request {
    /// A string parameter. One that is missing is empty.
    pub(super) fn text(&self, name: &str) -> &str {
        self.params[name].as_str().unwrap_or_default()
    }

    pub(super) fn number(&self, name: &str) -> Option<u64> {
        self.params[name].as_f64().map(|number| number as u64)
    }

    pub(super) fn texts(&self, name: &str) -> impl Iterator<Item = &str> {
        self.params[name].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    /// A parameter as the card wrote it, with its keys in their order.
    pub(super) fn raw(&self, name: &str) -> &str {
        Object::parse(&self.source).and_then(|params| params.get(name)).unwrap_or("null")
    }
}

/// A message without a usable id gets no reply, so its error has none.
pub(super) fn read(text: &str) -> Result<Request, (Option<u64>, Error)> {
    let text = well_formed(text);
    let bad = |why: &str| Code::BadRequest.because(format!("The request is malformed: {why}."));
    let envelope = Object::parse(&text).ok_or_else(|| (None, bad("it is not an object")))?;
    let id = envelope.get("id").and_then(|id| id.parse().ok()).filter(|id| (1..=SAFE_INTEGER).contains(id));
    let id = id.ok_or_else(|| (None, bad("its id is not a positive integer")))?;
    let check = || {
        let is = |key, wanted: &str| envelope.string(key).is_some_and(|found| found == wanted);
        if !is("ns", "nscard") || !is("kind", "req") {
            return Err(bad("`ns` must be \"nscard\", and `kind` \"req\""));
        }
        if envelope.get("v") != Some("1") {
            return Err(Code::ProtocolMismatch.because("This host speaks version 1 of the card protocol."));
        }
        let method = envelope.string("method").filter(|method| is_method_name(method));
        let method =
            method.ok_or_else(|| Code::MethodNotFound.because("That is not the name of a method."))?;
        let is_known =
            |key: &str| ["ns", "v", "kind", "id", "method", "params"].contains(&key.trim_matches('"'));
        if !envelope.members().iter().all(|(key, _)| is_known(key)) {
            return Err(bad("it has an unknown key"));
        }
        let source = envelope.get("params").unwrap_or("null");
        // Measured as text, since parsing too many nodes would take the card's memory.
        if !is_modest(source) {
            return Err(bad(&format!("its parameters are over {DEPTH} levels deep, or over {NODES} values")));
        }
        let is_large = ["fs.write", "net.fetch"].contains(&method.as_str());
        let limit = if is_large { LARGE_MESSAGE_UNITS } else { MESSAGE_UNITS };
        if is_over(&text, limit) {
            return Err(too_large("request", limit));
        }
        let params = serde_json::from_str(source).map_err(|error| bad(&error.to_string()))?;
        Ok(Request { id, method, params, source: source.into() })
    };
    check().map_err(|error| (Some(id), error))
}

pub(super) fn success(id: u64, result: Option<&str>) -> String {
    let (key, result) = result.map_or(("", ""), |result| (r#","result":"#, result));
    format!(r#"{{"ns":"nscard","v":1,"kind":"res","id":{id},"ok":true{key}{result}}}"#)
}

pub(super) fn failure(id: u64, error: &Error) -> String {
    json!({"ns": "nscard", "v": 1, "kind": "res", "id": id, "ok": false, "error": error}).to_string()
}

pub(super) fn event(name: &str, data: &str) -> String {
    format!(r#"{{"ns":"nscard","v":1,"kind":"evt","event":{},"data":{data}}}"#, quote(name))
}

/// An object with one more member, which is JSON text already.
pub(super) fn with_raw(object: Value, key: &str, raw: &str) -> String {
    let rest = object.to_string();
    let rest = rest.strip_prefix('{').filter(|rest| *rest != "}");
    format!("{{{}:{raw}{}", quote(key), rest.map_or("}".into(), |rest| format!(",{rest}")))
}

pub(super) fn is_over(text: &str, units: usize) -> bool {
    text.len() > units && text.encode_utf16().count() > units
}

pub(super) fn too_large(what: &str, limit: usize) -> Error {
    Code::TooLarge.because(format!("The {what} is over the limit of {}.", wire::text::size(limit as u64)))
}

fn is_method_name(name: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_lowercase()) && word.chars().all(|c| c.is_ascii_alphanumeric())
    };
    name.len() <= 64 && name.split_once('.').is_some_and(|(area, act)| is_word(area) && is_word(act))
}

/// Each character of valid JSON, and whether it is part of a string.
pub(super) fn characters(json: &str) -> impl Iterator<Item = (char, bool)> {
    let (mut inside, mut escaped) = (false, false);
    json.chars().map(move |c| {
        let was_inside = inside;
        inside ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        (c, inside || was_inside)
    })
}

pub(super) fn is_modest(json: &str) -> bool {
    let (mut depth, mut nodes, mut last) = (0_usize, 1, ' ');
    characters(json).all(|(c, is_text)| {
        match c {
            _ if is_text => {}
            '[' | '{' => (depth, nodes) = (depth + 1, nodes + 1),
            ']' | '}' => (depth, nodes) = (depth.saturating_sub(1), nodes - usize::from("[{".contains(last))),
            ',' => nodes += 1,
            _ => {}
        }
        last = c;
        depth <= DEPTH && nodes <= NODES + 1
    }) && nodes <= NODES
}

/// Half of a surrogate pair, which is what cutting a string can leave, becomes U+FFFD.
fn well_formed(json: &str) -> Cow<'_, str> {
    if !json.contains("\\ud") && !json.contains("\\uD") {
        return json.into();
    }
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::new(), json);
    while let Some(at) = rest.find('\\') {
        mended += &rest[..at];
        rest = &rest[at..];
        let (kept, length) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (&rest[..12], 12),
            (Some(0xd800..=0xdfff), _) => ("\\ufffd", 6),
            _ if rest.starts_with("\\\\") => ("\\\\", 2),
            _ => ("\\", 1),
        };
        mended += kept;
        rest = &rest[length..];
    }
    (mended + rest).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(method: &str, params: &str) -> String {
        format!(r#"{{"ns":"nscard","v":1,"kind":"req","id":7,"method":"{method}","params":{params}}}"#)
    }

    fn verdict(text: &str) -> Option<(Option<u64>, Code)> {
        read(text).err().map(|(id, error)| (id, error.code))
    }

    #[test]
    fn the_first_fault_in_the_order_of_checks_is_the_one_told() {
        let mut text = format!(
            r#"{{"ns":"x","v":2,"kind":"req","id":7,"method":"A.b","x":1,"params":"{}"}}"#,
            "я".repeat(1 << 20)
        );
        for (code, fault, mended) in [
            (Code::BadRequest, r#""ns":"x""#, r#""ns":"nscard""#),
            (Code::ProtocolMismatch, r#""v":2"#, r#""v":1"#),
            (Code::MethodNotFound, "A.b", "a.b"),
            (Code::BadRequest, r#""x":1,"#, ""),
            (Code::TooLarge, "a.b", "fs.write"),
        ] {
            assert_eq!(verdict(&text), Some((Some(7), code)));
            text = text.replace(fault, mended);
        }
        assert_eq!(verdict(&text), None);
    }

    #[test]
    fn without_a_usable_id_there_is_nobody_to_tell() {
        for id in ["0", "-1", "1.5", "\"7\"", "9007199254740992", "null"] {
            assert_eq!(verdict(&sent("a.b", "{}").replace('7', id)), Some((None, Code::BadRequest)), "{id}");
        }
        assert_eq!(verdict("[]"), Some((None, Code::BadRequest)));
    }

    #[test]
    fn depth_and_values_are_counted_outside_strings() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        let list = |item: &str, count| format!("[{}]", vec![item; count].join(","));
        assert!(is_modest(&nested(DEPTH)) && !is_modest(&nested(DEPTH + 1)));
        assert!(is_modest(&list("{}", NODES - 1)) && !is_modest(&list("0", NODES)));
        assert!(is_modest(&quote(&format!("\\\"{}", nested(100)))));
    }

    #[test]
    fn a_value_keeps_its_order_and_survives_a_cut_emoji() {
        let request = read(&sent("a.b", r#"{"v":{"z":"\ud83d","a":"\ud83d\ude00\\ud83d"}}"#)).unwrap();
        assert_eq!(request.raw("v"), r#"{"z":"\ufffd","a":"\ud83d\ude00\\ud83d"}"#);
        assert_eq!(with_raw(json!({"a": 1}), "z", "[2]"), r#"{"z":[2],"a":1}"#);
        assert_eq!(with_raw(json!({}), "z", "2"), r#"{"z":2}"#);
    }
}
