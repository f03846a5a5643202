//! `quiver gate`: a CLI's hook runs this before the CLI uses its own shell or web tool.

use std::process::ExitCode;

use agent_host::{
    OWN_TOOL_REFUSAL,
    agent::{GATE_EVENT, HOOK_PATH},
};

use crate::output;

/// The status with which a hook blocks a tool. Its standard error then goes to the model.
const BLOCK: u8 = 2;

pub(crate) fn run() -> ExitCode {
    match super::post(&format!("{HOOK_PATH}{GATE_EVENT}"), "{}") {
        // Some CLIs take anything but a JSON object for a refusal.
        Ok(body) if !body.contains(OWN_TOOL_REFUSAL) => output::line("{}"),
        refused => {
            output::warn(refused.map_or_else(|error| error.to_string(), |_| OWN_TOOL_REFUSAL.into()));
            return ExitCode::from(BLOCK);
        }
    }
    ExitCode::SUCCESS
}
