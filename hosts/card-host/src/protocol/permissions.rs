//! The permissions that a card has, and the optional ones that it asks the user for.

use serde_json::{Value, json};
use wire::ask::{Act, Ask};

use super::{
    Protocol,
    envelope::Request,
    error::{Answer, Code, result},
    settings::OWN_SETTINGS,
};

impl Protocol {
    pub(super) fn permissions(&self) -> Value {
        let states = self.manifest.permissions.iter().map(|permission| {
            let mut state = json!(permission);
            state["granted"] = self.may(&permission.id).into();
            if let Some(reason) = &permission.reason {
                state["reason"] = self.local(reason).into();
            }
            state
        });
        states.collect()
    }

    pub(super) fn list_permissions(&mut self, _: &Request) -> Answer {
        result(self.permissions())
    }

    pub(super) fn request_permissions(&mut self, request: &Request) -> Answer {
        let ids: Vec<String> = request.texts("ids").map(Into::into).collect();
        if let Some(id) = ids.iter().find(|id| !self.manifest.permission(id).is_some_and(|it| it.optional)) {
            return Err(Code::InvalidParams.because(format!("The manifest does not list {id} as optional.")));
        }
        let (missing, id): (Vec<_>, _) =
            (ids.iter().filter(|id| !self.may(id)).cloned().collect(), request.id);
        let before = self.card.spec.grants.clone();
        let conclude = move |protocol: &mut Self| {
            // A change has been told already.
            if protocol.card.spec.grants == before {
                protocol.event("permissions.changed", protocol.permissions());
            }
            result(json!({"granted": ids.iter().filter(|id| protocol.may(id)).collect::<Vec<_>>()}))
        };
        if missing.is_empty() {
            return conclude(self);
        }
        // The page's answer can overtake the grant. Whatever the kernel answers now comes after that.
        let barrier = Ask::Store(OWN_SETTINGS, Act::Measure);
        self.open_dialog(request, "permissions", json!({"ids": missing}), move |protocol, _| {
            protocol.ask_for(id, barrier, "", move |protocol, _| conclude(protocol))
        })
    }
}
