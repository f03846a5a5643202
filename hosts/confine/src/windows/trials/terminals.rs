//! Trials of the pseudo-console.

use std::io::{PipeReader, PipeWriter, Read, Write};

use quiver_confine::windows::{Console, Process, Terminal};
use windows_sys::Win32::UI::WindowsAndMessaging::GetDesktopWindow;
use wire::terminal::Size;

use crate::{Finding, support::Guest};

struct Session {
    process: Process,
    terminal: Terminal,
    keys: PipeWriter,
    drawn: PipeReader,
}

impl Session {
    fn open() -> Self {
        // Wine starts its desktop on first use. If that is by the console, it inherits the output, and keeps it open.
        // SAFETY: the call touches no memory.
        unsafe { GetDesktopWindow() };
        let (terminal, keys, drawn) = Terminal::open(Size { rows: 30, columns: 100 }).unwrap();
        let process = Guest::new(&["console"]).start(Console::Terminal(&terminal)).unwrap();
        let mut session = Self { process, terminal, keys, drawn };
        session.answers("hello\r", "5:100x30");
        session
    }

    fn answers(&mut self, typed: &str, expected: &str) {
        self.keys.write_all(typed.as_bytes()).unwrap();
        let (mut seen, mut byte) = (Vec::new(), [0]);
        while !seen.ends_with(expected.as_bytes()) {
            self.drawn.read_exact(&mut byte).unwrap();
            seen.extend(byte);
        }
    }
}

pub(crate) fn terminal() -> Finding {
    let Session { process, terminal, keys: _keys, mut drawn } = Session::open();
    process.kill().unwrap();
    drop(terminal);
    drawn.read_to_end(&mut Vec::new()).unwrap();
    Finding::Held
}

pub(crate) fn resize() -> Finding {
    let mut session = Session::open();
    if let Err(error) = session.terminal.resize(Size { rows: 40, columns: 120 }) {
        assert_eq!(error.to_string(), "error 0x80004001");
        return Finding::Missing;
    }
    session.answers("hi\r", "2:120x40");
    Finding::Held
}
