//! What is known of the browser. One tab is in front: the newest, until it closes.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use bytes::Bytes;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::{
    sync::{Notify, watch},
    time::sleep,
};
use wire::{host::Up, link::Sender};

use crate::{
    Result, address,
    devtools::{DevTools, Output, PATIENCE},
    line, lock,
};

const NOTES: usize = 10;
const URL_BYTES: usize = 2000;
pub(crate) const CRASHED: &str = "the tab has crashed";

pub(crate) struct Browser {
    pub(crate) devtools: DevTools,
    state: Mutex<State>,
    /// Held by the one tool call that runs.
    pub(crate) turn: tokio::sync::Mutex<()>,
    pub(crate) shown: watch::Sender<Shown>,
    /// The newest picture of the front tab, as JPEG.
    pub(crate) picture: watch::Sender<Bytes>,
    /// `shown` may be out of date.
    pub(crate) stirred: Notify,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) tabs: Vec<Tab>,
    pub(crate) size: (u32, u32),
    pub(crate) viewers: usize,
    /// Pictures that no viewer has taken, by session and number. Chromium makes only a few ahead.
    pub(crate) untaken: Vec<(String, Value)>,
    pub(crate) console: VecDeque<String>,
    /// What the next tool result should mention.
    pub(crate) notes: Vec<String>,
    /// Why the page is gone, until an agent has been told.
    pub(crate) lost: Option<String>,
    /// How the call that runs answers a dialog, and with which text.
    pub(crate) answer: Option<(bool, String)>,
    pub(crate) last_reference: u64,
}

#[derive(Default)]
pub(crate) struct Tab {
    /// Also the id of its main frame.
    pub(crate) target: String,
    pub(crate) session: String,
    pub(crate) is_loading: bool,
    pub(crate) requests: HashSet<String>,
    /// The status of its document, and the proxy's reason if that made it.
    pub(crate) response: (u64, String),
    /// The number of each reference, by Chromium's id of the node. No number is used twice.
    pub(crate) references: HashMap<u64, u64>,
}

/// What a viewer is told beside the picture.
#[derive(Clone, Default, PartialEq, Serialize)]
pub(crate) struct Shown {
    pub(crate) url: String,
    pub(crate) title: String,
    pub(crate) loading: bool,
    pub(crate) back: bool,
    pub(crate) forward: bool,
    pub(crate) popup: bool,
    /// The page at `url` is gone, by a crash or a restart.
    pub(crate) gone: bool,
    pub(crate) dialog: Option<Dialog>,
    pub(crate) notice: Option<String>,
}

#[derive(Clone, PartialEq, Serialize)]
pub(crate) struct Dialog {
    #[serde(skip)]
    pub(crate) session: String,
    pub(crate) kind: String,
    pub(crate) message: String,
    pub(crate) text: String,
}

