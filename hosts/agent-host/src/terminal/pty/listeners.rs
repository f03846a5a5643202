//! A terminal's output as plain text, for the community cards that listen to it.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};
use wire::{
    ask::Topic,
    host::Up,
    link::{Frame, Sender},
};

use super::Pty;

const FLUSH: Duration = Duration::from_millis(100);
const FLUSH_BYTES: usize = 64 << 10;
/// A flood must leave room on the link for all else that the host says.
const PAUSE: Duration = Duration::from_millis(10);
/// What a program prints while this much is unsent is lost to the listeners.
const BACKLOG_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Listeners {
    /// Nothing while nobody listens.
    unsent: Option<String>,
    grown: Arc<Notify>,
}

impl Listeners {
    pub(super) fn set(&mut self, is_heard: bool) {
        self.unsent = is_heard.then(|| self.unsent.take().unwrap_or_default());
    }

    pub(super) fn draw(&mut self, drawn: &[u8]) {
        if let Some(unsent) = self.unsent.as_mut().filter(|unsent| unsent.len() < BACKLOG_BYTES) {
            *unsent += &plain(drawn);
            self.grown.notify_one();
        }
    }
}

pub(super) async fn serve(pty: Arc<Pty>, up: Sender<Up>) {
    let grown = pty.lock().listeners.grown.clone();
    let reach = async |bytes| {
        while pty.lock().listeners.unsent.as_ref().is_none_or(|unsent| unsent.len() < bytes) {
            grown.notified().await;
        }
    };
    loop {
        reach(1).await;
        let _ = timeout(FLUSH, reach(FLUSH_BYTES)).await;
        let part = pty.lock().listeners.unsent.as_mut().map(|unsent| {
            let end = unsent.floor_char_boundary(FLUSH_BYTES);
            unsent.drain(..end).collect::<String>()
        });
        if let Some(part) = part.filter(|part| !part.is_empty()) {
            let _ = up.send(Frame::new(Up::Notice(Topic::Output), part)).await;
            sleep(PAUSE).await;
        }
    }
}

/// Filtered output has only whole characters and sequences. A move of the cursor still parts words and lines.
fn plain(drawn: &[u8]) -> String {
    let (drawn, mut text) = (String::from_utf8_lossy(drawn), String::new());
    let mut characters = drawn.chars();
    while let Some(character) = characters.next() {
        match character {
            '\x1b' => match characters.find(|c| *c >= '0') {
                Some('[') => text.extend(match characters.find(|c| *c >= '@') {
                    Some('C' | 'G') => Some(' '),
                    Some('B' | 'E' | 'H') => Some('\n'),
                    _ => None,
                }),
                Some(']') => drop(
                    characters
                        .find(|c| "\x07\x1b".contains(*c))
                        .filter(|c| *c == '\x1b')
                        .map(|_| characters.next()),
                ),
                _ => {}
            },
            '\n' | '\t' => text.push(character),
            _ => text.extend(Some(character).filter(|c| !c.is_control())),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_text_is_left() {
        assert_eq!(
            plain("\x1b[1;31mя\x1b[m\x1b[2Cb\x1b7\x1b(B\x08\r\n\x1b[?25lc\x1b[3;1Hd".as_bytes()),
            "я b\nc\nd"
        );
    }
}
