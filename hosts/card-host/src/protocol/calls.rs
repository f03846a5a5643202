//! Calls that come in. Those for the card's code are held until it has read its storage: some cards serve their
//! tools before that, and would answer from an empty state, or overwrite the stored one.

use std::{collections::BTreeMap, time::Duration};

use bytes::Bytes;
use serde_json::json;
use wire::{
    host::{Outcome, PORT_MESSAGE, PORT_READ, PORT_REQUEST, Up},
    ids::{CallId, CardId},
    link::Frame,
    time::Time,
};

use super::{
    Protocol,
    envelope::Request,
    error::{Code, Error},
};

/// Quiet is counted in ticks and not by the clock, so that a slow machine gives the card as many turns.
const QUIET_TICKS: u8 = 3;
const TICK: Duration = Duration::from_millis(15);
/// A card that never stops reading gets its calls after this long.
const SETTLING: Duration = Duration::from_secs(5);
/// A call waits this long for a card that has not connected.
const CONNECTING: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Calls {
    stage: Stage,
    reads: usize,
    held: Vec<Incoming>,
    /// Those that the card has been given.
    pub(super) given: BTreeMap<CallId, Given>,
}

#[derive(Clone, Copy, Default)]
enum Stage {
    #[default]
    Unconnected,
    Settling {
        quiet: u8,
        next: Time,
        until: Time,
    },
    Open,
}

pub(super) struct Incoming {
    pub(super) id: CallId,
    pub(super) tool: String,
    pub(super) wants_progress: bool,
    pub(super) caller: Option<CardId>,
    pub(super) arguments: Bytes,
    came: Time,
}

pub(super) struct Given {
    pub(super) until: Time,
    /// The input, if this is a port request and not a tool call.
    pub(super) input: Option<String>,
    /// How often progress has been told, if the caller wants it.
    pub(super) progress: Option<u64>,
}

impl Calls {
    pub(super) fn begin_settling(&mut self, now: Time) {
        if matches!(self.stage, Stage::Unconnected) {
            self.stage = Stage::Settling { quiet: 0, next: now.after(TICK), until: now.after(SETTLING) };
        }
    }

    /// A read of the storage begins, or ends.
    pub(super) fn count_read(&mut self, begins: bool) {
        self.reads = if begins { self.reads + 1 } else { self.reads.saturating_sub(1) };
        if let Stage::Settling { quiet, .. } = &mut self.stage {
            *quiet = 0;
        }
    }

    pub(super) fn deadline(&self) -> Option<Time> {
        let gate = match self.stage {
            Stage::Settling { next, .. } => Some(next),
            _ => self.held.first().map(|call| call.came.after(CONNECTING)),
        };
        self.given.values().map(|given| given.until).chain(gate).min()
    }
}

impl Protocol {
    pub(super) fn on_call(
        &mut self,
        id: CallId,
        tool: String,
        wants_progress: bool,
        caller: Option<CardId>,
        arguments: Bytes,
    ) {
        let call = Incoming { id, tool, wants_progress, caller, arguments, came: self.now };
        match (call.tool.as_str(), self.calls.stage) {
            ("user.settings" | "user.settings.set", _) => self.on_user_settings(call),
            ("user.console", _) => self.on_user_console(&call),
            (PORT_READ, _) => self.on_port_read(&call),
            (_, Stage::Open) => self.give(&call),
            _ => self.calls.held.push(call),
        }
    }

    fn give(&mut self, call: &Incoming) {
        match call.tool.as_str() {
            PORT_MESSAGE | PORT_REQUEST => self.on_port_call(call),
            _ => self.on_tool_call(call),
        }
    }

    pub(super) fn reply(&mut self, id: CallId, reply: Result<String, String>) {
        let (outcome, text) = reply.map_or_else(|why| (Outcome::Failed, why), |text| (Outcome::Text, text));
        self.tell(Frame::new(Up::Reply { id, outcome }, text));
    }

    pub(super) fn on_cancel(&mut self, id: CallId) {
        self.calls.held.retain(|call| call.id != id);
        self.console.readers.retain(|(reader, _)| *reader != id);
        if self.calls.given.remove(&id).is_some_and(|given| given.input.is_none()) {
            self.event("tools.cancel", json!({"callId": id.to_string()}));
        }
    }

    /// The open call that this parameter names.
    pub(super) fn given(&mut self, request: &Request, key: &str) -> Result<(CallId, &mut Given), Error> {
        let found = request.text(key).parse().ok().and_then(|id| Some((id, self.calls.given.get_mut(&id)?)));
        (found.filter(|(_, given)| given.input.is_some() == (key == "requestId"))).ok_or_else(|| {
            Code::NotFound.because("There is no such call. It may have been answered, or have ended.")
        })
    }

    pub(super) fn expire_calls(&mut self) {
        let now = self.now;
        match self.calls.stage {
            Stage::Settling { quiet, next, until } if next <= now => {
                let quiet = if self.calls.reads == 0 { quiet + 1 } else { 0 };
                self.calls.stage = Stage::Settling { quiet, next: now.after(TICK), until };
                if quiet >= QUIET_TICKS || until <= now {
                    self.calls.stage = Stage::Open;
                    std::mem::take(&mut self.calls.held).iter().for_each(|call| self.give(call));
                }
            }
            Stage::Unconnected => {
                let late = self.calls.held.extract_if(.., |call| call.came.after(CONNECTING) <= now);
                for call in late.collect::<Vec<_>>() {
                    let why =
                        format!("{} has not connected to its host; its frame may say why.", self.card.name);
                    self.reply(call.id, Err(why));
                }
            }
            _ => {}
        }
        let late = self.calls.given.iter().filter(|(_, given)| given.until <= now);
        for id in late.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.on_cancel(id);
            self.reply(id, Err(format!("{} did not answer in time.", self.card.name)));
            self.ping();
        }
    }
}
