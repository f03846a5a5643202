//! The `net.*` methods. Their parameters, permissions and rates are checked before this.
//!
//! The card's net-host makes each request, and applies the rules. It alone has the card's secrets.

use std::{collections::BTreeMap, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use serde_json::{Map, Value, json, value::RawValue};
use wire::{
    ask::Ask,
    fetch::{self, Fault, Head, News, Order, REQUEST_BYTES},
    link::Frame,
    text::size,
};

use super::{
    Output, Protocol,
    envelope::{Request, with_raw},
    error::{Answer, Code, Error, Reply},
    kernel::sentence,
};
use crate::encoding::{from_base64, whole_text};

const USUAL_MS: u64 = 30_000;

#[derive(Default)]
pub(super) struct Fetches {
    last: u64,
    open: BTreeMap<u64, Fetch>,
}

struct Fetch {
    /// The request that made it.
    asker: u64,
    /// The card's own name for it.
    name: String,
    response_type: String,
    is_sent: bool,
    stream: Option<Stream>,
}

struct Stream {
    is_text: bool,
    /// The start of a character that the last chunk cut.
    held: Vec<u8>,
}

impl Protocol {
    pub(super) fn net(&mut self, request: &Request) -> Answer {
        let name = request.text("requestId");
        let known = self.fetches.open.iter().find(|(_, fetch)| fetch.name == name).map(|(id, _)| *id);
        match (request.method.as_str(), known) {
            ("net.fetch", None) => self.fetch(request),
            ("net.fetch", Some(_)) => {
                Err(Code::InvalidParams.because("A request with this requestId is under way."))
            }
            (_, None) => Ok(Reply::Done),
            (_, Some(id)) => {
                self.outputs.push_back(Output::Fetch(Order::Abort(id).into()));
                self.end_fetch(id, Some(Code::UserCancelled.because("The request was aborted.")));
                Ok(Reply::Done)
            }
        }
    }

    fn fetch(&mut self, request: &Request) -> Answer {
        let body = match request.text("bodyEncoding") {
            "base64" => from_base64(request.text("body"))
                .ok_or_else(|| Code::InvalidParams.because("The body is not base64."))?,
            _ => request.text("body").into(),
        };
        if body.len() > REQUEST_BYTES {
            return Err(Code::TooLarge.because(format!("The body is over {}.", size(REQUEST_BYTES as u64))));
        }
        let headers = request.params["headers"].as_object().into_iter().flatten();
        let wanted = fetch::Request {
            method: request.params["method"].as_str().unwrap_or("GET").into(),
            url: request.text("url").into(),
            headers: headers
                .map(|(name, value)| (name.clone(), value.as_str().unwrap_or_default().into()))
                .collect(),
            time: Duration::from_millis(request.number("timeoutMs").unwrap_or(USUAL_MS)),
            is_stream: request.text("responseType") == "stream",
        };
        self.fetches.last += 1;
        let id = self.fetches.last;
        let name = request.params["requestId"].as_str().map_or_else(|| format!("fetch-{id}"), String::from);
        let response_type = request.text("responseType").into();
        self.fetches
            .open
            .insert(id, Fetch { asker: request.id, name, response_type, is_sent: false, stream: None });
        // Asked each time, so that a request never goes to a net-host whose secrets have just changed.
        self.ask(Ask::Fetcher, "", move |protocol, heard| {
            match (heard, protocol.fetches.open.get_mut(&id)) {
                (Ok(_), Some(fetch)) => {
                    fetch.is_sent = true;
                    protocol.outputs.push_back(Output::Fetch(Frame::new(Order::Fetch(id, wanted), body)));
                }
                (heard, _) => protocol.end_fetch(id, heard.err()),
            }
        });
        Ok(Reply::Later)
    }

    pub(super) fn on_fetched(&mut self, id: u64, news: News, payload: Bytes) {
        let Some(fetch) = self.fetches.open.get_mut(&id) else { return };
        let asker = fetch.asker;
        match news {
            News::Whole { head, truncated } => {
                let answer = fetch.whole(head, truncated, &payload);
                self.fetches.open.remove(&id);
                self.answer(asker, answer);
            }
            News::Head(head) => {
                fetch.stream = Some(Stream { is_text: is_text(&head), held: Vec::new() });
                let answer = super::error::result(fetch.describe(head));
                self.answer(asker, answer);
            }
            News::Chunk => {
                if let Some(chunk) = fetch.chunk(&payload, false) {
                    self.event("net.chunk", chunk);
                }
            }
            News::End => self.end_fetch(id, None),
            News::Failed(fault, why) => {
                let code = match fault {
                    Fault::Invalid => Code::InvalidParams,
                    Fault::TooLarge => Code::TooLarge,
                    Fault::TooMany => Code::QuotaExceeded,
                    Fault::NotAllowed => Code::HostNotAllowed,
                    Fault::Network => Code::NetworkError,
                    Fault::Timeout => Code::Timeout,
                };
                let error = code.because(sentence(why.trim_start_matches("Quiver: ")));
                self.end_fetch(id, Some(Error { is_logged: true, ..error }));
            }
        }
    }

    pub(super) fn on_fetcher_gone(&mut self) {
        let sent = self.fetches.open.iter().filter(|(_, fetch)| fetch.is_sent).map(|(id, _)| *id);
        for id in sent.collect::<Vec<_>>() {
            let why = "The request was cut short, as when the card's secrets or permissions change.";
            self.end_fetch(id, Some(Code::NetworkError.because(why)));
        }
    }

    fn end_fetch(&mut self, id: u64, error: Option<Error>) {
        let Some(mut fetch) = self.fetches.open.remove(&id) else { return };
        match (fetch.chunk(&[], true), error) {
            (Some(mut chunk), error) => {
                if let Some(error) = error {
                    chunk["error"] = error.message.into();
                }
                self.event("net.chunk", chunk);
            }
            (None, error) => self.answer(fetch.asker, error.map_or(Ok(Reply::Done), Err)),
        }
    }
}

impl Fetch {
    fn describe(&self, Head { status, status_text, url, headers }: Head) -> Value {
        let headers: Map<_, _> = headers.into_iter().map(|(name, value)| (name, value.into())).collect();
        json!({"requestId": self.name, "status": status, "statusText": status_text, "headers": headers, "url": url})
    }

    fn whole(&self, head: Head, truncated: bool, body: &[u8]) -> Answer {
        let (status, mut result) = (head.status, self.describe(head));
        if truncated {
            result["truncated"] = true.into();
        }
        let text = || String::from_utf8_lossy(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body));
        let (key, json) = match self.response_type.as_str() {
            "base64" => ("body", json!(BASE64_STANDARD.encode(body)).to_string()),
            "json" if body.trim_ascii().is_empty() => ("json", "null".into()),
            // As it was written, so that its keys keep their order.
            "json" => match serde_json::from_str::<&RawValue>(&text()) {
                Ok(json) if !truncated => ("json", json.get().into()),
                _ => {
                    return Err(Code::NetworkError
                        .because(format!("The answer (HTTP {status}) is not JSON, or is too long.")));
                }
            },
            _ => ("body", json!(text()).to_string()),
        };
        Ok(Reply::Json(with_raw(result, key, &json)))
    }

    /// Nothing, unless the card has had the head of its stream.
    fn chunk(&mut self, bytes: &[u8], done: bool) -> Option<Value> {
        let Stream { is_text, held } = self.stream.as_mut()?;
        held.extend_from_slice(bytes);
        let ready: Vec<u8> =
            held.drain(..if *is_text && !done { whole_text(held) } else { held.len() }).collect();
        let (encoding, chunk) = match is_text {
            true => ("text", String::from_utf8_lossy(&ready).into_owned()),
            false => ("base64", BASE64_STANDARD.encode(ready)),
        };
        Some(json!({"requestId": self.name, "chunk": chunk, "encoding": encoding, "done": done}))
    }
}

fn is_text(head: &Head) -> bool {
    let kind =
        head.headers.iter().find(|(name, _)| name == "content-type").map(|(_, kind)| kind.to_lowercase());
    kind.is_some_and(|kind| {
        kind.starts_with("text/") || ["json", "xml", "javascript"].iter().any(|it| kind.contains(it))
    })
}
