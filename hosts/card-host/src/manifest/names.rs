//! What names, versions and paths look like, and which names are taken.

use unicode_normalization::UnicodeNormalization;

const RESERVED: &str = "agent browser canvas caveman codegraph context7 custom graphify host image kanban mcp \
    mem0 memory neurosquad neurosquad-card note official ports reference rtk skill squad standup sticky system \
    telegram terminal timer todo watch web-watch";

/// The built-in tools that a package whose name is not reserved could spell.
const TAKEN_TOOLS: &str = "agent_set_model agent_switch_harness browser_press_key canvas_remove_card \
    canvas_spawn_card codegraph_check_index_coverage codegraph_detect_changes codegraph_get_architecture \
    codegraph_get_code_snippet codegraph_get_file_outline codegraph_get_graph_schema codegraph_index_status \
    codegraph_query_graph codegraph_search_code codegraph_search_graph codegraph_trace_path context7_query_docs \
    context7_resolve_library_id graphify_god_nodes skill_read_file terminal_send_keys watch_check_now";

pub(super) fn is_reserved(name: &str) -> bool {
    RESERVED.split(' ').any(|reserved| reserved == name)
}

pub(super) fn is_built_in_tool(exposed: &str) -> bool {
    TAKEN_TOOLS.split(' ').any(|taken| taken == exposed)
}

/// A lower-case letter, then such letters, digits or `joiner`.
pub(super) fn is_word(text: &str, joiner: char) -> bool {
    text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == joiner)
}

/// `#rrggbb`.
pub fn is_color(text: &str) -> bool {
    text.strip_prefix('#')
        .is_some_and(|digits| digits.len() == 6 && digits.bytes().all(|b| b.is_ascii_hexdigit()))
}

pub fn is_version(text: &str) -> bool {
    version_numbers(text).is_some()
}

pub(super) fn version_numbers(text: &str) -> Option<[u64; 3]> {
    let (rest, build) = text.split_once('+').unwrap_or((text, "0"));
    let (core, pre) = rest.split_once('-').unwrap_or((rest, "0"));
    let is_tag =
        |tag: &str| !tag.is_empty() && tag.bytes().all(|b| b.is_ascii_alphanumeric() || b".-".contains(&b));
    let number = |part: &str| {
        let plain = !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        (plain && (part == "0" || !part.starts_with('0'))).then(|| part.parse().unwrap_or(u64::MAX))
    };
    let numbers: Vec<u64> = core.split('.').map(number).collect::<Option<_>>()?;
    numbers.try_into().ok().filter(|_| is_tag(pre) && is_tag(build))
}

/// Whether a name says "NeuroSquad", "official" or "verified", however it is spaced or styled.
pub fn claims_authority(name: &str) -> bool {
    let letters: String = name.nfkc().flat_map(char::to_lowercase).filter(|c| c.is_alphanumeric()).collect();
    ["neurosquad", "official", "verified"].iter().any(|word| letters.contains(word))
}

/// Why `path` cannot name a file of a package.
pub fn path_fault(path: &str) -> Option<&'static str> {
    let path = path.strip_suffix('/').unwrap_or(path);
    let segments: Vec<&str> = path.split('/').collect();
    let any = |test: fn(&str) -> bool| segments.iter().any(|segment| test(segment));
    Some(if path.chars().count() > 240 || segments.len() > 20 {
        "a path has at most 240 characters and 20 parts"
    } else if path.contains('\\') {
        "write the path with /, not \\"
    } else if any(|segment| matches!(segment, "" | "." | "..")) {
        "write the path from the package's top folder, with no leading /, . or .. parts"
    } else if path.contains(is_forbidden) {
        "a path cannot hold a control character or any of < > : \" | ? *"
    } else if any(|segment| segment.ends_with(['.', ' '])) {
        "no part of a path can end in a dot or a space"
    } else if any(is_device) {
        "Windows keeps this name for a device"
    } else if segments.first().is_some_and(|first| first.eq_ignore_ascii_case("__ns")) {
        "the top-level name __ns is reserved"
    } else {
        return None;
    })
}

/// Whether one part of a path breaks a rule that holds for every part.
pub fn is_bad_segment(segment: &str) -> bool {
    segment.is_empty()
        || segment.contains(is_forbidden)
        || segment.ends_with(['.', ' '])
        || is_device(segment)
}

fn is_forbidden(c: char) -> bool {
    c.is_ascii_control() || "<>:\"|?*".contains(c)
}

fn is_device(segment: &str) -> bool {
    let stem = segment.split('.').next().unwrap_or_default().to_ascii_lowercase();
    let number = stem.strip_prefix("com").or_else(|| stem.strip_prefix("lpt"));
    matches!(stem.as_str(), "con" | "prn" | "aux" | "nul" | "conin$" | "conout$" | "clock$")
        || number.is_some_and(|n| n.chars().count() == 1 && "0123456789¹²³".contains(n))
}
