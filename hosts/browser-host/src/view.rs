//! One viewer. It is sent pictures as JPEG and [`Shown`](crate::browser::Shown) as JSON, and sends [`Input`].

use std::{io, os::fd::OwnedFd, sync::Arc};

use serde::Deserialize;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, BufReader},
    net::{
        UnixStream,
        unix::{OwnedReadHalf, OwnedWriteHalf},
    },
    task::JoinSet,
};

use crate::{act::Step, browser::Browser, keys::Key};

const INPUT_BYTES: u32 = 1 << 20;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Input {
    Size {
        width: u32,
        height: u32,
    },
    Go {
        url: String,
    },
    Step {
        step: Step,
    },
    Mouse {
        what: String,
        x: f64,
        y: f64,
        button: String,
        buttons: u8,
        count: u8,
        modifiers: u8,
    },
    Wheel {
        x: f64,
        y: f64,
        across: f64,
        down: f64,
    },
    Key {
        key: Key,
        down: bool,
    },
    /// Pasted, or finished in an input method.
    Text {
        text: String,
    },
    /// What an input method has so far.
    Composing {
        text: String,
    },
    Answer {
        accept: bool,
        text: String,
    },
    Seen,
}

pub(crate) async fn serve(browser: Arc<Browser>, socket: OwnedFd) -> io::Result<()> {
    let socket = std::os::unix::net::UnixStream::from(socket);
    socket.set_nonblocking(true)?;
    let (reader, writer) = UnixStream::from_std(socket)?.into_split();
    browser.state().viewers += 1;
    browser.present();
    let ended =
        tokio::select! { ended = listen(&browser, reader) => ended, ended = show(&browser, writer) => ended };
    browser.state().viewers -= 1;
    if browser.state().viewers == 0 {
        browser.answer_dialog(false, "");
        browser.picture.send_replace(Default::default());
        browser.present();
    }
    ended
}

/// A slow viewer skips pictures, and Chromium draws the next only when some viewer has taken the last.
async fn show(browser: &Browser, mut writer: OwnedWriteHalf) -> io::Result<()> {
    let (mut shown, mut picture) = (browser.shown.subscribe(), browser.picture.subscribe());
    shown.mark_changed();
    picture.mark_changed();
    loop {
        let message = tokio::select! {
            _ = shown.changed() => serde_json::to_vec(&*shown.borrow_and_update())?.into(),
            _ = picture.changed() => picture.borrow_and_update().clone(),
        };
        if !message.is_empty() {
            writer.write_u32_le(message.len() as u32).await?;
            writer.write_all(&message).await?;
        }
        for (session, number) in std::mem::take(&mut browser.state().untaken) {
            browser.devtools.tell(&session, "Page.screencastFrameAck", json!({"sessionId": number}));
        }
    }
}

async fn listen(browser: &Arc<Browser>, reader: OwnedReadHalf) -> io::Result<()> {
    let (mut reader, mut journeys) = (BufReader::new(reader), JoinSet::new());
    loop {
        let length = reader.read_u32_le().await?;
        let mut message = (&mut reader).take(length.into());
        if length > INPUT_BYTES {
            tokio::io::copy(&mut message, &mut tokio::io::sink()).await?;
            let notice =
                format!("Nothing was pasted: the limit is {}.", wire::text::size(INPUT_BYTES.into()));
            browser.shown.send_modify(|shown| shown.notice = Some(notice));
            continue;
        }
        let mut bytes = Vec::new();
        message.read_to_end(&mut bytes).await?;
        while journeys.try_join_next().is_some() {}
        match serde_json::from_slice(&bytes) {
            Ok(input @ (Input::Go { .. } | Input::Step { .. })) => {
                _ = journeys.spawn(travel(browser.clone(), input))
            }
            Ok(input) => obey(browser, input),
            Err(_) => {}
        }
    }
}

async fn travel(browser: Arc<Browser>, input: Input) {
    browser.answer_dialog(false, "");
    let arrived = match input {
        Input::Go { url } => browser.navigate(&url).await,
        Input::Step { step } => browser.step(step).await,
        _ => Ok(()),
    };
    if let Err(reason) = arrived {
        browser.shown.send_modify(|shown| shown.notice = Some(reason));
    }
}

/// Nothing waits for the page, which may be showing a dialog.
fn obey(browser: &Browser, input: Input) {
    match input {
        Input::Size { width, height } => {
            browser.state().size = (width.clamp(200, 2560), height.clamp(100, 1600));
            browser.present();
        }
        Input::Mouse { what, x, y, button, buttons, count, modifiers } => browser.tell(
            "Input.dispatchMouseEvent",
            json!({
                "type": what, "x": x, "y": y, "button": button, "buttons": buttons,
                "clickCount": count, "modifiers": modifiers,
            }),
        ),
        Input::Wheel { x, y, across, down } => {
            let event = json!({"type": "mouseWheel", "x": x, "y": y, "deltaX": across, "deltaY": down});
            browser.tell("Input.dispatchMouseEvent", event);
        }
        Input::Key { key, down } => browser.tell("Input.dispatchKeyEvent", key.event(down)),
        Input::Text { text } => browser.tell("Input.insertText", json!({"text": text})),
        Input::Composing { text } => {
            let end = text.encode_utf16().count();
            browser.tell(
                "Input.imeSetComposition",
                json!({"text": text, "selectionStart": end, "selectionEnd": end}),
            );
        }
        Input::Answer { accept, text } => browser.answer_dialog(accept, &text),
        Input::Seen => browser.shown.send_modify(|shown| shown.notice = None),
        Input::Go { .. } | Input::Step { .. } => {}
    }
}
