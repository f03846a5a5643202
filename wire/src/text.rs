//! Other people's text: reading it as they save it, and making it safe to show.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, Read},
};

/// Whether a character draws nothing, or changes how its neighbours are drawn.
pub fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{3164}' | '\u{feff}' | '\u{ffa0}'
            | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e0fff}')
}

/// The text on one line, with every invisible character written as an escape.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_invisible) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_invisible(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}

/// At most `bytes` of the text, with an ellipsis if any was cut.
pub fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes)]).into()
}

/// A size as people say it: `512 B`, `4 KiB`, `1.5 GiB`.
pub fn size(bytes: u64) -> String {
    let mut amount = bytes as f64;
    let mut unit = "B";
    for larger in ["KiB", "MiB", "GiB", "TiB"] {
        if amount >= 1024.0 {
            amount /= 1024.0;
            unit = larger;
        }
    }
    format!("{} {unit}", format!("{amount:.1}").trim_end_matches(".0"))
}

/// A text file of at most `limit` bytes, in UTF-8 or as Windows saves it. It never waits on a pipe or a device.
#[cfg(target_os = "linux")]
pub fn read_file(path: &std::path::Path, limit: u64) -> io::Result<String> {
    use rustix::fs::{Mode, OFlags};
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    decode(&read_plain(rustix::fs::open(path, flags, Mode::empty())?.into(), limit)?)
        .map_err(io::Error::other)
}

/// All of an ordinary file of at most `limit` bytes.
pub fn read_plain(file: File, limit: u64) -> io::Result<Vec<u8>> {
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not an ordinary file"));
    }
    let mut bytes = Vec::new();
    if file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("it is larger than {}", size(limit))));
    }
    Ok(bytes)
}

/// A file that someone wrote, with plain line ends and no byte order mark.
pub struct Decoded {
    pub text: String,
    pub is_utf16: bool,
    /// The first line on which characters are lost.
    pub damage: Option<usize>,
}

/// The one place where the bytes of such a file become text. No legacy code page is guessed at.
pub fn decode_lossy(bytes: &[u8]) -> Decoded {
    let unit: Option<fn([u8; 2]) -> u16> = match bytes {
        [0xff, 0xfe, ..] | [1..=127, 0, ..] => Some(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=127, ..] => Some(u16::from_be_bytes),
        _ => None,
    };
    let (text, is_whole) = match unit {
        None => (String::from_utf8_lossy(bytes), str::from_utf8(bytes).is_ok()),
        Some(unit) => {
            let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
            let is_whole = bytes.len().is_multiple_of(2) && String::from_utf16(&units).is_ok();
            (String::from_utf16_lossy(&units).into(), is_whole)
        }
    };
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let damage = (!is_whole).then(|| line_at(&text, text.find('\u{fffd}').unwrap_or(text.len())));
    Decoded { text, is_utf16: unit.is_some(), damage }
}

/// The same, if nothing is lost.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    match decode_lossy(bytes) {
        Decoded { text, damage: None, .. } => Ok(text),
        Decoded { damage: Some(line), .. } => Err(format!("line {line}: it is not UTF-8; save it as UTF-8")),
    }
}

/// The number of the line that has this byte, from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// Why a parser refused this line. It cannot know what typing or pasting has put there, so that comes first.
pub fn cause(text: &str, line: usize, parser_said: &str) -> String {
    let found = text.lines().nth(line.saturating_sub(1)).and_then(slip);
    found.unwrap_or_else(|| clip(parser_said.trim(), 600).into())
}

/// The line and the cause, for text that should be plain JSON.
pub fn json_fault(text: &str, error: &serde_json::Error) -> String {
    // A string that is not closed is noticed only after its line's end.
    let line = if error.column() == 0 { error.line().max(2) - 1 } else { error.line() };
    let rest = text.lines().nth(line.saturating_sub(1));
    let rest = rest.and_then(|line| line.get(error.column().saturating_sub(1)..)).unwrap_or_default();
    let said = match rest {
        _ if text.trim().is_empty() => return "it is empty".into(),
        _ if error.column() == 0 && error.is_syntax() => "a string is not closed".into(),
        _ if rest.starts_with("//") || rest.starts_with("/*") => "JSON has no comments; remove it".into(),
        _ if rest.starts_with('\'') => "JSON has only double quotes".into(),
        _ => error.to_string().split(" at line ").next().unwrap_or_default().to_owned(),
    };
    let column = if error.column() == 0 { String::new() } else { format!(", column {}", error.column()) };
    format!("line {line}{column}: {}", cause(text, line, &said))
}

/// What is on a line of JSON, TOML or YAML that looks right and is not, and how to mend it. No word is quoted.
pub fn slip(line: &str) -> Option<String> {
    if line.starts_with("```") {
        return Some("it is a Markdown fence; remove it, and the one at the end".into());
    }
    // What is in a closed string or a comment does no harm.
    let (mut open, mut is_escaped, mut found) = (None, false, None);
    for c in line.chars() {
        match (open, c) {
            (Some(quote), _) if c == quote && !is_escaped => (open, found) = (None, None),
            (None, '"' | '\'') => open = Some(c),
            (None, '#') => break,
            (None, _) if odd(c).is_some() => return odd(c),
            (Some(_), _) => found = odd(c).or(found),
            _ => {}
        }
        is_escaped = open == Some('"') && c == '\\' && !is_escaped;
    }
    found
}

fn odd(c: char) -> Option<String> {
    let (what, mend) = match c {
        '‘'..='‟' | '«' | '»' => ("a curly quote", "type a straight one"),
        '\u{ff01}'..='\u{ff5e}' => ("a full-width character", "type the plain one"),
        _ if c.is_ascii() => return None,
        _ if c.is_whitespace() => ("a no-break or other special space", "type a plain one"),
        _ if is_invisible(c) => ("an invisible character", "remove it"),
        _ => return None,
    };
    Some(format!("it has {what} (U+{:04X}); {mend}", u32::from(c)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_direction_marks_become_text() {
        assert_eq!(visible("a\u{1b}[2J\n\u{202e}я"), r"a\u{1b}[2J\n\u{202e}я");
    }

    #[test]
    fn clipping_keeps_characters_whole() {
        assert_eq!(clip("яяя", 3), "я…");
        assert_eq!(clip("яяя", 6), "яяя");
    }

    #[test]
    fn only_what_is_outside_closed_strings_and_comments_is_a_slip() {
        for line in ["a = \"it’s \\\" “b”\" # ’", "a = '\u{a0}\\'", "\tя = 1"] {
            assert_eq!(slip(line), None, "{line}");
        }
        for (line, code) in [("a = \"b”", "201D"), ("a = \"’\"\u{a0}", "00A0"), ("\u{200b}a：1", "200B")]
        {
            assert!(slip(line).unwrap().contains(code), "{line}");
        }
    }

    #[test]
    fn damage_is_found_on_its_line() {
        for bytes in [&b"a\r\n\xe9"[..], b"a\r\xe9", b"\xff\xfe\n\0\0\xd8", b"\xff\xfe\n\0a"] {
            assert_eq!(decode_lossy(bytes).damage, Some(2), "{bytes:?}");
        }
        assert_eq!(decode("\u{fffd}".as_bytes()).unwrap(), "\u{fffd}");
    }

    #[test]
    fn sizes_read_naturally() {
        assert_eq!([size(0), size(4096), size(3 << 29)], ["0 B", "4 KiB", "1.5 GiB"]);
    }
}
