//! The driver of one Chromium.
//!
//! It speaks the DevTools protocol over the program's two pipes. All that arrives on them is a stranger's:
//! Chromium runs without its own sandbox, so a page that breaks in can write anything there.

#![forbid(unsafe_code)]

mod act;
mod address;
mod browser;
mod devtools;
mod events;
mod keys;
mod launch;
mod snapshot;
mod tools;
mod view;

use std::{collections::HashMap, io, sync::Arc};

pub use launch::{OWN_SANDBOX, kind};
use tokio::task::AbortHandle;
use wire::{
    host::{Channel, Down, Outcome, Stream, Up},
    ids::CallId,
    link::Frame,
    mutex::lock,
};

use crate::{browser::Browser, devtools::DevTools};

/// The error is a sentence for the agent or the user.
type Result<T> = std::result::Result<T, String>;

/// Runs until the kernel closes the link. Nothing in this loop waits for Chromium.
pub async fn run() -> io::Result<()> {
    let (mut link, up) = wire::host::connect()?;
    let Some(Frame { header: Down::Start(start), .. }) = link.next().await? else { return Ok(()) };
    let mut browser: Option<Arc<Browser>> = None;
    let mut calls: HashMap<CallId, AbortHandle> = HashMap::new();
    while let Some(Frame { header, payload, mut descriptors }) = link.next().await? {
        calls.retain(|_, task| !task.is_finished());
        match (header, browser.clone()) {
            (Down::Give(Channel::Pipes), None) => {
                let (devtools, output) = DevTools::open(descriptors)?;
                let opened = browser.insert(Arc::new(Browser::new(devtools, &start.memo))).clone();
                tokio::spawn(opened.run(output, up.clone()));
            }
            (Down::Give(Channel::Stream(Stream::View)), Some(browser)) => {
                descriptors.pop().map(|socket| tokio::spawn(view::serve(browser, socket)));
            }
            (Down::Call { id, tool, .. }, Some(browser)) => {
                let up = up.clone();
                let task = tokio::spawn(async move {
                    let answer = tools::call(&browser, &tool, &payload).await;
                    let (outcome, text) = answer.unwrap_or_else(|reason| (Outcome::Failed, reason));
                    let _ = up.send(Frame::new(Up::Reply { id, outcome }, text)).await;
                });
                calls.insert(id, task.abort_handle());
            }
            (Down::Cancel { id }, _) => calls.remove(&id).iter().for_each(AbortHandle::abort),
            _ => {}
        }
    }
    Ok(())
}

/// A page's words as one short line, or nothing if the value is no string.
fn line(value: &serde_json::Value, bytes: usize) -> String {
    let words: Vec<_> = value.as_str().unwrap_or_default().split_whitespace().take(bytes).collect();
    wire::text::clip(&words.join(" "), bytes).into_owned()
}
