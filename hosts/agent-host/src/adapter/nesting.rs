//! The check that must come before the parser of JSON with comments, which has no limit on depth.

/// Deeper text would overflow the parser's stack.
const DEPTH: usize = 100;

pub fn check_nesting(text: &str) -> Result<(), String> {
    if depth(text) > DEPTH { Err(format!("it is nested more than {DEPTH} deep")) } else { Ok(()) }
}

/// How deep the brackets go, outside strings and comments.
fn depth(text: &str) -> usize {
    let (mut now, mut deepest, mut chars) = (0usize, 0, text.chars().peekable());
    while let Some(c) = chars.next() {
        match c {
            '{' | '[' => now += 1,
            '}' | ']' => now = now.saturating_sub(1),
            '"' | '\'' => {
                while let Some(inner) = chars.next().filter(|inner| *inner != c) {
                    chars.next_if(|_| inner == '\\');
                }
            }
            '/' if chars.next_if_eq(&'/').is_some() => {
                chars.find(|inner| "\n\r\u{2028}\u{2029}".contains(*inner));
            }
            '/' if chars.next_if_eq(&'*').is_some() => {
                while chars.next().is_some_and(|inner| inner != '*' || chars.next_if_eq(&'/').is_none()) {}
            }
            _ => {}
        }
        deepest = deepest.max(now);
    }
    deepest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_strings_and_comments_neither_count_nor_hide_any() {
        assert_eq!(depth(r#"{"a": "[\"[", /* [ **/ 'b': [], } // ["#), 2);
        assert!(check_nesting(&"[\"]\", /* ] */".repeat(100_000)).unwrap_err().contains("nested"));
    }
}
