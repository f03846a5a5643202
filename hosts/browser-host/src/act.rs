//! Doing something in the front tab, and waiting for what follows.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use crate::{
    Result, address,
    browser::{Browser, CRASHED},
    devtools::{NO_ANSWER, PATIENCE},
    keys::Key,
    line,
};

const TICK: Duration = Duration::from_millis(50);
const LOADING: Duration = Duration::from_secs(30);
/// For a loaded page's own requests, and for an element to become usable.
const SHORT: Duration = Duration::from_secs(5);
/// A page is at rest after so many ticks without a request.
const QUIET_TICKS: u32 = 4;

/// Says why a user could not click the node now.
const OBSTACLE: &str = "function () {
    const element = this.nodeType === 1 ? this : this.parentElement;
    if (!this.isConnected) return 'it has left the page';
    if (element.matches('option')) return 'it is an option; give its text to browser_type on the list';
    if (element.closest(':disabled:not(fieldset), [aria-disabled=true]')) return 'it is disabled';
    const range = this.ownerDocument.createRange();
    range.selectNode(this);
    const box = [...(this === element ? element : range).getClientRects()].find((it) => it.width && it.height);
    if (!box) return 'it is not visible';
    const top = element.getRootNode().elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    const isOwn = !top || element.contains(top) || top.contains(element) || top.closest('label')?.control === element;
    return isOwn ? '' : `a <${top.localName}> covers it`;
}";

/// Selects what a field holds and answers `type`, or sets a field that takes no typing and answers `set`.
const FILL: &str = "function (text) {
    let field = this.nodeType === 1 ? this : this.parentElement;
    field = field.closest('label')?.control ?? field;
    if (!field.isConnected) return 'it has left the page';
    if (field.disabled || field.readOnly) return 'it is disabled or read-only';
    field.focus();
    if (field.matches('select')) {
        const option = [...field.options].find((it) => it.label === text || it.value === text);
        if (!option) return 'it has no such option';
        option.selected = true;
    } else if (/^(date|time|month|week|datetime-local|color|range)$/.test(field.type)) {
        Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, 'value').set.call(field, text);
    } else {
        if (field.isContentEditable) field.ownerDocument.getSelection().selectAllChildren(field);
        else if (field.matches(':read-write')) field.select();
        else return 'it takes no text';
        return 'type';
    }
    for (const name of ['input', 'change']) field.dispatchEvent(new Event(name, { bubbles: true }));
    return 'set';
}";

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step {
    Back,
    Forward,
    Reload,
    Close,
}

impl Browser {
    pub(crate) async fn navigate(&self, typed: &str) -> Result<()> {
        let url = address::parse(typed)?;
        let leave = async || {
            self.state().lost = None;
            self.shown.send_modify(|shown| (shown.gone, shown.notice) = (false, None));
            self.ask("Page.navigate", json!({"url": url})).await
        };
        let mut left = leave().await;
        // It was the old page that crashed, or a new tab was given a process that had died with it.
        if left.as_ref().is_err_and(|reason| reason == CRASHED) {
            left = leave().await;
        }
        let arrived = match left {
            Err(reason) if reason == NO_ANSWER => {
                self.tell("Page.stopLoading", json!({}));
                return Err(format!("{url} did not answer within {} seconds", PATIENCE.as_secs()));
            }
            arrived => arrived?,
        };
        match line(&arrived["errorText"], 100).as_str() {
            // A download, an empty answer with an error's status, or a newer navigation.
            "" | "net::ERR_ABORTED" | "net::ERR_HTTP_RESPONSE_CODE_FAILURE" => Ok(()),
            "net::ERR_TUNNEL_CONNECTION_FAILED" => Err(format!(
                "cannot open {url}: no arrow gives this browser that site, or it is down; \
                 `quiver approvals` lists a refused site, and `quiver log` has the cause"
            )),
            error => Err(format!("cannot open {url}: {error}")),
        }
    }

    pub(crate) async fn step(&self, step: Step) -> Result<()> {
        let shown = self.shown.borrow().clone();
        self.shown.send_modify(|shown| shown.notice = None);
        let by = match step {
            Step::Back => -1,
            Step::Forward => 1,
            Step::Reload if shown.gone => return self.navigate(&shown.url).await,
            Step::Reload => return self.ask("Page.reload", json!({})).await.map(drop),
            Step::Close => {
                self.close(&self.tab(|tab| tab.session.clone()), "the tab has closed");
                return Ok(());
            }
        };
        let (entries, at) = self.history().await?;
        let entry = at.checked_add_signed(by).and_then(|at| entries.get(at));
        let entry = entry.ok_or("this tab's history has no page in that direction")?;
        self.ask("Page.navigateToHistoryEntry", json!({"entryId": entry["id"]})).await.map(drop)
    }

