//! A skill: instructions that a connected agent loads when they apply, and the files beside them.

use serde::Deserialize;
use serde_json::json;
use wire::{
    kind::{BuiltinTool, Gift, Kind, Reader, Runs, Tools},
    text::{clip, size, visible},
};

pub const KIND: &str = "skill";
const PAGE_BYTES: usize = 64 << 10;
const LISTED_FILES: usize = 200;

/// `reader` must check the card's package, and then call [`answer`].
pub fn kind(reader: Reader) -> Kind {
    let name = json!({"type": "string", "description": "The skill's name, as listed."});
    let load = "Loads a skill's instructions. Before you start a task that one of these skills fits, load it and follow it.";
    let read = "Reads one of the files of a skill that you have loaded.";
    let place = json!({
        "name": name,
        "path": {"type": "string", "description": "Relative to the skill's folder."},
        "offset": {"type": "integer", "description": "Where to go on in a long file."},
    });
    let tools = [
        BuiltinTool::new("skill_load", false, load, json!({"name": name}), &["name"]),
        BuiltinTool::new("skill_read_file", false, read, place, &["name", "path"]),
    ];
    Kind {
        runs: Runs::Reader(reader),
        tools: Tools::Builtin(tools.into()),
        ..crate::resource(KIND, Gift::Tools)
    }
}

/// A skill's package, as it was pinned.
pub struct Files<'a> {
    /// The path of its SKILL.md.
    pub main: &'a str,
    pub all: Vec<(&'a str, &'a [u8])>,
    /// Where an agent's sandbox has them.
    pub folder: String,
    /// Nothing, for a file that is not text.
    pub decode: fn(&[u8]) -> Option<String>,
}

#[derive(Deserialize)]
struct Place {
    path: String,
    offset: Option<usize>,
}

pub fn answer(files: &Files, tool: &str, arguments: &[u8]) -> Result<String, String> {
    if tool == "skill_load" {
        return Ok(files.page(files.main, 0)? + &files.others());
    }
    let Place { path, offset } = crate::parse(tool, arguments)?;
    let inner = path.strip_prefix(&format!("{}/", files.folder)).unwrap_or(&path);
    files.page(inner.trim_start_matches("./"), offset.unwrap_or(0))
}

impl Files<'_> {
    fn page(&self, path: &str, offset: usize) -> Result<String, String> {
        let Some((_, bytes)) = self.all.iter().find(|file| file.0 == path) else {
            return Err(format!(
                "the skill has no file {}; skill_load lists its files",
                visible(&clip(path, 300))
            ));
        };
        let text =
            (self.decode)(bytes).ok_or_else(|| format!("{path} is not text; it is in {}", self.folder))?;
        if offset > text.len() {
            return Err(format!("{path} ends at offset {}", text.len()));
        }
        let (start, end) = (text.floor_char_boundary(offset), text.floor_char_boundary(offset + PAGE_BYTES));
        let more = (end < text.len())
            .then(|| format!("\n\n[{path} goes on: call skill_read_file with offset {end}]"));
        Ok(format!("{}{}", &text[start..end], more.unwrap_or_default()))
    }

    fn others(&self) -> String {
        let others = self.all.iter().filter(|file| file.0 != self.main);
        let lines = others.map(|(path, bytes)| format!("\n- {path} ({})", size(bytes.len() as u64)));
        match lines.take(LISTED_FILES).collect::<String>() {
            list if list.is_empty() => list,
            list => format!(
                "\n\n---\nThis skill has {} more files, which skill_read_file reads. If you run inside Quiver and your \
                 arrow to the skill is not narrowed, they are also in {}, where you can run its scripts.{list}",
                self.all.len() - 1,
                self.folder
            ),
        }
    }
}
