//! Tool calls, from the caller's request to the last word about them.

use bytes::Bytes;
use policy::{
    decide::{self, Decision, Party, Permit, Refusal, Route},
    edit,
};
use wire::{
    control::CardRef,
    host::{Down, Outcome},
    ids::{CallId, CardId},
    kind::Gift,
    limits,
    link::Frame,
    record::{Entry, KERNEL, Verdict},
    text,
    time::Time,
};

use super::{PortId, Router, approvals::Subject};

/// Where a call came from, and where its answer goes.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub(super) port: PortId,
    pub(super) id: CallId,
    pub(super) wants_progress: bool,
}

pub(super) struct Call {
    origin: Origin,
    pub(super) route: Route,
    /// The names for its records, which outlast the cards.
    entry: Entry,
    /// Empty once they are delivered.
    pub(super) arguments: Bytes,
    /// Why its callee sent it back to the user.
    pub(super) doubt: Option<String>,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// It waits for the user's answer to this question.
    Asking(u64),
    /// It waits for its callee to start.
    Waiting,
    Sent(PortId),
}

impl Router {
    pub(super) fn on_call(
        &mut self,
        origin: Origin,
        caller: CardId,
        tool: &str,
        card: Option<&str>,
        arguments: Bytes,
    ) {
        let (Some(node), Some(port)) = (self.canvas.node(caller), self.ports.get(&origin.port)) else {
            return;
        };
        // A net-host makes this call and no other. From anyone else, its stated purpose could be a lie.
        if (port.duty == super::Duty::Tunnels) != (tool == wire::outside::SIGN) {
            let reason = "a key signs only through SSH_AUTH_SOCK".into();
            let refusal = Refusal { callee: None, arrow: None, reason, unseen: true };
            return self.refuse(origin, caller, tool, refusal, &arguments);
        }
        let is_full = port.calls.len() >= limits::CALLS_IN_FLIGHT || port.calls.contains_key(&origin.id);
        let (route, permit) = match decide::call(&self.canvas, node, tool, card, Time::now()) {
            Decision::Deny(refusal) => return self.refuse(origin, caller, tool, refusal, &arguments),
            Decision::Allow(route, permit) => (route, Some(permit)),
            Decision::Ask(route) => (route, None),
        };
        if is_full {
            let reason = format!(
                "the limit of {} calls in flight is reached; wait for one to end",
                limits::CALLS_IN_FLIGHT
            );
            let refusal = Refusal { callee: Some(route.callee), arrow: None, reason, unseen: false };
            return self.refuse(origin, caller, tool, refusal, &arguments);
        }
        let permit = permit.filter(|_| !self.is_looping(caller, &route));
        let id = self.open_call(origin, route, arguments);
        match permit {
            Some(permit) => self.send_call(id, permit),
            None => self.ask_about(id),
        }
    }

    /// Counts a prompt from one agent to another. Past the limit, the user is asked before the next.
    fn is_looping(&mut self, caller: CardId, route: &Route) -> bool {
        let callee = self.canvas.node(route.callee).filter(|callee| callee.takes(Gift::Tools));
        callee.and_then(|callee| callee.tools.by_own_name(&route.tool)).is_some_and(|entry| entry.writes)
            && self.cards.get_mut(&caller).is_some_and(|presence| !presence.prompts.admit(limits::PROMPTS))
    }

    /// The user calls a tool, over a port of their own.
    pub(crate) fn call_as_user(
        &mut self,
        port: PortId,
        card: &CardRef,
        tool: &str,
        arguments: Bytes,
    ) -> Result<(), String> {
        let node = edit::find(&self.canvas, card)?;
        let known = node.tools.by_either_name(tool).map(|entry| entry.tool.name.as_str());
        let known = known.or(decide::is_user_call(node, tool).then_some(tool));
        let tool = known.ok_or_else(|| edit::no_such_tool(node, tool))?.into();
        let route = Route { caller: Party::User, callee: node.card.id, tool };
        let id = self.open_call(Origin { port, id: 0, wants_progress: false }, route, arguments);
        self.resume_call(id);
        Ok(())
    }

