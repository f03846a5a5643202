//! A community card in a file: its source, pinned, and how its permissions differ from the required ones.

use std::path::Path;

use card_host::manifest::Manifest;
use catalog::source::Source;
use wire::canvas::Spec;

use super::{
    format::{At, Card},
    resolve::Resolved,
};
use crate::{
    Result,
    card::{self, Candidate},
    fetch::fetch,
    program::user::User,
    session::Session,
};

/// `spell` makes a local path fit another machine.
pub(super) fn describe(
    card: &mut Card,
    spec: &Spec,
    spell: impl Fn(&str) -> String,
    notes: &mut Vec<String>,
) {
    let Some(package) = &spec.package else { return };
    let required = Manifest::parse(package.about.as_bytes()).map(|it| it.required()).unwrap_or_default();
    card.source = Some(spell(&card::source(package)));
    card.hash = Some(package.hash.clone());
    card.grant = spec.grants.difference(&required).cloned().collect();
    card.revoke = required.difference(&spec.grants).cloned().collect();
    notes.push(format!("{}: its settings and what it has stored are left out", card.name));
}

/// Fetches the package, confined. None of it is kept or run.
pub(super) async fn resolve(session: &Session, user: &User, card: &Card, at: At<'_>) -> Result<Resolved> {
    let typed = card.source.as_deref().ok_or_else(|| at.fault("", "a community card needs a `source`"))?;
    // The fetch's temporary cards would make a workspace that is not there yet.
    let mut aside = session.without_yes();
    aside.workspace = None;
    let fetched = async {
        // What a file means must not depend on the folders beside it.
        let source = match typed.starts_with(['.', '/', '~']) {
            true => Source::Folder(crate::add::folder::real(&user.absolute(Path::new(typed)))?),
            false => Source::Git(catalog::source::Address::parse(typed)?),
        };
        let candidate = Candidate::new(fetch(&aside, &source).await?)?;
        candidate.check_claims().map(|()| candidate)
    };
    let candidate = fetched.await.map_err(|why| at.fault("source", why.to_string().replace('\n', " ")))?;
    let real = &candidate.package.hash;
    if card.hash.as_ref().is_some_and(|hash| hash != real) {
        let why =
            format_args!("the package's hash is {real}, so it is not the one that the file was made for");
        return Err(at.fault("hash", why).into());
    }
    let grants = candidate.grants(&card.grant, &card.revoke).map_err(|why| at.fault("grant", why))?;
    let about = candidate.review(&grants)?;
    let Candidate { tree, package, warnings, .. } = candidate;
    Ok(Resolved {
        spec: Spec { package: Some(package), grants, ..Spec::default() },
        warnings: warnings.iter().map(|warning| format!("{}: {warning}", card.name)).collect(),
        package: Some((tree, about)),
        ..Resolved::default()
    })
}
