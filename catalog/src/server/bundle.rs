//! The `manifest.json` of an MCP bundle (`.mcpb`).

use serde_json::Value;
use wire::{
    plan::{HOME, is_variable},
    text::visible,
};

use super::{
    Form, Input, Loose,
    form::{Piece, Target},
    is_reserved,
};

pub struct Manifest {
    pub name: String,
    pub version: String,
    /// A runtime's name, or a path in the bundle.
    pub program: String,
    /// Its settings, and the arguments and variables that they make.
    pub form: Form,
}

impl Manifest {
    /// `folder` is where the server will see the bundle's files.
    pub fn parse(json: &str, folder: &str) -> Result<Self, String> {
        let value: Value =
            serde_json::from_str(json).map_err(|error| format!("its manifest is not JSON: {error}"))?;
        let (manifest, server) = (Loose(&value), Loose(&value).get("server"));
        let systems: Vec<_> =
            manifest.get("compatibility").list("platforms").filter_map(Loose::scalar).collect();
        if !systems.is_empty() && !systems.iter().any(|system| system == "linux") {
            return Err(format!("it runs only on {}", visible(&systems.join(" and "))));
        }
        if server.text("type") == "uv" {
            return Err("it leaves its dependencies to uv, which Quiver does not run for a bundle".into());
        }
        let usual = server.get("mcp_config");
        let ours = usual.get("platform_overrides").get("linux");
        let holder = |key| if ours.get(key).0.is_null() { usual } else { ours };
        let fixed = |text: &str| {
            let folders = [("__dirname", folder), ("HOME", HOME), ("DESKTOP", HOME), ("DOCUMENTS", HOME)];
            let all = folders.into_iter().chain([("DOWNLOADS", HOME), ("pathSeparator", "/"), ("/", "/")]);
            all.fold(text.to_owned(), |text, (name, value)| text.replace(&format!("${{{name}}}"), value))
        };

        let (mut form, mut settings) = (Form::default(), Vec::new());
        for (key, setting) in manifest.get("user_config").pairs().take(200) {
            let first = || setting.list("default").find_map(Loose::scalar);
            let input = Input {
                description: setting.maybe("description").unwrap_or_else(|| setting.text("title")),
                format: setting.text("type"),
                default: setting.maybe("default").or_else(first).map(|text| fixed(&text)),
                required: setting.is("required"),
                secret: setting.is("sensitive"),
                repeated: setting.is("multiple"),
                ..Input::default()
            };
            settings.push((format!("user_config.{key}"), form.ask(key, "setting", &input)));
        }
        // A bundle expects to start in its own folder, and a card starts in the one that it was given.
        let entry = server.text("entry_point");
        let anchored = |text: String| match text.trim_start_matches("./") {
            inner if !entry.is_empty() && inner == entry.trim_start_matches("./") => {
                format!("{folder}/{inner}")
            }
            _ => text,
        };
        let mut put = |target, text: &str| {
            let setting = |name: &str| settings.iter().find(|it| it.0 == name).map(|it| Piece::Answer(it.1));
            let pieces = form.pieces(&anchored(fixed(text)), "${", |_, name| setting(name));
            form.put(target, pieces);
        };
        holder("args").list("args").filter_map(Loose::scalar).for_each(|word| put(Target::Positional, &word));
        for (name, value) in usual.get("env").pairs().chain(ours.get("env").pairs()) {
            if is_variable(name) && !is_reserved(name) {
                put(Target::Variable(name.clone()), &value.scalar().unwrap_or_default());
            }
        }
        let program = holder("command").maybe("command").ok_or("its manifest names no command")?;
        let program = anchored(fixed(&program));
        Ok(Self { name: manifest.text("name"), version: manifest.text("version"), program, form })
    }
}
