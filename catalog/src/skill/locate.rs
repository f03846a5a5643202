//! Which folder of a repository is the skill. A skills.sh id names it only by its name.

use std::collections::HashSet;

use super::{MAIN, decode, front, shown, slug};
use crate::{git::Commit, source::Source};

const MAX_CANDIDATES: usize = 5000;
const LISTED: usize = 20;

/// Any source, a page of skills.sh, or the path of a SKILL.md.
pub fn source(text: &str) -> Result<Source, String> {
    let bare = text.trim_start_matches("https://").trim_start_matches("www.");
    if let Some(id) = bare.strip_prefix("skills.sh/") {
        return Source::parse(&format!("https://github.com/{id}"));
    }
    Ok(match Source::parse(text)? {
        Source::Folder(path) if path.is_file() && folder_of(&path.to_string_lossy()).is_some() => {
            Source::Folder(path.parent().unwrap_or(&path).into())
        }
        source => source,
    })
}

/// The folder that was named if it is a skill, or the only skill in it, or the only skill of that name.
pub fn locate(commit: &Commit, named: &str) -> Result<String, String> {
    let paths = commit.paths()?;
    let named = folder_of(named).unwrap_or(named);
    let skills: Vec<_> = paths.iter().filter_map(|path| Some((folder_of(path)?, path.as_str()))).collect();
    if skills.iter().any(|(folder, _)| *folder == named) {
        return Ok(named.into());
    }
    let is_inside = |folder: &str| {
        named.is_empty() || folder.strip_prefix(named).is_some_and(|rest| rest.starts_with('/'))
    };
    let is_called = |folder: &str, path: &str| {
        let own = || front::read(&decode(&commit.start_of(path, 8 << 10).ok()?)?.0).name;
        let is_it = |name: &str| slug(name) == slug(named);
        !named.contains('/')
            && (folder.rsplit('/').next().is_some_and(is_it) || own().is_some_and(|name| is_it(&name)))
    };
    let mut found: Vec<_> = skills.iter().filter(|(folder, _)| is_inside(folder)).collect();
    if found.is_empty() {
        found = skills.iter().take(MAX_CANDIDATES).filter(|(folder, path)| is_called(folder, path)).collect();
    }
    // Many repositories keep a copy of each skill in every agent's hidden folder.
    found.sort_by_key(|(folder, _)| folder.starts_with('.'));
    let mut contents = HashSet::new();
    found.truncate(4 * LISTED);
    found.retain(|(folder, _)| commit.object(folder).is_ok_and(|id| contents.insert(id)));
    match found[..] {
        [(folder, _)] => Ok((*folder).into()),
        [] if named.is_empty() => Err(missing([])),
        [] => Err(format!("it has no skill {}{}", shown(named), choices(skills.iter().map(|skill| skill.0)))),
        _ => Err(format!("that fits several skills{}", choices(found.iter().map(|skill| skill.0)))),
    }
}

pub(super) fn missing<'a>(paths: impl IntoIterator<Item = &'a str>) -> String {
    format!("the folder has no {MAIN}{}", choices(paths.into_iter().filter_map(folder_of)))
}

fn choices<'a>(folders: impl Iterator<Item = &'a str>) -> String {
    let names = folders
        .take(LISTED + 1)
        .enumerate()
        .map(|(at, folder)| if at < LISTED { shown(folder) } else { "…".into() });
    match names.collect::<Vec<_>>().join(", ") {
        list if list.is_empty() => list,
        list => format!("; name one of these folders: {list}"),
    }
}

/// The folder of a path that ends in SKILL.md.
fn folder_of(path: &str) -> Option<&str> {
    let (folder, file) = path.rsplit_once('/').unwrap_or(("", path));
    file.eq_ignore_ascii_case(MAIN).then_some(folder)
}
