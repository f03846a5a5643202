//! The registries that the user's cargo uses.

use std::{env, fs, path::PathBuf};

use serde_json::Value;
use wire::site::Rule;

use super::{Site, ask};

/// What cargo's settings call its default source.
const DEFAULT_SOURCE: &str = "crates-io";
/// Cargo takes a source replacement from no variable, but it reads this file wherever it runs.
const CONFIG_INSIDE: &str = "/.cargo/config.toml";

/// A registry that cargo has used: the host of its index, and the `config.json` that the index served.
struct Cached {
    host: String,
    config: Value,
}

pub(super) fn fill(site: &mut Site) -> Result<(), String> {
    // `cargo config` is not stable yet.
    let arguments = ["-Zunstable-options", "config", "get", "--format=json"];
    let printed = ask("cargo", &arguments, &[("RUSTC_BOOTSTRAP", "1"), ("RUSTUP_AUTO_INSTALL", "0")])?;
    let config: Value = serde_json::from_str(&printed).map_err(|_| "cargo's settings cannot be read")?;
    let cache = cached();

    let mut inside = String::new();
    if let Some(index) = replacement(&config)? {
        let index = Value::from(add_index(site, index, &cache)?);
        inside += &format!("[source.{DEFAULT_SOURCE}]\nreplace-with = \"quiver-mirror\"\n");
        inside += &format!("[source.quiver-mirror]\nregistry = {index}\n");
    } else {
        let default = cache.iter().find(|cached| cached.is_default()).ok_or(
            "cargo has not used its registry yet, so its hosts are unknown; run `cargo fetch` in a project first",
        )?;
        add_index(site, &default.host, &cache)?;
    }
    for (name, registry) in config["registries"].as_object().into_iter().flatten() {
        if let Some(index) = registry["index"].as_str().filter(|index| !index.starts_with("file:")) {
            let (name, index) = (Value::from(&**name), Value::from(add_index(site, index, &cache)?));
            inside += &format!("[registries.{name}]\nindex = {index}\n");
        }
    }
    if !inside.is_empty() {
        site.mirror.files.insert(CONFIG_INSIDE.into(), inside);
    }
    Ok(())
}

/// The index at the end of the default source's chain of replacements.
fn replacement(config: &Value) -> Result<Option<&str>, String> {
    let next = |name: &&str| config["source"][*name]["replace-with"].as_str();
    // The chain may be a loop.
    let Some(name) = std::iter::successors(next(&DEFAULT_SOURCE), next).take(16).last() else {
        return Ok(None);
    };
    let index = config["source"][name]["registry"].as_str().or(config["registries"][name]["index"].as_str());
    index.map(Some).ok_or_else(|| format!("cargo's source {name:?} is not a registry, so it needs no site"))
}

/// Adds an index and the host that it sends downloads to.
fn add_index(site: &mut Site, index: &str, cache: &[Cached]) -> Result<String, String> {
    let index = site.add(index)?;
    let host = host_of(index.trim_start_matches("sparse+"));
    let known = cache.iter().filter(|cached| host.as_ref() == Some(&cached.host));
    if known.filter_map(|cached| site.add(cached.config["dl"].as_str()?).ok()).count() == 0 {
        site.note_unknown_downloads();
    }
    Ok(index)
}

fn host_of(url: &str) -> Option<String> {
    Some(url.parse::<Rule>().ok()?.host.to_string())
}

/// Each folder of the cache is named `HOST-HASH`.
fn cached() -> Vec<Cached> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let folders = home.and_then(|home| fs::read_dir(home.join("registry/index")).ok());
    let read = |folder: fs::DirEntry| {
        let host = folder.file_name().to_str()?.rsplit_once('-')?.0.to_owned();
        let config = wire::text::read_file(&folder.path().join("config.json"), 1 << 20).ok()?;
        Some(Cached { host, config: serde_json::from_str(&config).ok()? })
    };
    folders.into_iter().flatten().flatten().filter_map(read).collect()
}

impl Cached {
    /// Any project may have put another registry in the cache. The default one is named after its domain.
    fn is_default(&self) -> bool {
        self.host.rsplit('.').take(2).eq(DEFAULT_SOURCE.rsplit('-'))
    }
}