    fn refuse(&mut self, origin: Origin, caller: CardId, tool: &str, refusal: Refusal, arguments: &[u8]) {
        let mut entry = self.entry(
            Party::Card(caller),
            Party::Card(refusal.callee.unwrap_or(caller)),
            "call",
            Verdict::Deny,
        );
        let callee = refusal.callee.and_then(|id| self.canvas.node(id));
        let own_name =
            callee.and_then(|node| node.tools.by_public_name(tool)).map_or(tool, |known| &known.tool.name);
        (entry.tool, entry.arrow) = (Some(own_name.into()), refusal.arrow);
        if callee.is_none() {
            entry.to = KERNEL.into();
        }
        let (outcome, words) = if refusal.unseen {
            let (caller, tool) = (&entry.from, text::clip(tool, 128));
            let next = format!(
                "`quiver_connections` lists what it has; the user can add more with `quiver connect {caller} CARD`"
            );
            (Outcome::NoSuchTool, format!("Quiver: no arrow gives {caller} a tool named {tool:?}. {next}."))
        } else {
            (Outcome::Failed, format!("Quiver: {}.", refusal.reason))
        };
        self.ledger.note(entry.because(refusal.reason), arguments);
        self.notify(origin.port, Frame::new(Down::Reply { id: origin.id, outcome }, words));
    }

    fn open_call(&mut self, origin: Origin, route: Route, arguments: Bytes) -> CallId {
        let id = self.number();
        let entry = self.entry(route.caller, Party::Card(route.callee), "call", Verdict::Allow);
        let entry = Entry { tool: Some(route.tool.clone()), ..entry };
        self.ports.entry(origin.port).and_modify(|port| _ = port.calls.insert(origin.id, id));
        self.calls.insert(id, Call { origin, route, entry, arguments, doubt: None, stage: Stage::Waiting });
        id
    }

    /// Takes a call back from its callee, to ask the user. After a yes it is delivered again.
    pub(crate) fn ask_again(&mut self, id: CallId, doubt: String, arguments: Bytes) {
        if let Some(call) = self.calls.get_mut(&id) {
            (call.stage, call.doubt, call.arguments) = (Stage::Waiting, Some(doubt), arguments);
            self.ask_about(id);
        }
    }

    /// Fails if the call has ended.
    pub(crate) fn arrow_of_call(&self, id: CallId) -> Result<Option<wire::ids::ArrowId>, String> {
        Ok(self.calls.get(&id).ok_or("the call has ended")?.entry.arrow)
    }

    fn ask_about(&mut self, id: CallId) {
        let Some(call) = self.calls.get(&id) else { return };
        let caller = if let Party::Card(caller) = call.route.caller { caller } else { call.route.callee };
        let held = self.calls.values().filter(|other| other.route.caller == call.route.caller);
        if held.map(|other| other.arguments.len()).sum::<usize>() > limits::MESSAGE_BYTES {
            let limit = text::size(limits::MESSAGE_BYTES as u64);
            return self.cut(
                id,
                &format!("the calls that wait for approval are over their limit of {limit} together"),
            );
        }
        let arguments = call.arguments.clone();
        match self.ask(caller, Subject::Call(id), &arguments) {
            Ok(question) => {
                self.calls.entry(id).and_modify(|call| call.stage = Stage::Asking(question));
            }
            Err(reason) => self.cut(id, &reason),
        }
    }

