//! `quiver internal install`: the part of an install that runs in the temporary card. It prints the files.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek},
    path::Path,
    process::{Command, Stdio},
};

use catalog::server::files;
use policy::plan::PACKAGE;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::recipe::{Recipe, Source};
use crate::{Result, errand::progress};

/// The file at the top of a package that holds its [`Facts`].
pub(super) const FACTS: &str = "quiver-install.json";
/// The folder of a Python package's modules.
pub(super) const SITE: &str = "site";
const STAGE: &str = "package";
const BUNDLE_BYTES: u64 = 1 << 30;

/// Python reads this at its start: the package's own modules count, with their `.pth` files, and no others.
const SITE_CUSTOMIZE: &str = "\
import os, site, sys
sys.path[:] = [path for path in sys.path if not path.endswith(('site-packages', 'dist-packages'))]
site.addsitedir(os.path.dirname(__file__))
";

#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    /// Without its arguments, which the installer has no need to see.
    pub(super) recipe: Recipe,
    /// The command of npm or Python.
    pub(super) tool: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Facts {
    /// Each package that was asked for, by its name.
    pub(super) packages: BTreeMap<String, Found>,
    /// Of a bundle's archive.
    pub(super) sha256: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Found {
    pub(super) version: String,
    /// Each command's path in the package.
    pub(super) commands: BTreeMap<String, String>,
}

/// Python's names are the same whatever their case and their marks.
pub(super) fn folded(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

pub(crate) fn run(order: &str) -> Result<()> {
    let Order { recipe, tool } = serde_json::from_str(order)?;
    fs::create_dir(STAGE)?;
    let stage = &Path::new(STAGE).canonicalize()?;
    let facts = match recipe.source {
        Source::Npm => npm(&recipe, &tool, stage)?,
        Source::Pypi => pip(&recipe, &tool, stage)?,
        Source::Bundle => bundle(&recipe, stage)?,
    };
    let _ = fs::remove_file(stage.join(FACTS));
    fs::write(stage.join(FACTS), serde_json::to_vec(&facts)?)?;
    progress("storing the files");
    Ok(files::pack(stage, PACKAGE, io::stdout().lock())?)
}

/// `news` picks the lines that show progress. The others explain a failure.
fn work(
    tool: &[String],
    stage: &Path,
    (options, packages): (&[&str], &[String]),
    mut news: impl FnMut(&str) -> Option<Option<String>>,
) -> Result<()> {
    let (program, first) = tool.split_first().ok_or("there is no installer")?;
    let (reader, writer) = io::pipe()?;
    let mut child = Command::new(program)
        .args(first)
        .args(options)
        .args(packages)
        .current_dir(stage)
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    let mut last = Vec::new();
    for line in BufReader::new(reader.take(64 << 20)).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        match news(&line) {
            Some(shown) => shown.into_iter().for_each(progress),
            None if line.trim().is_empty() || line.contains("A complete log of this run") => {}
            None => last.push(line),
        }
    }
    match child.wait()?.success() {
        true => Ok(()),
        false => Err(last[last.len().saturating_sub(20)..].join("\n").into()),
    }
}

fn npm(recipe: &Recipe, tool: &[String], stage: &Path) -> Result<Facts> {
    fs::write(stage.join("package.json"), "{\"private\": true}\n")?;
    let options = [
        "install",
        "--save-exact",
        "--global=false",
        "--omit=dev",
        "--no-audit",
        "--no-fund",
        "--no-update-notifier",
        "--omit-lockfile-registry-resolved",
        "--loglevel=http",
        "--",
    ];
    let mut fetched = 0u32;
    work(tool, stage, (&options, &recipe.packages), |line| match line {
        _ if line.starts_with("npm http ") => {
            fetched += 1;
            Some(fetched.is_multiple_of(50).then(|| format!("{fetched} downloads")))
        }
        _ => line.starts_with("added ").then(|| Some(line.into())),
    })?;
    let json = |path: &str| Result::Ok(serde_json::from_slice::<Value>(&fs::read(stage.join(path))?)?);
    let mut facts = Facts::default();
    for name in json("package.json")?["dependencies"].as_object().into_iter().flat_map(|all| all.keys()) {
        let about = json(&format!("node_modules/{name}/package.json"))?;
        let commands: BTreeMap<String, String> = match &about["bin"] {
            Value::String(path) => [(name.rsplit('/').next().unwrap_or(name).into(), path.clone())].into(),
            other => serde_json::from_value(other.clone()).unwrap_or_default(),
        };
        let place = |(command, path): (_, String)| {
            (command, format!("node_modules/{name}/{}", path.trim_start_matches("./")))
        };
        let version = about["version"].as_str().unwrap_or_default().into();
        facts
            .packages
            .insert(name.clone(), Found { version, commands: commands.into_iter().map(place).collect() });
    }
    Ok(facts)
}

fn pip(recipe: &Recipe, tool: &[String], stage: &Path) -> Result<Facts> {
    let quiet = ["--no-input", "--disable-pip-version-check", "--no-warn-conflicts", "--progress-bar=off"];
    let options =
        [&["-m", "pip", "install", "--no-compile", "--no-cache-dir", "--target", SITE], &quiet[..], &["--"]];
    work(tool, stage, (&options.concat(), &recipe.packages), |line| match line.split_once(' ') {
        Some(("Collecting", rest)) => Some(rest.split(' ').next().map(|name| format!("fetching {name}"))),
        _ => line.trim_start().starts_with("Downloading").then_some(None),
    })?;
    let site = stage.join(SITE);
    fs::write(site.join("sitecustomize.py"), SITE_CUSTOMIZE)?;
    // The folder will be read-only, so Python could not do this by itself. A module that fails is its own affair.
    progress("compiling");
    let seen_at = format!("{PACKAGE}/{SITE}");
    let options = ["-m", "compileall", "-qq", "--invalidation-mode=unchecked-hash", "-d", &seen_at, SITE];
    let _ = work(tool, stage, (&options, &[]), |_| None);

    let mut facts = Facts::default();
    for entry in fs::read_dir(&site)?.flatten().filter(|entry| entry.path().join("REQUESTED").exists()) {
        let folder = entry.file_name().to_string_lossy().into_owned();
        let Some((name, version)) = folder.trim_end_matches(".dist-info").rsplit_once('-') else { continue };
        let record = fs::read_to_string(entry.path().join("RECORD")).unwrap_or_default();
        let names = record
            .lines()
            .filter_map(|line| line.trim_start_matches("../").strip_prefix("bin/")?.split(',').next());
        let commands = names.map(|command| (command.into(), format!("{SITE}/bin/{command}"))).collect();
        facts.packages.insert(folded(name), Found { version: version.into(), commands });
    }
    Ok(facts)
}

/// A bundle that is a file of the user's comes on standard input.
fn bundle(recipe: &Recipe, stage: &Path) -> Result<Facts> {
    let ((place, pinned), mut file) = (recipe.bundle(), File::create_new("bundle.zip")?);
    if place.contains("://") {
        progress("downloading the bundle");
        catalog::http::Client::new().download(place, BUNDLE_BYTES, &mut file)?;
    } else if io::copy(&mut io::stdin().take(BUNDLE_BYTES + 1), &mut file)? > BUNDLE_BYTES {
        return Err(format!("the bundle is larger than {}", wire::text::size(BUNDLE_BYTES)).into());
    }
    file.rewind()?;
    let found = files::sha256(&file)?;
    if let Some(pinned) = pinned.filter(|pinned| !pinned.eq_ignore_ascii_case(&found)) {
        return Err(
            format!("the bundle's SHA-256 is {found}, and should be {pinned}; tell its publisher").into()
        );
    }
    files::unzip(BufReader::new(file), stage).map_err(|why| format!("the bundle is refused: {why}"))?;
    // Archives that were made on Windows mark no file as a program.
    for entry in
        walkdir::WalkDir::new(stage).into_iter().flatten().filter(|entry| entry.file_type().is_file())
    {
        let mut head = Vec::new();
        File::open(entry.path())?.take(4).read_to_end(&mut head)?;
        if catalog::tree::is_program(&head) {
            fs::set_permissions(entry.path(), std::os::unix::fs::PermissionsExt::from_mode(0o500))?;
        }
    }
    Ok(Facts { sha256: Some(found), ..Facts::default() })
}
