//! Copies of a CLI's transcripts, where its agent cannot reach them.
//!
//! A transcript that has only grown is appended to its copy. Any other change starts a new copy. So each record's
//! hash stays true of the first so many bytes of the copy that it names.

use std::{
    collections::{BTreeSet, HashMap},
    fmt,
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use rustix::fs::OFlags;
use sha2::{Digest, Sha256};
use wire::{
    home::{Home, private_folder},
    ids::CardId,
    text,
};

use super::listing::{self, Ground, Listing, Stamp};
use crate::vault::Secrets;

const FILE_BYTES: u64 = 64 << 20;
/// For all the copies of one card.
const ROOM: (u64, usize) = (1 << 30, 10_000);
/// The others wait for the next time.
const AT_ONCE: usize = 32;

pub(super) struct Archive {
    state: PathBuf,
    home: PathBuf,
    /// Where the copies are, beneath `state`.
    folder: PathBuf,
    ground: Ground,
    secrets: Arc<Secrets>,
    seen: HashMap<PathBuf, Stamp>,
}

pub(super) struct Copy {
    source: String,
    copy: String,
    size: usize,
    sha256: String,
}

impl Copy {
    pub(super) fn json(&self) -> String {
        let Self { source, copy, size, sha256 } = self;
        serde_json::json!({"source": source, "copy": copy, "size": size, "sha256": sha256}).to_string()
    }
}

impl fmt::Display for Copy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.copy, self.size, self.sha256)
    }
}

impl Archive {
    pub(super) fn new(state: &Home, card: CardId, folders: &[PathBuf], secrets: Arc<Secrets>) -> Self {
        let home = state.card(card);
        let roots = folders.iter().map(|folder| home.join(folder)).collect();
        Self {
            state: state.path().into(),
            home,
            folder: Path::new("transcripts").join(card.0.to_string()),
            ground: Ground { roots, passed_over: BTreeSet::new() },
            secrets,
            seen: HashMap::new(),
        }
    }

    /// Copies what has changed. This blocks.
    pub(super) fn update(&mut self) -> Vec<Result<Copy, String>> {
        let listing = Listing::take(&self.ground);
        let mut copies = Vec::from_iter(listing.gap().map(Err));
        let files = listing.files();
        self.seen.retain(|path, _| files.contains_key(path));
        let mut left = 0;
        for (path, stamp) in files {
            let end =
                path.extension().and_then(|end| end.to_str()).filter(|end| ["jsonl", "json"].contains(end));
            let Some(end) = end else { continue };
            if copies.len() >= AT_ONCE {
                left += usize::from(self.seen.get(&path) != Some(&stamp));
            } else if self.seen.insert(path.clone(), stamp) != Some(stamp) {
                let source = path.strip_prefix(&self.home).unwrap_or(&path).to_string_lossy();
                let source = text::clip(&source, 400);
                let copied = self.copy(&path, &source, end);
                copies
                    .extend(copied.map_err(|error| format!("{source} was not copied: {error}")).transpose());
            }
        }
        copies
            .extend((left > 0).then(|| Err(format!("{left} more changed files were not copied this time"))));
        copies
    }

    /// Nothing, if the copy has all of it already.
    fn copy(&self, path: &Path, source: &str, end: &str) -> io::Result<Option<Copy>> {
        let read = text::read_plain(listing::open(path, OFlags::RDONLY)?.into(), FILE_BYTES)?;
        let masked = self.secrets.masker.bytes(read.into());
        let stem = hex::encode(&Sha256::digest(path.as_os_str().as_encoded_bytes())[..8]);
        let name = |version: usize| self.folder.join(format!("{stem}-{version}.{end}"));
        let last = (1..).take_while(|version| self.state.join(name(*version)).exists()).count();
        let kept = match fs::read(self.state.join(name(last))) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            other => other?,
        };
        if kept == masked {
            return Ok(None);
        }
        let grown = masked.strip_prefix(&kept[..]).filter(|_| last > 0);
        let (name, more) = grown.map_or((name(last + 1), &masked[..]), |more| (name(last), more));

        let folder = self.state.join(&self.folder);
        private_folder(&folder)?;
        let sizes: Vec<_> =
            fs::read_dir(folder)?.filter_map(|item| Some(item.ok()?.metadata().ok()?.len())).collect();
        if sizes.iter().sum::<u64>() + more.len() as u64 > ROOM.0 || sizes.len() >= ROOM.1 {
            let limit = format!("{} in {} files", text::size(ROOM.0), ROOM.1);
            return Err(io::Error::other(format!("one card's copies are limited to {limit}")));
        }
        let mut file = File::options().append(true).create(true).open(self.state.join(&name))?;
        file.write_all(more)?;
        file.sync_data()?;
        let (copy, sha256) = (name.display().to_string(), hex::encode(Sha256::digest(&masked)));
        Ok(Some(Copy { source: source.into(), copy, size: masked.len(), sha256 }))
    }
}
