//! What the host must know of a CLI. An adapter holds it as a TOML table, and the host gets it as JSON.
//!
//! ```toml
//! session = "session_id"
//! questions = ["Do you trust this folder?"]
//! ready = { tools = true }
//! hooks = [
//!   { event = "UserPromptSubmit", means = "submitted" },
//!   { event = "PostToolUse", means = "working" },
//!   { event = "PermissionRequest", means = "needs-input", text = "Allow {tool_name}? {tool_input.command}" },
//!   { event = "Notification", when = { notification_type = "idle_prompt" }, means = "idle" },
//!   { event = "Stop", means = "finished", text = "{last_assistant_message}" },
//! ]
//! ```
//!
//! A path names a value in a hook's JSON, with a dot between steps: `tool_input.questions.0.question`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use super::deeds::Deeds;

/// The user's keys wait this out.
const LONGEST_PAUSE_MS: u64 = 20_000;

/// The default fits any command: no hooks, so status comes from output and silence.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Setup {
    /// What `quiver hook EVENT` means. The first rule that fits counts, and a hook that fits none is ignored.
    pub hooks: Vec<Rule>,
    /// The path of the conversation's id in the JSON of hooks.
    pub session: Option<String>,
    /// While one of these is on the screen, the CLI is asking something that no hook tells of.
    pub questions: Vec<String>,
    pub ready: Ready,
    pub submit: Submit,
    /// Offer `quiver_list_tools` and `quiver_call_tool`, because the CLI lists its tools only once.
    pub tool_pair: bool,
    pub deeds: Deeds,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub event: String,
    /// The rule fits only if each of these paths holds this value, or one of this list of values.
    #[serde(default)]
    pub when: BTreeMap<String, Value>,
    pub means: Meaning,
    /// The question of `needs-input`, or the answer of `finished`. Each `{path}` becomes its value, or nothing.
    #[serde(default)]
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Meaning {
    /// The CLI is up. See [`Ready::hook`].
    Started,
    /// It took a prompt, and works on it. With such a rule, a prompt counts as delivered only on this hook.
    Submitted,
    /// A turn goes on, so any question has been answered.
    Working,
    NeedsInput,
    /// The turn is over. Without such a rule, silence ends a turn.
    Finished,
    /// It is at its prompt with no answer to show, as after an interruption.
    Idle,
    /// Nothing. This keeps later rules from fitting.
    Nothing,
}

/// What the first prompt waits for. It also waits until the CLI has drawn something and paused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ready {
    /// The CLI's `tools/list`. Leave it off for a CLI that lists tools only once it has a prompt.
    pub tools: bool,
    /// A hook that means `started`, `finished` or `idle`.
    pub hook: bool,
    /// This text on the screen.
    pub text: Option<String>,
}

/// How a prompt is typed. It is a bracketed paste if the CLI has switched that mode on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Submit {
    /// The key that submits, named as for `terminal_send_keys`.
    pub key: String,
    /// The least time between the text and that key. Some CLIs take a quicker one for part of the paste.
    pub pause_ms: u64,
    /// The key for a line break where there is no bracketed paste. Without one, lines are joined by spaces.
    pub newline: Option<String>,
}

impl Default for Submit {
    fn default() -> Self {
        Self { key: "Enter".into(), pause_ms: 150, newline: None }
    }
}

impl Setup {
    /// From [`Start::setup`](wire::host::Start).
    pub fn read(json: &str) -> Result<Self, String> {
        let setup: Self = if json.is_empty() {
            Self::default()
        } else {
            serde_json::from_str(json).map_err(|error| error.to_string())?
        };
        setup.check().map(|()| setup)
    }

    /// Finds the mistakes that parsing does not.
    pub fn check(&self) -> Result<(), String> {
        let mut keys = [&self.submit.key].into_iter().chain(&self.submit.newline);
        if let Some(key) = keys.find(|key| crate::terminal::key(key, false).is_none()) {
            return Err(format!("{key:?} is not a key; use {}", crate::terminal::pty::keys::NAMES));
        }
        if self.submit.pause_ms > LONGEST_PAUSE_MS {
            return Err(format!("`submit.pause_ms` is at most {LONGEST_PAUSE_MS}"));
        }
        if self.questions.iter().any(|text| text.trim().is_empty()) {
            return Err("an empty text in `questions` would always be on the screen".into());
        }
        if self.ready.hook && !self.has(&[Meaning::Started, Meaning::Finished, Meaning::Idle]) {
            return Err("`ready.hook` needs a hook that means started, finished or idle".into());
        }
        Ok(())
    }

    /// Whether some hook has one of these meanings.
    pub(super) fn has(&self, meanings: &[Meaning]) -> bool {
        self.hooks.iter().any(|rule| meanings.contains(&rule.means))
    }
}
