//! The programs that the matrix needs: a process to aim at, and the least that lets a card become ready.

use std::io::{self, BufRead};

use rustix::process::{PTracer, set_ptracer};
use serde_json::{Value, json};

use crate::{Result, output};

/// Says where a byte of its memory is, and waits for the end of its input.
pub(super) fn bystander() -> Result<()> {
    static BYTE: u8 = 1;
    // Yama would keep a sibling from tracing it even outside. The call fails where there is no Yama.
    let _ = set_ptracer(PTracer::Any);
    output::line((&raw const BYTE).addr());
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}

/// An MCP server without tools.
pub(super) fn server() -> Result<()> {
    answer(b'\n', |request| {
        let result = json!({
            "protocolVersion": request["params"]["protocolVersion"],
            "capabilities": {},
            "serverInfo": {"name": "stand-in", "version": "1"},
        });
        vec![json!({"jsonrpc": "2.0", "id": request["id"], "result": result})]
    })
}

/// A Chromium with one empty tab.
pub(super) fn browser() -> Result<()> {
    answer(0, |request| {
        let mut messages = Vec::new();
        if request["method"] == "Target.setAutoAttach" && request["sessionId"].is_null() {
            let tab = json!({"sessionId": "tab", "targetInfo": {"targetId": "tab", "url": "about:blank"}});
            messages.push(json!({"method": "Target.attachedToTarget", "params": tab}));
        }
        messages.push(json!({"id": request["id"], "result": {}}));
        messages
    })
}

fn answer(end: u8, reply: impl Fn(&Value) -> Vec<Value>) -> Result<()> {
    for message in io::stdin().lock().split(end) {
        let request: Value = serde_json::from_slice(&message?)?;
        for message in reply(&request).iter().filter(|_| !request["id"].is_null()) {
            output::write(&[message.to_string().as_bytes(), &[end]].concat());
        }
    }
    Ok(())
}
