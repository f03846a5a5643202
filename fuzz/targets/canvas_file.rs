//! Files that people write: a canvas, an adapter, and another program's MCP settings. Each input is read as all three.

#![cfg_attr(fuzzing, no_main)]
#![allow(dead_code)]

#[path = "../../cli/src/canvas_file/format.rs"]
mod format;
#[path = "../../cli/src/output.rs"]
mod output;
#[path = "../../cli/src/import/syntax.rs"]
mod syntax;
#[path = "../../cli/src/canvas_file/write.rs"]
mod write;

use agent_host::adapter::Adapter;
use format::Source;
use quiver_fuzz::{assert_printable, assert_stays_inside};
use wire::plan::is_variable;

quiver_fuzz::target!(check);

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn check(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else { return };
    // These settings hold keys.
    if let Err(why) = syntax::parse(text, false) {
        assert!(!why.contains("hunter2"), "{why}");
    }
    match Source::parse("file", text).and_then(|source| source.document()) {
        Ok(document) => canvas(&document),
        Err(why) => {
            assert!(why.starts_with("file, line "));
            assert_printable(&why);
        }
    }
    if let Ok(adapter) = toml::from_str::<Adapter>(text) {
        let Adapter { launch, ask, state, login, when, .. } = &adapter;
        let layers = [launch, ask].into_iter().chain(when.values());
        let written = layers.flat_map(|layer| layer.files.keys().chain(layer.home.keys()));
        let shared = login.iter().flat_map(|login| &login.files);
        let paths = written.chain(shared).chain(&state.folder).chain(&state.personal).chain(&state.stale);
        paths.for_each(|path| assert_stays_inside(&path.0));
    }
}

/// What `export` writes hides nothing from its reader, and is read back as the same canvas.
fn canvas(document: &format::Document) {
    // No card on a canvas has a variable of another name.
    if !document.card.iter().flat_map(|card| card.env.keys()).all(|name| is_variable(name)) {
        return;
    }
    let written = write::document(document).unwrap();
    written.split('\n').for_each(assert_printable);
    let again = Source::parse("file", &written).unwrap().document().unwrap();
    assert_eq!(serde_json::to_value(again).unwrap(), serde_json::to_value(document).unwrap(), "{written}");
}
