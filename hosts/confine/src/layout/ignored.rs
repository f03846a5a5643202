//! Tells whether git ignores a file. It does not run git, which would run what the folder's settings name.

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    io::{self, ErrorKind, Read},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use ignore::{
    Match,
    gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path},
};

use super::index;

/// Of the ignore files that are read in one repository, together.
pub(super) const TEXT_BYTES: u64 = 256 << 10;
/// Their rules and wildcards, together. A rule with a wildcard may be compiled into many kilobytes.
pub(super) const RULES: usize = 4000;
const INDEX_BYTES: u64 = 128 << 20;

/// Remembers the files that it has read.
#[derive(Default)]
pub(super) struct Ignored {
    /// The `.env*` files in each repository's index, or `None` if that cannot be read.
    tracked: HashMap<PathBuf, Option<HashSet<Vec<u8>>>>,
    /// Only those of the last repository, since they take much memory.
    rules: Option<Rules>,
}

/// Why it is not known whether a file is ignored.
pub(super) enum Doubt {
    Index,
    /// The file is not tracked, but its rules are over a limit.
    Rules,
}

/// A set that is over a limit is `None`.
struct Rules {
    root: PathBuf,
    /// The user's own rules, then `info/exclude`.
    excludes: Option<Gitignore>,
    /// The `.gitignore` of each folder.
    folders: HashMap<PathBuf, Option<Gitignore>>,
    room: Room,
}

/// What is left of the limits.
struct Room {
    bytes: u64,
    rules: usize,
}

pub(super) fn is_env_file(name: &[u8]) -> bool {
    name.starts_with(b".env")
}

impl Ignored {
    /// Whether an `.env*` file is ignored and not tracked. Outside a repository, the rules from the granted folder
    /// down count.
    pub(super) fn covers(&mut self, file: &Path, granted: &Path) -> Result<bool, Doubt> {
        let root = file.ancestors().skip(1).find(|folder| folder.join(".git").exists()).unwrap_or(granted);
        let index = self.tracked.entry(root.to_owned()).or_insert_with(|| tracked(&git_folder(root)));
        let relative = file.strip_prefix(root).map_err(|_| Doubt::Index)?;
        if index.as_ref().ok_or(Doubt::Index)?.contains(relative.as_os_str().as_encoded_bytes()) {
            return Ok(false);
        }
        self.rules.take_if(|rules| rules.root != root);
        self.rules.get_or_insert_with(|| Rules::of(root)).ignore(relative).ok_or(Doubt::Rules)
    }
}

impl Rules {
    fn of(root: &Path) -> Self {
        let git = git_folder(root);
        let common = git.join(text(&git.join("commondir")).trim());
        let mut room = Room { bytes: TEXT_BYTES, rules: RULES };
        let files = gitconfig_excludes_path().into_iter().chain([common.join("info/exclude")]);
        Self { root: root.into(), excludes: room.compile(root, files), folders: HashMap::new(), room }
    }

    /// `None` if that takes a set that is over a limit.
    fn ignore(&mut self, relative: &Path) -> Option<bool> {
        let (file, mut path, mut above) = (self.root.join(relative), self.root.clone(), Vec::new());
        // All that is in an ignored folder is ignored, whatever later rules say.
        for part in relative {
            let own = || self.room.compile(&path, [path.join(".gitignore")]);
            self.folders.entry(path.clone()).or_insert_with(own);
            above.push(path.clone());
            path.push(part);
            for set in above.iter().rev().filter_map(|it| self.folders.get(it)).chain([&self.excludes]) {
                match set.as_ref()?.matched(&path, path != file) {
                    Match::Ignore(_) => return Some(true),
                    Match::Whitelist(_) => break,
                    Match::None => {}
                }
            }
        }
        Some(false)
    }
}

impl Room {
    /// The rules of these files, if they fit.
    fn compile(&mut self, folder: &Path, files: impl IntoIterator<Item = PathBuf>) -> Option<Gitignore> {
        let mut builder = GitignoreBuilder::new(folder);
        for file in files {
            let bytes = read(&file, self.bytes + 1).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            let lines = text.trim_start_matches('\u{feff}').lines();
            let lines = lines.filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
            let rules = lines.clone().map(|line| 1 + line.matches(['*', '?', '[', '{']).count()).sum();
            *self = Self {
                bytes: self.bytes.checked_sub(bytes.len() as u64)?,
                rules: self.rules.checked_sub(rules)?,
            };
            for line in lines {
                // Git passes over a bad pattern too.
                let _ = builder.add_line(None, line);
            }
        }
        builder.build().ok()
    }
}

/// In a submodule or a linked worktree, `.git` is a file that names the folder.
fn git_folder(root: &Path) -> PathBuf {
    root.join(text(&root.join(".git")).strip_prefix("gitdir:").map_or(".git", str::trim))
}

fn tracked(git: &Path) -> Option<HashSet<Vec<u8>>> {
    // A split index keeps most of its entries in other files.
    let files = git.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let shared = files.filter(|path| path.file_stem().is_some_and(|stem| stem == "sharedindex")).take(16);
    let mut tracked = HashSet::new();
    for file in shared.chain([git.join("index")]) {
        let wanted = |path: &[u8]| path.rsplit(|byte| *byte == b'/').next().is_some_and(is_env_file);
        match read(&file, INDEX_BYTES) {
            Ok(bytes) => tracked.extend(index::paths(&bytes, wanted)?),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(_) => return None,
        }
    }
    Some(tracked)
}

fn text(path: &Path) -> String {
    String::from_utf8_lossy(&read(path, TEXT_BYTES).unwrap_or_default()).into_owned()
}

/// A card may have put a pipe or a device at the path.
fn read(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    if !path.metadata()?.is_file() {
        return Err(ErrorKind::InvalidInput.into());
    }
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)?;
    let mut bytes = Vec::new();
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}
