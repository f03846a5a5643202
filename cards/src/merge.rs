//! Two edits of one text, made into one. Nothing that either writer added is lost.

use std::collections::HashMap;

use similar::{MergeResolution, TextMerge};

use crate::note;

/// Comparing takes time that grows with the square of the lines, so longer texts are one conflict.
const COMPARED_LINES: usize = 10_000;
/// How a tool describes its `base` argument.
pub(crate) const BASE: &str =
    "The text that you read before editing. With it, what others wrote in the meantime is kept.";

/// `ours` and `theirs` both started as `base`. Where both changed the same lines, ours come first.
pub(crate) fn merge(base: &str, ours: &str, theirs: &str) -> String {
    // No card holds more than a note does. The caller refuses such a text, and nobody can have read such a base.
    if theirs == base || theirs == ours || ours.len() > note::MAX_BYTES {
        return ours.into();
    }
    let base = if base.len() > note::MAX_BYTES { "" } else { base };
    let ends = |text: &str| text.ends_with('\n');
    let ends_line = if ends(ours) == ends(base) { ends(theirs) } else { ends(ours) };
    let whole = [base, ours, theirs]
        .map(|text| if text.is_empty() || ends(text) { text.into() } else { format!("{text}\n") });
    let [base, ours, theirs] = whole.each_ref().map(|text: &String| lines(text));
    let mut merged = String::new();
    if [&base, &ours, &theirs].iter().any(|lines| lines.len() > COMPARED_LINES) {
        merged = both(&base, &ours, &theirs);
    } else {
        for region in TextMerge::from_lines(&whole[0], &whole[1], &whole[2]).regions() {
            let (ours, theirs) = (&ours[region.ours_range()], &theirs[region.theirs_range()]);
            merged += &match region.resolution() {
                MergeResolution::Theirs => theirs.concat(),
                MergeResolution::Conflict => both(&base[region.base_range()], ours, theirs),
                _ => ours.concat(),
            };
        }
    }
    if !ends_line && ends(&merged) {
        merged.pop();
    }
    merged
}

/// The same lines as [`TextMerge`] counts.
fn lines(text: &str) -> Vec<&str> {
    similar::DiffableStr::tokenize_lines(text)
}

/// Our lines, then the lines that they added.
fn both(base: &[&str], ours: &[&str], theirs: &[&str]) -> String {
    let mut old = HashMap::new();
    base.iter().for_each(|line| *old.entry(line).or_insert(0) += 1);
    let added = theirs.iter().filter(|line| {
        let left = old.entry(line).or_insert(0);
        *left -= 1;
        *left < 0
    });
    ours.iter().chain(added).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_and_an_append_both_survive() {
        for (base, ours, theirs, merged) in [
            ("a\nb\nc", "A\nb\nc", "a\nb\nc\nx", "A\nb\nc\nx"),
            ("a", "ab", "a\nx", "ab\nx"),
            ("a\n", "a\nb", "a\nx", "a\nb\nx"),
            ("", "b", "x", "b\nx"),
            ("a\nb", "", "a\nb\nx", "x"),
            ("a\r\nb\rc", "A\r\nb\rc", "a\r\nb\rc\nx", "A\r\nb\rc\nx"),
        ] {
            assert_eq!(merge(base, ours, theirs), merged);
        }
    }

    #[test]
    fn two_versions_of_one_line_are_both_kept_and_equal_ones_once() {
        assert_eq!(merge("a\nb\nc\n", "a\nB\nc\n", "a\nβ\nc\n"), "a\nB\nβ\nc\n");
        assert_eq!(merge("a\nb\nc\n", "A\nb\nc\n", "A\nb\nc\nx\n"), "A\nb\nc\nx\n");
    }

    #[test]
    fn a_text_too_long_to_compare_loses_no_added_line() {
        let base = "same\n".repeat(COMPARED_LINES);
        assert_eq!(
            merge(&base, &format!("top\n{base}"), &format!("{base}end\n")),
            format!("top\n{base}end\n")
        );
    }
}
