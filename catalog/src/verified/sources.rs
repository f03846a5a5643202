//! The lists that the user trusts, each with its last copy. They are one file, which is replaced whole.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use serde::{Deserialize, Serialize};
use url::Url;
use wire::{
    home::Home,
    site::{Host, Rule},
    time::Time,
};

use super::{List, Listed, rules::is_slug};

pub const DEFAULT: &str = "neurosquad";
const DEFAULT_ADDRESS: &str = "https://raw.githubusercontent.com/glmn-ai/neurosquad-cards/main/verified.json";
const FILE: &str = "verified-cards.json";
const MAX_SOURCES: usize = 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    /// A URL, or a file's absolute path.
    pub address: String,
    pub synced: Option<Time>,
    pub list: List,
}

impl Source {
    /// `typed` is a URL, a file, or `owner/repo` for the `verified.json` at the top of a repository on GitHub.
    pub fn new(name: &str, typed: Option<&str>) -> Result<Self, String> {
        if !is_slug(name, 1, 32) {
            return Err("a catalog's name is up to 32 lower-case letters, digits and hyphens".into());
        }
        let is_near_default = name.replace('-', "").contains(DEFAULT);
        let address = match typed {
            None if name == DEFAULT => DEFAULT_ADDRESS.into(),
            None => return Err("give the address of its verified.json".into()),
            // The badge shows this name.
            Some(_) if is_near_default => {
                return Err("that name is kept for NeuroSquad's own list; choose another".into());
            }
            Some(url) if url.contains("://") => url.into(),
            Some(path)
                if Path::new(path).exists() || path.starts_with(['.', '/']) || path.ends_with(".json") =>
            {
                let real = fs::canonicalize(path).map_err(|error| format!("cannot read {path}: {error}"))?;
                real.to_str().ok_or("the path is not UTF-8; rename the file")?.into()
            }
            Some(repo) if repo.split('/').count() == 2 => {
                format!("https://raw.githubusercontent.com/{repo}/HEAD/verified.json")
            }
            Some(_) => return Err("give an https address, owner/repo, or a file".into()),
        };
        let source = Self { name: name.into(), address, synced: None, list: List::default() };
        source.host().map(|_| source)
    }

    /// The one host that a sync needs. A file needs none.
    pub fn host(&self) -> Result<Option<Rule>, String> {
        if self.address.starts_with('/') {
            return Ok(None);
        }
        let url = Url::parse(&self.address).map_err(|error| format!("that is not an address: {error}"))?;
        let host: Host = url.host_str().unwrap_or_default().parse().map_err(|error| format!("{error}"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("leave the user name and password out of the address".into());
        }
        if !(url.scheme() == "https" || url.scheme() == "http" && host.is_loopback()) {
            return Err("a catalog's address starts with https://, since its word gives a badge".into());
        }
        Ok(Some(Rule::exact(host, url.port_or_known_default().unwrap_or(443))))
    }

    /// Takes a fresh copy. A list from afar cannot send an install to a bare address, such as this machine's.
    pub fn accept(&mut self, bytes: &[u8], now: Time) -> Result<(), String> {
        let is_named = |rule: Rule| rule.host.literal_addresses().is_empty();
        let (List { mut entries, skipped }, is_far) =
            (List::parse(bytes)?, self.host()?.is_some_and(is_named));
        let listed = entries.len();
        entries.retain(|entry| {
            !is_far || entry.address().and_then(|address| address.host()).is_ok_and(is_named)
        });
        (self.synced, self.list) = (Some(now), List { skipped: skipped + listed - entries.len(), entries });
        Ok(())
    }
}

pub fn all(home: &Home) -> Result<Vec<Source>, String> {
    let path = home.path().join(FILE);
    let damaged =
        |why: String| format!("cannot read {}: {why}; delete it and add the catalogs again", path.display());
    match fs::read(&path) {
        Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| damaged(error.to_string())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(vec![Source::new(DEFAULT, None)?]),
        Err(error) => Err(damaged(error.to_string())),
    }
}

/// The entries of every list, as of its last sync.
pub fn listed(home: &Home) -> Result<Vec<Listed>, String> {
    let of = |Source { name, address, list, .. }| {
        list.entries.into_iter().map(move |entry| Listed {
            catalog: name.clone(),
            catalog_address: address.clone(),
            entry,
        })
    };
    Ok(all(home)?.into_iter().flat_map(of).collect())
}

/// Reads, edits and writes the sources, with no other change in between.
pub fn change(home: &Home, edit: impl FnOnce(&mut Vec<Source>) -> Result<(), String>) -> Result<(), String> {
    let unwritable = |error: io::Error| format!("the catalogs cannot be stored: {error}");
    let lock = File::create(home.path().join(FILE).with_extension("lock")).map_err(unwritable)?;
    lock.lock().map_err(unwritable)?;
    let mut sources = all(home)?;
    edit(&mut sources)?;
    if sources.len() > MAX_SOURCES {
        return Err(format!("there are {MAX_SOURCES} catalogs already, which is the limit; remove one"));
    }
    let write = || {
        let mut new = tempfile::NamedTempFile::new_in(home.path())?;
        new.write_all(&serde_json::to_vec(&sources)?)?;
        new.as_file().sync_all()?;
        new.persist(home.path().join(FILE)).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(unwritable)
}
