//! JSON-RPC messages, read and written without rebuilding what they carry.

use bytes::Bytes;
use futures_util::stream::BoxStream;
use rmcp::model::{ErrorData, ProtocolVersion};
use serde_json::json;
use wire::{
    host::Outcome,
    json::{Object, quote},
    lines::over_limit,
    text,
};

const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
/// The longest request id or progress token.
const ID_BYTES: usize = 1024;

/// The text of one message. A large payload is a piece of its own, so that it is never copied.
pub(super) type Pieces = Vec<Bytes>;

/// What a client is sent in answer to one message.
pub(super) type Events = BoxStream<'static, Event>;

pub(super) enum Event {
    Notice(Pieces),
    /// Nothing follows it.
    Reply(Pieces),
    /// A reply to a request that was itself at fault. HTTP has a status for that.
    Rejection(ErrorData, Option<String>),
    /// A server's own rejection, as it wrote it.
    Rejected(Pieces),
}

impl Event {
    /// The end of a call. A server's error for a lacking capability keeps the status that 2026-07-28 gives it.
    pub(super) fn answer(id: &str, era: Era, ended: Outcome, payload: Bytes) -> Self {
        let is_rejection = (era, ended) == (Era::Stateless, Outcome::Error)
            && Object::from_bytes(&payload).is_some_and(|error| error.get("code") == Some("-32021"));
        let pieces = outcome(id, era, ended, payload);
        if is_rejection { Self::Rejected(pieces) } else { Self::Reply(pieces) }
    }

    pub(super) fn into_pieces(self) -> Pieces {
        match self {
            Self::Notice(pieces) | Self::Reply(pieces) | Self::Rejected(pieces) => pieces,
            Self::Rejection(why, id) => error(id.as_deref().unwrap_or("null"), &why),
        }
    }
}

/// A request, or a notification if it has no id.
pub(super) struct Message<'a> {
    pub(super) text: &'a str,
    pub(super) id: Option<&'a str>,
    pub(super) method: String,
    pub(super) params: Option<Object<'a>>,
    meta: Option<Object<'a>>,
    /// The revision that it names in `_meta`, as requests do from 2026-07-28 on.
    pub(super) version: Option<String>,
}

impl<'a> Message<'a> {
    /// `None` for a response: we ask a client nothing, so it is dropped.
    pub(super) fn parse(text: &'a str) -> Result<Option<Self>, Event> {
        let Some(object) = Object::parse(text) else {
            let why = match serde_json::from_str::<serde::de::IgnoredAny>(text) {
                Ok(_) => ErrorData::invalid_request("a message must be a JSON object", None),
                Err(why) => ErrorData::parse_error(format!("the message is not JSON: {why}"), None),
            };
            return Err(Event::Rejection(why, None));
        };
        let id = object.get("id");
        let invalid = |why: &'static str| {
            Event::Rejection(ErrorData::invalid_request(why, None), id.filter(|id| is_id(id)).map(Into::into))
        };
        if id.is_some_and(|id| !is_id(id)) {
            return Err(invalid("an id must be a number or a string of at most 1 KiB"));
        }
        if object.string("jsonrpc").as_deref() != Some("2.0") {
            return Err(invalid(r#"a message must have "jsonrpc": "2.0""#));
        }
        let Some(method) = object.string("method") else {
            let is_response = object.get("result").or(object.get("error")).is_some();
            return if is_response { Ok(None) } else { Err(invalid("a request must have a method")) };
        };
        let params = object.object("params");
        let meta = params.as_ref().and_then(|params| params.object("_meta"));
        let version = meta.as_ref().and_then(|meta| meta.string(VERSION));
        Ok(Some(Self { text, id, method, params, meta, version }))
    }

    pub(super) fn param(&self, name: &str) -> Option<&'a str> {
        self.params.as_ref()?.get(name)
    }

    pub(super) fn tool(&self) -> Option<String> {
        self.params.as_ref()?.string("name")
    }

    pub(super) fn progress_token(&self) -> Option<&'a str> {
        self.meta.as_ref()?.get("progressToken").filter(|token| is_id(token))
    }

    pub(super) fn era(&self) -> Era {
        self.version.as_deref().map_or(Era::Handshake, Era::of)
    }

    /// Checks what a request without a handshake must say of its client.
    pub(super) fn check_context(&self) -> Result<(), ErrorData> {
        let Some(version) = &self.version else { return Ok(()) };
        check_version(version)?;
        if self.era() == Era::Stateless && self.meta.as_ref().and_then(|it| it.object(CAPABILITIES)).is_none()
        {
            return Err(lacks(CAPABILITIES));
        }
        Ok(())
    }
}

