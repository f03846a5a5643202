//! Works out what a sandbox's file system holds.
//!
//! Grants add up: a path that is granted twice gets the wider access, and a read never narrows a folder. Only a
//! folder inside another overrides it, either way.

mod arguments;
mod guards;
mod ignored;
mod index;
mod resolve;
mod scan;
mod sockets;
mod system;
#[cfg(test)]
mod tests;

use std::{
    collections::BTreeMap,
    io::ErrorKind,
    path::{Component, Path, PathBuf},
};

use wire::plan::{Confinement, Folder, Plan};

use self::resolve::{Route, Step, resolve};
use crate::{
    error::{Context, Error, Result, shown},
    init::Identity,
};

#[derive(Clone, Debug, PartialEq)]
enum Entry {
    /// The real file or folder of this path.
    Bind {
        write: bool,
        source: Identity,
    },
    Link(PathBuf),
    /// An empty folder that a path passes through.
    Passage,
    /// An empty, read-only folder on top of the real one.
    Hide,
    /// An empty, read-only file on top of the real one.
    Mask,
}

pub(crate) struct Layout {
    /// Sorted, so that a folder comes before what is in it.
    entries: BTreeMap<PathBuf, Entry>,
    home: Identity,
    /// What each of the plan's own mounts must show.
    own: BTreeMap<PathBuf, Identity>,
    unix_sockets: bool,
    setuid_files: bool,
    pub confinement: Confinement,
}

impl Layout {
    pub(crate) fn new(plan: &Plan, landlock_abi: u32) -> Result<Self> {
        let home = wire::home::private_folder(&plan.home)
            .and_then(|()| Identity::of(std::fs::File::open(&plan.home)?));
        let layers = ["namespaces", "landlock", "seccomp"].map(String::from).into();
        let mut layout = Self {
            entries: BTreeMap::new(),
            home: home.cannot("make the card's home")?,
            own: BTreeMap::new(),
            unix_sockets: true,
            setuid_files: true,
            confinement: Confinement { layers, landlock_abi, limits: plan.limits, ..Confinement::default() },
        };
        let hidden: Vec<_> = plan.hidden.iter().filter_map(|path| path.canonicalize().ok()).collect();
        for (at, source) in &plan.mounts {
            layout.own.insert(at.clone(), own_mount(at, source, &hidden)?);
        }
        let folders = merged(&plan.folders);
        for folder in &folders {
            layout.add_folder(folder, &hidden)?;
        }
        let system = system::readable();
        let mut reads: Vec<_> = system.iter().chain(&plan.reads).filter_map(|path| resolve(path)).collect();
        // Those that grant something come first.
        reads.sort_by_key(|route| !grants(route));
        for route in reads {
            layout.add_read(route, &hidden)?;
        }
        for path in hidden.iter().chain(&system::unreadable(&system)) {
            layout.hide(path)?;
        }
        layout.guard(plan, &folders, &hidden)?;
        layout.drop_covered();
        Ok(layout)
    }

    fn add_folder(&mut self, folder: &Folder, hidden: &[PathBuf]) -> Result<()> {
        let path = &folder.path;
        check(path, hidden)?;
        if folder.write && system::PROGRAMS.iter().any(|system| path == Path::new(system)) {
            let cause = format!("{} holds the system's programs, so no card may write to it", shown(path));
            return Err(Error::new(cause, "connect it with `--read-only`, or grant a folder inside it"));
        }
        let opened = Identity::open(path).and_then(|opened| {
            let is_folder = std::fs::File::from(opened.try_clone()?).metadata()?.is_dir();
            if is_folder { Identity::of(opened) } else { Err(ErrorKind::NotADirectory.into()) }
        });
        let source = opened.map_err(|error| {
            let cause = match error.kind() {
                _ if error.raw_os_error() == Some(libc::ELOOP) => "now leads through a symbolic link".into(),
                ErrorKind::NotFound => "is missing: it was moved or deleted".into(),
                ErrorKind::NotADirectory => "is no longer a folder".into(),
                _ => format!("cannot be opened: {error}"),
            };
            let next = "put it back, or remove its folder card and add the new path";
            Error::new(format_args!("the folder {} {cause}", shown(path)), next)
        })?;
        let in_git = path.iter().any(|part| part == ".git");
        if folder.write && in_git && !folder.git_write {
            self.confinement.read_only_git.push(path.clone());
        }
        let write = folder.write && (folder.git_write || !in_git);
        if !write {
            self.pin_parents(path)?;
        }
        self.entries.insert(path.clone(), Entry::Bind { write, source });
        Ok(())
    }

    /// Makes a path work as it was given: its links are made again, and what they lead to is mounted.
    fn add_read(&mut self, route: Route, hidden: &[PathBuf]) -> Result<()> {
        if self.mount_at(&route.real).is_none() && !grants(&route) {
            return Ok(());
        }
        let Route { steps, real } = route;
        check(&real, hidden)?;
        let Ok(source) = Identity::open(&real).and_then(Identity::of) else { return Ok(()) };
        for step in steps {
            let (at, entry) = match step {
                Step::Link(at, target) => (at, Entry::Link(target)),
                Step::Left(at) => (at, Entry::Passage),
            };
            if !system::is_own(&at) {
                self.entries.entry(at).or_insert(entry);
            }
        }
        if self.mount_at(&real).is_none() {
            self.entries.insert(real, Entry::Bind { write: false, source });
        }
        Ok(())
    }

