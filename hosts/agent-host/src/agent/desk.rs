//! The calls that are open on an agent: prompts in their queue, and callers that wait for a turn to end.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use serde_json::json;
use tokio::sync::OwnedMutexGuard;
use wire::{host::Up, ids::CallId, link::Frame, time::Time, view::AgentStatus};

use super::{
    delivery::{Delivery, Step},
    prompt::{Prompt, Reading},
    setup::{Meaning, Setup},
    status::Tracker,
    tools::{self, Busy, Request, not_sent},
};
use crate::terminal::{key, pty::Pty};

const QUEUED: usize = 16;
/// How the reason for a hold starts if the budget is spent, and not just being counted.
const SPENT: &str = "the budget";
/// How long a resting agent has to take a prompt, before it counts as busy.
const PATIENCE: Duration = Duration::from_secs(3);
const BUSY: &str = "The agent is busy, so the prompt was not sent.";
const WAITS: &str = r#"{"progress":0,"message":"queued"}"#;

#[derive(Clone, Copy)]
struct Caller {
    id: CallId,
    by_user: bool,
    until: Option<Instant>,
    wants_answer: bool,
    /// Otherwise its prompt is left in the input, for the user.
    submits: bool,
    /// If its prompt is still queued then, it is told so.
    patience: Option<(Instant, Busy)>,
}

struct Typing {
    /// `None` once the call is cancelled.
    caller: Option<Caller>,
    is_command: bool,
    length: usize,
    delivery: Delivery,
    /// Holds back the user's keys until Enter.
    keyboard: Option<OwnedMutexGuard<()>>,
}

#[derive(Default)]
pub(super) struct Desk {
    queue: VecDeque<(Caller, Prompt)>,
    typing: Option<Typing>,
    waiters: Vec<Caller>,
    pub(super) hold: Option<String>,
    /// Until then, prompts wait for the CLI to list its tools again.
    pub(super) relisting: Option<Instant>,
    /// What the agent last ended a turn with, and when.
    pub(super) last_answer: Option<(String, Time)>,
    pub(super) notices: Vec<Frame<Up>>,
    pub(super) replies: Vec<(CallId, Result<String, String>)>,
}

/// The agent, at one moment.
pub(super) struct Scene<'a> {
    pub(super) setup: &'a Setup,
    pub(super) pty: &'a Pty,
    pub(super) tracker: &'a mut Tracker,
    pub(super) now: Instant,
}

impl Desk {
    pub(super) fn call(
        &mut self,
        scene: &Scene<'_>,
        id: CallId,
        tool: &str,
        arguments: &[u8],
        by_user: bool,
    ) {
        let caller = |timeout: Option<Duration>, wants_answer| Caller {
            id,
            by_user,
            until: timeout.map(|timeout| scene.now + timeout),
            wants_answer,
            submits: true,
            patience: None,
        };
        match tools::parse(tool, arguments, by_user) {
            Err(why) => self.replies.push((id, Err(why))),
            Ok(Request::Send { .. }) if self.queue.len() >= QUEUED => {
                let why =
                    format!("{QUEUED} prompts are waiting already, which is the limit; try again later");
                self.replies.push((id, Err(not_sent(&why))));
            }
            Ok(Request::Send { prompt, wait, timeout, submit, when_busy }) => {
                // In the moments after a turn, it is not known yet whether the prompt will have to wait.
                let is_soon = scene.tracker.is_resting() && self.queue.is_empty() && !self.is_over_budget();
                let until = if is_soon { scene.now + PATIENCE } else { scene.now };
                let patience = when_busy.map(|wish| (until, wish));
                self.queue.push_back((Caller { submits: submit, patience, ..caller(timeout, wait) }, prompt));
            }
            Ok(Request::Wait { timeout }) => self.waiters.push(caller(timeout, true)),
            Ok(Request::Read { lines, structured: true }) => {
                let reply = self.last_answer.as_ref().map(|(text, at)| json!({"text": text, "at": at.0}));
                let seen = json!({"screen": scene.pty.screen(|screen| screen.text(lines)), "reply": reply});
                self.replies.push((id, Ok(seen.to_string())));
            }
            Ok(Request::Read { lines, .. }) => self.replies.push((id, Ok(scene.report(true, lines)))),
        }
    }

