//! What arrives at a card's ports. The sender is a stranger, so all that it has checked is checked again.

use std::time::Duration;

use serde_json::json;
use wire::{
    ask::{Act, Ask, Topic},
    host::{PORT_MESSAGE, Peer},
    ids::CardId,
    json::Object,
};

use super::{REQUEST_MS, RETAINED, builtin, find, kind_of, retained_key, types};
use crate::{
    manifest::{Mode, Port},
    protocol::{
        Protocol,
        calls::{Given, Incoming},
        envelope::{Request, with_raw},
        error::{Answer, Code, Error, Reply},
    },
};

/// The asker's own deadline comes first, so that it is the one to tell of it.
const GRACE: Duration = Duration::from_secs(1);

impl Protocol {
    pub(in crate::protocol) fn on_port_call(&mut self, call: &Incoming) {
        match self.take_port_call(call) {
            Ok(Reply::Later) => {}
            Ok(_) => self.reply(call.id, Ok(String::new())),
            Err(error) => self.reply(call.id, Err(error.message)),
        }
    }

    fn take_port_call(&mut self, call: &Incoming) -> Answer {
        let from = call.caller.map(|id| id.0.to_string()).unwrap_or_default();
        let (peer, ports) = self.end(&from, false)?;
        let said = Object::from_bytes(&call.arguments)
            .ok_or(Code::BadRequest.because("That is no port message."))?;
        let (input, data) = (said.string("input").unwrap_or_default(), said.get("data").unwrap_or("null"));
        if call.tool == PORT_MESSAGE {
            let output = find(&ports.outputs, &said.string("output").unwrap_or_default(), "output")?;
            let message = self.message(peer, output, Some(&input), data)?;
            self.raw_event("ports.message", &message);
            return Ok(Reply::Done);
        }
        let port = self.manifest.input(&input).filter(|port| port.mode == Mode::Request);
        types::fits(port.ok_or(Code::NotFound.because("That input takes no requests."))?, data)?;
        let timeout = said.get("timeoutMs").and_then(|ms| ms.parse().ok()).unwrap_or(REQUEST_MS);
        let deadline = self.now.after(Duration::from_millis(timeout.min(120_000)));
        let event =
            json!({"requestId": call.id.to_string(), "from": from, "input": input, "deadline": deadline.0});
        self.calls
            .given
            .insert(call.id, Given { until: deadline.after(GRACE), input: Some(input), progress: None });
        self.raw_event("ports.request", &with_raw(event, "data", data));
        Ok(Reply::Later)
    }

    /// The data of a `ports.message`.
    fn message(&self, peer: &Peer, output: &Port, named: Option<&str>, data: &str) -> Result<String, Error> {
        let input = types::pick(&self.manifest.ports.inputs, output, named);
        let input = input.ok_or(Code::NotFound.because("No input takes that."))?;
        types::fits(output, data)?;
        let message = json!({
            "from": peer.id.0.to_string(),
            "fromKind": kind_of(peer),
            "output": output.id,
            "input": input.id,
            "type": input.r#type,
            "sourceType": output.r#type,
            "at": self.now.0,
        });
        Ok(with_raw(message, "data", &types::coerce(output, input, data)?))
    }

    pub(in crate::protocol) fn respond_to_port(&mut self, request: &Request) -> Answer {
        let (id, given) = self.given(request, "requestId")?;
        let input = given.input.clone().unwrap_or_default();
        let response = self.manifest.input(&input).and_then(|port| port.response.as_ref());
        let fitted = match (request.params.get("error"), response) {
            (None, Some(response)) => {
                types::validate(&response.r#type, response.schema.as_ref(), request.raw("data"))
            }
            _ => Ok(()),
        };
        let error =
            fitted.as_ref().err().map(|error| error.message.as_str()).or(request.params["error"].as_str());
        let reply = error.map_or_else(
            || with_raw(json!({}), "data", request.raw("data")),
            |it| json!({"error": it}).to_string(),
        );
        self.calls.given.remove(&id);
        self.reply(id, Ok(reply));
        fitted.map(|()| Reply::Done)
    }

    /// The card's code has no part in this.
    pub(in crate::protocol) fn on_port_read(&mut self, call: &Incoming) {
        let (id, port) = (call.id, Object::from_bytes(&call.arguments).and_then(|said| said.string("port")));
        let Some(output) = port.and_then(|port| self.manifest.output(&port)).filter(|output| output.retain)
        else {
            return self.reply(id, Ok(String::new()));
        };
        self.ask(Ask::Store(RETAINED, Act::Get(retained_key(&output.id))), "", move |protocol, kept| {
            protocol.reply(
                id,
                kept.map(|kept| String::from_utf8_lossy(&kept).into()).map_err(|error| error.message),
            );
        });
    }

    /// The kernel has checked the permission.
    pub(in crate::protocol) fn on_builtin_output(&mut self, from: CardId, topic: Topic, news: &[u8]) {
        let Some(peer) = self.peers.iter().find(|peer| peer.id == from && peer.upstream) else { return };
        let Some(((port, data), known)) =
            builtin::output(&peer.kind, topic, news).zip(self.ports.peers.get_mut(&from))
        else {
            return;
        };
        if topic == Topic::Activity && std::mem::replace(&mut known.status, data.clone()) == data {
            return;
        }
        let output = find(&known.ports.outputs, port, "output").cloned();
        if let Ok(message) = output.and_then(|output| self.message(peer, &output, None, &data.to_string())) {
            self.raw_event("ports.message", &message);
        }
    }
}
