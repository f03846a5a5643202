//! A program's terminal: its screen, its input and its viewers. Nothing here knows what the program is.

mod backlog;
pub(super) mod filter;
pub(crate) mod keys;
mod listeners;
mod modes;
pub(crate) mod screen;
pub(super) mod sequence;
mod viewers;

use std::{
    io,
    os::fd::OwnedFd,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};
use tokio::{
    io::{AsyncReadExt, Interest},
    net::unix::pipe,
    sync::{self, Notify, OwnedMutexGuard, mpsc},
    time::timeout,
};
use wire::{host::Up, link::Sender, terminal::Size};

use self::{listeners::Listeners, screen::Screen, sequence::Event, viewers::Viewers};
use crate::lock;

/// So many lines are the last output of a program that has ended.
const LAST_LINES: usize = 100;

/// Follows what passes through a terminal, in order.
pub(crate) trait Listener: Send + Sync {
    fn drawn(&self, drawn: &[u8]);
    /// The program has sent a mark. What this returns is typed.
    fn marked(&self, mark: &str) -> Option<Vec<u8>>;
    fn pressed(&self, keys: &[u8]);
    fn ended(&self);
}

pub(crate) struct Pty {
    master: pipe::Sender,
    input: mpsc::Sender<Vec<u8>>,
    output: Notify,
    keyboard: Arc<sync::Mutex<()>>,
    listener: Box<dyn Listener>,
    state: Mutex<State>,
}

struct State {
    screen: Screen,
    viewers: Viewers,
    listeners: Listeners,
    ended: bool,
}

impl Pty {
    /// Sends `Up::LastOutput` when the program has ended.
    pub(crate) fn start(
        master: OwnedFd,
        listener: impl Listener + 'static,
        up: Sender<Up>,
    ) -> io::Result<Arc<Self>> {
        let (reader, master) = split_master(master)?;
        let (input, queue) = mpsc::channel(512);
        let state = State {
            screen: Screen::new(Size::FIRST),
            viewers: Viewers::default(),
            listeners: Listeners::default(),
            ended: false,
        };
        let pty = Arc::new(Self {
            master,
            input,
            output: Notify::new(),
            keyboard: Arc::default(),
            listener: Box::new(listener),
            state: Mutex::new(state),
        });
        tokio::spawn(listeners::serve(pty.clone(), up.clone()));
        tokio::spawn(pty.clone().read(reader, up));
        tokio::spawn(pty.clone().write(queue));
        Ok(pty)
    }

    pub(crate) fn attach(self: &Arc<Self>, socket: OwnedFd) {
        tokio::spawn(viewers::serve(self.clone(), socket));
    }

    /// Whether any card listens to its output.
    pub(crate) fn set_heard(&self, is_heard: bool) {
        self.lock().listeners.set(is_heard);
    }

    /// Types as the user does. It waits while the program is far behind with its input.
    pub(crate) async fn press(&self, keys: &[u8]) {
        if let Ok(room) = self.input.reserve().await {
            let _turn = self.keyboard.lock().await;
            self.listener.pressed(keys);
            room.send(keys.into());
        }
    }

    /// Makes the user's keys wait until the guard is dropped. `None` if some are on their way.
    pub(crate) fn hold_keys(&self) -> Option<OwnedMutexGuard<()>> {
        self.keyboard.clone().try_lock_owned().ok()
    }

    /// Whether the program leaves line editing to the terminal.
    pub(crate) fn is_read_by_line(&self) -> bool {
        tcgetattr(&self.master).is_ok_and(|modes| modes.local_modes.contains(LocalModes::ICANON))
    }

    /// Types in one piece, unheard by the listener. Returns whether there was room.
    pub(crate) fn inject(&self, keys: impl Into<Vec<u8>>) -> bool {
        self.input.try_send(keys.into()).is_ok()
    }

    pub(crate) fn screen<T>(&self, read: impl FnOnce(&mut Screen) -> T) -> T {
        read(&mut self.lock().screen)
    }

    /// Waits until nothing has been printed for `quiet`, but no longer than `limit`.
    pub(crate) async fn settle(&self, quiet: Duration, limit: Duration) {
        let _ = timeout(limit, async { while timeout(quiet, self.output.notified()).await.is_ok() {} }).await;
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Returns whether the size changed.
    fn resize(&self, size: Size) -> bool {
        let mut state = self.lock();
        let window = Winsize { ws_row: size.rows, ws_col: size.columns, ws_xpixel: 0, ws_ypixel: 0 };
        let changed = state.screen.size() != size && tcsetwinsize(&self.master, window).is_ok();
        if changed {
            state.screen.resize(size);
            state.viewers.wake();
        }
        changed
    }

    async fn read(self: Arc<Self>, mut master: pipe::Receiver, up: Sender<Up>) {
        let mut buffer = vec![0; 32 << 10];
        // Once the other side is closed, a read fails.
        while let Ok(mut count @ 1..) = master.read(&mut buffer).await {
            // A terminal gives 4 KiB at most, and each piece costs a frame for every viewer.
            while count < buffer.len()
                && let Ok(more @ 1..) = master.try_read(&mut buffer[count..])
            {
                count += more;
            }
            self.take(&buffer[..count]);
            // A program that never stops printing must leave time for the keys that stop it.
            tokio::task::yield_now().await;
        }
        self.listener.ended();
        let last = {
            let mut state = self.lock();
            state.ended = true;
            state.viewers.wake();
            state.screen.text(Some(LAST_LINES))
        };
        // What the listener has to say of the end goes first.
        tokio::task::yield_now().await;
        let _ = up.send(Up::LastOutput(last).into()).await;
    }

    fn take(&self, mut output: &[u8]) {
        let mut state = self.lock();
        while !output.is_empty() {
            let (drawn, event) = state.screen.take(&mut output);
            state.viewers.draw(&drawn);
            state.listeners.draw(&drawn);
            self.listener.drawn(&drawn);
            let answer = event.and_then(|event| match event {
                Event::Query(query) => Some(state.screen.answer(query).into_bytes()),
                Event::Mark(mark) => self.listener.marked(&mark),
            });
            // A program that asks without ever reading loses answers.
            if let Some(answer) = answer {
                self.inject(answer);
            }
        }
        self.output.notify_waiters();
    }

    async fn write(self: Arc<Self>, mut queue: mpsc::Receiver<Vec<u8>>) -> io::Result<()> {
        while let Some(keys) = queue.recv().await {
            let mut keys = &keys[..];
            while !keys.is_empty() {
                if self.master.ready(Interest::WRITABLE).await?.is_write_closed() {
                    return Ok(());
                }
                match self.master.try_write(keys) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    written => keys = &keys[written?..],
                }
            }
        }
        Ok(())
    }
}

/// A terminal's master side, to read and write as a pipe. Needs a tokio runtime.
fn split_master(master: OwnedFd) -> io::Result<(pipe::Receiver, pipe::Sender)> {
    rustix::io::ioctl_fionbio(&master, true)?;
    let reader = pipe::Receiver::from_owned_fd_unchecked(master.try_clone()?)?;
    Ok((reader, pipe::Sender::from_owned_fd_unchecked(master)?))
}
