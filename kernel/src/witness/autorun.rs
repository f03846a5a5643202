//! Which files the user's own editor, shell, git and agent CLIs act on without asking.

use std::{ffi::OsStr, path::Path};

use wire::{ids::Name, text};

/// A file of this name counts, and so does all in a folder of this name, at any depth.
const NAMES: &[&str] = &[
    // Editors.
    ".vscode",
    ".idea",
    ".zed",
    ".devcontainer",
    ".devcontainer.json",
    ".dir-locals.el",
    ".exrc",
    ".nvim.lua",
    ".nvimrc",
    ".vimrc",
    ".lazy.lua",
    ".helix",
    // Shells, and what they run on entering a folder.
    ".envrc",
    ".mise.toml",
    "mise.toml",
    ".mise.local.toml",
    "mise.local.toml",
    ".bashrc",
    ".bash_profile",
    ".profile",
    ".zshrc",
    ".zshenv",
    ".zprofile",
    ".gdbinit",
    ".Rprofile",
    // Git, and the tools that install its hooks.
    ".husky",
    ".githooks",
    ".gitconfig",
    ".gitmodules",
    ".pre-commit-config.yaml",
    "lefthook.yml",
    ".lefthook.yml",
    "lefthook-local.yml",
    ".lefthook",
    // Agent CLIs.
    ".claude",
    ".mcp.json",
    ".codex",
    ".cursor",
    ".gemini",
    ".qwen",
    ".opencode",
    "opencode.json",
    ".kilo",
    ".pi",
    ".factory",
    "crush.json",
    ".crush.json",
    ".aider.conf.yml",
    // Settings of package managers that name programs.
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    ".pnpmfile.cjs",
];
/// The same, for a name in a folder.
const PAIRS: &[(&str, &str)] =
    &[(".github", "hooks"), (".clinerules", "hooks"), (".cargo", "config.toml"), (".cargo", "config")];
/// What decides, in a `.git` folder, which programs git runs.
const GIT: &[&str] = &["config", "config.worktree", "commondir", "hooks", "attributes"];
/// The parts of a `.git` folder that are large, and run nothing.
const GIT_DATA: &[&str] = &["objects", "refs", "logs", "lfs"];
const NAMED: usize = 4;

fn is_among(name: &OsStr, names: &[&str]) -> bool {
    names.iter().any(|known| name == *known)
}

pub(super) fn is_in_git(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.iter().any(|name| name == ".git"))
}

pub(super) fn is_git_data(path: &Path) -> bool {
    path.file_name().is_some_and(|name| is_among(name, GIT_DATA))
        && path.parent().is_some_and(|folder| folder.ends_with(".git"))
}

pub(super) fn is_run(path: &Path, is_new: bool) -> bool {
    let names: Vec<_> = path.iter().collect();
    if let Some(git) = names.iter().position(|name| *name == ".git") {
        let inner = &names[git + 1..];
        let is_sample = path.extension().is_some_and(|end| end == "sample");
        // A `.git` that is no folder points git at another.
        return inner.is_empty()
            || is_new && inner == ["HEAD"]
            || !is_sample && inner.iter().any(|name| is_among(name, GIT));
    }
    let is_pair = |two: &[&OsStr]| PAIRS.iter().any(|(folder, name)| two == [*folder, *name]);
    // Packages often ship their makers' settings, which no tool of the user's reads.
    !names.iter().any(|name| *name == "node_modules")
        && (names.iter().any(|name| is_among(name, NAMES)) || names.windows(2).any(is_pair))
}

pub(super) fn notice(card: &Name, paths: &[&Path]) -> Option<String> {
    let shown = |path: &&Path| text::clip(&text::visible(&path.to_string_lossy()), 180).into_owned();
    let mut named = paths.iter().take(NAMED).map(shown).collect::<Vec<_>>().join(", ");
    if paths.len() > NAMED {
        named += &format!(" and {} more", paths.len() - NAMED);
    }
    (!paths.is_empty()).then(|| {
        format!("files that your own tools may run unasked changed while {card} could write them. Read them before you open that folder, or run git there: {named}")
    })
}
