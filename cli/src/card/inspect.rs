//! Whether some files are a card that can be installed.

use std::{collections::BTreeSet, fs::File, path::Path};

use card_host::manifest::{self, Code, FILE, Manifest, Problem};
use catalog::{tree::Tree, verified};
use serde_json::json;
use wire::{canvas::Package, home::Home, text};

use super::{catalogs, grant, review};
use crate::{Result, fetch::Fetched, output, session::Session};

const ICON_BYTES: usize = 128 << 10;
const KEY_FILES: [&str; 10] = [
    ".env",
    ".env.local",
    ".env.production",
    ".netrc",
    ".git-credentials",
    "id_rsa",
    "id_ecdsa",
    "id_ed25519",
    ".pem",
    ".p12",
];

/// About the first files that may hold a key, which `reader` would get.
pub(crate) fn key_warnings(tree: &Tree, reader: &str) -> Vec<String> {
    let keys = tree.files().filter(|(path, _)| KEY_FILES.iter().any(|end| path.ends_with(end)));
    keys.take(10).map(|(path, _)| format!("{path} may hold a key, and {reader} can read it")).collect()
}

#[derive(Default)]
pub(super) struct Findings {
    pub manifest: Option<Manifest>,
    pub problems: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

/// A card that can be installed.
pub(crate) struct Candidate {
    pub tree: Tree,
    pub package: Package,
    pub manifest: Manifest,
    pub warnings: Vec<Problem>,
}

impl Findings {
    fn of_manifest(bytes: &[u8]) -> Self {
        match Manifest::parse(bytes) {
            Ok(manifest) => {
                Self { warnings: manifest.warnings(), manifest: Some(manifest), ..Self::default() }
            }
            Err(problems) => Self { problems, ..Self::default() },
        }
    }

    fn of(tree: &Tree) -> Self {
        let at = |path: &str, message: String| Problem::new(Code::Semantic, path, message);
        let paths = || tree.files().map(|(path, _)| path);
        let Some(bytes) = tree.get(FILE) else {
            let inner: Vec<_> =
                paths().filter_map(|path| path.strip_suffix(FILE)?.strip_suffix('/')).take(10).collect();
            let next = if inner.is_empty() {
                "the card's folder".into()
            } else {
                format!("one of: {}", inner.join(", "))
            };
            return Self {
                problems: vec![at("", format!("there is no {FILE} at the top; name {next}"))],
                ..Self::default()
            };
        };
        let Self { manifest, mut problems, mut warnings } = Self::of_manifest(bytes);
        if let Some(Manifest { entry, icon, .. }) = &manifest {
            if tree.get(entry).is_none() {
                problems.push(at(
                    "/entry",
                    format!("the package has no {entry}; a card is installed as it is, so build it first"),
                ));
            }
            match icon.as_ref().map(|icon| tree.get(icon)) {
                Some(None) => warnings.push(at("/icon", "the package has no such file".into())),
                Some(Some(bytes)) if bytes.len() > ICON_BYTES => {
                    problems.push(at("/icon", "is larger than 128 KiB".into()))
                }
                Some(Some(bytes)) if is_square(bytes) != Some(true) => {
                    warnings.push(at("/icon", "should be a square PNG or WebP picture".into()));
                }
                _ => {}
            }
        }
        if paths().any(|path| path.split('/').next().is_some_and(|top| top.eq_ignore_ascii_case("__ns"))) {
            problems.push(at("", "the top-level name __ns is reserved; rename it".into()));
        }
        warnings.extend(key_warnings(tree, "the card").into_iter().map(|warning| at("", warning)));
        warnings.extend(tree.warnings.iter().map(|warning| at("", warning.clone())));
        Self { manifest, problems, warnings }
    }

    /// Prints the outcome of `quiver check`, and fails if there is a problem.
    fn report(&self, session: &Session, found: Option<&Package>) -> Result<()> {
        let manifest = self.manifest.as_ref();
        let package =
            manifest.zip(found).map(|(manifest, found)| complete(found.clone(), manifest)).transpose()?;
        let from_git = package.as_ref().filter(|package| package.commit.is_some());
        let listed = from_git.map(|_| catalogs::listed(&Home::find()?)).transpose()?.unwrap_or_default();
        let badge = from_git.and_then(|package| verified::standing(&listed, package).badge);
        let report = json!({
            "kind": super::KIND,
            "ok": self.problems.is_empty(),
            "name": manifest.map(|manifest| &manifest.name),
            "version": manifest.map(|manifest| &manifest.version),
            "tree_hash": found.map(|package| &package.hash),
            "source": found.map(review::source),
            "commit": found.and_then(|package| package.commit.as_ref()),
            "badge": badge,
            "problems": self.problems,
            "warnings": self.warnings,
            "manifest": manifest,
            "permissions": manifest.map(review::permissions).unwrap_or_default(),
        });
        session.show(&report, || {
            manifest
                .iter()
                .flat_map(|manifest| review::lines(manifest, package.as_ref(), badge))
                .for_each(output::line);
            review::warn(&self.warnings);
        })?;
        self.verdict()
    }

