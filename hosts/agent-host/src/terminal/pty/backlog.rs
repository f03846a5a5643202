//! Lines that the screen model has not seen yet. Most of a flood scrolls away here, and is never drawn.
//!
//! The model ends as it would had it seen them all.

use memchr::{memchr_iter, memmem, memrchr_iter};

use super::screen::SCROLLBACK_ROWS;

const ESCAPE: u8 = 0x1b;
/// How much may wait.
const BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Backlog {
    /// Text, colours and erasures within a line.
    lines: Vec<u8>,
    /// For the model's first and alternate screen: only a part of it may be scrolling.
    has_region: [bool; 2],
}

impl Backlog {
    /// Takes filtered output.
    pub(super) fn push(&mut self, drawn: &[u8], model: &mut vt100::Parser) {
        let mut is_alternate = model.screen().alternate_screen();
        let mut may_wait = !self.has_region[usize::from(is_alternate)];
        for at in memchr_iter(ESCAPE, drawn) {
            match sequence(&drawn[at..]) {
                [.., b'm' | b'K'] => continue,
                b"\x1b[?1049h" => (is_alternate, self.has_region[1]) = (true, false),
                b"\x1b[?1049l" => is_alternate = false,
                region @ [.., b'r'] => self.has_region[usize::from(is_alternate)] = region != b"\x1b[r",
                _ => {}
            }
            may_wait = false;
        }
        if !may_wait {
            self.flush(model);
            return model.process(drawn);
        }
        self.lines.extend_from_slice(drawn);
        if self.lines.len() > BYTES {
            self.drop_scrolled_away(model);
            if self.lines.len() > BYTES / 2 {
                self.flush(model);
            }
        }
    }

    pub(super) fn flush(&mut self, model: &mut vt100::Parser) {
        self.drop_scrolled_away(model);
        model.process(&std::mem::take(&mut self.lines));
    }

    /// A change of size ends both regions.
    pub(super) fn resized(&mut self) {
        self.has_region = [false; 2];
    }

    fn drop_scrolled_away(&mut self, model: &mut vt100::Parser) {
        // One screenful takes the cursor to the bottom, and one more pushes out what was there.
        let rows = SCROLLBACK_ROWS + 2 * usize::from(model.screen().size().0.get());
        if self.lines.len() < 2 * rows {
            return;
        }
        let Some(cut) = memmem::rfind_iter(&self.lines, b"\r\n").nth(rows) else { return };
        let (dropped, kept) = self.lines.split_at(cut);
        // The last character can be repeated later, so it must be among those that are drawn.
        if prints(kept) {
            colours(dropped).into_iter().rev().for_each(|colour| model.process(colour));
            self.lines.drain(..cut);
        }
    }
}

/// The sequence that these bytes start with.
fn sequence(bytes: &[u8]) -> &[u8] {
    let last = match bytes {
        [_, b'[', rest @ ..] => rest.iter().position(|&byte| byte >= b'@').map(|at| at + 2),
        _ => Some(1),
    };
    last.and_then(|last| bytes.get(..=last)).unwrap_or(bytes)
}

/// The changes of colour that are still in force after these lines, the last first.
fn colours(lines: &[u8]) -> Vec<&[u8]> {
    let all = memrchr_iter(ESCAPE, lines).map(|at| sequence(&lines[at..])).filter(|it| it.ends_with(b"m"));
    let mut found = Vec::new();
    for colour in all {
        found.push(colour);
        if matches!(&colour[2..], b"m" | b"0m" | b"00m" | [b'0', b';', ..]) {
            break;
        }
    }
    found
}

/// Whether the lines surely have a character that takes a cell.
fn prints(mut lines: &[u8]) -> bool {
    loop {
        match lines {
            [] => return false,
            [b' '..=b'~', ..] => return true,
            [ESCAPE, ..] => lines = &lines[sequence(lines).len()..],
            [_, rest @ ..] => lines = rest,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU16;

    use vt100::capture::BasicFormattedCaptureRange::Full;

    use super::*;

    fn model() -> vt100::Parser {
        vt100::Parser::new(NonZeroU16::new(6).unwrap(), NonZeroU16::new(20).unwrap(), SCROLLBACK_ROWS)
    }

    /// The scrollback with its colours, the screen, the cursor, the pen and the modes.
    fn all_of(model: &vt100::Parser) -> String {
        let mut text = model.screen().state_formatted();
        model.screen().write_contents_formatted_basic(&mut text, Full(&mut Default::default())).unwrap();
        text
    }

    /// Compares with a model that sees every byte. Returns the most that was waiting.
    fn assert_exact(pieces: &[&str]) -> usize {
        let (mut backlog, mut skipping, mut whole) = (Backlog::default(), model(), model());
        let mut most = 0;
        for piece in pieces {
            backlog.push(piece.as_bytes(), &mut skipping);
            whole.process(piece.as_bytes());
            most = most.max(backlog.lines.len());
        }
        backlog.flush(&mut skipping);
        assert!(all_of(&skipping) == all_of(&whole), "after {:?}", pieces[0]);
        most
    }

    #[test]
    fn any_flood_after_any_state_ends_as_if_it_had_all_been_drawn() {
        let words: Vec<_> =
            "a|long words here|世界|e\u{301}|\t|\x08|\r|\n|\x1b[1m|\x1b[22;3m|\x1b[44m|\x1b[38;5;0m|\x1b[K"
                .split('|')
                .collect();
        let mut seed = 1_u64;
        let mut below = |bound: usize| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (seed >> 33) as usize % bound
        };
        for state in [
            "",
            "old\x1b[7m\x1b[3;5H\x1b7",
            "\x1b[?1049h\x1b[4m",
            "\x1b[1;3r\x1b[6;1H",
            "\x1b[1;3r\x1b[?1049h\x1b[r\x1b[?1049l\x1b[6;1H",
            "\x1b[?1049h\x1b[2;3r\x1b[?1049l",
        ] {
            for reset in ["", "\x1b[m", "\x1b[0;31m"] {
                let mut line =
                    || (0..below(5)).map(|_| words[below(words.len())]).collect::<String>() + "\r\n";
                let early = format!("\x1b[4m{}{reset}\x1b[7mthe longest of lines\r\n", line());
                let flood: String = (0..SCROLLBACK_ROWS + 100).map(|_| line()).collect();
                assert_exact(&[state, &early, &flood, "\x1b[2b\x1b8saved"]);
            }
        }
    }

    #[test]
    fn what_only_the_dropped_lines_did_still_counts() {
        let short = "x\r\n".repeat(2 * SCROLLBACK_ROWS);
        assert_exact(&["\x1b[31m", "\x1b[m\x1b[1m\x1b[42m\x1b[22m", &short]);
        assert_exact(&["\x1b[1;3r\x1b[?1049h\x1b[r\x1b[?1049l\x1b[6;1H", "stays on the row", &short]);
        assert_exact(&["q", &"\x1b[1m\r\n".repeat(2 * SCROLLBACK_ROWS), "\x1b[3b"]);
    }

    #[test]
    fn a_coloured_flood_waits_and_is_bounded() {
        let piece = "\x1b[32mok\x1b[m and then some more\r\n".repeat(1000);
        assert!((BYTES / 2..=BYTES).contains(&assert_exact(&[&piece[..]; 40])));
    }
}
