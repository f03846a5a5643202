//! A card's tools for agents.

use std::time::Duration;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use wire::{
    canvas::Tool,
    host::{Outcome, Up},
    json::Object,
    link::Frame,
};

use super::{
    Protocol,
    calls::{Given, Incoming},
    check,
    envelope::{self, MESSAGE_UNITS, Request},
    error::{Answer, Code, Reply},
};

const CARD: &str = "The card's name. It may be left out when only one connected card has this tool.";

impl Protocol {
    pub(super) fn offer_tools(&mut self) {
        let tools = self.manifest.tools.iter().map(|tool| {
            let mut schema = tool.input_schema.clone();
            schema["properties"]["card"] = json!({"type": "string", "description": CARD});
            let mut definition = json!({
                "name": tool.name,
                "description": tool.description,
                "inputSchema": schema,
                "annotations": {"readOnlyHint": tool.read_only},
            });
            if let Some(title) = &tool.title {
                definition["title"] = title.as_str().into();
            }
            let definition = definition.to_string();
            let hash: String = Sha256::digest(&definition).iter().map(|byte| format!("{byte:02x}")).collect();
            Tool { name: tool.name.clone(), definition, fingerprint: format!("card:{hash}") }
        });
        self.tell(Up::Offer(tools.collect()));
    }

    pub(super) fn on_tool_call(&mut self, call: &Incoming) {
        let (arguments, timeout) = match self.fit_arguments(call) {
            Ok(fitted) => fitted,
            Err(why) => return self.reply(call.id, Err(why)),
        };
        let agent = match call.caller {
            None => json!({"id": "user", "name": "user"}),
            Some(id) => {
                let peer = self.peers.iter().find(|peer| peer.id == id);
                json!({"id": id.0.to_string(), "name": peer.map_or("agent", |peer| peer.name.as_str())})
            }
        };
        let until = self.now.after(timeout);
        self.calls
            .given
            .insert(call.id, Given { until, input: None, progress: call.wants_progress.then_some(0) });
        let data =
            json!({"callId": call.id.to_string(), "tool": call.tool, "agent": agent, "deadline": until.0});
        self.raw_event("tools.call", &envelope::with_raw(data, "args", &arguments));
    }

    fn fit_arguments(&self, call: &Incoming) -> Result<(String, Duration), String> {
        let tool = self.manifest.tool(&call.tool).ok_or("There is no such tool.")?;
        let given = Object::from_bytes(if call.arguments.is_empty() { b"{}" } else { &call.arguments });
        let arguments = given.ok_or("The arguments must be an object.")?.replace("card", None);
        if envelope::is_over(&arguments, MESSAGE_UNITS) || !envelope::is_modest(&arguments) {
            return Err("The arguments are over 1 MiB, 64 levels or 200,000 values.".into());
        }
        let value: Value = serde_json::from_str(&arguments).map_err(|error| error.to_string())?;
        check(&tool.input_schema, &value, "The arguments").map_err(|error| error.message)?;
        Ok((arguments, Duration::from_millis(tool.timeout_ms)))
    }

    pub(super) fn respond_to_tool(&mut self, request: &Request) -> Answer {
        let (id, _) = self.given(request, "callId")?;
        self.calls.given.remove(&id);
        match (request.params["error"].as_str(), request.params.get("result")) {
            (Some(error), _) => self.reply(id, Err(error.into())),
            (None, None) => self.reply(id, Ok(String::new())),
            (None, Some(result)) => {
                self.tell(Frame::new(Up::Reply { id, outcome: Outcome::Result }, result.to_string()))
            }
        }
        Ok(Reply::Done)
    }

    pub(super) fn tool_progress(&mut self, request: &Request) -> Answer {
        if let (id, Given { progress: Some(count), .. }) = self.given(request, "callId")? {
            *count += 1;
            let progress = json!({"progress": count, "message": request.text("message")});
            self.tell(Frame::new(Up::Progress { id }, progress.to_string()));
        }
        Ok(Reply::Done)
    }

    pub(super) fn enable_tool(&mut self, request: &Request) -> Answer {
        let name = request.text("tool");
        if self.manifest.tool(name).is_none() {
            return Err(Code::NotFound.because(format!("The manifest has no tool {name:?}.")));
        }
        self.host.hidden.retain(|hidden| hidden != name);
        self.host.hidden.extend((request.params["enabled"] == false).then(|| name.into()));
        self.tell(Up::Hide(self.host.hidden.clone()));
        Ok(Reply::Done)
    }
}