    /// Waits until the front tab has loaded and its requests have ended, or for as long as that is worth.
    pub(crate) async fn settle(&self) {
        let begun = Instant::now();
        // By the time that this answers, the page has run what the action set off.
        let turn = json!({"expression": "new Promise((done) => setTimeout(done, 50))", "awaitPromise": true});
        let _ = timeout(SHORT, self.ask("Runtime.evaluate", turn)).await;
        let (mut quiet, mut loaded) = (0, Instant::now());
        while quiet < QUIET_TICKS && loaded.elapsed() < SHORT {
            if begun.elapsed() > LOADING {
                return self.state().notes.push("The page is still loading.".into());
            }
            sleep(TICK).await;
            let (is_loading, is_asking) = self.tab(|tab| (tab.is_loading, !tab.requests.is_empty()));
            quiet = if is_loading || is_asking { 0 } else { quiet + 1 };
            loaded = if is_loading { Instant::now() } else { loaded };
        }
    }

    /// Chromium's id of the node.
    fn node(&self, reference: &str) -> Result<u64> {
        let number = reference.strip_prefix('e').and_then(|number| number.parse::<u64>().ok());
        let found =
            self.tab(|tab| tab.references.iter().find(|(_, it)| Some(**it) == number).map(|(id, _)| *id));
        let reference = wire::text::clip(reference, 50);
        found.ok_or_else(|| {
            format!("this page has no {reference:?}; take a `ref` from a new browser_snapshot")
        })
    }

    /// Runs one of the functions above on a node.
    async fn apply(&self, node: u64, function: &str, text: &str) -> Result<String> {
        let found = self.ask("DOM.resolveNode", json!({"backendNodeId": node})).await?;
        let object = &found["object"]["objectId"];
        let call =
            json!({"objectId": object, "functionDeclaration": function, "arguments": [{"value": text}]});
        let answer = self.ask("Runtime.callFunctionOn", call).await?;
        self.tell("Runtime.releaseObject", json!({"objectId": object}));
        let said = &answer["result"]["value"];
        Ok(if said.is_string() { line(said, 200) } else { "it is no element".into() })
    }

    /// The middle of an element, once it is in sight, usable and no longer moving.
    pub(crate) async fn locate(&self, reference: &str) -> Result<(f64, f64)> {
        let (node, begun) = (self.node(reference)?, Instant::now());
        let (mut before, mut tries) = (None, 0);
        loop {
            let _ = self.ask("DOM.scrollIntoViewIfNeeded", json!({"backendNodeId": node})).await;
            let obstacle = self.apply(node, OBSTACLE, "").await?;
            let quads =
                self.ask("DOM.getContentQuads", json!({"backendNodeId": node})).await.unwrap_or_default();
            let point = quads["quads"].as_array().into_iter().flatten().find_map(middle);
            tries += 1;
            let is_late = tries > 2 && begun.elapsed() > SHORT;
            match point {
                Some(point) if obstacle.is_empty() && (is_late || before == Some(point)) => return Ok(point),
                _ if is_late && obstacle.is_empty() => return Err(format!("{reference} is not visible")),
                _ if is_late => return Err(format!("cannot click {reference}: {obstacle}")),
                _ => before = point,
            }
            sleep(TICK).await;
        }
    }

    pub(crate) async fn click(&self, (x, y): (f64, f64), times: u32) -> Result<()> {
        self.input("Input.dispatchMouseEvent", json!({"type": "mouseMoved", "x": x, "y": y})).await?;
        for count in 1..=times {
            for kind in ["mousePressed", "mouseReleased"] {
                let event = json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": count});
                self.input("Input.dispatchMouseEvent", event).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn fill(&self, reference: &str, text: &str) -> Result<()> {
        match self.apply(self.node(reference)?, FILL, text).await?.as_str() {
            "set" => Ok(()),
            "type" if text.is_empty() => self.press("Delete").await,
            "type" => self.input("Input.insertText", json!({"text": text})).await,
            obstacle => Err(format!("cannot type in {reference}: {obstacle}")),
        }
    }

    pub(crate) async fn press(&self, chord: &str) -> Result<()> {
        let key = Key::parse(chord)?;
        self.input("Input.dispatchKeyEvent", key.event(true)).await?;
        self.input("Input.dispatchKeyEvent", key.event(false)).await
    }

    /// A pop-up may close itself at the input, which has then arrived all the same.
    async fn input(&self, method: &str, event: Value) -> Result<()> {
        let session = self.tab(|tab| tab.session.clone());
        let sent = self.ask(method, event).await.map(drop);
        if self.tab(|tab| tab.session == session) { sent } else { Ok(()) }
    }
}

/// Of four corners that enclose something.
fn middle(quad: &Value) -> Option<(f64, f64)> {
    let (left, top, right, bottom) =
        (quad[0].as_f64()?, quad[1].as_f64()?, quad[4].as_f64()?, quad[5].as_f64()?);
    (left != right && top != bottom).then_some(((left + right) / 2.0, (top + bottom) / 2.0))
}
