//! What a clone is made from.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::ErrorKind,
};

use serde::{Deserialize, Serialize};
use wire::text;

use super::Git;
use crate::{Result, output::counted};

/// Each of the repository's lists that a clone is given.
const LIST_BYTES: u64 = 48 << 10;

#[derive(Serialize, Deserialize)]
pub(crate) struct Survey {
    pub(crate) head: Option<String>,
    pub(crate) seed: Seed,
    pub(crate) copies: Vec<String>,
    pub(crate) notes: Vec<String>,
}

/// All that a clone gets of the repository's own settings.
#[derive(Serialize, Deserialize)]
pub(crate) struct Seed {
    pub(super) object_format: String,
    pub(super) shallow: String,
    pub(super) exclude: String,
    pub(super) identity: BTreeMap<String, String>,
}

pub(super) fn survey(git: &Git, globs: &[String]) -> Result<Survey> {
    let (head, mut notes, mut copies) = (git.commit("HEAD")?, Vec::new(), BTreeSet::<String>::new());
    for glob in globs {
        let pattern =
            format!("--exclude={}", glob.strip_prefix('.').filter(|it| it.starts_with('/')).unwrap_or(glob));
        let found = git.list(&["ls-files", "-z", "--others", "--ignored", &pattern])?;
        let files: Vec<_> = found.into_iter().filter(|path| !path.ends_with('/')).collect();
        notes.push(match files.len() {
            0 => format!("--copy {glob} matches no untracked or ignored file"),
            count => format!("--copy {glob} copies {}", counted(count, "file")),
        });
        copies.extend(files);
    }
    let dirty = git.list(&["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules"])?;
    let left = dirty.iter().filter(|line| !line.get(3..).is_some_and(|path| copies.contains(path))).count();
    if left > 0 {
        notes.push(format!(
            "the clone starts from your last commit, without {}",
            counted(left, "uncommitted change")
        ));
    }
    if git.top.join(".gitmodules").exists() {
        notes.push("submodules are empty folders in the clone; a set-up command can fetch them".into());
    }
    if text::read_file(&git.top.join(".gitattributes"), LIST_BYTES)
        .is_ok_and(|rules| rules.contains("filter="))
    {
        notes.push("the clone has no filters, so a file of Git LFS is only its pointer there".into());
    }
    let list = |name: &str| match text::read_file(&git.path(name)?, LIST_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => Result::Ok(String::new()),
        read => Ok(read.map_err(|error| format!("cannot read the repository's {name}: {error}"))?),
    };
    let mut identity = BTreeMap::<String, String>::new();
    for key in ["user.name", "user.email"] {
        identity.extend(git.maybe(&["config", "--local", key])?.map(|value| (key.into(), value)));
    }
    let object_format = git.line(&["rev-parse", "--show-object-format"])?;
    let seed = Seed { object_format, shallow: list("shallow")?, exclude: list("info/exclude")?, identity };
    Ok(Survey { head, seed, copies: copies.into_iter().collect(), notes })
}
