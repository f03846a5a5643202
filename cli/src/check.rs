//! `quiver check`: what a card package or a skill is, and what is wrong with it. Nothing of it is run or kept.

use catalog::source::Source;

use crate::{Result, card, fetch, session::Session, skill};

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
        let source = catalog::skill::source(&self.source)?;
        if let Source::Folder(file) = &source
            && file.is_file()
        {
            return card::check_manifest(session, file);
        }
        let fetched = fetch::seek(session, &source, fetch::Seek::Either).await?;
        if skill::is_meant(&fetched.tree) {
            skill::check(session, fetched)
        } else {
            card::check(session, &fetched)
        }
    }
}
