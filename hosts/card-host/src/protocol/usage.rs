//! Not served yet.

use super::{Protocol, envelope::Request, error::Answer};
impl Protocol {
    pub(super) fn agent_usage(&mut self, request: &Request) -> Answer {
        self.net(request)
    }
    pub(super) fn agent_timeline(&mut self, request: &Request) -> Answer {
        self.net(request)
    }
    pub(super) fn usage_summary(&mut self, request: &Request) -> Answer {
        self.net(request)
    }
}