    /// Goes on with a call that had to wait, if it is still allowed.
    pub(super) fn resume_call(&mut self, id: CallId) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        if let Stage::Asking(question) = std::mem::replace(&mut call.stage, Stage::Waiting) {
            call.entry.follows = Some(question);
        }
        match decide::approved(&self.canvas, &call.route, Time::now()) {
            Ok(permit) => self.send_call(id, permit),
            Err(refusal) => self.cut(id, &refusal.reason),
        }
    }

    fn send_call(&mut self, id: CallId, permit: Permit) {
        let Some(call) = self.calls.get(&id) else { return };
        let port = match self.cards.get(&call.route.callee).map(super::Presence::availability) {
            Some(Ok(Some(port))) => port,
            Some(Ok(None)) => return,
            _ => return self.cut(id, &format!("{} is not running; `quiver status` says why", call.entry.to)),
        };
        let header = Down::Call {
            id,
            tool: call.route.tool.clone(),
            wants_progress: call.origin.wants_progress,
            caller: if let Party::Card(card) = call.route.caller { Some(card) } else { None },
        };
        let arrow = permit.arrow();
        match self.deliver(permit, port, call.entry.clone(), Frame::new(header, call.arguments.clone())) {
            Ok(seq) => {
                self.calls.entry(id).and_modify(|call| {
                    (call.stage, call.arguments) = (Stage::Sent(port), Bytes::new());
                    (call.entry.follows, call.entry.arrow) = (Some(seq), arrow);
                });
            }
            Err(reason) => self.cut(id, &reason),
        }
    }

    /// A reply, or with no outcome a progress notice.
    pub(super) fn on_reply(&mut self, port: PortId, id: CallId, outcome: Option<Outcome>, payload: Bytes) {
        let Some(call) = self.calls.get(&id).filter(|call| call.stage == Stage::Sent(port)) else { return };
        let Origin { port: caller, id: theirs, wants_progress } = call.origin;
        let (op, header) = match outcome {
            Some(outcome) => ("reply", Down::Reply { id: theirs, outcome }),
            None if wants_progress => ("progress", Down::Progress { id: theirs }),
            None => return,
        };
        let entry = reversed(&call.entry, op);
        let permit = decide::back(&self.canvas, &call.route, Time::now()).map_err(|refusal| refusal.reason);
        match permit.and_then(|permit| self.deliver(permit, caller, entry, Frame::new(header, payload))) {
            Ok(_) if outcome.is_some() => drop(self.close_call(id)),
            Ok(_) => {}
            Err(reason) => self.cut(id, &reason),
        }
    }

    pub(super) fn on_cancel(&mut self, port: PortId, theirs: CallId) {
        let id = self.ports.get(&port).and_then(|port| port.calls.get(&theirs)).copied();
        let Some((id, call)) = id.and_then(|id| Some((id, self.close_call(id)?))) else { return };
        let entry = Entry { op: "cancel".into(), ..call.entry };
        let Stage::Sent(callee) = call.stage else {
            let reason = "the caller gave up before it was delivered";
            return self.ledger.note(
                Entry { op: "call".into(), verdict: Verdict::Deny, ..entry }.because(reason),
                &call.arguments,
            );
        };
        let permit = decide::onward(&self.canvas, &call.route, Time::now()).map_err(|refusal| refusal.reason);
        if permit.and_then(|permit| self.deliver(permit, callee, entry, Down::Cancel { id }.into())).is_err()
        {
            self.notify(callee, Down::Cancel { id });
        }
    }

    fn close_call(&mut self, id: CallId) -> Option<Call> {
        let call = self.calls.remove(&id)?;
        self.ports.entry(call.origin.port).and_modify(|port| _ = port.calls.remove(&call.origin.id));
        if let Stage::Asking(question) = call.stage {
            self.questions.remove(&question);
            self.mark_changed();
        }
        Some(call)
    }

    /// Ends a call from outside: the callee is told to stop, and the caller why.
    pub(super) fn cut(&mut self, id: CallId, reason: &str) {
        let Some(Call { origin, mut entry, arguments, stage, .. }) = self.close_call(id) else { return };
        match stage {
            Stage::Asking(question) => entry.follows = Some(question),
            Stage::Waiting => {}
            Stage::Sent(callee) => {
                self.ports.entry(callee).and_modify(|port| port.outbox.recall(id));
                self.notify(callee, Down::Cancel { id });
                entry = reversed(&entry, "reply");
            }
        }
        self.ledger.note(Entry { verdict: Verdict::Deny, ..entry }.because(reason), &arguments);
        let header = Down::Reply { id: origin.id, outcome: Outcome::Failed };
        self.notify(origin.port, Frame::new(header, format!("Quiver: the call failed: {reason}.")));
    }

    /// The ids of some open calls, oldest first.
    fn calls_where(&self, test: impl Fn(&Call) -> bool) -> Vec<CallId> {
        let mut ids: Vec<_> = self.calls.iter().filter(|(_, call)| test(call)).map(|(id, _)| *id).collect();
        ids.sort_unstable();
        ids
    }

    /// Cuts every call that the canvas no longer allows.
    pub(super) fn review_calls(&mut self) {
        for id in self.calls_where(|_| true) {
            if let Some(Err(refusal)) =
                self.calls.get(&id).map(|call| decide::onward(&self.canvas, &call.route, Time::now()))
            {
                self.cut(id, &refusal.reason);
            }
        }
    }

    /// Sends, or fails, the calls that wait for this card to start.
    pub(super) fn release_calls(&mut self, callee: CardId) {
        for id in self.calls_where(|call| call.stage == Stage::Waiting && call.route.callee == callee) {
            self.resume_call(id);
        }
    }

    pub(super) fn end_calls_at(&mut self, port: PortId) {
        for theirs in self
            .ports
            .get(&port)
            .map(|port| port.calls.keys().copied().collect::<Vec<_>>())
            .unwrap_or_default()
        {
            self.on_cancel(port, theirs);
        }
        for id in self.calls_where(|call| call.stage == Stage::Sent(port)) {
            let callee = self.calls.get(&id).map(|call| call.entry.to.clone()).unwrap_or_default();
            self.cut(id, &format!("{callee} stopped before it answered; `quiver status` says why"));
        }
    }
}

fn reversed(entry: &Entry, op: &str) -> Entry {
    let mut back = entry.clone();
    std::mem::swap(&mut back.from, &mut back.to);
    op.clone_into(&mut back.op);
    back
}
