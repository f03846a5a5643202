//! What a canvas file holds, and reading one.

use std::{collections::BTreeMap, fmt::Display, path::PathBuf};

use serde::{Deserialize, Serialize};
use toml::de::{DeTable, DeValue};
use wire::{ids::Name, text, view::Place};

use crate::output;

pub(super) const FORMAT: i64 = 1;
pub(super) const FILE_BYTES: u64 = 64 << 20;

const COMMON: [&str; 3] = ["name", "kind", "place"];
const PROCESS: [&str; 7] = ["command", "env", "secrets", "read", "memory", "processes", "open_files"];
pub(super) const CLI: [&str; 5] = ["cli", "program", "skip_approvals", "canvas_mode", "my_settings"];
/// Each kind, with the keys that it takes beside the common ones.
const KINDS: [(&str, &[&[&str]]); 11] = [
    ("agent", &[&["external"], &CLI, &PROCESS]),
    ("terminal", &[&PROCESS]),
    ("mcp", &[&["registry", "listens", "url", "headers"], &PROCESS]),
    ("browser", &[]),
    ("folder", &[&["path"]]),
    ("site", &[&["hosts", "ready", "token", "user", "variables", "read_only", "methods", "paths"]]),
    ("card", &[&["source", "hash", "grant", "revoke"]]),
    ("note", &[&["text"]]),
    ("todo", &[&["items"]]),
    ("kanban", &[&["columns"]]),
    ("sticky", &[&["text", "color"]]),
];

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Document {
    pub format: i64,
    #[serde(default)]
    pub card: Vec<Card>,
    #[serde(default)]
    pub arrow: Vec<Arrow>,
}

/// The keys are written in this order.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Card {
    pub name: String,
    pub kind: String,
    pub external: bool,
    pub cli: Option<String>,
    pub program: Option<String>,
    pub skip_approvals: bool,
    pub canvas_mode: bool,
    pub my_settings: bool,
    pub registry: Option<String>,
    pub url: Option<String>,
    pub headers: Vec<String>,
    pub command: Vec<String>,
    pub listens: Option<String>,
    pub env: BTreeMap<String, String>,
    pub secrets: Vec<String>,
    pub read: Vec<PathBuf>,
    pub memory: Option<String>,
    pub processes: Option<u64>,
    pub open_files: Option<u64>,
    pub path: Option<PathBuf>,
    pub hosts: Vec<String>,
    pub ready: Option<String>,
    pub token: bool,
    pub user: Option<String>,
    pub variables: Vec<String>,
    pub read_only: bool,
    pub methods: Option<Vec<String>>,
    pub paths: Option<Vec<String>>,
    pub source: Option<String>,
    pub hash: Option<String>,
    pub grant: Vec<String>,
    pub revoke: Vec<String>,
    pub place: Option<Rectangle>,
    pub color: Option<String>,
    pub text: Option<String>,
    pub items: Vec<Item>,
    pub columns: Vec<Column>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rectangle {
    x: i32,
    y: i32,
    width: u16,
    height: u16,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "an item is a string, or { text = \"…\", done = true }")]
pub(super) enum Item {
    Text(String),
    Ticked { text: String, done: bool },
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Column {
    pub name: String,
    #[serde(default)]
    pub items: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Arrow {
    pub from: Name,
    pub to: Name,
    #[serde(default)]
    pub read_only: bool,
    #[serde(default)]
    pub git_write: bool,
    pub tools: Option<Vec<String>>,
    pub methods: Option<Vec<String>>,
    pub paths: Option<Vec<String>>,
    pub ask: Option<bool>,
    #[serde(rename = "for")]
    pub lasts: Option<String>,
    pub until: Option<String>,
}

impl From<Place> for Rectangle {
    fn from(Place { x, y, width, height }: Place) -> Self {
        Self { x, y, width, height }
    }
}

impl From<Rectangle> for Place {
    fn from(Rectangle { x, y, width, height }: Rectangle) -> Self {
        Self { x, y, width, height }
    }
}

/// A file's text, for errors that name a line.
pub(super) struct Source<'a> {
    name: &'a str,
    text: &'a str,
    table: DeTable<'a>,
}

/// One `[[card]]` or `[[arrow]]` of a file.
#[derive(Clone, Copy)]
pub(super) struct At<'a> {
    source: &'a Source<'a>,
    section: &'static str,
    index: usize,
}

