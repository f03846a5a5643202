//! Which paths a card can name, and which it may never write.

use super::{Fault, Outcome};
use crate::manifest::is_bad_segment;

const PATH_CHARS: usize = 1024;
/// What a card has thrown away lies here, at the top of the folder.
pub(super) const TRASH: &str = ".quiver-trash";

/// Tools run, or take orders from, what is in these.
const FOLDERS: &str = ".git .claude .codex .cursor .vscode .idea .husky .gemini .qwen .opencode .kilocode .windsurf \
    .continue .devcontainer .circleci .buildkite";
const FILES: &str = ".gitmodules .gitattributes .mcp.json claude.md claude.local.md agents.md gemini.md qwen.md \
    .cursorrules .windsurfrules opencode.json opencode.jsonc .envrc .npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs \
    .gitlab-ci.yml azure-pipelines.yml jenkinsfile .travis.yml bitbucket-pipelines.yml .drone.yml appveyor.yml \
    .appveyor.yml";

/// The path in its only spelling. The folder itself is the empty one.
pub(super) fn clean(given: &str) -> Outcome<String> {
    let path = given.trim().replace('\\', "/");
    let mut path = path.as_str();
    let is_absolute = path.starts_with('/');
    while let Some(rest) = path.strip_prefix("./") {
        path = rest;
    }
    let path = path.strip_suffix('/').unwrap_or(path);
    if !is_absolute && ["", "."].contains(&path) {
        return Ok(String::new());
    }
    if is_absolute || path.chars().count() > PATH_CHARS || path.split('/').any(is_bad_segment) {
        return Err(Fault::Denied.because("a path starts at the card's folder, and has only plain names"));
    }
    Ok(path.into())
}

pub(super) fn is_protected(path: &str) -> bool {
    // Some file systems take the long s for an s.
    let path = path.to_uppercase().to_lowercase();
    let parts: Vec<_> = path.split('/').collect();
    let is_in = |list: &str, part: &str| list.split(' ').any(|name| name == part);
    parts.iter().any(|part| is_in(FOLDERS, part) || *part == TRASH)
        || parts.windows(2).any(|pair| pair == [".github", "workflows"])
        || parts.last().is_some_and(|last| is_in(FILES, last))
}

pub(super) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_has_one_spelling_and_stays_inside() {
        for (given, path) in [("", ""), (".", ""), ("./", ""), (" ./a\\b/ ", "a/b"), ("__ns/я", "__ns/я")] {
            assert_eq!(clean(given).unwrap(), path);
        }
        let long = "a".repeat(250);
        assert!(clean(&long).is_ok());
        for bad in [
            "/",
            "/a",
            "\\a",
            "C:/a",
            "..",
            "a/../b",
            "a//b",
            "a/./b",
            "a.",
            "a /b",
            "nul.txt",
            "a\0",
            &(long + "?"),
        ] {
            assert_eq!(clean(bad).unwrap_err().fault, Fault::Denied, "{bad}");
        }
    }

    #[test]
    fn protected_paths_are_found_in_any_case_and_at_any_depth() {
        for path in [
            ".git",
            "a/.GIT/b",
            "a/.GitHub/Workflows/x.yml",
            "a/CLAUDE.md",
            "Jenkinsfile",
            "agentſ.md",
            TRASH,
        ] {
            assert!(is_protected(path), "{path}");
        }
        for path in [".gitignore", ".github/x/workflows", "claude.md/a", "my.git", ""] {
            assert!(!is_protected(path), "{path}");
        }
    }
}
