//! The limits that more than one process must agree on. `docs/limits.md` lists every limit.

use std::time::Duration;

/// The arguments of one call, or one result.
pub const MESSAGE_BYTES: usize = 16 << 20;
/// A frame's header. It has room for the tool lists of many servers.
pub const HEADER_BYTES: usize = 3 * MESSAGE_BYTES;
/// Descriptors in one frame.
pub const DESCRIPTORS: usize = 4;

/// The value of a secret. A shorter one could not be masked: it would be found all over ordinary text.
pub const SECRET_BYTES: std::ops::RangeInclusive<usize> = 6..=8 << 10;

pub const NAME_CHARS: usize = 64;
/// The name of a card whose tools are prefixed with it.
pub const ALIAS_CHARS: usize = 32;
/// A tool name as agents see it. Model APIs allow 64, and clients add `mcp__SERVER__`.
pub const TOOL_NAME_CHARS: usize = 50;
/// Tools of one server.
pub const TOOLS: usize = 1000;
/// The definitions of one server's tools, together.
pub const TOOL_LIST_BYTES: usize = 4 << 20;
/// Cards in all workspaces.
pub const CARDS: usize = 10_000;
/// Hosts on one site card.
pub const HOSTS: usize = 256;

/// Calls that one card may have open, those that wait for approval among them.
pub const CALLS_IN_FLIGHT: usize = 64;
/// Network connections that one card may have open.
pub const TUNNELS: usize = 512;

/// How long a program has to become ready.
pub const START: Duration = Duration::from_secs(30);
/// One file of a login that cards share.
pub const LOGIN_BYTES: u64 = 256 << 10;

/// What one community card may store, counted as the lengths of its keys and values.
pub const STORED_BYTES: u64 = 5 << 20;
/// The same for all cards of one package together.
pub const SHARED_STORED_BYTES: u64 = 20 << 20;
pub const STORED_KEYS: u64 = 10_000;
/// What a host says that its card's frame should show.
pub const FACE_BYTES: usize = 16 << 10;

/// Cards that one of the user's agents has spawned, with all that those have spawned.
pub const SPAWNED: usize = 24;
/// The same for a community card.
pub const SPAWNED_BY_PACKAGE: usize = 4;
/// A card that was spawned by a spawned card is at depth 2.
pub const SPAWN_DEPTH: usize = 3;
/// The span over which the next two are counted.
pub const LOOP_SPAN: Duration = Duration::from_secs(600);
/// Changes to the canvas that one card may make.
pub const CANVAS_EDITS: usize = 120;
/// Prompts that one agent may give to others before the user is asked.
pub const PROMPTS: usize = 40;
/// Requests of one card that may wait for the user.
pub const REQUESTS: usize = 16;