fn is_id(json: &str) -> bool {
    json.len() <= ID_BYTES && json.starts_with(|c: char| c == '"' || c == '-' || c.is_ascii_digit())
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Era {
    /// Up to 2025-11-25.
    Handshake,
    Stateless,
}

impl Era {
    pub(super) fn of(version: &str) -> Self {
        if version < ProtocolVersion::NO_INITIALIZE.as_str() { Self::Handshake } else { Self::Stateless }
    }
}

pub(super) fn check_version(version: &str) -> Result<(), ErrorData> {
    let known = ProtocolVersion::KNOWN_VERSIONS;
    if known.iter().any(|known| known.as_str() == version) {
        return Ok(());
    }
    let requested = serde_json::from_value(json!(text::clip(version, 64))).unwrap_or_default();
    Err(ErrorData::unsupported_protocol_version(requested, known))
}

pub(super) fn lacks_version() -> ErrorData {
    lacks(VERSION)
}

fn lacks(key: &str) -> ErrorData {
    ErrorData::invalid_params(format!("the request's _meta lacks {key}"), None)
}

pub(super) fn too_large() -> ErrorData {
    ErrorData::invalid_request(format!("{}; send less at once", over_limit("the request")), None)
}

fn envelope(id: &str, member: &str, value: impl IntoIterator<Item = Bytes>) -> Pieces {
    let head = format!(r#"{{"jsonrpc":"2.0","id":{id},"{member}":"#);
    [head.into()].into_iter().chain(value).chain([Bytes::from_static(b"}")]).collect()
}

pub(super) fn error(id: &str, why: &ErrorData) -> Pieces {
    envelope(id, "error", [json!(why).to_string().into()])
}

/// A reply with a result object, to which only the `resultType` that the era demands is added.
pub(super) fn result(id: &str, era: Era, result: Bytes) -> Pieces {
    let Some(object) = Object::from_bytes(&result) else { return garbled(id) };
    if era == Era::Handshake || object.get("resultType").is_some() {
        return envelope(id, "result", [result]);
    }
    let head = if object.members().is_empty() {
        r#"{"resultType":"complete""#
    } else {
        r#"{"resultType":"complete","#
    };
    envelope(id, "result", [head.into(), result.slice_ref(&result.trim_ascii_start()[1..])])
}

fn garbled(id: &str) -> Pieces {
    error(id, &ErrorData::internal_error("the tool's reply is not a JSON object", None))
}

/// The reply to a tool call that ended this way.
pub(super) fn outcome(id: &str, era: Era, outcome: Outcome, payload: Bytes) -> Pieces {
    let said = || String::from_utf8_lossy(&payload);
    match outcome {
        Outcome::Result => result(id, era, payload),
        Outcome::Error if Object::from_bytes(&payload).is_some() => envelope(id, "error", [payload]),
        Outcome::Error => garbled(id),
        Outcome::NoSuchTool => error(id, &ErrorData::invalid_params(said().into_owned(), None)),
        Outcome::Text | Outcome::Failed => {
            let (text, failed) = (quote(&said()), outcome == Outcome::Failed);
            result(
                id,
                era,
                format!(r#"{{"content":[{{"type":"text","text":{text}}}],"isError":{failed}}}"#).into(),
            )
        }
    }
}

fn notice(method: &str, params: &str) -> Event {
    Event::Notice(vec![
        format!(r#"{{"jsonrpc":"2.0","method":"notifications/{method}","params":{params}}}"#).into(),
    ])
}

/// A progress notice under the client's own token. One that says no amount is dropped.
pub(super) fn progress(token: &str, params: &[u8]) -> Option<Event> {
    let params = Object::from_bytes(params).filter(|params| params.get("progress").is_some())?;
    let rest = params.replace("progressToken", None);
    Some(notice("progress", &format!(r#"{{"progressToken":{token},{}"#, &rest.trim_start()[1..])))
}

pub(super) fn list_changed(subscription: Option<&str>) -> Event {
    let params = subscription.map(|id| format!(r#"{{"_meta":{{"{SUBSCRIPTION}":{id}}}}}"#));
    notice("tools/list_changed", params.as_deref().unwrap_or("{}"))
}

pub(super) fn acknowledged(subscription: &str, tools: bool) -> Event {
    let filter = if tools { r#"{"toolsListChanged":true}"# } else { "{}" };
    let params = format!(r#"{{"_meta":{{"{SUBSCRIPTION}":{subscription}}},"notifications":{filter}}}"#);
    notice("subscriptions/acknowledged", &params)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(era: Era, kind: Outcome, payload: &'static str) -> String {
        String::from_utf8(outcome("7", era, kind, payload.into()).concat()).unwrap()
    }

    #[test]
    fn a_result_gains_only_what_the_era_demands() {
        let reply = |result: &str| format!(r#"{{"jsonrpc":"2.0","id":7,"result":{result}}}"#);
        assert_eq!(shown(Era::Handshake, Outcome::Result, r#"{"n": 1.10}"#), reply(r#"{"n": 1.10}"#));
        for (given, sent) in [
            (r#"{"n": 1.10}"#, r#"{"resultType":"complete","n": 1.10}"#),
            (" { }", r#"{"resultType":"complete" }"#),
            (r#"{"resultType":"x"}"#, r#"{"resultType":"x"}"#),
        ] {
            assert_eq!(shown(Era::Stateless, Outcome::Result, given), reply(sent));
        }
    }

    #[test]
    fn a_payload_cannot_break_out_of_its_reply() {
        for kind in [Outcome::Result, Outcome::Error] {
            assert!(shown(Era::Handshake, kind, r#"{},"id":8"#).contains("-32603"));
        }
    }
}
