//! A pseudo-console. The calls are imported from kernel32.dll, so no conpty.dll is ever looked for.

use std::{
    io::{self, PipeReader, PipeWriter},
    os::windows::io::AsRawHandle,
    thread,
};

use windows_sys::Win32::System::Console::{
    COORD, ClosePseudoConsole, CreatePseudoConsole, HPCON, ResizePseudoConsole,
};
use wire::terminal::Size;

use super::check_hresult;

/// Its output ends when it is dropped, not when its program ends.
pub struct Terminal(HPCON);

impl Terminal {
    /// With the pipe for keys, and the pipe of what it draws. Both block, so give each a thread.
    pub fn open(size: Size) -> io::Result<(Self, PipeWriter, PipeReader)> {
        let ((input, keys), (drawn, output)) = (io::pipe()?, io::pipe()?);
        let mut console = 0;
        // SAFETY: both handles are open, and the call takes copies of them. It writes one `HPCON`.
        check_hresult(unsafe {
            CreatePseudoConsole(cells(size), input.as_raw_handle(), output.as_raw_handle(), 0, &mut console)
        })?;
        Ok((Self(console), keys, drawn))
    }

    pub fn resize(&self, size: Size) -> io::Result<()> {
        // SAFETY: the console is open.
        check_hresult(unsafe { ResizePseudoConsole(self.0, cells(size)) })
    }

    pub(super) fn raw(&self) -> HPCON {
        self.0
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let console = self.0;
        // Closing may wait until the last output has been read, and the reader may be this thread.
        // SAFETY: the console is open, and is not used again.
        let _ = thread::Builder::new().spawn(move || unsafe { ClosePseudoConsole(console) });
    }
}

fn cells(size: Size) -> COORD {
    let Size { rows, columns } = size.bounded();
    COORD { X: columns.cast_signed(), Y: rows.cast_signed() }
}
