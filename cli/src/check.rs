//! `quiver check`: what a card package or a skill is, and what is wrong with it. Nothing of it is run or kept.

use catalog::source::Source;

use crate::{Result, card, fetch, session::Session};

#[derive(clap::Args)]
pub(crate) struct Check {
    /// A folder, a git URL or owner/repo[/folder][@ref]. A .json file is checked as a card's manifest alone
    source: String,
}

impl Check {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        if card::catalogs::is_id(&self.source) {
            return card::check_listed(session, &self.source).await;
        }
        let source = Source::parse(&self.source)?;
        if let Source::Folder(file) = &source
            && file.is_file()
        {
            return card::check_manifest(session, file);
        }
        let fetched = fetch::fetch(session, &source).await?;
        card::check(session, &fetched)
    }
}
