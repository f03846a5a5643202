//! What waits to be written to one host. The router puts frames in and never waits.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard},
};

use tokio::sync::Notify;
use wire::{host::Down, ids::CallId, link::Frame};

use crate::mutex::lock;

/// Past this much payload, further flows to the host are refused.
const BYTES: usize = 64 << 20;
/// Past this many frames the host has stopped reading, and its link is closed.
const FRAMES: usize = 8192;

#[derive(Clone, Default)]
pub(crate) struct Outbox(Arc<Shared>);

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    filled: Notify,
    closed: Notify,
}

#[derive(Default)]
struct Queue {
    frames: VecDeque<Frame<Down>>,
    bytes: usize,
    closed: bool,
}

impl Outbox {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        lock(&self.0.queue)
    }

    pub(crate) fn has_room(&self, bytes: usize) -> bool {
        let queue = self.queue();
        queue.bytes + bytes <= BYTES && queue.frames.len() < FRAMES / 2
    }

    pub(crate) fn push(&self, frame: impl Into<Frame<Down>>) {
        let (frame, mut queue) = (frame.into(), self.queue());
        if matches!(frame.header, Down::View(_)) {
            queue.frames.retain(|older| !matches!(older.header, Down::View(_)));
        }
        if queue.closed || queue.frames.len() >= FRAMES {
            drop(queue);
            return self.close();
        }
        queue.bytes += frame.payload.len();
        queue.frames.push_back(frame);
        self.0.filled.notify_one();
    }

    /// Takes back a call that has not been written yet.
    pub(crate) fn recall(&self, call: CallId) {
        let mut queue = self.queue();
        queue.frames.retain(|frame| !matches!(frame.header, Down::Call { id, .. } if id == call));
        queue.bytes = queue.frames.iter().map(|frame| frame.payload.len()).sum();
    }

    pub(crate) fn pop(&self) -> Option<Frame<Down>> {
        let mut queue = self.queue();
        let frame = queue.frames.pop_front()?;
        queue.bytes -= frame.payload.len();
        Some(frame)
    }

    pub(crate) async fn next(&self) -> Frame<Down> {
        loop {
            if let Some(frame) = self.pop() {
                return frame;
            }
            self.0.filled.notified().await;
        }
    }

    /// Gives up on the host.
    pub(crate) fn close(&self) {
        *self.queue() = Queue { closed: true, ..Queue::default() };
        self.0.closed.notify_one();
    }

    pub(crate) async fn closed(&self) {
        self.0.closed.notified().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(id: CallId, bytes: usize) -> Frame<Down> {
        Frame::new(
            Down::Call { id, tool: String::new(), wants_progress: false, caller: None },
            vec![0; bytes],
        )
    }

    #[test]
    fn a_recalled_call_is_never_written_and_frees_its_room() {
        let outbox = Outbox::default();
        outbox.push(call(1, BYTES - 1));
        outbox.push(call(2, 1));
        assert!(!outbox.has_room(1));
        outbox.recall(1);
        assert!(outbox.has_room(1));
        assert!(matches!(outbox.pop().unwrap().header, Down::Call { id: 2, .. }));
        assert!(outbox.pop().is_none());
    }

    #[tokio::test]
    async fn a_host_that_never_reads_costs_bounded_memory() {
        let outbox = Outbox::default();
        (0..2 * FRAMES as u64).for_each(|id| outbox.push(Down::Cancel { id }));
        outbox.closed().await;
        assert!(outbox.pop().is_none());
    }
}
