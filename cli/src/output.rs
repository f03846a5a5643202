//! Printing. Much of what is shown was written by others, so nothing but [`write`] passes control characters on.

use std::{
    fmt::Display,
    io::{self, Write},
};

use unicode_width::UnicodeWidthStr;
use wire::text::{is_invisible, visible};

/// Writes bytes as they are. The program ends quietly if the reader has gone, as `head` does.
pub(crate) fn write(bytes: &[u8]) {
    let mut out = io::stdout().lock();
    if let Err(error) = out.write_all(bytes).and_then(|()| out.flush()) {
        let is_gone = error.kind() == io::ErrorKind::BrokenPipe;
        if !is_gone {
            warn(format_args!("quiver: cannot write the output: {error}"));
        }
        std::process::exit(if is_gone { 0 } else { 1 });
    }
}

pub(crate) fn line(text: impl Display) {
    write(format!("{}\n", visible(&text.to_string())).as_bytes());
}

/// Text of several lines, each behind a margin, so that none can pass for a line of ours.
pub(crate) fn quoted(margin: &str, text: &str) -> String {
    text.lines().map(|line| format!("{margin}{}\n", visible(&line.replace('\t', "    ")))).collect()
}

/// On standard error.
pub(crate) fn warn(text: impl Display) {
    let _ = io::stderr().write_all(quoted("", &text.to_string()).as_bytes());
}

pub(crate) fn prompt(text: &str) {
    let _ = io::stderr().write_all(visible(text).as_bytes());
}

/// Prints lines of JSON, with invisible characters as escapes. A parser gets the same values.
pub(crate) fn json(lines: &str) {
    let mut safe = String::with_capacity(lines.len() + 1);
    for c in lines.trim_end().chars() {
        if is_invisible(c) && c >= ' ' {
            safe.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            safe.push(c);
        }
    }
    safe.push('\n');
    write(safe.as_bytes());
}

pub(crate) fn table<const COLUMNS: usize>(rows: impl IntoIterator<Item = [String; COLUMNS]>) {
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| visible(&cell).into_owned())).collect();
    let widths: [usize; COLUMNS] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    for row in rows {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width - cell.width() + 2)));
        line(cells.collect::<String>().trim_end());
    }
}

pub(crate) fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
