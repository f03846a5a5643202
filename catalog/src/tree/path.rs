//! What a path inside a package may be. The rules are those that every system can store.

pub const MAX_CHARACTERS: usize = 240;
pub const MAX_SEGMENTS: usize = 20;

pub fn check(path: &str) -> Result<(), &'static str> {
    if escapes(path) {
        return Err("the path leaves the folder");
    }
    if path.chars().count() > MAX_CHARACTERS {
        return Err("the path is longer than 240 characters");
    }
    if path.split('/').count() > MAX_SEGMENTS {
        return Err("the path is more than 20 folders deep");
    }
    path.split('/').try_for_each(|segment| match segment {
        "" | "." => Err("the path has an empty part"),
        _ if segment.contains(|c: char| c.is_ascii_control() || r#"\<>:"|?*"#.contains(c)) => {
            Err(r#"a name may not hold a control character or any of \ < > : " | ? *"#)
        }
        _ if segment.ends_with(['.', ' ']) => Err("a name may not end in a dot or a space"),
        _ if is_device(segment) => Err("Windows keeps this name for a device"),
        _ => Ok(()),
    })
}

pub(super) fn escapes(path: &str) -> bool {
    path.starts_with(['/', '\\']) || path.split(['/', '\\']).any(|segment| segment == "..")
}

/// Whether a link at `path` points above the package's top.
pub(super) fn leads_out(path: &str, target: &str) -> bool {
    let step = |depth: usize, segment| match segment {
        ".." => depth.checked_sub(1),
        "" | "." => Some(depth),
        _ => Some(depth + 1),
    };
    target.starts_with(['/', '\\'])
        || target.split(['/', '\\']).try_fold(path.matches('/').count(), step).is_none()
}

fn is_device(segment: &str) -> bool {
    let stem = segment.split('.').next().unwrap_or_default().to_ascii_lowercase();
    let number = stem.strip_prefix("com").or_else(|| stem.strip_prefix("lpt"));
    ["con", "prn", "aux", "nul", "conin$", "conout$", "clock$"].contains(&stem.as_str())
        || number.is_some_and(|digit| digit.chars().count() == 1 && "0123456789¹²³".contains(digit))
}