impl<'a> Source<'a> {
    pub(super) fn parse(name: &'a str, text: &'a str) -> Result<Self, String> {
        let mut source = Self { name, text, table: DeTable::new() };
        let table = DeTable::parse(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            source.fault(offset, text::cause(text, text::line_at(text, offset), error.message()))
        });
        source.table = table?.into_inner();
        Ok(source)
    }

    /// The version is looked at first, since a later format may have keys that this one refuses.
    pub(super) fn document(&'a self) -> Result<Document, String> {
        let Some(version) = self.table.get("format") else {
            return Err(
                self.fault(0, format_args!("this is no canvas file: one starts with `format = {FORMAT}`"))
            );
        };
        if version.get_ref().is_str() {
            return Err(self.fault(version.span().start, "the format is a number; leave out the quotes"));
        }
        if version.get_ref().as_integer().is_none_or(|number| number.as_str().parse() != Ok(FORMAT)) {
            let why = format_args!(
                "this Quiver reads only `format = {FORMAT}`; a later format needs a newer Quiver"
            );
            return Err(self.fault(version.span().start, why));
        }
        let document: Document = toml::from_str(self.text).map_err(|error| self.syntax(&error))?;
        (document.card.iter().enumerate()).try_for_each(|(index, card)| self.card(index).check_keys(card))?;
        Ok(document)
    }

    pub(super) fn card(&'a self, index: usize) -> At<'a> {
        At { source: self, section: "card", index }
    }

    pub(super) fn arrow(&'a self, index: usize) -> At<'a> {
        At { source: self, section: "arrow", index }
    }

    /// The line itself is not quoted: it may hold a secret.
    fn syntax(&self, error: &toml::de::Error) -> String {
        self.fault(error.span().map_or(0, |span| span.start), text::clip(error.message(), 500))
    }

    fn fault(&self, offset: usize, why: impl Display) -> String {
        format!(
            "{}, line {}: {}",
            self.name,
            text::line_at(self.text, offset),
            text::visible(&why.to_string())
        )
    }
}

impl<'a> At<'a> {
    fn entry(self) -> Option<&'a toml::Spanned<DeValue<'a>>> {
        self.source.table.get(self.section)?.get_ref().as_array()?.get(self.index)
    }

    fn keys(self) -> impl Iterator<Item = (&'a str, usize)> {
        let table = self.entry().and_then(|entry| entry.get_ref().as_table());
        table.into_iter().flat_map(|table| table.keys()).map(|key| (&**key.get_ref(), key.span().start))
    }

    /// An error on the line of this key, or else where the entry starts.
    pub(super) fn fault(self, key: &str, why: impl Display) -> String {
        let offset = self.keys().find(|found| found.0 == key).map(|found| found.1);
        self.source.fault(offset.or(self.entry().map(|entry| entry.span().start)).unwrap_or(0), why)
    }

    /// Fails if the entry has a key that is neither common nor allowed.
    pub(super) fn only(self, what: &str, allowed: impl Fn(&str) -> bool) -> Result<(), String> {
        match self.keys().find(|(key, _)| !COMMON.contains(key) && !allowed(key)) {
            Some((key, _)) => Err(self.fault(key, format_args!("{what} has no `{key}`; remove it"))),
            None => Ok(()),
        }
    }

    fn check_keys(self, card: &Card) -> Result<(), String> {
        let Some((kind, groups)) = KINDS.iter().find(|known| known.0 == card.kind) else {
            let kinds = output::joined(KINDS.map(|known| known.0), ", ");
            return Err(self.fault("kind", format_args!("a card needs a `kind`, which is one of {kinds}")));
        };
        self.only(&format!("a card of the kind {kind}"), |key| groups.iter().any(|keys| keys.contains(&key)))
    }
}

pub(super) fn knows(kind: &str) -> bool {
    KINDS.iter().any(|known| known.0 == kind)
}
