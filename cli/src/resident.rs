//! Runs the kernel and the hosts, which live long and are mostly idle.
//!
//! The allocator keeps what a large message needed. This hands it back soon after any work, and then waits for more
//! work without a timer.

use std::time::Duration;

use tokio::sync::Notify;

use crate::Result;

const DELAY: Duration = Duration::from_secs(2);

pub(crate) fn run<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    static WOKEN: Notify = Notify::const_new();
    confine::keep_free_memory();
    let mut builder = tokio::runtime::Builder::new_current_thread();
    crate::block_on_with(builder.on_thread_unpark(|| WOKEN.notify_waiters()), async {
        tokio::spawn(async {
            loop {
                tokio::time::sleep(DELAY).await;
                confine::release_free_memory();
                WOKEN.notified().await;
            }
        });
        work.await
    })
}
