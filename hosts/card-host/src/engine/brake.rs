//! Stops a script that is to run no more.
//!
//! QuickJS interrupts it with an error that cannot be caught. A promise's executor swallows even that, so a script
//! that goes on regardless takes the process with it.

use std::{
    io,
    os::fd::AsFd,
    pin::pin,
    rc::Rc,
    task::{Context, Waker},
};

use wire::{
    host::{Down, Up},
    link::{self, Descriptors},
};

use super::Shared;

/// Interrupts that a script may survive.
const IGNORED: u32 = 50;

/// QuickJS's interrupt handler. Needs a tokio runtime.
pub(super) fn new(shared: Rc<Shared>) -> io::Result<impl FnMut() -> bool> {
    // A way of its own to the kernel, since no other task can run while the script does.
    let (_, mut up) =
        link::split::<Down, Up>(io::stdin().as_fd().try_clone_to_owned()?, Descriptors::Refuse)?;
    let mut interrupts = 0;
    Ok(move || {
        if !shared.must_stop() {
            return false;
        }
        interrupts += 1;
        if interrupts > IGNORED {
            let reason = shared.fatal.take().unwrap_or_default();
            let last_words = pin!(tokio::task::unconstrained(up.send(Up::Fail { reason, retry: false })));
            let _ = last_words.poll(&mut Context::from_waker(Waker::noop()));
            std::process::exit(1);
        }
        true
    })
}
