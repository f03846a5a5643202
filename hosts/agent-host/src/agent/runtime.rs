//! Joins an agent's terminal, hooks and calls to its status and its desk, and tells the kernel what changes.

use std::{
    io,
    os::fd::OwnedFd,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use tokio::{sync::Notify, time::timeout_at};
use wire::{
    ask::Topic,
    host::{Outcome, Up},
    ids::CallId,
    link::{Frame, Sender},
    time::Time,
    view::{Activity, AgentStatus},
};

use super::{
    Memo, Setup,
    desk::{Desk, Scene},
    hooks,
    keys::Keys,
    setup::Meaning,
    status::{Sight, Tracker},
};
use crate::{
    lock,
    terminal::pty::{Listener, Pty},
};

/// The kernel stores each memo, so a flood of hooks gets one in this time.
const MEMO_PAUSE: Duration = Duration::from_secs(1);
/// How long a prompt waits for the CLI to list changed tools. Claude Code pauses between two listings.
const RELISTING: Duration = Duration::from_secs(4);
/// More than the kernel logs in a minute, so that it is the kernel that tells of a flood.
const WAITING_DEEDS: usize = 256;

#[derive(Clone)]
pub(crate) struct Agent {
    pub(crate) pty: Arc<Pty>,
    shared: Arc<Shared>,
}

struct Shared {
    setup: Setup,
    state: Mutex<State>,
    changed: Notify,
}

struct State {
    tracker: Tracker,
    keys: Keys,
    desk: Desk,
    memo: Memo,
}

/// What the kernel has been told.
struct Told {
    is_up: bool,
    activity: Option<Activity>,
    memo: Memo,
    next_memo: Instant,
}

impl Agent {
    /// Sends `Up::Ready` when the CLI is up.
    pub(crate) fn start(master: OwnedFd, setup: Setup, memo: Memo, up: Sender<Up>) -> io::Result<Self> {
        let now = Instant::now();
        let told = Told { is_up: false, activity: None, memo: memo.clone(), next_memo: now };
        let state =
            State { tracker: Tracker::new(&setup, now), keys: Keys::default(), desk: Desk::default(), memo };
        let shared = Arc::new(Shared { setup, state: Mutex::new(state), changed: Notify::new() });
        let agent = Self { pty: Pty::start(master, shared.clone(), up.clone())?, shared };
        tokio::spawn(agent.clone().run(told, up));
        Ok(agent)
    }

    pub(crate) fn call(&self, id: CallId, tool: &str, arguments: &[u8], by_user: bool) {
        self.at_desk(|desk, scene| desk.call(scene, id, tool, arguments, by_user));
    }

    pub(crate) fn cancel(&self, id: CallId) {
        self.at_desk(|desk, scene| desk.cancel(scene, id));
    }

    pub(crate) fn hold(&self, reason: Option<String>) {
        self.shared.change(|state, _| state.desk.hold = reason);
    }

    pub(crate) fn listed_tools(&self) {
        self.shared.change(|state, _| state.tracker.startup.lacks.tools = false);
    }

    pub(crate) fn has_stale_tools(&self, is_stale: bool) {
        let is_awaited = is_stale && self.shared.setup.ready.tools;
        self.shared.change(|state, now| state.desk.relisting = is_awaited.then_some(now + RELISTING));
    }

    pub(crate) fn hook(&self, event: &str, body: &[u8]) {
        // A body that is not JSON holds no values, but its event still counts.
        let json = serde_json::from_slice(body).unwrap_or_default();
        if let Some(deed) = self.shared.setup.deeds.hear(event, &json) {
            self.shared.change(|State { desk, .. }, _| {
                if desk.notices.len() < WAITING_DEEDS {
                    desk.notices.push(deed);
                }
            });
        }
        let Some(heard) = hooks::hear(&self.shared.setup, event, &json) else { return };
        self.shared.change(|state, now| {
            let answer =
                (heard.meaning == Meaning::Finished && !heard.text.is_empty()).then(|| heard.text.clone());
            if state.tracker.hook(heard.meaning, heard.text, now) {
                if let Some(answer) = answer {
                    state.desk.notices.push(Frame::new(Up::Notice(Topic::Reply), answer.clone()));
                    state.desk.last_answer = Some((answer, Time::now()));
                }
                state.memo = Memo { session: heard.session.or(state.memo.session.take()), had_turn: true };
            }
        });
    }

    fn at_desk(&self, act: impl FnOnce(&mut Desk, &mut Scene<'_>)) {
        self.shared.change(|State { tracker, desk, .. }, now| {
            act(desk, &mut Scene { setup: &self.shared.setup, pty: &self.pty, tracker, now });
        });
    }

    /// With no deadline, only an event wakes this.
    async fn run(self, mut told: Told, up: Sender<Up>) {
        loop {
            let (frames, deadline) = self.step(&mut told, Instant::now());
            for frame in frames {
                let _ = up.send(frame).await;
            }
            let changed = self.shared.changed.notified();
            match deadline {
                Some(deadline) => drop(timeout_at(deadline.into(), changed).await),
                None => changed.await,
            }
        }
    }

    fn step(&self, told: &mut Told, now: Instant) -> (Vec<Frame<Up>>, Option<Instant>) {
        let State { tracker, desk, memo, .. } = &mut *self.shared.lock();
        if tracker.wants_look(now, desk.is_about_to_type(tracker)) {
            tracker.see(self.look());
        }
        tracker.advance(now);
        desk.advance(&mut Scene { setup: &self.shared.setup, pty: &self.pty, tracker, now });
        memo.had_turn |= tracker.has_entered;

        let mut news = Vec::new();
        let status = tracker.status();
        let activity = Activity {
            status,
            question: tracker.question().filter(|text| !text.is_empty()).map(Into::into),
            waiting: desk.obstacle(tracker, now).map(Into::into),
        };
        let is_overdue = tracker.startup.is_overdue(now);
        let is_up = tracker.startup.is_ready || status == AgentStatus::NeedsInput || is_overdue;
        if (told.is_up || is_up) && told.activity.as_ref() != Some(&activity) {
            news.push(Up::Activity(told.activity.insert(activity).clone()));
        }
        if !told.is_up && is_up && status != AgentStatus::Exited {
            let lack = tracker.startup.obstacle().filter(|_| is_overdue);
            news.extend(
                lack.map(|lack| Up::Remark(format!("{lack}; `quiver attach` shows what it is doing"))),
            );
            news.push(Up::Ready);
            told.is_up = true;
        }
        if *memo != told.memo && (now >= told.next_memo || status == AgentStatus::Exited) {
            (told.memo, told.next_memo) = (memo.clone(), now + MEMO_PAUSE);
            news.push(Up::Remember(serde_json::json!(memo).to_string()));
        }
        let replies = desk.replies.drain(..).map(|(id, reply)| match reply {
            Ok(text) => Frame::new(Up::Reply { id, outcome: Outcome::Text }, text),
            Err(why) => Frame::new(Up::Reply { id, outcome: Outcome::Failed }, why),
        });
        let frames = news.into_iter().map(Frame::from).chain(desk.notices.drain(..)).chain(replies).collect();
        let memo_due = (*memo != told.memo).then_some(told.next_memo);
        (frames, [tracker.deadline(now), desk.deadline(tracker, now), memo_due].into_iter().flatten().min())
    }

    fn look(&self) -> Sight {
        let Setup { questions, ready, .. } = &self.shared.setup;
        let (line, text) = self.pty.screen(|screen| (screen.cursor_line(), screen.text(None)));
        let question = text.lines().rfind(|line| questions.iter().any(|question| line.contains(question)));
        // Without the frame that a dialog draws around it.
        let is_frame = |c: char| c.is_whitespace() || ('─'..='◿').contains(&c);
        Sight {
            line,
            question: question.map(|line| line.trim_matches(is_frame).into()),
            has_ready_text: ready.text.as_ref().is_some_and(|wanted| text.contains(wanted)),
        }
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn change(&self, act: impl FnOnce(&mut State, Instant)) {
        act(&mut self.lock(), Instant::now());
        self.changed.notify_one();
    }
}

impl Listener for Arc<Shared> {
    fn drawn(&self, drawn: &[u8]) {
        if !drawn.is_empty() {
            self.change(|state, now| state.tracker.draw(now));
        }
    }

    fn marked(&self, _: &str) -> Option<Vec<u8>> {
        None
    }

    fn pressed(&self, keys: &[u8]) {
        self.change(|state, now| {
            state.keys.read(keys).into_iter().for_each(|key| state.tracker.press(key, now))
        });
    }

    fn ended(&self) {
        self.change(|state, _| state.tracker.end());
    }
}
