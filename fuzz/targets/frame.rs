//! How streams are cut into messages: the frames of a link, lines of JSON-RPC, and server-sent events.

#![cfg_attr(fuzzing, no_main)]

#[allow(dead_code)]
#[path = "../../hosts/mcp-host/src/remote/events.rs"]
mod events;

use quiver_fuzz::{Trickle, block_on, pieces, trickling_socket, with_body};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use wire::{
    json::Object,
    lines::{Line, Lines, Outline},
    link::{self, Descriptors},
};

quiver_fuzz::target!(check);

fn check(data: &[u8]) {
    match data.split_first() {
        Some((b'F', stream)) => block_on(frames(stream)),
        Some((b'J', stream)) => block_on(lines(stream)),
        Some((b'E', stream)) => assert_eq!(block_on(sent(&[stream])), block_on(sent(&pieces(stream)))),
        Some((b'U', bytes)) => header::<wire::host::Up>(bytes),
        Some((b'R', bytes)) => header::<wire::control::Request>(bytes),
        Some((b'O', bytes)) => header::<wire::fetch::Order>(bytes),
        Some((b'N', bytes)) => header::<(u64, wire::fetch::News)>(bytes),
        _ => {}
    }
}

/// A header that was read can be passed on, and stays the same.
fn header<H: Serialize + DeserializeOwned>(bytes: &[u8]) {
    let Ok(read) = postcard::from_bytes::<H>(bytes) else { return };
    let written = postcard::to_stdvec(&read).unwrap();
    assert_eq!(postcard::to_stdvec(&postcard::from_bytes::<H>(&written).unwrap()).unwrap(), written);
}

/// However the bytes arrive, the reader finds the frames that the layout describes, and then says how they ended.
async fn frames(stream: &[u8]) {
    let (socket, write) = trickling_socket(stream);
    let read = async {
        let (mut reader, _writer) = link::split::<String, ()>(socket, Descriptors::Refuse).unwrap();
        let mut rest = stream;
        while let Some((header, payload)) = take_frame(&mut rest) {
            let frame = reader.next().await.unwrap().unwrap();
            assert_eq!((frame.header, &frame.payload[..], frame.descriptors.len()), (header, payload, 0));
        }
        let end = reader.next().await;
        assert!(if rest.is_empty() { matches!(end, Ok(None)) } else { end.is_err() }, "{end:?}");
    };
    tokio::join!(write, read);
}

fn take_frame<'a>(stream: &mut &'a [u8]) -> Option<(String, &'a [u8])> {
    let (header_length, rest) = stream.split_first_chunk()?;
    let (payload_length, rest) = rest.split_first_chunk()?;
    let (header, rest) =
        rest.strip_prefix(&[0])?.split_at_checked(u32::from_le_bytes(*header_length) as usize)?;
    let (payload, rest) = rest.split_at_checked(u32::from_le_bytes(*payload_length) as usize)?;
    let header = postcard::from_bytes(header).ok()?;
    *stream = rest;
    Some((header, payload))
}

async fn lines(stream: &[u8]) {
    let mut reader = Lines::new(Trickle::new(stream));
    for wanted in stream.split_inclusive(|byte| *byte == b'\n') {
        let Ok(Some(Line::Whole(line))) = reader.next().await else { panic!("a line is lost") };
        assert_eq!(line, wanted.strip_suffix(b"\n").unwrap_or(wanted));
        message(&line);
    }
    assert!(matches!(reader.next().await, Ok(None)));
}

/// What the relay sees in raw JSON, and makes of it, is what a whole parser would.
fn message(line: &[u8]) {
    let (mut outline, object) = (Outline::default(), Object::from_bytes(line));
    pieces(line).into_iter().for_each(|piece| outline.feed(piece));
    let Ok(value) = serde_json::from_slice::<Value>(line) else { return };
    assert_eq!(object.is_some(), value.is_object());
    let (Some(object), Value::Object(members)) = (object, value) else { return };
    let parsed = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    for (name, value) in members.iter().take(8) {
        assert_eq!(object.get(name).map_or(Value::Null, parsed), *value, "{name:?}");
        let mut changed = members.clone();
        changed.insert(name.clone(), 7.into());
        assert_eq!(parsed(&object.replace(name, Some("7"))), Value::Object(changed.clone()));
        changed.remove(name);
        assert_eq!(parsed(&object.replace(name, None)), Value::Object(changed));
    }
    // An outline knows keys only in their plain spelling, and ids that are short and flat.
    if object.members().iter().all(|(key, _)| !key.contains('\\')) {
        assert_eq!(outline.is_reply, members.contains_key("result") || members.contains_key("error"));
        if object.get("id").is_none_or(|id| id.len() < 200 && !id.starts_with(['{', '['])) {
            assert_eq!(outline.id.as_ref(), members.get("id"));
        }
    }
}

async fn sent(chunks: &[&[u8]]) -> (Vec<events::Event>, Option<String>) {
    with_body(chunks, async |body| {
        let (mut reader, mut all) = (events::Events::new(body, events::Place::default()), Vec::new());
        while let Some(event) = reader.next().await.unwrap() {
            all.push(event);
        }
        (all, reader.place().id)
    })
    .await
}