impl Browser {
    /// `last` is where the start before this one was.
    pub(crate) fn new(devtools: DevTools, last: &str) -> Self {
        let browser = Self {
            devtools,
            state: Mutex::new(State { size: (1280, 800), ..State::default() }),
            turn: Default::default(),
            shown: watch::Sender::new(Shown { url: last.into(), ..Shown::default() }),
            picture: Default::default(),
            stirred: Notify::new(),
        };
        if !last.is_empty() {
            browser.lose("the browser has ended and started again");
        }
        browser
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Follows Chromium until it ends.
    pub(crate) async fn run(self: Arc<Self>, mut output: Output, up: Sender<Up>) {
        let hear = async {
            while let Some(event) = self.devtools.next_event(&mut output).await {
                self.hear(&event);
            }
            Err("Chromium has ended".into())
        };
        let ended: Result<()> = tokio::select! { ended = hear => ended, ended = self.report(&up) => ended };
        let _ = up.send(Up::Fail { reason: ended.err().unwrap_or_default(), retry: false }.into()).await;
    }

    /// Keeps the kernel told of the title and the address.
    async fn report(&self, up: &Sender<Up>) -> Result<()> {
        let say = async |message: Up| up.send(message.into()).await.map_err(|_| "the kernel has gone");
        let attach = json!({
            "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": [{"type": "page"}],
        });
        let downloads = json!({"behavior": "deny", "eventsEnabled": true});
        self.devtools.ask("", "Browser.setDownloadBehavior", downloads).await?;
        self.devtools.ask("", "Target.setAutoAttach", attach).await?;
        self.front().await?;
        say(Up::Remark(crate::OWN_SANDBOX.into())).await?;
        say(Up::Ready).await?;
        let mut told = None;
        loop {
            let Shown { url, title, .. } = self.describe().await;
            let url = if url == address::BLANK { String::new() } else { url };
            let face = json!({"title": title, "url": url}).to_string();
            if told.replace(face.clone()).is_none_or(|before| before != face) {
                say(Up::Face(face)).await?;
                say(Up::Remember(url)).await?;
            }
            sleep(Duration::from_millis(250)).await;
            self.stirred.notified().await;
        }
    }

    /// Brings `shown` up to date.
    pub(crate) async fn describe(&self) -> Shown {
        if let Ok((entries, at)) = self.history().await
            && let Some(entry) = entries.get(at)
        {
            let (loading, popup) = (self.tab(|tab| tab.is_loading), self.state().tabs.len() > 1);
            let (url, title) = (line(&entry["url"], URL_BYTES), line(&entry["title"], 200));
            self.shown.send_if_modified(|shown| {
                let before = shown.clone();
                (shown.back, shown.forward) = (at > 0, at + 1 < entries.len());
                (shown.loading, shown.popup, shown.title) = (loading, popup, title);
                if !shown.gone {
                    shown.url = url;
                }
                *shown != before
            });
        }
        self.shown.borrow().clone()
    }

    pub(crate) async fn history(&self) -> Result<(Vec<Value>, usize)> {
        let history = self.ask("Page.getNavigationHistory", json!({})).await?;
        let at = history["currentIndex"].as_u64().unwrap_or_default() as usize;
        Ok((history["entries"].as_array().cloned().unwrap_or_default(), at))
    }

    /// The session of the front tab. After a crash there is none for a moment.
    async fn front(&self) -> Result<String> {
        let pause = Duration::from_millis(50);
        for _ in 0..PATIENCE.as_millis() / pause.as_millis() {
            if let Some(session) = self.tab(|tab| Some(tab.session.clone())) {
                return Ok(session);
            }
            sleep(pause).await;
        }
        Err("Chromium opens no tab; `quiver restart` starts it again".into())
    }

    pub(crate) fn tab<T: Default>(&self, read: impl FnOnce(&mut Tab) -> T) -> T {
        self.state().tabs.last_mut().map(read).unwrap_or_default()
    }

    /// Asks the front tab.
    pub(crate) async fn ask(&self, method: &str, params: Value) -> Result<Value> {
        self.devtools.ask(&self.front().await?, method, params).await
    }

    /// The same without waiting.
    pub(crate) fn tell(&self, method: &str, params: Value) {
        if let Some(session) = self.tab(|tab| Some(tab.session.clone())) {
            self.devtools.tell(&session, method, params);
        }
    }

    /// Gives the front tab its size, and has it send pictures if anyone watches.
    pub(crate) fn present(&self) {
        let state = self.state();
        let ((width, height), is_watched) = (state.size, state.viewers > 0);
        drop(state);
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.tell("Emulation.setDeviceMetricsOverride", metrics);
        self.tell("Page.stopScreencast", json!({}));
        if is_watched {
            self.tell("Page.startScreencast", json!({"format": "jpeg", "quality": 85}));
        }
        self.stirred.notify_one();
    }

    /// Tells the agent at its next call, and the user at once.
    pub(crate) fn note(&self, note: String) {
        self.shown.send_modify(|shown| shown.notice = Some(note.clone()));
        let notes = &mut self.state().notes;
        notes.push(note);
        notes.drain(..notes.len().saturating_sub(NOTES));
    }

    fn lose(&self, why: &str) {
        let url = self.shown.borrow().url.clone();
        self.state().lost =
            Some(format!("{why}, so the page {url} is gone; browser_navigate opens it again"));
        self.shown.send_modify(|shown| shown.gone = true);
    }

    /// Closes a tab that has crashed or hangs. If it was the last, a blank one takes its place.
    pub(crate) fn discard(&self, session: &str, why: &str) {
        if self.tab(|tab| tab.session == session) && !self.shown.borrow().gone {
            self.lose(why);
        }
        self.close(session, why);
    }

    pub(crate) fn close(&self, session: &str, why: &str) {
        let Some(tab) = self.state().tabs.extract_if(.., |tab| tab.session == session).next() else { return };
        self.devtools.abandon(session, why);
        self.shown.send_modify(|shown| _ = shown.dialog.take_if(|dialog| dialog.session == session));
        if self.state().tabs.is_empty() {
            self.devtools.tell("", "Target.createTarget", json!({"url": address::BLANK}));
        } else {
            self.shown.send_modify(|shown| shown.gone = false);
        }
        self.devtools.tell("", "Target.closeTarget", json!({"targetId": tab.target}));
        self.tell("Page.bringToFront", json!({}));
        self.present();
    }

    /// Answers the dialog that waits for the user, if there is one.
    pub(crate) fn answer_dialog(&self, accept: bool, text: &str) {
        self.shown.send_if_modified(|shown| {
            let Some(dialog) = shown.dialog.take() else { return false };
            let answer = json!({"accept": accept, "promptText": text});
            self.devtools.tell(&dialog.session, "Page.handleJavaScriptDialog", answer);
            true
        });
    }
}
