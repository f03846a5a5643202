//! Fetches, hashes, pins, verifies and searches cards, MCP servers and skills.
