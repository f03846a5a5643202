//! The screen model: what a viewer would show, had it been there from the start.

use std::num::NonZeroU16;

use vt100::capture::{BasicFormattedCaptureRange::Full, basic_formatted_rows, basic_formatted_to_plain};
use wire::terminal::Size;

use super::{
    backlog::Backlog,
    filter::Filter,
    sequence::{Event, Query},
};

pub(crate) const SCROLLBACK_ROWS: usize = 2000;

/// The text on both sides of the cursor, without padding, and without the faint text of a placeholder.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct CursorLine {
    pub(crate) before: String,
    pub(crate) after: String,
    /// The cursor is visible.
    pub(crate) shown: bool,
}

pub(crate) struct Screen {
    filter: Filter,
    model: vt100::Parser,
    backlog: Backlog,
    size: Size,
}

impl Screen {
    pub(super) fn new(size: Size) -> Self {
        let model = vt100::Parser::new(nonzero(size.rows), nonzero(size.columns), SCROLLBACK_ROWS);
        Self { filter: Filter::default(), model, backlog: Backlog::default(), size }
    }

    /// Takes output up to its next event, and returns the part that draws.
    pub(super) fn take(&mut self, output: &mut &[u8]) -> (Vec<u8>, Option<Event>) {
        let mut drawn = Vec::new();
        let event = self.filter.next(output, &mut drawn);
        self.backlog.push(&drawn, &mut self.model);
        (drawn, event)
    }

    /// The model, brought up to date.
    fn model(&mut self) -> &mut vt100::Parser {
        self.backlog.flush(&mut self.model);
        &mut self.model
    }

    pub(super) fn size(&self) -> Size {
        self.size
    }

    pub(super) fn resize(&mut self, size: Size) {
        self.model().set_size(nonzero(size.rows), nonzero(size.columns));
        self.filter.modes.region = None;
        self.backlog.resized();
        self.size = size;
    }

    pub(crate) fn is_alternate(&self) -> bool {
        self.model.screen().alternate_screen()
    }

    pub(crate) fn takes_paste(&self) -> bool {
        self.model.screen().bracketed_paste()
    }

    pub(crate) fn has_application_cursor(&self) -> bool {
        self.model.screen().application_cursor()
    }

    pub(crate) fn cursor_line(&mut self) -> CursorLine {
        let columns = self.size.columns;
        let screen = self.model().screen();
        let (row, cursor) = screen.cursor_position();
        let cells = |range: std::ops::Range<u16>| range.filter_map(|column| screen.cell(row, column));
        let before = cells(0..cursor).map(|cell| if cell.has_contents() { cell.contents() } else { " " });
        let after = cells(cursor..columns).filter(|cell| !cell.dim()).map(|cell| cell.contents().trim());
        CursorLine { before: before.collect(), after: after.collect(), shown: !screen.hide_cursor() }
    }

    /// The screen as text, or the last so many lines of the scrollback and the screen.
    pub(crate) fn text(&mut self, lines: Option<usize>) -> String {
        let text = match lines {
            None => self.model().screen().contents(),
            Some(_) => basic_formatted_to_plain(&self.with_scrollback()).collect(),
        };
        let all: Vec<&str> = text.trim_end().lines().map(str::trim_end).collect();
        all[lines.map_or(0, |lines| all.len().saturating_sub(lines))..].join("\n")
    }

    fn with_scrollback(&mut self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ =
            self.model().screen().write_contents_formatted_basic(&mut text, Full(&mut Default::default()));
        text
    }

    /// The payload of `Output::Screen`.
    pub(super) fn snapshot(&mut self) -> Vec<u8> {
        let mut text = String::from("\x1b[H\x1b[J");
        if self.is_alternate() {
            // Mode 47 switches between the screens and changes neither. The first one is drawn with its
            // saved cursor, which the viewer then saves in turn.
            let attributes = self.model().screen().attributes_formatted();
            self.model.process(b"\x1b[?47l\x1b8");
            text += &self.scrollback();
            text += &self.model.screen().contents_formatted();
            text += "\x1b[?1049h";
            self.model.process(format!("\x1b[?47h{attributes}").as_bytes());
        } else {
            text += &self.scrollback();
        }
        let screen = self.model.screen();
        text += &screen.state_formatted();
        text += &self.filter.modes.restore(&screen.cursor_state_formatted(), screen.cursor_position());
        text += &screen.attributes_formatted();
        text.into_bytes()
    }

    /// Prints the scrollback, and scrolls it off the screen.
    fn scrollback(&mut self) -> String {
        let all = self.with_scrollback();
        let rows: Vec<&str> = basic_formatted_rows(&all, self.size.columns).collect();
        let on_screen = usize::from(self.size.rows);
        match rows.iter().rev().nth(on_screen) {
            Some(last) if self.model.screen().scrollback_len() > 0 => {
                let end = last.as_ptr().addr() - all.as_ptr().addr() + last.len();
                all[..end].replace('\n', "\r\n") + "\x1b[m" + &"\r\n".repeat(on_screen)
            }
            _ => String::new(),
        }
    }

