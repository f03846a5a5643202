//! The end of a program's standard error.

use std::{
    os::fd::OwnedFd,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use tokio::{
    io::AsyncReadExt,
    net::unix::pipe,
    sync::{Notify, watch},
};

use crate::{mutex::lock, vault::Secrets};

const SHOWN_BYTES: usize = 4 << 10;
/// More is kept than shown, so that a secret which starts before the shown part is still found whole.
const KEPT_BYTES: usize = 32 << 10;
/// Between two notices to the clients that watch.
const NOTICE_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub(crate) struct Tail(Arc<Mutex<(Vec<u8>, Arc<Secrets>)>>);

impl Tail {
    fn inner(&self) -> MutexGuard<'_, (Vec<u8>, Arc<Secrets>)> {
        lock(&self.0)
    }

    /// Forgets the last program's output.
    pub(super) fn reset(&self, secrets: Arc<Secrets>) {
        *self.inner() = (Vec::new(), secrets);
    }

    /// Reads the pipe to its end, and marks `changed` when there is more to show.
    pub(super) async fn follow(self, pipe: OwnedFd, changed: watch::Sender<()>) {
        let grown = Notify::new();
        let tell = async {
            loop {
                grown.notified().await;
                changed.send_replace(());
                tokio::time::sleep(NOTICE_PAUSE).await;
            }
        };
        tokio::select! {
            () = self.read(pipe, &grown) => {}
            () = tell => {}
        }
    }

    async fn read(&self, pipe: OwnedFd, grown: &Notify) {
        let Ok(mut pipe) = pipe::Receiver::from_owned_fd(pipe) else { return };
        while pipe.readable().await.is_ok() {
            let mut chunk = Vec::with_capacity(KEPT_BYTES);
            match (&mut pipe).take(KEPT_BYTES as u64).read_buf(&mut chunk).await {
                Ok(0) | Err(_) => return,
                Ok(_) => self.push(&chunk),
            }
            grown.notify_one();
            // A program that floods waits on its own pipe, and not the kernel on it.
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }

    pub(super) fn push(&self, chunk: &[u8]) {
        let bytes = &mut self.inner().0;
        bytes.extend_from_slice(chunk);
        bytes.drain(..bytes.len().saturating_sub(KEPT_BYTES));
    }

    pub(crate) fn text(&self) -> String {
        let (bytes, secrets) = &*self.inner();
        let text = secrets.masker.text(&String::from_utf8_lossy(bytes));
        text[text.ceil_char_boundary(text.len().saturating_sub(SHOWN_BYTES))..].into()
    }
}
