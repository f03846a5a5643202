//! What a change still waits for, and what the user is told of it.

use std::time::Duration;

use tokio::sync::oneshot;

use crate::outbox::Outbox;

/// How long a host has to confirm that it closed a tunnel, before it is killed.
const HOST_PATIENCE: Duration = Duration::from_secs(2);

/// What must still happen before a change may be acknowledged. It goes on whether or not anyone waits.
#[derive(Default)]
pub(crate) struct Effects {
    waits: Vec<oneshot::Receiver<()>>,
    pub(super) said: Vec<String>,
}

impl Effects {
    /// The change is not in force until the returned value has been dropped.
    pub(crate) fn ticket(&mut self) -> oneshot::Sender<()> {
        let (ticket, wait) = oneshot::channel();
        self.waits.push(wait);
        ticket
    }

    /// The same, for something that a host must confirm. One that does not loses its link.
    pub(super) fn await_or_close(&mut self, outbox: &Outbox) -> oneshot::Sender<()> {
        let ((ticket, mut confirmed), outer, outbox) = (oneshot::channel(), self.ticket(), outbox.clone());
        tokio::spawn(async move {
            if tokio::time::timeout(HOST_PATIENCE, &mut confirmed).await.is_err() {
                outbox.close();
                let _ = confirmed.await;
            }
            drop(outer);
        });
        ticket
    }

    pub(crate) fn say(&mut self, sentence: impl Into<String>) {
        self.said.push(sentence.into());
    }

    pub(crate) fn add(&mut self, more: Self) {
        self.waits.extend(more.waits);
        self.said.extend(more.said);
    }

    /// Waits until the change is in force, and returns what to tell the user.
    pub(crate) async fn settled(self) -> Vec<String> {
        for wait in self.waits {
            let _ = wait.await;
        }
        self.said
    }
}
