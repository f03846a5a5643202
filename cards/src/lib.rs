//! The built-in cards. A new kind is one module here and one line in [`kinds`].

#![forbid(unsafe_code)]

mod board;
pub mod command;
mod kanban;
pub mod key;
mod merge;
mod note;
pub mod skill;
mod sticky;
mod todo;

use serde::de::DeserializeOwned;
use wire::{
    grant::CARDS_CONNECTED,
    kind::{BuiltinTool, Gift, Guard, Kind, Plugin, Runs, Tools},
};

/// Values in the arguments of one call. A parsed value takes many times the room of its text, in the kernel.
const VALUES: usize = 10_000;

pub fn kinds() -> Vec<Kind> {
    vec![
        note::kind(),
        todo::kind(),
        kanban::kind(),
        sticky::kind(),
        resource("folder", Gift::Folder),
        resource("site", Gift::Site),
        key::kind(),
        command::kind(),
    ]
}

/// A card that is its stored state, and tools to read and change it.
fn plugin(name: &'static str, answer: Plugin, tools: Vec<BuiltinTool>) -> Kind {
    let guard = Some(Guard { see: CARDS_CONNECTED, read: CARDS_CONNECTED, write: CARDS_CONNECTED });
    Kind { runs: Runs::Plugin(answer), tools: Tools::Builtin(tools), guard, ..resource(name, Gift::Tools) }
}

/// A card that only names something. What an arrow to it gives is enforced outside the kernel.
fn resource(name: &'static str, gift: Gift) -> Kind {
    Kind { gives: Some(gift), ..Kind::named(name) }
}

fn parse<T: DeserializeOwned>(tool: &str, arguments: &[u8]) -> Result<T, String> {
    // Most long arguments are one text, which the quick count clears.
    if arguments.iter().filter(|byte| **byte == b',').count() >= VALUES && commas(arguments) >= VALUES {
        return Err(format!(
            "the arguments of {tool} hold more than {VALUES} values, so nothing was changed"
        ));
    }
    serde_json::from_slice(arguments).map_err(|error| format!("the arguments do not fit {tool}: {error}"))
}

/// The commas outside strings.
fn commas(json: &[u8]) -> usize {
    let (mut count, mut quoted, mut escaped) = (0, false, false);
    for byte in json {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => quoted = !quoted,
            b',' if !quoted => count += 1,
            _ => {}
        }
    }
    count
}
