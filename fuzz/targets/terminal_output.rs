//! What a program writes to its terminal. The first two bytes are the size, and a byte 0xff resizes it.

#![cfg_attr(fuzzing, no_main)]
#![allow(dead_code)]

#[path = "../../hosts/agent-host/src/terminal/pty/backlog.rs"]
mod backlog;
#[path = "../../hosts/agent-host/src/terminal/pty/filter.rs"]
mod filter;
#[path = "../../hosts/agent-host/src/terminal/pty/modes.rs"]
mod modes;
#[path = "../../hosts/agent-host/src/terminal/pty/screen.rs"]
mod screen;
#[path = "../../hosts/agent-host/src/terminal/pty/sequence.rs"]
mod sequence;

use quiver_fuzz::pieces;
use screen::Screen;
use sequence::Event;
use wire::terminal::Size;

quiver_fuzz::target!(check);

fn check(data: &[u8]) {
    assert_eq!(show(data, |part| vec![part]), show(data, pieces), "how it is cut changes what it does");
}

/// All that viewers and the program are sent, and what an agent reads at the end.
fn show(data: &[u8], cut: fn(&[u8]) -> Vec<&[u8]>) -> (String, Vec<String>, String) {
    let (mut screen, mut drawn, mut events) =
        (Screen::new(Size { rows: 4, columns: 8 }), String::new(), Vec::new());
    for part in data.split(|byte| *byte == 0xff) {
        let [rows, columns, output @ ..] = part else { continue };
        screen.resize(Size { rows: (rows % 12).into(), columns: (columns % 24).into() }.bounded());
        for mut piece in cut(output) {
            while !piece.is_empty() {
                let (bytes, event) = screen.take(&mut piece);
                drawn += only_draws(&bytes);
                match event {
                    Some(Event::Mark(mark)) => events.push(mark),
                    Some(Event::Query(query)) => {
                        // It is typed to the program, which may be a shell by then.
                        let answer = screen.answer(query);
                        assert!(answer.starts_with('\x1b') && !answer.contains(['\r', '\n']));
                        events.push(answer);
                    }
                    None => {}
                }
            }
        }
    }
    only_draws(&screen.snapshot());
    screen.cursor_line();
    let text = screen.text(Some(100));
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
    (drawn, events, text)
}

/// Whole characters and whole sequences, none of which makes a terminal answer, or touches what is outside it.
fn only_draws(bytes: &[u8]) -> &str {
    let text = str::from_utf8(bytes).unwrap();
    assert!(!text.contains(|c: char| c.is_control() && !matches!(c, '\x07'..='\r' | '\x1b')), "{text:?}");
    for sequence in text.split('\x1b').skip(1) {
        let Some(control) = sequence.strip_prefix('[') else {
            assert!(sequence.starts_with(['7', '8', 'M', '=', '>']), "{sequence:?}");
            continue;
        };
        let (body, last) = control.split_at(control.find(|c| !matches!(c, ' '..='?')).unwrap());
        let is_numbers = |text: &str| text.bytes().all(|byte| matches!(byte, b'0'..=b';'));
        let is_harmless = match (body.strip_prefix('?'), last.as_bytes()[0]) {
            (Some(mode), b'h' | b'l') => {
                "1 6 7 9 25 1000 1002 1003 1004 1006 1049 2004 2026".split(' ').any(|known| known == mode)
            }
            (Some(numbers), b'J' | b'K') => is_numbers(numbers),
            (None, b'q') => body.strip_suffix(' ').is_some_and(is_numbers),
            (None, last) => b"@ABCDEFGHJKLMPSTX`bdfmr".contains(&last) && is_numbers(body),
            _ => false,
        };
        assert!(is_harmless, "{sequence:?}");
    }
    text
}
