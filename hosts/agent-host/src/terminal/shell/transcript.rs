//! One command's output: bounded, and without what only a screen can use.

use std::collections::VecDeque;

const HEAD_BYTES: usize = 16 << 10;
const TAIL_BYTES: usize = 32 << 10;

#[derive(Default)]
pub(super) struct Transcript {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    cut: usize,
}

impl Transcript {
    pub(super) fn push(&mut self, drawn: &[u8]) {
        let (head, tail) = drawn.split_at(drawn.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
        self.cut += excess;
    }

    pub(super) fn is_cut(&self) -> bool {
        self.cut > 0
    }

    pub(super) fn text(mut self) -> String {
        if self.cut == 0 {
            self.head.extend(self.tail);
            return clean(&self.head);
        }
        // Cut between lines, where there is a line end near.
        let tail = &*self.tail.make_contiguous();
        let spare_head = self.head.iter().rev().take(1024).position(|&byte| byte == b'\n').unwrap_or(0);
        let spare_tail = tail.iter().take(1024).position(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        format!(
            "{}\n[{} of output was cut here. To see all of it, send it to a file.]\n{}",
            clean(&self.head[..HEAD_BYTES - spare_head]),
            wire::text::size((self.cut + spare_head + spare_tail) as u64),
            clean(&tail[spare_tail..]),
        )
    }
}

/// Filtered output as text. Lines that were drawn over, as progress bars are, keep their last state.
fn clean(drawn: &[u8]) -> String {
    let drawn = String::from_utf8_lossy(drawn);
    let mut characters = drawn.chars();
    let mut lines = vec![Vec::new()];
    let (mut row, mut column, mut alternate) = (0_usize, 0_usize, false);
    while let Some(character) = characters.next() {
        let line = &mut lines[row];
        match character {
            '\x1b' if characters.next() == Some('[') => {
                let rest = characters.as_str();
                let (body, rest) = rest.split_at(rest.find(|c| c >= '@').unwrap_or(rest.len()));
                characters = rest.chars();
                let count = usize::from(body.parse::<u8>().unwrap_or(1).max(1));
                match (body, characters.next().unwrap_or(' ')) {
                    ("?1049", last) => alternate = last == 'h',
                    _ if alternate => {}
                    ("" | "0", 'K') => line.truncate(column),
                    ("2", 'K') => line.clear(),
                    (_, 'A') => row = row.saturating_sub(count),
                    (_, 'B') => row = (row + count).min(lines.len() - 1),
                    (_, 'F') => (row, column) = (row.saturating_sub(count), 0),
                    (_, 'C') => column = (column + count).min(line.len().max(255)),
                    (_, 'D') => column = column.saturating_sub(count),
                    (_, 'G') => column = count - 1,
                    _ => {}
                }
            }
            _ if alternate => {}
            '\r' => column = 0,
            '\x08' => column = column.saturating_sub(1),
            '\n' => {
                (row, column) = (row + 1, 0);
                lines.resize(lines.len().max(row + 1), Vec::new());
            }
            _ if character.is_control() && character != '\t' => {}
            _ => {
                line.resize(line.len().max(column + 1), ' ');
                line[column] = character;
                column += 1;
            }
        }
    }
    let text: String = lines.join(&'\n').into_iter().collect();
    text.trim_end_matches('\n').into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_go_and_redrawn_lines_keep_their_last_state() {
        assert_eq!(
            clean("\x1b[31mя\x1b[m\tb\r\n10%\r100%\r\nold\r\n\x1b[A\x1b[2Knew\r\n".as_bytes()),
            "я\tb\n100%\nnew"
        );
        assert_eq!(clean(b"a\x1b[?1049hfull screen\x1b[?1049lb"), "ab");
    }

    #[test]
    fn long_output_keeps_both_ends_and_says_what_was_cut() {
        let mut transcript = Transcript::default();
        (0..100_000).for_each(|line| transcript.push(format!("{line:08}\r\n").as_bytes()));
        let text = transcript.text();
        assert!(text.starts_with("00000000\n") && text.ends_with("\n00099999"));
        let odd: Vec<&str> = text.lines().filter(|line| line.len() != 8).collect();
        assert_eq!(odd, ["[928.6 KiB of output was cut here. To see all of it, send it to a file.]"]);
    }
}
