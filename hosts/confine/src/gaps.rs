//! What a card says that this system cannot enforce. `quiver doctor --deep` holds each to the facts.

pub const NO_MOVES: &str =
    "Before Linux 5.19, Landlock refuses to rename or link a file into another folder.";
/// This starts a gap, and one of the next two ends it.
pub const OLD_SOCKETS: &str = "Before Linux 7.1, Landlock cannot close the Unix sockets in a granted folder.";
pub const NO_SOCKETS: &str = "so this card can open none at all.";
pub const LATER_SOCKETS: &str = "None was found at the start. One that is made later, or that lies deep in a \
    `.git` or a `--read` path, can be reached.";
pub const ROOT: &str =
    "Quiver runs as root. The card has no capabilities, but root's files in what it is granted are its own.";
pub const DEVICES: &str = "The card can change the modes of the machine's devices, such as /dev/null.";
