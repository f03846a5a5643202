//! A note: one Markdown text. Its state is that text.

use serde::Deserialize;
use serde_json::json;
use wire::kind::{Answer, BuiltinTool, Kind};

use crate::{
    board::string,
    merge::{self, merge},
    parse,
};

pub(crate) const MAX_BYTES: usize = 1 << 20;

pub(crate) fn kind() -> Kind {
    let tools = vec![
        BuiltinTool::new("note_read", false, "Returns the whole text of a connected note.", json!({}), &[]),
        BuiltinTool::new(
            "note_write",
            true,
            "Replaces the text of a connected note.",
            json!({"text": string("The new Markdown."), "base": string(merge::BASE)}),
            &["text"],
        ),
        BuiltinTool::new(
            "note_append",
            true,
            "Adds text at the end of a connected note, on a new line.",
            json!({"text": string("The Markdown to add.")}),
            &["text"],
        ),
    ];
    crate::plugin("note", answer, tools)
}

#[derive(Deserialize)]
struct Text {
    text: String,
    base: Option<String>,
}

fn answer(state: &[u8], tool: &str, arguments: &[u8]) -> Result<Answer, String> {
    let note = String::from_utf8_lossy(state);
    let new = match tool {
        "note_read" => return Ok(Answer { text: note.into(), state: None }),
        "note_write" => match parse(tool, arguments)? {
            Text { text, base: Some(base) } => merge(&base, &text, &note),
            Text { text, base: None } => text,
        },
        "note_append" => {
            let Text { text: added, .. } = parse(tool, arguments)?;
            let is_apart =
                note.is_empty() || added.is_empty() || note.ends_with('\n') || added.starts_with('\n');
            format!("{note}{}{added}", if is_apart { "" } else { "\n" })
        }
        _ => return Err(format!("a note has no tool {tool}")),
    };
    if new.len() > MAX_BYTES {
        let limit = wire::text::size(MAX_BYTES as u64);
        return Err(format!(
            "the note would be over the note size limit of {limit}, so it is unchanged; shorten it, or use another"
        ));
    }
    Ok(Answer {
        text: format!("Saved. The note has {} characters.", new.chars().count()),
        state: Some(new.into()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(note: &str, tool: &str, text: &str) -> Result<String, String> {
        let answer = answer(note.as_bytes(), tool, json!({"text": text}).to_string().as_bytes())?;
        Ok(String::from_utf8(answer.state.unwrap()).unwrap())
    }

    #[test]
    fn appended_text_starts_on_a_new_line() {
        assert_eq!(after("", "note_append", "b").unwrap(), "b");
        assert_eq!(after("a", "note_append", "b").unwrap(), "a\nb");
        assert_eq!(after("a\n", "note_append", "b").unwrap(), "a\nb");
        assert_eq!(after("a", "note_append", "\nb").unwrap(), "a\nb");
        assert_eq!(after("a", "note_write", "b").unwrap(), "b");
    }

    #[test]
    fn a_note_never_grows_past_its_limit() {
        let full = "x".repeat(MAX_BYTES);
        assert_eq!(after("", "note_write", &full).unwrap().len(), MAX_BYTES);
        assert!(after(&full, "note_append", "y").unwrap_err().contains("1 MiB"));
    }

    #[test]
    fn a_write_without_text_does_not_wipe_the_note() {
        for arguments in [r#"{}"#, r#"{"text":null}"#, r#"{"content":"x"}"#, "{"] {
            assert!(answer(b"kept", "note_write", arguments.as_bytes()).is_err());
        }
    }
}
