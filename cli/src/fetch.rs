//! Getting a package's files from its source. Git runs in a temporary card that has only the repository's host.

use std::{
    io::{self, BufWriter, Seek as _},
    path::Path,
};

use catalog::{
    git::{self, Commit, Locate, Snapshot},
    skill,
    source::{Address, Source},
    tree::{self, Tree},
};
use wire::{canvas::Package, control::Wish, plan::HOME};

use crate::{
    Result,
    errand::{self, Errand, Job},
    session::Session,
};

pub(crate) struct Fetched {
    pub(crate) tree: Tree,
    /// With its origin, folder, ref, commit and hash. Its name, version and `about` are for the caller.
    pub(crate) package: Package,
}

/// Which folder of a repository a source means.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(crate) enum Seek {
    Named,
    /// A skill may be named by its name alone, or by a folder above it.
    Skill,
    /// The same, unless a card is there.
    Either,
}

/// Nothing is stored. `catalog::store::put` does that, once the user has seen what came.
pub(crate) async fn fetch(session: &Session, source: &Source) -> Result<Fetched> {
    seek(session, source, Seek::Named).await
}

pub(crate) async fn seek(session: &Session, source: &Source, how: Seek) -> Result<Fetched> {
    match source {
        Source::Folder(path) => {
            let tree = Tree::from_folder(path)?;
            let origin = path.to_str().ok_or("the folder's path is not UTF-8; rename it")?.into();
            Ok(Fetched { package: Package { origin, hash: tree.hash(), ..Package::default() }, tree })
        }
        Source::Git(address) => {
            let Snapshot { commit, folder, follows, tree } = confined(session, address, how).await?;
            let (origin, commit, hash) = (address.url.clone(), Some(commit), tree.hash());
            Ok(Fetched {
                package: Package { origin, folder, follows, commit, hash, ..Package::default() },
                tree,
            })
        }
    }
}

async fn confined(session: &Session, address: &Address, how: Seek) -> Result<Snapshot> {
    address.check()?;
    let (mut errand, mut address) = (Errand::named("fetch"), address.clone());
    match address.local() {
        Some(path) => {
            let path = crate::add::folder::real(&path)?;
            address.url = url::Url::from_file_path(&path).map_err(|()| "the path is not absolute")?.into();
            errand.folders.push(("repository", path, Wish { read_only: true, ..Wish::default() }));
        }
        None => errand.hosts.push(address.host()?),
    }
    let job = Job::step("git", &["fetch-commit", &serde_json::to_string(&(&address, how))?]);
    let job = Job { output_bytes: tree::MAX_BYTES + (32 << 20), ..job };
    let mut answer = errand::scratch()?;
    errand.with(session, async |card| card.run(&job, io::empty(), &mut answer).await).await?;
    answer.rewind()?;
    Ok(Snapshot::read(answer, &address)?)
}

/// `quiver internal fetch-commit`, inside the sandbox.
pub(crate) fn inside(order: &str) -> Result<()> {
    let (address, how): (Address, Seek) = serde_json::from_str(order)?;
    let locate: Option<Locate> = match how {
        Seek::Named => None,
        Seek::Skill => Some(skill::locate),
        Seek::Either => Some(card_or_skill),
    };
    let snapshot = git::fetch(&address, Path::new(HOME), locate)?;
    Ok(snapshot.write(BufWriter::new(io::stdout().lock()))?)
}

fn card_or_skill(commit: &Commit, named: &str) -> std::result::Result<String, String> {
    let paths = commit.paths()?;
    let is_card = |path: &Path| path.starts_with(named) && path.ends_with(card_host::manifest::FILE);
    let is_skill = |path: &Path| path.file_name().is_some_and(|file| file.eq_ignore_ascii_case(skill::MAIN));
    let paths = || paths.iter().map(Path::new);
    if paths().any(is_card) || !paths().any(is_skill) {
        Ok(named.into())
    } else {
        skill::locate(commit, named)
    }
}
