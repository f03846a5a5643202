//! The prompts and tool calls that a CLI's hooks tell of.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wire::{
    host::{Deed, Up},
    link::Frame,
    text::clip,
};

use super::{HOOK_TEXT_BYTES, hooks::find};

const TOOL_BYTES: usize = 128;

/// Where hooks tell what the agent did. It is logged as reported by the agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Deeds {
    /// For each event that tells of a prompt, the path of its text.
    pub prompts: BTreeMap<String, String>,
    /// The events that tell of a tool call that has ended.
    pub calls: Vec<String>,
    /// Those that tell of one that failed.
    pub failures: Vec<String>,
    /// The path of the tool's name in those events.
    pub tool: String,
    /// The path of its arguments, which may be JSON in a string.
    pub input: String,
    /// For each tool that reads a file, the path of the file's name in its arguments.
    pub reads: BTreeMap<String, String>,
    /// The same for each tool that changes a file.
    pub edits: BTreeMap<String, String>,
    /// For each tool that runs a command, the path of the command.
    pub commands: BTreeMap<String, String>,
}

impl Deeds {
    /// A call of a tool that is not listed, or that lacks the listed argument, is told with all of its arguments.
    pub(super) fn hear(&self, event: &str, json: &Value) -> Option<Frame<Up>> {
        let told = |deed, tool: Option<&str>, failed, text: &str| {
            let tool = tool.map(|tool| clip(tool, TOOL_BYTES).into());
            Frame::new(Up::Deed { deed, tool, failed }, clip(text, HOOK_TEXT_BYTES).into_owned())
        };
        if let Some(path) = self.prompts.get(event) {
            let prompt = words(find(json, path));
            return (!prompt.trim().is_empty()).then(|| told(Deed::Prompt, None, false, &prompt));
        }
        let failed = self.failures.iter().any(|known| known == event);
        let is_call = failed || self.calls.iter().any(|known| known == event);
        let tool = find(json, &self.tool).as_str().filter(|_| is_call)?;
        let given = find(json, &self.input);
        let parsed = given.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        let input = parsed.as_ref().unwrap_or(given);
        let sorts = [(Deed::Read, &self.reads), (Deed::Edit, &self.edits), (Deed::Command, &self.commands)];
        let listed =
            sorts.iter().find_map(|(deed, tools)| Some((*deed, words(find(input, tools.get(tool)?)))));
        let (deed, mut text) = listed.unwrap_or((Deed::Tool, String::new()));
        if text.is_empty() {
            text = input.as_str().map_or_else(|| input.to_string(), Into::into);
        }
        Some(told(deed, Some(tool), failed, &text))
    }
}

/// A text, or a list of texts or of a message's parts, with one on each line.
fn words(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(words).collect::<Vec<_>>().join("\n"),
        other => other["text"].as_str().map_or_else(|| other.to_string(), Into::into),
    }
}