    fn hide(&mut self, path: &Path) -> Result<()> {
        if matches!(self.mount_at(path), Some(Entry::Bind { .. })) {
            self.pin_parents(path)?;
            self.entries.insert(path.to_owned(), Entry::Hide);
        }
        Ok(())
    }

    /// Mounts each writable folder above `path` on itself, since a mount point cannot be renamed. Otherwise the
    /// card could move `path` away, and find it unguarded at its next start.
    fn pin_parents(&mut self, path: &Path) -> Result<()> {
        for parent in self.loose_parents(path).map(Path::to_owned).collect::<Vec<_>>() {
            let source = Identity::open(&parent).and_then(Identity::of).cannot("open a granted folder")?;
            self.entries.insert(parent, Entry::Bind { write: true, source });
        }
        Ok(())
    }

    fn loose_parents<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a Path> {
        let is_mount = move |parent: &Path| self.entries.get(parent).is_some_and(Entry::is_mount);
        path.ancestors().skip(1).filter(move |parent| self.is_writable(parent) && !is_mount(parent))
    }

    /// Drops what a mount further up shows already.
    fn drop_covered(&mut self) {
        let covered = |(path, entry): (&PathBuf, &Entry)| {
            let above = path.parent().and_then(|parent| self.mount_at(parent));
            let needless = match (entry, above) {
                (Entry::Link(_) | Entry::Passage, Some(_)) => true,
                (Entry::Bind { write: false, .. }, Some(Entry::Bind { write, .. })) => !write,
                _ => false,
            };
            needless.then(|| path.clone())
        };
        for path in self.entries.iter().filter_map(covered).collect::<Vec<_>>() {
            self.entries.remove(&path);
        }
    }

    /// The nearest mount at or above a path.
    fn mount_at(&self, path: &Path) -> Option<&Entry> {
        path.ancestors().filter_map(|above| self.entries.get(above)).find(|entry| entry.is_mount())
    }

    fn is_writable(&self, path: &Path) -> bool {
        matches!(self.mount_at(path), Some(Entry::Bind { write: true, .. }))
    }
}

impl Entry {
    fn is_mount(&self) -> bool {
        !matches!(self, Self::Link(_) | Self::Passage)
    }
}

/// Whether a read gives what it leads to. Only the system's own links do that. A card may have made any other,
/// to widen a grant at the next start, so those work only if they lead to something that is granted anyway.
fn grants(route: &Route) -> bool {
    route.steps.iter().all(|step| match step {
        Step::Link(at, _) => system::owns_link(at),
        Step::Left(_) => true,
    })
}

/// Checks one of [`Plan::mounts`]: it shows a folder of Quiver's state, and covers nothing of the sandbox's own.
fn own_mount(at: &Path, source: &Path, hidden: &[PathBuf]) -> Result<Identity> {
    let is_plain = |path: &Path| path.components().all(|part| part != Component::ParentDir);
    let top = at.strip_prefix("/run/quiver").ok().and_then(|rest| rest.iter().next());
    let is_free = top.is_some_and(|top| ["home", "files", "bin"].iter().all(|taken| top != *taken));
    let is_ours = hidden.iter().any(|hidden| source.starts_with(hidden) && source != hidden);
    if !(is_free && is_ours && is_plain(at) && is_plain(source)) {
        let cause = format!("{} cannot be shown at {}", shown(source), shown(at));
        return Err(Error::new(cause, "remove the card and add it again"));
    }
    Identity::open(source).and_then(Identity::of).map_err(|error| {
        let cause = format!("the files for {} cannot be opened: {error}", shown(at));
        Error::new(cause, "remove the card that they belong to, and add it again")
    })
}

/// One folder for each path, outer ones first.
fn merged(folders: &[Folder]) -> Vec<Folder> {
    let mut by_path = BTreeMap::new();
    for folder in folders {
        let path: PathBuf = folder.path.components().collect();
        let known = by_path.entry(path.clone()).or_insert(Folder { path, write: false, git_write: false });
        known.write |= folder.write;
        known.git_write |= folder.write && folder.git_write;
    }
    by_path.into_values().collect()
}

/// Refuses a real path that cannot be given to a card.
fn check(path: &Path, hidden: &[PathBuf]) -> Result<()> {
    let refuse =
        |why, next| Err(Error::new(format_args!("{} cannot be given to a card: {why}", shown(path)), next));
    if !path.is_absolute() || path.components().any(|part| part == Component::ParentDir) {
        return refuse("it is not a full path", "give the path from `/`");
    }
    if hidden.iter().any(|hidden| path.starts_with(hidden)) {
        return refuse("it is part of Quiver's own state", "choose a path outside it");
    }
    if system::is_own(path) {
        return refuse("each sandbox has its own", "choose another path, or a folder inside it");
    }
    Ok(())
}