    fn verdict(&self) -> Result<()> {
        let lines =
            self.problems.iter().map(|problem| format!("\n  {}", text::visible(&problem.to_string())));
        match lines.collect::<String>() {
            lines if lines.is_empty() => Ok(()),
            lines => Err(format!("this is not a card that can be installed:{lines}").into()),
        }
    }
}

impl Candidate {
    pub(crate) fn new(Fetched { tree, package }: Fetched) -> Result<Self> {
        let findings = Findings::of(&tree);
        findings.verdict()?;
        let manifest = findings.manifest.ok_or("the package has no manifest")?;
        Ok(Self { package: complete(package, &manifest)?, tree, manifest, warnings: findings.warnings })
    }

    /// Its required permissions, with these optional ones and without those.
    pub(crate) fn grants(&self, granted: &[String], revoked: &[String]) -> Result<BTreeSet<String>> {
        grant::asked_for(&self.manifest, revoked)?;
        let all = &self.manifest.required() | &grant::asked_for(&self.manifest, granted)?;
        Ok(grant::without(&self.manifest, &all, revoked))
    }

    /// What the user agrees to, in words.
    pub(crate) fn review(&self, grants: &BTreeSet<String>) -> Result<Vec<String>> {
        let listed = catalogs::listed(&Home::find()?)?;
        let badge = verified::standing(&listed, &self.package).badge;
        let mut lines = review::lines(&self.manifest, Some(&self.package), badge);
        if *grants != self.manifest.required() {
            lines.push(format!("From the start it has {}.", grant::listed(grants)));
        }
        Ok(lines)
    }

    /// Only on GitHub is it known who NeuroSquad is. Elsewhere such a claim stays a warning.
    pub(crate) fn check_claims(&self) -> Result<()> {
        let Manifest { display_name, author, .. } = &self.manifest;
        let names = ["en", "ru", "zh"].map(|language| display_name.get(language));
        let claim = names
            .into_iter()
            .chain(author.iter().map(|it| it.name.as_str()))
            .find(|name| manifest::claims_authority(name));
        match self.package.origin.strip_prefix("https://github.com/").zip(claim) {
            Some((repo, claim)) if !repo.starts_with("glmn-ai/") => Err(format!(
                "{repo} is not NeuroSquad's, so its card cannot call itself {claim:?}; its author must change that name"
            )
            .into()),
            _ => Ok(()),
        }
    }
}

pub(crate) fn check(session: &Session, fetched: &Fetched) -> Result<()> {
    Findings::of(&fetched.tree).report(session, Some(&fetched.package))
}

pub(crate) async fn check_listed(session: &Session, id: &str) -> Result<()> {
    let listed = catalogs::find(session, id).await?;
    let Candidate { tree, package, .. } =
        catalogs::fetch_verified(session, &listed, listed.entry.address()?).await?;
    check(session, &Fetched { tree, package })
}

pub(crate) fn check_manifest(session: &Session, file: &Path) -> Result<()> {
    let bytes = File::open(file).and_then(|file| text::read_plain(file, manifest::MAX_BYTES as u64));
    let bytes = bytes.map_err(|error| format!("cannot read {}: {error}", file.display()))?;
    Findings::of_manifest(&bytes).report(session, None)
}

fn complete(package: Package, manifest: &Manifest) -> Result<Package> {
    let about = serde_json::to_string(manifest)?;
    if about.len() > manifest::MAX_BYTES {
        return Err("with its defaults filled in, the manifest is larger than 256 KiB; shorten it".into());
    }
    Ok(Package { name: manifest.name.clone(), version: manifest.version.clone(), about, ..package })
}

/// From the header of a PNG or WebP file.
fn is_square(bytes: &[u8]) -> Option<bool> {
    if bytes.starts_with(b"\x89PNG") {
        return Some(bytes.get(16..20)? == bytes.get(20..24)?);
    }
    let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    let sides = |both: u32, shift: u32| both & 0x3fff == both >> shift & 0x3fff;
    match bytes.get(8..16)? {
        b"WEBPVP8X" => Some(bytes.get(24..27)? == bytes.get(27..30)?),
        b"WEBPVP8L" => Some(sides(word(21)?, 14)),
        b"WEBPVP8 " => Some(sides(word(26)?, 16)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_github_only_neurosquad_may_claim_to_be_official() {
        let may_claim = |origin: &str| {
            let manifest = json!({
                "manifestVersion": 1, "protocol": 1, "name": "tea", "version": "1.0.0",
                "displayName": {"en": "Tea", "ru": "Verified чай"},
            });
            let mut tree = Tree::default();
            tree.insert(FILE, manifest.to_string().as_bytes()).unwrap();
            tree.insert("index.html", &[][..]).unwrap();
            let package = Package { origin: origin.into(), ..Package::default() };
            Candidate::new(Fetched { tree, package }).unwrap().check_claims().is_ok()
        };
        let origins =
            ["https://github.com/glmn-ai/cards", "https://github.com/glmn-ai2/cards", "/home/me/tea"];
        assert_eq!(origins.map(may_claim), [true, false, true]);
    }
}
