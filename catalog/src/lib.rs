//! Fetches, hashes, pins, verifies and searches cards, MCP servers and skills.

pub mod http;
pub mod store;
pub mod tree;