    pub(super) fn answer(&mut self, query: Query) -> String {
        let colour = |which: &str, [red, green, blue]: [u8; 3]| {
            format!("\x1b]{which};rgb:{red:02x}{red:02x}/{green:02x}{green:02x}/{blue:02x}{blue:02x}\x1b\\")
        };
        match query {
            Query::Status => "\x1b[0n".into(),
            Query::Cursor => {
                let (row, column) = self.model().screen().cursor_position();
                format!("\x1b[{};{}R", row + 1, (column + 1).min(self.size.columns))
            }
            Query::Attributes => "\x1b[?62;22c".into(),
            Query::Model => "\x1b[>1;10;0c".into(),
            Query::Version => concat!("\x1bP>|Quiver ", env!("CARGO_PKG_VERSION"), "\x1b\\").into(),
            Query::Size => format!("\x1b[8;{};{}t", self.size.rows, self.size.columns),
            Query::Mode(mode) => {
                format!(
                    "\x1b[?{mode};{}$y",
                    self.filter.modes.get(mode).map_or(0, |on| if on { 1 } else { 2 })
                )
            }
            Query::Foreground => colour("10", palette(7)),
            Query::Background => colour("11", palette(0)),
            Query::CursorColour => colour("12", palette(7)),
            Query::Palette(index) => colour(&format!("4;{index}"), palette(index)),
        }
    }
}

/// The usual 256 colours: 16 basic ones, a cube and a grey ramp.
fn palette(index: u8) -> [u8; 3] {
    match index {
        7 => [229; 3],
        8 => [127; 3],
        0..16 => [1, 2, 4].map(|bit| u8::from(index & bit != 0) * if index < 8 { 205 } else { 255 }),
        16..232 => [36, 6, 1].map(|step| [0, 95, 135, 175, 215, 255][usize::from((index - 16) / step % 6)]),
        232.. => [8 + 10 * (index - 232); 3],
    }
}

fn nonzero(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).unwrap_or(NonZeroU16::MIN)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(output: &[u8]) -> Screen {
        let mut screen = Screen::new(Size::FIRST);
        feed(&mut screen, output);
        screen
    }

    fn feed(screen: &mut Screen, output: &[u8]) {
        for mut piece in output.chunks(4096) {
            while !piece.is_empty() {
                screen.take(&mut piece);
            }
        }
    }

    fn numbered(lines: usize) -> String {
        (0..lines).map(|line| format!("line {line} {}\r\n", "x".repeat(line % 7 * 20))).collect()
    }

    fn assert_same(a: &mut Screen, b: &mut Screen) {
        assert_eq!(a.text(Some(usize::MAX)), b.text(Some(usize::MAX)));
        assert_eq!(a.model().screen().state_formatted(), b.model().screen().state_formatted());
    }

    #[test]
    fn a_snapshot_restores_scrollback_screen_and_modes() {
        for lines in [0, 3, 17, 18, 19, 100, 101] {
            let output = numbered(lines) + "\x1b[31m世\x1b[?2004h$ \x1b[?1049h\x1b[?1h\x1b[2;5r\x1b[5;1Hfull";
            let mut original = after(output.as_bytes());
            let mut copy = after(&original.snapshot());
            for next in ["", "\n\nscrolls in its region", "\x1b[r\x1b[?1049lback"] {
                feed(&mut original, next.as_bytes());
                feed(&mut copy, next.as_bytes());
                assert_eq!(
                    original.model().screen().state_formatted(),
                    copy.model().screen().state_formatted()
                );
            }
            let joined = |screen: &mut Screen| screen.text(Some(usize::MAX)).replace('\n', "");
            assert_eq!(joined(&mut original), joined(&mut copy));
        }
    }

    #[test]
    fn skipping_a_flood_leaves_the_same_screen_and_bounded_scrollback() {
        let output = format!("\x1b[32mold\x1b[5;5H{}end", numbered(40_000));
        let mut skipped = after(output.as_bytes());
        let mut whole = Screen::new(Size::FIRST);
        whole.model.process(output.as_bytes());
        assert_same(&mut skipped, &mut whole);
        assert_eq!(skipped.model.screen().scrollback_len(), SCROLLBACK_ROWS);
    }

    #[test]
    fn the_cursor_is_reported_where_it_was_when_asked() {
        let mut screen = Screen::new(Size::FIRST);
        let (_, event) = screen.take(&mut &b"\r\nabc\x1b[6nmore"[..]);
        assert_eq!(event, Some(Event::Query(Query::Cursor)));
        assert_eq!(screen.answer(Query::Cursor), "\x1b[2;4R");
    }

    #[test]
    fn insert_mode_and_a_full_reset_reach_the_model() {
        assert_eq!(after(b"ac\x08\x1b[4hb\x1b[4l").text(None), "abc");
        let mut screen = after(b"old\x1b[?1049h\x1b[?2004h\x1bcnew");
        assert_eq!(
            (screen.is_alternate(), screen.takes_paste(), screen.text(None)),
            (false, false, "new".into())
        );
    }
}
