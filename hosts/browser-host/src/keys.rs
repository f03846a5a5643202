//! Keys, as Chromium takes them.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;

/// Each has the bit of its place.
const MODIFIERS: [&str; 4] = ["Alt", "Control", "Meta", "Shift"];
const SHIFT: u8 = 8;
const NAMED: [(&str, u32); 15] = [
    ("Backspace", 8),
    ("Tab", 9),
    ("Enter", 13),
    ("Escape", 27),
    ("Space", 32),
    ("PageUp", 33),
    ("PageDown", 34),
    ("End", 35),
    ("Home", 36),
    ("ArrowLeft", 37),
    ("ArrowUp", 38),
    ("ArrowRight", 39),
    ("ArrowDown", 40),
    ("Insert", 45),
    ("Delete", 46),
];

/// The fields of a keyboard event in a page.
#[derive(Debug, Deserialize)]
pub(crate) struct Key {
    key: String,
    code: String,
    number: u32,
    modifiers: u8,
}

impl Key {
    /// Reads `Enter`, `a` or `Control+Shift+ArrowLeft`.
    pub(crate) fn parse(chord: &str) -> Result<Self> {
        let (mut rest, mut modifiers) = (chord, 0);
        while let Some((held, after)) = rest.split_once('+')
            && let held = if held.eq_ignore_ascii_case("ctrl") { "Control" } else { held }
            && let Some(place) = MODIFIERS.iter().position(|name| name.eq_ignore_ascii_case(held))
        {
            (rest, modifiers) = (after, modifiers | 1 << place);
        }
        let function =
            rest.strip_prefix('F').and_then(|n| n.parse::<u32>().ok()).filter(|n| (1..=12).contains(n));
        let named = NAMED.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(rest));
        let (key, code, number) = match (named.or(function.map(|n| (rest, 111 + n))), rest.parse::<char>()) {
            (Some((name, number)), _) => (if name == "Space" { " " } else { name }, name.into(), number),
            (None, Ok(c)) if c.is_ascii_alphanumeric() => {
                let (row, c) = (if c.is_ascii_digit() { "Digit" } else { "Key" }, c.to_ascii_uppercase());
                (rest, format!("{row}{c}"), c.into())
            }
            (None, Ok(_)) => (rest, String::new(), 0),
            (None, Err(_)) => {
                let (chord, names) = (wire::text::clip(chord, 50), NAMED.map(|(name, _)| name).join(", "));
                return Err(format!("{chord:?} is no key; give one character, F1 to F12, or one of {names}"));
            }
        };
        Ok(Self { key: key.into(), code, number, modifiers })
    }

    /// The parameters of `Input.dispatchKeyEvent`.
    pub(crate) fn event(&self, is_down: bool) -> Value {
        let text = match self.key.as_str() {
            _ if !is_down || self.modifiers & !SHIFT != 0 => "",
            "Enter" => "\r",
            key if key.chars().count() == 1 => key,
            _ => "",
        };
        let kind = match (is_down, text) {
            (false, _) => "keyUp",
            (true, "") => "rawKeyDown",
            (true, _) => "keyDown",
        };
        json!({
            "type": kind, "text": text, "key": self.key, "code": self.code,
            "windowsVirtualKeyCode": self.number, "modifiers": self.modifiers,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_key_types_text() {
        let text = |chord| Key::parse(chord).unwrap().event(true)["text"].clone();
        assert_eq!(
            ["enter", "Shift++", "Space", "я", "Ctrl+a", "F5"].map(text),
            ["\r", "+", " ", "я", "", ""]
        );
        assert_eq!(Key::parse("Control+Shift+Tab").unwrap().modifiers, 10);
        assert!(["", "Control+", "Hyper+a", "F13"].iter().all(|chord| Key::parse(chord).is_err()));
    }
}
