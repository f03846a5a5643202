//! `quiver export`.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use policy::{Canvas, Node};
use serde_json::json;
use wire::{kind::Gift, text, time::Time};

use super::{
    content,
    describe::describe,
    format::{self, Arrow, Document, FILE_BYTES, FORMAT, Source},
    write,
};
use crate::{Result, output, session::Session};

#[derive(clap::Args)]
pub(crate) struct Export {
    /// Without it, the text goes to standard output. Paths in its folder are written as relative ones
    file: Option<PathBuf>,
}

impl Export {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let file = self.file.filter(|file| file != Path::new("-"));
        let user = super::user_beside(file.as_deref().unwrap_or(Path::new("canvas.toml")))?;
        let (canvas, workspace) = (super::current(session).await?, session.workspace());
        if !canvas.workspaces().any(|name| *name == workspace) {
            return Err(
                format!("there is no workspace named {workspace}; `quiver workspace ls` lists them").into()
            );
        }
        let views = session.canvas().await?.cards;

        let (mut cards, mut notes) = (Vec::new(), Vec::new());
        let (mut known, unknown): (Vec<_>, Vec<_>) = canvas
            .nodes_in(&workspace)
            .partition(|node| format::knows(&node.card.kind) && node.socket().is_none());
        // By name, so that the same canvas gives the same file on every machine.
        known.sort_by_key(|node| node.name().clone());
        for node in &known {
            let mut card = describe(&user, &node.card, &mut notes);
            card.place =
                views.iter().find(|view| view.id == node.card.id).and_then(|view| view.place.map(Into::into));
            content::fill(&mut card, node, &content::state(session, node).await?)?;
            cards.push(card);
        }
        notes.extend(unknown.iter().map(|node| {
            let kind = if node.socket().is_some() { "Unix socket's" } else { &node.card.kind };
            format!("{}: a file cannot hold a {kind} card, so it is left out", node.name())
        }));
        let document = Document { format: FORMAT, card: cards, arrow: arrows(&canvas, &known) };
        let written = write::document(&document)?;
        notes.iter().for_each(|note| output::warn(format_args!("note: {note}")));

        let Some(file) = file else { return session.show(&document, || output::write(written.as_bytes())) };
        let (cards, arrows, shown) = (document.card.len(), document.arrow.len(), file.display());
        if holds_something_else(&file) {
            session.confirm(&[format!("{shown} is not a canvas file, and would be replaced")])?;
        }
        fs::write(&file, written)
            .map_err(|error| format!("cannot write {shown}: {error}; choose another file"))?;
        session.show(&json!({"file": file, "cards": cards, "arrows": arrows}), || {
            output::line(format_args!("wrote {} to {shown}", super::preview::counted(cards, arrows)))
        })
    }
}

fn holds_something_else(file: &Path) -> bool {
    let is_canvas = |text: String| Source::parse("", &text).is_ok_and(|source| source.document().is_ok());
    file.metadata().is_ok_and(|file| file.len() > 0)
        && !text::read_file(file, FILE_BYTES).is_ok_and(is_canvas)
}

/// A tool that the user excused from asking asks again in the file.
fn arrows(canvas: &Canvas, nodes: &[&Node]) -> Vec<Arrow> {
    let by_id: BTreeMap<_, _> = nodes.iter().map(|node| (node.card.id, node)).collect();
    let written = |id| by_id.get(&id);
    let live = canvas.arrows().filter(|arrow| arrow.terms.until.is_none_or(|until| Time::now() < until));
    let mut held: Vec<_> =
        live.filter_map(|arrow| Some((written(arrow.from)?, arrow, written(arrow.to)?))).collect();
    held.sort_by_key(|(from, _, to)| (from.name().clone(), to.name().clone()));
    held.into_iter()
        .map(|(from, wire::canvas::Arrow { terms, .. }, to)| Arrow {
            from: from.name().clone(),
            to: to.name().clone(),
            read_only: terms.read_only,
            git_write: terms.git_write,
            tools: terms.tools.clone(),
            methods: terms.scope.methods.clone(),
            paths: terms.scope.paths.clone(),
            ask: (terms.ask || to.is_third_party() || from.is_guest() && to.gives() == Some(Gift::Tools))
                .then_some(terms.ask),
            lasts: None,
            until: terms.until.map(|until| Time(until.0 / 1000 * 1000).to_string().replace(".000Z", "Z")),
        })
        .collect()
}
