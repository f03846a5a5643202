//! A program and its arguments as the one line that Windows passes, so that they arrive as they were given.

use wire::text::{clip, visible};

use crate::error::{Error, Result};

/// In UTF-16 units, without the closing NUL.
const LONGEST: usize = 32_766;
const LONGEST_FOR_CMD: usize = 8_191;
/// cmd.exe acts on the first three even inside quotes, and on the rest once a script has put an argument in quotes
/// of its own or passed it to `call`.
const ACTIVE_IN_CMD: [char; 8] = ['"', '%', '!', '^', '&', '|', '<', '>'];

#[derive(Debug, PartialEq)]
pub struct Line {
    /// The file to run. Windows is never left to search for it.
    pub program: String,
    pub text: String,
}

/// `system_root` is the Windows folder, whose own cmd.exe runs a batch file.
pub fn line(command: &[String], system_root: &str) -> Result<Line> {
    let (program, arguments) =
        command.split_first().ok_or_else(|| Error::new("the command is empty", "name a program"))?;
    if let Some(word) = command.iter().find(|word| word.contains('\0')) {
        return Err(refusal(word, "holds a NUL", "remove it"));
    }
    if !is_full_path(program) {
        return Err(refusal(
            program,
            "is not the full path of a file on a drive",
            r"write it as C:\folder\file",
        ));
    }
    // Windows drops dots and spaces from the end of a name, and would run `a.bat.` through cmd.exe unasked.
    let ending = program.rsplit_once('.').map(|(_, ending)| ending.to_ascii_lowercase());
    let (line, longest) = match ending.as_deref() {
        Some("exe" | "com") => (direct(program, arguments), LONGEST),
        Some("bat" | "cmd") => (batch(program, arguments, system_root)?, LONGEST_FOR_CMD),
        _ => return Err(refusal(program, "is no .exe, .com, .bat or .cmd", "name the program that runs it")),
    };
    if line.text.encode_utf16().count() > longest {
        let cause = format_args!("the command line is longer than {longest} characters");
        return Err(Error::new(cause, "pass the long part in a file"));
    }
    Ok(line)
}

/// Not relative, a share, a device path or a file's named stream.
pub fn is_full_path(path: &str) -> bool {
    matches!(path.as_bytes(), [drive, b':', b'\\' | b'/', ..] if drive.is_ascii_alphabetic())
        && !path[2..].contains(|c: char| c.is_control() || r#":"<>|?*"#.contains(c))
}

fn direct(program: &str, arguments: &[String]) -> Line {
    let words = [format!("\"{program}\"")].into_iter().chain(arguments.iter().map(|word| quoted(word)));
    Line { program: program.into(), text: Vec::from_iter(words).join(" ") }
}

/// As the C runtime reads it: backslashes are plain unless a quote follows them.
fn quoted(word: &str) -> String {
    if is_plain(word) {
        return word.into();
    }
    let mut text = String::from('"');
    let mut backslashes = 0;
    for c in word.chars() {
        if c == '"' {
            text += &"\\".repeat(backslashes + 1);
        }
        backslashes = if c == '\\' { backslashes + 1 } else { 0 };
        text.push(c);
    }
    text + &"\\".repeat(backslashes) + "\""
}

fn batch(script: &str, arguments: &[String], system_root: &str) -> Result<Line> {
    let unsafe_word = |word, why: &str| {
        let why = format!("{why}, which cannot be passed safely to a batch file");
        refusal(word, &why, "run the program that the file starts, such as node.exe, directly")
    };
    for word in [script].into_iter().chain(arguments.iter().map(String::as_str)) {
        if let Some(c) = word.chars().find(|c| c.is_control() || ACTIVE_IN_CMD.contains(c)) {
            return Err(unsafe_word(word, &format!("holds {c:?}")));
        }
    }
    let mut words = vec![format!("\"{}\"", script.replace('/', "\\"))];
    for word in arguments {
        // The script would see a doubled backslash, or else the program that it starts an escaped quote.
        if !is_plain(word) && word.ends_with('\\') {
            return Err(unsafe_word(word, "needs quotes and ends in a backslash"));
        }
        words.push(quoted(word));
    }
    let program = format!(r"{system_root}\System32\cmd.exe");
    // No AutoRun commands, no delayed expansion, and only the outer quotes are taken off.
    Ok(Line { text: format!("\"{program}\" /d /e:on /v:off /s /c \"{}\"", words.join(" ")), program })
}

/// Whether neither a C runtime nor cmd.exe would split or expand it.
fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || r"-_./\:+".contains(c))
}

