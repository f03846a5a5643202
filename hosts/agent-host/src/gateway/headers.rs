//! From 2026-07-28 on, HTTP headers repeat parts of the body, and the two must agree.

use base64::{Engine, prelude::BASE64_STANDARD};
use hyper::HeaderMap;
use rmcp::{
    model::ErrorData,
    transport::common::http_header::{
        BASE64_HEADER_PREFIX, BASE64_HEADER_SUFFIX, HEADER_MCP_METHOD, HEADER_MCP_NAME,
        HEADER_MCP_PARAM_PREFIX, HEADER_MCP_PROTOCOL_VERSION,
    },
};
use serde_json::Value;
use wire::marks::{self, MARK, Mark};

use super::{
    catalog::Catalog,
    message::{self, Era, Message},
};

/// An argument that its schema marks with `x-mcp-header`.
pub(super) struct Mirror {
    path: Vec<String>,
    header: String,
}

pub(super) fn mirrors(input_schema: &str) -> Vec<Mirror> {
    if !input_schema.contains(MARK) {
        return Vec::new();
    }
    let schema: Value = serde_json::from_str(input_schema).unwrap_or_default();
    let mirror =
        |Mark { path, word, .. }| Mirror { path, header: format!("{HEADER_MCP_PARAM_PREFIX}{word}") };
    marks::find(&schema).into_iter().map(mirror).collect()
}

/// A header that may come only once.
pub(super) fn sole<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>, ErrorData> {
    let mut values = headers.get_all(name).iter();
    match (values.next().map(|value| value.to_str()), values.next()) {
        (None, _) => Ok(None),
        (Some(Ok(value)), None) => Ok(Some(value)),
        _ => Err(ErrorData::header_mismatch(format!("the {name} header is repeated, or is not ASCII"), None)),
    }
}

/// The revision that the headers name, if we speak it.
pub(super) fn version(headers: &HeaderMap) -> Result<Option<&str>, ErrorData> {
    let version = sole(headers, HEADER_MCP_PROTOCOL_VERSION)?;
    version.map(message::check_version).transpose()?;
    Ok(version)
}

pub(super) fn check(headers: &HeaderMap, message: &Message<'_>, catalog: &Catalog) -> Result<(), ErrorData> {
    // The handshake settles its revision in the body.
    if message.method == "initialize" {
        return Ok(());
    }
    if message.version.is_some() && sole(headers, HEADER_MCP_PROTOCOL_VERSION)? != message.version.as_deref()
    {
        return Err(mismatch(HEADER_MCP_PROTOCOL_VERSION));
    }
    if version(headers)?.is_none_or(|version| Era::of(version) == Era::Handshake) || message.id.is_none() {
        return Ok(());
    }
    if message.version.is_none() {
        return Err(message::lacks_version());
    }
    if sole(headers, HEADER_MCP_METHOD)? != Some(&message.method) {
        return Err(mismatch(HEADER_MCP_METHOD));
    }
    let Some(tool) = message.tool().filter(|_| message.method == "tools/call") else { return Ok(()) };
    if decoded(headers, HEADER_MCP_NAME)?.as_ref() != Some(&tool) {
        return Err(mismatch(HEADER_MCP_NAME));
    }
    for Mirror { path, header } in catalog.mirrors(&tool) {
        let argument = marks::argument(message.param("arguments"), path);
        if !agrees(decoded(headers, header)?.as_deref(), argument) {
            return Err(mismatch(header));
        }
    }
    Ok(())
}

fn mismatch(name: &str) -> ErrorData {
    ErrorData::header_mismatch(format!("the {name} header is missing, or differs from the body"), None)
}

fn decoded(headers: &HeaderMap, name: &str) -> Result<Option<String>, ErrorData> {
    let Some(value) = sole(headers, name)? else { return Ok(None) };
    let inner = value.strip_prefix(BASE64_HEADER_PREFIX).and_then(|it| it.strip_suffix(BASE64_HEADER_SUFFIX));
    let Some(inner) = inner else { return Ok(Some(value.into())) };
    let text = BASE64_STANDARD.decode(inner).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.map(Some).ok_or_else(|| mismatch(name))
}

/// `42.0` is `42`.
fn agrees(header: Option<&str>, argument: Option<&str>) -> bool {
    fn whole(number: &str) -> &str {
        number.split_once('.').filter(|(_, part)| part.bytes().all(|b| b == b'0')).map_or(number, |it| it.0)
    }
    match argument {
        Some(json) if json.starts_with('"') => serde_json::from_str::<String>(json).ok().as_deref() == header,
        json => json.map(whole) == header.map(whole),
    }
}
