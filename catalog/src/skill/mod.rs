//! A skill: a folder with a SKILL.md, read as people save it.

mod front;
mod locate;

use serde::Serialize;
use wire::text::{Decoded, clip, decode_lossy, is_invisible, size, visible};

pub use self::locate::{locate, source};
use crate::tree::Tree;

pub const MAIN: &str = "SKILL.md";
const MAIN_BYTES: usize = 1 << 20;
const DESCRIPTION_CHARS: usize = 1024;
const NAME_CHARS: usize = 64;

#[derive(Debug, Serialize)]
pub struct Skill {
    pub name: String,
    /// When it applies, on one line.
    pub description: String,
    pub version: String,
    /// All of SKILL.md, as an agent gets it.
    pub text: String,
    pub warnings: Vec<String>,
}

impl Skill {
    /// `folder` is the name of the folder that the files were in.
    pub fn read(tree: &Tree, folder: &str) -> Result<Self, String> {
        let (path, bytes) =
            main_file(tree).ok_or_else(|| locate::missing(tree.files().map(|(path, _)| path)))?;
        if bytes.len() > MAIN_BYTES {
            return Err(format!(
                "{path} is larger than {}; move details to files beside it",
                size(MAIN_BYTES as u64)
            ));
        }
        let (text, damage) = decode(bytes)
            .ok_or_else(|| format!("{path} is not text, as it has NUL bytes; save it as UTF-8"))?;
        let front::Front { name, description, version, body, mut warnings } = front::read(&text);
        warnings.extend(damage);
        if path != MAIN {
            warnings.push(format!("other programs look only for {MAIN}; rename {path}"));
        }
        let name = name
            .map(|name| one_line(&name, NAME_CHARS))
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| {
                warnings.push("it has no name, so its folder's is used".into());
                one_line(folder, NAME_CHARS)
            });
        if name != slug(&name) {
            warnings
                .push(format!("its name, {name}, should be lower-case letters, digits and single hyphens"));
        }
        let description = match description.filter(|text| !text.trim().is_empty()) {
            Some(description) => description,
            None => {
                warnings.push(
                    "it has no description, so its first words must tell agents when it applies".into(),
                );
                let mut paragraphs = body.split("\n\n").map(str::trim).filter(|text| !text.is_empty());
                let first =
                    paragraphs.clone().find(|text| !text.starts_with('#')).or_else(|| paragraphs.next());
                one_line(first.ok_or(format!("{path} has no description and no instructions"))?, 300)
            }
        };
        if description.chars().count() > DESCRIPTION_CHARS {
            warnings.push(format!("its description is cut to {DESCRIPTION_CHARS} characters"));
        }
        if let Some(at) = text.split('\n').position(|line| line.contains(is_hidden)) {
            warnings.push(format!(
                "line {} has invisible characters, which an agent reads and you do not",
                at + 1
            ));
        }
        warnings.extend(tree.warnings.iter().cloned());
        let (description, version) =
            (one_line(&description, DESCRIPTION_CHARS), one_line(&version, NAME_CHARS));
        Ok(Self { name, description, version, text, warnings })
    }
}

pub fn main_file(tree: &Tree) -> Option<(&str, &[u8])> {
    tree.files().find(|(path, _)| path.eq_ignore_ascii_case(MAIN))
}

/// A file's text with plain line ends, and a warning if it was not all UTF-8. Nothing, if it is no text.
pub fn decode(bytes: &[u8]) -> Option<(String, Option<String>)> {
    let Decoded { text, is_utf16, damage } = decode_lossy(bytes);
    let warning = match damage {
        Some(line) => Some(format!("from line {line} on, some characters are lost; save it as UTF-8")),
        None => is_utf16.then(|| "it is UTF-16, which other programs may not read; save it as UTF-8".into()),
    };
    (!text.contains('\0')).then_some((text, warning))
}

/// A name as it stands in a skills.sh id.
pub fn slug(name: &str) -> String {
    let kept = name
        .to_lowercase()
        .replace(|c: char| !(c.is_alphanumeric() || c.is_whitespace() || "-_".contains(c)), "");
    kept.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

/// Joiners belong to emoji and to some scripts.
fn is_hidden(c: char) -> bool {
    is_invisible(c) && !matches!(c, '\t' | '\u{200c}' | '\u{200d}')
}

fn one_line(text: &str, characters: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ").replace(is_hidden, "");
    line.chars().take(characters).collect()
}

fn shown(text: &str) -> String {
    visible(&clip(text, 200)).into()
}
