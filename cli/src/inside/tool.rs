//! `quiver tool`: an agent's tools as a command, for a CLI that has no MCP.

use serde_json::Value;
use wire::{
    host::{BUILTIN_PATH, THIRD_PARTY_PATH},
    json::{Object, quote},
};

use crate::{Result, call, output, session::Session};

#[derive(clap::Args)]
pub(crate) struct Tool {
    /// A tool's name, or `list` for all that the agent's arrows give it now
    name: String,
    /// A JSON object, or - to read one from standard input
    #[arg(default_value = "{}")]
    arguments: String,
}

impl Tool {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        if self.name == "list" {
            return list(session);
        }
        let path = if self.name.contains("__") { THIRD_PARTY_PATH } else { BUILTIN_PATH };
        let (name, arguments) = (quote(&self.name), call::arguments(self.arguments)?);
        let result = request(path, "tools/call", &format!(r#"{{"name":{name},"arguments":{arguments}}}"#))?;
        call::show_result(session, result)
    }
}

fn list(session: &Session) -> Result<()> {
    let mut tools: Vec<Value> = Vec::new();
    for path in [BUILTIN_PATH, THIRD_PARTY_PATH] {
        let mut result: Value = serde_json::from_str(&request(path, "tools/list", "{}")?)?;
        tools.extend(serde_json::from_value::<Vec<Value>>(result["tools"].take())?);
    }
    session.show(&tools, || {
        for tool in &tools {
            let text = |key: &str| tool[key].as_str().unwrap_or_default();
            output::line(text("name"));
            let about = format!("{}\narguments: {}", text("description").trim(), tool["inputSchema"]);
            output::write(output::quoted("    ", about.trim_start()).as_bytes());
        }
    })
}

/// The result, as JSON.
fn request(path: &str, method: &str, params: &str) -> Result<String> {
    let body =
        super::post(path, &format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#))?;
    let reply = Object::parse(&body).ok_or("the call was cut short")?;
    match (reply.get("result"), reply.object("error").and_then(|error| error.string("message"))) {
        (Some(result), _) => Ok(result.into()),
        (None, why) => Err(why.as_deref().unwrap_or(&body).trim_start_matches("Quiver: ").into()),
    }
}
