//! The verified cards in the index. Their lists are kept elsewhere, and the rows are made from those.

use std::collections::BTreeSet;

use catalog::{
    index::{Catalog, Index, Row, Tally},
    verified::{Listed, sources},
};
use wire::home::Home;

use super::Outcome;
use crate::{Result, card, output, session::Session};

pub(super) async fn sync(session: &Session, home: &Home) -> Result<Outcome> {
    let before = sources::listed(home)?;
    let failures = card::catalogs::sync(session, None).await?;
    if !failures.is_empty() {
        return Err(format!("{}\n  the last copy is kept", output::joined(failures, "\n")).into());
    }
    let (after, skipped) =
        (sources::listed(home)?, sources::all(home)?.iter().map(|it| it.list.skipped).sum());
    let ids =
        |all: &[Listed]| BTreeSet::from_iter(all.iter().map(|it| (it.catalog.clone(), it.entry.id.clone())));
    let deleted = ids(&before).difference(&ids(&after)).count();
    let tally = Tally { imported: after.len(), skipped, deleted, ..Tally::default() };
    Ok(Outcome { catalog: Catalog::Cards, entries: after.len().try_into()?, tally })
}

pub(crate) fn index(home: &Home, index: &mut Index) -> Result<()> {
    let all = sources::listed(home)?;
    let mut seen = BTreeSet::new();
    let repeated: BTreeSet<_> = all.iter().map(|it| &it.entry.id).filter(|id| !seen.insert(*id)).collect();
    let row = |listed: &Listed| {
        let Listed { catalog, entry, .. } = listed;
        let is_unique = !repeated.contains(&entry.id);
        let names = [&entry.name.en].into_iter().chain(&entry.name.ru).chain(&entry.name.zh);
        let translated = entry.description.ru.iter().chain(&entry.description.zh);
        let words =
            translated.chain(entry.tags.iter().flatten()).chain([&entry.category, &entry.author.name]);
        Ok(Row {
            id: if is_unique { entry.id.clone() } else { format!("{catalog}:{}", entry.id) },
            version: entry.version.clone(),
            name: entry.package_id.clone(),
            title: output::joined(names.map(|name| name.replace('\n', " ")), "\n"),
            description: entry.description.en.clone(),
            source: catalog.clone(),
            keywords: output::joined(words, " "),
            latest: true,
            body: serde_json::to_string(listed)?,
            ..Row::default()
        })
    };
    Ok(index.replace(Catalog::Cards, all.iter().map(row).collect::<Result<Vec<_>>>()?)?)
}