    fn is_over_budget(&self) -> bool {
        self.hold.as_deref().is_some_and(|why| why.starts_with(SPENT))
    }

    /// Refuses the prompts that may not wait, and tells of those that do.
    fn end_patience(&mut self, now: Instant) {
        let spent = self.hold.as_deref().filter(|_| self.is_over_budget()).map(not_sent);
        self.queue.retain_mut(|(Caller { id, patience, .. }, _)| {
            let Some((_, wish)) = patience.take_if(|(until, _)| *until <= now) else { return true };
            let refusal = spent.clone().or((wish == Busy::Fail).then(|| BUSY.into()));
            match &refusal {
                Some(why) => self.replies.push((*id, Err(why.clone()))),
                None => self.notices.push(Frame::new(Up::Progress { id: *id }, WAITS)),
            }
            refusal.is_none()
        });
    }

    pub(super) fn cancel(&mut self, scene: &mut Scene<'_>, id: CallId) {
        self.queue.retain(|(caller, _)| caller.id != id);
        self.waiters.retain(|caller| caller.id != id);
        let is_it = |typing: &mut Typing| typing.caller.is_some_and(|caller| caller.id == id);
        match self.typing.take_if(is_it) {
            // Too late to take back, but the next prompt must still wait for its outcome.
            Some(typing) if typing.delivery.is_entered() => {
                self.typing = Some(Typing { caller: None, ..typing });
            }
            Some(typing) => scene.erase(typing.length),
            None => {}
        }
    }

    /// Whether something may be typed in the next [`Self::advance`].
    pub(super) fn is_about_to_type(&self, tracker: &Tracker) -> bool {
        self.typing.is_some() || !self.queue.is_empty() && tracker.is_resting()
    }

    /// Why the queue does not move.
    pub(super) fn obstacle(&self, tracker: &Tracker, now: Instant) -> Option<&str> {
        self.queue.front()?;
        let ahead = self.typing.as_ref().map(|_| "another prompt is being submitted");
        let stale =
            self.relisting.filter(|until| now < *until).map(|_| "its CLI has not listed its new tools yet");
        self.hold.as_deref().or(ahead).or(tracker.obstacle(now)).or(stale)
    }

    pub(super) fn advance(&mut self, scene: &mut Scene<'_>) {
        self.deliver(scene);
        // Before the next prompt, so that each waiter gets the answer of its own turn.
        self.release_waiters(scene);
        while self.obstacle(scene.tracker, scene.now).is_none()
            && let Some(keyboard) = scene.pty.hold_keys()
            && let Some((caller, prompt)) = self.queue.pop_front()
        {
            if let Err(why) = self.type_in(scene, caller, &prompt, keyboard) {
                self.replies.push((caller.id, Err(not_sent(&why))));
            }
        }
        self.end_patience(scene.now);
        let why = not_sent(self.obstacle(scene.tracker, scene.now).unwrap_or("the user is typing in it"));
        self.queue.retain(|(caller, _)| {
            let is_over = scene.is_over_for(caller);
            self.replies.extend(is_over.then(|| (caller.id, Err(why.clone()))));
            !is_over
        });
    }

    fn type_in(
        &mut self,
        scene: &mut Scene<'_>,
        caller: Caller,
        prompt: &Prompt,
        keyboard: OwnedMutexGuard<()>,
    ) -> Result<(), String> {
        let takes_paste = scene.pty.screen(|screen| screen.takes_paste());
        let keys = prompt
            .keys(&scene.setup.submit, Reading { takes_paste, by_line: scene.pty.is_read_by_line() })?;
        let (length, is_command) = (keys.chars().count(), prompt.is_command());
        if !scene.pty.inject(keys) {
            return Err("its program has stopped reading its terminal".into());
        }
        scene.tracker.draft.fill();
        if !caller.submits {
            self.replies.push((caller.id, Ok("The prompt was typed, and waits for the user.".into())));
            return Ok(());
        }
        let is_confirmed = scene.setup.has(&[Meaning::Submitted]) && !is_command;
        let delivery =
            Delivery::new(scene.now, Duration::from_millis(scene.setup.submit.pause_ms), is_confirmed);
        self.typing =
            Some(Typing { caller: Some(caller), is_command, length, delivery, keyboard: Some(keyboard) });
        Ok(())
    }

