//! Reduces a program's output to what draws.
//!
//! What comes out is whole UTF-8 characters and whole sequences from an allow-list, so no terminal that shows
//! it can read it as anything else. All else is dropped: the clipboard, titles, reports, file transfer.

use super::{
    modes::Modes,
    sequence::{self, Event},
};

const ESCAPE: u8 = 0x1b;
/// A longer sequence is dropped.
const SEQUENCE_BYTES: usize = 256;

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Text,
    /// Inside a character of several bytes.
    Character,
    Escape,
    /// After `ESC [`.
    Control,
    /// After `ESC ]`.
    Command,
    /// After `ESC P`, `ESC _` and their like.
    Skipped,
}

#[derive(Default)]
pub struct Filter {
    state: State,
    /// The unfinished character, or the sequence without its first two bytes.
    held: Vec<u8>,
    pub(super) modes: Modes,
}

impl Filter {
    /// Moves what draws from `input` to `drawn`. It stops early at an event, and is then to be called again.
    pub fn next(&mut self, input: &mut &[u8], drawn: &mut Vec<u8>) -> Option<Event> {
        loop {
            if self.state == State::Text && self.modes.text_is_plain() {
                let (text, rest) = input.split_at(self.unchanged_prefix(input));
                drawn.extend_from_slice(text);
                *input = rest;
            }
            let (&byte, rest) = input.split_first()?;
            *input = rest;
            if let Some(event) = self.step(byte, drawn) {
                return Some(event);
            }
        }
    }

    /// Starts afresh, and returns what undoes the modes that the output so far has set.
    pub fn undo(&mut self) -> Vec<u8> {
        std::mem::take(self).modes.undo().into_bytes()
    }

    /// How many bytes at the start are text and colours that `step` would pass as they are.
    fn unchanged_prefix(&mut self, bytes: &[u8]) -> usize {
        let mut end = 0;
        loop {
            end += plain_prefix(&bytes[end..]);
            let colour = colour_prefix(&bytes[end..]);
            self.modes.styled |= colour > 0;
            match colour + wide_prefix(&bytes[end + colour..]) {
                0 => return end,
                more => end += more,
            }
        }
    }

    fn step(&mut self, byte: u8, drawn: &mut Vec<u8>) -> Option<Event> {
        if self.state == State::Character && !matches!(byte, 0x80..=0xbf) {
            self.state = State::Text;
            self.modes.print(char::REPLACEMENT_CHARACTER, drawn);
        }
        match (self.state, byte) {
            (State::Command, 0x07 | ESCAPE) => {
                let event = body(&self.held).and_then(sequence::command);
                self.enter(if byte == ESCAPE { State::Escape } else { State::Text });
                return event;
            }
            (_, ESCAPE) => self.enter(State::Escape),
            (_, 0x18 | 0x1a) => self.enter(State::Text),
            // A stray opener, as in a binary file, hides no more than its own line.
            (State::Command | State::Skipped, b'\n') => {
                self.enter(State::Text);
                drawn.extend_from_slice(b"\r\n");
            }
            (State::Skipped, _) => {}
            (State::Command, _) => self.hold(byte),
            (_, 0x07..=0x0d) => drawn.push(byte),
            (_, 0x0e | 0x0f) => self.modes.shifted = byte == 0x0e,
            (_, 0..0x20 | 0x7f) => {}
            (State::Text, ..0x80) => self.modes.print(byte.into(), drawn),
            (State::Text, _) => {
                self.enter(State::Character);
                self.character(byte, drawn);
            }
            (State::Character, _) => self.character(byte, drawn),
            (State::Escape, b'[') if self.held.is_empty() => self.enter(State::Control),
            (State::Escape, b']') if self.held.is_empty() => self.enter(State::Command),
            (State::Escape, b'P' | b'X' | b'^' | b'_' | b'k') if self.held.is_empty() => {
                self.enter(State::Skipped)
            }
            (State::Escape, ..0x30) | (State::Control, ..0x40) => self.hold(byte),
            (State::Escape, _) => {
                self.state = State::Text;
                return sequence::escape(&self.held, byte, &mut self.modes, drawn);
            }
            (State::Control, _) => {
                self.state = State::Text;
                return sequence::control(body(&self.held)?, byte, &mut self.modes, drawn);
            }
        }
        None
    }

    fn enter(&mut self, state: State) {
        self.state = state;
        self.held.clear();
    }

    fn hold(&mut self, byte: u8) {
        if self.held.len() <= SEQUENCE_BYTES {
            self.held.push(byte);
        }
    }

    fn character(&mut self, byte: u8, drawn: &mut Vec<u8>) {
        self.held.push(byte);
        let character = match str::from_utf8(&self.held) {
            // Some terminals take U+0080 to U+009F as the start of a sequence.
            Ok(text) => text.chars().find(|c| !c.is_control()),
            Err(error) if error.error_len().is_none() => return,
            Err(_) => Some(char::REPLACEMENT_CHARACTER),
        };
        self.state = State::Text;
        if let Some(character) = character {
            self.modes.print(character, drawn);
        }
    }
}

fn body(held: &[u8]) -> Option<&str> {
    str::from_utf8(held).ok().filter(|body| body.len() <= SEQUENCE_BYTES)
}

/// How many bytes at the start are printable ASCII, tabs and line ends.
fn plain_prefix(bytes: &[u8]) -> usize {
    let plain = |byte: &u8| matches!(byte, 0x20..0x7f | b'\t' | b'\n' | b'\r');
    // Without an early exit, a block is checked in a few vector instructions.
    let blocks =
        bytes.chunks_exact(32).take_while(|block| block.iter().fold(true, |all, byte| all & plain(byte)));
    let start = blocks.count() * 32;
    start + bytes[start..].iter().take_while(|byte| plain(byte)).count()
}

