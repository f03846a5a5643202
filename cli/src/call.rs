//! `quiver call`: one of a card's tools, called by the user.

use std::io::{self, Read};

use serde_json::{Value, json};
use wire::{host::Outcome, ids::Name, json::Object, limits::MESSAGE_BYTES, lines::over_limit};

use crate::{Result, output, session::Session};

#[derive(clap::Args)]
pub(crate) struct Call {
    card: Name,
    /// As `quiver status CARD` lists it
    tool: String,
    /// A JSON object, or - to read one from standard input
    #[arg(default_value = "{}")]
    arguments: String,
}

impl Call {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let (outcome, text) = session.call(self.card, self.tool, arguments(self.arguments)?).await?;
        let result = match outcome {
            Outcome::Result => text,
            Outcome::Text => json!({"content": [{"type": "text", "text": text}]}).to_string(),
            Outcome::Error | Outcome::Failed | Outcome::NoSuchTool => {
                return Err(text.trim_start_matches("Quiver: ").into());
            }
        };
        show_result(session, result)
    }
}

/// The text itself, or all of standard input for `-`.
pub(crate) fn or_input(given: String) -> Result<String> {
    if given != "-" {
        return Ok(given);
    }
    let mut bytes = Vec::new();
    if io::stdin().take(MESSAGE_BYTES as u64 + 1).read_to_end(&mut bytes)? > MESSAGE_BYTES {
        return Err(format!("{}; send less at once", over_limit("standard input")).into());
    }
    Ok(String::from_utf8(bytes).map_err(|_| "standard input is not UTF-8; convert it first")?)
}

/// A JSON object from the command line, or from standard input for `-`.
pub(crate) fn arguments(given: String) -> Result<String> {
    let arguments = or_input(given)?;
    if Object::parse(&arguments).is_none() {
        return Err(r#"the arguments must be one JSON object, as in '{"text": "hello"}'"#.into());
    }
    Ok(arguments)
}

/// Prints an MCP result, and fails if it is an error.
pub(crate) fn show_result(session: &Session, result: String) -> Result<()> {
    let parsed: Value = serde_json::from_str(&result)?;
    if session.json {
        output::json(&String::from_utf8_lossy(&wire::json::one_line(result.into())));
    } else {
        for part in parsed["content"].as_array().into_iter().flatten() {
            output::write(
                output::quoted("", &part["text"].as_str().map_or_else(|| part.to_string(), String::from))
                    .as_bytes(),
            );
        }
    }
    if parsed["isError"] == true { Err("the tool reported an error".into()) } else { Ok(()) }
}
