"""The official MCP conformance suite, run against both of Quiver's sides. See docs/conformance.md."""