    fn deliver(&mut self, scene: &mut Scene<'_>) {
        let Some(typing) = &mut self.typing else { return };
        let outcome = loop {
            match typing.delivery.step(scene.tracker, scene.now) {
                Step::Submitted => break Ok(()),
                Step::Failed(why) => break Err(why),
                _ if scene.tracker.status() == AgentStatus::Exited => break Err("the agent exited"),
                Step::Wait => return,
                Step::Enter if typing.caller.is_none() => {
                    scene.erase(typing.length);
                    break Ok(());
                }
                Step::Enter if !scene.pty.inject(key(&scene.setup.submit.key, false).unwrap_or_default()) => {
                    break Err("its program has stopped reading its terminal");
                }
                Step::Enter => {
                    if typing.keyboard.take().is_some() {
                        scene.tracker.enter(!typing.is_command, scene.now);
                    }
                }
            }
        };
        if outcome.is_err() && scene.tracker.draft.holds_entered() {
            scene.tracker.draft.fill();
        }
        match (self.typing.take().and_then(|typing| typing.caller), outcome) {
            (Some(caller), Ok(())) if caller.wants_answer => self.waiters.push(caller),
            (Some(caller), Ok(())) => self.replies.push((caller.id, Ok("The prompt was submitted.".into()))),
            (Some(caller), Err(why)) => {
                let told = format!(
                    "The prompt was typed, but {why}. Look at the agent's screen before sending it again."
                );
                self.replies.push((caller.id, Err(told)));
            }
            (None, _) => {}
        }
    }

    fn release_waiters(&mut self, scene: &Scene<'_>) {
        let is_done = scene.tracker.is_done(scene.now) && self.typing.is_none();
        let is_asking = scene.tracker.status() == AgentStatus::NeedsInput;
        self.waiters.retain(|caller| {
            // The user can answer the question, and then still wants the result.
            let is_over = is_done || is_asking && !caller.by_user || scene.is_over_for(caller);
            self.replies.extend(is_over.then(|| (caller.id, Ok(scene.report(false, None)))));
            !is_over
        });
    }

    pub(super) fn deadline(&self, tracker: &Tracker, now: Instant) -> Option<Instant> {
        let callers = self.queue.iter().map(|(caller, _)| caller).chain(&self.waiters);
        let typing = self.typing.as_ref().and_then(|typing| typing.delivery.deadline(tracker, now));
        let relisting = self.relisting.filter(|until| now < *until);
        let patience = self.queue.iter().filter_map(|(caller, _)| Some(caller.patience?.0));
        callers.filter_map(|caller| caller.until).chain(patience).chain(typing).chain(relisting).min()
    }
}

impl Scene<'_> {
    /// Takes a withdrawn prompt out of the input. Behind a question it stays, as a draft.
    fn erase(&mut self, length: usize) {
        if !self.tracker.may_be_asking() && self.pty.inject("\x7f".repeat(length)) {
            self.tracker.erased(self.now);
        }
    }

    fn is_over_for(&self, caller: &Caller) -> bool {
        self.tracker.status() == AgentStatus::Exited || caller.until.is_some_and(|until| self.now >= until)
    }

    /// The screen is part of it if it is asked for, or if no hook has given an answer.
    fn report(&self, with_screen: bool, lines: Option<usize>) -> String {
        let mut report = json!({"status": self.tracker.status()});
        let answer = self.tracker.answer.as_ref().filter(|_| self.tracker.is_resting());
        if let Some(question) = self.tracker.question() {
            report["question"] = question.into();
        }
        if let Some(answer) = answer {
            report["answer"] = answer.as_str().into();
        }
        if with_screen || answer.is_none() {
            report["screen"] = self.pty.screen(|screen| screen.text(lines)).into();
        }
        report.to_string()
    }
}
