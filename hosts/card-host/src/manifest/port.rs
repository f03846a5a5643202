//! The typed inputs and outputs by which cards exchange messages.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Text;

pub const VALUE_TYPES: [&str; 15] = [
    "ns:any",
    "ns:text",
    "ns:markdown",
    "ns:number",
    "ns:boolean",
    "ns:json",
    "ns:url",
    "ns:image",
    "ns:file-ref",
    "ns:task",
    "ns:tasks",
    "ns:task-patch",
    "ns:table",
    "ns:event",
    "ns:trigger",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ports {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Port {
    pub id: String,
    pub label: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<Text>,
    /// One of [`VALUE_TYPES`], or `PACKAGE/TYPE`.
    pub r#type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
    #[serde(default)]
    pub mode: Mode,
    /// What a request input answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<Response>,
    /// The input that gets a message which names none.
    #[serde(default)]
    pub default: bool,
    /// The output's last value is kept.
    #[serde(default)]
    pub retain: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Stream,
    Request,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Response {
    pub r#type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
}

/// The package whose custom type this is.
pub(super) fn owner(r#type: &str) -> Option<&str> {
    let is_half = |half: &str| {
        (1..=48).contains(&half.len())
            && !half.starts_with('-')
            && half.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-')
    };
    r#type
        .split_once('/')
        .filter(|(package, name)| is_half(package) && is_half(name))
        .map(|(package, _)| package)
}
