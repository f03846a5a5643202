//! From 2026-07-28 on, a request's headers repeat parts of its body.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use hyper::{
    HeaderMap,
    header::{HeaderName, HeaderValue},
};
use serde_json::Value;
use wire::{
    json::{self, Object},
    limits::TOOLS,
    marks::{self, MARK, Mark},
};

const ENCODED: (&str, &str) = ("=?base64?", "?=");

/// For each tool, the path of each argument that goes in a header too.
#[derive(Default)]
pub(super) struct Mirrors(HashMap<String, Vec<(Vec<String>, HeaderName)>>);

/// The revision that a request names, which only those without a handshake do.
pub(super) fn version(message: &Object<'_>) -> Option<String> {
    message.object("params")?.object("_meta")?.string("io.modelcontextprotocol/protocolVersion")
}

impl Mirrors {
    /// Takes in a reply to `tools/list`. A tool whose marks break the rules is taken out of it.
    pub(super) fn learn(&mut self, reply: &[u8]) -> Option<Bytes> {
        let reply = Object::from_bytes(reply)?;
        let result = reply.object("result")?;
        let mut tools = json::items(result.get("tools")?)?;
        let listed = tools.len();
        tools.retain(|tool| {
            let Some((name, tool)) = Object::parse(tool).and_then(|it| Some((it.string("name")?, it))) else {
                return true;
            };
            self.0.remove(&name);
            let Some(schema) = tool.get("inputSchema").filter(|schema| schema.contains(MARK)) else {
                return true;
            };
            match marks(&serde_json::from_str(schema).unwrap_or_default()) {
                Some(marks) if self.0.len() < TOOLS => _ = self.0.insert(name, marks),
                _ => {
                    eprintln!(
                        "the tool {name:?} is left out, since its {MARK} marks break the protocol's rules"
                    );
                    return false;
                }
            }
            true
        });
        let kept = (tools.len() < listed).then(|| format!("[{}]", tools.join(",")))?;
        Some(reply.replace("result", Some(&result.replace("tools", Some(&kept)))).into())
    }

    /// Every message names its method, since a server may want that of a handshake too.
    pub(super) fn headers(&self, message: &Object<'_>) -> HeaderMap {
        let (mut headers, params) = (HeaderMap::new(), message.object("params"));
        let mut put = |name, value: &str| headers.extend(encode(value).map(|value| (name, value)));
        let Some(method) = message.string("method") else { return headers };
        put(HeaderName::from_static("mcp-method"), &method);
        let Some(version) = version(message) else { return headers };
        put(HeaderName::from_static("mcp-protocol-version"), &version);
        if let Some(params) = params.filter(|_| method == "tools/call")
            && let Some(tool) = params.string("name")
        {
            put(HeaderName::from_static("mcp-name"), &tool);
            for (path, name) in self.0.get(&tool).into_iter().flatten() {
                if let Some(json) = marks::argument(params.get("arguments"), path) {
                    put(name.clone(), &serde_json::from_str(json).unwrap_or_else(|_| json.to_owned()));
                }
            }
        }
        headers
    }
}

fn marks(schema: &Value) -> Option<Vec<(Vec<String>, HeaderName)>> {
    let mut found = Vec::<(_, HeaderName)>::new();
    for Mark { path, word, schema } in marks::find(schema) {
        let header = HeaderName::try_from(format!("mcp-param-{word}")).ok()?;
        let is_plain = matches!(schema["type"].as_str(), None | Some("string" | "integer" | "boolean"));
        if word.is_empty() || !is_plain || found.iter().any(|(_, other)| *other == header) {
            return None;
        }
        found.push((path, header));
    }
    (found.len() == count(schema)).then_some(found)
}

/// The marks anywhere in a schema, also where no chain of `properties` leads.
fn count(schema: &Value) -> usize {
    match schema {
        Value::Object(members) => {
            usize::from(schema[MARK].is_string()) + members.values().map(count).sum::<usize>()
        }
        Value::Array(items) => items.iter().map(count).sum(),
        _ => 0,
    }
}

fn encode(value: &str) -> Option<HeaderValue> {
    let (start, end) = ENCODED;
    let is_plain = value.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && value.trim() == value;
    match is_plain && !(value.starts_with(start) && value.ends_with(end)) {
        true => value.try_into().ok(),
        false => format!("{start}{}{end}", BASE64_STANDARD.encode(value)).try_into().ok(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_encoded_as_in_the_specification() {
        let values = ["us-west1", "Hello, 世界", " padded ", "line1\nline2", "=?base64?literal?="];
        let inner = ["SGVsbG8sIOS4lueVjA==", "IHBhZGRlZCA=", "bGluZTEKbGluZTI=", "PT9iYXNlNjQ/bGl0ZXJhbD89"];
        let expected = ["us-west1".to_owned()].into_iter().chain(inner.map(|it| format!("=?base64?{it}?=")));
        values
            .into_iter()
            .zip(expected)
            .for_each(|(value, header)| assert_eq!(encode(value).unwrap(), header));
    }

    #[test]
    fn marks_that_break_the_rules_are_found() {
        let marked = |kind: &str, word: &str| json!({"type": kind, MARK: word});
        let good = json!({"properties": {"a": {"properties": {"b": marked("integer", "B")}}}});
        assert_eq!(marks(&good).unwrap()[0].0, ["a", "b"]);
        for bad in [
            json!({"a": marked("string", "")}),
            json!({"a": marked("string", "A\r\nB")}),
            json!({"a": marked("number", "A")}),
            json!({"a": marked("null", "A")}),
            json!({"a": marked("string", "A"), "b": marked("string", "a")}),
            json!({"a": {"items": marked("string", "A")}}),
        ] {
            assert!(marks(&json!({"properties": bad})).is_none(), "{bad}");
        }
    }
}
