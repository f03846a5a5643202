//! One commit of a repository, as `git archive` gives it. `fetch` runs only inside a sandbox.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    path::Path,
    process::{Command, Stdio},
};

use rustix::process::{Resource, Rlimit, setrlimit};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use wire::text::{clip, size, visible};

use crate::{source::Address, tree::Tree};

/// The most of a repository that is downloaded.
const PACK_BYTES: u64 = 500 << 20;
const SETTINGS: [&str; 6] = [
    "core.autocrlf=false",
    "fetch.unpackLimit=1",
    "gc.auto=0",
    "maintenance.auto=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
];

type Result<T> = std::result::Result<T, String>;

/// Turns the folder that the user named into the package's folder.
pub type Locate = fn(&Commit, &str) -> Result<String>;

/// What a fetch found.
#[derive(Debug)]
pub struct Snapshot {
    pub commit: String,
    pub folder: String,
    /// The branch or tag that was asked for. Nothing for the default branch, or for a commit.
    pub follows: Option<String>,
    pub tree: Tree,
}

#[derive(Serialize, Deserialize)]
struct Head {
    commit: String,
    folder: String,
    follows: Option<String>,
    warnings: Vec<String>,
}

impl Snapshot {
    /// One line of JSON, then a tar stream.
    pub fn write(self, mut to: impl Write) -> io::Result<()> {
        let Self { commit, folder, follows, tree } = self;
        serde_json::to_writer(&mut to, &Head { commit, folder, follows, warnings: tree.warnings.clone() })?;
        to.write_all(b"\n")?;
        tree.to_tar(to)
    }

    /// The sandbox has read a stranger's data, so what it wrote is checked again.
    pub fn read(from: impl Read, asked: &Address) -> Result<Self> {
        let (mut from, mut line) = (BufReader::new(from), String::new());
        let head = (&mut from)
            .take(64 << 10)
            .read_line(&mut line)
            .ok()
            .and_then(|_| serde_json::from_str(&line).ok());
        let head = head.filter(|head: &Head| head.commit.len() == 40 && is_commit(&head.commit));
        let Head { commit, folder, follows, warnings } = head.ok_or("the fetch's answer makes no sense")?;
        Address {
            url: asked.url.clone(),
            folder: folder.clone(),
            reference: follows.clone(),
            unsplit: false,
        }
        .check()?;
        let mut tree = Tree::from_tar(from, 0, "").map_err(|error| error.0)?;
        tree.warnings = warnings.iter().map(|warning| visible(warning).into()).collect();
        Ok(Self { commit, folder, follows, tree })
    }
}

/// A commit that has been downloaded.
pub struct Commit {
    repository: TempDir,
    id: String,
}

/// Works in new folders under `scratch`, and limits the size of any file that this process writes from now on.
pub fn fetch(address: &Address, scratch: &Path, locate: Option<Locate>) -> Result<Snapshot> {
    address.check()?;
    let _ = setrlimit(Resource::Fsize, Rlimit { current: Some(PACK_BYTES), maximum: Some(PACK_BYTES) });
    let new = || TempDir::new_in(scratch).map_err(|error| format!("cannot make a folder: {error}"));
    let (repository, url) = (new()?, address.url.as_str());
    let git = |words: &[&str]| run(repository.path(), words);
    git(&["init", "--quiet", "--bare", "--template="])?;
    let refs = git(&["ls-remote", "--", url, "HEAD", "refs/heads/*", "refs/tags/*"]).map_err(|error| {
        format!("cannot read the repository {url}: {error}\ncheck the address; a private repository must be cloned, and added as a folder")
    })?;
    let refs: Vec<_> = refs.lines().filter_map(|line| Some(line.split_once('\t')?.1)).collect();
    let (target, folder) = choose(address, &refs)?;
    let (wanted, follows) = match target {
        Target::Ref { full, follows } => (full, follows),
        Target::Commit(start) => (own_commit(new()?.path(), url, &start)?, None),
    };
    let into = format!("{wanted}:refs/wanted");
    let fetched =
        git(&["fetch", "--quiet", "--no-tags", "--depth=1", "--", url, &into]).map(|_| "refs/wanted");
    // A plain file server gives no shallow copy, and some servers give no commit by its id.
    let fetched = fetched.or_else(|_| match is_commit(&wanted) {
        true => git(&["fetch", "--quiet", "--tags", "--", url, "refs/heads/*:refs/all/*"])
            .map(|_| wanted.as_str()),
        false => git(&["fetch", "--quiet", "--no-tags", "--", url, &into]).map(|_| "refs/wanted"),
    });
    let fetched = fetched
        .map_err(|error| format!("cannot fetch {url} (the limit is {}): {error}", size(PACK_BYTES)))?;
    let id = git(&["rev-parse", "--verify", &format!("{fetched}^{{commit}}")])?.trim().to_owned();
    let commit = Commit { repository, id };
    let folder = locate.map_or(Ok(folder.clone()), |locate| locate(&commit, &folder))?;
    Ok(Snapshot { tree: commit.tree(&folder)?, commit: commit.id, folder, follows })
}

