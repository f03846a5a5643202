//! For those who write community cards.

mod console;
mod dev;
mod new;

pub(crate) use self::{dev::Dev, new::New};
