//! A card's console: its latest lines, and the user's reading of them.

use std::collections::VecDeque;

use serde_json::{Value, json};
use wire::{ids::CallId, text::clip};

use super::{
    Protocol,
    calls::Incoming,
    envelope::Request,
    error::{Answer, Reply},
};

const CONSOLE_LINES: usize = 200;
const LINE_BYTES: usize = 8000;

#[derive(Default)]
pub(super) struct Console {
    lines: VecDeque<Value>,
    last_line: u64,
    /// The user's calls that wait for a line after this one.
    pub(super) readers: Vec<(CallId, u64)>,
}

impl Protocol {
    pub(super) fn log(&mut self, request: &Request) -> Answer {
        self.write_console(request.text("level"), request.text("message"));
        Ok(Reply::Done)
    }

    pub(super) fn write_console(&mut self, level: &str, text: &str) {
        let Console { lines, last_line, .. } = &mut self.console;
        *last_line += 1;
        lines.push_back(json!({"seq": last_line, "level": level, "text": clip(text, LINE_BYTES)}));
        lines.drain(..lines.len().saturating_sub(CONSOLE_LINES));
        self.read_console();
    }

    pub(super) fn on_user_console(&mut self, call: &Incoming) {
        let after = serde_json::from_slice::<Value>(&call.arguments).ok().and_then(|it| it["after"].as_u64());
        // A number from the future is from before a restart.
        self.console
            .readers
            .push((call.id, after.filter(|after| *after <= self.console.last_line).unwrap_or(0)));
        self.read_console();
    }

    fn read_console(&mut self) {
        let last = self.console.last_line;
        for (id, after) in self.console.readers.extract_if(.., |(_, after)| *after < last).collect::<Vec<_>>()
        {
            let lines: Vec<_> =
                self.console.lines.iter().filter(|line| line["seq"].as_u64() > Some(after)).collect();
            self.reply(id, Ok(json!(lines).to_string()));
        }
    }
}
