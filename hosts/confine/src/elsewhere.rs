//! A system on which nothing can be confined, and so nothing starts.

use std::env::consts::OS;

use crate::error::{Error, Result};

/// There is no value of this type.
#[derive(Clone)]
pub enum Spawner {}

impl Spawner {
    pub fn start() -> Result<Self> {
        let cause = format_args!("Quiver cannot confine a process on {OS}, so it starts none");
        Err(Error::new(cause, "run it on Linux"))
    }
}
