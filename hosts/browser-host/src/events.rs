//! What Chromium says unasked. Nothing here waits.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    address,
    browser::{Browser, CRASHED, Dialog, Tab},
    line,
};

const TABS: usize = 6;
const CONSOLE_LINES: usize = 200;
const LINE_BYTES: usize = 500;
/// Open requests that are counted, to tell when a page has come to rest.
const REQUESTS: usize = 256;
const ID_BYTES: usize = 100;
const JPEG: [u8; 2] = [0xff, 0xd8];

impl Browser {
    pub(crate) fn hear(&self, event: &Value) {
        let (session, params) = (&line(&event["sessionId"], ID_BYTES), &event["params"]);
        match event["method"].as_str().unwrap_or_default() {
            "Target.attachedToTarget" => self.adopt(params),
            "Target.detachedFromTarget" => {
                self.close(&line(&params["sessionId"], ID_BYTES), "the tab has closed")
            }
            "Inspector.targetCrashed" => self.discard(session, CRASHED),
            "Page.screencastFrame" => self.show(session, params),
            "Page.javascriptDialogOpening" => self.on_dialog(session, params),
            "Page.frameNavigated" if params["frame"]["parentId"].is_null() => {
                self.on_arrival(session, &params["frame"]["url"])
            }
            "Page.fileChooserOpened" => self.note("The page asked for a file. This browser has none.".into()),
            "Browser.downloadWillBegin" => {
                let name = line(&params["suggestedFilename"], 100);
                self.note(format!("The download of {name:?} was refused. This browser saves no files."));
            }
            "Runtime.consoleAPICalled" => {
                let words: Vec<_> =
                    params["args"].as_array().into_iter().flatten().take(20).map(printed).collect();
                self.log(&params["type"], &words.join(" ").into());
            }
            "Runtime.exceptionThrown" => {
                let details = &params["exceptionDetails"];
                let text = format!("{} {}", line(&details["text"], 100), printed(&details["exception"]));
                self.log(&"error".into(), &text.into());
            }
            "Log.entryAdded" => {
                let entry = &params["entry"];
                let text = format!("{} {}", line(&entry["text"], 300), line(&entry["url"], 200));
                self.log(&entry["level"], &text.into());
            }
            method => self.follow_loading(session, method, params),
        }
    }