#[derive(Debug, PartialEq)]
enum Target {
    Ref {
        full: String,
        follows: Option<String>,
    },
    /// The start of its id.
    Commit(String),
}

/// What an address means among a repository's refs, and its folder. As in git, a tag wins over a branch.
fn choose(address: &Address, refs: &[&str]) -> Result<(Target, String)> {
    let Some(reference) = address.reference.as_deref() else {
        let head = refs.contains(&"HEAD").then(|| Target::Ref { full: "HEAD".into(), follows: None });
        let head = head.ok_or("the repository has no default branch; name one with @BRANCH")?;
        return Ok((head, address.folder.clone()));
    };
    let shorter = reference.rmatch_indices('/').filter(|_| address.unsplit);
    let shorter = shorter.map(|(at, _)| (&reference[..at], &reference[at + 1..]));
    let mut readings = [(reference, address.folder.as_str())].into_iter().chain(shorter);
    let found = readings.find_map(|(name, folder)| {
        let spellings = [name.into(), format!("refs/tags/{name}"), format!("refs/heads/{name}")];
        // A branch that is named like a whole commit must not stand in for it.
        let full = spellings.into_iter().find(|full| refs.contains(&full.as_str()));
        let target = match full.filter(|_| !(name.len() == 40 && is_commit(name))) {
            Some(full) => Target::Ref { full, follows: Some(name.into()) },
            None if is_commit(name) => Target::Commit(name.to_ascii_lowercase()),
            None => return None,
        };
        Some((target, folder.to_owned()))
    });
    found.ok_or_else(|| format!("the repository has no branch or tag {}", visible(reference)))
}

/// The whole id of a commit, if a branch or a tag leads to it. GitHub also serves the commits of strangers' forks.
fn own_commit(folder: &Path, url: &str, start: &str) -> Result<String> {
    let git = |words: &[&str]| run(folder, words);
    git(&["clone", "--quiet", "--bare", "--template=", "--filter=tree:0", "--", url, "."])
        .or_else(|_| git(&["clone", "--quiet", "--bare", "--template=", "--", url, "."]))?;
    let all = git(&["rev-list", "--branches", "--tags"])?;
    match all.lines().filter(|id| id.starts_with(start)).collect::<Vec<_>>()[..] {
        [id] => Ok(id.into()),
        [] => Err(format!("no branch or tag of the repository has the commit {start}")),
        _ => Err(format!("several commits start with {start}; give more of the id")),
    }
}

