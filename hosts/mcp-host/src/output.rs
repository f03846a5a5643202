//! Sorts what the server writes: replies, notices, requests and stray text.

use std::{
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use tokio::net::unix::pipe;
use wire::{
    host::Up,
    json::{self, Object},
    lines::{Line, Lines, Outline, over_limit},
    link::{Frame, Sender},
    quota::Quota,
};

use crate::{
    remote::{FAIL, KEEP},
    server::{Reply, Server, describe, excerpt},
};

const REMARKS: (u32, Duration) = (10, Duration::from_secs(10));
const PROGRESS_BYTES: usize = 64 << 10;
/// After this much output that answers no request, reading pauses, so that a flood never holds a core for long.
const FLOOD_BYTES: usize = 16 << 10;
const FLOOD_PAUSE: Duration = Duration::from_millis(1);
/// The least that a line counts for.
const LINE_COST: usize = 256;

enum Heard {
    Reply,
    Other,
    Remark(String),
    /// From our own bridge to a remote server. Any other program could harm only its own card with it.
    ForKernel(Frame<Up>),
}

/// Reads until the output ends.
pub(crate) async fn read(server: &Arc<Server>, output: pipe::Receiver, up: &Sender<Up>) -> io::Result<()> {
    let mut lines = Lines::new(output);
    let mut remarks = Quota::new(REMARKS.0, REMARKS.1);
    let mut unasked = 0;
    while let Some(line) = lines.next().await? {
        let (heard, length) = match line {
            Line::Whole(line) => (hear_line(server, &line), line.len()),
            Line::TooLong(outline) => (too_long(server, &outline), FLOOD_BYTES),
        };
        match heard {
            Heard::Reply => continue,
            Heard::Other => {}
            Heard::ForKernel(frame) => _ = up.send(frame).await,
            Heard::Remark(remark) => {
                if let Some(remark) = remarks.admit(Instant::now(), || remark) {
                    let _ = up.send(Up::Remark(remark).into()).await;
                }
            }
        }
        unasked += length.max(LINE_COST);
        if unasked >= FLOOD_BYTES {
            unasked = 0;
            tokio::time::sleep(FLOOD_PAUSE).await;
        }
    }
    Ok(())
}

fn hear_line(server: &Arc<Server>, line: &Bytes) -> Heard {
    if line.trim_ascii().is_empty() {
        return Heard::Other;
    }
    if let Some(message) = Object::from_bytes(line) {
        return hear(server, line, &message);
    }
    if let Some(batch) = str::from_utf8(line).ok().and_then(json::items) {
        let heard = batch.into_iter().filter_map(Object::parse).map(|message| hear(server, line, &message));
        return heard.reduce(|_, last| last).unwrap_or_else(|| stray(line));
    }
    if let Some(frame) = str::from_utf8(line).ok().and_then(for_kernel) {
        return Heard::ForKernel(frame);
    }
    let mut outline = Outline::default();
    outline.feed(line);
    fail(server, &outline, "the server's reply is not valid JSON in UTF-8");
    stray(line)
}

fn for_kernel(line: &str) -> Option<Frame<Up>> {
    if let Some(reason) = line.strip_prefix(FAIL) {
        return Some(Up::Fail { reason: reason.into(), retry: false }.into());
    }
    let (name, value) = line.strip_prefix(KEEP)?.split_once(' ')?;
    Some(Frame::new(Up::Keep(name.into()), value.to_owned()))
}

fn too_long(server: &Server, outline: &Outline) -> Heard {
    fail(server, outline, &format!("{}; ask it for less", over_limit("the server's reply")));
    Heard::Remark(over_limit("a line of its output"))
}

/// Fails the request that an unusable line was the reply to.
fn fail(server: &Server, outline: &Outline, why: &str) {
    if let Some(id) = outline.id.as_ref().and_then(|id| our_id(&id.to_string())).filter(|_| outline.is_reply)
    {
        server.settle(id, Reply::Broken(why.into()));
    }
}

fn stray(line: &[u8]) -> Heard {
    let start = String::from_utf8_lossy(&line[..line.len().min(1024)]);
    Heard::Remark(format!("skipped output that is not MCP: {}", excerpt(start.trim_end())))
}

/// Some servers send a number back as a string.
fn our_id(id: &str) -> Option<u64> {
    id.trim_matches('"').parse().ok()
}

fn hear(server: &Arc<Server>, line: &Bytes, message: &Object<'_>) -> Heard {
    match (message.string("method").as_deref(), message.get("id")) {
        (Some(method), Some(id)) if id.len() <= LINE_COST => server.answer(answer(method, id)),
        (Some("notifications/tools/list_changed"), _) => server.changed.notify_one(),
        (Some("notifications/progress"), _) => {
            if let Some(params) = message.get("params").filter(|params| params.len() <= PROGRESS_BYTES)
                && let Some(params) = Object::parse(params)
                && let Some(id) = params.get("progressToken").and_then(our_id)
            {
                server.progress(id, || params.replace("progressToken", None).into());
            }
        }
        (Some(_), _) if message.get("jsonrpc").is_some() => {}
        (None, Some(id)) => {
            let part = |text: &str| line.slice_ref(text.as_bytes());
            let reply = match (message.get("result"), message.get("error")) {
                (_, Some(error)) if error.starts_with('{') => Reply::Error(part(error)),
                (Some(result), None) if result.starts_with('{') => Reply::Result(part(result)),
                _ if message.get("jsonrpc").is_none() => return stray(line),
                _ => Reply::Broken("the server's reply has no result object and no error object".into()),
            };
            if our_id(id).is_some_and(|id| server.settle(id, reply)) {
                return Heard::Reply;
            }
        }
        _ => {
            let error = message.get("error").filter(|_| message.get("jsonrpc").is_some());
            let remark = |error: &str| Heard::Remark(format!("it reported: {}", describe(error.as_bytes())));
            return error.map_or_else(|| stray(line), remark);
        }
    }
    Heard::Other
}

/// A request from a shared server does not say which agent it is for, so only `ping` is served.
fn answer(method: &str, id: &str) -> String {
    let outcome = match method {
        "ping" => r#""result":{}"#,
        _ => r#""error":{"code":-32601,"message":"Quiver offers no sampling, roots or elicitation"}"#,
    };
    format!(r#"{{"jsonrpc":"2.0","id":{id},{outcome}}}"#)
}