    /// A new tab comes to the front. It waits to run until it has been set up.
    fn adopt(&self, params: &Value) {
        let (session, about) = (line(&params["sessionId"], ID_BYTES), &params["targetInfo"]);
        let tell = |method, params| _ = self.devtools.tell(&session, method, params);
        self.tell("Page.stopScreencast", json!({}));
        let target = line(&about["targetId"], ID_BYTES);
        self.state().tabs.push(Tab { target, session: session.clone(), ..Tab::default() });
        for method in ["Inspector.enable", "Page.enable", "Runtime.enable", "Log.enable"] {
            tell(method, json!({}));
        }
        tell("Network.enable", json!({"maxTotalBufferSize": 0, "maxPostDataSize": 0}));
        tell("Page.setInterceptFileChooserDialog", json!({"enabled": true}));
        tell("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
        self.present();
        tell("Runtime.runIfWaitingForDebugger", json!({}));
        let count = self.state().tabs.len();
        if count > TABS || !address::may_show(about["url"].as_str().unwrap_or_default()) {
            self.close(&session, "the tab has closed");
            self.note(format!("A pop-up was closed. There can be {TABS} tabs, at http or https addresses."));
        } else if count > 1 {
            self.note("The page opened a pop-up, which is in front until it is closed.".into());
        }
    }

    fn on_arrival(&self, session: &str, url: &Value) {
        let url = url.as_str().unwrap_or_default();
        if !address::may_show(url) {
            return self.discard(session, "the tab went to an address that is not http or https");
        }
        let mut state = self.state();
        for tab in state.tabs.iter_mut().filter(|tab| tab.session == session) {
            tab.references.clear();
            tab.requests.clear();
            tab.response = if url.starts_with("http") { tab.response.clone() } else { Default::default() };
        }
        if url != address::BLANK {
            self.shown.send_modify(|shown| shown.gone = false);
        }
        self.stirred.notify_one();
    }

    fn follow_loading(&self, session: &str, method: &str, params: &Value) {
        let mut state = self.state();
        let Some(tab) = state.tabs.iter_mut().find(|tab| tab.session == session) else { return };
        let (is_main, request) = (params["frameId"] == *tab.target, line(&params["requestId"], ID_BYTES));
        match method {
            "Page.frameStartedLoading" if is_main => tab.is_loading = true,
            "Page.frameStoppedLoading" if is_main => tab.is_loading = false,
            "Network.requestWillBeSent"
                if tab.requests.len() < REQUESTS && params["type"] != "EventSource" =>
            {
                tab.requests.insert(request);
            }
            "Network.loadingFinished" | "Network.loadingFailed" => _ = tab.requests.remove(&request),
            "Network.responseReceived" if is_main && params["type"] == "Document" => {
                let response = &params["response"];
                let mut headers = response["headers"].as_object().into_iter().flatten();
                let reason = headers.find(|(name, _)| name.eq_ignore_ascii_case("quiver-reason"));
                let reason = reason.map(|(_, reason)| line(reason, 1000)).unwrap_or_default();
                tab.response = (response["status"].as_u64().unwrap_or_default(), reason);
            }
            _ => {}
        }
        if method.starts_with("Page.") {
            self.stirred.notify_one();
        }
    }

    fn show(&self, session: &str, params: &Value) {
        let picture = BASE64_STANDARD.decode(params["data"].as_str().unwrap_or_default()).unwrap_or_default();
        let is_fit = picture.starts_with(&JPEG) && picture.len() <= wire::limits::MESSAGE_BYTES;
        let is_front = self.tab(|tab| tab.session == session);
        let untaken = &mut self.state().untaken;
        untaken.push((session.into(), params["sessionId"].as_i64().into()));
        untaken.drain(..untaken.len().saturating_sub(16));
        if is_fit && is_front {
            self.picture.send_replace(picture.into());
            self.stirred.notify_one();
        }
    }

    /// The agent whose call caused a dialog answers it, or else the user who watches. Otherwise it is dismissed.
    fn on_dialog(&self, session: &str, params: &Value) {
        let (kind, message) = (line(&params["type"], 20), line(&params["message"], LINE_BYTES));
        let state = self.state();
        let (answer, is_watched) = (state.answer.clone(), state.viewers > 0);
        drop(state);
        if answer.is_none() && is_watched {
            self.answer_dialog(false, "");
            let text = line(&params["defaultPrompt"], LINE_BYTES);
            let dialog = Dialog { session: session.into(), kind, message, text };
            return self.shown.send_modify(|shown| shown.dialog = Some(dialog));
        }
        let (accept, text) = answer.unwrap_or_default();
        let accept = accept || kind == "alert" || kind == "beforeunload";
        self.devtools.tell(
            session,
            "Page.handleJavaScriptDialog",
            json!({"accept": accept, "promptText": text}),
        );
        self.note(format!(
            "A dialog ({kind}) was {}: {message:?}",
            if accept { "accepted" } else { "dismissed" }
        ));
    }

    fn log(&self, level: &Value, text: &Value) {
        let console = &mut self.state().console;
        console.push_back(format!("[{}] {}", line(level, 20), line(text, LINE_BYTES)));
        console.drain(..console.len().saturating_sub(CONSOLE_LINES));
    }
}

/// A value of the page's, as a console shows it.
fn printed(object: &Value) -> String {
    let members = object["preview"]["properties"].as_array().filter(|_| object["subtype"] != "error");
    match (object.get("value"), members) {
        (Some(text @ Value::String(_)), _) => line(text, LINE_BYTES),
        (Some(value), _) => value.to_string(),
        (None, Some(members)) => {
            let member = |it: &Value| format!("{}: {}", line(&it["name"], 50), line(&it["value"], 100));
            format!("{{{}}}", members.iter().take(20).map(member).collect::<Vec<_>>().join(", "))
        }
        (None, None) => line(object.get("description").unwrap_or(&object["type"]), LINE_BYTES),
    }
}
