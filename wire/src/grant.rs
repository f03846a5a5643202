//! The permissions that the kernel checks. A community card needs one of these beside each arrow.

pub const AGENTS_READ: &str = "agents.read";
pub const AGENTS_OUTPUT: &str = "agents.output";
pub const AGENTS_PROMPT: &str = "agents.prompt";
pub const TERMINALS_WRITE: &str = "terminals.write";
pub const CARDS_CONNECTED: &str = "cards.connected";
pub const NETWORK: &str = "network";
pub const NETWORK_LOCAL: &str = "network.local";
pub const FS_READ: &str = "fs.read";
pub const FS_WRITE: &str = "fs.write";
pub const CANVAS_SPAWN: &str = "canvas.spawn";
pub const USAGE_READ: &str = "usage.read";
