//! The `net.*` methods. Their parameters, permissions and rates are checked before this.

use super::{
    Protocol,
    envelope::Request,
    error::{Answer, Code},
};

impl Protocol {
    pub(super) fn net(&mut self, request: &Request) -> Answer {
        Err(Code::Unavailable.because(format!("This host does not serve {} yet.", request.method)))
    }
}
