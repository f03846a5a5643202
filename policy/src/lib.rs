//! Who may reach what, as pure functions: no I/O, no clock, no async.
//!
//! A [`Canvas`] and a request go in. Out comes a [`Permit`](decide::Permit), a refusal, a plan, or the changes
//! to make. Nothing here names a kind of card.

#![forbid(unsafe_code)]

mod canvas;
pub mod decide;
pub mod delegate;
pub mod edit;
pub mod outside;
pub mod plan;
pub mod reach;
pub mod scope;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
pub mod tools;
pub mod usage;

pub use canvas::{Canvas, Node};
