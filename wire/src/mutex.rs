//! Locking that goes on after another holder has panicked.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Only for what a panic cannot leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
