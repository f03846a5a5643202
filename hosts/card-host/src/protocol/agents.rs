//! Not served yet.

use super::{Protocol, envelope::Request, error::Answer};
use wire::ids::CardId;
#[derive(Default)]
pub(super) struct Agents;
impl Protocol {
    pub(super) fn subscribe(&mut self, request: &Request) -> Answer {
        self.net(request)
    }
    pub(super) fn unsubscribe(&mut self, request: &Request) -> Answer {
        self.net(request)
    }
    pub(super) fn list_agents(&mut self, request: &Request) -> Answer {
        self.net(request)
    }
    pub(super) fn get_agent(&mut self, request: &Request) -> Answer {
        self.net(request)
    }
    pub(super) fn read_screen(&mut self, request: &Request) -> Answer {
        self.net(request)
    }
    pub(super) fn last_reply(&mut self, request: &Request) -> Answer {
        self.net(request)
    }
    pub(super) fn prompt(&mut self, request: &Request) -> Answer {
        self.net(request)
    }
    pub(super) fn run_command(&mut self, request: &Request) -> Answer {
        self.net(request)
    }
    pub(super) fn type_text(&mut self, request: &Request) -> Answer {
        self.net(request)
    }
    pub(super) fn review_agents(&mut self) {}
    pub(super) fn on_activity(&mut self, _: CardId, _: &[u8]) {}
    pub(super) fn on_output(&mut self, _: CardId, _: &[u8]) {}
}
