//! The tools that an arrow to an agent gives.

use std::{num::NonZeroUsize, time::Duration};

use serde::Deserialize;
use serde_json::json;
use wire::kind::BuiltinTool;

use super::prompt::Prompt;

/// How long another agent's call waits. The user's waits until it is cancelled.
const USUAL_SECONDS: f64 = 120.0;
const MOST_SECONDS: f64 = 3600.0;

pub(super) fn definitions() -> Vec<BuiltinTool> {
    let about = format!("How long to wait. The default is {USUAL_SECONDS}, and the most is {MOST_SECONDS}.");
    let timeout = json!({"type": "number", "description": about});
    vec![
        BuiltinTool::new(
            "agent_send",
            true,
            "Gives a connected agent a prompt, once it is free, and returns when the prompt is submitted. If that \
             is not possible in time, the prompt is withdrawn and you are told why. It cannot answer a question \
             that the agent has asked the user.",
            json!({
                "text": {"type": "string", "description": "The prompt. The agent knows nothing of your conversation."},
                "wait": {"type": "boolean", "description": "Also wait for its answer, as agent_wait does."},
                "timeout_seconds": timeout,
            }),
            &["text"],
        ),
        BuiltinTool::new(
            "agent_read",
            false,
            "Returns a connected agent's status (working, needs-input, finished or idle), its question or last \
             answer, and its screen.",
            crate::terminal::lines_argument(),
            &[],
        ),
        BuiltinTool::new(
            "agent_wait",
            false,
            "Waits until a connected agent has ended its turn or needs the user, and returns its status and its \
             answer or question. At the timeout the status is still working, and you can call it again.",
            json!({"timeout_seconds": timeout}),
            &[],
        ),
    ]
}

pub(super) enum Request {
    Send { prompt: Prompt, wait: bool, timeout: Option<Duration>, submit: bool, when_busy: Option<Busy> },
    Read { lines: Option<usize>, structured: bool },
    Wait { timeout: Option<Duration> },
}

/// For a caller that wants to know at once that its prompt cannot be typed now.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Busy {
    /// It is told so as progress.
    Queue,
    Fail,
}

#[derive(Deserialize)]
struct Arguments {
    #[serde(alias = "prompt")]
    text: Option<String>,
    wait: Option<bool>,
    timeout_seconds: Option<f64>,
    lines: Option<NonZeroUsize>,
    /// This and the rest are for community cards, and are not offered to models.
    submit: Option<bool>,
    when_busy: Option<Busy>,
    structured: Option<bool>,
}

pub(super) fn parse(tool: &str, arguments: &[u8], by_user: bool) -> Result<Request, String> {
    let given: Arguments = serde_json::from_slice(arguments)
        .map_err(|error| format!("The arguments do not fit {tool}: {error}."))?;
    let seconds = given.timeout_seconds.or((!by_user).then_some(USUAL_SECONDS));
    if seconds.is_some_and(|seconds| !(0.0..=MOST_SECONDS).contains(&seconds)) {
        return Err(format!("The timeout must be between 0 and {MOST_SECONDS} seconds."));
    }
    let timeout = seconds.map(Duration::from_secs_f64);
    Ok(match tool {
        "agent_send" => {
            let text = given.text.ok_or("agent_send needs `text`.")?;
            let prompt = Prompt::new(&text, by_user).map_err(|why| not_sent(&why))?;
            let (wait, submit) = (given.wait == Some(true), given.submit != Some(false));
            Request::Send { prompt, wait, timeout, submit, when_busy: given.when_busy }
        }
        "agent_read" => {
            Request::Read { lines: given.lines.map(Into::into), structured: given.structured == Some(true) }
        }
        "agent_wait" => Request::Wait { timeout },
        _ => return Err(format!("An agent has no tool {tool}.")),
    })
}

pub(super) fn not_sent(why: &str) -> String {
    format!("The prompt was not sent: {why}.")
}
