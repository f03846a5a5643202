//! What is asked of the kernel and of other cards, and what the kernel says unasked.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use wire::{
    ask::{Ask, Denial, Topic},
    canvas::Card,
    host::{DECLINED, Down, Outcome, Peer, Up},
    ids::CallId,
    link::Frame,
    time::Time,
};

use super::{
    Output, Protocol,
    error::{Answer, Code, Error, Reply},
};

pub(super) type Heard = Result<Bytes, Error>;
/// What follows a row of asks or calls, which ends at its first failure.
pub(super) type Afterwards = Box<dyn FnOnce(&mut Protocol, Result<(), Error>)>;

#[derive(Default)]
pub(super) struct Waits {
    last: CallId,
    open: BTreeMap<CallId, Wait>,
}

type Then = Box<dyn FnOnce(&mut Protocol, Heard)>;

struct Wait {
    then: Then,
    until: Option<Time>,
}

impl Waits {
    fn add(&mut self, until: Option<Time>, then: impl FnOnce(&mut Protocol, Heard) + 'static) -> CallId {
        self.last += 1;
        self.open.insert(self.last, Wait { then: Box::new(then), until });
        self.last
    }

    pub(super) fn deadline(&self) -> Option<Time> {
        self.open.values().filter_map(|wait| wait.until).min()
    }
}

/// A call of another card's tool.
pub(super) struct Call {
    tool: &'static str,
    card: String,
    arguments: String,
    pub(super) until: Option<Time>,
    /// Word that it is under way counts as its answer. The call stays open, and so ends with its arrow.
    pub(super) ends_at_progress: bool,
}

impl Call {
    pub(super) fn new(peer: &Peer, tool: &'static str, arguments: impl ToString) -> Self {
        let (card, arguments) = (peer.name.to_string(), arguments.to_string());
        Self { tool, card, arguments, until: None, ends_at_progress: false }
    }
}

impl Protocol {
    pub(super) fn tell(&mut self, frame: impl Into<Frame<Up>>) {
        self.outputs.push_back(Output::Kernel(frame.into()));
    }

    pub(super) fn ask(&mut self, ask: Ask, payload: &str, then: impl FnOnce(&mut Self, Heard) + 'static) {
        let id = self.waits.add(None, then);
        self.tell(Frame::new(Up::Ask { id, ask }, payload.to_owned()));
    }

    /// Answers one of the card's requests from what the kernel says.
    pub(super) fn ask_for(
        &mut self,
        request: u64,
        ask: Ask,
        payload: &str,
        then: impl FnOnce(&mut Self, Bytes) -> Answer + 'static,
    ) -> Answer {
        self.ask(ask, payload, answering(request, then));
        Ok(Reply::Later)
    }

    pub(super) fn call(&mut self, call: Call, then: impl FnOnce(&mut Self, Heard) + 'static) {
        let Call { tool, card, arguments, until, ends_at_progress: wants_progress } = call;
        let id = self.waits.add(until, then);
        self.tell(Frame::new(
            Up::Call { id, tool: tool.into(), card: Some(card), wants_progress },
            arguments,
        ));
    }

    pub(super) fn call_for(
        &mut self,
        request: u64,
        call: Call,
        then: impl FnOnce(&mut Self, Bytes) -> Answer + 'static,
    ) -> Answer {
        self.call(call, answering(request, then));
        Ok(Reply::Later)
    }

    pub(super) fn on_kernel(&mut self, header: Down, payload: Bytes) {
        let refusal = |code: Code| {
            let words = String::from_utf8_lossy(&payload);
            Error { is_logged: true, ..code.because(sentence(words.trim_start_matches("Quiver: "))) }
        };
        match header {
            Down::Own(card) => self.on_own(*card),
            Down::View(peers) => {
                self.peers = peers;
                self.review_ports();
                self.review_watches();
                self.review_agents();
            }
            Down::Call { id, tool, wants_progress, caller } => {
                self.on_call(id, tool, wants_progress, caller, payload)
            }
            Down::Cancel { id } => self.on_cancel(id),
            Down::Answer { id, denial: None }
            | Down::Progress { id }
            | Down::Reply { id, outcome: Outcome::Text | Outcome::Result } => self.resume(id, Ok(payload)),
            Down::Answer { id, denial: Some(denial) } => {
                let code = match denial {
                    Denial::Permission => Code::PermissionDenied,
                    Denial::Arrow => Code::NotConnected,
                    Denial::Quota => Code::QuotaExceeded,
                    Denial::Other => Code::Unavailable,
                };
                self.resume(id, Err(refusal(code)));
            }
            Down::Reply { id, outcome: Outcome::NoSuchTool } => {
                let error = Code::NotConnected.because("The arrow to that card does not allow this.");
                self.resume(id, Err(Error { is_logged: true, ..error }));
            }
            Down::Reply { id, .. } => {
                self.resume(id, Err(refusal(code_of(&String::from_utf8_lossy(&payload)))))
            }
            Down::Notice { topic: Topic::Stored, .. } => self.on_stored(&payload),
            Down::Notice { from, topic: Topic::Activity } => self.on_activity(from, &payload),
            Down::Notice { from, topic: Topic::Output } => self.on_output(from, &payload),
            Down::Notice { from, topic } => self.on_builtin_output(from, topic, &payload),
            _ => {}
        }
    }

    fn on_own(&mut self, card: Card) {
        let old = std::mem::replace(&mut self.card, card).spec;
        if old.grants != self.card.spec.grants {
            self.event("permissions.changed", self.permissions());
            self.review_watches();
            self.review_agents();
        }
        if old.kept_secrets != self.card.spec.kept_secrets {
            self.event("settings.changed", self.settings());
        }
        if self.card.spec.paused && !old.paused {
            self.event("lifecycle.suspend", serde_json::json!({"graceMs": 1000}));
        }
    }

    fn resume(&mut self, id: CallId, heard: Heard) {
        if let Some(wait) = self.waits.open.remove(&id) {
            (wait.then)(self, heard);
        }
    }

    pub(super) fn expire_waits(&mut self) {
        let due =
            self.waits.open.iter().filter(|(_, wait)| wait.until.is_some_and(|until| until <= self.now));
        for id in due.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.tell(Up::Cancel { id });
            self.resume(id, Err(Code::Timeout.because("The other card did not answer in time.")));
        }
    }
}

fn answering(
    request: u64,
    then: impl FnOnce(&mut Protocol, Bytes) -> Answer + 'static,
) -> impl FnOnce(&mut Protocol, Heard) + 'static {
    move |protocol, heard| {
        let answer = heard.and_then(|payload| then(protocol, payload));
        protocol.answer(request, answer);
    }
}

/// The code for the words in which a call failed.
fn code_of(words: &str) -> Code {
    let Some(reason) = words.strip_prefix("Quiver: ") else {
        return match words {
            _ if words.starts_with("The terminal is busy") || words.starts_with("The agent is busy") => {
                Code::Busy
            }
            _ if words.starts_with("The prompt was not sent: the budget") => Code::BudgetPaused,
            _ => Code::Unavailable,
        };
    };
    match reason {
        _ if reason.contains(DECLINED) => Code::UserCancelled,
        _ if reason.contains("permission") => Code::PermissionDenied,
        _ if reason.contains("arrow") => Code::NotConnected,
        _ => Code::Unavailable,
    }
}

pub(super) fn sentence(words: &str) -> String {
    let mut characters = words.trim_end_matches('.').chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).chain(['.']).collect()
}

pub(super) fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(json)
        .map_err(|error| Code::Internal.because(format!("The answer cannot be read: {error}.")))
}