fn refusal(word: &str, why: &str, next: &str) -> Error {
    Error::new(format_args!("`{}` {why}", visible(&clip(word, 200))), next)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(command: &[&str]) -> std::result::Result<Line, String> {
        let command = Vec::from_iter(command.iter().map(|word| word.to_string()));
        line(&command, r"C:\Windows").map_err(|error| error.to_string())
    }

    /// The C runtime's rules for all that follows the program's name.
    fn split(text: &str) -> Vec<String> {
        let (mut words, mut word) = (Vec::new(), None::<String>);
        let (mut in_quotes, mut backslashes) = (false, 0);
        for c in text.chars().chain([' ']) {
            if c == '\\' {
                backslashes += 1;
                continue;
            }
            if backslashes > 0 || c == '"' {
                let kept = if c == '"' { backslashes / 2 } else { backslashes };
                word.get_or_insert_default().push_str(&"\\".repeat(kept));
            }
            match c {
                '"' if backslashes % 2 == 0 => in_quotes = !in_quotes,
                ' ' | '\t' if !in_quotes => words.extend(word.take()),
                _ => word.get_or_insert_default().push(c),
            }
            backslashes = 0;
        }
        words
    }

    #[test]
    fn arguments_are_quoted_only_where_they_need_it() {
        let line =
            of(&[r"C:\My Tools\a.EXE", "-v", "", "a b", r#"a\"b"#, r"c:\a b\", r"c:\a\", "*"]).unwrap();
        assert_eq!(line.program, r"C:\My Tools\a.EXE");
        assert_eq!(line.text, r#""C:\My Tools\a.EXE" -v "" "a b" "a\\\"b" "c:\a b\\" c:\a\ "*""#);
    }

    #[test]
    fn every_short_argument_comes_back_as_it_was() {
        let mut words = vec![String::new()];
        for _ in 0..5 {
            let longer = |word: &String| ['a', 'é', ' ', '\t', '"', '\\'].map(|c| format!("{word}{c}"));
            words = words.iter().flat_map(longer).chain([String::new()]).collect();
        }
        for word in &words {
            let text = of(&[r"C:\a.exe", word, "next"]).unwrap().text;
            assert_eq!(split(&text)[1..], [word, "next"], "{text}");
        }
    }

    #[test]
    fn a_batch_file_is_run_by_the_systems_own_cmd() {
        let line = of(&["C:/Program Files (x86)/npx.Cmd", "-y", "@a/b", "k=v", "", r"c:\a\"]).unwrap();
        assert_eq!(line.program, r"C:\Windows\System32\cmd.exe");
        let rest = r#"/d /e:on /v:off /s /c ""C:\Program Files (x86)\npx.Cmd" -y "@a/b" "k=v" "" c:\a\""#;
        assert_eq!(line.text, format!("\"{}\" {rest}", line.program));
    }

    #[test]
    fn a_batch_file_gets_no_argument_that_cmd_would_act_on() {
        for word in ["a\"b", "%PATH%", "!a!", "a^", "a&b", "a|b", "<a", ">a", "a\nb", "a\r", "\x1a", r"a b\"]
        {
            assert!(of(&[r"C:\a.exe", word]).is_ok());
            for script in [r"C:\a.bat", r"C:\a.CMD"] {
                assert!(of(&[script, word]).unwrap_err().contains("safely to a batch file"), "{word}");
            }
        }
        assert!(of(&[r"C:\%a%\b.bat"]).unwrap_err().contains("holds '%'"));
    }

    #[test]
    fn a_batch_file_cannot_pass_for_a_program() {
        for program in [r"C:\a.bat.", r"C:\a.bat ", r"C:\a.bat\.", r"C:\a", r"C:\a.exe\b", r"C:\a.ps1"] {
            assert!(of(&[program]).unwrap_err().contains("is no .exe"), "{program}");
        }
        for program in
            ["a.exe", r"\a.exe", "C:a.exe", r"\\a\b\c.exe", r"C:\a.bat:b.exe", "C:\\a\" b.exe", "é", ""]
        {
            assert!(of(&[program]).unwrap_err().contains("not the full path"), "{program}");
        }
    }

    #[test]
    fn what_windows_would_cut_short_is_refused() {
        assert!(of(&[]).unwrap_err().contains("empty"));
        assert!(of(&[r"C:\a.exe", "a\0b"]).unwrap_err().contains("NUL"));
        for (program, longest) in [(r"C:\a.exe", 32_766), (r"C:\a.cmd", 8_191)] {
            let room = longest + 1 - of(&[program, "a"]).unwrap().text.len();
            assert!(of(&[program, &"a".repeat(room)]).is_ok());
            assert!(of(&[program, &"a".repeat(room + 1)]).unwrap_err().contains("longer than"));
        }
    }
}
