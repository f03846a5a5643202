//! The user's git name and email, and nothing else of their git settings.

use std::{collections::BTreeMap, fs::File, path::Path};

use wire::{canvas::Toolchain, plan::FILES, text};

use crate::program::user::User;

const FILE: &str = "gitconfig";
/// How deep `[include]` is followed.
const INCLUDES: usize = 4;
/// Files that are read in all. One that includes itself many times would else be read without end.
const SETTINGS_FILES: usize = 64;
const SETTINGS_BYTES: u64 = 1 << 20;

/// They are given as git's system settings, so that a repository's own identity still wins.
pub(super) fn identity(user: &User) -> Option<Toolchain> {
    let (mut found, mut left) = (BTreeMap::new(), SETTINGS_FILES);
    for file in [
        user.place("XDG_CONFIG_HOME", ".config").join("git/config"),
        user.place("GIT_CONFIG_GLOBAL", ".gitconfig"),
    ] {
        collect(user, &file, INCLUDES, &mut left, &mut found);
    }
    let lines: String = found.iter().map(|(key, value)| format!("\t{key} = {value}\n")).collect();
    (!found.is_empty()).then(|| Toolchain {
        name: "git".into(),
        env: [("GIT_CONFIG_SYSTEM".into(), format!("{FILES}/{FILE}"))].into(),
        files: [(FILE.into(), format!("[user]\n{lines}"))].into(),
        ..Toolchain::default()
    })
}

/// The user's name and email, as a file of git settings.
pub(crate) fn settings(user: &User) -> String {
    identity(user).and_then(|mut toolchain| toolchain.files.remove(FILE)).unwrap_or_default()
}

/// The name and email that a toolchain gives.
pub(super) fn person(toolchain: &Toolchain) -> Option<String> {
    let (_, lines) = toolchain.files.get(FILE)?.split_once("[user]\n")?;
    let values: Vec<_> = lines.lines().rev().filter_map(|line| Some(line.split_once(" = ")?.1)).collect();
    Some(values.join(", "))
}

/// Values are kept as they are written, for git to read again. Later ones win.
fn collect(
    user: &User,
    file: &Path,
    includes: usize,
    left: &mut usize,
    found: &mut BTreeMap<String, String>,
) {
    if *left == 0 || !file.is_file() {
        return;
    }
    *left -= 1;
    let bytes = File::open(file).and_then(|file| text::read_plain(file, SETTINGS_BYTES)).unwrap_or_default();
    let mut section = String::new();
    for mut line in String::from_utf8_lossy(&bytes).lines().map(str::trim) {
        if let Some((name, rest)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
            (section, line) = (name.trim().to_lowercase(), rest);
        }
        let Some((key, value)) = line.split_once('=') else { continue };
        let (key, value) = (key.trim().to_lowercase(), without_comment(value).trim());
        match (section.as_str(), key.as_str()) {
            ("user", "name" | "email") if !value.ends_with('\\') => drop(found.insert(key, value.into())),
            ("include", "path") if includes > 0 => {
                let path = Path::new(value.trim_matches('"'));
                let path = if path.starts_with("~") {
                    user.absolute(path)
                } else {
                    file.with_file_name("").join(path)
                };
                collect(user, &path, includes - 1, left, found);
            }
            _ => {}
        }
    }
}

fn without_comment(value: &str) -> &str {
    let (mut quoted, mut escaped) = (false, false);
    for (at, c) in value.char_indices() {
        match c {
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            '"' => quoted = !quoted,
            '#' | ';' if !quoted => return &value[..at],
            _ => {}
        }
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::tests::Layout;

    #[test]
    fn only_the_name_and_email_are_taken() {
        let home = Layout::new("~/bin");
        let settings = "[User]\n Name = \"Ada #1\" ; private\n email = old@example.org\n signingkey = k\n\
                        [remote \"user\"]\n name = no\n[http]\n extraHeader = token\n[include] path = more\n";
        home.file("~/.gitconfig", settings)
            .file("~/more", "[user]\nemail=ada@example.org\n[include]\npath=more");
        let found = identity(&home.user).unwrap();
        assert_eq!(found.files[FILE], "[user]\n\temail = ada@example.org\n\tname = \"Ada #1\"\n");
        assert_eq!(person(&found).unwrap(), "\"Ada #1\", ada@example.org");
        assert!(found.reads.is_empty());
    }

    #[test]
    fn includes_are_followed_only_so_deep_so_often_and_so_far() {
        let name = |settings: &str| {
            let home = Layout::new("~/bin");
            for step in 1..=INCLUDES + 1 {
                let next = step + 1;
                home.file(&format!("~/{step}"), &format!("[user]\nname={step}\n[include]\npath={next}"));
            }
            home.file("~/large", &format!("[user]\nname=large\n#{}", " ".repeat(SETTINGS_BYTES as usize)));
            home.file("~/.gitconfig", &format!("[user]\nname=top\n[include]\n{settings}"));
            person(&identity(&home.user).unwrap()).unwrap()
        };
        assert_eq!(name("path=1"), "4");
        assert_eq!(name("path=large\npath=/dev/zero"), "top");
        assert_eq!(name(&"path=.gitconfig\n".repeat(1000)), "top");
    }
}
