//! Where other programs keep their MCP settings, and reading such a file.

use std::path::{Path, PathBuf};

use serde_json::Value;
use wire::text;

use super::syntax;
use crate::program::user::User;

const FILE_BYTES: u64 = 64 << 20;

/// The servers of one file, as it has them.
pub(super) struct Settings {
    pub(super) file: PathBuf,
    /// What `${workspaceFolder}` and relative paths start from.
    pub(super) folder: PathBuf,
    pub(super) servers: Vec<(String, Value)>,
    /// VS Code's questions.
    pub(super) inputs: Vec<Value>,
    /// Codex fills in no `${…}`.
    pub(super) is_literal: bool,
}

/// The files that exist, this project's before the user's own.
pub(super) fn usual(user: &User) -> Vec<PathBuf> {
    let config = user.place("XDG_CONFIG_HOME", ".config");
    let project =
        [".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json", ".vscode/settings.json", ".codex/config.toml"];
    let editors = ["Code", "Code - Insiders", "VSCodium"].map(|editor| config.join(editor).join("User"));
    let own = [
        config.join("Claude/claude_desktop_config.json"),
        user.place("CLAUDE_CONFIG_DIR", "").join(".claude.json"),
        user.home.join(".cursor/mcp.json"),
        user.place("CODEX_HOME", ".codex").join("config.toml"),
    ];
    let editors = editors.iter().flat_map(|folder| [folder.join("mcp.json"), folder.join("settings.json")]);
    let mut found = Vec::new();
    for file in project.map(|file| user.folder.join(file)).into_iter().chain(own).chain(editors) {
        if file.is_file() && !found.contains(&file) {
            found.push(file);
        }
    }
    found
}

/// No error quotes the file, which holds keys.
pub(super) fn read(user: &User, file: &Path) -> Result<Settings, String> {
    let text = text::read_file(file, FILE_BYTES).map_err(|why| format!("cannot read it: {why}"))?;
    let (root, is_literal) = syntax::parse(&text, file.extension().is_some_and(|it| it == "toml"))?;
    let above = file.parent().unwrap_or(file);
    let project = match [".vscode", ".cursor", ".codex"].iter().any(|name| above.ends_with(name)) {
        true => above.parent(),
        false => file.ends_with(".mcp.json").then_some(above),
    };
    let folder = project.filter(|folder| *folder != user.home).unwrap_or(&user.folder).to_owned();
    let here = &root["projects"][&*user.folder.to_string_lossy()];
    let tables = [
        &here["mcpServers"],
        &root["mcpServers"],
        &root["servers"],
        &root["mcp"]["servers"],
        &root["mcp.servers"],
        &root["mcp_servers"],
    ];
    if tables.iter().any(|table| !table.is_null() && !table.is_object()) {
        return Err("its servers are not a table by name, as in \"mcpServers\": {\"NAME\": {…}}".into());
    }
    let mut servers: Vec<_> =
        tables.into_iter().filter_map(Value::as_object).flat_map(Clone::clone).collect();
    if servers.is_empty() {
        let is_server =
            |(_, entry): &(String, Value)| entry["command"].is_string() && entry["args"].is_array();
        servers.extend(root.as_object().into_iter().flat_map(Clone::clone).filter(is_server));
    }
    let inputs = [&root["inputs"], &root["mcp"]["inputs"]].into_iter().filter_map(Value::as_array).flatten();
    Ok(Settings { file: file.into(), folder, servers, inputs: inputs.cloned().collect(), is_literal })
}
