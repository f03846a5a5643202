//! Short ways to write the schemas of parameters and port values.

use serde_json::{Map, Value, json};

/// An object with no other keys. One that ends in `?` may be left out.
pub(super) fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    let required: Vec<_> = members.iter().map(|(key, _)| *key).filter(|key| !key.ends_with('?')).collect();
    let properties: Map<_, _> =
        members.into_iter().map(|(key, schema)| (key.trim_end_matches('?').into(), schema)).collect();
    json!({"type": "object", "additionalProperties": false, "properties": properties, "required": required})
}

pub(super) fn nothing() -> Value {
    json!({"type": ["object", "null"], "maxProperties": 0})
}

pub(super) fn any() -> Value {
    json!({})
}

pub(super) fn flag() -> Value {
    json!({"type": "boolean"})
}

pub(super) fn number() -> Value {
    json!({"type": "number"})
}

pub(super) fn text(least: usize, most: usize) -> Value {
    json!({"type": "string", "minLength": least, "maxLength": most})
}

pub(super) fn uri(most: usize) -> Value {
    json!({"type": "string", "format": "uri", "maxLength": most})
}

pub(super) fn id() -> Value {
    text(1, 128)
}

pub(super) fn whole(least: u64, most: u64) -> Value {
    json!({"type": "integer", "minimum": least, "maximum": most})
}

pub(super) fn at_least(least: u64) -> Value {
    json!({"type": "integer", "minimum": least})
}

/// The choices have spaces between them.
pub(super) fn one_of(choices: &str) -> Value {
    json!({"enum": choices.split_whitespace().collect::<Vec<_>>()})
}

pub(super) fn or_null(schema: Value) -> Value {
    json!({"anyOf": [schema, {"type": "null"}]})
}

pub(super) fn list(items: Value, least: usize, most: usize) -> Value {
    json!({"type": "array", "items": items, "minItems": least, "maxItems": most})
}

/// A list of at least one, without repeats.
pub(super) fn set(items: Value, most: usize) -> Value {
    json!({"type": "array", "items": items, "minItems": 1, "maxItems": most, "uniqueItems": true})
}

pub(super) fn map(values: Value, most: usize) -> Value {
    json!({"type": "object", "additionalProperties": values, "maxProperties": most})
}

pub(super) fn image_type() -> Value {
    one_of("image/png image/jpeg image/webp image/gif")
}
