//! Finding adapters: the built-in ones, and the user's in `QUIVER_HOME/adapters`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use wire::{home::Home, text};

use super::Adapter;

const FILE_BYTES: u64 = 256 << 10;

macro_rules! built_in {
    ($($id:literal)*) => { &[$(($id, include_str!(concat!("../../adapters/", $id, ".toml")))),*] };
}

pub(super) const BUILT_IN: &[(&str, &str)] = built_in!(
    "aider" "amp" "antigravity" "auggie" "claude-code" "cline-cli" "codex-cli" "copilot-cli" "crush"
    "cursor-cli" "droid" "gemini-cli" "goose" "hermes-agent" "kilo-code" "kimi-cli" "mimo-code" "omp"
    "opencode" "opencode-2" "penguin-harness" "pi" "qwen-code" "zcode"
);

/// Code that several adapters load into their CLIs. Every agent has it under `{{files}}`.
pub(super) const PLUGINS: [(&str, &str); 2] = [
    ("plugins/opencode.js", include_str!("../../adapters/plugins/opencode.js")),
    ("plugins/pi.js", include_str!("../../adapters/plugins/pi.js")),
];

pub struct Entry {
    pub id: String,
    /// The user's file, which takes the place of a built-in adapter with its ID.
    pub file: Option<PathBuf>,
    pub adapter: Result<Adapter, String>,
}

pub fn all(home: &Home) -> Vec<Entry> {
    let own = own_files(home);
    ids(&own).into_iter().filter_map(|id| entry(id, &own)).collect()
}

pub fn find(home: &Home, id: &str) -> Result<Adapter, String> {
    let own = own_files(home);
    entry(id, &own).map(|entry| entry.adapter).unwrap_or_else(|| {
        let lower = id.to_lowercase();
        let is_near = |known: &&str| known.starts_with(&lower) || lower.starts_with(known);
        let near = ids(&own).into_iter().find(is_near).map(|near| format!("did you mean {near}? "));
        let id = text::clip(id, 80);
        Err(format!(
            "there is no adapter called {id:?}; {}`quiver clis` lists them",
            near.unwrap_or_default()
        ))
    })
}

fn ids(own: &BTreeMap<String, PathBuf>) -> BTreeSet<&str> {
    BUILT_IN.iter().map(|(id, _)| *id).chain(own.keys().map(String::as_str)).collect()
}

fn own_files(home: &Home) -> BTreeMap<String, PathBuf> {
    let paths = fs::read_dir(home.path().join("adapters")).into_iter().flatten().flatten();
    let named = paths.filter_map(|item| {
        let id = item.file_name().to_string_lossy().to_lowercase().strip_suffix(".toml")?.to_owned();
        (!id.starts_with('.')).then(|| (id, item.path()))
    });
    named.collect()
}

fn entry(id: &str, own: &BTreeMap<String, PathBuf>) -> Option<Entry> {
    let file = own.get(id).cloned();
    let adapter = match &file {
        Some(path) => load(id, path)
            .map_err(|why| format!("{}: {why}; mend or remove the file to use {id}", path.display())),
        None => parse(BUILT_IN.iter().find(|(known, _)| *known == id)?.1),
    };
    Some(Entry { id: id.into(), file, adapter })
}

fn load(id: &str, path: &Path) -> Result<Adapter, String> {
    if id.is_empty() || id.len() > 32 || !id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Err("its name must be up to 32 letters, digits, '-' and '_', and then .toml".into());
    }
    parse(&text::read_file(path, FILE_BYTES).map_err(|error| error.to_string())?)
}

pub(super) fn parse(source: &str) -> Result<Adapter, String> {
    toml::from_str(source).map_err(|error| {
        let line = text::line_at(source, error.span().map_or(0, |span| span.start));
        format!("line {line}: {}", text::cause(source, line, error.message()))
    })
}
