//! Text as the index sees it. FTS5 gets only words that were made here, so no text is ever its syntax.

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// Words that say nothing about a server, since nearly every name has them.
const FILLERS: [&str; 2] = ["mcp", "server"];

/// Without case and accents, and with a space for all that is no letter or digit.
pub(super) fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), " ");
    }
    let mut folded = String::with_capacity(text.len());
    let mut was_unspaced = false;
    for c in text.nfkd().filter(|c| !is_combining_mark(*c)).flat_map(char::to_lowercase) {
        if is_unspaced(c) != was_unspaced {
            folded.push(' ');
        }
        was_unspaced = is_unspaced(c);
        folded.push(if c.is_alphanumeric() { c } else { ' ' });
    }
    folded
}

/// Chinese, Japanese and Thai put no spaces between words.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}')
}

/// Each word of a folded text. Text without spaces gives each pair of neighbours, and with `singles` each character.
pub(super) fn each<'a>(folded: &'a str, singles: bool, mut found: impl FnMut(&'a str)) {
    for word in folded.split_ascii_whitespace() {
        if word.is_ascii() || !word.starts_with(is_unspaced) {
            found(word);
            continue;
        }
        let edges: Vec<_> = word.char_indices().map(|(at, _)| at).chain([word.len()]).collect();
        edges.windows(3).for_each(|edge| found(&word[edge[0]..edge[2]]));
        if singles || edges.len() == 2 {
            edges.windows(2).for_each(|edge| found(&word[edge[0]..edge[1]]));
        }
    }
}

/// A Russian word without its vowel ending, so that as a prefix it finds its other forms.
pub(super) fn stem(word: &str) -> &str {
    let stem = word.trim_end_matches(['а', 'е', 'и', 'о', 'у', 'ы', 'ь', 'э', 'ю', 'я']);
    if stem.chars().count() >= 3 { stem } else { word }
}

/// A whole name as one word, without fillers.
pub(super) fn core(name: &str) -> String {
    fold(name).split_ascii_whitespace().filter(|word| !FILLERS.contains(word)).collect()
}

/// The owner and the rest of `io.github.owner/rest` or `com.owner/rest`.
pub(super) fn server_name(name: &str) -> (&str, &str) {
    let (space, own) = name.split_once('/').unwrap_or(("", name));
    (space.strip_prefix("io.github.").or_else(|| space.split('.').nth(1)).unwrap_or(space), own)
}
