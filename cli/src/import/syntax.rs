//! The text of another program's settings: JSON, with or without comments, or TOML.

use serde_json::Value;
use wire::text::{cause, line_at};

/// What the text holds, and whether it was TOML. No error quotes it.
pub(super) fn parse(text: &str, is_toml: bool) -> Result<(Value, bool), String> {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty());
    let is_toml = is_toml || first.is_some_and(|line| !line.starts_with(['{', '/', '"']));
    let root = match first {
        None => Value::Null,
        Some(_) if is_toml => toml::from_str(text).map_err(|error| {
            let line = line_at(text, error.span().map_or(0, |span| span.start));
            let why = match error.message() {
                "duplicate key" => "a key is given twice",
                said if said.contains("escape") || said.contains("unicode") => "write a backslash twice",
                _ => "correct it",
            };
            format!("line {line} is neither valid JSON nor valid TOML; {}", cause(text, line, why))
        })?,
        // People copy the part that a README shows, without the braces around it.
        Some(line) if line.starts_with('"') => json(&format!("{{{text}\n}}"))?,
        Some(_) => json(text)?,
    };
    Ok((root, is_toml))
}

fn json(text: &str) -> Result<Value, String> {
    match serde_json::from_str(text) {
        Ok(strict) => return Ok(strict),
        // JSON5 would drop the backslash without a word.
        Err(error) if error.to_string().starts_with("invalid escape") => {
            return Err(format!("line {} has a lone backslash; write it twice", error.line()));
        }
        Err(_) => {}
    }
    agent_host::adapter::check_nesting(text)?;
    json5::from_str(text).map_err(|error| match error.position() {
        Some(at) => {
            let (line, column) = (at.line + 1, at.column + 1);
            format!("line {line}, column {column} is not valid JSON; {}", cause(text, line, "correct it"))
        }
        None => "it is not valid JSON; correct it".into(),
    })
}