/// The length of a change of colour at the start.
fn colour_prefix(bytes: &[u8]) -> usize {
    let Some(rest) = bytes.strip_prefix(b"\x1b[") else { return 0 };
    let body = rest.iter().take(SEQUENCE_BYTES).take_while(|byte| matches!(byte, b'0'..=b';')).count();
    if rest.get(body) == Some(&b'm') { body + 3 } else { 0 }
}

/// How many bytes at the start are whole characters from U+00C0 on, which leaves out the controls.
fn wide_prefix(bytes: &[u8]) -> usize {
    // The bound keeps a long run of broken bytes from being looked at again and again.
    let run = bytes.iter().take(64).take_while(|&&byte| byte >= 0x80 && byte != 0xc2).count();
    str::from_utf8(&bytes[..run]).map_or_else(|error| error.valid_up_to(), str::len)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_pieces(input: &[u8], piece: usize) -> String {
        let (mut filter, mut drawn) = (Filter::default(), Vec::new());
        for mut piece in input.chunks(piece) {
            while filter.next(&mut piece, &mut drawn).is_some() {}
        }
        String::from_utf8(drawn).unwrap()
    }

    fn filtered(input: &[u8]) -> String {
        let whole = in_pieces(input, usize::MAX);
        assert_eq!(whole, in_pieces(input, 1));
        whole
    }

    #[test]
    fn text_colours_and_movement_pass_unchanged() {
        let text =
            "a\tя世🦀\r\n\x1b[1;38;2;1;2;3mx\x1b[4:3m\x1b[m\x1b[2;3H\x1b[K\x1b[?25l\x1b[3 q\x1b7\x08\x07";
        assert_eq!(filtered(text.as_bytes()), text);
    }

    #[test]
    fn long_text_and_colours_pass_alike_whole_and_byte_by_byte() {
        let text = "世".repeat(100) + "§é";
        assert_eq!(filtered(format!("{text}\u{85}{text}").as_bytes()), text.repeat(2));
        let colour = |length| format!("\x1b[{}m", "1".repeat(length));
        assert_eq!(filtered(colour(SEQUENCE_BYTES).as_bytes()), colour(SEQUENCE_BYTES));
        assert_eq!(filtered(colour(SEQUENCE_BYTES + 1).as_bytes()), "");
        let mut filter = Filter::default();
        filter.next(&mut &b"\x1b[31m"[..], &mut Vec::new());
        assert_eq!(filter.undo(), b"\x1b[m");
    }

    #[test]
    fn what_acts_on_the_real_terminal_is_dropped() {
        for sequence in [
            "\x1b]52;c;aGk=\x07",
            "\x1b]52;c;?\x1b\\",
            "\x1b]0;title\x07",
            "\x1b[21t",
            "\x1b[8;1;1t",
            "\x1b]1337;File=name=eA==:eA==\x07",
            "\x1b]8;;file:///x\x1b\\",
            "\x1b]11;#ff0000\x07",
            "\x1bP$qm\x1b\\",
            "\x1b_Ga=T,t=f;eA==\x1b\\",
            "\x1bktitle\x1b\\",
            "\x1b[5i",
            "\x1b[?3h",
            "\x1b[>1u",
            "\x1b[>4;2m",
            "\x1b[6n",
            "\x1b%@",
            "\x05",
            "\u{9b}",
            "\x18",
        ] {
            assert_eq!(filtered(format!("a{sequence}b").as_bytes()), "ab", "{sequence:?}");
        }
        assert_eq!(filtered(b"\x1bPtmux;\x1b\x1b]52;c;aGk=\x07\x1b\\"), "");
        assert_eq!(filtered(b"\x1b[?3;25;1000l"), "\x1b[?25l\x1b[?1000l");
    }

    #[test]
    fn broken_characters_become_the_replacement() {
        assert_eq!(filtered(b"a\x9bb\xd1\x1b[mc\xff"), "a\u{fffd}b\u{fffd}\x1b[mc\u{fffd}");
    }

    #[test]
    fn an_endless_sequence_takes_no_memory_and_ends_with_its_line() {
        let mut filter = Filter::default();
        let input = [&b"\x1b]52;"[..], &[b'A'; 100_000], b"\r\nnext"].concat();
        let mut drawn = Vec::new();
        assert!(filter.next(&mut &input[..], &mut drawn).is_none());
        assert_eq!(drawn, b"\r\nnext");
        assert!(filter.held.capacity() <= 2 * SEQUENCE_BYTES);
    }

    #[test]
    fn line_drawing_becomes_unicode() {
        assert_eq!(filtered(b"\x1b(0lqk\x1b(Bq\x1b)0\x0ex\x0fx"), "┌─┐q│x");
    }

    #[test]
    fn filtering_noise_twice_changes_nothing() {
        let alphabet = b"\x1b\x1b\x1b[[]P?;0123456789 hlmnrtc\x07\n\\\xc2\x9b\xd1\xe4(:";
        let mut seed = 1_u64;
        let noise: Vec<u8> = std::iter::repeat_with(|| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            alphabet[(seed >> 33) as usize % alphabet.len()]
        })
        .take(200_000)
        .collect();
        let once = filtered(&noise);
        assert!(!once.contains("\x1b]") && !once.contains("\x1bP") && !once.contains('\u{9b}'));
        assert!(once == filtered(once.as_bytes()));
    }
}
