//! The catalogs of verified cards: which the user trusts, fetching them, and what they say of the canvas.

use std::{io, path::Path, sync::OnceLock};

use catalog::{
    http,
    index::Index,
    source::{self, Address},
    verified::{
        self, Listed, MAX_BYTES,
        sources::{self, Source},
    },
};
use serde_json::{Value, json};
use wire::{canvas::Package, home::Home, text, time::Time, view::CardView};

use super::{KIND, inspect::Candidate, submission::Submission};
use crate::{
    Error, Result,
    errand::{Errand, Job},
    fetch::fetch,
    output,
    session::Session,
    status,
};

#[derive(clap::Subcommand)]
pub(crate) enum Catalogs {
    /// Trust another catalog of verified cards, and fetch it. Its badge shows NAME
    Add {
        name: String,
        /// Its verified.json: an https address, owner/repo or a file. The name neurosquad needs none
        address: Option<String>,
    },
    /// Stop trusting a catalog. Its badges go, and the cards stay
    Rm { name: String },
    /// List the catalogs of verified cards
    Sources,
    /// List the community cards of the canvas, each with its badge and any newer verified version
    Badges,
    /// Check a verified.json, and its entries against their repositories, as for a pull request
    Check(Submission),
}

impl Catalogs {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let home = Home::find()?;
        match self {
            Self::Add { name, address } => {
                let mut new = Source::new(&name, address.as_deref())?;
                let check_free = |all: &[Source]| match all.iter().any(|source| source.name == name) {
                    true => Err(format!("there is already a catalog named {name}; choose another name")),
                    false => Ok(()),
                };
                check_free(&sources::all(&home)?)?;
                download(session, &mut new).await?;
                let said = summary(&new);
                change(&home, |all| check_free(all).map(|()| all.push(new)))?;
                session.said(&[format!("added {said}")])
            }
            Self::Rm { name } => {
                let missing =
                    || format!("there is no catalog named {name}; `quiver catalog sources` lists them");
                change(&home, |all| {
                    all.extract_if(.., |it| it.name == name).next().map(drop).ok_or_else(missing)
                })?;
                session.said(&[format!("removed the catalog {name}")])
            }
            Self::Sources => {
                let all = sources::all(&home)?;
                let row = |Source { name, address, synced, list }: &Source| json!({"name": name, "address": address, "synced": synced, "cards": list.entries.len(), "skipped": list.skipped});
                session.show(&all.iter().map(row).collect::<Value>(), || {
                    let synced = |source: &Source| {
                        source.synced.map_or("never synced".into(), |at| format!("synced {at}"))
                    };
                    output::table(
                        all.iter().map(|source| [summary(source), synced(source), source.address.clone()]),
                    );
                })
            }
            Self::Badges => badges(session, &listed(&home)?).await,
            Self::Check(submission) => submission.run(session).await,
        }
    }
}

pub(super) fn listed(home: &Home) -> Result<Vec<Listed>> {
    Ok(sources::listed(home)?)
}

/// Changes the catalogs, and with them what `search` finds.
fn change(home: &Home, edit: impl FnOnce(&mut Vec<Source>) -> std::result::Result<(), String>) -> Result<()> {
    sources::change(home, edit)?;
    crate::catalogs::cards::index(home, &mut Index::open(home)?)
}

/// Fetches the catalogs anew, all or one, and returns the failures. One that fails keeps its last copy.
pub(crate) async fn sync(session: &Session, only: Option<&str>) -> Result<Vec<Error>> {
    let (home, mut failures) = (Home::find()?, Vec::new());
    for mut source in sources::all(&home)?.into_iter().filter(|it| only.is_none_or(|name| it.name == name)) {
        match download(session, &mut source).await {
            Ok(()) => change(&home, |all| {
                let old = all.iter_mut().find(|old| old.name == source.name && old.address == source.address);
                old.into_iter().for_each(|old| old.clone_from(&source));
                Ok(())
            })?,
            Err(why) => failures.push(why),
        }
    }
    Ok(failures)
}

async fn download(session: &Session, source: &mut Source) -> Result<()> {
    let bytes = async {
        let Some(host) = source.host()? else {
            return Ok(text::read_file(Path::new(&source.address), MAX_BYTES)?.into_bytes());
        };
        let job = Job {
            output_bytes: MAX_BYTES,
            ..Job::step("the download", &["fetch-verified", &source.address])
        };
        let (errand, mut bytes) = (Errand { hosts: vec![host], ..Errand::named("catalog") }, Vec::new());
        errand.with(session, async |card| card.run(&job, io::empty(), &mut bytes).await).await.map(|()| bytes)
    };
    let taken = bytes.await.and_then(|bytes| Ok(source.accept(&bytes, Time::now())?));
    Ok(taken.map_err(|why| format!("the catalog {} cannot be read: {why}", source.name))?)
}

/// `quiver internal fetch-verified`, inside the sandbox.
pub(crate) fn inside(url: &str) -> Result<()> {
    output::write(&http::Client::new().get(url, MAX_BYTES)?);
    Ok(())
}