fn is_commit(text: &str) -> bool {
    (7..=40).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Commit {
    /// The paths of all its files.
    pub fn paths(&self) -> Result<Vec<String>> {
        let listing = run(self.repository.path(), &["ls-tree", "-r", "-z", "--name-only", &self.id])?;
        Ok(listing.split_terminator('\0').map(Into::into).collect())
    }

    /// Git's id for a file or a folder. Two with the same content have the same one.
    pub fn object(&self, path: &str) -> Result<String> {
        run(self.repository.path(), &["rev-parse", "--verify", &format!("{}:{path}", self.id)])
    }

    /// At most `limit` bytes from the start of a file.
    pub fn start_of(&self, path: &str, limit: u64) -> Result<Vec<u8>> {
        self.stream(&["cat-file", "blob", &format!("{}:{path}", self.id)], |output| {
            let mut bytes = Vec::new();
            output.take(limit).read_to_end(&mut bytes).map(|_| bytes).map_err(|error| error.to_string())
        })
        .map(|(bytes, _)| bytes)
    }

    fn tree(&self, folder: &str) -> Result<Tree> {
        let kind = run(self.repository.path(), &["cat-file", "-t", &format!("{}:{folder}", self.id)]);
        if !kind.is_ok_and(|kind| kind.trim() == "tree") {
            return Err(format!("commit {} has no folder {}", self.id, visible(folder)));
        }
        let words = ["archive", "--format=tar", &self.id, "--", if folder.is_empty() { "." } else { folder }];
        let (tree, is_whole) = self.stream(&words, |output| {
            let tree = Tree::from_tar(&mut *output, 0, folder).map_err(|error| error.0)?;
            io::copy(output, &mut io::sink()).map(|_| tree).map_err(|error| error.to_string())
        })?;
        if is_whole { Ok(tree) } else { Err(format!("git cannot make an archive of commit {}", self.id)) }
    }

    /// What `read` makes of a command's output, and whether the command succeeded.
    fn stream<T>(&self, words: &[&str], read: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<(T, bool)> {
        let mut command = command(self.repository.path(), words);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(missing)?;
        let read =
            child.stdout.take().ok_or("git has no output".into()).and_then(|mut output| read(&mut output));
        let succeeded = child.wait().is_ok_and(|status| status.success());
        Ok((read?, succeeded))
    }
}

/// No setting of the user's or the system's may change the bytes of an archive.
fn command(folder: &Path, words: &[&str]) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).arg("--literal-pathspecs").stdin(Stdio::null());
    command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(words);
    command.envs([
        ("GIT_ALLOW_PROTOCOL", "https:http:git:file"),
        ("GIT_ATTR_NOSYSTEM", "1"),
        ("GIT_CONFIG_GLOBAL", "/dev/null"),
        ("GIT_CONFIG_NOSYSTEM", "1"),
        ("GIT_TERMINAL_PROMPT", "0"),
        ("LC_ALL", "C"),
    ]);
    command
}

fn run(folder: &Path, words: &[&str]) -> Result<String> {
    let done = command(folder, words).output().map_err(missing)?;
    if done.status.success() {
        return Ok(String::from_utf8_lossy(&done.stdout).into());
    }
    let complaint = String::from_utf8_lossy(&done.stderr);
    let line = complaint.lines().find_map(|line| line.strip_prefix("fatal: ")).unwrap_or(complaint.trim());
    Err(visible(&clip(line, 500)).into())
}

fn missing(error: io::Error) -> String {
    format!("cannot run git: {error}; install it")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repositorys_refs_say_where_a_links_ref_ends() {
        let commit = "a".repeat(40);
        let twin = format!("refs/heads/{commit}");
        let refs = ["refs/heads/fix/one", "refs/heads/v1", "refs/tags/v1", &twin];
        let chosen = |text: &str| choose(&Address::parse(text).unwrap(), &refs);
        let named = |full: &str, name: &str| Target::Ref { full: full.into(), follows: Some(name.into()) };
        assert_eq!(
            chosen("o/r/tree/fix/one/a/b"),
            Ok((named("refs/heads/fix/one", "fix/one"), "a/b".into()))
        );
        assert_eq!(chosen("o/r/a@v1"), Ok((named("refs/tags/v1", "v1"), "a".into())));
        assert_eq!(chosen(&format!("o/r@{commit}")), Ok((Target::Commit(commit), String::new())));
        assert!(chosen("o/r").is_err() && chosen("o/r@v1/a").is_err());
    }
}
