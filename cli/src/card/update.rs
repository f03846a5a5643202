//! Updating a community card, and going back. Its storage, settings and arrows stay.

use catalog::{
    source::{Address, Source},
    store, verified,
};
use serde_json::json;
use wire::{canvas::Spec, grant::NETWORK, home::Home, view::State};

use super::{
    CATALOG, Installed,
    access::{self, Want},
    catalogs,
    changes::Changes,
    inspect::Candidate,
    review,
};
use crate::{
    Result,
    fetch::{Fetched, fetch},
    lifecycle, output,
    session::Session,
    status,
    update::{Update, check_reviewed},
};

pub(crate) async fn update(session: &Session, how: &Update) -> Result<()> {
    let (old, home) = (Installed::find(session, &how.name).await?, Home::find()?);
    let (Candidate { tree, package, manifest, warnings }, catalog) = next(session, &home, &old, how).await?;
    let (name, was) = (&old.name, &old.package);
    if package.name != was.name {
        return Err(format!(
            "its source now holds {}, which is another package than {}; add that as a new card",
            package.name, was.name
        )
        .into());
    }
    check_reviewed(how.hash.as_deref(), &package.hash)?;
    // A later commit that leaves the card's own files alone is no update, and would only cost it its badge.
    let is_chosen = how.rollback || how.to.is_some() || catalog.is_some();
    let is_current = package.hash == was.hash && (package == *was || !is_chosen);
    let changes = Changes::new(&old.manifest, &old.spec.grants, &manifest);
    let listed = catalogs::listed(&home)?;
    let badge = verified::standing(&listed, if is_current { was } else { &package }).badge;
    let report = json!({
        "name": name, "current": is_current, "changed": !is_current && !how.preview,
        "from": was.version, "to": package.version, "tree_hash": package.hash, "commit": package.commit,
        "badge": badge, "changes": changes, "warnings": warnings,
        "manifest": manifest, "permissions": review::permissions(&manifest),
    });
    if is_current {
        if !how.preview && store::read(&home, &was.hash).is_err() {
            let _held = store::put(&home, &tree)?;
            review::say(session, [format!("put back the files of {name}, which had been changed")]);
            status::check_started(session, &lifecycle::restart(session, name.clone()).await?)?;
        }
        return session.show(&report, || {
            output::line(format_args!("{name} is up to date: {} {}", was.name, was.version))
        });
    }

    let step = format!("{} {} → {}", was.name, was.version, package.version);
    review::say(session, [vec![step.clone()], review::origin(&package, badge), changes.lines()].concat());
    review::warn(&warnings);
    if badge.is_none() && verified::standing(&listed, was).badge.is_some() {
        output::warn("warning: the installed version is verified, and this one is not");
    }
    if !how.rollback && verified::is_later(&was.version, &package.version) {
        output::warn("warning: this version is older than the installed one");
    }
    if how.preview {
        return session.show(&report, || ());
    }
    if how.hash.is_none() {
        session.agree(if how.rollback { "Go back?" } else { "Update it?" })?;
    }

    let _held = store::put(&home, &tree)?;
    let gained = &changes.grants - &old.spec.grants;
    let has_other_hosts = !changes.hosts_added.is_empty() || !changes.hosts_removed.is_empty();
    let needs_site = gained.contains(NETWORK) || changes.grants.contains(NETWORK) && has_other_hosts;
    let wants = Vec::from_iter(needs_site.then(|| Want::hosts(name, &manifest)));
    let previous = Some(Spec { previous: None, ..old.spec.clone() }.into());
    let mut spec = Spec { package: Some(package), previous, grants: changes.grants, ..old.spec.clone() };
    spec.settings.remove(CATALOG);
    spec.settings.extend(catalog.map(|catalog| (CATALOG.into(), catalog)));
    let verb = if how.rollback { "rolled back" } else { "updated" };
    let view = access::change(session, &old, spec, wants, format!("{verb}: {step}")).await?;
    access::note_idle(session, name, &gained).await?;
    if view.state != State::Ready {
        output::warn(format_args!(
            "`{}` brings back {}",
            session.command(&format!("update {name} --rollback")),
            was.version
        ));
    }
    status::check_started(session, &view)?;
    session.show(&report, || output::line(format_args!("{verb} {name}: {step}")))
}

/// The version to go to, and the catalog that later updates come from.
async fn next(
    session: &Session,
    home: &Home,
    old: &Installed,
    how: &Update,
) -> Result<(Candidate, Option<String>)> {
    let (name, own_catalog) = (&old.name, old.spec.settings.get(CATALOG));
    if how.rollback {
        let previous = old.spec.previous.as_ref().and_then(|spec| Some((spec.package.clone()?, spec)));
        let (package, spec) =
            previous.ok_or_else(|| format!("{name} was never updated, so there is nothing to go back to"))?;
        let tree = store::read(home, &package.hash)
            .map_err(|why| format!("{} cannot come back: {why}", package.version))?;
        return Ok((Candidate::new(Fetched { tree, package })?, spec.settings.get(CATALOG).cloned()));
    }
    let (candidate, catalog) = match Source::of(&old.package) {
        Source::Folder(_) if how.verified || how.to.is_some() => {
            return Err(format!("{name} came from a local folder, which has no refs and is never verified; leave the option out").into());
        }
        Source::Git(address) if how.verified || own_catalog.is_some() && how.to.is_none() => {
            let listed =
                catalogs::latest(session, &old.package, own_catalog.filter(|_| !how.verified)).await?;
            let unlisted = || {
                format!(
                    "{name} is not listed in its catalog, so it stays as it is; `--to REF` takes a version that is not verified"
                )
            };
            let listed = listed.ok_or_else(unlisted)?;
            // The address keeps its spelling, since the package's shared storage goes by that.
            let address = Address { reference: Some(listed.entry.commit.clone()), ..address };
            (catalogs::fetch_verified(session, &listed, address).await?, Some(listed.catalog))
        }
        Source::Git(address) => {
            let address = Address { reference: how.to.clone().or(address.reference), ..address };
            (Candidate::new(fetch(session, &Source::Git(address)).await?)?, None)
        }
        folder => (Candidate::new(fetch(session, &folder).await?)?, None),
    };
    candidate.check_claims()?;
    Ok((candidate, catalog))
}
