//! `quiver search`, and the same for an agent in canvas mode.

use catalog::index::{Catalog, Hit, Index, MAX_HITS, Status};
use serde_json::json;
use wire::{home::Home, text::clip};

use super::sync;
use crate::{Result, output, session::Session};

const HITS_FOR_AGENTS: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Search {
    /// mcp, skills or cards
    catalog: Catalog,
    /// Words, or their starts. Without any, the top of the catalog.
    #[arg(allow_hyphen_values = true)]
    query: Option<String>,
    /// Apart from the first, so that options may still follow the text.
    #[arg(hide = true)]
    more: Vec<String>,
    /// The most results
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..=MAX_HITS as i64))]
    limit: u16,
}

impl Search {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let (home, catalog) = (Home::find()?, self.catalog);
        let mut index = open(&home, catalog)?;
        if index.count(catalog)? == 0 {
            if session.offer(&format!("The {catalog} catalog is empty. Download it now?")) == Some(true) {
                // The search still has an answer, from whatever came.
                match sync::one(session, &home, catalog).await {
                    Ok(outcome) => output::warn(outcome.sentence()),
                    Err(error) => output::warn(format_args!("warning: {error}")),
                }
                index = open(&home, catalog)?;
            } else {
                output::warn(format_args!("note: {}", empty(catalog)));
            }
        }
        let hits = index.search(
            catalog,
            &output::joined(self.query.iter().chain(&self.more), " "),
            self.limit.into(),
        )?;
        session.show(&hits, || {
            if hits.is_empty() {
                return output::warn("nothing matches");
            }
            output::table(hits.iter().map(line));
            output::warn(match catalog {
                Catalog::Mcp => "to add one: quiver add mcp NAME --registry ID",
                Catalog::Skills => "to add one: quiver add skill NAME ID",
                Catalog::Cards => "to add one: quiver add card NAME ID",
            });
        })
    }
}

fn line(hit: &Hit) -> [String; 3] {
    let figure = hit.installs.map_or(hit.version.clone(), |installs| format!("{installs} installs"));
    let mark = if hit.status == Status::Deprecated { "(deprecated) " } else { "" };
    [hit.id.clone(), figure, format!("{mark}{}", clip(&hit.description, 140))]
}

fn empty(catalog: Catalog) -> String {
    format!("the {catalog} catalog is empty; `quiver catalog sync {catalog}` downloads it")
}

pub(crate) fn open(home: &Home, catalog: Catalog) -> Result<Index> {
    let mut index = Index::open(home)?;
    // A new or reset index has no cards, though their lists may be there.
    if catalog == Catalog::Cards && index.count(catalog)? == 0 {
        super::cards::index(home, &mut index)?;
    }
    Ok(index)
}

/// The kernel's `search`. An agent cannot start a sync.
pub(crate) fn for_agent(home: &Home, catalog: &str, query: &str) -> std::result::Result<String, String> {
    let find = || -> Result<String> {
        let catalog = catalog.parse()?;
        let mut index = open(home, catalog)?;
        if index.count(catalog)? == 0 {
            return Err(format!("{}, and only the user can run that", empty(catalog)).into());
        }
        let brief = |hit: Hit| {
            let mut brief = json!({"id": hit.id});
            if !hit.description.is_empty() {
                brief["description"] = clip(&hit.description, 200).into();
            }
            if let Some(installs) = hit.installs {
                brief["installs"] = installs.into();
            }
            brief
        };
        let hits = index.search(catalog, query, HITS_FOR_AGENTS)?;
        Ok(serde_json::to_string(&hits.into_iter().map(brief).collect::<Vec<_>>())?)
    };
    find().map_err(|error| error.to_string())
}
