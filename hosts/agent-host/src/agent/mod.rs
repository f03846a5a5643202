//! Agent cards: a CLI on a terminal, with a status and a queue of prompts.

mod deeds;
mod delivery;
mod desk;
mod draft;
mod hooks;
mod keys;
mod memo;
mod prompt;
mod runtime;
pub mod setup;
mod startup;
mod status;
mod tools;

use wire::{
    grant,
    kind::{Console, Gift, Guard, Kind, Prepare, Role, Runs, Tools},
    plan::{Plan, TOKEN_VARIABLE, URL_VARIABLE},
};

pub(crate) use self::runtime::Agent;
pub use self::{memo::Memo, setup::Setup};

/// Quiver's own program, inside every sandbox. A CLI's hook runs it as `quiver hook EVENT [JSON]`.
pub const PROGRAM: &str = "/run/quiver/bin/quiver";
/// Under [`wire::plan::FILES`]: the endpoint's URL and token, a line each, for a CLI that withholds variables.
pub const ENDPOINT_FILE: &str = "endpoint";

/// A hook's JSON is posted to this path of the endpoint, followed by its event.
pub const HOOK_PATH: &str = "/hook/";
/// This event is refused in canvas mode. `quiver gate` posts it before a CLI uses its own shell or web tool.
pub const GATE_EVENT: &str = "gate";
pub const HOOK_BYTES: usize = 1 << 20;
/// A question or an answer in a hook.
pub const HOOK_TEXT_BYTES: usize = 64 << 10;

/// `prepare` must call [`equip`].
pub fn kind(prepare: Prepare) -> Kind {
    Kind {
        name: "agent",
        runs: Runs::Host { role: Role::Agent, console: Console::Terminal, prepare: Some(prepare) },
        gives: Some(Gift::Tools),
        takes: &[Gift::Tools, Gift::Folder, Gift::Site, Gift::Key],
        tools: Tools::Builtin(tools::definitions()),
        toolchains: true,
        guard: Some(Guard {
            see: grant::AGENTS_READ,
            read: grant::AGENTS_OUTPUT,
            write: grant::AGENTS_PROMPT,
        }),
        load: None,
    }
}

/// Adds what `quiver hook` and `quiver tool` need inside an agent's sandbox.
pub fn equip(plan: &mut Plan) {
    if let (Some(url), Some(token)) = (plan.env.get(URL_VARIABLE), plan.env.get(TOKEN_VARIABLE)) {
        plan.files.insert(ENDPOINT_FILE.into(), format!("{url}\n{token}\n"));
    }
    let folder = PROGRAM.trim_end_matches("/quiver");
    let path = plan.env.entry("PATH".into()).or_default();
    *path = if path.is_empty() { folder.into() } else { format!("{folder}:{path}") };
}
