//! Fetches, hashes, pins, verifies and searches cards, MCP servers and skills.

pub mod git;
pub mod http;
pub mod index;
pub mod server;
pub mod skill;
pub mod source;
pub mod store;
pub mod sync;
pub mod tree;
pub mod verified;
