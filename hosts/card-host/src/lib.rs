//! One community card's JavaScript.

pub mod manifest;
pub mod protocol;
