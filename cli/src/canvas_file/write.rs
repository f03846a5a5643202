//! Writes a canvas file for people to review: one key a line, no defaults, and no invisible character.

use std::fmt::Write;

use serde::Serialize;
use toml::Value;
use wire::text::is_invisible;

use super::format::Document;
use crate::{Result, output};

const WIDTH: usize = 100;

pub(super) fn document(document: &Document) -> Result<String> {
    let mut text = format!("# A Quiver canvas, for `quiver apply`.\nformat = {}\n", document.format);
    document.card.iter().try_for_each(|card| section(&mut text, "card", card))?;
    document.arrow.iter().try_for_each(|arrow| section(&mut text, "arrow", arrow))?;
    Ok(text)
}

fn section(text: &mut String, name: &str, entry: &impl Serialize) -> Result<()> {
    writeln!(text, "\n[[{name}]]")?;
    for (key, value) in toml::Table::try_from(entry)? {
        let line = inline(&value);
        match &value {
            // For these, saying nothing has another meaning.
            _ if ["false", "[]", "{}"].contains(&&*line)
                && !["ask", "tools", "methods", "paths"].contains(&&*key) => {}
            Value::String(lines) if lines.contains('\n') => writeln!(
                text,
                "{key} = \"\"\"\n{}\"\"\"",
                output::joined(lines.split('\n').map(escaped), "\n")
            )?,
            Value::Array(items) if line.len() > WIDTH => {
                let lines = items.iter().map(|item| format!("  {},\n", inline(item)));
                writeln!(text, "{key} = [\n{}]", lines.collect::<String>())?
            }
            _ => writeln!(text, "{key} = {line}")?,
        }
    }
    Ok(())
}

fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => format!("\"{}\"", escaped(text)),
        Value::Array(items) => format!("[{}]", output::joined(items.iter().map(inline), ", ")),
        Value::Table(table) if table.is_empty() => "{}".into(),
        // Our own keys and the names of variables need no quotes.
        Value::Table(table) => {
            let pairs = table.iter().map(|(key, value)| format!("{key} = {}", inline(value)));
            format!("{{ {} }}", output::joined(pairs, ", "))
        }
        other => other.to_string(),
    }
}

fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => safe.extend(c.escape_default()),
            '\0'..='\u{ffff}' if is_invisible(c) => safe += &format!("\\u{:04X}", u32::from(c)),
            _ if is_invisible(c) => safe += &format!("\\U{:08X}", u32::from(c)),
            _ => safe.push(c),
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::{
        super::format::{Card, FORMAT, Source},
        *,
    };

    #[test]
    fn any_text_comes_back_exactly_and_none_of_it_is_hidden() {
        for text in
            ["", "\nfirst", "a\\\nb\\", "\"\"\"\n\"", "a\r\nb\t\0\u{7f}", "\u{1b}[2J\u{202e}\u{e0041}\n日本"]
        {
            let card =
                Card { name: "a".into(), kind: "note".into(), text: Some(text.into()), ..Card::default() };
            let written =
                document(&Document { format: FORMAT, card: vec![card], arrow: Vec::new() }).unwrap();
            assert!(!written.chars().any(|c| c != '\n' && is_invisible(c)), "{written:?}");
            let source = Source::parse("file", &written).unwrap();
            assert_eq!(source.document().unwrap().card[0].text.as_deref(), Some(text));
        }
    }
}