fn summary(Source { name, list, .. }: &Source) -> String {
    let skipped = (list.skipped > 0).then(|| format!(", {} skipped as bad", list.skipped));
    format!("{name}: {}{}", output::counted(list.entries.len(), "card"), skipped.unwrap_or_default())
}

/// The entries that pass `test`. Their catalogs are fetched first, since a card may have been delisted.
/// All are fetched only if no stored copy has such an entry.
async fn current(
    session: &Session,
    only: Option<&str>,
    test: impl Fn(&Listed) -> bool,
) -> Result<Vec<Listed>> {
    let home = Home::find()?;
    let is_meant = |it: &Listed| only.is_none_or(|name| it.catalog == name) && test(it);
    let matching = || Result::Ok(listed(&home)?.into_iter().filter(is_meant).collect::<Vec<_>>());
    let known = matching()?;
    let mut names: Vec<_> = known.iter().map(|it| Some(it.catalog.as_str())).collect();
    names.dedup();
    names.extend(known.is_empty().then_some(only));
    for name in names {
        for why in sync(session, name).await? {
            output::warn(format_args!("warning: {why}\nIts last copy is used, if there is one."));
        }
    }
    matching()
}

/// `ID` or `CATALOG:ID`.
fn split(typed: &str) -> (Option<&str>, &str) {
    typed.split_once(':').map_or((None, typed), |(catalog, id)| (Some(catalog), id))
}

/// Whether a source is the id of a listed card. A folder of that name comes first.
pub(crate) fn is_id(typed: &str) -> bool {
    let (only, id) = split(typed);
    let is_meant = |it: &Listed| it.entry.id == id && only.is_none_or(|name| it.catalog == name);
    !typed.contains('/') && !Path::new(typed).exists() && stored().iter().any(is_meant)
}

/// The entries as this command first saw them.
fn stored() -> &'static [Listed] {
    static LISTED: OnceLock<Vec<Listed>> = OnceLock::new();
    LISTED.get_or_init(|| Home::find().ok().and_then(|home| listed(&home).ok()).unwrap_or_default())
}

pub(super) async fn find(session: &Session, typed: &str) -> Result<Listed> {
    let (only, id) = split(typed);
    let mut found = current(session, only, |listed| listed.entry.id == id).await?;
    if found.len() > 1 {
        let choices = output::joined(found.iter().map(|listed| format!("{}:{id}", listed.catalog)), ", ");
        return Err(format!("several catalogs list {id}; name one of {choices}").into());
    }
    Ok(found
        .pop()
        .ok_or_else(|| format!("no catalog lists {typed:?}; `quiver search cards` finds what they have"))?)
}

/// The latest verified version of a package.
pub(super) async fn latest(
    session: &Session,
    package: &Package,
    only: Option<&String>,
) -> Result<Option<Listed>> {
    let found = current(session, only.map(String::as_str), |listed| listed.entry.lists(package)).await?;
    let standing = verified::standing(&found, package);
    Ok(standing.offer.or(standing.badge).or(found.first()).cloned())
}

/// Fetches what an entry lists, and refuses anything else.
pub(super) async fn fetch_verified(
    session: &Session,
    listed: &Listed,
    address: Address,
) -> Result<Candidate> {
    let candidate = Candidate::new(fetch(session, &source::Source::Git(address)).await?)?;
    match super::submission::pin_differences(&listed.entry, &candidate.package).first() {
        Some((key, why)) => Err(format!(
            "this is not what the catalog {} has verified, so it is refused: the entry's {key} {why}; tell the catalog's keepers",
            listed.catalog
        )
        .into()),
        None => Ok(candidate),
    }
}

async fn badges(session: &Session, listed: &[Listed]) -> Result<()> {
    let cards = session.status(session.workspace.clone(), false).await?.cards;
    let installed = || {
        cards.iter().filter(|card| card.kind == KIND).filter_map(|card| Some((card, card.package.as_ref()?)))
    };
    let row = |(card, package): (&CardView, &Package)| {
        let verified::Standing { badge, offer } = verified::standing(listed, package);
        json!({"id": card.id, "name": card.name, "workspace": card.workspace, "badge": badge, "offer": offer})
    };
    session.show(&installed().map(row).collect::<Value>(), || {
        output::table(installed().map(|(card, package)| {
            [
                status::full_name(card),
                format!("{} {}", package.name, package.version),
                words(listed, card).unwrap_or("not verified".into()),
            ]
        }));
    })
}

/// A card's badge and offer, if it has either.
pub(crate) fn standing(card: &CardView) -> Option<String> {
    (card.kind == KIND).then(|| words(stored(), card))?
}

fn words(listed: &[Listed], card: &CardView) -> Option<String> {
    let verified::Standing { badge, offer } = verified::standing(listed, card.package.as_ref()?);
    let update = policy::edit::command(&card.workspace, &format!("update {} --verified", card.name));
    let badge = badge.map(|it| format!("verified by {}", it.catalog));
    let offer = offer.map(|it| format!("{} has verified {}: `{update}`", it.catalog, it.entry.version));
    Some(output::joined(badge.into_iter().chain(offer), "; ")).filter(|words| !words.is_empty())
}
