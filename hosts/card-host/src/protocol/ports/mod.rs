//! Not served yet.

use super::calls::Incoming;
use super::{Protocol, envelope::Request, error::Answer};
use serde_json::{Value, json};
use wire::{ask::Topic, ids::CardId};
#[derive(Default)]
pub(super) struct Ports;
impl Protocol {
    pub(super) fn describe_ports(&mut self, request: &Request) -> Answer {
        self.net(request)
    }
    pub(super) fn list_peers(&mut self, request: &Request) -> Answer {
        self.net(request)
    }
    pub(super) fn emit(&mut self, request: &Request) -> Answer {
        self.net(request)
    }
    pub(super) fn send(&mut self, request: &Request) -> Answer {
        self.net(request)
    }
    pub(super) fn request_port(&mut self, request: &Request) -> Answer {
        self.net(request)
    }
    pub(super) fn respond_to_port(&mut self, request: &Request) -> Answer {
        self.net(request)
    }
    pub(super) fn read_port(&mut self, request: &Request) -> Answer {
        self.net(request)
    }
    pub(super) fn review_ports(&mut self) {}
    pub(super) fn on_builtin_output(&mut self, _: CardId, _: Topic, _: &[u8]) {}
    pub(super) fn on_port_read(&mut self, call: &Incoming) {
        self.on_port_call(call)
    }
    pub(super) fn on_port_call(&mut self, call: &Incoming) {
        self.reply(call.id, Err("Ports are not served yet.".into()))
    }
    pub(super) fn own_ports(&self) -> Value {
        json!({"inputs": [], "outputs": []})
    }
    pub(super) fn peer_infos(&self) -> Value {
        json!([])
    }
}
