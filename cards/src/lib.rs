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
    serde_json::from_slice(arguments).map_err(|error| format!("the arguments do not fit {tool}: {error}"))
}
