//! The stream between a card's host and a page. The host only frames it: dom_frame.js fuzzes the page's side.

#![cfg_attr(fuzzing, no_main)]

#[allow(dead_code)]
#[path = "../../hosts/card-host/src/views.rs"]
mod views;

use std::{collections::BTreeMap, future::poll_fn, io::Read, os::unix::net::UnixStream};

use card_host::protocol;
use quiver_fuzz::{block_on, trickling_socket};
use serde_json::{Value, value::RawValue};
use views::{Heard, Views};

quiver_fuzz::target!(check);

fn check(data: &[u8]) {
    match data.split_first() {
        Some((b'L', lines)) => {
            let framed = |line: &[u8]| [&(line.len() as u32).to_le_bytes(), line].concat();
            block_on(from_page(&lines.split(|byte| *byte == b'\n').flat_map(framed).collect::<Vec<_>>()));
        }
        Some((b'D', ops)) => block_on(async { to_page(&String::from_utf8_lossy(ops)) }),
        _ => block_on(from_page(data)),
    }
}

/// However the bytes arrive, each message is heard once, as what it is, until one is bad. Then the view is closed.
async fn from_page(stream: &[u8]) {
    let (socket, write) = trickling_socket(stream);
    let read = async {
        let (mut views, mut all) = (Views::default(), Vec::new());
        views.add(socket).unwrap();
        loop {
            poll_fn(|cx| views.poll(cx)).await;
            for heard in views.take() {
                match heard {
                    Heard::App(_, message) => all.push(("app", message.to_string())),
                    Heard::Input(_, json) => all.push(("input", json)),
                    Heard::Closed(_) => return all,
                }
            }
        }
    };
    let (mut wanted, mut rest) = (Vec::new(), stream);
    while let Some(messages) = take_message(&mut rest) {
        wanted.extend(messages);
    }
    assert_eq!(tokio::join!(write, read).1, wanted);
}

fn take_message(stream: &mut &[u8]) -> Option<Vec<(&'static str, String)>> {
    let length = u32::from_le_bytes(stream.split_off(..4)?.try_into().ok()?);
    let fields: BTreeMap<&str, &RawValue> =
        serde_json::from_slice(stream.split_off(..length as usize)?).ok()?;
    let app = fields.get("app").map(|json| serde_json::from_str::<Value>(json.get())).transpose().ok()?;
    let input = fields.get("input").map(|json| ("input", json.get().into()));
    Some(app.map(|message| ("app", message.to_string())).into_iter().chain(input).collect())
}

/// Whatever a script draws is one message, and starts as only those for the frame do.
fn to_page(ops: &str) {
    let ((near, mut far), mut views, mut sent) = (UnixStream::pair().unwrap(), Views::default(), Vec::new());
    views.add(near.into()).unwrap();
    views.draw(1, ops);
    drop(views);
    far.read_to_end(&mut sent).unwrap();
    let (length, message) = sent.split_first_chunk().unwrap();
    assert_eq!(u32::from_le_bytes(*length) as usize, message.len());
    assert_eq!(message, format!(r#"{{"ops":{ops}}}"#).as_bytes());
}
